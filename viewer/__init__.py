"""Runview's Python API. Only the names in `__all__` are public, and importing them does not import Qt."""

import os
import warnings
from pathlib import Path

from viewer.model.machine import Disk, Gpu, Machine
from viewer.model.run import Run
from viewer.model.series import Series

__all__ = ["Disk", "Gpu", "Machine", "Run", "RunviewWarning", "Series", "open_runs"]


class RunviewWarning(UserWarning):
    """Some of the input could not be read. The message gives the path and the cause."""


def open_runs(*paths: str | os.PathLike[str], cache: bool = True) -> list[Run]:
    """Read every run in the given files and folders.

    Bad input gives a `RunviewWarning`, and the rest still opens. Large logs are kept parsed in the user's
    cache folder, unless `cache` is False.
    """
    # Imported here because the window's process imports this package too, and never parses.
    from viewer.readers.library import Library

    library = Library(cache=cache)
    for path in paths:
        library.open(Path(path).expanduser())
    while library.work():
        pass
    for problem in library.problems():
        if problem.severity != "info":
            warnings.warn(f"{problem.path}: {problem.message}", RunviewWarning, stacklevel=2)
    return library.runs()
