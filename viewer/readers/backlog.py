"""The files that wait to be read. Every operation takes constant time."""

from collections import OrderedDict
from collections.abc import Iterator
from itertools import chain

from viewer.readers.source import Source


class Backlog:
    """New files go first, so that every run appears before a large one is finished."""

    def __init__(self) -> None:
        self.new: OrderedDict[Source, None] = OrderedDict()
        self._begun: OrderedDict[Source, None] = OrderedDict()

    def __len__(self) -> int:
        return len(self.new) + len(self._begun)

    def __iter__(self) -> Iterator[Source]:
        return chain(self.new, self._begun)

    def __contains__(self, source: Source) -> bool:
        return source in self.new or source in self._begun

    def add(self, source: Source) -> None:
        (self._begun if source.was_read else self.new)[source] = None

    def discard(self, source: Source) -> None:
        self.new.pop(source, None)
        self._begun.pop(source, None)

    def take(self) -> Source:
        return (self.new or self._begun).popitem(last=False)[0]
