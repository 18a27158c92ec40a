"""Weights, design-based errors, conditioning, and `irtfish tabulate`."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import irtfish
from irtfish import InputError
from irtfish.core.survey import Survey

from helpers import DATA, cli, design, quick, rows
from numpy_models import item_values, respond, two_stage_sample

EASINESS = item_values("fishburn1", 12, np.random.default_rng(0))
MODEL, DESIGN = {"items": "i*", "covariates": "boy"}, {"weight": "w", "cluster": "school"}
PISA = DATA / "pisa2012.csv.gz"


@cache
def sampled():
    frame = two_stage_sample(EASINESS, np.random.default_rng(1), schools=30)
    return frame, quick(frame, **MODEL, **DESIGN, checks=True)


def estimate(table, level, statistic="mean"):
    found = table[(table["level"] == level) & (table["statistic"] == statistic)]
    return found["estimate"].item(), found["se"].item()


@pytest.mark.parametrize(
    ("options", "within"),
    [
        ({"replicate_weights": "W_FSTR*", "replicate_factor": 0.05}, 0.07),
        ({"stratum": "WVARSTRR", "cluster": "VAR_UNIT"}, 0.15),
    ],
)
def test_pisa_agrees_with_tams_81_fits(options, within):
    case = design("pisa2012_maths_pcm_male")
    fit = quick(PISA, "pcm", items="PM*", covariates="sex", weight="W_FSTUWT", **options)
    mean, sd = rows(fit, "coefficient")[["mean", "sd"]].to_numpy()[0]
    assert fit.trusted
    assert mean == pytest.approx(case["coefficient"], abs=0.1 * case["replicate_se"])
    assert sd == pytest.approx(case["replicate_se"], rel=within)
    assert rows(fit, "trait_sd")["mean"].item() == pytest.approx(case["residual_sd"], abs=0.005)


@pytest.mark.parametrize("options", [{}, {"method": "nuts"}, {"trait": "A=i[1-6],B=i[7-9],i1?"}])
def test_the_errors_are_those_of_refitting_without_each_school(options):
    """The refits are plain fits of --count, and share no code with the design's errors."""
    frame = two_stage_sample(EASINESS, np.random.default_rng(2), schools=15, pupils=80)
    frame["w"], options = frame["w"].round().astype(int), MODEL | options
    if "trait" in options:  # A third of the persons swap their later answers.
        frame.iloc[::3, 6:12] = frame.iloc[::3, 6:12].to_numpy()[::-1]
    fit = quick(frame, **options, **DESIGN)
    counted = options | {"count": "w", "method": "importance", "draws": 100}
    whole = quick(frame, **counted).parameters
    refits = np.array(
        [quick(frame[frame["school"] != n], **counted).parameters["mean"] for n in range(15)]
    )
    ratio = fit.parameters["sd"] / np.sqrt(14 * refits.var(axis=0) * 14 / 12)  # Student's SD
    assert ((fit.parameters["mean"] - whole["mean"]) / fit.parameters["sd"]).abs().max() < 0.25
    assert ratio.median() == pytest.approx(1, abs=0.08)
    assert ratio.between(0.7, 1.25).all()


def test_the_weights_unit_changes_nothing():
    frame, fit = sampled()
    again = quick(frame.assign(w=1024 * frame["w"]), **MODEL, **DESIGN)
    np.testing.assert_allclose(
        again.parameters[["mean", "sd"]], fit.parameters[["mean", "sd"]], atol=2e-3
    )


def test_equal_weights_give_the_plain_fit():
    frame = respond(
        "fishburn1", np.random.default_rng(3).normal(size=3000), EASINESS, np.random.default_rng(4)
    )
    plain, weighted = quick(frame), quick(frame.assign(w=7), weight="w")
    np.testing.assert_allclose(weighted.parameters["sd"], plain.parameters["sd"], rtol=0.12)
    np.testing.assert_allclose(weighted.parameters["design_effect"], 1, atol=0.12)
    assert weighted.indices.elpd_loo == pytest.approx(plain.indices.elpd_loo, abs=1)
    assert weighted.indices.elpd_loo_se == pytest.approx(plain.indices.elpd_loo_se, rel=0.01)
    with pytest.raises(InputError, match="different data"):
        irtfish.compare({"a": plain, "b": weighted})


