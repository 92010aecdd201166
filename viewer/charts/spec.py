"""One chart as data. The window and the exports draw from this with the same code."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from viewer.charts.core_history import CoreHistory
from viewer.charts.scales import Range, ScaleChoice, padded, union
from viewer.charts.trace import Trace
from viewer.charts.x_axis import STEP, XAxis
from viewer.model.buffer import Floats
from viewer.model.run import Run
from viewer.model.units import format_exact, format_number

_X_PADDING, _Y_PADDING = 0.02, 0.07
_MISSING = {"NaN": ("nan",), "infinite": ("inf", "-inf"), "≤ 0 hidden": ("non_positive",)}


@dataclass(frozen=True)
class ShownRun:
    run: Run
    label: str
    colour: str
    # Set where runs are drawn as groups.
    group: str = ""


@dataclass(frozen=True)
class ChartOptions:
    """What the user can set for one chart."""

    y_scale: ScaleChoice = "auto"
    # None leaves it to the kind of series.
    smoothed: bool | None = None
    with_eval: bool = False


@dataclass(frozen=True, eq=False)
class Line:
    run_id: str
    label: str
    colour: str
    name: str
    trace: Trace
    # 0 is solid. Further series of one run on one chart count up, and get other dashes.
    variant: int = 0
    smoothing: float = 0.0
    # False where x goes back and forth, so that a line would only be a scribble.
    connected: bool = True
    superseded: tuple[Trace, ...] = ()
    seams: tuple[float, ...] = ()
    # For a group: the lower and upper edge of its band, and how many runs reach each point.
    band: tuple[Trace, ...] = ()
    counts: Floats | None = None


@dataclass(frozen=True)
class ChartSpec:
    key: str
    title: str
    x_axis: XAxis
    x_label: str
    log: bool
    lines: tuple[Line, ...] = ()
    # What the chart cannot show as a line, in words.
    notes: tuple[str, ...] = ()
    # False while the builder has yet to take in some of the points.
    is_whole: bool = True
    # Set for hardware readings. Those are read to a few digits, where a logged metric is read exactly.
    unit: str | None = None
    # What the fitted y range holds at the least.
    least_y: Range | None = None
    # Drawn instead of lines, with a row for each thread.
    history: CoreHistory | None = None
    # How groups are drawn, in words.
    summary: str = ""
    # Whether the colours stand for something other than runs.
    needs_key: bool = False

    @cached_property
    def _traces(self) -> list[Trace]:
        return [trace for line in self.lines for trace in (line.trace, *line.superseded, *line.band)]

    @cached_property
    def dashed(self) -> dict[int, str]:
        """For each kind of dash in use, the series that it stands for."""
        return dict(sorted({line.variant: line.name for line in self.lines if line.variant}.items()))

    @cached_property
    def x_extent(self) -> Range | None:
        return self.history.x_range if self.history else union(trace.x_range for trace in self._traces)

    def fitted_y(self, x_range: Range) -> Range:
        """A range that holds everything in `x_range`: nothing is clipped unless the user zooms."""
        if self.history:
            return 0, len(self.history.numbers)
        extent = union(trace.y_range(x_range) for trace in self._traces)
        extent = extent or union(trace.y_range() for trace in self._traces)
        return padded(union((extent, self.least_y)), _Y_PADDING, self.log)

    def format_x(self, x: float) -> str:
        """A hardware reading falls between two steps."""
        return self.x_axis.format(round(x) if self.unit is not None and self.x_axis == STEP and x > 9 else x)

    def format(self, value: float) -> str:
        if self.unit is None:
            return format_number(value, 5) if self.summary else format_exact(value)
        unit = "" if " " in self.unit else self.unit
        return f"{format_number(value)}{'' if unit == '%' else ' '}{unit}".rstrip()


def missing_count(lines: Sequence[Line], kinds: Sequence[str], x_range: Range | None = None) -> int:
    """How many points of these kinds have no place on the y axis."""
    broken = (line.trace for line in lines if len(line.trace.x) < len(line.trace.all_x))
    places = (trace.missing[kind].view() for trace in broken for kind in kinds)
    if x_range is None:
        return sum(map(len, places))
    return sum(int(at.searchsorted(x_range[1], side="right") - at.searchsorted(x_range[0])) for at in places)


def missing_notes(lines: Sequence[Line], x_range: Range | None = None) -> list[str]:
    counts = {what: missing_count(lines, kinds, x_range) for what, kinds in _MISSING.items()}
    return [f"{count:,} {what}" for what, count in counts.items() if count]


def fitted_x_ranges(specs: Sequence[ChartSpec]) -> list[Range]:
    """One range for all, led by the first chart. A metric counted on another scale keeps its own."""
    extents = [spec.x_extent for spec in specs]
    lead = next(filter(None, extents), None)
    if lead is None:
        return [padded(None, 0)] * len(specs)
    span = lead[1] - lead[0]

    def is_apart(spec: ChartSpec, extent: Range) -> bool:
        reaches_far = max(extent[1] - lead[1], lead[0] - extent[0]) > span > 0
        squeezed = extent[1] - lead[0] < span / 20 and any(len(line.trace.all_x) > 4 for line in spec.lines)
        return reaches_far or squeezed

    own = [
        extent if extent and is_apart(spec, extent) else None
        for spec, extent in zip(specs, extents, strict=True)
    ]
    shared = union(extent for extent, apart in zip(extents, own, strict=True) if not apart)
    return [padded(extent or shared, _X_PADDING) for extent in own]


def common_x_range(specs: Sequence[ChartSpec]) -> Range:
    return padded(union(spec.x_extent for spec in specs), _X_PADDING)


def eval_twin(key: str) -> str:
    return f"eval_{key}"
