"""Fuzzes the console readers: `python tests/fuzz/console.py CORPUS -max_total_time=120`."""

import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["viewer.readers.console", "viewer.readers.formats"]):
    from viewer.readers.decode import ContentError
    from viewer.readers.formats.console import ConsoleReader
    from viewer.readers.formats.kaggle_log import KaggleLogReader
    from viewer.readers.formats.pico_log import PicoLogReader


def read_one(path: Path, data: bytes) -> None:
    path.write_bytes(data)
    kind = (
        PicoLogReader
        if b"pico-train" in data
        else KaggleLogReader
        if b"stream_name" in data
        else ConsoleReader
    )
    reader = kind(path)
    with suppress(ContentError):
        while reader.read():
            pass
    for part in reader.parts:
        for column in (*part.series.values(), *part.axes.values()):
            assert len(column) and np.isfinite(column.points().steps).all()


if __name__ == "__main__":
    warnings.simplefilter("error")
    with tempfile.TemporaryDirectory() as folder:
        atheris.Setup(sys.argv, lambda data: read_one(Path(folder, "out.log"), data))
        atheris.Fuzz()
