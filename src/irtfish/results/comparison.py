"""The Comparison object: fits of the same data, ranked, with the verdict."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from irtfish import models
from irtfish.analysis.criteria import DEVIANCES
from irtfish.analysis.ranking import aligned, stacking_weights
from irtfish.errors import InputError
from irtfish.options import FORM_OPTIONS
from irtfish.results.fit import Fit
from irtfish.wording import counted, listed

if TYPE_CHECKING:
    from irtfish.results.conclusion import Conclusion

# A model is ruled out when it trails by more than this many errors, and by more than LEAST_LEAD:
# the standard error of a very small difference is itself unreliable.
ERRORS, LEAST_LEAD = 2, 4
_INDICES = ("elpd_loo_se", "p_loo", "loo_high_pareto_k", *DEVIANCES)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Several models, fitted to one data set. docs/comparison.md explains the table's columns."""

    table: pd.DataFrame  # best first, and then the models that failed
    fits: dict[str, Fit]  # by label, in the table's order
    failures: dict[str, str]  # by label, why there is no fit
    contenders: tuple[str, ...]  # the best trusted model, and those that the data do not rule out
    verdict: str
    controls: pd.DataFrame | None = None  # None unless they were fitted

    @cached_property
    def conclusion(self) -> "Conclusion":
        """What the ranking and its controls show about the trait's scale."""
        from irtfish.results.conclusion import conclusion_of  # which builds on this module

        return conclusion_of(self)

    @property
    def chosen(self) -> str | None:
        """The best trusted model, if there is one. `decisive` says whether its lead is clear."""
        return self.contenders[0] if self.contenders else None

    @property
    def decisive(self) -> bool:
        """Whether the chosen model had trusted rivals, and the data rule them all out."""
        return len(self.contenders) == 1 and len(candidates(self.table)) > 1

    @property
    def trusted(self) -> bool:
        """A model that failed, or whose fit is not trusted, might have been the best."""
        return not self.failures and all(fit.trusted for fit in self.fits.values())

    def standing(self, label: str) -> str:
        """A word or two on where a model stands, or none if it is simply ruled out."""
        if label in self.failures:
            return "failed"
        if not self.fits[label].trusted:
            return "not trusted"
        if label in self.contenders:
            best = "chosen" if self.decisive else "best guess"
            return best if label == self.chosen else "not ruled out"
        twin = self.table.set_index("model")["same_as"][label]
        return f"same as {twin}" if twin else ""

    def __repr__(self) -> str:
        return f"<Comparison of {counted(len(self.table), 'model')}. {self.verdict}>"


