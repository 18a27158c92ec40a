import numpy as np
import pytest
from analysis.checks.tables import Items

from irtfish.analysis.replicates import draw_responses


@pytest.mark.parametrize("trait", [-7.9, -0.77, 0.25, 8.0])
def test_frequencies_match_the_curves_between_the_points(trait):
    items, n = Items.spread(3, [2, 5, 3]), 300_000
    responses = draw_responses(items.table(33), np.full(n, trait), np.random.default_rng(1))
    for item, scores in enumerate(responses.T):
        prob = np.exp(items.item_log_prob(item, trait)[:, 0])
        found = np.bincount(scores, minlength=len(prob)) / n
        np.testing.assert_allclose(found, prob, atol=0.004)
    assert abs(np.cov(responses.T)[0, 1]) < 0.004


def test_the_draw_and_the_group_choose_the_curves():
    table = Items.spread(2).table()
    log_prob = np.tile(table.log_prob, (2, 2, 1, 1))
    log_prob[1, 1] = np.array([-np.inf, 0, 0, -np.inf])[:, None]
    table, rng = table.with_log_prob(log_prob), np.random.default_rng(2)
    assert (draw_responses(table, rng.normal(size=500), rng, group=1, draw=1) == [1, 0]).all()
    assert (draw_responses(table, np.full(500, 99.0), rng, group=1).mean(axis=0) > 0.98).all()
