from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from viewer.charts.pyramid import Pyramid

SEEDS = st.integers(0, 2**32 - 1)
# Around the sizes at which a level is added, and well past them.
SIZES = st.sampled_from([1, 2, 63, 64, 65, 1023, 1024, 1025, 16_384, 16_399, 70_001]) | st.integers(1, 40_000)


def grown_in_pieces(reducer, size, random):
    """Whole numbers, so that sums are exact in any order."""
    values, pyramid = random.integers(-(10**6), 10**6, size).astype(float), Pyramid(reducer)
    for end in [*np.sort(random.integers(0, size, 4)), size]:
        pyramid.grow_to(values[:end])
    return values, pyramid


@pytest.mark.parametrize("reducer", [np.minimum, np.maximum, np.add])
@given(SIZES, st.integers(1, 40), SEEDS)
def test_every_stretch_agrees_with_brute_force(reducer, size, stretches, seed):
    random = np.random.default_rng(seed)
    values, pyramid = grown_in_pieces(reducer, size, random)
    edges = np.sort(random.choice(size + 1, min(stretches, size) + 1, replace=False))
    if seed % 2:
        edges[-1] = size
    expected = [reducer.reduce(values[start:end]) for start, end in pairwise(edges)]
    assert pyramid.between(edges).tolist() == expected
    assert [pyramid.over(start, end) for start, end in pairwise(edges)] == expected


@given(st.integers(2000, 90_000), st.integers(3, 60), SEEDS)
def test_the_rough_answer_moves_an_extreme_by_one_stretch_at_most(size, stretches, seed):
    random = np.random.default_rng(seed)
    values, pyramid = grown_in_pieces(np.maximum, size, random)
    edges = np.linspace(random.integers(size // 3), size - random.integers(50), stretches + 1).astype(np.intp)
    block = pyramid.block_within(int(np.diff(edges).min()))
    exact, rough = pyramid.between(edges), pyramid.roughly_between(edges, block)
    assert len(rough) == len(exact)
    assert rough.max() == values[edges[0] : edges[-1]].max()
    for n in range(stretches):
        assert exact[n] <= rough[n : n + 2].max(), "an extreme was lost"
        assert rough[n] <= exact[max(n - 1, 0) : n + 1].max(), "an extreme came from far away"
