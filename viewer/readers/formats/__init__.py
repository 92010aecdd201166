"""Every format, in the order in which each is asked whether it recognises a file."""

from viewer.readers.formats.pico_json import PicoJsonReader
from viewer.readers.formats.trainer_state import TrainerStateReader
from viewer.readers.formats.wandb_metadata import WandbMetadataReader
from viewer.readers.reader import Reader

FORMATS: tuple[type[Reader], ...] = (
    TrainerStateReader,
    PicoJsonReader,
    WandbMetadataReader,
)
