"""Fits with raters, against TAM and against sums over a fine grid."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

import irtfish
from irtfish.data.options import Reading
from irtfish.errors import InputError
from irtfish.fitting import run
from irtfish.fitting.job import prepare
from irtfish.inference import rater_packing, target
from irtfish.inference.mode import find_modes
from irtfish.options import Modelling, Running
from irtfish.system.progress import Progress

from helpers import DATA, RELEASED, cli, design, fitted, quick, rows
from numpy_models import BINARY, ORDINAL, item_values, probabilities, rated

ESSAYS = {"id": "idstud", "rater": "rater"}
BRIEF = {"method": "importance", "draws": 100, "keep": "*", "rater": "rater"}
SEVERITY, Z = np.array([-1.1, -0.2, 0.3, 1.0]), np.linspace(-7, 7, 281)


def essays():
    return fitted("essays", "pcm", checks=True, **ESSAYS)


def sample(model, seed, persons=120, items=4, severity=SEVERITY, each=2, **options):
    rng = np.random.default_rng(seed)
    trait, values = rng.normal(size=persons), item_values(model, items, rng, 4)
    return rated(model, trait, values, severity, each, rng, **options), trait


def log_joint(frame, fit, at, id="id"):
    """(persons, points) and the traits there, from one draw and with nothing of irtfish's."""
    people = frame.drop_duplicates(id).set_index(id)
    trait = np.tile(Z, (len(people), 1))
    later = (people.get("g", pd.Series("a", people.index)) == "b").to_numpy()
    sds = np.r_[1.0, np.atleast_1d(at.get("trait_sd", []))][-1 - later.any() :]
    trait *= sds[later.astype(int), None]
    if "term" in at:
        effects = at["coefficient"].to_series()
        x = people["x"] - people["x"].mean()
        trait += (effects["x"] * x + effects["g:b vs a"] * later).to_numpy()[:, None]
    found, person = np.tile(-(Z**2) / 2, (len(people), 1)), people.index.get_indexer(frame[id])
    found -= logsumexp(found, axis=1, keepdims=True)
    seen = trait[person] - at["severity"].to_series()[frame["rater"]].to_numpy()[:, None]
    for i, item in enumerate(fit.data.coding.items):
        location = next(x for x in ("threshold", "easiness", "difficulty") if x in at)
        value = at[location].to_series().filter(regex=f"^{item.name}(:|$)").to_numpy()
        slope, guessing = (
            float(at[x][i]) if x in at else y for x, y in [("slope", 1), ("guessing", 0)]
        )
        shift = float(at["dif"][i]) * later[person, None] if "dif" in at else 0
        table = probabilities(fit.model, (seen - shift).ravel(), value, slope, guessing=guessing)
        given = frame[item.name].notna().to_numpy()
        table = table.reshape(*seen.shape, -1)[given, :, frame[item.name][given].astype(int)]
        np.add.at(found, person[given], np.log(np.maximum(table, 1e-300)))
    return found, trait


def at_draw(fit, draw):
    return fit.posterior["posterior"].to_dataset().isel(chain=0, draw=draw)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        *((model, {}) for model in BINARY + ORDINAL),
        ("grm", {"slopes": True, "group": "g", "covariates": "x"}),
        ("pcm", {"thresholds": "shared", "dif": "g", "covariates": "x"}),
        ("fishburn1", {"slopes": True, "guessing": True}),
        ("pcm", {"raters": 45}),  # Python then moves the table for each sheet, and not each rater.
    ],
)
def test_the_likelihood_is_that_of_a_fine_grid(model, options):
    options = dict(options)
    frame, trait = sample(model, 1, severity=np.resize(SEVERITY, options.pop("raters", 4)))
    gaps = np.random.default_rng(1).random(frame.shape) < 0.1
    frame = frame.mask(gaps & frame.columns.str.match("i[0-9]"))
    if "covariates" in options:
        frame = frame.assign(
            x=(trait + np.sin(range(120))).repeat(2), g=np.where(frame["id"] % 3, "a", "b")
        )
    fit = quick(frame, model, log_lik=True, **BRIEF, **options)
    for draw in (0, -1):
        exact = logsumexp(log_joint(frame, fit, at_draw(fit, draw))[0], axis=1)
        assert float(fit.posterior["sample_stats"]["log_lik"][0, draw]) == pytest.approx(
            exact.sum(), abs=0.01
        )
        of_python = fit.posterior["log_likelihood"]["responses"][0, draw].to_numpy()
        assert of_python == pytest.approx(exact, abs=0.003)


