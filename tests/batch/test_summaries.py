"""The Monte Carlo errors and the test of ranks hold where a replicate's values are dependent."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from irtfish.batch.summaries import rates, recovery, uniformity


def dependent(rng, *shape):
    """Standard normal values that correlate 0.64 along the last axis."""
    return 0.8 * rng.normal(size=(*shape[:-1], 1)) + 0.6 * rng.normal(size=shape)


def test_monte_carlo_errors_are_the_spread_over_repeated_studies():
    error = dependent(np.random.default_rng(1), 400, 50, 8)
    study, replicate, _ = np.indices(error.shape).reshape(3, -1)
    error = error.ravel()
    columns = {"error": error, "squared_error": error**2, "covered": np.abs(error) < 1.96}
    frame = pd.DataFrame({"study": study, "replicate": replicate, **columns, "width": 3.92})
    table = recovery(frame, ["study"])
    assert table[["bias", "rmse", "coverage"]].mean().tolist() == pytest.approx(
        [0, 1, 0.95], abs=0.02
    )
    for name in ("bias", "rmse", "coverage"):
        assert (table[f"{name}_mcse"] ** 2).mean() ** 0.5 == pytest.approx(table[name].std(), 0.1)


@pytest.mark.parametrize(
    ("values", "shift", "spread", "least", "most"),
    [(1, 0, 1, 0.025, 0.075), (8, 0, 1, 0.025, 0.075), (8, 0.3, 1, 0.9, 1), (8, 0, 1.25, 0.9, 1)],
)
def test_how_often_flat_ranks_are_rejected(values, shift, spread, least, most):
    z = shift + spread * dependent(np.random.default_rng(2), 600, 200, values)
    shares = np.eye(20, dtype=bool)[np.minimum(20 * ndtr(z), 19).astype(int)].mean(axis=2)
    assert least <= np.mean([uniformity(study) < 0.05 for study in shares]) <= most


def test_rates():
    table = rates(pd.DataFrame({"model": "a", "selected": [True] * 20 + [False] * 80}), ["model"])
    assert table.iloc[0].tolist() == ["a", 100, 0.2, pytest.approx(0.04)]


def test_few_replicates_give_no_false_certainty():
    rng = np.random.default_rng(0)
    found = np.array([uniformity(np.eye(20)[rng.integers(20, size=40)]) for _ in range(4000)])
    assert np.mean(found < 0.05) == pytest.approx(0.05, abs=0.015)
    assert np.mean(found < 0.001) < 0.003
