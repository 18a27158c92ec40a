"""The one verdict on a model: what is wrong with it, worst first, and what would address that."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from irtfish import models
from irtfish.analysis.checks import sizes
from irtfish.analysis.checks.reference import LEVEL
from irtfish.analysis.checks.result import Checks
from irtfish.data.options import Reading
from irtfish.data.roles import abridged
from irtfish.data.survey import design_columns
from irtfish.fitting.job import Choice
from irtfish.fitting.raters import rater_faults
from irtfish.options import Modelling, as_arguments
from irtfish.results.fit import UNCHECKED, Fault, Verdict, persons_on, share_flagged
from irtfish.wording import counted, listed

# Each fault comes with its size as a multiple of the least that matters, which sets their order.
Faults = Iterator[tuple[float, Fault]]
_MOST_CLUSTERS, _MOST_NAMED, _MOST_TYPED = 4, 5, 30  # The tables have the rest.
_FEWEST_FOR_A_TRAIT = 4  # items
_OTHER_SLOPE = 0.05  # an item-rest correlation this far from the model's
_NO_LOADING = 0.05  # Any lower one is no worse.
_MOST_PERSONS = 0.1  # twice the share that chance flags
_FEWEST_RESPONSES = 8  # With fewer, there are so few patterns that chance can flag far more.


def _option(name: str, items: Iterable[str]) -> str:
    """As it is typed in a shell."""
    names = tuple(items)
    if len(names) > _MOST_TYPED:
        return f"--{name} and their names from item_fit.csv"
    given: dict[str, Any] = {name: names}
    return shlex.join(as_arguments(Reading(**given)))


def _sized(values: Any, name: str, centre: str = "_corrected") -> str:
    ends = f"95% interval {values[name + '_from']:z.2f} to {values[name + '_to']:z.2f}"
    return f"{values[name + centre]:z.2f} ({ends})"


def _slopes_remedy(choice: Choice, items: pd.DataFrame) -> str | None:
    """If the model has no free slopes, and these items show that they need them."""
    lower, upper = items["item_rest_lower"], items["item_rest_upper"]
    distance = (items["item_rest"] - (lower + upper) / 2).abs()
    differs = distance > np.maximum((upper - lower) / 2, _OTHER_SLOPE)
    # An adaptive test has no rest scores.
    differs |= distance.isna() & ~items["infit"].between(items["infit_lower"], items["infit_upper"])
    if choice.modelling.slopes or not differs.any():
        return None
    if choice.model.takes("slopes"):
        return "The items differ in how sharply they discriminate, so add --slopes."
    free = models.with_slopes(choice.model.ordinal)
    return f"The items do not discriminate as this model says, so try --model {free}."


def _srmsr_from_slopes(items: pd.DataFrame, reliability: float) -> float:
    """About what the slopes alone would cause, as a correlation is a product of two loadings."""
    lower, upper = items["item_rest_lower"], items["item_rest_upper"]
    variance = (items["item_rest"] - (lower + upper) / 2).var() - (
        ((upper - lower) / 4) ** 2
    ).mean()
    return float(items["item_rest"].mean() * np.sqrt(2 * max(variance, 0)) / max(reliability, 0.1))


def _pairs_in_words(checks: Checks) -> tuple[pd.DataFrame, str]:
    """The flagged pairs that no weak item explains, strongest first, and a sentence on them."""
    pairs, weak = checks.pair_fit, set(checks.item_fit["item"][checks.item_fit["weak"]])
    pairs = pairs[pairs["flagged"] & ~pairs[["item_a", "item_b"]].isin(weak).any(axis=1)]
    pairs = pairs.sort_values("q3", key=abs, ascending=False)
    if pairs.empty:
        return pairs, ""
    worst = pairs.iloc[0]
    names, q3 = listed(worst[["item_a", "item_b"]]), _sized(worst, "q3", "")
    if len(pairs) == 1:
        return pairs, f"{names} are related beyond the trait, with a Q3 of {q3}."
    return pairs, (
        f"{len(pairs):,} of {checks.summary.pairs_checked:,} pairs of items are related beyond the "
        f"trait, most of all {names}, with a Q3 of {q3}."
    )


def _model_for(clusters: list[list[str]], names: list[str]) -> str:
    """The options that give each cluster a trait or, if they are small or many, a testlet."""
    as_traits = (
        len(clusters) <= _MOST_CLUSTERS * 3
        and np.median(list(map(len, clusters))) >= _FEWEST_FOR_A_TRAIT
    )
    option, loose = (
        "trait" if as_traits else "testlet",
        [x for x in names if x not in set(chain(*clusters))],
    )
    if as_traits and loose:  # Every item needs a trait.
        clusters = [*clusters, loose] if loose[1:] else [clusters[0] + loose, *clusters[1:]]
    lists = [abridged(cluster, names) for cluster in clusters]
    if sum(map(len, lists)) > 2 * _MOST_TYPED:
        return (
            f"give each cluster a {option}, with --{option} cluster and item_fit.csv as --codebook"
        )
    sets: list[dict[str, Any]] = [{option: {f"c{n}": x}} for n, x in enumerate(lists, start=1)]
    typed = shlex.join(word for given in sets for word in as_arguments(Modelling(**given)))
    return f"give each cluster a {option}, with {typed}"


def _dependence(checks: Checks, choice: Choice, reading: Reading, reliability: float) -> Faults:
    summary, items = checks.summary, checks.item_fit
    pairs, of_pairs = _pairs_in_words(checks)
    strongest = pairs["q3"].abs().max() / sizes.LEAST_Q3 if len(pairs) else 0
    if summary.unidimensional is False:
        by_cluster = items[items["cluster"] > 0].groupby("cluster")["item"]
        clusters = [list(names) for _, names in by_cluster]
        named = [f"({listed(names, _MOST_NAMED)})" for names in clusters]
        overstated = summary.reliability_overstated or 0
        problem = (
            f"One trait does not explain the items. They form {counted(len(clusters), 'cluster')}: "
            f"{listed(named, _MOST_CLUSTERS, longest=1000)}. The reliability of {reliability:.2f} "
            f"is overstated by {_sized(vars(summary), 'reliability_overstated', '')}."
        )
        largest, left = max(clusters, key=len), round(reliability, 2) - round(overstated, 2)
        otherwise = "add up each cluster's items into one item"
        if len(largest) > 2:
            otherwise = (
                f"fit each cluster as a scale of its own, as with {_option('items', largest)}"
            )
            otherwise += " in place of your --items" if reading.items else ""
        if not (choice.modelling.trait or choice.modelling.testlet or reading.rater):
            otherwise = _model_for(clusters, list(items["item"]))
        remedy = f"Report a reliability of {left:.2f} for these items together, or {otherwise}."
        severity = max(overstated / sizes.LEAST_OVERSTATEMENT, strongest)
        yield severity, Fault("dimension", f"{problem} {of_pairs}".strip(), remedy)
    elif len(pairs):
        worst = pairs.iloc[0]
        remedy = (
            "See whether such items share their content or constrain each other. Combine them "
            "or keep one, as with "
            f"{_option('exclude', [worst['item_b']])}."
        )
        yield strongest, Fault("pairs", of_pairs, remedy)


def _weak_items(checks: Checks) -> Faults:
    weak = checks.item_fit[checks.item_fit["weak"]].sort_values("loading", kind="stable")
    is_opposed = sizes.runs_against_trait(weak["loading"], weak["loading_to"])
    opposed, weak = weak[is_opposed], weak[~is_opposed]
    if len(opposed):
        problem = (
            f"The scores on {listed(opposed['item'], _MOST_NAMED)} fall as the trait rises, with a "
            f"loading as low as {_sized(opposed.iloc[0], 'loading', '')}."
        )
        remedy = (
            f"Check the key, or add {_option('reverse', opposed['item'])}. Do this first, since it "
            "can cause any other fault."
        )
        yield np.inf, Fault("reversed_items", problem, remedy)
    if len(weak):
        worst = weak.iloc[0]
        loading = _sized(worst, "loading", "")
        problem = f"{worst['item']} barely measures the trait: its loading is {loading}."
        if len(weak) > 1:
            problem = (
                f"{listed(weak['item'], _MOST_NAMED)} barely measure the trait. The lowest loading "
                f"is {loading}."
            )
        remedy = (
            "Check for a wrong key or a reversed coding. If there is none, add "
            f"{_option('exclude', weak['item'])}."
        )
        yield (
            sizes.USUAL_LOADING / max(worst["loading"], _NO_LOADING),
            Fault("weak_items", problem, remedy),
        )


def _misfits_beyond_chance(items: pd.DataFrame) -> pd.DataFrame:
    """Worst first. In a small sample, chance flags a few of many items, and those are no fault."""
    misfits = items[items["flagged"] & ~items["weak"]]
    p_values = items["p_value"].dropna()
    too_many = bdtrc((p_values <= LEVEL).sum() - 1, len(p_values), LEVEL) <= LEVEL
    if not (too_many or (misfits["p_value_adjusted"] <= LEVEL).any()):
        return misfits[:0]
    return misfits.sort_values("rmsd_corrected", ascending=False, kind="stable")


def _curves(checks: Checks, choice: Choice, reliability: float) -> Faults:
    """The items' curves, and the correlations that they imply."""
    summary, items = checks.summary, checks.item_fit
    misfits = _misfits_beyond_chance(items)
    slopes = _slopes_remedy(choice, misfits)
    sentences, severities = [], []
    if len(misfits):
        worst = misfits.iloc[0]
        size = f"an RMSD of {_sized(worst, 'rmsd')} and an infit of {worst['infit']:.2f}"
        sentences.append(
            f"{worst['item']} does not follow its curve, with {size}."
            if len(misfits) == 1
            else f"{len(misfits):,} of {len(items):,} items do not follow their curves: "
            f"{listed(misfits['item'], _MOST_NAMED)}. The first has {size}."
        )
        severities.append(max(worst["rmsd_corrected"] / sizes.LEAST_RMSD, 1))
    # Dependence leaves the correlations unexplained too, and is a fault of its own.
    is_dependent = summary.unidimensional is False or len(_pairs_in_words(checks)[0])
    by_slopes = (
        2 * _srmsr_from_slopes(items, reliability) ** 2 > (summary.srmsr_corrected or 0) ** 2
    )
    if summary.correlations_fit is False and (by_slopes or not is_dependent):
        slopes = slopes or _slopes_remedy(choice, items[items["p_value"] <= LEVEL])
        srmsr = _sized(vars(summary), "srmsr")
        sentences.append(f"The items' correlations are not reproduced: SRMSR is {srmsr}.")
        severities.append((summary.srmsr_corrected or 0) / sizes.LEAST_SRMSR)
    if False in (summary.single_cancellation, summary.double_cancellation) and sentences:
        sentences.append("The data break the cancellation conditions of an additive structure.")
    if sentences:
        remedy = slopes or "See in the report where the model departs, and compare --model all."
        if len(misfits) and not slopes:
            remedy = (
                "See in the report where the curves depart. Compare --model all, or add "
                f"{_option('exclude', misfits['item'])}."
            )
        yield max(severities), Fault("slopes" if slopes else "curves", " ".join(sentences), remedy)


