import numpy as np
import pytest

from irtfish.analysis import criteria
from irtfish.core.dataset import Dataset
from irtfish.data.options import Reading
from irtfish.data.read import read_responses

from helpers import DATA, fitted


@pytest.mark.parametrize(("draws", "limit"), [(100, 0.5), (320, 0.6), (1000, 0.67), (10_000, 0.7)])
def test_pareto_k_limits_are_those_of_the_loo_package(draws, limit):
    assert round(criteria.pareto_k_limit(draws), 2) == limit


@pytest.mark.stan
@pytest.mark.parametrize(("draws", "unreliable"), [(100, 1000), (400, 0)])
def test_the_same_tail_is_unreliable_only_with_few_draws(draws, unreliable, monkeypatch):
    table = fitted("lsat7").table.take(np.arange(draws) % 100)
    monkeypatch.setattr(criteria, "_loo_terms", lambda x: (x[0] * 0, np.full(x.shape[1], 0.55)))
    dataset = Dataset.plain(read_responses(DATA / "lsat7.csv", Reading()).patterns)
    likelihood = criteria.Likelihood(np.zeros(draws), 0, draws, 6)
    assert criteria.leave_one_out(table, dataset, likelihood).high_pareto_k == unreliable