@pytest.fixture
def whole_sheets(monkeypatch):
    """They are summed whole, as they would be in a larger sample. It lists what was packed."""
    packed, pack = [], target.pack_ratings
    monkeypatch.setattr(rater_packing, "_PER_BUNDLED", -1e6)
    monkeypatch.setattr(target, "pack_ratings", lambda *x: packed.append(pack(*x)) or packed[-1])
    return packed


def with_persons(frame, trait):
    return frame.assign(x=(trait > 0).repeat(2) * 1.5, g=np.where(frame["id"] % 3, "a", "b"))


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("pcm", {}),
        ("pcm", {"thresholds": "shared", "dif": "g", "covariates": "x"}),
        ("sirm", {"group": "g", "covariates": "x"}),
        ("grm", {"slopes": True}),
    ],
)
def test_sheets_that_are_summed_whole_or_merged_give_that_likelihood_too(
    model, options, whole_sheets
):
    frame, trait = sample(model, 11, 600, 3)
    frame.loc[::50, "i1"] = np.nan
    frame = with_persons(frame, trait) if "covariates" in options else frame
    fit = quick(frame, model, **BRIEF, **options)
    assert whole_sheets[-1].arrays["irt_n_bundled"] > 0
    assert whole_sheets[-1].sufficient == fit.scale.sufficient == (model != "grm")
    exact = logsumexp(log_joint(frame, fit, at_draw(fit, 0))[0], axis=1).sum()
    assert float(fit.posterior["sample_stats"]["log_lik"][0, 0]) == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("model", ["grm", "pcm"])
def test_the_gradient_is_that_of_the_value(model, request):
    if model == "pcm":
        request.getfixturevalue("whole_sheets")
    frame = with_persons(*sample(model, 2))
    modelling = Modelling(slopes=model == "grm", covariates="x", group="g")
    job = prepare(frame, [model], Reading(rater="rater", keep="*"), modelling, Running(cores=1))
    with run._compiled(job, job.choices[0], Progress(quiet=True)) as items:
        mode = find_modes(items, job.dataset, sufficient=model == "pcm")[0]
        point = items.prior.unconstrained(mode.values.parameters())
        point += 0.1 * np.sin(range(len(point)))
        steps = 1e-3 * np.eye(len(point))
        values, gradients = mode.target.density.at_points(
            np.vstack([point, point + steps, point - steps])
        )
    up, down = np.split(values[1:], 2)
    assert gradients[0] == pytest.approx((up - down) / 2e-3, abs=2e-3)


@pytest.mark.parametrize(("persons", "sd"), [(30, 0.3), (3000, 0.05)])
def test_persons_may_differ_far_less_than_their_raters(persons, sd):
    rng = np.random.default_rng(0)
    trait, values = rng.normal(0, sd, persons), item_values("pcm", 4, rng, 4)
    frame = rated("pcm", trait, values, np.array([-2.0, 0, 2]), 2, rng)
    fit = quick(frame, "pcm", rater="rater", keep="*")
    lowest = int(np.argsort(fit.posterior["posterior"]["trait_sd"].to_numpy()[0].ravel())[20])
    exact = logsumexp(log_joint(frame, fit, at_draw(fit, lowest))[0], axis=1).sum()
    assert fit.trusted and rows(fit, "trait_sd")["q2.5"].item() < 0.12
    found = float(fit.posterior["sample_stats"]["log_lik"][0, lowest])
    assert found == pytest.approx(exact, abs=0.01)


