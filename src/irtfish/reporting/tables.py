"""The report's tables, as rows of finished text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pandas as pd

from irtfish.analysis.checks.reference import LEVEL
from irtfish.analysis.checks.result import TRAIT_NAME, Checks
from irtfish.analysis.checks.sizes import LEAST_OVERSTATEMENT, LEAST_RMSD, LEAST_SRMSR, LEAST_W
from irtfish.results import fit as fits
from irtfish.results.comparison import Comparison
from irtfish.results.controls import CODING, POPULATION, SLOPES
from irtfish.results.fit import Fit
from irtfish.wording import listed

_MOST_ROWS = 2500  # More would make a browser slow.
_MOST_FLAGGED = 30  # in a list that is meant to be read through
_SHOWN_ELSEWHERE = "trait_shape", "severity"
Record = Mapping[Any, Any]
# Each check's title and key in the summary, and its size's title, key and least value that matters.
_WHOLE_TEST = (
    (
        "One trait",
        "unidimensional",
        "Reliability overstated by",
        "reliability_overstated",
        LEAST_OVERSTATEMENT,
    ),
    ("Correlations", "correlations_fit", "SRMSR", "srmsr", LEAST_SRMSR),
    ("Score distribution", "score_distribution_fits", "Cohen's w", "score_w", LEAST_W),
    ("Single cancellation", "single_cancellation", "SRMSR", "srmsr", LEAST_SRMSR),
    ("Double cancellation", "double_cancellation", "SRMSR", "srmsr", LEAST_SRMSR),
)


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""  # in smaller type
    marked: bool = False
    remark: str = ""  # on a line of its own under the row


@dataclass(frozen=True)
class PageTable:
    file: str  # that holds all its rows
    headings: Sequence[str]
    n_text: int  # The columns after these hold numbers.
    rows: list[list[Cell]]
    total: int


def number(value: float | None, decimals: int = 2) -> str:
    if value is None or pd.isna(value):
        return "–"
    return f"{value:z,.{decimals}f}".replace("-", "−")


def _precise(value: float, sd: float) -> str:
    """Ratio-scale values and coefficients can be tiny, and must not be shown as 0.00."""
    decimals = next((n for n in range(2, 9) if (sd or abs(value)) >= 2 * 10.0**-n), 2)
    return number(value, decimals)


def page_table(
    file: str, headings: Sequence[str], n_text: int, rows: Iterable[list[Any]], total: int = 0
) -> PageTable:
    """`total` counts the rows in the file, where the page may have fewer."""
    cells = [[cell if isinstance(cell, Cell) else Cell(cell) for cell in row] for row in rows]
    return PageTable(file, headings, n_text, cells, total or len(cells))


def records(frame: pd.DataFrame, most: int = _MOST_ROWS) -> Sequence[Record]:
    """In order, but where there are too many, the flagged ones are kept."""
    if len(frame) > most and "flagged" in frame:
        frame = frame.sort_values("flagged", ascending=False, kind="stable")[:most].sort_index()
    return frame[:most].to_dict("records")


def _against(row: Record, name: str, decimals: int = 2) -> Cell:
    """A statistic beside its reference interval. Lying outside is marked only in a flagged row."""
    value, lower, upper = (row[name + end] for end in ("", "_lower", "_upper"))
    if pd.isna([value, lower, upper]).any():
        return Cell(number(value, decimals))
    between = f"{number(lower, decimals)} to {number(upper, decimals)}"
    return Cell(number(value, decimals), between, row["flagged"] and not lower <= value <= upper)


def _size(row: Record, name: str, marked: bool = False) -> Cell:
    """An effect size with its interval. An older folder has neither."""
    value = row.get(f"{name}_corrected", row.get(name))
    low, high = (number(row.get(name + end)) for end in ("_from", "_to"))
    between = "" if pd.isna(row.get(f"{name}_from")) else f"({low} to {high})"
    return Cell(number(value), between, marked)


def item_fit(checks: Checks) -> PageTable:
    rows = (
        [
            Cell(row["item"], marked=row["flagged"], remark=row["reason"]),
            _size(row, "rmsd", row["flagged"] and row.get("rmsd_corrected", 0) >= LEAST_RMSD),
            _size(row, "loading", row.get("weak", False)),
            *(_against(row, name) for name in ("infit", "outfit", "item_rest")),
            number(row["p_value"], 3),
        ]
        for row in records(checks.item_fit)
    )
    headings = "Item", "RMSD", "Loading", "Infit", "Outfit", "Item-rest r", "p"
    return page_table("item_fit.csv", headings, 1, rows, len(checks.item_fit))


def pairs(checks: Checks) -> PageTable:
    flagged = checks.pair_fit[checks.pair_fit["flagged"].astype(bool)]
    worst = flagged.sort_values("q3", key=abs, ascending=False, kind="stable")[:_MOST_FLAGGED]
    rows = ([row["item_a"], row["item_b"], _size(row, "q3")] for row in records(worst))
    return page_table("pair_fit.csv", ("Flagged pair", "", "Q3"), 2, rows, len(flagged))


def clusters(checks: Checks) -> PageTable:
    items = checks.item_fit.reindex(columns=["item", "cluster"])  # An older folder has none.
    members = items[items["cluster"] > 0].groupby("cluster")["item"]
    rows = ([str(cluster), listed(names, _MOST_FLAGGED)] for cluster, names in members)
    return page_table("item_fit.csv", ("Cluster", "Items that share more than the trait"), 2, rows)


def _p_value(summary: Record, verdict: str) -> float:
    return float(summary[verdict.removesuffix("_fits").removesuffix("_fit") + "_p_value"])


def _standing(summary: Record, verdict: str) -> Cell:
    if summary[verdict]:
        return Cell("small misfit" if _p_value(summary, verdict) <= LEVEL else "passes")
    return Cell("–") if summary[verdict] is None else Cell("fails", marked=True)


def whole_test(checks: Checks) -> PageTable:
    """Without the checks that were not made."""
    summary = vars(checks.summary)
    rows = [
        [
            title,
            _standing(summary, verdict),
            measure,
            _size(summary, size, summary[verdict] is False),
            number(least),
            number(_p_value(summary, verdict), 3),
        ]
        for title, verdict, measure, size, least in _WHOLE_TEST
        if summary[verdict] is not None
    ]
    headings = "Check", "Verdict", "Measure of size", "Size", "Matters from", "p"
    return page_table("fit.json", headings, 3, rows)


def splits(checks: Checks) -> PageTable:
    each = checks.splits.drop_duplicates(["item", "split", "category"])
    rows = []
    for split, of_split in each.groupby("split", sort=False):
        flagged = of_split[of_split["flagged"].astype(bool)]
        names = [f"{row['item']} ({row['category']})" for row in records(flagged, _MOST_FLAGGED)]
        if len(flagged) > len(names):
            names.append("…")
        count = f"{len(flagged):,} of {len(of_split):,}"
        rows.append([str(split), ", ".join(names) or "none", count])
    return page_table("splits.csv", ("Split", "Flagged item (category)", "Count"), 2, rows)


def estimates(fit: Fit, of_items: bool) -> PageTable:
    """The items' parameters, or all the others."""
    frame, is_item = fit.parameters, fits.of_items(fit.parameters, fit.data.coding.items)
    frame = frame[(is_item == of_items) & ~frame["parameter"].isin(_SHOWN_ELSEWHERE)]
    # A reversed item's codes fall, and by their codes alone its thresholds would seem disordered.
    before = {
        (item.name, code): lower
        for item in fit.data.coding.items
        for lower, code in pairwise(item.codes)
    }
    rows = []
    for row in records(frame):
        step = row["category"]
        if row["parameter"] == "threshold" and (row["item"], step) in before:
            step = f"{before[row['item'], step]} → {step}"
        what = " ".join(filter(None, [row["parameter"], step]))
        column = ": ".join(filter(None, [row["item"], row["category"]]))
        labels = [row["item"], what] if of_items else [row["parameter"], column]
        values = [_precise(row[name], row["sd"]) for name in ("mean", "sd", "q2.5", "q97.5")]
        rows.append([*labels, *(values if row["sd"] else [values[0], "fixed", "", ""])])
    headings = ("Item", "Parameter") if of_items else ("Parameter", "")
    return page_table(
        "parameters.csv", (*headings, "Mean", "SD", "2.5%", "97.5%"), 2, rows, len(frame)
    )


