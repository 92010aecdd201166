"""A figure as data: its charts, its title and its legend."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from viewer.charts.scales import Range
from viewer.charts.spec import ChartSpec, fitted_x_ranges, missing_count, missing_notes
from viewer.model.buffer import Floats
from viewer.model.units import inert

# With more runs, markers would hide the lines.
_MOST_MARKED_UNASKED = 50
# Controls, marks that reorder text, and what XML forbids.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Panel:
    spec: ChartSpec
    x_range: Range
    # Logarithms on a log axis. None fits what lies in `x_range`.
    y_range: Range | None = None
    heading: str = ""
    x_label: str = ""
    y_label: str = ""

    @cached_property
    def notes(self) -> list[str]:
        """A figure cannot be zoomed out, so it counts only the missing points in its range."""
        of_all = missing_notes(self.spec.lines)
        others = [note for note in self.spec.notes if note not in of_all]
        is_counted = len(others) < len(self.spec.notes)
        return missing_notes(self.spec.lines, self.x_range) + others if is_counted else others


@dataclass(frozen=True)
class LegendEntry:
    # A run's id, or the name of the series that a dash stands for.
    key: str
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
    # For each run that colour and dashes cannot tell apart, the number of the marker along its lines.
    markers: dict[str, int] = field(default_factory=dict)
    # None leaves it to the shape of the page.
    columns: int | None = None
    # For a paper, whose page has margins of its own.
    is_tight: bool = False


def figure_of(
    specs: Sequence[ChartSpec],
    x_ranges: Sequence[Range] | None = None,
    y_ranges: dict[str, Range] | None = None,
    title: str | None = None,
) -> Figure:
    panels = tuple(
        Panel(
            spec,
            x_range,
            None if spec.history else (y_ranges or {}).get(spec.key),
            spec.title if len(specs) > 1 else "",
            spec.x_label,
            "thread" if spec.history else f"{spec.title} (log scale)" if spec.log else spec.title,
        )
        for spec, x_range in zip(specs, x_ranges or fitted_x_ranges(specs), strict=True)
    )
    lines = [line for spec in specs for line in spec.lines]
    runs = {line.run_id: line for line in lines}
    legend = [LegendEntry(run_id, line.label, line.colour, 0) for run_id, line in runs.items()]
    dashed = sorted({entry for spec in specs for entry in spec.dashed.items()})
    legend += [LegendEntry(name, name, None, variant) for variant, name in dashed]
    figure = Figure("", panels, tuple(legend), footnote_of(panels))
    figure = replace(figure, title=usual_title(figure) if title is None else title)

    # A GPU may have its run's colour, since the two never meet on a chart.
    trained = {line.run_id for spec in specs if spec.unit is None for line in spec.lines}
    uses: Counter[tuple[str, bool]] = Counter()
    repeats = {}
    for run_id, line in runs.items():
        repeats[run_id] = uses[look := (line.colour, run_id in trained)]
        uses[look] += 1
    markers = {run_id: count - 1 for run_id, count in repeats.items() if count}
    return styled(figure, repeats, markers if len(runs) <= _MOST_MARKED_UNASKED else {})


def styled(figure: Figure, dashes: dict[str, int], markers: dict[str, int]) -> Figure:
    """With a dash and a marker for each run. Dashes that already tell series apart stay as they are."""
    if any(entry.colour is None for entry in figure.legend):
        return replace(figure, markers=markers)

    def dashed(spec: ChartSpec) -> ChartSpec:
        return replace(spec, lines=tuple(replace(line, variant=dashes[line.run_id]) for line in spec.lines))

    return replace(
        figure,
        panels=tuple(replace(panel, spec=dashed(panel.spec)) for panel in figure.panels),
        legend=tuple(replace(entry, variant=dashes[entry.key]) for entry in figure.legend),
        markers=markers,
    )


def usual_title(figure: Figure) -> str:
    labels = [entry.label for entry in figure.legend if entry.colour]
    kind = "groups" if any(panel.spec.summary for panel in figure.panels) else "runs"
    subject = labels[0] if len(labels) == 1 else f"{len(labels):,} {kind}"
    if len(figure.panels) == 1:
        return f"{figure.panels[0].spec.title} of {subject}"
    return subject if len(labels) == 1 else f"Training curves of {subject}"


def plain(text: str) -> str:
    """With whatever cannot be shown written as its escape, such as `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def footnote_of(panels: Sequence[Panel]) -> str:
    def any_missing(*kinds: str) -> bool:
        return any(missing_count(panel.spec.lines, kinds, panel.x_range) for panel in panels)

    specs = [panel.spec for panel in panels]
    lines = [line for spec in specs for line in spec.lines]
    amount = max((line.smoothing for line in lines), default=0)
    summary = min((spec.summary for spec in specs if spec.summary), key=len, default="")
    behind = "" if summary else ", with the logged values faint behind it"
    remarks = {
        f"Each line shows its group’s {summary}.": bool(summary),
        f"Smoothing {amount:.2f}{behind}.": amount > 0,
        "A dotted line marks a restart; the stretch that it replaced is faint.": any(
            line.seams for line in lines
        ),
        "Crosses mark NaN.": any_missing("nan"),
        "Arrowheads mark infinity.": any_missing("inf", "-inf"),
    }
    return " ".join(remark for remark, applies in remarks.items() if applies)


def as_csv(figure: Figure) -> bytes:
    """The logged points in view, unsmoothed, one to a row. A group's also have its band and its size."""
    text = io.StringIO()
    writer = csv.writer(text)
    x_axis = figure.panels[0].spec.x_axis
    x_name = "elapsed_seconds" if x_axis.tick_style == "duration" else inert(plain(x_axis.name))
    more = ["low", "high", "runs"] if any(panel.spec.summary for panel in figure.panels) else []
    writer.writerow(["run", "metric", x_name, "value", *more])
    for panel in figure.panels:
        for label, name, columns in _columns(panel.spec):
            at, (low, high) = columns[0], panel.x_range
            assert at is not None
            start, end = int(at.searchsorted(low)), int(at.searchsorted(high, side="right"))
            cells: list[list[object]] = [
                [""] * (end - start) if column is None else column[start:end].tolist()
                for column in (*columns, None, None, None)[: 2 + len(more)]
            ]
            for whole in (cells[0], *cells[4:]):
                whole[:] = [int(x) if isinstance(x, float) and x.is_integer() else x for x in whole]
            run, name = inert(plain(label)), inert(plain(name))
            writer.writerows((run, name, *row) for row in zip(*cells, strict=True))
    return text.getvalue().encode()


def _columns(spec: ChartSpec) -> Iterator[tuple[str, str, tuple[Floats | None, ...]]]:
    for line in spec.lines:
        band = [edge.values for edge in line.band] or (None, None)
        yield line.label, line.name, (line.trace.all_x, line.trace.values, *band, line.counts)
    if history := spec.history:
        for row, number in enumerate(history.numbers):
            yield f"Thread {number}", spec.title, history.samples(row)
