"""Draw curves or hardware to a .png, .svg, .pdf or .csv file. Needs no display."""

import argparse
import difflib
import re
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from viewer.charts.catalogue import Metric, main_metrics, metrics_of
from viewer.charts.figure import Figure, as_csv, figure_of
from viewer.charts.palette import resolve_colour
from viewer.charts.smoothing import DEFAULT_AMOUNT
from viewer.charts.spec import ChartBuilder, ChartOptions, ShownRun
from viewer.charts.x_axis import XAxis
from viewer.cli.reading import add_path_arguments, read_runs
from viewer.locations import write_atomically
from viewer.model.problem import printable
from viewer.model.roles import metric_key
from viewer.model.run import Run

_SUFFIXES = (".png", ".svg", ".pdf", ".csv")
_DEFAULT_INCHES, _DEFAULT_DPI = (10, 7), 200
_SIDES = range(100, 16001)


class _ExportError(Exception):
    """The message is for the user."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_path_arguments(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="FILE", required=True, type=_output, help="the suffix picks the format")
    add(
        "--metric",
        metavar="NAME",
        action="append",
        help="repeat for several (default: loss, learning rate, eval)",
    )
    add("--run", metavar="GLOB", action="append", help="only the runs whose name matches; repeat for several")
    add("--x", metavar="AXIS", default="step", help="step (default), epoch, time or a metric's name")
    add("--y-scale", choices=("auto", "linear", "log"), default="auto")
    add("--smooth", metavar="0..1", type=_amount, help=f"0 is off (default: {DEFAULT_AMOUNT})")
    add("--size", metavar="WxH", type=_size, help="in pixels (default: 10 by 7 inches)")
    add("--dpi", metavar="N", type=_dpi, help="sets the printed size, and so the size of text and lines")
    add("--theme", choices=("light", "dark"), default="light")
    add("--hardware", action="store_true", help="draw the hardware panel instead of curves")
    add("--with-host", action="store_true", help="with --hardware: include the host and the command line")


def run(args: argparse.Namespace) -> int:
    if args.hardware and args.output.suffix.lower() == ".csv":
        _say("--hardware draws a picture; use .png, .svg or .pdf")
        return 2
    runs, _ = read_runs(args.paths, args.cache)
    if not runs:
        return 1
    try:
        write_atomically(args.output, _contents(_chosen_runs(runs, args.run), args))
    except _ExportError as error:
        _say(str(error))
        return 1
    except OSError as error:
        _say(f"could not write {args.output}: {error.strerror or error}")
        return 1
    print(f"Wrote {args.output}")
    return 0


def _contents(runs: Sequence[Run], args: argparse.Namespace) -> bytes:
    suffix = args.output.suffix.lower()
    if suffix == ".csv":
        return as_csv(_figure(runs, args))
    # A hardware file alone has only one thing to draw.
    only_hardware = not args.metric and not any(run.series for run in runs)
    figure = None if args.hardware or only_hardware else _figure(runs, args)

    from viewer.ui.app import create_application
    from viewer.ui.export.charts import ChartsDrawing
    from viewer.ui.export.files import prepare
    from viewer.ui.export.hardware import HardwareDrawing
    from viewer.ui.export.output import Canvas
    from viewer.ui.theme import THEMES

    create_application(offscreen=True)
    dpi = args.dpi or (max(round(args.size[0] / _DEFAULT_INCHES[0]), 96) if args.size else _DEFAULT_DPI)
    width, height = args.size or (inches * dpi for inches in _DEFAULT_INCHES)
    canvas = Canvas(width, height, dpi, THEMES[args.theme])
    if figure:
        return prepare(ChartsDrawing(figure), canvas, suffix)()
    described = [(run.machine, run.name) for run in runs if run.machine]
    if not described:
        raise _ExportError(
            "these files say nothing about hardware" + ("" if args.hardware else ", and hold no curves")
        )
    if any(machine != described[0][0] for machine, _ in described):
        _say(f"drawing the hardware of {described[0][1]}; choose another run with --run")
    return prepare(HardwareDrawing(*described[0], args.with_host), canvas, suffix)()


def _chosen_runs(runs: Sequence[Run], patterns: Sequence[str] | None) -> Sequence[Run]:
    def matches(run: Run, pattern: str) -> bool:
        return run.name == pattern or fnmatchcase(run.name, pattern)

    for pattern in patterns or ():
        if not any(matches(run, pattern) for run in runs):
            raise _ExportError(f"no run matches “{pattern}”; there are: {_some([run.name for run in runs])}")
    return [run for run in runs if not patterns or any(matches(run, pattern) for pattern in patterns)]


def _figure(runs: Sequence[Run], args: argparse.Namespace) -> Figure:
    runs = [run for run in runs if run.series]
    if not runs:
        raise _ExportError("these files hold no curves")
    metrics = metrics_of(runs)
    named = {metric_key(name): _metric_named(name, metrics) for name in args.metric or ()}
    chosen = list(named.values()) or main_metrics(metrics)
    x_axis = XAxis.named(args.x)
    if not any(map(x_axis.is_known_to, runs)):
        raise _ExportError(f"no run has {x_axis.label(runs)} to use as x")
    shown = [
        ShownRun(run, run.name, resolve_colour(hue, args.theme == "dark")) for hue, run in enumerate(runs)
    ]
    # Someone who names both a metric and an amount wants it smoothed, whatever its kind.
    options = ChartOptions(args.y_scale, smoothed=True if args.metric and args.smooth else None)
    amount = DEFAULT_AMOUNT if args.smooth is None else args.smooth
    return figure_of([ChartBuilder().build(metric, shown, x_axis, options, amount) for metric in chosen])


def _metric_named(name: str, metrics: dict[str, Metric]) -> Metric:
    if metric := metrics.get(metric_key(name)):
        return metric
    names = [metric.title for metric in metrics.values()]
    likely = difflib.get_close_matches(name, names) + names
    raise _ExportError(f"no run has a metric “{name}”; there are: {_some(list(dict.fromkeys(likely)))}")


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + (", …" if len(names) > 12 else "")


def _say(text: str) -> None:
    print(printable(f"runview: {text}"), file=sys.stderr)


def _output(text: str) -> Path:
    if Path(text).suffix.lower() not in _SUFFIXES:
        raise argparse.ArgumentTypeError(f"the name must end in one of {', '.join(_SUFFIXES)}")
    return Path(text).expanduser()


def _amount(text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+|\d\.", text) or float(text) > 1:
        raise argparse.ArgumentTypeError("give a number from 0 to 1")
    return float(text)


def _size(text: str) -> tuple[int, int]:
    size = re.fullmatch(r"(\d{1,9})[xX×](\d{1,9})", text)
    if not size or int(size[1]) not in _SIDES or int(size[2]) not in _SIDES:
        raise argparse.ArgumentTypeError(f"give pixels as in 1600x900, each from {_SIDES[0]} to {_SIDES[-1]}")
    return int(size[1]), int(size[2])


def _dpi(text: str) -> int:
    if not re.fullmatch(r"\d{2,4}", text) or not 30 <= int(text) <= 1200:
        raise argparse.ArgumentTypeError("give a whole number from 30 to 1200")
    return int(text)
