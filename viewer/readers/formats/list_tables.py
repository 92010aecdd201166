from viewer.readers.reader import Reader

TABLES: tuple[type[Reader], ...] = ()
