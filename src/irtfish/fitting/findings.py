"""What a user should know about the estimates: falling curves, thresholds, DIF and drift."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from irtfish.arrays import Bools, Floats, Ints
from irtfish.engine.anchor_error import location_errors
from irtfish.engine.dif import Origins
from irtfish.engine.items import ItemModel
from irtfish.fitting.estimates import Variable, summary
from irtfish.fitting.job import Job
from irtfish.measures import shifts
from irtfish.measures.table import Sample, Table
from irtfish.patterns import Patterns
from irtfish.responses.wording import listed

_SDS_THAT_MATTER = 3
_SMALLEST_FALL = 1e-3  # in expected score
_IN_STEP = 0.8  # the share of the drifts' variance that the anchors' places explain


def falling_items(curves: Table, sample: Sample, names: Sequence[str]) -> tuple[str, ...]:
    """Items whose expected score falls anywhere within three SDs of the persons' means."""
    centres, reach = curves.centres(sample.design), _SDS_THAT_MATTER * curves.trait_sd.max()
    inside = (curves.points >= centres.min() - reach) & (curves.points <= centres.max() + reach)
    expected = curves.expected_scores()[0][:, :, inside]
    fall = (np.maximum.accumulate(expected, axis=2) - expected).max(axis=(0, 2), initial=0)
    return tuple(name for name, own in zip(names, fall, strict=True) if own > _SMALLEST_FALL)


def _located(model: ItemModel, patterns: Patterns) -> Bools:
    """(rows,) Whether both sides of the split that leads into each category were ever chosen."""
    located = []
    for totals in np.split(patterns.totals, patterns.layout.first_row[1:]):
        below = np.cumsum(totals) if model.model.pools_below else totals
        above = np.cumsum(totals[::-1])[::-1] if model.model.pools_above else totals
        located += [False, *(below[:-1] > 0) & (above[1:] > 0)]
    return np.array(located)


def threshold_table(
    threshold: Variable | None, model: ItemModel, patterns: Patterns
) -> pd.DataFrame | None:
    """thresholds.csv, for the estimated items."""
    if threshold is None or threshold.dimension != "step":
        return None
    layout = patterns.layout
    rows = np.flatnonzero((layout.category > 0) & np.isin(layout.item, model.free))
    first = layout.category[rows] == 1
    rising = (np.diff(threshold.draws, axis=1, prepend=0) > 0) | first
    ordered = np.logical_and.reduceat(rising, np.flatnonzero(first), axis=1).mean(axis=0)
    frame = pd.DataFrame(threshold.labels, columns=["item", "category"])
    return frame.assign(
        persons=patterns.totals[rows],
        located=_located(model, patterns)[rows],
        p_above_previous=np.where(first, np.nan, rising.mean(axis=0)),
        p_ordered=ordered[np.cumsum(first) - 1],
    )


def _judged(frame: pd.DataFrame, ends: Floats, effect: Floats) -> pd.DataFrame:
    return frame.assign(effect_size=effect, flagged=shifts.flagged(ends[0], ends[1], effect))


def dif_table(
    dif: Variable | None, origins: Origins | None, model: ItemModel, table: Table, job: Job
) -> pd.DataFrame | None:
    """dif.csv. An item that either group never answered has no estimate."""
    if dif is None or model.comparable is None:
        return None
    rows = (
        summary(dif)
        .drop(columns=["parameter", "q50"])
        .rename(columns={"category": "level", "mean": "difference"})
    )
    rows.insert(2, "reference", job.design.groups[0])
    groups = [job.sample.take(np.flatnonzero(job.sample.group == g)) for g in range(model.n_groups)]
    rows.loc[~model.comparable[:, model.free].ravel(), "difference":] = np.nan
    shift = np.zeros((model.n_groups - 1, model.layout.n_items))
    shift[:, model.free] = rows["difference"].to_numpy().reshape(len(shift), -1)
    effects = [
        shifts.effect_sizes(table, group, own)[model.free]
        for group, own in zip(groups[1:], shift, strict=True)
    ]
    tail = 0.025 / (model.n_groups - 1)  # Each further group is another chance of a false flag.
    rows = _judged(rows, np.quantile(dif.draws, [tail, 1 - tail], axis=0), np.concatenate(effects))
    return rows.assign(dif_free=origins.weights.ravel() > 0 if origins else False)


