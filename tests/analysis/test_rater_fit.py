"""Rater fit at the true parameters."""

import numpy as np

from irtfish.analysis.rater_fit import rater_fit
from irtfish.core.dataset import Dataset
from irtfish.core.population import Population
from irtfish.core.quadrature import Quadrature
from irtfish.core.table import ProbabilityTable
from irtfish.data.options import Reading
from irtfish.data.read import read_responses
from irtfish.fitting.raters import rater_faults

from numpy_models import item_values, probabilities, rated


def test_sound_raters_of_ten_persons_each_are_flagged_no_more_than_chance_allows():
    rng, points = np.random.default_rng(1), np.linspace(-8, 8, 81)
    values, severity = item_values("pcm", 3, rng), rng.normal(0, 0.5, 600)
    frame = rated("pcm", rng.normal(size=3000), values, severity, 2, rng)
    responses = read_responses(frame, Reading(rater="rater"))
    log_prob = np.log(np.vstack([probabilities("pcm", points, x).T for x in values]))
    table = ProbabilityTable(
        responses.patterns.structure,
        Quadrature(points),
        log_prob[None, None],
        Population.normal(0, 1, points),
        severity=severity[None],
    )
    found = rater_fit(table, Dataset.plain(responses.patterns))
    assert found["flagged"].mean() < 0.06
    assert found[["infit_z", "ends_z"]].abs().max(axis=None) < 4.5
    assert not list(rater_faults(found.assign(rater=responses.coding.raters)))
