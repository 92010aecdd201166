import statistics
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.charts.made_up import floats, run_of, shown
from viewer.charts.catalogue import metrics_of
from viewer.charts.groups import grouped_spec, summarise
from viewer.charts.spec import ChartOptions
from viewer.charts.x_axis import STEP

STEPS = st.lists(st.integers(0, 40), min_size=1, max_size=12, unique=True).map(sorted)


@given(st.lists(STEPS, min_size=1, max_size=5), st.sampled_from(["mean", "median"]), st.integers(0, 99))
def test_each_place_is_summarised_over_just_the_runs_that_span_it(all_steps, centre, seed):
    random = np.random.default_rng(seed)
    columns = [(floats(steps), random.normal(size=len(steps))) for steps in all_steps]
    ranged, deviation, error = (summarise(columns, centre, band) for band in ("range", "deviation", "error"))
    assert ranged.x.tolist() == sorted(set().union(*all_steps))
    for n, at in enumerate(ranged.x):
        values = [float(np.interp(at, x, y)) for x, y in columns if x[0] <= at <= x[-1]]
        middle, spread = getattr(statistics, centre)(values), statistics.stdev(values) if values[1:] else 0
        assert (ranged.centre[n], ranged.counts[n]) == pytest.approx((middle, len(values)))
        assert (ranged.low[n], ranged.high[n]) == (min(values), max(values))
        assert deviation.high[n] == pytest.approx(middle + spread)
        assert error.low[n] == pytest.approx(middle - spread / len(values) ** 0.5)


def test_long_runs_are_averaged_along_x_and_their_range_keeps_a_spike():
    x, spiked = np.arange(1_000_000.0), np.full(1_000_000, 3.0)
    spiked[700_001] = 99
    summary = summarise([(x, spiked), (x[:500_000], np.ones(500_000))], "mean", "range")
    assert summary.is_binned
    assert (summary.centre[0], summary.centre[-1], summary.high.max()) == (2, 3, 99)
    assert summary.x[summary.counts == 2][-1] == pytest.approx(500_000, abs=10)


def test_a_run_that_went_nan_leaves_its_group_with_a_note():
    runs = [
        run_of("a", {"loss": [2, 2, 2]}),
        run_of("b", {"loss": [4, 4, np.nan]}),
        run_of("c", {"loss": [7]}),
    ]
    grouped = [replace(each, group=group) for each, group in zip(shown(*runs), "xxy", strict=True)]
    spec = grouped_spec(metrics_of(runs)["loss"], grouped, STEP, ChartOptions(), 0.6, ("mean", "range"))
    pair, single = spec.lines
    assert (pair.label, pair.trace.y.tolist(), pair.counts.tolist()) == ("x (2 runs)", [3, 3, 2], [2, 2, 1])
    assert (single.label, single.band) == ("y (1 run)", ())
    assert (spec.summary, spec.notes) == ("mean and range", ("NaN or infinity of 1 run left out",))


def test_every_point_at_a_repeated_x_counts():
    summary = summarise(
        [(floats([0, 0, 0, 1]), floats([1, 40, 1, 2])), (floats([0, 1]), floats([2, 4]))], "mean", "range"
    )
    assert (summary.centre.tolist(), summary.low.tolist(), summary.high.tolist()) == ([8, 3], [1, 2], [40, 4])
