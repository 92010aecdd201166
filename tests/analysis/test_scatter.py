import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sweeps import made_run
from viewer.analysis.fields import Field
from viewer.analysis.scatter import OFF_SCALE, scatter_of

X, LOSS = Field("config", "x"), Field("last", "loss")


def scatter(settings, losses=None, **options):
    losses = losses or [[1.0 + n] for n in range(len(settings))]
    pairs = enumerate(zip(settings, losses, strict=True))
    return scatter_of(
        [made_run(str(n), {"x": x}, {"loss": loss}) for n, (x, loss) in pairs], X, LOSS, **options
    )


@pytest.mark.parametrize(
    ("settings", "log", "slots"),
    [
        ([1e-5, 1e-4, 1e-3], True, ()),
        ([0, 1e-4, 1e-3, 1e-2], True, ("0",)),
        (list(range(1, 101)), False, ()),
        ([-1, 0.1, 1000], False, ()),
        (["sgd", "adam", None], False, ("adam", "null", "sgd")),
        ([1, 2, None], False, ("null",)),
    ],
)
def test_the_axis_suits_the_values(settings, log, slots):
    found = scatter(settings)
    assert (found.x.log, found.x.slots, len(found.dots)) == (log, slots, len(settings))


def test_decades_are_evenly_spaced_unless_the_user_says_otherwise():
    assert scatter([1e-5, 1e-4, 1e-3]).dots[1].across == pytest.approx(0.5)
    assert scatter([1e-5, 1e-4, 1e-3], log=(False, None)).dots[1].across < 0.2


def test_diverged_runs_are_drawn_but_do_not_flatten_the_rest():
    blown = [*np.linspace(3, 2, 100), *np.geomspace(2, 1e12, 100)]
    found = scatter([1, 2, 3, 4, 5], [[1.0], [2.0], blown, [2, np.nan, np.nan], []])
    assert found.y.slots == ("NaN", OFF_SCALE)
    assert [dot.diverged for dot in found.dots] == [False, False, True, True]
    assert found.dots[1].up - found.dots[0].up > 0.5
    assert (found.without_x, found.without_y) == (0, 1)


@given(
    st.lists(st.tuples(st.floats() | st.integers() | st.text(max_size=2), st.floats()), max_size=6),
    st.booleans(),
)
def test_every_run_gets_a_place_inside_the_axes(pairs, log):
    found = scatter([x for x, _ in pairs], [[y] for _, y in pairs], log=(log or None, log or None))
    assert len(found.dots) == len(pairs)
    assert all(
        math.isfinite(share) and 0 <= share <= 1 for dot in found.dots for share in (dot.across, dot.up)
    )
