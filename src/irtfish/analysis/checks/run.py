"""Run every check on items, pairs and the whole test."""

from collections.abc import Sequence

import numpy as np

from irtfish.analysis.checks.cancellation import cancellation, curves_cross
from irtfish.analysis.checks.correlations import srmsr, srmsr_matters
from irtfish.analysis.checks.dimension import dimension
from irtfish.analysis.checks.groups import item_rest_correlations
from irtfish.analysis.checks.items import item_fit, observed_curves
from irtfish.analysis.checks.pairs import pair_fit
from irtfish.analysis.checks.plan import make_plan
from irtfish.analysis.checks.reference import LEVEL, interval, p_value, standard_deviation
from irtfish.analysis.checks.replication import recentred, replicate
from irtfish.analysis.checks.rest_scores import rest_scores, splits
from irtfish.analysis.checks.result import Checks, Summary
from irtfish.analysis.checks.scores import score_distribution
from irtfish.analysis.checks.sizes import LEAST_OVERSTATEMENT, LEAST_W, Size
from irtfish.analysis.checks.thinning import needed_points
from irtfish.core.arrays import Bools, Floats
from irtfish.core.dataset import Dataset
from irtfish.core.table import ProbabilityTable
from irtfish.data.adaptation import is_adaptive


def run_checks(
    table: ProbabilityTable,
    dataset: Dataset,
    names: Sequence[str],
    codes: Sequence[Sequence[str]],
    seed: int,
    generating: ProbabilityTable | None = None,
) -> Checks:
    """Compare the dataset with data replicated from the table.

    `names` has each item's name, and `codes` the user's code for each of its categories.
    `generating` is the table with the anchors' errors in it, where they have any. The replicates
    then come from that, so that they depart from the fixed values as far as sound anchors do.
    Under testlets it is the table that has them, and the other has the items' averaged curves.
    """
    rng = np.random.default_rng(seed)
    structure = table.structure
    points = needed_points(table, dataset)
    table = table.take_points(points)
    dependent = generating is not None and generating.structure.n_testlets > 0
    generating = generating.take_points(points) if generating and not dependent else generating
    plan = make_plan(table, dataset, rng, may_count=not dependent)
    replication = replicate(table, generating, plan, rng)

    item_rest = item_rest_correlations(replication.counts, structure)
    by_rest, rest_chi2 = rest_scores(replication, structure, names)
    by_split = splits(replication, structure, names, codes)
    scores, scores_w = score_distribution(replication.scores)
    unreproduced = srmsr(replication.correlations, replication.replicated_correlations)
    may_matter = srmsr_matters(unreproduced)
    conditions = cancellation(replication, structure, may_matter)
    if adaptive := is_adaptive(dataset.patterns):
        # All of these rest on the scores themselves, which the choice of items has bent.
        by_rest, by_split, scores, conditions = (
            frame[:0] for frame in (by_rest, by_split, scores, conditions)
        )
        item_rest = rest_chi2 = np.full_like(item_rest, np.nan)
        replication, scores_w, unreproduced = recentred(replication), *[Size.undefined()] * 2

    residuals, shared = replication.residuals, dimension(replication, plan.pairs)
    items = item_fit(replication, table, item_rest, rest_chi2, names).assign(cluster=shared.cluster)
    pairs = pair_fit(residuals.q3, plan.pairs, names)
    by_condition = conditions.set_index("condition").reindex(["single", "double"])
    single_p, double_p = by_condition["p_value"]
    single_fails, double_fails = by_condition["flagged"]
    eigenvalue_lower, eigenvalue_upper = interval(shared.eigenvalues[1:])
    eigenvalue_p = float(p_value(shared.eigenvalues))
    overstated, overstated_from, overstated_to = shared.overstatement
    unused = 1 - plan.n_persons / dataset.patterns.n_persons

    summary = Summary(
        replicates=len(shared.eigenvalues) - 1,
        persons=dataset.patterns.n_persons,
        persons_used=plan.n_rated or plan.n_persons,
        infit_subsampling_error=_subsampling_error(residuals.infit, unused),
        q3_subsampling_error=_subsampling_error(residuals.q3, unused),
        items_flagged=int(items["flagged"].sum()),
        pairs_checked=len(pairs),
        pairs_flagged=int(pairs["flagged"].sum()),
        pairs_left_out=plan.pairs.left_out,
        unidimensional=_passes(eigenvalue_p, overstated >= LEAST_OVERSTATEMENT),
        eigenvalue=_number(shared.eigenvalues[0]),
        eigenvalue_lower=_number(eigenvalue_lower),
        eigenvalue_upper=_number(eigenvalue_upper),
        unidimensional_p_value=_number(eigenvalue_p),
        single_cancellation=_passes(single_p, single_fails),
        single_cancellation_p_value=_number(single_p),
        double_cancellation=_passes(double_p, double_fails),
        double_cancellation_p_value=_number(double_p),
        curves_cross=curves_cross(replication, structure),
        score_distribution_fits=_passes(
            scores_w.p_value, scores_w.p_value <= LEVEL and scores_w.corrected >= LEAST_W
        ),
        score_distribution_p_value=_number(scores_w.p_value),
        adaptive=adaptive,
        correlations_fit=_passes(
            unreproduced.p_value, may_matter and unreproduced.p_value <= LEVEL
        ),
        correlations_p_value=_number(unreproduced.p_value),
        reliability_overstated=_number(overstated),
        reliability_overstated_from=_number(overstated_from),
        reliability_overstated_to=_number(overstated_to),
        **{name: _number(x) for name, x in unreproduced.columns("srmsr").items()},
        **{name: _number(x) for name, x in scores_w.columns("score_w").items()},
    )
    return Checks(
        item_fit=items,
        pair_fit=pairs,
        rest_scores=by_rest,
        observed_curves=observed_curves(replication, table, names),
        score_distribution=scores,
        cancellation=conditions,
        splits=by_split,
        summary=summary,
    )


def _subsampling_error(stack: Floats, unused: float) -> float | None:
    """The median sampling error of a statistic, less the part that the whole sample shares."""
    if not unused:
        return 0.0
    errors = standard_deviation(stack[1:])
    errors = errors[np.isfinite(errors)]
    return float(np.median(errors) * np.sqrt(unused)) if len(errors) else None


def _number(value: float | Floats) -> float | None:
    return float(value) if np.isfinite(value) else None


def _passes(p: float | Floats, fails: bool | Bools) -> bool | None:
    """None where there was no test."""
    return not fails if np.isfinite(p) else None
