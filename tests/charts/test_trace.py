import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.charts.made_up import trace_of
from viewer.charts.trace import Trace

NAN, INF = np.nan, np.inf


@given(st.integers(10, 30_000), st.integers(1, 50), st.booleans(), st.booleans(), st.integers(0, 2**32 - 1))
def test_the_envelope_of_a_growing_series_agrees_with_brute_force(size, columns, log, holes, seed):
    random = np.random.default_rng(seed)
    x, values = np.cumsum(random.integers(0, 4, size)).astype(float), random.lognormal(size=size)
    if holes:
        where = random.integers(1, size, size // 5)
        values[where] = random.choice([NAN, INF, -INF, 0.0, -1.0], len(where))
    trace = Trace(log)
    for end in [*np.sort(random.integers(0, size, 3)), size]:
        trace.grow_to(x[:end], values[:end])
    # Column edges fall between steps, so no rounding decides where a point belongs.
    left, width = random.integers(-5, x[-1] // 2 + 1) - 0.5, max(x[-1] // (columns + 1), 1)
    envelope = trace.envelope((left, left + width * columns), columns)

    drawable = np.isfinite(values) & ((values > 0) | (not log))
    after_gap = np.append(False, ~drawable[:-1])[drawable]
    at, y = x[drawable], np.log10(values[drawable]) if log else values[drawable]
    column = (at - left) // width
    groups = [np.flatnonzero(column < 0)[-1:], *(np.flatnonzero(column == n) for n in range(columns))]
    groups.append(np.flatnonzero(column >= columns)[:1])
    expected = [(y[g[0]], y[g].min(), y[g].max(), y[g[-1]], not after_gap[g[0]]) for g in groups if len(g)]
    found = zip(envelope.first, envelope.low, envelope.high, envelope.last, envelope.joined, strict=True)
    assert list(found) == expected
    assert sum(marks.size for marks in trace.missing.values()) == size - drawable.sum()


def test_each_point_without_a_place_is_kept_by_its_kind():
    trace = trace_of([1, NAN, INF, -INF, 0, -2, 100], log=True)
    missing = {kind: marks.view().tolist() for kind, marks in trace.missing.items()}
    assert missing == {"nan": [1], "inf": [2], "-inf": [3], "non_positive": [4, 5]}
    assert (trace.x.tolist(), trace.y.tolist(), trace.x_range) == ([0, 6], [0, 2], (0, 6))


def test_a_line_never_bridges_a_gap_and_lone_points_are_found():
    trace = trace_of([1, NAN, 2, 3, NAN, NAN, 4, NAN])
    assert trace.polyline((0, 7)).joined[1:].tolist() == [False, True, False]
    assert trace.x[trace.lone_points((0, 7))].tolist() == [0, 6]


def test_a_view_between_two_points_still_has_their_line():
    trace = trace_of([5, 1, 3, 9], [0, 100, 200, 300])
    assert trace.polyline((120, 130)).x.tolist() == [100, 200]
    assert trace.y_range((120, 130)) == (1, 3)
    assert trace.y_range((400, 500)) is None


def test_the_newest_point_is_never_dropped():
    values = np.zeros(100_003)
    values[-1] = 7
    assert trace_of(values).envelope((0, 100_002), 200).high[-1] == 7
