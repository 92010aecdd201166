from viewer.readers.formats.tensorboard import TensorBoardReader
from viewer.readers.formats.trainer_files import ModelConfigReader, TrainerResultsReader
from viewer.readers.formats.wandb_binary import WandbReader
from viewer.readers.formats.wandb_files import (
    RequirementsReader,
    WandbConfigReader,
    WandbEventsReader,
    WandbHistoryReader,
    WandbHousekeepingReader,
    WandbSummaryReader,
)
from viewer.readers.reader import Reader

BINARY: tuple[type[Reader], ...] = (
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
)