def candidates(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the models that can be chosen: a trusted one for each likelihood."""
    return table[table["trusted"] & (table["same_as"] == "")]


def clear_margin(rows: pd.DataFrame) -> "pd.Series[float]":
    """For each row, the least difference in elpd_loo that rules a model out."""
    error = (rows["elpd_diff_se"] ** 2 + rows["elpd_diff_mcse"] ** 2) ** 0.5
    return (ERRORS * error).clip(lower=LEAST_LEAD)


def built_in(fit: Fit) -> models.Model | None:
    """The fit's model, unless it came from a user's file, which may have any name."""
    return next((m for m in models.MODELS if m.name == fit.run.options["model"]), None)


def _canonical_name(fit: Fit) -> str:
    model = built_in(fit)
    if model is None:
        return str(fit.run.options["model"])
    if model.ordinal and not fit.table.structure.is_ordinal:
        return models.default(ordinal=False).name
    return model.same_likelihood_as or model.name


def _one_likelihood(a: Fit, b: Fit) -> bool:
    def recipe(fit: Fit) -> list[Any]:
        names = [*FORM_OPTIONS, "priors", "population", "dif", "anchor", "scaling"]
        names += ["rater", "item_covariates"]
        return [
            _canonical_name(fit),
            fit.scale.design,
            fit.scale.sets,
            *(fit.run.options.get(n) or None for n in names),
        ]

    # A user's file, anchors, a codebook and person columns can change while their names stay.
    of_files = "anchor", "guessing", "rater", "item_covariates"
    from_files = any(map(a.run.options.get, of_files)) or a.scale.design.terms
    names_suffice = built_in(a) and not from_files
    agree = math.isclose(a.indices.log_lik, b.indices.log_lik, abs_tol=0.1)
    return recipe(a) == recipe(b) and bool(names_suffice or agree)


def _representatives(fits: Mapping[str, Fit]) -> dict[str, str]:
    """For each label, the trusted fit that speaks for its likelihood, or else itself."""
    trusted = [label for label, fit in fits.items() if fit.trusted]
    trusted.sort(key=lambda label: fits[label].model != _canonical_name(fits[label]))
    found = {label: label for label in fits}
    for n, label in enumerate(trusted):
        twins = (found[x] for x in trusted[:n] if _one_likelihood(fits[x], fits[label]))
        found[label] = next(twins, label)
    return found


def _refuse_different_data(fits: Mapping[str, Fit]) -> None:
    def described(label: str) -> str:
        data = fits[label].data
        size = f"{counted(data.persons, 'person')}, {counted(data.items, 'item')}"
        return f"{label} ({', '.join(filter(None, [data.source, size]))})"

    first, *others = fits
    for label in others:
        if fits[label].data.hash != fits[first].data.hash:
            raise InputError(
                f"{described(first)} and {described(label)} were fitted to different data, so "
                "their criteria cannot be compared. Fit them to the same responses, with the same "
                "item names, coding and design, or repeat --model in one `irtfish fit`."
            )


def _ranked(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """A row for each fit, indexed by label. Differences are from the best trusted model."""
    speaker = _representatives(fits)
    distinct = [label for label in fits if speaker[label] == label]
    distinct.sort(key=lambda label: -np.nan_to_num(fits[label].indices.elpd_loo, nan=-np.inf))
    leaders = [fits[label] for label in distinct]
    elpd, counts = aligned(
        [f.pointwise.elpd for f in leaders], [f.pointwise.counts for f in leaders]
    )
    trusted = np.array([fit.trusted for fit in leaders])
    best = int(trusted.argmax())
    weights, weight = np.zeros(len(leaders)), leaders[0].pointwise.weight
    if trusted.any():
        weights[trusted] = stacking_weights(elpd[trusted], counts if weight is None else weight)
    rows = {}
    for n, leader in enumerate(distinct):
        errors = leaders[n].indices.elpd_loo_mcse, leaders[best].indices.elpd_loo_mcse
        difference = leaders[n].indices.elpd_loo - leaders[best].indices.elpd_loo
        paired = leaders[n].pointwise.less(leaders[best].pointwise).standard_error
        for label in [leader, *(x for x in fits if x != leader and speaker[x] == leader)]:
            rows[label] = {
                "elpd_loo": fits[label].indices.elpd_loo,
                "elpd_diff": difference,
                "elpd_diff_se": paired,
                "weight": round(weights[n], 6) if label == leader else 0.0,
                "trusted": fits[label].trusted,
                "elpd_diff_mcse": 0.0 if n == best else math.hypot(*errors),
                "same_as": "" if label == leader else leader,
                **{name: getattr(fits[label].indices, name) for name in _INDICES},
                "problem": " ".join(fits[label].problems),
            }
    return pd.DataFrame.from_dict(rows, orient="index")


def _lead(row: Any) -> str:
    errors = f"SE {row.elpd_diff_se:,.1f}"
    if row.elpd_diff_mcse > row.elpd_diff_se / 4:
        errors += f", Monte Carlo error {row.elpd_diff_mcse:.1f}"
    return f"{-row.elpd_diff:,.1f} in elpd_loo ({errors})"


def _choice(rivals: pd.DataFrame, contenders: tuple[str, ...]) -> str:
    if not contenders:
        return "No model is chosen, as no fit is trusted."
    best = contenders[0]
    if len(rivals) == 1:
        return f"{best} is the best guess only in that it has no trusted rival."
    if len(contenders) == 1:
        return (
            f"{best} is chosen: it predicts left-out persons better than the next model, "
            f"{rivals.index[1]}, by {_lead(rivals.iloc[1])}."
        )
    return (
        f"{best} is the best guess, but the data cannot tell it from {listed(contenders[1:])}: it "
        f"leads {contenders[1]} by only {_lead(rivals.loc[contenders[1]])}."
    )


def _caveats(ranked: pd.DataFrame, failures: Mapping[str, str]) -> list[str]:
    found = [
        f"{listed([leader, *twins.index])} have one likelihood, and count as one model."
        for leader, twins in ranked.groupby("same_as", sort=False)
        if leader
    ]
    doubted = list(ranked.index[~ranked["trusted"]])
    if len(doubted) < len(ranked):
        if ranked.index[0] in doubted:
            found.append(
                f"{doubted.pop(0)} ranks first, but its computation is not trusted, so it cannot "
                "be chosen."
            )
        if doubted:
            found.append(f"The computation of {listed(doubted)} is not trusted.")
    if shaky := list(ranked.index[ranked["trusted"] & (ranked["loo_high_pareto_k"] > 0)]):
        found.append(f"Some persons' leave-one-out terms are unreliable under {listed(shaky)}.")
    if failures:
        found.append(f"{listed(failures)} could not be fitted.")
    return found


def rank(fits: Mapping[str, Fit], failures: Mapping[str, str] | None = None) -> Comparison:
    """Compare one or more fits of the same data, given by label."""
    _refuse_different_data(fits)
    failures, ranked = dict(failures or {}), _ranked(fits)
    rivals = candidates(ranked)
    ruled_out = -rivals["elpd_diff"] > clear_margin(rivals)
    contenders, beaten = tuple(rivals.index[~ruled_out]), rivals.index[ruled_out]
    verdict = " ".join([_choice(rivals, contenders), *_caveats(ranked, failures)])

    rows = ranked.to_dict(orient="index")
    for label, reason in failures.items():
        rows[label] = {"weight": 0.0, "trusted": False, "same_as": "", "problem": reason}
    table = pd.DataFrame([{"model": label, **row} for label, row in rows.items()])
    table.insert(6, "chosen", table["model"].isin(contenders[:1]))
    table.insert(7, "ruled_out", table["model"].isin(beaten) | table["same_as"].isin(beaten))
    ordered = {label: fits[label] for label in ranked.index}
    return Comparison(table, ordered, failures, contenders, verdict)
