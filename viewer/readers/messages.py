"""What the window and its reading process say to each other, and how it is framed on the pipe.

Both ends are Runview, and the pipe is private to them: nothing from a run's folder is ever unpickled.
"""

import pickle
import struct
from dataclasses import dataclass

from viewer.model.problem import Problem
from viewer.model.update import RunUpdate

HEADER = struct.Struct("<Q")


@dataclass(frozen=True)
class Open:
    paths: tuple[str, ...]
    # The id of the run that the files were dropped on.
    attach_to: str | None = None


@dataclass(frozen=True)
class Paste:
    """Paths, one to a line, or else the text of a log."""

    text: str


@dataclass(frozen=True)
class Close:
    run_ids: tuple[str, ...]


@dataclass(frozen=True)
class Cancel:
    pass


@dataclass(frozen=True)
class DismissProblems:
    pass


@dataclass(frozen=True)
class Avoid:
    """Never touch these files: they killed an earlier worker."""

    paths: tuple[str, ...]


Request = Open | Paste | Close | Cancel | DismissProblems | Avoid


@dataclass(frozen=True)
class Progress:
    files_found: int = 0
    files_done: int = 0
    searching: bool = False

    @property
    def busy(self) -> bool:
        return self.searching or self.files_done < self.files_found


@dataclass(frozen=True)
class Reading:
    """Sent before a file is touched, so that the window knows whom to blame if the worker dies."""

    path: str


@dataclass(frozen=True)
class Changes:
    # Every open run, in order. Those that are not in `updates` are unchanged.
    run_ids: tuple[str, ...]
    updates: tuple[RunUpdate, ...]
    problems: tuple[Problem, ...]
    progress: Progress
    # How many requests the worker had taken when it sent this.
    requests_taken: int


Report = Reading | Changes


def framed(message: Request | Report) -> bytes:
    payload = pickle.dumps(message, protocol=5)
    return HEADER.pack(len(payload)) + payload
