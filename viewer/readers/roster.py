"""The runs that the open files make up. One that has not changed stays the same object."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from viewer.model.run import Run
from viewer.model.units import count_of
from viewer.readers.assembly.assemble import assemble
from viewer.readers.assembly.grouping import Groups, group_parts
from viewer.readers.assembly.naming import with_distinct_names
from viewer.readers.checkpoints import CheckpointFinder
from viewer.readers.formats.config_file import ConfigFileReader
from viewer.readers.part import Part
from viewer.readers.shelf import Shelf


class _Assembled(NamedTuple):
    version: object
    # As its parts describe it, and with what lies beside them.
    bare: Run
    run: Run


class Roster:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        # Side files, and the id of the run that each was dropped on.
        self._attached: dict[Path, str] = {}
        # For each closed run: how many paths the user had opened by then, and its files.
        self._closed: dict[str, tuple[int, set[Path]]] = {}
        self.closed_files: set[Path] = set()
        self._groups: Groups = {}
        self._assembled: dict[str, _Assembled] = {}

    def attach(self, path: Path, run_id: str) -> None:
        self._attached = {path: run_id} | {
            other: run for other, run in self._attached.items() if other != path
        }

    def close(self, run_ids: Iterable[str], opening: int) -> set[Path]:
        """Gives the files of those runs. The ones that no other run needs are dropped."""
        files: set[Path] = set()
        for run_id in run_ids:
            own = {part.path for part in self._groups.pop(run_id, [])}
            self._assembled.pop(run_id, None)
            self._closed[run_id] = opening, own
            files |= own
        self._drop(files)
        return files

    def reopen(self, below: Path) -> None:
        for run_id, (_, files) in list(self._closed.items()):
            if any(file.is_relative_to(below) for file in files):
                self.closed_files -= self._closed.pop(run_id)[1]

    def is_run(self, part: Part) -> bool:
        """Source trees are full of config files, and those are no runs unless the user names them."""
        if part.format != ConfigFileReader.format:
            return True
        return part.path in self._shelf.sources and self._shelf.sources[part.path].chosen

    def runs(self) -> list[Run]:
        self._group()
        shelf = self._shelf
        changed = shelf.changed_folders | {folder.parent for folder in shelf.changed_folders}
        shelf.changed_folders.clear()
        revisions = {part: source.revision for source in shelf.sources.values() for part in source.parts}
        previous, self._assembled = self._assembled, {}
        checkpoints = CheckpointFinder(self._groups.values(), shelf.folders.keys())
        for run_id, members in self._groups.items():
            version = [(part, revisions.get(part) or shelf.sources[part.path].revision) for part in members]
            known = previous.get(run_id)
            if known is None or known.version != version:
                run = assemble(run_id, members, self._attached.keys())
                moments = (shelf.sources[part.path].updated_at for part in members)
                run = replace(run, updated_at=max(filter(None, moments), default=None))
                known = _Assembled(version, run, self._with_folder(run, members, checkpoints))
            elif changed and any(part.folder in changed or part.path.parent in changed for part in members):
                run = self._with_folder(known.bare, members, checkpoints)
                if (run.skipped, run.checkpoints) != (known.run.skipped, known.run.checkpoints):
                    known = known._replace(run=run)
            self._assembled[run_id] = known
        return with_distinct_names([known.run for known in self._assembled.values()])

    def _group(self) -> None:
        shelf = self._shelf
        self._attached = {path: run_id for path, run_id in self._attached.items() if path in shelf.sources}
        parts = (part for source in shelf.sources.values() for part in source.parts)
        unsettled = {source.folder for source in shelf.backlog if not source.was_read}
        groups = group_parts(parts, shelf.folders.keys(), unsettled, self._attached)
        unwanted: set[Path] = set()
        for run_id in groups.keys() & self._closed.keys():
            opening, files = self._closed[run_id]
            newer = {part.path for part in groups[run_id]} - files
            if any(shelf.openings[path] > opening for path in newer):  # The user asked for more of it.
                self.closed_files -= self._closed.pop(run_id)[1]
            else:  # It is still training.
                files |= newer
                unwanted |= newer
        self._groups = {
            run_id: members
            for run_id, members in groups.items()
            if run_id not in self._closed and any(map(self.is_run, members))
        }
        if unwanted:
            self._drop(unwanted)

    def _drop(self, files: set[Path]) -> None:
        still_needed = {part.path for members in self._groups.values() for part in members}
        for path in files - still_needed:
            self.closed_files.add(path)
            self._shelf.drop(path)

    def _with_folder(self, run: Run, members: list[Part], checkpoints: CheckpointFinder) -> Run:
        return replace(
            run, checkpoints=checkpoints.of(run, members), skipped=run.skipped + self._passed_over(run)
        )

    def _passed_over(self, run: Run) -> tuple[str, ...]:
        """The files in the run's own folders that are no logs."""
        home = Path(run.path)
        names: list[str] = []
        for path in sorted({Path(file).parent for file in run.files} | {home}):
            if (folder := self._shelf.folders.get(path)) and path.is_relative_to(home):
                unread = (self._shelf.sources.get(path / file.name) for file in folder.listing.candidates)
                names += folder.listing.passed_over
                names += [s.path.name for s in unread if s and s.was_read and not s.reader]
        if not names:
            return ()
        distinct = list(dict.fromkeys(names))
        shown = ", ".join(distinct[:8]) + (", …" if len(distinct) > 8 else "")
        return (f"{count_of(len(names), 'file')} with no curves: {shown}",)
