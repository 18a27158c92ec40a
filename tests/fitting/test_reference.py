"""Values from independent implementations. tests/reference/README.md gives their origin."""

import json

import numpy as np
import pytest

import irtfish

from helpers import DATA, ROOT, fitted, quick, rows

REFERENCE = ROOT / "tests" / "reference"
CASES = [
    pytest.param(
        name, case, id="-".join([name, *(case[k] for k in ("model", "link", "gamma", "priors"))])
    )
    for name in ("lsat7", "aggression", "maths5")
    for case in json.loads((REFERENCE / f"{name}.json").read_text())
]
MIRT = json.loads((REFERENCE / "mirt_tam.json").read_text())


def assert_reproduces(fit, case):
    assert fit.trusted, fit.problems
    assert fit.data.persons == case["persons"]
    assert fit.parameters["item"].tolist() == [*case["items"], ""]
    mean = np.array([*case["mean"], case["trait_sd"]["mean"]])
    sd = np.array([*case["sd"], case["trait_sd"]["sd"]])
    assert np.abs((fit.parameters["mean"] - mean) / sd).max() < 0.15
    assert np.abs(fit.parameters["sd"] / sd - 1).max() < 0.15
    assert fit.indices.elpd_loo == pytest.approx(case["elpd_loo"], abs=1)
    # The priors keep the posterior mode a little below the likelihood's maximum.
    assert -0.5 < fit.indices.log_lik - case["max_log_lik"] < 0.01


@pytest.mark.parametrize(("name", "case"), CASES)
def test_reference_posterior(name, case):
    options = {key: case[key] for key in ("link", "gamma", "priors")}
    assert_reproduces(quick(DATA / f"{name}.csv", case["model"], **options), case)


@pytest.mark.parametrize(
    ("index", "method"), [(3, "importance"), pytest.param(11, "nuts", marks=pytest.mark.slow)]
)
def test_the_method_that_auto_passed_over_reproduces_it_too(index, method):
    name, case = CASES[index].values
    fit = quick(
        DATA / f"{name}.csv",
        case["model"],
        gamma=case["gamma"],
        priors="wide",
        method=method,
        seed=2,
    )
    assert_reproduces(fit, case)
    assert fit.method == method
    assert fit.parameters["r_hat"].isna().all() == (method == "importance")
    assert (fit.diagnostics.pareto_k is None) == (method == "nuts")


def test_rasch_scores_and_reliability():
    fit, expected = fitted("lsat7"), MIRT["lsat7_rasch_scores"]
    persons = fit.persons.groupby("score").first()
    np.testing.assert_allclose(persons["mean"], expected["eap"], atol=0.02)
    # mirt takes the estimates as exact. Their uncertainty adds most to the extreme scores' SDs.
    assert (persons["sd"] / expected["eap_sd"]).between(0.998, 1.03).all()
    assert fit.indices.reliability == pytest.approx(expected["eap_reliability"], abs=0.005)
    table = irtfish.score(fit, DATA / "lsat7.csv", quiet=True).table
    assert table["score"].tolist() == expected["score"]
    np.testing.assert_allclose(table["wle"], expected["wle"], atol=0.01)
    np.testing.assert_allclose(table["wle_se"], expected["wle_se"], atol=0.002)


@pytest.mark.parametrize(
    ("key", "name", "model", "options"),
    [
        ("lsat7_2pl", "lsat7", "2pl", {}),
        ("science_grm_slopes", "science", "grm", {"slopes": True}),
        ("science_pcm_slopes", "science", "gpcm", {}),
    ],
)
def test_slopes(key, name, model, options):
    fit, expected = fitted(name, model, priors="wide", **options), MIRT[key]
    assert fit.trusted, fit.problems
    location = np.ravel(expected["threshold"]) * (-1 if model == "2pl" else 1)
    distance = (fit.parameters["q50"] - np.r_[location, expected["slope"]]) / fit.parameters["sd"]
    assert distance.abs().max() < 0.5
    assert -1 < fit.indices.log_lik - expected["max_log_lik"] < 0.01


def test_latent_regression():
    expected = MIRT["aggression_pcm_regression"]
    reading = {"long": "id,item,resp", "levels": "no,perhaps,yes"}
    fit = quick(
        DATA / "aggression_long.csv", "pcm", covariates="gender,anger", priors="wide", **reading
    )
    estimates = fit.parameters.set_index(["parameter", "item", "category"])
    for label, key in [
        (("coefficient", "gender", "M vs F"), "male"),
        (("coefficient", "anger", ""), "anger"),
        (("trait_sd", "", ""), "residual_sd"),
    ]:
        assert abs(estimates.loc[label, "q50"] - expected[key]) < 0.5 * estimates.loc[label, "sd"]
    assert -0.5 < fit.indices.log_lik - expected["max_log_lik"] < 0.01
    assert rows(fit, "threshold")["category"].tolist() == ["perhaps", "yes"] * 24
