"""The cancellation conditions, against loops written from their definitions."""

from itertools import combinations, permutations

import numpy as np
import pytest
from scipy import stats

from irtfish.analysis.checks.cancellation import double_cancellation, single_cancellation

pytestmark = pytest.mark.filterwarnings("error")


def test_cancellation_against_loops():
    rng = np.random.default_rng(2)
    share, variance = rng.random((4, 5)), rng.uniform(0.01, 0.04, (4, 5))

    def z(first, second):
        return (share[first] - share[second]) / np.sqrt(variance[first] + variance[second])

    lines = [[z((g, a), (g, b)) for g in range(4)] for a, b in combinations(range(5), 2)]
    lines += [[z((f, a), (g, a)) for a in range(5)] for f, g in combinations(range(4), 2)]
    sides = [(line[line > 0], line[line < 0]) for line in map(np.array, lines)]
    single = [sum(min(map(size, pair)) for pair in sides) for size in (len, lambda x: x @ x)]
    cycles = [
        (z((g, a), (f, b)), z((h, b), (g, c)), z((h, a), (f, c)))
        for f, g, h in combinations(range(4), 3)
        for a, b, c in permutations(range(5), 3)
    ]
    broken = [abs(x * y * w) for x, y, w in cycles if x * y > 0 and x * w < 0]
    assert broken
    np.testing.assert_allclose(single_cancellation(share[None], variance[None])[:, 0], single)
    double = double_cancellation(share[None], variance[None])[:, 0]
    np.testing.assert_allclose(double, [len(broken), sum(broken)], rtol=1e-5)


def test_an_additive_table_breaks_neither_condition():
    rng = np.random.default_rng(3)
    share = stats.norm.cdf(rng.normal(size=(1, 6, 1)) + rng.normal(size=(1, 1, 9)))
    for condition in (single_cancellation, double_cancellation):
        assert not condition(share, np.full(share.shape, 0.01)).any()