def test_essays_agree_with_tam():
    fit, tam = essays(), design("essays_pcm_raters")
    found = fit.raters.set_index("rater")
    theirs = pd.Series(tam["severity"])
    assert fit.trusted and found["severity"].sum() == pytest.approx(0, abs=1e-4)
    # Pooling leaves a severity the share of its distance from 0 that its reliability is.
    share = 1 - (found["sd"] ** 2).mean() / rows(fit, "severity_sd")["q50"].item() ** 2
    assert ((found["severity"] - share * theirs).abs() < found["sd"] / 2).all()
    assert (found["severity"].abs() < theirs.abs() + found["sd"] / 10).all()
    sd = rows(fit, "trait_sd")
    assert abs(sd["q50"].item() - tam["trait_sd"]) < sd["sd"].item() / 2
    assert tam["max_log_lik"] - 2 < fit.indices.log_lik < tam["max_log_lik"] + 0.05
    assert fit.indices.n_parameters == 15 + 6 + 1


def test_scores_and_fair_averages_are_those_of_a_fine_grid():
    fit, frame = essays(), pd.read_csv(DATA / "essays.csv")
    moments = []
    origins = fit.posterior["posterior"]["threshold"].mean("step").to_numpy()[0]
    for draw in np.argsort(origins)[4::8]:  # The origin's spread is much of a score's.
        at = at_draw(fit, draw)
        joint, trait = log_joint(frame, fit, at, "idstud")
        by_item = at["threshold"].to_numpy().reshape(5, 3)
        fair = np.mean([probabilities("pcm", trait[0], x) @ range(4) for x in by_item], axis=0)
        moments.append(softmax(joint, axis=1) @ np.column_stack([trait[0], trait[0] ** 2, fair]))
    mean, square, fair = np.mean(moments, axis=0).T
    assert fit.persons["mean"].to_numpy() == pytest.approx(mean, abs=0.03)
    assert fit.persons["sd"].to_numpy() == pytest.approx(np.sqrt(square - mean**2), rel=0.03)
    assert fit.persons["fair_average"].to_numpy() == pytest.approx(fair, abs=0.015)
    by_person = frame.drop(columns="rater").groupby("idstud", sort=False)
    observed = by_person.mean().mean(axis=1).to_numpy()
    assert fit.persons["observed_average"].to_numpy() == pytest.approx(observed, abs=1e-4)
    assert fit.persons["raters"].tolist() == by_person.size().tolist()


def test_averages_are_on_the_files_own_codes():
    frame = pd.read_csv(DATA / "essays.csv")
    frame.iloc[:, 2:] += 1
    fit = quick(frame.assign(k2=5 - frame["k2"]), "pcm", reverse="k2", **ESSAYS)
    for column in ("fair_average", "observed_average"):
        assert fit.persons[column].to_numpy() == pytest.approx(
            essays().persons[column] + 1, abs=0.015
        )


@pytest.mark.parametrize("reverse", [["i2"], ["i2", "i3", "i4"]])
def test_reversed_items_are_mirrored_on_the_scale_although_its_lowest_code_went_unused(reverse):
    frame = sample("pcm", 12)[0]
    frame[reverse] = frame[reverse].clip(upper=2)
    fit = quick(frame.assign(**(3 - frame[reverse])), "pcm", reverse=reverse, **BRIEF)
    observed = frame.drop(columns="rater").groupby("id").mean().mean(axis=1).to_numpy()
    assert fit.persons["observed_average"].to_numpy() == pytest.approx(observed, abs=1e-4)


def test_item_fit_takes_all_the_ratings_whatever_the_seed():
    fit, frame = essays(), pd.read_csv(DATA / "essays.csv")
    other = quick(frame, "pcm", checks=True, seed=5, **ESSAYS).checks.item_fit
    found = fit.checks.item_fit
    assert found["persons"].tolist() == [len(frame)] * 5
    assert found["flagged"].tolist() == other["flagged"].tolist() == [False] * 4 + [True]
    assert found["infit"].to_numpy() == pytest.approx(other["infit"], abs=0.03)

    at = fit.posterior["posterior"].to_dataset().mean(["chain", "draw"])
    joint, trait = log_joint(frame.assign(idstud=frame.index), fit, at, "idstud")
    seen = trait - at["severity"].to_series()[frame["rater"]].to_numpy()[:, None]
    weights, codes = softmax(joint, axis=1).ravel(), np.arange(4)
    for n, thresholds in enumerate(at["threshold"].to_numpy().reshape(5, 3)):
        chances = probabilities("pcm", seen.ravel(), thresholds)
        mean, given = chances @ codes, frame[f"k{n + 1}"].to_numpy().repeat(len(Z))
        infit = weights @ (given - mean) ** 2 / (weights @ (chances @ codes**2 - mean**2))
        assert found["infit"][n] == pytest.approx(infit, abs=0.03)