def _population(checks: Checks, choice: Choice, reading: Reading) -> Faults:
    if checks.summary.score_distribution_fits is False:
        size = _sized(vars(checks.summary), "score_w")
        problem = f"The distribution of sum scores is not reproduced: Cohen's w is {size}."
        remedy = "The trait may not be normal, so add --population flexible."
        if design_columns(reading):
            remedy = "The trait may not be normal. `irtfish tabulate` allows for that."
        elif reading.rater:
            remedy = "The trait may not be normal, or the raters may use the scale unequally."
        elif choice.modelling.trait:
            remedy = "It may not be normal. To see, fit it alone with --population flexible."
        if choice.modelling.population == "flexible":
            remedy = (
                "If the persons come from several populations, or their forms were chosen for "
                "them, name that column with --group or --covariates."
            )
        severity = (checks.summary.score_w_corrected or 0) / sizes.LEAST_W
        yield severity, Fault("population", problem, remedy)


def _persons(persons: pd.DataFrame, n_persons: int, n_items: int) -> Faults:
    is_long = min(persons["answered"].median(), n_items) >= _FEWEST_RESPONSES
    share = (share_flagged(persons) or 0) if is_long else 0
    if share > max(_MOST_PERSONS, LEVEL + 2.5 * np.sqrt(LEVEL * (1 - LEVEL) / n_persons)):
        problem = (
            f"{share:.0%} of the persons answered in an unlikely way, where chance gives about 5%."
        )
        remedy = "If no other fault explains that, look for careless answers in persons.csv."
        yield share / _MOST_PERSONS, Fault("persons", problem, remedy)


