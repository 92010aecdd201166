"""Everything that is open: what to search, what to read next, and the runs that result."""

import gc
import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass, replace
from pathlib import Path

from viewer.model.problem import Problem
from viewer.model.run import Run
from viewer.model.units import count_of
from viewer.readers.assemble import assemble
from viewer.readers.diagnose import cause_of, unrecognised
from viewer.readers.discover import Listing, walk
from viewer.readers.formats import FORMATS
from viewer.readers.grouping import Groups, group_parts
from viewer.readers.messages import Progress
from viewer.readers.naming import with_distinct_names
from viewer.readers.reader import Reader
from viewer.readers.sample import Sample


@dataclass(eq=False)
class _File:
    path: Path
    chosen: bool
    reader: Reader | None = None
    stamp: object = None
    problem: Problem | None = None
    was_read: bool = False
    revision: int = 0


class Library:
    """Call `open`, then `work` until it returns False, and look at `runs` whenever you like.

    `following` says that `poll` will be called, so readers may wait for a half-written line.
    `announce` hears of each file before it is touched, and files in `avoid` are never touched: that is how a
    supervisor survives a file that kills the process.
    """

    def __init__(
        self,
        following: bool = False,
        announce: Callable[[Path], None] = lambda _: None,
        avoid: Set[Path] = frozenset(),
    ) -> None:
        self._following, self._announce, self._avoid = following, announce, avoid
        self._files: dict[Path, _File] = {}
        self._real_paths: dict[str, Path] = {}
        self._queue: deque[_File] = deque()
        self._searches: deque[Iterator[Listing]] = deque()
        self._roots: list[Path] = []
        self._listings: dict[Path, Listing] = {}
        self._root_problems: dict[Path, Problem] = {}
        self._attached: dict[Path, str] = {}
        self._closed: dict[str, list[Path]] = {}
        self._groups: Groups = {}
        self._assembled: dict[str, tuple[object, Run]] = {}
        self._files_found = 0

    def open(self, path: Path, attach_to: str | None = None) -> None:
        """`attach_to` is the id of the run that a hardware or config file was dropped on."""
        path = Path(os.path.abspath(path))
        self._root_problems.pop(path, None)
        self._closed = {
            run_id: files
            for run_id, files in self._closed.items()
            if not any(file.is_relative_to(path) for file in files)
        }
        try:
            path.stat()
            if path.is_dir():
                self._roots.append(path)
                self._searches.append(walk(path))
            elif path.is_file():
                known = self._add(path, chosen=True)
                if attach_to:
                    self._attached = {known: attach_to} | {
                        p: run for p, run in self._attached.items() if p != known
                    }
            else:
                self._root_problems[path] = Problem(
                    str(path), "error", "a pipe or a device, not a file or folder"
                )
        except (OSError, ValueError) as error:
            self._root_problems[path] = Problem(str(path), "error", cause_of(error))

    def close(self, run_ids: Iterable[str]) -> None:
        parts = []
        for run_id in run_ids:
            members = self._groups.pop(run_id, [])
            self._closed[run_id] = [part.path for part in members]
            parts += members
        still_needed = {part.path for members in self._groups.values() for part in members}
        for path in {part.path for part in parts} - still_needed:
            self._drop(path)

    def cancel(self) -> None:
        """Stop searching and reading. What has been read stays, and says so if it is incomplete."""
        self._searches.clear()
        self._roots.clear()
        for file in list(self._queue):
            if file.was_read:
                file.problem = Problem(
                    str(file.path), "warning", "loading was cancelled; open it again for the rest"
                )
            else:
                self._drop(file.path)
        self._queue.clear()

    def dismiss_problems(self) -> None:
        """Forget the paths that gave nothing."""
        self._root_problems.clear()
        for listing in self._listings.values():
            listing.problems.clear()
        for file in list(self._files.values()):
            if file.problem and not (file.reader and file.reader.parts):
                self._drop(file.path)

    def work(self) -> bool:
        """Do one small piece of searching or reading. False when there was nothing to do."""
        # New files go first, so that every run appears before a large one is finished.
        if self._searches and (not self._queue or self._queue[0].was_read):
            self._search_one_folder()
        elif self._queue:
            file = self._queue.popleft()
            if self._read(file):
                self._queue.append(file)
        else:
            self._report_barren_roots()
            self._files_found = 0
            return False
        return True

    def poll(self) -> bool:
        """Queue the files that changed. Watchers would miss writes from other hosts on NFS and Lustre."""
        queued = set(self._queue)
        changed = [
            f for f in self._files.values() if f not in queued and f.reader and _stamp(f.reader) != f.stamp
        ]
        self._queue.extend(changed)
        return bool(changed)

    @property
    def progress(self) -> Progress:
        found = self._files_found
        return Progress(found, max(found - len(self._queue), 0), bool(self._searches))

    def runs(self) -> list[Run]:
        parts = (part for file in self._files.values() if file.reader for part in file.reader.parts)
        unsettled = {file.path.parent for file in self._queue if not file.was_read}
        groups = group_parts(parts, self._listings.keys(), unsettled, self._attached)
        self._groups = {run_id: members for run_id, members in groups.items() if run_id not in self._closed}
        previous, self._assembled = self._assembled, {}
        for run_id, members in self._groups.items():
            version = [(part, self._files[part.path].revision) for part in members]
            if run_id not in previous or previous[run_id][0] != version:
                run = assemble(run_id, members, self._attached.keys())
                previous[run_id] = version, replace(run, skipped=run.skipped + self._passed_over(run))
            self._assembled[run_id] = previous[run_id]
        return with_distinct_names([run for _, run in self._assembled.values()])

    def problems(self) -> list[Problem]:
        found = list(self._root_problems.values())
        found += [problem for listing in self._listings.values() for problem in listing.problems]
        for file in self._files.values():
            found += [file.problem] if file.problem else []
            found += file.reader.problems if file.reader else []
        return found

    def _add(self, path: Path, chosen: bool) -> Path:
        """Queue a file, and return the path under which it is known: a link and its target are one file."""
        path = self._real_paths.setdefault(os.path.realpath(path), path)
        file = self._files.get(path)
        if file is None:
            file = self._files[path] = _File(path, chosen)
        elif file in self._queue:
            return path
        file.chosen |= chosen
        self._files_found += 1
        self._queue.insert(self._first_continued(), file)
        return path

    def _first_continued(self) -> int:
        if not self._queue or not self._queue[-1].was_read:
            return len(self._queue)
        return next(index for index, file in enumerate(self._queue) if file.was_read)

    def _drop(self, path: Path) -> None:
        file = self._files.pop(path, None)
        self._attached.pop(path, None)
        if file and file in self._queue:
            self._queue.remove(file)

    def _search_one_folder(self) -> None:
        listing = next(self._searches[0], None)
        if listing is None:
            self._searches.popleft()
            return
        self._listings[listing.folder] = listing
        for path in listing.candidates:
            self._add(path, chosen=False)

    def _read(self, file: _File) -> bool:
        file.was_read, file.problem = True, None
        file.revision += 1
        if file.path in self._avoid:
            file.problem = Problem(
                str(file.path), "error", "reading it crashed Runview's reader, so it is left out"
            )
            return False
        self._announce(file.path)
        # Parsing makes millions of short-lived objects and no cycles, so collections would only cost time.
        collecting = gc.isenabled()
        gc.disable()
        try:
            file.reader = file.reader or self._recognise(file)
            if file.reader is None:
                return False
            file.stamp = _stamp(file.reader)
            return file.reader.read()
        except Exception as error:  # One bad file must not keep the others from opening.
            has_data = bool(file.reader and file.reader.parts)
            if not (has_data and isinstance(error, FileNotFoundError)):  # Old checkpoints do get deleted.
                file.problem = Problem(str(file.path), "warning" if has_data else "error", cause_of(error))
            return False
        finally:
            if collecting:
                gc.enable()

    def _recognise(self, file: _File) -> Reader | None:
        sample = Sample(file.path, file.chosen)
        for kind in FORMATS:
            if kind.recognises(sample):
                return kind(file.path, self._following)
        file.problem = unrecognised(sample)
        return None

    def _report_barren_roots(self) -> None:
        for root in self._roots:
            found = (f for f in self._files.values() if f.reader and f.reader.parts)
            real = root.resolve()
            if not any(f.path.is_relative_to(root) or f.path.resolve().is_relative_to(real) for f in found):
                self._root_problems[root] = Problem(str(root), "error", "no runs were found in this folder")
        self._roots.clear()

    def _passed_over(self, run: Run) -> tuple[str, ...]:
        """The files in the run's own folders that are no logs."""
        home = Path(run.path)
        folders = {Path(file).parent for file in run.files} | {home}
        names: Counter[str] = Counter()
        for listing in (
            self._listings.get(folder) for folder in sorted(folders) if folder.is_relative_to(home)
        ):
            if listing:
                unread = (self._files.get(path) for path in listing.candidates)
                names.update(listing.passed_over)
                names.update(f.path.name for f in unread if f and f.was_read and not f.reader)
        if not names:
            return ()
        shown = ", ".join(list(names)[:8]) + (", …" if len(names) > 8 else "")
        return (f"{count_of(names.total(), 'file')} with no curves: {shown}",)


def _stamp(reader: Reader) -> object:
    try:
        return reader.stamp()
    except OSError:
        return None
