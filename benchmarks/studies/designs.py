"""Recovery at fixed, realistic values, for the options that go beyond the nine plain models.

    python benchmarks/studies/designs.py [--share 1] [CASE ...]

Prints the second table of docs/recovery.md. The responses come from tests/numpy_models.py. The exit
code is 1 if a coverage is outside 92 to 98% by more than twice its Monte Carlo error.
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from common import ONE_CORE, percent, print_table, seed_of
from scipy.stats import norm

import irtfish

from numpy_models import item_values, probabilities, rated, respond, two_stage_sample

OPTIONS = ONE_CORE | {"checks": False, "keep": "*"}
CASES = {}


def case(title, replicates):
    """A case takes two random generators: one for its true values, and one for its sample."""

    def register(function):
        CASES[function.__name__] = title, replicates, function
        return function

    return register


def fitted(frame, model, **options):
    return irtfish.fit(frame, model, **OPTIONS | options)


def against(rows, truth, mean="mean", lower="q2.5", upper="q97.5"):
    """The mean error, and the share of the intervals that cover."""
    truth = np.broadcast_to(np.ravel(truth), len(rows))
    return (rows[mean] - truth).mean(), ((rows[lower] <= truth) & (truth <= rows[upper])).mean()


def of_parameters(fit, **truths):
    by_name = dict(list(fit.parameters.groupby("parameter")))
    return {f"`{name}`": against(by_name[name], truth) for name, truth in truths.items()}


def slopes_of(n, fixed):
    return fixed.permutation(np.geomspace(0.8, 2.2, n))


@case("`3pl`, 1,000 × 16", 40)
def three_parameter(fixed, rng):
    easiness, slopes = item_values("fishburn1", 16, fixed), slopes_of(16, fixed)
    guessing, trait = fixed.permutation(np.linspace(0.08, 0.34, 16)), rng.normal(size=1000)
    fit = fitted(respond("fishburn1", trait, easiness, rng, slopes, guessing), "3pl")
    found = of_parameters(fit, easiness=easiness, slope=slopes, guessing=guessing)
    return [fit], found | {"Persons": against(fit.persons, trait)}


@case("`gpcm --guessing`, 300 × 10", 40)
def mixed_format(fixed, rng):
    values = [x[: 1 + (n > 5)] + 0.5 for n, x in enumerate(item_values("pcm", 10, fixed, 3))]
    slopes, guessing = slopes_of(10, fixed), np.r_[np.linspace(0.08, 0.34, 6), np.zeros(4)]
    trait = rng.normal(size=300)
    fit = fitted(respond("pcm", trait, values, rng, slopes, guessing), "gpcm", guessing=True)
    found = of_parameters(
        fit, threshold=np.concatenate(values), slope=slopes, guessing=guessing[:6]
    )
    return [fit], found | {"Persons": against(fit.persons, trait)}


def shared(model, persons, slopes, fixed, rng):
    location, steps = fixed.uniform(-1.2, 1.2, 10), np.array([-1.6, -0.3, 0.4, 1.5])
    trait = rng.normal(0, 1 if slopes is not None else 1.3, persons)
    frame = respond(model, trait, location[:, None] + steps, rng, slopes)
    fit = fitted(frame, model, thresholds="shared", slopes=slopes is not None, levels="0,1,2,3,4")
    unit = {"trait_sd": 1.3} if slopes is None else {"slope": slopes}
    found = of_parameters(fit, location=location, shared_threshold=steps, **unit)
    return [fit], found | {"Persons": against(fit.persons, trait)}


@case("`rsm`, 60 × 10", 60)
def rating_scale(fixed, rng):
    return shared("pcm", 60, None, fixed, rng)


@case("`grm --slopes --thresholds shared`, 150 × 10", 40)
def graded_scale(fixed, rng):
    return shared("grm", 150, slopes_of(10, fixed), fixed, rng)


@case("`2pl --dif`, 2 × 1,000 × 14", 40)
def slope_dif(fixed, rng):
    """Two items have half the slope in the second group, and another is 0.6 harder."""
    easiness, slopes = item_values("fishburn1", 14, fixed), slopes_of(14, fixed)
    ratio, shift = np.ones(14), np.zeros(14)
    ratio[[3, 9]], shift[6] = 0.5, 0.6

    def seen(trait):
        return 0.5 - shift + ratio * (trait[:, None] - 0.5)

    def expected_sum(traits):
        by_item = zip(traits.T, easiness, slopes, strict=True)
        return sum(probabilities("fishburn1", *item)[:, 1].mean() for item in by_item)

    traits = np.vstack([rng.normal(size=(1001, 1)) + 0 * shift, seen(rng.normal(0.5, 1.2, 1000))])
    frame = respond("fishburn1", traits, easiness, rng, slopes)
    fit = fitted(frame.assign(g=["a"] * 1001 + ["b"] * 1000), "2pl", dif="g")
    everyone = norm.ppf(np.arange(0.5, 2000) / 2000, 0.5, 1.2)
    loss = expected_sum(everyone[:, None] + 0 * shift) - expected_sum(seen(everyone))
    ends = "slope_ratio", "slope_ratio_lower", "slope_ratio_upper"
    return [fit], of_parameters(fit, coefficient=0.5, trait_sd=1.2) | {
        "Shifts": against(fit.dif, shift, "difference"),
        "Slope ratios of 1": against(fit.dif[ratio == 1], 1, *ends),
        "Slope ratios of 0.5": against(fit.dif[ratio < 1], 0.5, *ends),
        "DIF of the test": against(fit.test_dif, loss, "difference"),
        "Flagged, of the flatter items": (fit.dif["slope_flagged"][ratio < 1].mean(), np.nan),
        "Flagged, of the sound items": (
            fit.dif["flagged"][(ratio == 1) & (shift == 0)].mean(),
            np.nan,
        ),
    }


@case("`link` of two `2pl` fits, 600 × 14 with 8 in common", 60)
def separate_link(fixed, rng):
    easiness, slopes = item_values("fishburn1", 20, fixed), slopes_of(20, fixed)
    samples = {"base": (0, 1, slice(14)), "new": (0.5, 1.2, slice(6, 20))}
    with tempfile.TemporaryDirectory() as folder:
        fits = [
            fitted(
                respond("fishburn1", rng.normal(mean, sd, 600), easiness, rng, slopes).iloc[
                    :, items
                ],
                "2pl",
                out=Path(folder, name),
            )
            for name, (mean, sd, items) in samples.items()
        ]
        link = irtfish.link(*(Path(folder, name) for name in samples), quiet=True)
    trait = np.linspace(-9, 9, 1801)
    right = np.array(
        [probabilities("fishburn1", trait, *x)[:, 1] for x in zip(easiness, slopes, strict=True)]
    )
    equated = np.interp(range(1, 14), right[6:].sum(axis=0), right[:14].sum(axis=0))
    names = [
        f"{method} {name}"
        for method in ("Stocking-Lord", "Haebara")
        for name in ("offset", "multiplier")
    ]
    found = {
        name: against(link.constants[n : n + 1], [0.5, 1.2][n % 2]) for n, name in enumerate(names)
    }
    return fits, found | {"Equated scores": against(link.scores[1:-1], equated, "true_score")}


def correlated(model, sizes, r, persons, slopes, fixed, rng):
    """A covariate raises the first trait by 0.4 a unit."""
    owner, names = np.repeat(np.arange(len(sizes)), sizes), "ABCDE"[: len(sizes)]
    correlation = np.eye(len(sizes))
    correlation[np.tril_indices(len(sizes), -1)] = r
    sds = np.ones(len(sizes)) if slopes else np.linspace(1, 1.5, len(sizes))
    covariance = np.maximum(correlation, correlation.T) * np.outer(sds, sds)
    x, effects = rng.normal(size=persons), 0.4 * (np.arange(len(sizes)) == 0)
    traits = rng.multivariate_normal(0 * sds, covariance, persons) + np.outer(x - x.mean(), effects)
    values = item_values(model, len(owner), fixed, *[4] * (model == "grm"))
    slope = slopes_of(len(owner), fixed) if slopes else None
    frame = respond(model, traits[:, owner], values, rng, slope)
    lists = {name: list(frame.columns[owner == n]) for n, name in enumerate(names)}
    fit = fitted(frame.assign(x=x), model, slopes=slopes, trait=lists, covariates="x")
    unit = {"slope": slope} if slopes else {"trait_sd": sds}
    ends = "mean", "q2.5", "q97.5"
    return [fit], of_parameters(fit, correlation=r, coefficient=effects, **unit) | {
        f"Persons on {name}": against(fit.persons, trait, *(f"{end}_{name}" for end in ends))
        for name, trait in zip(names, traits.T, strict=True)
    }


@case("`grm --slopes`, 300 × 15 on 3 traits", 50)
def three_traits(fixed, rng):
    return correlated("grm", [5, 5, 5], [0.3, 0.5, 0.7], 300, True, fixed, rng)


@case("`rasch`, 500 × 14 on 2 traits that correlate 0.85", 60)
def close_traits(fixed, rng):
    return correlated("fishburn1", [10, 4], [0.85], 500, False, fixed, rng)


@case("`rasch`, 600 × 20 in 4 testlets", 40)
def testlets(fixed, rng):
    sds, owner = np.array([0.4, 0.7, 1.0, 1.3]), np.repeat(np.arange(4), 5)
    easiness, trait = item_values("fishburn1", 20, fixed), rng.normal(0, 1.2, 600)
    seen = trait[:, None] + rng.normal(0, sds, (600, 4))[:, owner]
    frame = respond("fishburn1", seen, easiness, rng)
    fit = fitted(
        frame, "rasch", testlet={f"t{n}": list(frame.columns[owner == n]) for n in range(4)}
    )
    found = of_parameters(fit, easiness=easiness, trait_sd=1.2, testlet_sd=sds)
    return [fit], found | {"Persons": against(fit.persons, trait)}


@case("`rasch --weight --cluster`, 1,200 × 12 in 60 schools", 100)
def survey(fixed, rng):
    easiness = item_values("fishburn1", 12, fixed)
    frame, model = two_stage_sample(easiness, rng), {"items": "i*", "covariates": "boy"}
    fit, plain = (
        fitted(frame, "rasch", **model, **x) for x in ({"weight": "w", "cluster": "school"}, {})
    )
    truths = {"easiness": easiness, "trait_sd": 1.2, "coefficient": 0.3}
    table = irtfish.tabulate(fit, frame, by="z", quiet=True).table
    table = table.assign(low=table.eval("estimate - 2 * se"), high=table.eval("estimate + 2 * se"))
    gap = table.query("level == '1 vs 0' and statistic == 'mean'")
    return [fit], {
        **of_parameters(fit, **truths),
        "`tabulate`, a gap that the fit left out": against(gap, 0.4, "estimate", "low", "high"),
        **{
            f"Covered without the design, {k}": (x[1], np.nan)
            for k, x in of_parameters(plain, **truths).items()
        },
    }


def with_raters(model, persons, items, raters, each, rng, fixed, slopes=None):
    """The raters are new in each sample, as their intervals are for raters of such a population."""
    values, severity = item_values(model, items, fixed, 4), rng.normal(0, 0.6, raters)
    severity -= severity.mean()
    x, sd = rng.normal(size=persons), 1.4 if slopes is None else 1
    trait = rng.normal(0.4 * (x - x.mean()), sd)
    frame = rated(model, trait, values, severity, each, rng, slopes=slopes)
    frame = frame.mask((rng.random(frame.shape) < 0.05) & frame.columns.str.match("i[0-9]"))
    options = {"covariates": "x", "slopes": slopes is not None, "checks": True}
    fit = fitted(frame.assign(x=x.repeat(each)), model, rater="rater", **options)
    number, seen = fit.raters["rater"].str[1:].astype(int) - 1, fit.persons["answered"] > 0
    location = {"easiness" if model == "fishburn1" else "threshold": values}
    return [fit], {
        **of_parameters(
            fit, severity=severity[number], severity_sd=0.6, coefficient=0.4, **location
        ),
        "Persons": against(fit.persons[seen], trait[seen]),
        "Flagged, of the sound raters": (fit.raters["flagged"].mean(), np.nan),
        "Items with a p-value up to 0.05": (
            (fit.checks.item_fit["p_value"] <= 0.05).mean(),
            np.nan,
        ),
    }


@case("`pcm --rater`, 150 × 4, two of 8 raters", 60)
def few_raters(fixed, rng):
    return with_raters("pcm", 150, 4, 8, 2, rng, fixed)


@case("`grm --slopes --rater`, 600 × 4, two of 40 raters", 30)
def many_raters(fixed, rng):
    return with_raters("grm", 600, 4, 40, 2, rng, fixed, slopes_of(4, fixed))


@case("`rasch --rater`, 200 × 8, three of 12 raters", 40)
def checklist(fixed, rng):
    return with_raters("fishburn1", 200, 8, 12, 3, rng, fixed)


@case("`pcm --rater`, 400 × 4, with effects of the work (0.8) and of halo (0.6)", 40)
def dependent_ratings(fixed, rng):
    values, severity = item_values("pcm", 4, fixed, 4), np.linspace(-0.8, 0.8, 8)
    trait = rng.normal(0, 1.3, 400)
    fit = fitted(rated("pcm", trait, values, severity, 2, rng, 0.8, 0.6), "pcm", rater="rater")
    found, persons = fit.scale.rating, fit.persons
    truth = np.corrcoef(persons["mean"], trait)[0, 1] ** 2
    # Effects that the model leaves out flatten the curves, which shrinks the fitted scale.
    unit = fit.parameters.query("parameter == 'threshold'")["mean"].std() / values.std(ddof=1)
    errors = (persons["mean"] - unit * trait).abs() / 1.96
    return [fit], {
        "`reliability`": (found.reliability - truth, np.nan),
        "`reliability_if_independent`": (found.reliability_if_independent - truth, np.nan),
        "`work_sd`": (found.work_sd / unit - 0.8, np.nan),
        "`halo_sd`": (found.halo_sd / unit - 0.6, np.nan),
        "Persons, by `sd_corrected`": (np.nan, (errors < persons["sd_corrected"]).mean()),
        "Covered by `sd`, of the persons": ((errors < persons["sd"]).mean(), np.nan),
    }


@case("`pcm --rater`, 40 × 5, all of 8 raters, with an effect of the work (0.9)", 40)
def crossed_ratings(fixed, rng):
    values, severity = item_values("pcm", 5, fixed, 4), np.linspace(-0.6, 0.6, 8)
    frame = rated("pcm", rng.normal(0, 1.5, 40), values, severity, 8, rng, 0.9)
    fit = fitted(frame, "pcm", rater="rater", checks=True)
    return [fit], {
        "Flagged, of the sound items": (fit.checks.item_fit["flagged"].mean(), np.nan),
        "Flagged, of the sound pairs": (fit.checks.pair_fit["flagged"].mean(), np.nan),
    }


@case("`pcm --rater`, 400 × 4, with two odd raters among 16", 40)
def odd_raters(fixed, rng):
    """One rates at random a fifth of the time. Another avoids an end category 7 times in 10."""
    values, severity = item_values("pcm", 4, fixed), rng.normal(0, 0.5, 16)
    frame = rated("pcm", rng.normal(0, 1.3, 400), values, severity, 2, rng)
    codes, rater = frame.iloc[:, 2:], frame[["rater"]].to_numpy()
    chance, at_random = rng.random(codes.shape), rng.integers(0, 5, codes.shape)
    codes = codes.mask((rater == "r1") & (chance < 0.2), at_random)
    codes = codes.mask((rater == "r2") & (chance < 0.7), codes.clip(1, 3))
    fit = fitted(frame.iloc[:, :2].join(codes), "pcm", rater="rater", checks=True)
    reason = fit.raters.set_index("rater")["reason"]
    return [fit], {
        "Flagged as erratic": ("erratic" in reason["r1"], np.nan),
        "Flagged for avoiding the ends": ("ends" in reason["r2"], np.nan),
        "Flagged, of the sound raters": ((reason.drop(["r1", "r2"]) != "").mean(), np.nan),
    }


def explained(model, persons, items, item_sd, rng):
    """The residuals are new in each sample. The codebook has six more items than were given."""
    n, steps = items + 6, 0 if model == "fishburn1" else np.array([-1.0, 0.2, 0.8])
    kind, length = np.arange(n) % 3, np.random.default_rng(0).normal(size=n).round(2)
    location = rng.normal(np.array([-0.5, 0.1, 0.7])[kind] - 0.4 * length, item_sd)
    trait = rng.normal(0, 1.2, persons)
    frame = respond(model, trait, np.add.outer(location[:items], steps), rng)
    names = [f"i{i + 1}" for i in range(n)]
    book = pd.DataFrame({"item": names, "kind": np.array(list("abc"))[kind], "length": length})
    with tempfile.TemporaryDirectory() as folder:
        book.to_csv(path := Path(folder, "items.csv"), index=False)
        fit = fitted(frame, model, codebook=path, item_covariates="kind,length")
    new = fit.item_predictions.set_index("item").loc[names[items:]]
    return [fit], {
        **of_parameters(fit, item_coefficient=[0.6, 1.2, -0.4], item_sd=item_sd),
        "New items": against(new, location[items:], "predicted"),
        "Persons": against(fit.persons, trait),
    }


@case("`rasch --item-covariates`, 300 × 24", 100)
def explained_easiness(fixed, rng):
    return explained("fishburn1", 300, 24, 0.4, rng)


@case("`pcm --item-covariates`, 100 × 12", 80)
def explained_thresholds(fixed, rng):
    return explained("pcm", 100, 12, 0.6, rng)


def replicate(name, number):
    fixed, rng = (np.random.default_rng(seed_of(*x)) for x in ([name], [name, number]))
    fits, found = CASES[name][2](fixed, rng)
    trusted = all(fit.trusted for fit in fits)
    return [(name, trusted, quantity, *measures) for quantity, measures in found.items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--share", type=float, default=1, help="of each case's replicates")
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    arguments = parser.parse_args()
    names = arguments.cases or list(CASES)
    tasks = [(x, n) for x in names for n in range(max(round(arguments.share * CASES[x][1]), 2))]
    with ProcessPoolExecutor() as pool:
        records = [row for rows in pool.map(replicate, *zip(*tasks, strict=True)) for row in rows]
    found, rows, off = (
        pd.DataFrame(records, columns=["case", "trusted", "what", "error", "covered"]),
        [],
        [],
    )
    for (name, what), fits in found.groupby(["case", "what"], sort=False):
        first = not rows or what == found["what"][found["case"] == name].iloc[0]
        labels = [CASES[name][0], f"{fits['trusted'].sum()}/{len(fits)}"] if first else ["", ""]
        covered, error = fits["covered"], f"{fits['error'].mean():z.3f} ± {fits['error'].sem():.3f}"
        error = "" if fits["error"].isna().all() else error
        rows.append([*labels, what, error, "" if covered.isna().all() else percent(covered)])
        # A quantity that was covered every time has no spread to show.
        noise = covered.sem() if covered.nunique() > 2 else np.sqrt(0.95 * 0.05 / len(fits))
        if abs(covered.mean() - 0.95) - 0.03 > 2 * noise:
            off.append(f"{name}, {what}")
    print_table(["Case", "Trusted", "Quantity", "Bias, or share", "Covered %"], rows)
    for cell in off:
        print(f"Outside its limits beyond chance: {cell}.")
    return int(bool(off))


if __name__ == "__main__":
    sys.exit(main())
