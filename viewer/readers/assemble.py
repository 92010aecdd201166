"""The parts of one run to a Run, with each curve once."""

from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import replace
from functools import reduce
from itertools import groupby
from pathlib import Path
from typing import Any

from viewer.model.buffer import starts_with
from viewer.model.machine import Machine
from viewer.model.roles import metric_key, role_of
from viewer.model.run import Run
from viewer.model.series import Points, Series
from viewer.readers.launches import Source, Table
from viewer.readers.naming import name_of
from viewer.readers.part import Part, Rank
from viewer.readers.splice import Splice
from viewer.readers.twins import Spellings, agree, agree_by_step, at_shared_steps, close

Curves = dict[str, Series]


def assemble(run_id: str, parts: Sequence[Part], attached: Set[Path]) -> Run:
    """`attached` files were dropped on the run by the user, so their hardware wins."""
    sources = _sources(parts)
    best_first = [part for source in sources for part in reversed(source.parts)]
    best = best_first[0]
    by_choice = sorted(best_first, key=lambda part: part.path not in attached)
    machines = [part.machine for part in by_choice if part.machine]
    if by_choice[0].path in attached:
        machines = machines[:1]
    latest = [source.latest for source in sources]
    current = [part for part in best_first if part in latest or not part.is_checkpoint]
    # Scores that a side file holds beside a run's curves are its results.
    scored = [source for source in sources if source.latest.is_side_file and not best.is_side_file]
    scores = {name: float(s.values[-1]) for source in scored for name, s in source.curves("series").items()}
    curved = [source for source in sources if source not in scored]
    series, axes = _merge(curved)
    return Run(
        id=run_id,
        name=name_of(best_first),
        path=str(best.home or best.path),
        formats=tuple(dict.fromkeys(part.format for part in best_first)),
        files=tuple(dict.fromkeys(str(part.path) for part in best_first)),
        skipped=tuple(dict.fromkeys(note for part in best_first for note in part.skipped)),
        config=_overlaid([part.config for part in current]),
        summary=_overlaid([*(part.summary for part in current), scores]),
        packages=_overlaid([part.packages for part in current]),
        machine=reduce(Machine.completed_by, machines) if machines else None,
        state=next((part.state for part in latest if part.state), None),
        exit_code=next((part.exit_code for part in latest if part.exit_code is not None), None),
        planned_steps=next((part.planned_steps for part in current if part.planned_steps), None),
        step_unit=next((part.step_unit for part in best_first if part.series), best.step_unit),
        series=series,
        axes=axes,
        system=_overlaid([source.curves("system") for source in sources]),
    )


def _sources(parts: Sequence[Part]) -> list[Source]:
    """Best first. Of the side files, one with hardware comes last: its config is only the arguments."""
    members: dict[tuple[Any, ...], list[Part]] = {}
    for part in parts:
        order = (
            part.is_side_file,
            part.rank,
            not part.is_checkpoint,
            part.is_side_file and bool(part.machine),
        )
        members.setdefault((*order, part.format, part.branch), []).append(part)
    return [Source(members[kind]) for kind in sorted(members)]


def _overlaid(best_first: list[dict[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for values in best_first:
        merged |= {key: value for key, value in values.items() if key not in merged} if merged else values
    return merged


def _merge(sources: list[Source]) -> tuple[Curves, Curves]:
    series: Curves = {}
    axes: Curves = {}
    lagging = False
    for _, same_format in groupby(sources, lambda source: source.latest.format):
        branches = list(same_format)
        part = branches[0].latest
        more, more_axes = (_with_branches(branches, table) for table in ("series", "axes"))
        if not series:
            series, axes, lagging = more, axes | more_axes, part.is_checkpoint
        elif _take(series, more, part, lagging):
            for name, axis in more_axes.items():
                axes[name] = _extended(axes[name], axis) if name in axes and lagging else axes.get(name, axis)
    return series, axes


def _with_branches(branches: list[Source], table: Table) -> Curves:
    """Where subfolders share a tag, each is named `<subfolder>/<tag>`."""
    if len(branches) == 1 and not branches[0].latest.branch:
        return branches[0].curves(table)
    found = [(source.latest.branch, source.curves(table)) for source in branches]
    if table == "axes":
        return _overlaid([curves for _, curves in found])
    uses = Counter(name for _, curves in found for name in curves)
    merged = {}
    for branch, curves in found:
        evaluates = metric_key(f"{branch}/loss").startswith(("eval_", "test_"))
        for name, series in curves.items():
            if evaluates and series.role != "learning_rate":
                series = replace(series, role="eval")
            elif series.role == "other":
                series = replace(series, role=role_of(f"{branch}/{name}"))
            merged[f"{branch}/{name}" if branch and uses[name] > 1 else name] = series
    return merged


def _take(series: Curves, more: Curves, part: Part, lagging: bool) -> bool:
    """Add what a lesser source has that is new, and say whether it counts the same steps."""
    spellings = Spellings(series)
    namesakes = {name: spellings.like(name) for name in more}
    same_axis = not any(namesakes.values()) or any(
        agree_by_step(series[known], more[name]) or _follows(series[known], more[name])
        for name in more
        for known in namesakes[name]
    )
    roles = {known.role for known in series.values()} - {"other"}
    for name, new in more.items():
        twin = next((known for known in namesakes[name] if agree(series[known], new)), None)
        twin = twin or next((k for k in namesakes[name] if lagging and _follows(series[k], new)), None)
        if twin:
            series[twin] = _completed(series[twin], new, lagging and same_axis)
        elif part.rank == Rank.CONSOLE:
            # Its names are guesses and its numbers rounded, so it may only fill what is plainly missing.
            if same_axis and not namesakes[name] and new.role not in roles and not _is_known(new, series):
                series[name] = new
        elif name not in series:
            series[name] = new
        elif not _is_coarser_copy(new, series[name]):
            series[f"{part.format}/{name}"] = new
    return same_axis


def _follows(known: Points, new: Points) -> bool:
    return bool(len(known) and len(new) and new.steps[0] > known.steps[-1])


def _is_known(new: Series, series: Curves) -> bool:
    alike = [known for known in series.values() if len(known) == len(new)]
    return any(agree(known, new) for known in alike[:64])


def _is_coarser_copy(new: Series, known: Series) -> bool:
    return len(new) <= len(known) and close(*at_shared_steps(known, new, last=True)) >= 0.75


def _completed(known: Series, twin: Series, extend: bool) -> Series:
    """The better record of a curve, with the clock, the restarts and the newer points of its twin."""
    if known.times is None and twin.times is not None and starts_with(twin.steps, known.steps):
        known = replace(known, times=twin.times[: len(known)])
    if extend and twin.seams and not known.seams:
        known = replace(known, superseded=twin.superseded, seams=twin.seams)
    return _extended(known, twin) if extend else known


def _extended(known: Series, twin: Series) -> Series:
    """A checkpoint lags its run by up to one save."""
    if not len(known) or not len(twin) or twin.steps[-1] <= known.steps[-1]:
        return known
    tail = twin.select(slice(int(twin.steps.searchsorted(known.steps[-1], "right")), None))
    points = Splice().join([known, tail])
    return replace(known, steps=points.steps, values=points.values, times=points.times)
