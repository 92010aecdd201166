"""Every format, in the order in which each is asked whether it recognises a file."""

from viewer.readers.formats.config_file import ConfigFileReader
from viewer.readers.formats.console import BoxedLogReader, ConsoleReader, FoundConsoleReader
from viewer.readers.formats.csv_table import CsvReader
from viewer.readers.formats.json_lines import JsonLinesReader
from viewer.readers.formats.json_table import JsonTableReader
from viewer.readers.formats.kaggle_log import FoundKaggleLogReader, KaggleLogReader
from viewer.readers.formats.mlflow_database import MlflowDatabaseReader
from viewer.readers.formats.mlflow_files import MlflowMetricReader, MlflowRunReader
from viewer.readers.formats.pico_eval import PicoEvalReader
from viewer.readers.formats.pico_json import PicoJsonReader
from viewer.readers.formats.pico_log import PicoLogReader
from viewer.readers.formats.recording import RecordingReader
from viewer.readers.formats.recording_console import RecordedConsoleReader
from viewer.readers.formats.recording_readings import RecordedReadingsReader
from viewer.readers.formats.tensorboard import TensorBoardReader
from viewer.readers.formats.trackio_database import TrackioReader
from viewer.readers.formats.trainer_files import ModelConfigReader, TrainerResultsReader
from viewer.readers.formats.trainer_state import TrainerStateReader
from viewer.readers.formats.wandb_binary import WandbReader
from viewer.readers.formats.wandb_files import (
    RequirementsReader,
    WandbConfigReader,
    WandbEventsReader,
    WandbHistoryReader,
    WandbHousekeepingReader,
    WandbSummaryReader,
)
from viewer.readers.formats.wandb_metadata import WandbMetadataReader
from viewer.readers.reader import Reader

FORMATS: tuple[type[Reader], ...] = (
    # Files of one producer come before the general formats that would also take them.
    RecordingReader,
    RecordedReadingsReader,
    RecordedConsoleReader,
    WandbReader,
    TensorBoardReader,
    WandbHousekeepingReader,
    WandbHistoryReader,
    WandbEventsReader,
    WandbConfigReader,
    WandbSummaryReader,
    RequirementsReader,
    TrainerResultsReader,
    ModelConfigReader,
    TrainerStateReader,
    PicoJsonReader,
    WandbMetadataReader,
    PicoLogReader,
    PicoEvalReader,
    KaggleLogReader,
    FoundKaggleLogReader,
    # Its boxes would pass for a table.
    BoxedLogReader,
    MlflowDatabaseReader,
    TrackioReader,
    MlflowRunReader,
    MlflowMetricReader,
    ConfigFileReader,
    JsonLinesReader,
    JsonTableReader,
    CsvReader,
    # Any other text.
    ConsoleReader,
    FoundConsoleReader,
)
