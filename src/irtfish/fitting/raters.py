"""What a fit says of its raters: raters.csv, the findings, and the faults."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc, ndtri

from irtfish.analysis.checks.reference import LEVEL
from irtfish.analysis.checks.sizes import FEWEST_ENDS, USUAL_INFIT
from irtfish.analysis.rater_fit import CENTRAL, ERRATIC, rater_fit, subsets
from irtfish.analysis.rating_dependence import RatingDependence, rating_dependence
from irtfish.core.arrays import Ints
from irtfish.core.dataset import Dataset
from irtfish.core.names import SEVERITY
from irtfish.core.ratings import Ratings
from irtfish.core.table import ProbabilityTable
from irtfish.data.coded import Item
from irtfish.fitting.estimates import LabelledDraws, summary
from irtfish.results.fit import Fault
from irtfish.scoring.fair_averages import code_values
from irtfish.wording import listed

_FEWEST_ALIKE = 10  # ratings. Fewer may all be at one end by chance, and the prior keeps them near.
_MOST_NAMED = 10  # raters.csv has the rest.


@dataclass(frozen=True)
class RaterResults:
    """All are empty without raters."""

    table: pd.DataFrame | None = None  # raters.csv
    dependence: RatingDependence | None = None
    findings: tuple[str, ...] = ()


def rater_results(
    variables: Mapping[str, LabelledDraws],
    items: Sequence[Item],
    table: ProbabilityTable,
    dataset: Dataset,
    checked: Dataset | None,
    reliability: float,
    rng: np.random.Generator,
) -> RaterResults:
    """`checked` has the persons on whom fit is judged, if it is. `reliability` is the model's."""
    if not isinstance(ratings := dataset.patterns, Ratings):
        return RaterResults()
    by_persons, by_items, by_both = subsets(ratings)
    raters = _described(variables[SEVERITY], ratings, items).assign(subset=by_both)
    if checked:
        raters = raters.join(rater_fit(table, checked))
    dependence = rating_dependence(table, dataset, reliability, rng)
    findings = (
        *_of_links(by_persons, by_items, raters["rater"]),
        *_of_extremes(ratings, raters),
        _of_dependence(dependence, len(items)),
    )
    return RaterResults(raters, dependence, findings)


def _described(severity: LabelledDraws, ratings: Ratings, items: Sequence[Item]) -> pd.DataFrame:
    sheets, counts = ratings.sheets, np.repeat(ratings.counts, ratings.answered)
    given, points = (
        np.bincount(ratings.raters, counts * x) for x in (1, code_values(items)[ratings.rows])
    )
    estimates = summary(severity).rename(columns={"item": "rater", "mean": "severity"})
    return estimates[["rater", "severity", "sd", "q2.5", "q97.5"]].assign(
        persons=np.bincount(sheets.rater, sheets.patterns.counts).astype(np.int64),
        ratings=given.astype(np.int64),
        observed_average=points / given,
    )


def _of_links(by_persons: Ints, by_items: Ints, names: "pd.Series[str]") -> Iterator[str]:
    def apart(labels: Ints) -> str:
        sets = [f"({listed(x, _MOST_NAMED)})" for _, x in names.groupby(labels)]
        return listed(sets[1:], _MOST_NAMED, 1000)

    consequence = (
        "A severe rater then looks the same as weak candidates, so their severities and their "
        "persons' scores are right only if the work was handed out at random."
    )
    if by_persons.max() == len(names):
        yield f"No person was rated by two raters, so nothing links any of them. {consequence}"
    elif by_persons.max() > 1:
        yield f"No chain of persons links {apart(by_persons)} to the other raters. {consequence}"
    if by_items.max() > 1:
        yield (
            f"No item in common links {apart(by_items)} to the other raters. A severe rater then "
            "looks the same as a hard item, so the prior sets the differences between those sets' "
            "severities, and between their items."
        )


def _of_extremes(ratings: Ratings, raters: pd.DataFrame) -> Iterator[str]:
    structure = ratings.structure
    share = (structure.category / (structure.n_categories[structure.item] - 1))[ratings.rows]
    mean = np.bincount(ratings.raters, share) / np.bincount(ratings.raters)
    extreme = raters["rater"][np.isin(mean, [0, 1]) & (raters["ratings"] >= _FEWEST_ALIKE)]
    if len(extreme):
        yield (
            f"All the ratings of {listed(extreme, _MOST_NAMED)} are at one end of the scale, so "
            "the data set no limit to that severity. As the severities sum to 0, it moves all the "
            "others, the items and the fair averages. Consider leaving those rows out."
        )


def _of_dependence(found: RatingDependence, n_items: int) -> str:
    if found.work_sd is None and found.halo_sd is None:
        if n_items == 1:
            return (
                "With one item, the reliability is that of the ratings of this piece of work. It "
                "does not say how the persons would do on another."
            )
        return (
            "Too few persons have several ratings from each of two raters to show how far a "
            "rater's impression carries over from item to item. The reliability takes that for "
            "part of the trait."
        )
    effects = {
        "what two raters see alike in one item": found.work_sd,
        "one rater's impression of a person (halo)": found.halo_sd,
    }
    sizes = listed((f"{sd:.2f} for {x}" for x, sd in effects.items() if sd is not None), 2, 200)
    return (
        f"The reliability of {found.reliability:.2f} (95% interval {found.reliability_lower:.2f} "
        f"to {found.reliability_upper:.2f}) allows for dependence between a person's ratings, and "
        f"would be {found.reliability_if_independent:.2f} without. On the trait's scale, the SD is "
        f"{sizes}. In persons.csv, sd_corrected is therefore {found.sd_factor:.2f} times sd."
    )


def _beyond_chance(z: Sequence[float], n_raters: int) -> bool:
    """Whether so many flags, or one so strong, are more than chance gives among these raters."""
    too_many = bdtrc(len(z) - 1, n_raters, LEVEL / 2) <= LEVEL / 2
    return bool(too_many or np.abs(z).max() > ndtri(1 - LEVEL / 2 / n_raters))


def rater_faults(raters: pd.DataFrame | None) -> Iterator[tuple[float, Fault]]:
    """Each with its size, as a multiple of the least that matters."""
    if raters is None or "reason" not in raters:
        return
    remedy = "Review their work, and fit again without their rows to see what they change."
    erratic, central = (raters[raters["reason"].str.contains(x)] for x in (ERRATIC, CENTRAL))

    def named(found: pd.DataFrame, doing: str) -> str:
        if len(found) == 1:
            return f"Rater {listed(found['rater'])} is {doing}, with"
        share, names = f"{len(found):,} of {len(raters):,}", listed(found["rater"], 5)
        return f"Raters {names} ({share}) are {doing}. The first has"

    if len(erratic) and _beyond_chance(erratic["infit_z"].tolist(), len(raters)):
        erratic = erratic.sort_values("infit_z", ascending=False, kind="stable")
        infit = erratic["infit"].iloc[0]
        problem = f"{named(erratic, 'erratic')} an infit of {infit:.2f}."
        yield (infit - 1) / (USUAL_INFIT[1] - 1), Fault("erratic_raters", problem, remedy)
    if len(central) and _beyond_chance(central["ends_z"].tolist(), len(raters)):
        central = central.sort_values("ends_z", kind="stable")
        ends, expected = central[["ends", "ends_expected"]].iloc[0]
        problem = (
            f"{named(central, 'avoiding the ends of the scale')} {ends:.0%} "
            f"of the ratings there, where the model expects {expected:.0%}."
        )
        yield (1 - ends / expected) / (1 - FEWEST_ENDS), Fault("central_raters", problem, remedy)
