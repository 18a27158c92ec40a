"""What a user should know about the estimates: falling curves, thresholds, DIF and drift."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from irtfish.arrays import Bools, Floats
from irtfish.engine.items import ItemModel
from irtfish.fitting.estimates import Variable, summary
from irtfish.fitting.job import Job
from irtfish.measures import shifts
from irtfish.measures.table import Sample, Table
from irtfish.patterns import Patterns

_SDS_THAT_MATTER = 3
_SMALLEST_FALL = 1e-3  # in expected score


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
    dif: Variable | None, model: ItemModel, table: Table, job: Job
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
    return _judged(rows, np.quantile(dif.draws, [tail, 1 - tail], axis=0), np.concatenate(effects))


def anchor_table(model: ItemModel, table: Table, job: Job) -> pd.DataFrame | None:
    """anchors.csv: how much harder each anchor now is than its fixed value, against the others."""
    if not (model.anchors and job.anchors):
        return None
    answered = model.layout.sum_by_item(job.sample.patterns.totals > 0, axis=0) > 0  # type: ignore[arg-type]
    index = model.anchors.items[answered[model.anchors.items]]
    names = [job.responses.items[n].name for n in index]
    mean, variance = shifts.drift(table, job.sample, index)
    variance = variance + job.anchors.location_variance(names, model.model.ratio_scale)
    # A drifting anchor drags the population's mean along, and so makes the others look shifted.
    shift = np.zeros(model.layout.n_items)
    shift[index] = mean - mean @ shifts.reference_weights(mean, variance)
    sd = np.sqrt(variance)
    frame = pd.DataFrame({"item": names, "drift": shift[index], "sd": sd})
    ends = shift[index] + np.outer([-1.96, 1.96], sd)
    frame["q2.5"], frame["q97.5"] = ends
    return _judged(frame, ends, shifts.effect_sizes(table, job.sample, shift)[index])


def _naming(sentence: str, names: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(names))
    return [sentence.format(", ".join(distinct))] if distinct else []


def findings(
    falling: Sequence[str],
    thresholds: pd.DataFrame | None,
    dif: pd.DataFrame | None,
    anchors: pd.DataFrame | None,
) -> list[str]:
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
    if dif is not None:
        found += _naming(
            "These items work differently between groups: {}.", dif["item"][dif["flagged"]]
        )
    if anchors is not None:
        found += _naming(
            "These anchors have drifted, which biases the link. Consider --free for: {}.",
            anchors["item"][anchors["flagged"]],
        )
    return found
