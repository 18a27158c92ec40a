"""Folders of format 1: bring their contents up to date, and see that their files belong together.

Their record has no digests. So its indices vouch for the arrays and the draws, and the draws for
the estimates.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from irtfish.analysis.checks.result import Checks
from irtfish.data.options import DESIGN_READING
from irtfish.results.fit import UNCHECKED, Fault, Fit, Verdict, coordinate
from irtfish.scoring.posteriors import reliability
from irtfish.wording import counted, listed

# Whether a file agrees, with its name. Each check may rely on those before it.
Verdicts = Iterator[tuple[str, bool]]
# Relative. The record and the arrays hold every digit, and the tables six.
_EXACT, _ROUNDED = 1e-10, 1e-5
_TESTS = {
    "unidimensional": "the number of dimensions",
    "single_cancellation": "single cancellation",
    "double_cancellation": "double cancellation",
    "score_distribution_fits": "the score distribution",
}


def _verdict(checks: dict[str, Any] | None) -> dict[str, Any]:
    """These folders have no effect sizes, so all that can be said is which tests failed."""
    if not checks:
        return asdict(UNCHECKED)
    failed = [text for name, text in _TESTS.items() if checks[name] is False]
    counts = {noun: checks[f"{noun}s_flagged"] for noun in ("item", "pair")}
    failed += [counted(n, noun) for noun, n in counts.items() if n]
    if not failed:
        return asdict(Verdict(True, "The checks find no misfit."))
    problem = f"The checks find misfit in {listed(failed)}, but it may be too small to matter."
    fault = Fault("unsized", problem, "Fit the model again to see its size.")
    return asdict(Verdict(False, "An earlier version judged this fit by p-values alone.", (fault,)))


def migrated_record(record: dict[str, Any]) -> dict[str, Any]:
    """As it would be written now, but with no digests to check its files by."""
    diagnostics, options = record["diagnostics"], record["run"]["options"]
    # A record that does not count the proposals has a draw for each.
    weighed = diagnostics["draws"] if record["method"] == "importance" else None
    diagnostics.setdefault("proposals", weighed)
    if options["priors"] == "default":
        options["priors"] = "wide"
    options |= {"exact_anchors": bool(options["anchor"]), "population": "normal"}
    options |= {"guessing": [], "thresholds": "free", "scaling": 1.0, "trait": [], "testlet": []}
    options |= dict.fromkeys([*DESIGN_READING, "rater"]) | {"item_covariates": []}
    record["scale"] |= {"origin": 0.0, "unit": 1.0, "sets": {}}
    record["checks_by_trait"] = {}
    return record | {"sha256": None, "linking": None, "verdict": _verdict(record["checks"])}


def migrated_arrays(stored: Mapping[str, Any]) -> dict[str, Any]:
    """With the population's density, which in this format is always normal and is not stored."""
    arrays = dict(stored)
    for which in ("table", "curves"):
        sd = arrays[f"{which}_trait_sd"][:, :, None]
        differences = np.pad(
            arrays[f"{which}_coefficients"][:, : sd.shape[1] - 1], ((0, 0), (1, 0))
        )
        mean = arrays[f"{which}_trait_mean"][:, None] + differences
        z = (arrays[f"{which}_points"] - mean[:, :, None]) / sd
        arrays |= {f"{which}_log_density": -(z**2) / 2, f"{which}_tilt": z / sd}
        arrays |= {f"{which}_normal_sd": sd[:, :, 0], f"{which}_amplitude": np.zeros((len(sd), 0))}
    return arrays


def _same(found: ArrayLike, expected: ArrayLike, tolerance: float = _ROUNDED) -> bool:
    return np.shape(found) == np.shape(expected) and np.allclose(
        found, expected, rtol=tolerance, atol=1e-12, equal_nan=True
    )


def _is_complete(fit: Fit) -> bool:
    return fit.data.responses == fit.data.persons * fit.data.items


def _arrays(fit: Fit) -> Verdicts:
    design, elpd, counts = fit.scale.design, fit.pointwise.elpd, fit.pointwise.counts
    for table in (fit.table, fit.curves):
        n_terms, n_groups = (
            table.population.coefficients.shape[1],
            table.population.trait_sd.shape[1],
        )
        shape = *table.log_prob.shape[2:], n_terms, n_groups
        expected = table.structure.n_rows, len(table.points), len(design.terms), len(design.groups)
        yield "arrays.npz", shape == expected
    yield "arrays.npz", fit.table.n_draws >= fit.diagnostics.person_draws
    yield "arrays.npz", counts.sum() == fit.data.persons
    if np.isfinite(fit.indices.elpd_loo):
        yield "arrays.npz", _same(counts @ elpd, fit.indices.elpd_loo, _EXACT)
    n_curve_sets = fit.table.n_curve_sets
    yield (
        "information.csv",
        _same(fit.information["trait"], np.tile(fit.table.points, n_curve_sets)),
    )


