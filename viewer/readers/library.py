"""Everything that is open: what to search, what to read next, and the runs that result."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import replace
from pathlib import Path

from viewer.model.problem import Problem
from viewer.model.rule import Preview, ReadingRule
from viewer.model.run import Run
from viewer.model.units import count_of
from viewer.readers.archives import Unpacked, is_archive
from viewer.readers.assembly.assemble import assemble
from viewer.readers.assembly.grouping import Groups, group_parts
from viewer.readers.assembly.naming import with_distinct_names
from viewer.readers.backlog import Backlog
from viewer.readers.checkpoints import CheckpointFinder
from viewer.readers.diagnose import cause_of, without_floods
from viewer.readers.discover import Listing
from viewer.readers.formats.config_file import ConfigFileReader
from viewer.readers.messages import Progress
from viewer.readers.part import Part
from viewer.readers.preview import preview
from viewer.readers.rules import RuleBook
from viewer.readers.search import Search
from viewer.readers.source import Source

# Files that were no logs take turns, so that a data set beside a run does not slow the polling of the run.
_IDLE_FILES_PER_POLL = 200
_CRASHED = "reading it crashed Runview's reader, so it is left out"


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
        cache: bool = True,
    ) -> None:
        self._following, self._announce, self._avoid = following, announce, avoid
        self._sources: dict[Path, Source] = {}
        self._real_paths: dict[str, Path] = {}
        self._backlog = Backlog()
        self._searches: deque[tuple[Search, Iterator[Listing | None]]] = deque()
        self._finished_searches: list[Search] = []
        self._listings: dict[Path, Listing] = {}
        self._root_problems: dict[Path, list[Problem]] = {}
        # Kept, since a file that was empty may yet become a run.
        self._barren: dict[Path, Search] = {}
        self._rules = RuleBook()
        self._attached: dict[Path, str] = {}
        self._closed: dict[str, list[Path]] = {}
        self._groups: Groups = {}
        self._assembled: dict[str, tuple[object, Run]] = {}
        self._files_found = self._idle_turn = 0
        self._has_read = False

    def open(self, path: Path, attach_to: str | None = None) -> None:
        """`attach_to` is the id of the run that a hardware or config file was dropped on."""
        path = Path(os.path.abspath(path))
        if not self._files_found and not self._searches:
            self._rules.refresh()
        self._root_problems.pop(path, None)
        self._barren.pop(path, None)
        self._closed = {
            run_id: files
            for run_id, files in self._closed.items()
            if not any(file.is_relative_to(path) for file in files)
        }
        try:
            path.stat()
            if path.is_dir() or (path.is_file() and self._may_touch(path) and is_archive(path)):
                search = Search(path, is_archive=path.is_file())
                self._searches.append((search, search.listings(self._may_touch)))
            elif path.is_file():
                known = self._add(path, chosen=True).path
                if attach_to:
                    others = {other: run for other, run in self._attached.items() if other != known}
                    self._attached = {known: attach_to} | others
            else:
                message = "a pipe or a device, not a file or folder"
                self._root_problems[path] = [Problem(str(path), "error", message)]
        except (OSError, ValueError) as error:
            self._root_problems[path] = [Problem(str(path), "error", cause_of(error))]

    def close(self, run_ids: Iterable[str]) -> None:
        parts = []
        for run_id in run_ids:
            members = self._groups.pop(run_id, [])
            self._assembled.pop(run_id, None)
            self._closed[run_id] = [part.path for part in members]
            parts += members
        still_needed = {part.path for members in self._groups.values() for part in members}
        for path in {part.path for part in parts} - still_needed:
            self._drop(path)
        in_use = {source.archive for source in self._sources.values() if source.parts or not source.was_read}
        for source in [s for s in self._sources.values() if s.archive and s.archive not in in_use]:
            self._drop(source.path)  # The last reference to an unpacked copy takes it out of the cache.

    def cancel(self) -> None:
        """Stop searching and reading. What has been read stays, and says so if it is incomplete."""
        self._searches.clear()
        self._finished_searches.clear()
        for source in list(self._backlog):
            self._backlog.discard(source)
            if source.was_read:
                message = "loading was cancelled; open it again for the rest"
                source.problem = Problem(str(source.path), "warning", message)
            else:
                self._drop(source.path)

    def dismiss_problems(self) -> None:
        """Forget the problems of the paths that gave nothing."""
        self._root_problems.clear()
        self._barren.clear()
        self._rules.problem = None
        for source in self._sources.values():
            if not source.parts and source not in self._backlog:
                source.dismiss()

    def discard(self) -> None:
        """Take the unpacked copies out of the cache, before an exit that runs no clean-up of its own."""
        self.cancel()
        self._barren.clear()
        for path in list(self._sources):
            self._drop(path)

    def set_rule(self, path: Path, rule: ReadingRule) -> None:
        """Remember how to read a file, and read it again. NO_RULE forgets."""
        self._rules.remember(path, rule)
        if source := self._source_at(path):
            source.start_again()
            self._queue(source)
        else:
            self.open(path)

    def preview(self, path: Path, rule: ReadingRule) -> Preview:
        self._rules.refresh()
        known, remembered = self._source_at(path), self._rules.rule_for(path)
        trial = Source(known.location if known else path, True, archive=known.archive if known else None)
        if not self._may_touch(trial.path):
            return Preview(rule, remembered, error=_CRASHED)
        trial.rule = rule
        return preview(trial, remembered)

    def work(self) -> bool:
        """Do one small piece of searching or reading. False when there was nothing to do."""
        if self._searches and not self._backlog.new:
            self._search_on()
        elif self._backlog:
            self._read(self._backlog.take())
        else:
            if self._has_read:
                self._note_barren_searches()
            self._files_found, self._has_read = 0, False
            return False
        self._has_read = True
        return True

    def poll(self) -> bool:
        """Queue the files that changed. Watchers would miss writes from other hosts on NFS and Lustre."""
        waiting = [source for source in self._sources.values() if source not in self._backlog]
        idle = [source for source in waiting if not source.reader and source.path not in self._avoid]
        start = self._idle_turn if self._idle_turn < len(idle) else 0
        self._idle_turn = start + _IDLE_FILES_PER_POLL
        due = [source for source in waiting if source.reader] + idle[start : self._idle_turn]
        changed = [source for source in due if source.has_changed()]
        for source in changed:
            self._backlog.add(source)
        return bool(changed)

    @property
    def progress(self) -> Progress:
        found = self._files_found
        return Progress(found, max(found - len(self._backlog), 0), bool(self._searches))

    def runs(self) -> list[Run]:
        parts = (part for source in self._sources.values() for part in source.parts)
        unsettled = {source.path.parent for source in self._backlog.new}
        groups = group_parts(parts, self._listings.keys(), unsettled, self._attached)
        self._groups = {
            run_id: members
            for run_id, members in groups.items()
            if run_id not in self._closed and any(map(self._is_run, members))
        }
        previous, self._assembled = self._assembled, {}
        checkpoints = CheckpointFinder(self._groups.values(), self._listings.keys())
        for run_id, members in self._groups.items():
            version = [(part, self._sources[part.path].revision) for part in members]
            if run_id not in previous or previous[run_id][0] != version:
                run = assemble(run_id, members, self._attached.keys())
                run = replace(run, checkpoints=checkpoints.of(run, members))
                previous[run_id] = version, replace(run, skipped=run.skipped + self._passed_over(run))
            self._assembled[run_id] = previous[run_id]
        return with_distinct_names([run for _, run in self._assembled.values()])

    def problems(self) -> list[Problem]:
        found = [self._rules.problem] if self._rules.problem else []
        found += [search.barren() for search in self._barren.values()]
        met_in_searches = []
        for root, problems in self._root_problems.items():
            found += [problem for problem in problems if problem.path == str(root)]
            met_in_searches += [problem for problem in problems if problem.path != str(root)]
        for source in self._sources.values():
            (found if source.chosen or source.parts else met_in_searches).extend(source.problems)
        return found + without_floods(met_in_searches)

    def _is_run(self, part: Part) -> bool:
        """Source trees are full of config files, and those are no runs unless the user names them."""
        if part.format != ConfigFileReader.format:
            return True
        return part.path in self._sources and self._sources[part.path].chosen

    def _note_barren_searches(self) -> None:
        for search in self._finished_searches:
            if search.unpacked or not search.is_archive:  # One that was refused has said why.
                self._barren[search.root] = search
        self._finished_searches.clear()
        self._barren = {root: search for root, search in self._barren.items() if not self._gave_a_run(search)}

    def _gave_a_run(self, search: Search) -> bool:
        return any(self._is_run(part) for source in search.sources for part in source.parts)

    def _may_touch(self, path: Path) -> bool:
        if path not in self._avoid:
            self._announce(path)
        return path not in self._avoid

    def _source_at(self, path: Path) -> Source | None:
        return self._sources.get(self._real_paths.get(os.path.realpath(path), path))

    def _add(self, location: Path, chosen: bool, archive: Unpacked | None = None) -> Source:
        """A link and its target are one file, known by the path that came first."""
        new = Source(location, chosen, self._following, archive)
        real_path = os.path.realpath(new.path)
        known_as = self._real_paths.get(real_path, new.path)
        source = self._sources.get(known_as)
        if source is None or archive:  # An archive that is opened again may have changed.
            self._drop(known_as)
            source = self._sources[new.path] = new
            self._real_paths[real_path] = new.path
        source.chosen |= chosen
        self._queue(source)
        return source

    def _queue(self, source: Source) -> None:
        rule = self._rules.rule_for(source.path)
        if rule != source.rule:
            source.rule = rule
            source.start_again()
        if source not in self._backlog:
            self._files_found += 1
            self._backlog.add(source)

    def _drop(self, path: Path) -> None:
        self._attached.pop(path, None)
        if source := self._sources.pop(path, None):
            self._backlog.discard(source)

    def _search_on(self) -> None:
        search, listings = self._searches[0]
        self._root_problems[search.root] = search.problems
        try:
            listing = next(listings)
        except StopIteration:
            self._finished_searches.append(self._searches.popleft()[0])
            return
        if listing:
            self._listings[search.shown(listing.folder)] = listing
            search.sources += [self._add(path, False, search.unpacked) for path in listing.candidates]

    def _read(self, source: Source) -> None:
        if not self._may_touch(source.path):
            source.was_read, source.problem = True, Problem(str(source.path), "error", _CRASHED)
        elif source.read():
            self._backlog.add(source)

    def _passed_over(self, run: Run) -> tuple[str, ...]:
        """The files in the run's own folders that are no logs."""
        home = Path(run.path)
        folders = {Path(file).parent for file in run.files} | {home}
        names: list[str] = []
        for folder in sorted(folders):
            if folder.is_relative_to(home) and (listing := self._listings.get(folder)):
                unread = (self._sources.get(folder / path.name) for path in listing.candidates)
                names += listing.passed_over
                names += [s.path.name for s in unread if s and s.was_read and not s.reader]
        if not names:
            return ()
        distinct = list(dict.fromkeys(names))
        shown = ", ".join(distinct[:8]) + (", …" if len(distinct) > 8 else "")
        return (f"{count_of(len(names), 'file')} with no curves: {shown}",)
