from viewer.readers.formats.console import BoxedLogReader, ConsoleReader, FoundConsoleReader
from viewer.readers.formats.kaggle_log import FoundKaggleLogReader, KaggleLogReader
from viewer.readers.formats.pico_eval import PicoEvalReader
from viewer.readers.formats.pico_log import PicoLogReader
from viewer.readers.reader import Reader

BEFORE_TABLES: tuple[type[Reader], ...] = (
    PicoLogReader,
    PicoEvalReader,
    KaggleLogReader,
    FoundKaggleLogReader,
    BoxedLogReader,
)
AFTER_TABLES: tuple[type[Reader], ...] = (ConsoleReader, FoundConsoleReader)
