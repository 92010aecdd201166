import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from viewer.model import units


@pytest.mark.parametrize(
    ("function", "value", "expected"),
    [
        (units.format_number, 68_500.0, "68,500"),
        (units.format_number, 1.87474, "1.875"),
        (units.format_number, 3e-4, "3e-4"),
        (units.format_number, 5.04e30, "5.04e30"),
        (units.format_number, math.nan, "NaN"),
        (units.format_number, -math.inf, "-inf"),
        (units.format_exact, float(np.float32(0.1)), "0.1"),
        (units.format_exact, 0.1 + 0.2, "0.30000000000000004"),
        (units.format_bytes, 0, "0 B"),
        (units.format_bytes, 85_899_345_920, "80 GiB"),
        (units.format_bytes, 2_164_272_377_856, "2,015.6 GiB"),
        (units.format_bytes, 20 * 2**40, "20 TiB"),
        (units.format_frequency, 2899.998, "2.90 GHz"),
        (units.format_duration, 59.7, "1m"),
        (units.format_duration, 3599.8, "1h"),
        (units.format_duration, 49_916, "13h 52m"),
        (units.format_duration, 86_399, "1d"),
    ],
)
def test_numbers_as_people_read_them(function, value, expected):
    assert function(value) == expected


def test_rounding_up_to_a_power_of_ten_keeps_the_plain_form():
    assert units.format_number(9999.7) == "10,000"


@given(st.floats(allow_nan=False))
def test_the_exact_form_gives_the_logged_number_back(value):
    read = float(units.format_exact(value).replace(",", ""))
    assert read == value or float(np.float32(read)) == value
