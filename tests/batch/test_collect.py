"""Which fits of a study are tested for flat ranks."""

import pytest

from irtfish.batch.collect import drawn_from_fitted_prior
from irtfish.batch.plan import read_plan

SIMULATE = '[[simulate]]\nmodel = "2pl"\npersons = 100\nitems = 4\n'
PRIORS = ("default", "wide", "paper")


@pytest.mark.parametrize("simulated", PRIORS)
def test_only_the_prior_that_the_values_came_from_counts(simulated, write_plan):
    entry = f'{SIMULATE}values = "prior"\npriors = "{simulated}"\n'
    (unstated,) = read_plan(write_plan(entry)).tasks
    assert drawn_from_fitted_prior(unstated)
    for fitted in PRIORS:
        (task,) = read_plan(write_plan(f'{entry}options = {{ priors = "{fitted}" }}')).tasks
        assert drawn_from_fitted_prior(task) == (fitted == simulated)
    (named,) = read_plan(write_plan(f'{entry}models = ["2pl"]')).tasks
    assert drawn_from_fitted_prior(named) == (simulated == "default")


@pytest.mark.parametrize(
    "settings", ["", 'values = "prior"\nvalues_seed = 0', 'values = "prior"\ntrait_sd = 1']
)
def test_realistic_or_fixed_values_do_not_count(settings, write_plan):
    (task,) = read_plan(write_plan(SIMULATE + settings)).tasks
    assert not drawn_from_fitted_prior(task)
