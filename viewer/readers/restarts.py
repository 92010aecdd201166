"""Points in file order to a series in step order, with what restarts replaced kept aside."""

import numpy as np

from viewer.model.roles import Role
from viewer.model.series import Points, Series
from viewer.readers.part import Column


def resolve(column: Column, role: Role) -> Series:
    """Where the step goes back, the later attempt replaces the earlier from its first step on."""
    points = column.points()
    if not column.rewinds:
        return Series(points.steps, points.values, points.times, role)
    kept: list[slice] = []
    replaced: list[Points] = []
    seams: list[float] = []
    cut, end = np.inf, len(points)
    for start in reversed([0, *column.rewinds]):
        survivors = start + int(np.searchsorted(points.steps[start:end], cut))
        kept.append(slice(start, survivors))
        if survivors < end:
            replaced.append(points.select(slice(survivors, end)))
        if start and survivors > start:
            seams.append(float(points.steps[start]))
        cut, end = min(cut, points.steps[start]), start
    alive = points.select(np.concatenate([np.arange(span.start, span.stop) for span in reversed(kept)]))
    return Series(
        alive.steps, alive.values, alive.times, role, tuple(reversed(replaced)), tuple(reversed(seams))
    )


def abandoned_tail(stale: Points, current: Points) -> Points:
    """What a checkpoint holds beyond the history that it shares with the current one."""
    shared = min(len(stale), len(current))
    same_value = stale.values[:shared].view(np.int64) == current.values[:shared].view(np.int64)
    differs = np.flatnonzero(~same_value | (stale.steps[:shared] != current.steps[:shared]))
    return stale.select(slice(int(differs[0]) if len(differs) else shared, None))