def _means(frame: pd.DataFrame, category: str, mean: str) -> dict[str, float]:
    """By the labels that posterior.nc uses."""
    labels = [coordinate(*parts) for parts in frame[["item", category]].to_numpy()]
    return dict(zip(labels, frame[mean], strict=True))


def _estimates(fit: Fit) -> Verdicts:
    log_lik = fit.posterior["sample_stats"]["log_lik"].to_numpy()
    dic = 2 * fit.indices.log_lik - 4 * log_lik.mean()
    yield "posterior.nc", log_lik.size == fit.diagnostics.draws
    if np.isfinite(fit.indices.dic):
        yield "posterior.nc", _same(dic, fit.indices.dic, _EXACT)
    for name, draws in fit.posterior["posterior"].data_vars.items():
        means = np.atleast_1d(draws.to_numpy().mean(axis=(0, 1)))
        labels = draws[draws.dims[2]].to_numpy() if draws.ndim > 2 else [""]
        if name == "dif" and fit.dif is not None:
            file, stated = "dif.csv", _means(fit.dif, "level", "difference")
            # An item that a group never answered has a row, but no estimate.
            means[[np.isnan(stated.get(label, 0)) for label in labels]] = np.nan
        else:
            rows = fit.parameters[fit.parameters["parameter"] == name]
            file, stated = "parameters.csv", _means(rows, "category", "mean")
        yield file, _same([stated.get(label, np.inf) for label in labels], means)
        if name == "threshold" and fit.thresholds is not None:
            yield "thresholds.csv", len(fit.thresholds) == len(labels)


def _anchored(fit: Fit) -> Verdicts:
    """Anchored values have no draws, but each item or each step must have its row."""
    structure, names = fit.table.structure, [item.name for item in fit.data.coding.items]
    for _, rows in fit.parameters[fit.parameters["item"].isin(names)].groupby("parameter"):
        if (rows["sd"] == 0).any():
            yield (
                "parameters.csv",
                len(rows) in (structure.n_items, structure.n_rows - structure.n_items),
            )
    if fit.anchors is not None and _is_complete(fit):
        estimated = set(fit.parameters["item"][fit.parameters["sd"] > 0])
        yield "anchors.csv", set(fit.anchors["item"]) >= set(names) - estimated


def _persons(fit: Fit) -> Verdicts:
    scored = fit.persons[fit.persons["mean"].notna()]
    counts = np.asarray(scored.get("count", np.ones(len(scored), dtype=int)))
    totals = counts.sum(), counts @ scored["answered"]
    yield "persons.csv", totals == (fit.data.persons, fit.data.responses)
    if not fit.scale.ratio:  # The reliability is that of the trait on the additive scale.
        found = reliability(scored["mean"].to_numpy(), scored["sd"].to_numpy(), counts)
        yield "persons.csv", abs(found - fit.indices.reliability) < 1e-3


def _checks(fit: Fit, checks: Checks) -> Verdicts:
    summary, items, pairs = checks.summary, checks.item_fit, checks.pair_fit
    yield "item_fit.csv", sorted(items["item"]) == sorted(i.name for i in fit.data.coding.items)
    yield "item_fit.csv", items["flagged"].sum() == summary.items_flagged
    yield "pair_fit.csv", len(pairs) == summary.pairs_checked
    yield "pair_fit.csv", pairs["flagged"].sum() == summary.pairs_flagged
    if _is_complete(fit):
        categories = fit.table.structure.n_categories
        persons, splits = checks.rest_scores["persons"].sum(), checks.splits
        yield "rest_scores.csv", persons == summary.persons_used * len(categories)
        persons = splits["persons"][splits["split"] == "cumulative"].sum()
        yield "splits.csv", persons == summary.persons_used * (categories[categories > 2] - 1).sum()
    observed = checks.score_distribution["observed"]
    yield "score_distribution.csv", observed.sum() == summary.persons_used
    p_values = summary.single_cancellation_p_value, summary.double_cancellation_p_value
    stated = checks.cancellation["p_value"].dropna().to_numpy(float)
    yield "cancellation.csv", _same(stated, [p for p in p_values if p is not None])


def disagreeing_files(fit: Fit) -> Iterator[str]:
    """Among those that were read."""
    parts = [_arrays(fit)]
    if fit.posterior.children:
        parts.append(_estimates(fit))
    parts.append(_anchored(fit))
    if len(fit.persons.columns):
        parts.append(_persons(fit))
    if fit.checks:
        parts.append(_checks(fit, fit.checks))
    return (name for verdicts in parts for name, agrees in verdicts if not agrees)
