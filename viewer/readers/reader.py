"""What every format implements. Opening and following are one operation: read what is new."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

from viewer.model.problem import Problem, Severity
from viewer.model.rule import NO_RULE, ReadingRule
from viewer.model.units import format_bytes
from viewer.readers.decode import ContentError, decode_file, parse_json, unwrap_pipes
from viewer.readers.part import Part, Rank
from viewer.readers.sample import Sample

MAX_PROBLEMS_PER_FILE = 20
# Parsed JSON takes several times its size in memory.
MAX_DOCUMENT_BYTES = 384 * 2**20


def stamp_of(status: os.stat_result) -> tuple[int, int, int, int]:
    return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns


class Reader(ABC):
    """Follows one file, and keeps what it has read in `parts`.

    Its state is cached and passed between processes, so it must be data that `cache.state` allows.
    """

    format: ClassVar[str]
    rank: ClassVar[Rank]

    def __init__(self, path: Path, following: bool = False, rule: ReadingRule = NO_RULE) -> None:
        self.path = path
        # The file will be polled, so this is not the only chance to read it.
        self.following = following
        self.rule = rule
        # For formats that guess their step: the name in use, and those that `rule.step` could pick.
        self.step_name: str | None = None
        self.step_choices: list[str] = []
        self.parts: list[Part] = []
        self._problems: list[Problem] = []
        self._unlisted_problems = 0

    @classmethod
    @abstractmethod
    def recognises(cls, sample: Sample) -> bool: ...

    @abstractmethod
    def read(self) -> bool:
        """Read a megabyte or two of what is new, and say whether more is waiting.

        May raise OSError or ContentError. It is called again whenever `stamp` changes.
        """

    def stamp(self) -> object:
        """A value that changes when there may be something new to read."""
        return stamp_of(os.stat(self.path))

    def new_part(self, key: str | None = None, home: Path | None = None) -> Part:
        part = Part(self.format, self.path, self.rank, key or str(self.path), home)
        self.parts.append(part)
        return part

    def forget(self) -> None:
        """Drop everything read so far, because the file was rewritten."""
        self.parts, self._problems, self._unlisted_problems = [], [], 0

    def report(self, severity: Severity, message: str) -> None:
        problem = Problem(str(self.path), severity, message)
        if problem in self._problems:
            return
        if len(self._problems) < MAX_PROBLEMS_PER_FILE:
            self._problems.append(problem)
        else:
            self._unlisted_problems += 1

    @property
    def problems(self) -> list[Problem]:
        if not self._unlisted_problems:
            return self._problems
        return [*self._problems, Problem(str(self.path), "warning", f"and {self._unlisted_problems:,} more")]


class FinishedReader(Reader):
    """Holds what was read from a compressed file, once the unpacked copy is gone."""

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        return False

    def hold(self, parts: list[Part], problems: list[Problem]) -> None:
        self.parts, self._problems = parts, problems

    def read(self) -> bool:
        return False


class DocumentReader(Reader):
    """For text that is written whole. Caught in mid-write, it keeps what the last whole version said."""

    def read(self) -> bool:
        size = self.path.stat().st_size
        if size > MAX_DOCUMENT_BYTES:
            raise ContentError(
                f"{format_bytes(size)} is over the limit of {format_bytes(MAX_DOCUMENT_BYTES)}"
            )
        text = decode_file(self.path.read_bytes())
        if not text.strip():
            raise ContentError("the file is empty")
        document = self.parse(text)
        self.forget()
        self.take(document)
        return False

    def parse(self, text: str) -> Any:
        return parse_json(unwrap_pipes(text))

    @abstractmethod
    def take(self, document: Any) -> None:
        """Fill new parts from the whole document."""
