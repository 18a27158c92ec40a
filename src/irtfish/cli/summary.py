"""The short summary of a fit that the terminal shows."""

import math
import textwrap

import pandas as pd

from irtfish.analysis.criteria import DEVIANCES
from irtfish.cli.console import figure, paragraph, print_table, say
from irtfish.results.fit import Fit, Verdict, of_items
from irtfish.wording import counted, listed

_MOST_ITEMS = 40  # about a screenful
_LONGEST_FINDING, _CUT_SHORT = 440, " … (fit.json has the whole list)"  # five lines


def _interval_rows(rows: pd.DataFrame) -> list[list[str]]:
    return [
        [" ".join(filter(None, row[:3])), *(figure(value, 3) for value in row[3:])]
        for row in rows[["parameter", "item", "category", "mean", "sd", "q2.5", "q97.5"]].to_numpy()
    ]


def _estimates(fit: Fit) -> None:
    """One row for each item, and then the population."""
    parameters = fit.parameters[fit.parameters["parameter"] != "trait_shape"]  # A finding has it.
    if fit.raters is not None and len(fit.raters) > _MOST_ITEMS:
        parameters = parameters[parameters["parameter"] != "severity"]
    names = [item.name for item in fit.data.coding.items]
    is_item = of_items(parameters, fit.data.coding.items)
    shown = parameters[is_item & parameters["item"].isin(names[:_MOST_ITEMS])]
    headings = ("Parameter", "Mean", "SD", "2.5%", "97.5%")
    step = shown.groupby(["item", "parameter"]).cumcount()
    if len(shown) == shown["item"].nunique() or step.max() > 6:
        rows = pd.concat([shown[: 2 * _MOST_ITEMS], parameters[~is_item]])
        print_table(headings, _interval_rows(rows), 1)
    else:
        # Where all items share their codes, those name the steps.
        label = shown["category"]
        if shown.groupby(["parameter", step])["category"].nunique().max() > 1:
            label = ("#" + (step + 1).astype(str)).where(label != "", "")
        cells = shown.assign(
            column=(shown["parameter"] + " " + label).str.strip(),
            text=[f"{m:.2f} ({s:.2f})" for m, s in zip(shown["mean"], shown["sd"], strict=True)],
        )
        wide = cells.pivot(index="item", columns="column", values="text").fillna("")
        wide = wide.loc[cells["item"].unique(), cells["column"].unique()]
        print_table(["Item: mean (SD)", *wide.columns], wide.reset_index().to_numpy(), 1)
        if (~is_item).any():
            print_table(headings, _interval_rows(parameters[~is_item]), 1)
    if (hidden := is_item.sum() - len(shown)) > 0:
        say(f"... and {hidden:,} more in parameters.csv.\n")
    if fit.raters is not None and len(fit.raters) > _MOST_ITEMS:
        say("Each rater's severity is in raters.csv.\n")


def _reliability(fit: Fit) -> str:
    if fit.traits is None or len(fit.traits) == 1:
        return f"{fit.indices.reliability:.2f}"
    pairs = fit.traits[["trait", "reliability"]].to_numpy()
    return ", ".join(f"{value:.2f} ({name})" for name, value in pairs)


def _checks(fit: Fit) -> str:
    assert fit.checks
    summary, items = fit.checks.summary, fit.checks.item_fit
    flagged = items["item"][items["flagged"]]
    named = f" ({listed(flagged)})" if len(flagged) else ""
    parts = [
        f"{len(flagged)} of {len(items)} items flagged{named}",
        f"{summary.pairs_flagged:,} of {summary.pairs_checked:,} pairs",
    ]
    if fit.raters is not None:
        odd = fit.raters["rater"][fit.raters["flagged"]]
        named = f" ({listed(odd)})" if len(odd) else ""
        parts.append(f"{len(odd):,} of {len(fit.raters):,} raters{named}")
    if (share := fit.share_of_persons_flagged) is not None:
        parts.append(f"{share:.1%} of persons")
    sentences = [", ".join(parts) + "."]
    if summary.srmsr is not None:
        sentences.append(
            f"SRMSR {summary.srmsr:.3f}, or {summary.srmsr_corrected:.3f} without sampling error."
        )
    if summary.adaptive:
        sentences.append(
            "Earlier responses chose later items, so cancellation, the score distribution and the "
            "statistics of rest scores are not checked."
        )
    return " ".join(sentences)


def _computation(fit: Fit) -> str:
    diagnostics = fit.diagnostics
    parts = [
        f"{diagnostics.proposals or diagnostics.draws:,} draws",
        f"lowest ESS {figure(diagnostics.min_ess, 0)}",
    ]
    if fit.method == "nuts":
        parts += [
            f"highest R-hat {figure(diagnostics.max_r_hat, 3)}",
            counted(diagnostics.divergences or 0, "divergence"),
        ]
    else:
        parts += [f"Pareto k {figure(diagnostics.pareto_k)}"]
    method = "NUTS" if fit.method == "nuts" else "Importance sampling"
    return f"{method}: {', '.join(parts)}, grid error {diagnostics.grid_error:.1g}."


def show_verdict(verdict: Verdict, about: str = "") -> None:
    paragraph("Verdict", f"{about}{verdict.summary}")
    for number, fault in enumerate(verdict.faults, start=1):
        paragraph("", f"{number}. {fault.problem} {fault.remedy}", hanging=3)


def show_fit(fit: Fit, folder: str) -> None:
    data, indices = fit.data, fit.indices
    raters = "" if fit.raters is None else f"{counted(len(fit.raters), 'rater')}, "
    paragraph("Model", f"{fit.model}, the {fit.title}: {fit.formula}")
    paragraph(
        "Data",
        f"{counted(data.persons, 'person')}, {counted(data.items, 'item')}, "
        f"{raters}{counted(data.responses, 'response')} ({fit.share_missing:.1%} missing). "
        + " ".join(data.recodings),
    )
    _estimates(fit)
    paragraph(
        "Indices",
        f"elpd_loo {indices.elpd_loo:.1f} (SE {indices.elpd_loo_se:.1f}), "
        f"p_loo {indices.p_loo:.1f}, reliability {_reliability(fit)}",
    )
    paragraph(
        "",
        ", ".join(
            f"{n.upper()} {getattr(indices, n):.1f}"
            for n in DEVIANCES
            if math.isfinite(getattr(indices, n))
        ),
    )
    if fit.checks:
        paragraph("Checks", _checks(fit))
    if "design_effect" in fit.parameters:
        low, middle, high = fit.parameters["design_effect"].quantile([0, 0.5, 1])
        paragraph(
            "Design",
            f"Design effects run from {low:.1f} to {high:.1f}, with a median of {middle:.1f}.",
        )
    for finding in fit.findings:
        paragraph("Finding", textwrap.shorten(finding, _LONGEST_FINDING, placeholder=_CUT_SHORT))
    paragraph("Sampling", _computation(fit))
    trust = "The computation is trusted." if fit.trusted else "The computation is NOT TRUSTED."
    paragraph("Computation", " ".join([trust, *fit.problems]))
    show_verdict(fit.verdict)
    say(f"{'Results':<12}{folder}")