def anchor_table(model: ItemModel, table: Table, job: Job) -> pd.DataFrame | None:
    """anchors.csv: how much harder each anchor now is than its fixed value, against the others."""
    if not (model.anchors and job.anchors):
        return None
    answered = model.layout.sum_by_item(job.sample.patterns.totals > 0, axis=0) > 0  # type: ignore[arg-type]
    used = answered[model.anchors.items]
    index = model.anchors.items[used]
    mean, variance = shifts.drift(table, job.sample, index)
    errors = location_errors(model, table, job.sample)[:, used]
    # A drifting anchor drags the population's mean along, and so makes the others look shifted.
    unshared = (errors - errors.mean(axis=1, keepdims=True)).var(axis=0)
    weights = shifts.reference_weights(mean, variance + unshared)
    shift = np.zeros(model.layout.n_items)
    shift[index] = mean - mean @ weights
    variance = variance * (1 - 2 * weights) + variance @ weights**2
    sd = np.sqrt(np.maximum(variance + (errors - (errors @ weights)[:, None]).var(axis=0), 0))
    names = [job.responses.items[n].name for n in index]
    frame = pd.DataFrame({"item": names, "drift": shift[index], "sd": sd})
    frame["q2.5"], frame["q97.5"] = shift[index] + np.outer([-1.96, 1.96], sd)
    reach = -ndtri(0.025 / len(index))  # Each anchor is another chance of a false flag.
    ends = shift[index] + np.outer([-reach, reach], sd)
    return _judged(frame, ends, shifts.effect_sizes(table, job.sample, shift)[index])


def _halfway_points(curves: Table, items: Ints) -> Floats:
    """(items,) Where each item's expected score is halfway between its lowest and its highest."""
    expected = curves.expected_scores()[0, 0, items]
    return np.array([np.interp((e.min() + e.max()) / 2, e, curves.points) for e in expected])


def anchor_findings(anchors: pd.DataFrame | None, curves: Table, names: list[str]) -> list[str]:
    """Values on another metric all seem to drift, in step with their place on the trait."""
    if anchors is None or not anchors["flagged"].any():
        return []
    flagged = anchors["item"][anchors["flagged"]]
    places = _halfway_points(curves, pd.Index(names).get_indexer(pd.Index(anchors["item"])))
    drift, weights = anchors["drift"].to_numpy(), anchors["sd"].to_numpy().clip(1e-6) ** -2.0
    with np.errstate(all="ignore"):
        (of_places, both), (_, of_drift) = np.cov(places, drift, aweights=weights)
        stretch, in_step = 1 + both / of_places, both**2 > _IN_STEP * of_places * of_drift
    if len(flagged) <= len(anchors) / 2 and not (in_step and len(flagged) > 1):
        return _naming(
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


def dif_findings(
    dif: pd.DataFrame | None, origins: Origins | None, groups: Sequence[str]
) -> list[str]:
    if dif is None:
        return []
    found = _naming("These items work differently between groups: {}.", dif["item"][dif["flagged"]])
    if origins is not None and not origins.clear.all():
        unclear = listed(np.array(groups[1:])[~origins.clear])
        found.append(
            f"No clear majority of the items is free of DIF for {unclear} against {groups[0]}. So "
            "the groups' difference is not identified, and nor is which items have DIF: both rest "
            "on the items marked dif_free in dif.csv, and another choice could be as good. If you "
            "know items that are free of DIF, fix them with --anchor."
        )
    return found


def _naming(sentence: str, names: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(names))
    return [sentence.format(", ".join(distinct))] if distinct else []


def item_findings(falling: Sequence[str], thresholds: pd.DataFrame | None) -> list[str]:
    found = _naming("The expected score falls as the trait rises, somewhere, for: {}.", falling)
    if thresholds is not None:
        lost = thresholds[~thresholds["located"]]
        found += _naming(
            "Nobody chose a category next to these thresholds, so the data cannot locate them and "
            "the prior does: {}.",
            lost["item"] + " (" + lost["category"] + ")",
        )
        found += _naming(
            "The thresholds are probably reversed, which this model allows, for: {}.",
            thresholds["item"][thresholds["p_ordered"] < 0.05],
        )
    return found