def threshold_order(frame: pd.DataFrame) -> PageTable:
    """Of the items with two or more thresholds."""
    later = frame.dropna(subset="p_above_previous").sort_values("p_above_previous", kind="stable")
    weakest = later[later["p_ordered"] < 0.995].drop_duplicates("item").sort_index()
    rows = (
        [
            row["item"],
            row["category"],
            Cell(number(row["p_ordered"]), marked=row["p_ordered"] < 0.05),
        ]
        for row in records(weakest)
    )
    headings = "Item", "Threshold most in doubt", "P(ordered)"
    return page_table("thresholds.csv", headings, 2, rows, len(weakest))


def interval(row: Record, name: str, lower: str = "q2.5", upper: str = "q97.5") -> Cell:
    return Cell(number(row[name]), f"{number(row[lower])} to {number(row[upper])}")


def shifts(file: str, frame: pd.DataFrame, column: str) -> PageTable:
    """DIF, or the anchors' drift."""
    several, sloped = "level" in frame and frame["level"].nunique() > 1, "slope_ratio" in frame
    ratio = "slope_ratio", "slope_ratio_lower", "slope_ratio_upper"
    rows = (
        [
            Cell(row["item"], row["level"] if several else "", row["flagged"]),
            interval(row, column),
            number(row["effect_size"]),
            *([interval(row, *ratio), number(row["unsigned_effect_size"])] if sloped else []),
            Cell("flagged" if row["flagged"] else "", marked=row["flagged"]),
        ]
        for row in records(frame)
    )
    of_slopes = ("Slope ratio", "Unsigned") if sloped else ()
    return page_table(
        file, ("Item", column.capitalize(), "Effect size", *of_slopes, ""), 1, rows, len(frame)
    )


