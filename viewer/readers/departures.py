"""Followed files that were deleted or renamed. They stay open, unless another file has their points."""

import os
from collections.abc import Iterable

from viewer.readers.assembly.launches import is_copy
from viewer.readers.part import Part
from viewer.readers.source import Source


class Departures:
    def __init__(self) -> None:
        self._gone: dict[Source, set[object]] = {}

    def forget(self, source: Source) -> None:
        self._gone.pop(source, None)

    def no_longer_needed(self, read: Source, everyone: Iterable[Source]) -> list[Source]:
        """What can be dropped, now that `read` has been read. Old checkpoints would otherwise pile up."""
        self.forget(read)
        if not read.is_gone:
            ties = _ties(read) if self._gone else set()
            return [
                gone for gone, own in self._gone.items() if not own.isdisjoint(ties) and _replaces(read, gone)
            ]
        if not read.parts:
            return [] if read.chosen else [read]
        ties = self._gone[read] = _ties(read)
        related = (other for other in everyone if not other.is_gone and not ties.isdisjoint(_ties(other)))
        return [read] if any(_replaces(other, read) for other in related) else []


def _ties(source: Source) -> set[object]:
    """A successor is the same file under a new name, or one of the same run or folder."""
    return {source.inode, source.folder, *(part.key for part in source.parts)}


def _replaces(source: Source, gone: Source) -> bool:
    is_renamed = source.inode == gone.inode

    def covers(part: Part, old: Part) -> bool:
        if old.series or old.system:
            return is_copy(old, part)
        return part.format == old.format and (is_renamed or part.key == old.key or part.config == old.config)

    # When a whole folder goes, its files are missed one by one.
    return all(any(covers(part, old) for part in source.parts) for old in gone.parts) and os.path.exists(
        source.location
    )
