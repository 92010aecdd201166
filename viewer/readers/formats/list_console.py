from viewer.readers.reader import Reader

BEFORE_TABLES: tuple[type[Reader], ...] = ()
AFTER_TABLES: tuple[type[Reader], ...] = ()
