from viewer.readers.reader import Reader

BINARY: tuple[type[Reader], ...] = ()
