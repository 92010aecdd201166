from viewer.readers.formats.config_file import ConfigFileReader
from viewer.readers.reader import Reader

TABLES: tuple[type[Reader], ...] = (ConfigFileReader,)
