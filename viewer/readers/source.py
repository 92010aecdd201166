"""One file that is open: recognising it, reading it, and what went wrong with it."""

import gc
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from viewer.model.problem import Problem
from viewer.model.rule import NO_RULE, ReadingRule
from viewer.readers.archives import Unpacked, is_gzip, start_of
from viewer.readers.database import Database
from viewer.readers.decode import NoCurves
from viewer.readers.diagnose import cause_of, unrecognised
from viewer.readers.part import Part
from viewer.readers.reader import Reader
from viewer.readers.recognise import format_of
from viewer.readers.rows import TooManySeries, check_series_count
from viewer.readers.sample import LONG_SAMPLE_BYTES, Sample

# The folders above a `.gz` that its unpacked copy keeps, as in `wandb/run-…/files/`.
_KEPT_FOLDERS = 3


class Source:
    """`path` is what the user sees. `location` differs from it for a member of an archive."""

    def __init__(
        self, location: Path, chosen: bool, following: bool = False, archive: Unpacked | None = None
    ) -> None:
        self.location, self.chosen, self.archive = location, chosen, archive
        self.path = Path(archive.show(str(location))) if archive else location
        self.rule: ReadingRule = NO_RULE
        self.reader: Reader | None = None
        self.parts: list[Part] = []
        self.problem: Problem | None = None
        # What the user could pick as the step, for a table that was turned down.
        self.step_choices: tuple[str, ...] = ()
        self.was_read = False
        self.revision = 0
        self._following = following and archive is None
        self._stamp: object = None
        self._gzip: Unpacked | None = None
        self._unpacking: Iterator[None] = iter(())

    @property
    def problems(self) -> list[Problem]:
        found = [self.problem] if self.problem else []
        if self._gzip:
            found += [Problem(str(self.path), "warning", message) for message in self._gzip.warnings]
        for problem in self.reader.problems if self.reader else ():
            found.append(replace(problem, path=str(self._shown(Path(problem.path)))))
        return found

    def has_changed(self) -> bool:
        return self.archive is None and self._current_stamp() != self._stamp

    def start_again(self) -> None:
        self.reader, self._gzip, self._unpacking, self.parts = None, None, iter(()), []

    def dismiss(self) -> None:
        """Say nothing more about the file until it changes."""
        self.start_again()
        self.problem, self._stamp = None, self._current_stamp()

    def read(self) -> bool:
        """Read a piece, and say whether more is waiting. Never raises."""
        self.was_read, self.problem = True, None
        self.revision += 1
        # Parsing makes millions of short-lived objects and no cycles, so collections would only cost time.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return self._read()
        except Exception as error:  # One bad file must not keep the others from opening.
            if isinstance(error, TooManySeries):
                self.start_again()
                self._stamp = self._current_stamp()
            self._collect_parts()
            if not (self.parts and isinstance(error, FileNotFoundError)):  # Old checkpoints do get deleted.
                self.problem = Problem(str(self.path), "warning" if self.parts else "error", cause_of(error))
            return False
        finally:
            if collecting:
                gc.enable()

    def sample(self) -> Sample:
        """Of the content, if the file is compressed."""
        sample = Sample(self.location, self.chosen, self.rule)
        if not is_gzip(sample.head):
            return sample
        inner = self.location.with_suffix("") if self.location.suffix.lower() == ".gz" else self.location
        return Sample(inner, self.chosen, self.rule, start_of(self.location, LONG_SAMPLE_BYTES))

    def _read(self) -> bool:
        if self._gzip and self.has_changed():  # A compressed stream cannot be taken up in the middle.
            self.start_again()
        if self.reader is None:
            self._stamp = self._current_stamp()
            self.reader = self._recognise()
        if self.reader is None:
            return False
        for _ in self._unpacking:
            return True
        if self._gzip and not self._gzip.scratch.discard.alive:
            return False
        if not self._gzip:
            self._stamp = self._current_stamp()
        more = self.reader.read()
        for part in self.reader.parts:
            check_series_count(len(part.series))
        self._collect_parts()
        if self._gzip and not more:
            self._gzip.scratch.discard()
        if self.chosen and not (more or self.parts or self.reader.problems):
            self.problem = Problem(str(self.path), "error", "it holds no runs yet")
        return more

    def _recognise(self) -> Reader | None:
        sample, cause = self.sample(), None
        try:
            kind = format_of(sample)
        except NoCurves as refusal:
            kind, cause, self.step_choices = None, str(refusal), refusal.step_choices
        if kind is None:
            problem = unrecognised(sample, cause)
            self.problem = problem and replace(problem, path=str(self.path))
            return None
        if not sample.is_packed:
            return kind(self.location, self._following, self.rule)
        above = self.path.parents[min(_KEPT_FOLDERS, len(self.path.parents) - 1)]
        self._gzip = Unpacked(self.location, above)
        target = self._gzip.folder / self.path.parent.relative_to(above) / sample.path.name
        self._unpacking = self._gzip.unpack_gzip(target)
        return kind(target, False, self.rule)

    def _collect_parts(self) -> None:
        parts = self.reader.parts if self.reader else []
        self.parts = [self._as_shown(part) for part in parts] if self._gzip or self.archive else list(parts)

    def _as_shown(self, part: Part) -> Part:
        """Nothing outside this class sees a path in the cache."""
        unpacked = self._gzip or self.archive
        assert unpacked and self.reader
        key = unpacked.show(part.key.replace(str(self.reader.path), str(self.path)))
        return replace(part, path=self.path, key=key, home=part.home and self._shown(part.home))

    def _shown(self, path: Path) -> Path:
        unpacked = self._gzip or self.archive
        if unpacked is None:
            return path
        return self.path if self.reader and path == self.reader.path else Path(unpacked.show(str(path)))

    def _current_stamp(self) -> object:
        try:
            if self.reader and not self._gzip:
                return self.reader.stamp()
            status = os.stat(self.location)
            # A new database has its tables only in its log.
            log = Database(self.location).stamp() if self.location.suffix == ".db" else None
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns, status.st_ino, status.st_mode, log
