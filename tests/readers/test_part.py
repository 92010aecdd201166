import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from viewer.readers.part import Columns


def test_columns_that_are_logged_together_hold_one_array_of_steps_and_one_of_times():
    columns = Columns()
    for start in range(0, 1000, 100):
        for name in "abc":
            steps = np.arange(start, start + 100.0)
            columns[name].extend(steps, steps * 2, steps + 1e9)
    a, b, c = (column.points() for column in columns.values())
    assert a.steps.ctypes.data == b.steps.ctypes.data == c.steps.ctypes.data
    assert a.times.ctypes.data == b.times.ctypes.data == c.times.ctypes.data


def test_the_others_go_on_sharing_when_one_column_parts_from_them():
    columns = Columns()
    for name in "abc":
        columns[name].extend(np.arange(3.0), np.zeros(3))
    for name, step in zip("abc", (9.0, 3.0, 3.0), strict=True):
        columns[name].extend(np.array([step]), np.zeros(1))
    a, b, c = (column.points().steps for column in columns.values())
    assert (a.tolist(), b.tolist()) == ([0, 1, 2, 9], [0, 1, 2, 3])
    assert b.ctypes.data == c.ctypes.data


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.lists(st.integers(0, 1), max_size=3), st.booleans())))
def test_each_column_has_just_what_it_was_given_and_earlier_points_never_change(calls):
    columns, given_to, seen = Columns(), {}, []
    for name, numbers, is_timed in calls:
        steps = np.array(numbers, dtype=float)
        columns[name].extend(steps, steps + 1, steps.copy() if is_timed else None)
        given_to[name] = given_to.get(name, []) + [(n, n if is_timed else np.nan) for n in numbers]
        seen.append((columns[name].points(), given_to[name]))
    for points, rows in seen:
        steps, times = np.array(rows).reshape(-1, 2).T
        assert np.array_equal(points.steps, steps) and np.array_equal(points.values, steps + 1)
        assert np.array_equal(times * np.nan if points.times is None else points.times, times, equal_nan=True)
        assert points.times is not None or np.isnan(times).all()
    for name, column in columns.items():
        assert (
            column.rewinds == (np.flatnonzero(np.diff([step for step, _ in given_to[name]]) < 0) + 1).tolist()
        )