def _after_slopes(faults: Faults, slopes: float) -> Faults:
    """Items that are steeper than their curves have correlated residuals, even under one trait."""
    remedy = "Unequal slopes can cause this, so judge it again once the items have their own."
    for severity, fault in faults:
        yield min(severity, slopes), replace(fault, remedy=remedy)


def _other_traits(items: pd.DataFrame) -> Faults:
    strays = items[items.get("other_trait_flagged", pd.Series(False, items.index))]
    if len(strays):
        strays = strays.sort_values("other_trait_residual", key=abs, ascending=False)
        worst, residual = strays.iloc[0], strays["other_trait_residual"].iloc[0]
        problem = (
            f"The scores on {listed(strays['item'], _MOST_NAMED)} go with another trait more or "
            f"less than their own trait explains. The correlation of {worst['item']} with the "
            f"items of {worst['other_trait']} is {abs(residual):.2f} "
            f"{'above' if residual > 0 else 'below'} the model's."
        )
        remedy = (
            "That distorts the traits' correlations. See whether such an item belongs to the other "
            f"trait, or leave it out, as with {_option('exclude', [worst['item']])}."
        )
        yield abs(residual) / sizes.LEAST_CROSS_CORRELATION, Fault("other_traits", problem, remedy)


def _of_trait(
    choice: Choice, reading: Reading, checks: Checks, persons: pd.DataFrame, reliability: float
) -> Faults:
    curves = list(_curves(checks, choice, reliability))
    dependence = _dependence(checks, choice, reading, reliability)
    for severity, fault in curves:
        if fault.kind == "slopes":
            dependence = _after_slopes(dependence, severity)
    yield from chain(curves, dependence, _weak_items(checks), _population(checks, choice, reading))
    yield from _persons(persons, checks.summary.persons, len(checks.item_fit))


