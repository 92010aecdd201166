"""How runs cross from the reading process to the window: only the points that are new."""

from dataclasses import dataclass, replace

from viewer.model.buffer import EMPTY, Buffer, Floats, starts_with
from viewer.model.run import Run
from viewer.model.series import Series

_TABLES = ("series", "axes", "system")
_Address = tuple[str, str]


@dataclass(frozen=True)
class RunUpdate:
    """`run` is whole, except that each series in `appended` holds only its new points."""

    run: Run
    appended: frozenset[_Address]

    @classmethod
    def between(cls, old: Run | None, new: Run) -> "RunUpdate":
        appended, shared = set(), _EqualArrays()
        tables: dict[str, dict[str, Series]] = {table: {} for table in _TABLES}
        for table in _TABLES:
            before: dict[str, Series] = getattr(old, table) if old else {}
            for name, series in getattr(new, table).items():
                news = series
                if name in before and series.extends(before[name]):
                    news = series.select(slice(len(before[name]), None))
                    appended.add((table, name))
                times = None if news.times is None else shared.one_of(news.times)
                tables[table][name] = replace(
                    series, steps=shared.one_of(news.steps), values=news.values, times=times
                )
        return cls(_with_tables(new, tables), frozenset(appended))


class _EqualArrays:
    """The series of one table have equal steps. As one object they are sent once, and stored once."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, bytes], Floats] = {}

    def one_of(self, array: Floats) -> Floats:
        known = self._known.setdefault((len(array), array[-1:].tobytes()), array)
        return known if starts_with(known, array) else array


class RunReplica:
    """The receiving end: rebuilds one run from its updates."""

    run: Run

    def __init__(self) -> None:
        self._buffers: dict[_Address, tuple[Buffer, ...]] = {}

    def apply(self, update: RunUpdate) -> Run:
        previous, self._buffers = self._buffers, {}
        grown = _Growth()
        tables: dict[str, dict[str, Series]] = {table: {} for table in _TABLES}
        for table in _TABLES:
            for name, series in getattr(update.run, table).items():
                address = (table, name)
                held = previous[address] if address in update.appended else (None, None, None)
                news = (series.steps, series.values, EMPTY if series.times is None else series.times)
                steps, values, times = self._buffers[address] = tuple(map(grown.by, held, news))
                all_times = None if series.times is None else times.view()
                tables[table][name] = replace(
                    series, steps=steps.view(), values=values.view(), times=all_times
                )
        self.run = _with_tables(update.run, tables)
        return self.run


class _Growth:
    """One round of appends. Series keep sharing a buffer for as long as they get the same new points."""

    def __init__(self) -> None:
        self._results: dict[tuple[Buffer | None, int], Buffer] = {}
        self._before: dict[Buffer, Floats] = {}

    def by(self, buffer: Buffer | None, more: Floats) -> Buffer:
        key = (buffer, id(more))
        if key not in self._results:
            if buffer is None:
                buffer = Buffer()
            elif buffer in self._before:
                buffer = Buffer(self._before[buffer])
            else:
                self._before[buffer] = buffer.view()
            buffer.extend(more)
            self._results[key] = buffer
        return self._results[key]


def _with_tables(run: Run, tables: dict[str, dict[str, Series]]) -> Run:
    return replace(run, series=tables["series"], axes=tables["axes"], system=tables["system"])