def test_contrasts_give_the_textbook_variance_of_a_stratified_cluster_sample():
    rng = np.random.default_rng(5)
    cluster, stratum = rng.integers(0, 9, 300), np.array([0, 0, 1, 1, 1, 2, 2, 2, 2])
    weight, y = rng.uniform(0.5, 2, 300), rng.normal(size=300)
    totals = pd.Series(np.bincount(cluster, weight * (y - np.average(y, weights=weight))))
    expected = (totals.groupby(stratum).var() * [2, 3, 4]).sum()
    assert (Survey(weight, cluster, stratum).contrasts(y[:, None]) ** 2).sum() == pytest.approx(
        expected
    )


def test_checks_comparison_and_scores_carry_the_design(tmp_path):
    frame, fit = sampled()
    assert fit.verdict.fits
    assert fit.checks.summary.persons_used < 0.7 * len(frame) == 0.7 * fit.checks.summary.persons
    assert rows(fit, "easiness")["design_effect"].median() > 1.5
    frame.to_csv(tmp_path / "d.csv", index=False)
    design_options = "--items", "i*", "--weight", "w", "--cluster", "school"
    cli("fit", "d.csv", "--model", "rasch,2pl", *design_options, "--out", "f", cwd=tmp_path)
    ranking = irtfish.load(tmp_path / "f")
    first, second = (x.pointwise for x in ranking.fits.values())
    assert ranking.table["elpd_diff_se"].max() == pytest.approx(
        np.linalg.norm(first.contrasts - second.contrasts), rel=1e-4
    )
    assert "Williams and Savitsky" in (tmp_path / "f/fishburn1/report.html").read_text()
    cli(
        "score",
        "f/fishburn1",
        "d.csv",
        "--plausible",
        2,
        "--carry",
        "z",
        "--out",
        "s.csv",
        cwd=tmp_path,
    )
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "s.csv")[["w", "school", "z"]], frame[["w", "school", "z"]]
    )
    done = cli("tabulate", "f/fishburn1", "d.csv", "--by", "z", "--out", "t.csv", cwd=tmp_path)
    assert "z 1 vs 0" in done.stdout
    assert list(pd.read_csv(tmp_path / "t.csv")) == [
        "trait",
        "by",
        "level",
        "statistic",
        "estimate",
        "se",
    ]


def test_a_grouping_that_the_fit_left_out_is_not_shrunk():
    rng, z = np.random.default_rng(6), np.arange(20_000) % 2
    frame = respond("fishburn1", rng.normal(z - 0.5, 1 + 0.4 * z), EASINESS[:6], rng)
    fit, frame = quick(frame), frame.assign(z=z)
    table = irtfish.tabulate(fit, frame, by="z", cut=1, quiet=True).table
    assert np.diff(fit.persons.groupby(z)["mean"].mean())[0] < 0.7
    truths = {
        "mean": 0.5,
        "sd": 1.4,
        "p10": norm.ppf(0.1, 0.5, 1.4),
        "share_above_1": norm.sf(1, 0.5, 1.4),
    }
    for statistic, truth in truths.items():
        value, error = estimate(table, "1", statistic)
        assert value == pytest.approx(truth, abs=3 * error)
    # A fit of the groups is another way to the same difference and its error.
    gap = rows(quick(frame, group="z"), "coefficient")[["mean", "sd"]].to_numpy()[0]
    assert estimate(table, "1 vs 0") == pytest.approx(gap, abs=0.003, rel=0.02)


def test_the_errors_of_tabulate_are_the_spread_over_samples():
    rng, found = np.random.default_rng(7), []
    fit = quick(respond("fishburn1", rng.normal(0, 1.2, 5000), EASINESS, rng))
    for _ in range(100):
        frame = two_stage_sample(EASINESS, rng).drop(columns=["boy", "z"])
        found.append(
            irtfish.tabulate(fit, frame, cut=1, quiet=True, **DESIGN).table[["estimate", "se"]]
        )
    estimates, errors = np.array(found).T
    np.testing.assert_allclose(errors.mean(axis=1) / estimates.std(axis=1), 1, atol=0.2)