def verdict_on(
    choice: Choice,
    reading: Reading,
    checks: Checks | None,
    persons: pd.DataFrame,
    reliabilities: Sequence[float],
    raters: pd.DataFrame | None = None,
) -> Verdict:
    """`reliabilities` are those of each trait's own items."""
    if checks is None:
        return UNCHECKED
    found = []
    for name, reliability in zip(checks.by_trait or [""], reliabilities, strict=True):
        faults = _of_trait(
            choice, reading, checks.of_trait(name), persons_on(persons, name), reliability
        )
        about = f"Trait {name}: " if name else ""
        found += [(size, replace(x, problem=about + x.problem)) for size, x in faults]
    between = _other_traits(checks.item_fit)
    if slopes := [size for size, fault in found if fault.kind == "slopes"]:
        between = _after_slopes(between, min(slopes))
    found += [*between, *rater_faults(raters)]
    if not found:
        summary = "The checks find no misfit that is large enough to matter."
        if checks.item_fit["rmsd_to"].median() >= sizes.LEAST_RMSD:
            summary = "The checks find no misfit, but the data are too few to rule it out."
        if flagged := checks.summary.items_flagged:
            summary += f" Chance can explain the {counted(flagged, 'flagged item')}."
        if raters is not None and (flagged := int(raters["flagged"].sum())):
            summary += f" Chance can explain the {counted(flagged, 'flagged rater')}."
        return Verdict(True, summary)
    ranked = tuple(fault for _, fault in sorted(found, key=lambda entry: -entry[0]))
    order = ", worst first" if len(ranked) > 1 else ""
    return Verdict(False, f"The checks find {counted(len(ranked), 'fault')}{order}.", ranked)
