"""Where responses chose the items, the checks keep their level and still find what is planted."""

import numpy as np
import pytest
from analysis.checks.designs import ADAPTIVE, FAULTY, FIXED, Bank, administer
from analysis.checks.tables import check, dataset_of

from irtfish.analysis.checks.persons import person_fit

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def simulated(design, model="fishburn1", slopes=False, fault=None, seed=1, persons=600):
    """A table of the true items, which is the hardest case for false alarms, and responses."""
    rng = np.random.default_rng(seed)
    bank = Bank.of(model, rng, slopes=slopes)
    return bank.table(), administer(design, bank, rng, persons, fault)


def test_false_alarms_are_rare():
    cases = [
        simulated(design, "grm" if seed % 3 == 2 else "fishburn1", seed % 3 > 0, seed=seed)
        for seed, design in enumerate(ADAPTIVE.values())
    ]
    runs = [check(*case) for case in cases]
    assert all(run.summary.adaptive for run in runs)
    shares = [(run.item_fit.query("persons > 0")["p_value"] <= 0.05).mean() for run in runs]
    assert 0.01 < np.mean(shares) <= 0.05
    assert sum(run.summary.pairs_flagged for run in runs) <= 2
    assert sum(run.summary.unidimensional is False for run in runs) <= 2
    outside = "observed < lower or observed > upper"
    assert np.mean([run.observed_curves.eval(outside).mean() for run in runs]) <= 0.07
    for table, responses in cases:
        assert person_fit(table, dataset_of(responses, table.structure))["flagged"].mean() <= 0.07


@pytest.mark.parametrize(
    ("model", "table", "verdicts"),
    [
        ("grm", "splits", []),
        ("fishburn1", "cancellation", ["single_cancellation", "double_cancellation"]),
    ],
)
def test_what_rests_on_sum_scores_has_no_verdict_unless_the_items_were_fixed(
    model, table, verdicts
):
    adaptive = check(*simulated(ADAPTIVE["stages 1-3"], model))
    fixed = check(*simulated(FIXED["aimed forms"], model))
    assert not fixed.summary.adaptive
    for name in ("rest_scores", table, "score_distribution"):
        assert len(getattr(adaptive, name)) == 0 < len(getattr(fixed, name))
        assert list(getattr(adaptive, name)) == list(getattr(fixed, name))
    for name in (*verdicts, "correlations_fit", "score_distribution_fits"):
        assert getattr(adaptive.summary, name) is None
        assert getattr(fixed.summary, name) is not None
    assert adaptive.item_fit.filter(like="rest").isna().all(axis=None)


@pytest.mark.parametrize("design", ["exposure control", "stages 1-3", "ceiling rule"])
def test_planted_faults_are_found(design):
    for fault in ("flat item", "reversed item"):
        item = check(*simulated(ADAPTIVE[design], fault=fault)).item_fit.loc[FAULTY[0]]
        assert item["flagged"]
        assert "high infit" in item["reason"]
    pairs = check(*simulated(ADAPTIVE[design], fault="dependent pair", persons=1500)).pair_fit
    worst = pairs.loc[pairs["z"].idxmax()]
    assert worst[["item_a", "item_b", "flagged"]].tolist() == [*(f"q{n}" for n in FAULTY), True]
