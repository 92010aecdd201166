import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from viewer.charts.ticks import ticks

POWERS = {"k": "e3", "M": "e6", "B": "e9", "T": "e12"}


def labels(extent, style, most=6):
    return [tick.label for tick in ticks(extent, most, style)]


def number_in(label):
    return float(label[:-1].replace(",", "") + POWERS.get(label[-1], label[-1]))


@settings(max_examples=300)
@given(st.floats(-9, 30), st.floats(-6, 1), st.sampled_from([1, -1]), st.integers(2, 14))
def test_linear_ticks_are_round_distinct_and_true(power, narrowness, sign, most):
    low = sign * 10**power
    high = low + 10 ** (power + narrowness)
    found = ticks((low, high), most, "linear")
    assert 2 <= len(found) <= max(most + 1, 5)
    assert len({tick.label for tick in found}) == len(found)
    assert all(low <= at <= high and number_in(label) == pytest.approx(at, 1e-12, 0) for at, label in found)
    assert f"{found[1].position - found[0].position:.3e}"[:5] in ("1.000", "2.000", "5.000")


@settings(max_examples=300)
@given(st.floats(-9, 30), st.floats(-4, 1.6), st.integers(2, 14))
def test_log_ticks_are_distinct_and_true(low, narrowness, most):
    high = low + 10**narrowness
    found = ticks((low, high), most, "log")
    assert 2 <= len(found) <= max(most + 1, 6)
    assert len({tick.label for tick in found}) == len(found)
    for at, label in found:
        assert low - 1e-9 <= at <= high + 1e-9
        assert math.log10(number_in(label)) == pytest.approx(at, abs=1e-9)


def test_a_loss_from_2_1_to_2_6_reads_well_on_a_log_axis():
    assert labels((math.log10(2.09), math.log10(2.61)), "log") == ["2.1", "2.2", "2.3", "2.4", "2.5", "2.6"]


@pytest.mark.parametrize(
    ("extent", "style", "expected"),
    [
        ((0.09, 0.51), "linear", "0.1 0.2 0.3 0.4 0.5"),
        ((0, 3.1e-9), "linear", "0 5e-10 1e-9 1.5e-9 2e-9 2.5e-9 3e-9"),
        ((3.5, 30.7), "log", "1e5 1e10 1e15 1e20 1e25 1e30"),
        ((0, 68_500), "count", "0 10k 20k 30k 40k 50k 60k"),
        ((-0.1, 2.1), "count", "0 1 2"),
        ((0, 50), "duration", "0 10s 20s 30s 40s 50s"),
        ((0, 49_916), "duration", "0 3h 6h 9h 12h"),
        ((0, 9 * 86_400), "duration", "0 2d 4d 6d 8d"),
    ],
)
def test_familiar_axes(extent, style, expected):
    assert labels(extent, style) == expected.split()


@given(st.floats(0, 1e8), st.floats(-2, 8))
def test_durations_stay_distinct_at_any_zoom(start, power):
    found = labels((start, start + 10**power), "duration")
    assert 2 <= len(found) == len(set(found))


@pytest.mark.parametrize("style", ["linear", "log", "count", "duration"])
@pytest.mark.parametrize("extent", [(1, 1), (0, math.inf), (math.nan, 1), (-1.7e308, 1.7e308)])
def test_a_range_that_is_none_has_no_ticks(extent, style):
    assert ticks(extent, 5, style) == []
