from viewer.readers.formats.config_file import ConfigFileReader
from viewer.readers.formats.csv_table import CsvReader
from viewer.readers.formats.json_lines import JsonLinesReader
from viewer.readers.formats.json_table import JsonTableReader
from viewer.readers.reader import Reader

TABLES: tuple[type[Reader], ...] = (ConfigFileReader, JsonLinesReader, JsonTableReader, CsvReader)