def test_replicates_of_one_persons_sheets_share_the_trait():
    """With eight sheets from each of few persons, the scores' distribution varies widely.

    The persons differ greatly and the scores are few, so one person's sheets often agree.
    """

    def width(each, persons):
        rng = np.random.default_rng(13)
        trait, values = rng.normal(0, 4, persons), item_values("pcm", 3, rng, 3)
        frame = rated("pcm", trait, values, np.linspace(-0.3, 0.3, 8), each, rng)
        scores = quick(frame, "pcm", checks=True, **BRIEF).checks.score_distribution
        return (scores["upper"] - scores["lower"]).sum()

    assert width(8, 60) > 1.6 * width(1, 480)


def test_a_folder_scores_new_ratings_by_known_raters(tmp_path):
    arguments = "fit", DATA / "essays.csv", "--id=idstud", "--rater=rater", "--out=fit"
    assert "1 of 7 raters (db08)" in " ".join(
        cli(*arguments, "--model=pcm", cwd=tmp_path).stdout.split()
    )
    assert "Raters&#39; severity" in (tmp_path / "fit/report.html").read_text()
    fit, frame = irtfish.load(tmp_path / "fit"), pd.read_csv(DATA / "essays.csv")
    scores = irtfish.score(tmp_path / "fit", frame, person_fit=True, plausible=5, cut=0, quiet=True)
    pd.testing.assert_frame_equal(
        scores.persons[list(fit.persons)], fit.persons, atol=2e-3, check_dtype=False
    )
    assert scores.table is None and 0.8 < scores.classification["consistency"].item() < 0.92

    new = pd.DataFrame({"idstud": [1, 2], "by": ["db01", "db31"], "k1": 2, "k2": 1, "k3": 2})
    found = irtfish.score(fit, new, rater="by", quiet=True).persons
    severity = fit.raters.set_index("rater")["severity"][new["by"]].to_numpy()
    thresholds = rows(fit, "threshold")["mean"].to_numpy().reshape(5, 3)[:3]

    def warm(trait):
        chances = [probabilities("pcm", [trait], x)[0] for x in thresholds]
        first, second, third = (
            sum(p @ (np.arange(4) - (n > 1) * (p @ range(4))) ** n for p in chances)
            for n in (1, 2, 3)
        )
        return 5 - first + third / (2 * second)

    assert found["wle"].to_numpy() == pytest.approx(brentq(warm, -5, 5) + severity, abs=0.05)
    assert found["fair_average"][0] > found["fair_average"][1] + 0.3
    table = irtfish.tabulate(fit, frame, quiet=True).table.set_index("statistic")
    assert table["estimate"]["sd"] == pytest.approx(2.0, abs=0.15)


def test_erratic_raters_and_those_who_avoid_the_ends_are_flagged():
    frame, _ = sample("pcm", 3, 600, 5, np.linspace(-0.6, 0.6, 8))
    codes, rater, rng = frame.iloc[:, 2:], frame[["rater"]].to_numpy(), np.random.default_rng(3)
    careless = (rater == "r3") & (rng.random(codes.shape) < 0.5)
    codes = codes.mask(careless, rng.integers(0, 4, codes.shape)).mask(
        np.broadcast_to(rater == "r6", codes.shape), codes.clip(1, 2)
    )
    fit = quick(frame.iloc[:, :2].join(codes), "pcm", rater="rater", checks=True)
    reasons = fit.raters[fit.raters["flagged"]].set_index("rater")["reason"].to_dict()
    assert reasons == {"r3": "rates erratically", "r6": "avoids the ends of the scale"}
    assert {"erratic_raters", "central_raters"} <= {fault.kind for fault in fit.verdict.faults}


