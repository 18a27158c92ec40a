"""Which model each replicate's data choose."""

from collections.abc import Iterator

import pandas as pd

from irtfish.analysis.criteria import DEVIANCES
from irtfish.batch.state import FAILED, PENDING
from irtfish.batch.summaries import rates
from irtfish.errors import InputError
from irtfish.results.comparison import Comparison, candidates, rank
from irtfish.results.files import BULKY_PARTS, read_fit
from irtfish.system.progress import Progress

NONE = "(none)"  # in the place of a model, where a criterion selects none
_CRITERIA = ("loo", "loo_decisive", "loo_not_ruled_out", *DEVIANCES)


def _selected(comparison: Comparison) -> Iterator[tuple[str, ...]]:
    """The models that each of _CRITERIA selects. A fit that is not trusted is never among them."""
    yield comparison.contenders[:1]
    yield comparison.contenders if comparison.decisive else ()
    yield comparison.contenders
    rivals = candidates(comparison.table)
    for name in DEVIANCES:
        yield tuple(rivals.dropna(subset=name).sort_values(name)["model"][:1])


def selection_tables(status: pd.DataFrame, progress: Progress) -> dict[str, pd.DataFrame]:
    """A replicate counts once none of its fits is pending, even if all of them failed."""
    tables, events, unlike = [], [], set()
    groups = status.groupby(["condition", "replicate"], sort=False)
    for n, ((condition, replicate), rows) in enumerate(groups):
        progress.update(n / len(groups))
        if len(rows) < 2 or (rows["state"] == PENDING).any():
            continue
        fitted, failed = rows[rows["state"] != FAILED], rows[rows["state"] == FAILED]
        fits = {
            row["model"]: read_fit(row["folder"], without=BULKY_PARTS)
            for _, row in fitted.iterrows()
        }
        failures = dict(zip(failed["model"], failed["reason"], strict=True))
        try:
            comparison = rank(fits, failures) if fits else None
        except InputError as error:
            if condition not in unlike:
                progress.notice(f"The models of {condition} are not compared. {error}")
            unlike.add(condition)
            continue
        picks = list(_selected(comparison)) if comparison else [()] * len(_CRITERIA)
        incomplete = not (comparison and comparison.trusted)
        events += [
            (condition, criterion, model, model in (selected or [NONE]), incomplete)
            for criterion, selected in zip(_CRITERIA, picks, strict=True)
            for model in [*rows["model"], NONE]
        ]
        if comparison:
            table = comparison.table.copy()
            table.insert(0, "condition", str(condition))
            table.insert(2, "replicate", int(str(replicate)))
            tables.append(table)
    keys = ["condition", "criterion", "model"]
    frame = pd.DataFrame(events, columns=[*keys, "selected", "incomplete"])
    frame = frame[~frame["condition"].isin(unlike)]
    found = {"comparison": pd.concat(tables, ignore_index=True)} if tables else {}
    if len(frame):
        incomplete_counts = frame.groupby(keys, sort=False)["incomplete"].sum().reset_index()
        found["selection"] = rates(frame, keys).merge(incomplete_counts, on=keys)
    return found
