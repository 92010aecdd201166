"""Which runs an export shows, with which names, colours and options. Nothing here draws."""

import argparse
import difflib
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from viewer.charts.catalogue import Metric, arrange, main_metrics, metrics_of
from viewer.charts.figure import Figure, figure_of
from viewer.charts.figure_edits import FigureError
from viewer.charts.palette import resolve_colour
from viewer.charts.smoothing import DEFAULT_AMOUNT
from viewer.charts.spec import ChartBuilder, ChartOptions, ShownRun, common_x_range
from viewer.charts.system import SystemCharts
from viewer.charts.x_axis import XAxis
from viewer.model.roles import metric_key
from viewer.model.run import Run


@dataclass(frozen=True)
class Selection:
    runs: Sequence[ShownRun]
    # As the user spelt them. None at all means the main charts.
    metrics: Sequence[str]
    x_axis: XAxis
    smoothing: float
    options: ChartOptions
    dark: bool
    # By a chart's key, in place of `options`.
    own_options: dict[str, ChartOptions] = field(default_factory=dict)


def selection_of(runs: Sequence[Run], args: argparse.Namespace) -> Selection:
    dark = args.theme == "dark"
    # Runs without curves must not use up colours.
    chosen = sorted(_chosen_runs(runs, args.run), key=lambda run: not run.series)
    return Selection(
        [ShownRun(run, run.name, resolve_colour(hue, dark)) for hue, run in enumerate(chosen)],
        args.metric or (),
        XAxis.named(args.x),
        DEFAULT_AMOUNT if args.smooth is None else args.smooth,
        # Someone who names both a metric and an amount wants it smoothed, whatever its kind.
        ChartOptions(args.y_scale, True if args.metric and args.smooth else None, args.with_eval),
        dark,
    )


def curves_figure(selection: Selection, most_unasked: int | None = None) -> Figure:
    """With `most_unasked`, the charts after the main ones are included up to that number."""
    shown = [each for each in selection.runs if each.run.series]
    runs, x_axis = [each.run for each in shown], selection.x_axis
    if not runs:
        raise FigureError("these files hold no curves")
    metrics = metrics_of(runs)
    every = [metric for section in arrange(metrics) for metric in section.metrics]
    chosen = _named(selection.metrics, metrics) or (
        every[:most_unasked] if most_unasked else main_metrics(metrics)
    )
    if not any(map(x_axis.is_known_to, runs)):
        raise FigureError(f"no run has {x_axis.label(runs)} to use as x")
    specs = [
        ChartBuilder().build(metric, shown, x_axis, _options(selection, metric), selection.smoothing)
        for metric in chosen
    ]
    return figure_of(specs)


def system_figure(selection: Selection, shown: ShownRun) -> tuple[Figure, str]:
    """One run's hardware readings, and a remark on what they leave out."""
    charts = SystemCharts(shown, selection.x_axis, selection.dark, {})
    if not charts.sections:
        raise FigureError(f"{shown.label} has no hardware readings that can be charted")
    specs = [
        charts.spec(metric.key, ChartBuilder(), _options(selection, metric), selection.smoothing)
        for metric in _named(selection.metrics, charts.metrics) or charts.sections[0].metrics
    ]
    title = f"Hardware readings of {shown.label}"
    remark = charts.remark.replace("set the X axis to Elapsed time", "use --x time")
    return figure_of(specs, [common_x_range(specs)] * len(specs), title=title), remark


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + (", …" if len(names) > 12 else "")


def _options(selection: Selection, metric: Metric) -> ChartOptions:
    return selection.own_options.get(metric.key, selection.options)


def _chosen_runs(runs: Sequence[Run], patterns: Sequence[str] | None) -> Sequence[Run]:
    def matches(run: Run, pattern: str) -> bool:
        return run.name == pattern or fnmatchcase(run.name, pattern)

    for pattern in patterns or ():
        if not any(matches(run, pattern) for run in runs):
            raise FigureError(f"no run matches “{pattern}”; there are: {some_of([run.name for run in runs])}")
    return [run for run in runs if not patterns or any(matches(run, pattern) for pattern in patterns)]


def _named(names: Sequence[str], metrics: dict[str, Metric]) -> list[Metric]:
    return list({metric.key: metric for metric in (_metric_named(name, metrics) for name in names)}.values())


def _metric_named(name: str, metrics: dict[str, Metric]) -> Metric:
    titled = (metric for metric in metrics.values() if metric.title.lower() == name.lower())
    if metric := metrics.get(name) or metrics.get(metric_key(name)) or next(titled, None):
        return metric
    names = [metric.title if metric_key(metric.title) == key else key for key, metric in metrics.items()]
    likely = difflib.get_close_matches(name, names) + names
    raise FigureError(f"no run has a metric “{name}”; there are: {some_of(list(dict.fromkeys(likely)))}")