def test_sound_raters_pass_and_their_z_is_standard_normal():
    frame, _ = sample("pcm", 4, 1500, 4, np.random.default_rng(4).normal(0, 0.8, 60))
    fit = quick(frame, "pcm", rater="rater", checks=True)
    assert fit.trusted and fit.verdict.fits
    for column in ("infit_z", "ends_z"):
        assert abs(fit.raters[column].mean()) < 0.3 and 0.75 < fit.raters[column].std() < 1.25
    assert fit.indices.reliability == pytest.approx(
        fit.scale.rating.reliability_if_independent, abs=0.02
    )


@pytest.mark.parametrize(("work", "halo"), [(0.9, 0.0), (0.0, 0.8)])
def test_the_reliability_allows_for_dependent_ratings(work, halo):
    frame, trait = sample("pcm", 5, 3000, 3, each=3, work_sd=work, halo_sd=halo)
    fit = quick(frame, "pcm", **BRIEF)
    found, truth = fit.scale.rating, np.corrcoef(fit.persons["mean"], trait)[0, 1] ** 2
    assert found.reliability_if_independent > truth + 0.07
    assert fit.indices.reliability == found.reliability == pytest.approx(truth, abs=0.03)
    assert (found.work_sd > 0.5, found.halo_sd > 0.5) == (work > 0, halo > 0)


def test_raters_that_nothing_links_are_named():
    linked, apart = sample("pcm", 6)[0], sample("pcm", 6, 40, severity=SEVERITY[:2])[0]
    apart = apart.assign(id=apart["id"] + 1000, rater="x" + apart["rater"])
    fit = quick(pd.concat([linked, apart]), "pcm", **BRIEF)
    assert fit.raters["subset"].tolist() == [1, 1, 1, 1, 2, 2]
    assert any("links (xr1 and xr2) to the other raters" in text for text in fit.findings)


def test_raters_of_different_items_and_raters_of_one_code_are_named():
    frame = sample("pcm", 6, 200, each=4)[0]
    first_two = frame["rater"].isin(["r1", "r2"])
    frame.loc[first_two, ["i1", "i2"]] = frame.loc[~first_two, ["i3", "i4"]] = np.nan
    frame.loc[frame["rater"] == "r1", ["i3", "i4"]] = 3
    fit = quick(frame, "pcm", **BRIEF)
    assert fit.raters["subset"].tolist() == [1, 1, 2, 2]
    findings = " ".join(fit.findings)
    assert (
        "No item in common links (r3 and r4)" in findings and "ratings of r1 are at one" in findings
    )
    with pytest.raises(InputError, match="Every person has a single rating"):
        quick(
            frame[first_two]
            .drop_duplicates("id")[["id", "rater", "i3"]]
            .assign(rater=["a", "b"] * 100, i3=[0, 0, 1, 1] * 50),
            rater="rater",
        )


def test_a_short_form_is_for_an_average_rater(tmp_path):
    essays().items.to_csv(tmp_path / "items.csv", index=False)
    of_fit, of_bank = (
        irtfish.form(x, "k1,k2", quiet=True) for x in (essays(), tmp_path / "items.csv")
    )
    assert of_fit.table["mean"].to_numpy() == pytest.approx(of_bank.table["mean"], abs=0.05)


def test_single_ratings_and_single_items_say_what_they_cannot_show():
    frame, _ = sample("pcm", 7, 300)
    once = quick(frame.drop_duplicates("id"), "pcm", checks=True, **BRIEF)
    seldom = quick(frame[(frame["id"] < 4) | ~frame["id"].duplicated()], "pcm", **BRIEF)
    assert any("nothing links any of them" in text for text in once.findings)
    holistic = quick(frame[["id", "rater", "i1"]], "pcm", checks=True, **BRIEF)
    assert any("With one item" in text for text in holistic.findings)
    for fit in (once, seldom, holistic):
        assert (fit.scale.rating.work_sd, fit.scale.rating.halo_sd) == (None, None)
        assert np.corrcoef(fit.raters["severity"], SEVERITY)[0, 1] > 0.9


