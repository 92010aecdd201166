from viewer.readers.formats.config_file import ConfigFileReader
from viewer.readers.formats.csv_table import CsvReader
from viewer.readers.formats.json_lines import JsonLinesReader
from viewer.readers.formats.json_table import JsonTableReader
from viewer.readers.formats.mlflow_database import MlflowDatabaseReader
from viewer.readers.formats.mlflow_files import MlflowMetricReader, MlflowRunReader
from viewer.readers.formats.trackio_database import TrackioReader
from viewer.readers.reader import Reader

TABLES: tuple[type[Reader], ...] = (
    MlflowDatabaseReader,
    TrackioReader,
    MlflowRunReader,
    MlflowMetricReader,
    ConfigFileReader,
    JsonLinesReader,
    JsonTableReader,
    CsvReader,
)
