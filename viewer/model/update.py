"""How runs cross from the reading process to the window: only the points that are new."""

from dataclasses import dataclass, replace

from viewer.model.buffer import EMPTY, Buffer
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
        appended = set()
        tables: dict[str, dict[str, Series]] = {}
        for table in _TABLES:
            before: dict[str, Series] = getattr(old, table) if old else {}
            tables[table] = dict(getattr(new, table))
            for name, series in tables[table].items():
                if name in before and series.extends(before[name]):
                    tail = series.select(slice(len(before[name]), None))
                    tables[table][name] = replace(
                        series, steps=tail.steps, values=tail.values, times=tail.times
                    )
                    appended.add((table, name))
        return cls(_with_tables(new, tables), frozenset(appended))


class RunReplica:
    """The receiving end: rebuilds one run from its updates."""

    def __init__(self) -> None:
        self._buffers: dict[_Address, tuple[Buffer, Buffer, Buffer]] = {}

    def apply(self, update: RunUpdate) -> Run:
        previous, self._buffers = self._buffers, {}
        tables: dict[str, dict[str, Series]] = {table: {} for table in _TABLES}
        for table in _TABLES:
            for name, series in getattr(update.run, table).items():
                address = (table, name)
                buffers = previous[address] if address in update.appended else (Buffer(), Buffer(), Buffer())
                steps, values, times = self._buffers[address] = buffers
                steps.extend(series.steps)
                values.extend(series.values)
                times.extend(EMPTY if series.times is None else series.times)
                all_times = None if series.times is None else times.view()
                tables[table][name] = replace(
                    series, steps=steps.view(), values=values.view(), times=all_times
                )
        return _with_tables(update.run, tables)


def _with_tables(run: Run, tables: dict[str, dict[str, Series]]) -> Run:
    return replace(run, series=tables["series"], axes=tables["axes"], system=tables["system"])