def traits(frame: pd.DataFrame) -> PageTable:
    headings = {
        "reliability": "Reliability",
        "reliability_alone": "From its own items",
        "reliability_ignoring_testlets": "If testlets are ignored",
        "prmse_subscore": "Explained by its subscore",
        "prmse_total": "By the total score",
    }
    names = [name for name in headings if name in frame]
    rows = (
        [row["trait"], number(row["items"], 0), *(number(row[name]) for name in names)]
        for row in records(frame.astype({"trait": str}))
    )
    return page_table("traits.csv", ("Trait", "Items", *map(headings.__getitem__, names)), 1, rows)


def whole_test_dif(frame: pd.DataFrame) -> PageTable:
    numbers = "effect_size", "unsigned_difference", "unsigned_effect_size"
    rows = (
        [
            Cell(
                ": ".join(filter(None, [row.get(TRAIT_NAME), row["level"]])), marked=row["flagged"]
            ),
            interval(row, "difference"),
            *(number(row[x]) for x in numbers),
        ]
        for row in records(frame)
    )
    headings = "Group", "Points lost", "Effect size", "Unsigned points", "Unsigned effect size"
    return page_table("test_dif.csv", headings, 1, rows, len(frame))


def item_values(frame: pd.DataFrame) -> PageTable:
    """As the field prints them, with each SD in brackets."""
    names = [str(name) for name in frame.filter(regex="^[abc]\\d*$") if frame[name].any()]

    def value(row: Record, name: str) -> Cell:
        sd = row[f"{name}_sd"]
        return Cell(number(row[name]), f"({number(sd)})" if sd > 0 else "")

    rows = (
        [
            row["item"],
            *(value(row, x) for x in names),
            number(row["proportion"]),
            number(row["item_rest"]),
        ]
        for row in records(frame)
    )
    return page_table(
        "items.csv", ("Item", *names, "Proportion", "Item-rest r"), 1, rows, len(frame)
    )


def categories(fit: Fit) -> PageTable:
    """The user's codes, with the items that share them."""
    sharing: dict[tuple[str, ...], list[str]] = {}
    for item in fit.data.coding.items:
        sharing.setdefault(item.codes, []).append(item.name)
    rows = [
        ["All items" if len(sharing) == 1 else ", ".join(names), " < ".join(codes)]
        for codes, names in sharing.items()
    ]
    return page_table("fit.json", ("Items", "Categories, from score 0 up"), 2, rows)


def ranking(comparison: Comparison) -> PageTable:
    rows = (
        [
            Cell(row["model"], comparison.standing(row["model"]), not row["trusted"]),
            *(number(row[name], 1) for name in ("elpd_loo", "elpd_diff", "elpd_diff_se")),
            number(row["weight"]),
        ]
        for row in records(comparison.table)
    )
    headings = "Model", "elpd_loo", "Difference", "SE", "Weight"
    return page_table("comparison.csv", headings, 1, rows, len(comparison.table))


def controls(frame: pd.DataFrame) -> PageTable:
    refitted = {CODING: "reversed", SLOPES: "with slopes", POPULATION: "flexible"}
    rows = []
    for row in records(frame):
        aside = refitted[row["control"]] if row["refitted"] else "as in the ranking"
        aside += "" if row["trusted"] else ", not trusted"
        numbers = (number(row[name], 1) for name in ("elpd_loo", "elpd_diff", "elpd_diff_se"))
        control = row["control"].capitalize() if row["winner"] else ""
        rows.append([control, row["model"], Cell(aside, marked=not row["trusted"]), *numbers])
    headings = "Control", "Model", "", "elpd_loo", "Difference", "SE"
    return page_table("controls.csv", headings, 3, rows)


def criteria(fits: Mapping[str, Fit]) -> PageTable:
    names = "elpd_loo", "p_loo", "waic", "dic", "aic", "bic"
    rows = [
        [
            label,
            number(fit.indices.n_parameters, 0),
            *(number(getattr(fit.indices, name), 1) for name in names),
            number(fit.indices.reliability),
        ]
        for label, fit in fits.items()
    ]
    headings = "Model", "Parameters", *names[:2], "WAIC", "DIC", "AIC", "BIC", "Reliability"
    return page_table("fit.json", headings, 1, rows)


def checks_by_model(fits: Mapping[str, Fit]) -> PageTable:
    summaries = {label: vars(fit.checks.summary) for label, fit in fits.items() if fit.checks}
    made = [x for x in _WHOLE_TEST if any(found[x[1]] is not None for found in summaries.values())]
    rows = [
        [
            label,
            f"{summary['items_flagged']:,} of {fits[label].data.items:,}",
            f"{summary['pairs_flagged']:,} of {summary['pairs_checked']:,}",
            number(summary["srmsr_corrected"], 3),
            *(_standing(summary, verdict) for _, verdict, *_ in made),
        ]
        for label, summary in summaries.items()
    ]
    headings = "Model", "Items flagged", "Pairs flagged", "SRMSR", *(title for title, *_ in made)
    return page_table("fit.json", headings, 1, rows)
