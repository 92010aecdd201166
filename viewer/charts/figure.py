"""A figure as data: its charts, its title and its legend."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from viewer.charts.scales import Range
from viewer.charts.spec import ChartSpec, Line, fitted_x_ranges
from viewer.model.buffer import Floats


@dataclass(frozen=True)
class Panel:
    spec: ChartSpec
    x_range: Range
    y_range: Range | None = None


@dataclass(frozen=True)
class LegendEntry:
    label: str
    # None for an entry that explains a dash rather than a run.
    colour: str | None
    variant: int


@dataclass(frozen=True)
class Figure:
    title: str
    panels: tuple[Panel, ...]
    legend: tuple[LegendEntry, ...]
    # What the faint lines and the marks mean.
    footnote: str


def figure_of(
    specs: Sequence[ChartSpec],
    x_ranges: Sequence[Range] | None = None,
    y_ranges: dict[str, Range] | None = None,
    title: str | None = None,
) -> Figure:
    lines = [line for spec in specs for line in spec.lines]
    runs = {line.run_id: line for line in lines}
    dashed = sorted({entry for spec in specs for entry in spec.dashed.items()})
    # Where colours run out, dashes tell the runs apart, unless they already tell series apart.
    uses: Counter[str] = Counter()
    run_variants = {}
    for run_id, line in runs.items():
        run_variants[run_id] = 0 if dashed else uses[line.colour]
        uses[line.colour] += 1
    if not dashed:
        specs = [
            replace(
                spec, lines=tuple(replace(line, variant=run_variants[line.run_id]) for line in spec.lines)
            )
            for spec in specs
        ]
    legend = [LegendEntry(line.label, line.colour, run_variants[run_id]) for run_id, line in runs.items()]
    legend += [LegendEntry(name, None, variant) for variant, name in dashed]
    panels = (
        Panel(spec, x_range, (y_ranges or {}).get(spec.key))
        for spec, x_range in zip(specs, x_ranges or fitted_x_ranges(specs), strict=True)
    )
    title = _title(specs, list(runs.values())) if title is None else title
    return Figure(title, tuple(panels), tuple(legend), _footnote(lines))


def _title(specs: Sequence[ChartSpec], runs: Sequence[Line]) -> str:
    subject = runs[0].label if len(runs) == 1 else f"{len(runs):,} runs"
    if len(specs) == 1:
        return f"{specs[0].title} of {subject}"
    return subject if len(runs) == 1 else f"Training curves of {subject}"


def _footnote(lines: Sequence[Line]) -> str:
    def any_missing(*kinds: str) -> bool:
        return any(line.trace.missing[kind].size for line in lines for kind in kinds)

    amount = max((line.smoothing for line in lines), default=0)
    remarks = {
        f"Smoothing {amount:.2f}, with the logged values faint behind it.": amount > 0,
        "A dotted line marks a restart; the stretch that it replaced is faint.": any(
            line.seams for line in lines
        ),
        "Crosses mark NaN.": any_missing("nan"),
        "Arrowheads mark infinity.": any_missing("inf", "-inf"),
    }
    return " ".join(remark for remark, applies in remarks.items() if applies)


def as_csv(figure: Figure) -> bytes:
    """The logged points in view, unsmoothed, one to a row."""
    text = io.StringIO()
    writer = csv.writer(text)
    x_axis = figure.panels[0].spec.x_axis
    writer.writerow(
        [
            "run",
            "metric",
            "elapsed_seconds" if x_axis.tick_style == "duration" else _inert(x_axis.name),
            "value",
        ]
    )
    for panel in figure.panels:
        for label, name, at, values in _columns(panel.spec):
            shown = slice(at.searchsorted(panel.x_range[0]), at.searchsorted(panel.x_range[1], side="right"))
            run, name = _inert(label), _inert(name)
            points = zip(at[shown].tolist(), values[shown].tolist(), strict=True)
            writer.writerows((run, name, int(x) if x.is_integer() else x, value) for x, value in points)
    return text.getvalue().encode(errors="replace")


def _columns(spec: ChartSpec) -> Iterator[tuple[str, str, Floats, Floats]]:
    for line in spec.lines:
        yield line.label, line.name, line.trace.all_x, line.trace.values
    if history := spec.history:
        for row, number in enumerate(history.numbers):
            yield f"Thread {number}", spec.title, *history.samples(row)


def _inert(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return (
        "'" + text
        if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
        else text
    )
