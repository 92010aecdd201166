"""Going through one opened folder or archive, a small piece at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from viewer.model.problem import Problem
from viewer.readers.archives import Unpacked
from viewer.readers.diagnose import cause_of
from viewer.readers.discover import ARCHIVE_NAME, Listing, natural_order, walk
from viewer.readers.recognise import is_recognised
from viewer.readers.sample import Sample
from viewer.readers.source import Source

_TRIES_PER_CROWD = 24


@dataclass(eq=False)
class Search:
    root: Path
    is_archive: bool
    unpacked: Unpacked | None = None
    sources: list[Source] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    _archive_seen: str | None = None

    def listings(self, may_touch: Callable[[Path], bool]) -> Iterator[Listing | None]:
        """None stands for a piece of other work. In an archive, paths are those of the unpacked copy."""
        if self.is_archive:
            try:
                self.unpacked = Unpacked(self.root, self.root)
                yield from self.unpacked.unpack_archive(_is_log)
            except Exception as error:  # One bad archive must not keep the other paths from opening.
                self.unpacked = None
                self.problems.append(Problem(str(self.root), "error", cause_of(error)))
                return
            self.problems += [Problem(str(self.root), "warning", text) for text in self.unpacked.warnings]
        for listing in walk(self.unpacked.folder if self.unpacked else self.root):
            for crowd in listing.crowds:
                self._judge_crowd(listing, crowd, may_touch)
            if self.unpacked:
                listing.passed_over += self.unpacked.left_packed.get(self.shown(listing.folder), [])
            elif not self._archive_seen:
                self._archive_seen = next(filter(ARCHIVE_NAME.search, listing.passed_over), None)
            self.problems += listing.problems
            yield listing

    def shown(self, path: Path) -> Path:
        return Path(self.unpacked.show(str(path))) if self.unpacked else path

    def barren(self) -> Problem:
        """For when none of `sources` gave a run."""
        message = f"no runs were found in this {'archive' if self.is_archive else 'folder'}"
        hint = f"; to look inside {self._archive_seen}, open it by itself" if self._archive_seen else ""
        return Problem(str(self.root), "error", message + hint)

    def _judge_crowd(self, listing: Listing, names: list[str], may_touch: Callable[[Path], bool]) -> None:
        tried = (listing.folder / name for name in names[:: len(names) // _TRIES_PER_CROWD])
        if any(may_touch(self.shown(path)) and _holds_a_run(path) for path in tried):
            listing.candidates += [listing.folder / name for name in sorted(names, key=natural_order)]
        else:
            listing.passed_over += names
            message = f"{len(names):,} files like {names[0]} look like a data set, and were not read"
            listing.problems.append(Problem(str(self.shown(listing.folder)), "info", message))


def _holds_a_run(path: Path) -> bool:
    try:
        return is_recognised(Source(path, chosen=False).sample())
    except Exception:  # It is only a probe: if the others are logs, this one is read and reported too.
        return False


def _is_log(path: Path, start: bytes) -> bool:
    try:
        return is_recognised(Sample(path, chosen=False, start=start))
    except OSError:  # A format looked for the file itself, so it has to be there.
        return True
