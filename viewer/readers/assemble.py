"""The parts of one run to a Run, with each curve once."""

from collections.abc import Sequence, Set
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from viewer.model.machine import Machine
from viewer.model.roles import role_of
from viewer.model.run import Run
from viewer.model.series import Series
from viewer.readers.naming import name_of
from viewer.readers.part import Part
from viewer.readers.restarts import abandoned_tail, resolve


def assemble(run_id: str, parts: Sequence[Part], attached: Set[Path]) -> Run:
    """`attached` files were dropped on the run by the user, so their hardware wins."""
    best_first = sorted(parts, key=lambda part: (part.rank, -_last_step(part), part.state is None))
    best = best_first[0]
    series = _merge(best_first, "series")
    for stale in best_first[1:]:
        if stale.is_checkpoint and best.is_checkpoint:
            _keep_abandoned(series, stale)
    by_choice = sorted(best_first, key=lambda part: part.path not in attached)
    machines = [part.machine for part in by_choice if part.machine]
    if by_choice[0].path in attached:
        machines = machines[:1]
    current = [part for part in best_first if part is best or not (part.is_checkpoint and best.is_checkpoint)]
    return Run(
        id=run_id,
        name=name_of(best_first),
        path=str(best.home or best.path),
        formats=tuple(dict.fromkeys(part.format for part in best_first)),
        files=tuple(dict.fromkeys(str(part.path) for part in best_first)),
        skipped=tuple(dict.fromkeys(note for part in best_first for note in part.skipped)),
        config=_overlaid([part.config for part in current]),
        summary=_overlaid([part.summary for part in current]),
        packages=_overlaid([part.packages for part in current]),
        machine=reduce(Machine.completed_by, machines) if machines else None,
        state=next((part.state for part in current if part.state), None),
        exit_code=next((part.exit_code for part in current if part.exit_code is not None), None),
        planned_steps=next((part.planned_steps for part in current if part.planned_steps), None),
        step_unit=best.step_unit,
        series=series,
        axes=_merge(best_first, "axes"),
        system=_merge(best_first, "system"),
    )


def _last_step(part: Part) -> float:
    return max((float(column.points().steps[-1]) for column in part.series.values()), default=-1.0)


def _overlaid(best_first: list[dict[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for values in best_first:
        merged |= {key: value for key, value in values.items() if key not in merged}
    return merged


def _merge(best_first: Sequence[Part], table: str) -> dict[str, Series]:
    merged: dict[str, Series] = {}
    for part in best_first:
        for name, column in getattr(part, table).items():
            if name not in merged:
                merged[name] = resolve(column, part.roles.get(name) or role_of(name))
    return merged


def _keep_abandoned(series: dict[str, Series], stale: Part) -> None:
    """A checkpoint left over from before a resume holds points that the surviving history replaced."""
    for name, column in stale.series.items():
        current = series[name]
        tail = abandoned_tail(resolve(column, current.role), current)
        if len(tail) and not any(known.extends(tail) for known in current.superseded):
            seams = tuple(sorted({*current.seams, float(tail.steps[0])}))
            series[name] = replace(current, superseded=(*current.superseded, tail), seams=seams)
