"""Every format, in the order in which each is asked whether it recognises a file."""

from viewer.readers.formats.list_binary import BINARY
from viewer.readers.formats.list_console import AFTER_TABLES, BEFORE_TABLES
from viewer.readers.formats.list_tables import TABLES
from viewer.readers.formats.pico_json import PicoJsonReader
from viewer.readers.formats.trainer_state import TrainerStateReader
from viewer.readers.formats.wandb_metadata import WandbMetadataReader
from viewer.readers.reader import Reader

FORMATS: tuple[type[Reader], ...] = (
    *BINARY,
    TrainerStateReader,
    PicoJsonReader,
    WandbMetadataReader,
    *BEFORE_TABLES,
    *TABLES,
    *AFTER_TABLES,
)
