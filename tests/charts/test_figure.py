import csv
import io

import numpy as np

from tests.charts.made_up import BLUE, RED, noise, run_of, series, spec_of
from viewer.charts.catalogue import metrics_of
from viewer.charts.figure import as_csv, figure_of
from viewer.charts.groups import grouped_spec
from viewer.charts.spec import ChartOptions, ShownRun
from viewer.charts.x_axis import STEP, XAxis


def rows_of(figure):
    return list(csv.reader(io.StringIO(as_csv(figure).decode())))


def test_the_legend_names_every_run_once_and_explains_dashes():
    runs = run_of("a", {"loss": [2, 1], "eval_loss": [3, 2]}), run_of("b", {"loss": [2, 1], "lr": [1, 2]})
    figure = figure_of([spec_of(*runs, with_eval=True), spec_of(*runs, metric="lr")])
    legend = [(entry.label, entry.colour, entry.variant) for entry in figure.legend]
    assert legend == [("a", RED, 0), ("b", BLUE, 0), ("eval_loss", None, 1)]


def test_runs_that_share_a_colour_get_different_dashes():
    figure = figure_of([spec_of(*(run_of(f"run {n}", {"loss": [2, 1]}) for n in range(7)))])
    looks = [(entry.colour, entry.variant) for entry in figure.legend]
    assert len(set(looks)) == 7
    assert [(line.colour, line.variant) for line in figure.panels[0].spec.lines] == looks


def test_the_footnote_explains_only_what_is_drawn():
    assert figure_of([spec_of(run_of("a", {"loss": [2, 1]}))]).footnote == ""
    eventful = series([*noise(200), np.nan, np.inf], role="loss", seams=(50,))
    footnote = figure_of([spec_of(run_of("a", {"loss": eventful}))]).footnote
    assert all(word in footnote for word in ("Smoothing 0.60", "restart", "NaN", "infinity"))


def test_csv_holds_the_logged_points_in_view():
    values = 5 + noise(500)
    values[11] = np.nan
    rows = rows_of(figure_of([spec_of(run_of('a,"b', {"loss": values}), y_scale="log")], [(10, 12)]))
    assert rows[0] == ["run", "metric", "step", "value"]
    assert rows[1:] == [['a,"b', "loss", str(step), repr(float(values[step]))] for step in (10, 11, 12)]


def test_no_name_becomes_a_formula_and_negative_numbers_stay_numbers():
    run = run_of("=1+1", {"@metric": [-2.5], "+axis": [-1]})
    rows = rows_of(figure_of([spec_of(run, metric="@metric", x_axis=XAxis.named("+axis"))]))
    assert rows == [["run", "metric", "'+axis", "value"], ["'=1+1", "'@metric", "-1", "-2.5"]]


def test_groups_are_explained_and_their_bands_are_in_the_csv():
    curves = (("a", [1, 2]), ("a", [3, 6]), ("b", [5, 5]))
    shown = [
        ShownRun(run_of(f"r{n}", {"loss": values}), "", RED, group)
        for n, (group, values) in enumerate(curves)
    ]
    metric = metrics_of([each.run for each in shown])["loss"]
    figure = figure_of([grouped_spec(metric, shown, STEP, ChartOptions(), 0, ("mean", "range"))])
    assert (figure.title, figure.footnote) == (
        "loss of 2 groups",
        "Each line shows its group’s mean and range.",
    )
    assert [row[2:] for row in rows_of(figure)[::2]] == [
        ["step", "value", "low", "high", "runs"],
        ["1", "4.0", "2.0", "6.0", "2"],
        ["1", "5.0", "", "", "1"],
    ]
