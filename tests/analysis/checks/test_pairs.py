"""The rule that flags pairs."""

import numpy as np
import pytest
from scipy import stats

from irtfish.analysis.checks.pairs import discoveries

pytestmark = pytest.mark.filterwarnings("error")


def test_discoveries_are_benjamini_and_hochbergs():
    p_values = np.random.default_rng(5).random(200) ** 3
    expected = stats.false_discovery_control(p_values) <= 0.05
    assert discoveries(np.append(p_values, np.nan)).tolist() == [*expected, False]
