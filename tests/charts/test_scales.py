import numpy as np
import pytest

from tests.charts.made_up import floats, noise
from viewer.charts.scales import padded, wants_log, zoomed


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        pytest.param(np.logspace(30, 4, 200), True, id="1e30 down to 1e4"),
        pytest.param([5.9e4, 5e30], True, id="two far points"),
        pytest.param(5e4 / np.arange(1, 2000), True, id="a perplexity"),
        pytest.param([np.nan, np.inf, *np.logspace(20, 1, 50)], True, id="with non-finite"),
        pytest.param(np.linspace(11, 2.1, 500), False, id="an ordinary loss"),
        pytest.param(np.linspace(0.001, 0.99, 500), False, id="an accuracy from near zero"),
        pytest.param(1e6 * noise(500), False, id="both signs"),
        pytest.param([0] * 50 + [1, 1e9], False, id="mostly zeros"),
        pytest.param([np.nan] * 5, False, id="only NaN"),
        pytest.param([], False, id="nothing"),
    ],
)
def test_the_log_axis_is_chosen_from_the_data(values, expected):
    assert wants_log([floats(values)]) is expected


@pytest.mark.parametrize("level", [1e-4, -3.0, 1e30])
def test_a_constant_gets_a_range_of_its_own_size(level):
    low, high = padded((level, level), 0.05)
    assert low < level < high
    assert 0.01 < (high - low) / abs(level) < 1


def test_zooming_keeps_the_point_under_the_pointer():
    assert zoomed((100, 200), 0.5, 0.2) == (110, 160)


@pytest.mark.parametrize("factor", [0.01, 100])
def test_endless_zooming_stops_at_a_usable_range(factor):
    extent = (1000.0, 2000.0)
    for _ in range(400):
        extent = zoomed(extent, factor, 0.3)
    assert len(set(np.linspace(*extent, 2000))) == 2000
    assert np.isfinite(extent[1] - extent[0])