def test_conditioning_keeps_the_background_in_the_plausible_values(tmp_path):
    rng = np.random.default_rng(8)
    background = pd.DataFrame(rng.normal(size=(3000, 40))).add_prefix("b")
    region = rng.choice(["north", "south", "west"], 3000)
    trait = 0.5 * background["b7"] + 0.8 * (region == "west") + rng.normal(size=3000)
    frame = respond("fishburn1", trait.to_numpy(), EASINESS[:6], rng)
    frame = frame.join(background.assign(b_region=region).mask(rng.random((3000, 41)) < 0.1))
    fit = quick(frame, conditioning="b*", out=tmp_path / "f")
    scores = irtfish.score(tmp_path / "f", frame, plausible=5, quiet=True).persons
    np.testing.assert_allclose(scores["mean"], fit.persons["mean"], atol=1e-4)
    assert rows(fit, "coefficient").empty
    values, known = scores.filter(like="pv").mean(axis=1), frame["b7"].notna()
    assert np.polyfit(frame["b7"][known], values[known], 1)[0] == pytest.approx(0.5, abs=0.08)
    gap = values[frame["b_region"] == "west"].mean() - values[frame["b_region"] == "north"].mean()
    assert gap == pytest.approx(0.8, abs=0.17)


def changed(column, rows, value):
    frame = sampled()[0].astype({column: object})
    frame.loc[rows, column] = value
    return frame


@pytest.mark.parametrize(
    ("frame", "options", "words"),
    [
        (("w", 4, -1), DESIGN, "a negative weight for 1 person, first for 5"),
        (("w", 4, None), DESIGN, "no number as a weight"),
        (("w", slice(None), 0), DESIGN, "everyone a weight of 0"),
        (("school", 4, None), DESIGN, "school has no value"),
        (("school", 4, "#REF!"), DESIGN, "school has #REF! on"),
        (("z", 0, 0), {"cluster": "z"}, "too few clusters"),
        (("z", 0, 0), {"stratum": "school", "cluster": "school"}, "Merge each such stratum"),
        (("z", 0, 0), {"weight": "w", "replicate_weights": "z"}, "go together"),
        (("z", 0, 0), {"weight": "W"}, "Did you mean w"),
        (("z", 0, 0), DESIGN | {"population": "flexible"}, "cannot combine"),
    ],
)
def test_bad_designs_are_refused(frame, options, words):
    with pytest.raises(InputError, match=words):
        quick(changed(*frame), items="i*", **options)


def test_tabulate_does_not_lean_on_the_fits_regression_or_on_normality(tmp_path):
    rng, later = np.random.default_rng(9), np.arange(6000) % 3 == 0
    x = rng.normal(size=6000)
    trait = np.where(later, 1.9, x - 1) + rng.normal(0, 0.75, 6000)
    frame = respond("fishburn1", trait, EASINESS, rng).assign(x=x, g=later.astype(int))
    fit = quick(frame, items="i*", conditioning="x", out=tmp_path / "f")
    table = irtfish.tabulate(fit, frame, by="g", cut=0, quiet=True).table
    centred = trait - trait.mean()
    truths = {
        ("0", "sd"): trait[~later].std(),
        ("1", "sd"): trait[later].std(),
        ("", "share_above_0"): np.mean(centred > 0),
        ("", "p50"): np.median(centred),
    }
    for labels, truth in truths.items():
        value, error = estimate(table, *labels)
        assert value == pytest.approx(truth, abs=max(3 * error, 0.05 * abs(truth)))
    plain = irtfish.form(quick(frame, items="i*")).reliability
    assert irtfish.form(fit).reliability == pytest.approx(plain, abs=0.015)
    with pytest.raises(InputError, match="give --trait-sd"):
        irtfish.simulate(values=tmp_path / "f")
    with pytest.raises(InputError, match="cannot tell the trait's distribution"):
        irtfish.tabulate(fit, frame[:20], quiet=True)


def test_zero_weights_and_missing_codes():
    frame, fit = sampled()
    doubled = pd.concat([frame, frame.assign(w=0)], ignore_index=True)
    padded = quick(doubled, **MODEL, **DESIGN, missing=9, carry="z")  # There is a school 9.
    assert padded.indices.elpd_loo == pytest.approx(fit.indices.elpd_loo, abs=1.5)
    np.testing.assert_allclose(
        padded.parameters["design_effect"], fit.parameters["design_effect"], rtol=0.2
    )
    table, same = (
        irtfish.tabulate(padded, frame, quiet=True, **x).table for x in ({}, {"cluster": "school"})
    )
    pd.testing.assert_frame_equal(table, same)
    with pytest.raises(InputError, match="no number as a weight"):
        quick(changed("w", 4, 9999), **MODEL, **DESIGN, missing=9999)
    with pytest.raises(InputError, match="has a weight of 0"):
        quick(frame.assign(w=frame["w"] * frame["z"]), items="i*", weight="w", group="z")