def test_a_comparison_shows_that_the_raters_matter(tmp_path):
    frame = sample("pcm", 8, 300)[0].drop_duplicates("id")
    quick(frame, "pcm", rater="rater", out=tmp_path / "raters")
    quick(frame, "pcm", exclude="rater", out=tmp_path / "plain")
    comparison = irtfish.compare([tmp_path / "plain", tmp_path / "raters"])
    assert comparison.decisive and comparison.fits[comparison.chosen].raters is not None


def test_whole_number_weights_count_persons_again():
    frame = sample("pcm", 9, 200)[0]
    twice = frame["id"] % 2 == 0
    weighted = quick(frame.assign(w=1 + twice), "pcm", weight="w", rater="rater")
    repeated = quick(pd.concat([frame, frame[twice].assign(id=-frame["id"])]), "pcm", rater="rater")
    difference = weighted.raters["severity"] - repeated.raters["severity"]
    assert (difference.abs() < weighted.raters["sd"] / 4).all()


def test_a_stan_file_of_the_first_release_takes_raters():
    fit = quick(DATA / "essays.csv", RELEASED / "pcm.stan", **ESSAYS)
    assert fit.raters["severity"].to_numpy() == pytest.approx(essays().raters["severity"], abs=0.06)


def test_every_model_is_compared_with_its_controls():
    frame = sample("sequential", 10, 200)[0]
    comparison = quick(frame, "all", rater="rater")
    assert comparison.trusted and set(comparison.controls["control"]) == {"coding", "slopes"}
    coding = comparison.controls.query("control == 'coding' and model == 'sequential' and refitted")
    reversed_file = quick(frame, "sequential", rater="rater", reverse="i[1-4]")
    assert coding["elpd_loo"].item() == pytest.approx(reversed_file.indices.elpd_loo, abs=1.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trait": {"a": "k1,k2", "b": "k3,k4"}}, "--rater with --trait"),
        ({"testlet": {"a": "k1,k2"}}, "--rater with --testlet"),
        ({"population": "flexible"}, "--rater with --population flexible"),
        ({"anchor": DATA / "anxiety_bank.csv"}, "--rater with --anchor"),
    ],
)
def test_other_combinations_are_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        quick(DATA / "essays.csv", "pcm", **ESSAYS, **options)


def test_simulated_raters_follow_their_severities_and_a_plan_recovers_them(tmp_path):
    made = irtfish.simulate("pcm", persons=6000, items=2, raters=5, ratings=3, quiet=True)
    truth, frame = made.parameters.set_index("parameter"), made.responses
    assert frame.groupby("id")["rater"].nunique().eq(3).all()
    severity = truth.loc["severity"].set_index("item")["value"]
    seen = made.persons["trait"].to_numpy().repeat(3) - severity[frame["rater"]].to_numpy()
    expected = probabilities("pcm", seen, truth.loc["threshold"]["value"][:4]) @ range(5)
    assert (frame["i1"] - expected).groupby(frame["rater"]).mean().abs().max() < 0.05

    made.parameters.to_csv(tmp_path / "values.csv", index=False)
    again = irtfish.simulate("pcm", values=tmp_path / "values.csv", persons=10, seed=2, quiet=True)
    assert again.parameters.query("parameter == 'severity'")["value"].tolist() == pytest.approx(
        severity.tolist()
    )

    plan = tmp_path / "plan.toml"
    plan.write_text(
        'replicates = 2\n[options]\nchecks = false\nreport = false\n[[simulate]]\nmodel = "rasch"\n'
        'persons = 300\nitems = 8\nraters = 6\nitem_effects = "1,-0.5"\n'
    )
    assert cli("batch", "run", plan, cwd=tmp_path).returncode == 0
    assert cli("batch", "collect", plan, cwd=tmp_path).returncode == 0
    recovery = pd.read_csv(next(tmp_path.glob("**/recovery.csv")))
    rmse = recovery.groupby("parameter")["rmse"].max()
    assert rmse["severity"] < 0.2 and rmse["item_coefficient"] < 0.7
