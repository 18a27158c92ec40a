"""Whether the anchors still have the values that they were fixed at."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from irtfish.analysis.checks.thinning import needed_points
from irtfish.analysis.shifts import effect_sizes, matters, reference_weights
from irtfish.core.arrays import Floats, Ints
from irtfish.core.dataset import Dataset
from irtfish.core.table import ProbabilityTable
from irtfish.linking.item_choice import linking_errors
from irtfish.results.fit import LinkingError
from irtfish.wording import naming

_MOST_PERSONS = 20_000  # They fix a drift to about 0.02, far below what is flagged.
_IN_STEP = 0.8  # the share of the drifts' variance that the anchors' places must explain


def _drift(table: ProbabilityTable, dataset: Dataset, items: Ints) -> tuple[Floats, Floats]:
    """(items,) The posterior mean and variance of each item's shift, were it alone set free."""
    from scipy.interpolate import CubicSpline

    typical, dataset = table.averaged(), dataset.thinned(_MOST_PERSONS)
    unit = max(float(typical.population.trait_sd[0, 0]), 1)
    shifts = np.linspace(-4, 4, 33) * unit
    rows = np.flatnonzero(np.isin(table.structure.item, items))
    log_prob = typical.log_prob[0, 0, rows]
    curves, needed = CubicSpline(table.points, log_prob, axis=1), needed_points(typical, dataset)
    typical = typical.take_points(needed)
    moved = curves(np.clip(typical.points - shifts[:, None], table.points[0], table.points[-1]))
    ratio = np.exp(np.clip(moved - log_prob[:, None, needed], -300, 30))  # (rows, shifts, points)

    log_lik = np.zeros((table.structure.n_items, len(shifts)))
    for block in typical.posteriors(dataset):
        index, weights = block.index, block.weights
        chosen = dataset.patterns.chosen[index][:, rows].tocsc()
        for n, row in enumerate(rows):
            who = chosen.indices[chosen.indptr[n] : chosen.indptr[n + 1]]
            gain = np.log(ratio[n] @ weights[0][:, who])
            log_lik[table.structure.item[row]] += gain @ dataset.patterns.counts[index[who]]

    fine = np.linspace(shifts[0], shifts[-1], 4001)
    log_density = CubicSpline(shifts, log_lik[items], axis=1)(fine) - (fine / (3 * unit)) ** 2 / 2
    density = np.exp(log_density - log_density.max(axis=1, keepdims=True))
    density /= density.sum(axis=1, keepdims=True)
    mean = density @ fine
    return mean, density @ fine**2 - mean**2


def anchor_table(
    table: ProbabilityTable, dataset: Dataset, anchors: Ints, errors: Floats, names: Sequence[str]
) -> pd.DataFrame:
    """anchors.csv: how much harder each anchor now is than its fixed value, against the others.

    The table has one trait. `errors` (error draws, anchors) are those of the anchors' locations.
    """
    used = table.structure.sum_by_item(dataset.patterns.totals.astype(float), axis=0)[anchors] > 0
    index, errors = anchors[used], errors[:, used]
    mean, variance = _drift(table, dataset, index)
    weight = 1 / variance.clip(1e-12) / (1 / variance.clip(1e-12)).sum()  # in the link itself
    # A drifting anchor drags the population's mean along, and so makes the others look shifted.
    unshared = (errors - errors.mean(axis=1, keepdims=True)).var(axis=0)
    weights = reference_weights(mean, variance + unshared)
    shift = np.zeros(table.structure.n_items)
    shift[index] = mean - mean @ weights
    variance = variance * (1 - 2 * weights) + variance @ weights**2
    sd = np.sqrt(np.maximum(variance + (errors - (errors @ weights)[:, None]).var(axis=0), 0))
    frame = pd.DataFrame({"item": [names[n] for n in index], "drift": shift[index], "sd": sd})
    frame["q2.5"], frame["q97.5"] = shift[index] + np.outer([-1.96, 1.96], sd)
    reach = -ndtri(0.025 / len(index))  # Each anchor is another chance of a false flag.
    ends = shift[index] + np.outer([-reach, reach], sd)
    effect = effect_sizes(table, dataset, shift)[index]
    return frame.assign(effect_size=effect, flagged=matters(ends, effect), weight=weight)


def linking_error(anchors: pd.DataFrame, trait_mean: Floats) -> LinkingError | None:
    """Of the origin, on which each anchor pulls by its weight and drift. Its draws are given."""
    if len(anchors) < 2:
        return None
    drift, sd, weight = anchors[["drift", "sd", "weight"]].to_numpy(float).T
    pull = weight / np.maximum(1 - weight, 1e-12)
    jackknife = (len(drift) - 1) * np.var(pull * (drift - drift @ weight))
    of_noise = (len(drift) - 1) * np.mean((pull * sd) ** 2)
    errors = linking_errors(
        np.asarray(jackknife), np.asarray(of_noise), np.asarray(trait_mean.var())
    )
    return LinkingError(**{name: float(value) for name, value in errors.items()})


def linking_findings(error: LinkingError | None) -> list[str]:
    if error is None:
        return []
    return [
        f"The choice of anchors gives the origin a linking error of {error.linking_error:.3f}, "
        f"or {error.linking_error_corrected:.3f} beyond sampling error. The intervals leave that "
        f"out. With it, the error of trait_mean is {error.total_error:.3f}."
    ]


def _halfway_points(curves: ProbabilityTable, items: Ints) -> Floats:
    """(items,) Where each item's expected score is halfway between its lowest and its highest."""
    expected = curves.expected_scores()[0, 0, items]
    return np.array([np.interp((e.min() + e.max()) / 2, e, curves.points) for e in expected])


def anchor_findings(anchors: pd.DataFrame, curves: ProbabilityTable, names: list[str]) -> list[str]:
    """Values on another metric all seem to drift, in step with their place on the trait."""
    if not anchors["flagged"].any():
        return []
    flagged = anchors["item"][anchors["flagged"]]
    places = _halfway_points(curves, pd.Index(names).get_indexer(pd.Index(anchors["item"])))
    drift, weights = anchors["drift"].to_numpy(), anchors["sd"].to_numpy().clip(1e-6) ** -2.0
    with np.errstate(all="ignore"):
        (of_places, both), (_, of_drift) = np.cov(places, drift, aweights=weights)
        stretch, in_step = 1 + both / of_places, both**2 > _IN_STEP * of_places * of_drift
    if len(flagged) <= len(anchors) / 2 and not (in_step and len(flagged) > 1):
        return naming(
            "These anchors have drifted, which biases the link. Consider --free for: {}.", flagged
        )
    seen = ""
    if in_step and stretch < 0:
        seen = " The responses put the anchors in the opposite order."
    elif in_step:
        how = "further apart" if stretch > 1 else "closer together"
        seen = f" The responses put the anchors {how}."
    return [
        f"The anchors' values as a whole disagree with the responses ({len(flagged)} of "
        f"{len(anchors)} are flagged), so the link cannot be relied on.{seen} Check their sign "
        "(easiness is minus difficulty), their units (they must be logits, or probits with --link "
        "probit), and whether they assume the scaling constant 1.7."
    ]
