"""Screen coded responses for reversed items, unscored answers and forms that nothing links."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri

from irtfish.core.arrays import Floats
from irtfish.core.patterns import Patterns
from irtfish.data.adaptation import is_adaptive
from irtfish.data.association import CentredScores, random_share
from irtfish.data.plan import CodingPlan
from irtfish.data.problems import Problems
from irtfish.data.screening import UNSCORED_REMEDY
from irtfish.wording import listed

# A share of a large file will do: 1,000 responses give a correlation to about 0.03.
_ENOUGH_RESPONSES, _ENOUGH_PER_ITEM = 500_000, 1000
_FALSE_ALARMS = 0.005  # for a whole file of unrelated items
_CLEARLY_NEGATIVE = -0.15  # In a large file, a merely useless item can be significantly below 0.


def screen_correlations(
    patterns: Patterns, plan: CodingPlan, curves_may_fall: bool, problems: Problems
) -> None:
    structure, names = patterns.structure, [scale.name for scale in plan.scales]
    if adaptive := is_adaptive(patterns):
        problems.notices.append(
            "Earlier responses appear to have chosen later items, as in an adaptive test. The "
            "estimates allow for that, but sum scores, item-rest correlations and alpha do not."
        )
    size = max(_ENOUGH_RESPONSES, _ENOUGH_PER_ITEM * structure.n_items)
    if patterns.chosen.nnz > 2 * size:
        patterns = random_share(patterns, size / patterns.chosen.nnz)
    scores = CentredScores.of(patterns, structure.category)
    directions = scores.directions()
    correlation, persons = (
        scores.levelled_item_rest() if adaptive else scores.item_rest(np.maximum(directions, 0))
    )
    # Fisher's z, in standard errors.
    z = np.arctanh(0.999 * correlation) * np.sqrt(np.maximum(persons - 3, 0))
    free = np.array([name not in plan.kept for name in names])

    if (
        free.mean() > 0.5
        and not (plan.key or plan.levels or adaptive)
        and _unscored(patterns, scores, directions)
    ):
        problems.add(
            "The data look like the options chosen in a multiple-choice test: persons agree in "
            "choosing each item's favourite code, but not in choosing high or low ones. "
            f"{UNSCORED_REMEDY}. If the codes are ordered after all, add --keep='*'."
        )
        problems.hopeless = True
        return

    binary = structure.n_categories == 2
    if binary.sum() == 1 and structure.n_items > 3 and np.isfinite(correlation).all():
        k = int(binary.argmax())
        upper = correlation[k] + 2 / np.sqrt(persons[k])
        if free[k] and abs(z[k]) < 2 and upper < np.median(correlation) / 2:
            problems.add(
                f"Column {names[k]} does not look like an item: it is the only one with two "
                f"values, and unrelated to the rest (r = {correlation[k]:.2f}). Leave it out "
                "with --exclude, or name it in --keep if it is one.",
                exclude=[names[k]],
            )

    negative = (correlation < _CLEARLY_NEGATIVE) & free
    against = negative & (z < ndtri(_FALSE_ALARMS / structure.n_items))
    doubtful = [names[k] for k in np.flatnonzero(negative & ~against & (z < -2))]
    # An adaptive test gives many items to a few similar persons, so chance would name some.
    if doubtful and not adaptive:
        problems.notices.append(
            f"Check the direction of {listed(doubtful)}: the correlation with the other items is "
            "negative, though it may be so by chance."
        )
    found = {names[k]: f"{names[k]} (r = {correlation[k]:.2f})" for k in np.flatnonzero(against)}
    if curves_may_fall:
        if found:
            problems.notices.append(f"Running against the other items: {listed(found.values())}.")
        return
    # A wrong key is a finding about the test, and reversing the item would not mend it.
    if miskeyed := [text for name, text in found.items() if name in plan.key]:
        problems.notices.append(f"Check the key: {listed(miskeyed)} ran against the other items.")
    if found := {name: text for name, text in found.items() if name not in plan.key}:
        _refuse_reversed(found, plan.reverse, problems)


def _unscored(patterns: Patterns, scores: CentredScores, directions: Floats) -> bool:
    """In raw multiple-choice data, the favourite option is mostly the right one."""
    structure = patterns.structure
    if structure.n_items < 5 or structure.n_categories.min() < 3 or patterns.n_persons < 100:
        return False
    favourite = np.array(
        [part.argmax() for part in np.split(patterns.totals, structure.first_row[1:])]
    )
    if len(set(favourite)) < 3:
        return False
    chose = CentredScores.of(
        patterns, (structure.category == favourite[structure.item]).astype(float)
    )
    by_favourite, persons = np.nan_to_num(chose.item_rest(np.ones(structure.n_items)))
    by_code = np.abs(np.nan_to_num(scores.item_rest(directions)[0]))
    # A favourite at either end of the codes looks the same both ways, so it tells nothing.
    inner = (favourite > 0) & (favourite < structure.n_categories - 1)
    margin = by_favourite[inner].mean() - by_code[inner].mean()
    return bool(margin > max(0.05, 3 / np.sqrt(persons[inner].sum() + 1)))


def _refuse_reversed(found: dict[str, str], already: Sequence[str], problems: Problems) -> None:
    subject, runs, them = ("Item", "runs", "it") if len(found) == 1 else ("Items", "run", "them")
    if both := [name for name in found if name in already]:
        remedy = f"Check --reverse, which has turned {listed(both)}"
    else:
        remedy = f"Turn {them} round with --reverse"
    problems.add_mended(
        f"{subject} {listed(found.values(), most=40)} {runs} against the other items. "
        f"{remedy}, leave {them} out with --exclude, or fit {them} unchanged with --keep.",
        reverse=tuple(name for name in dict.fromkeys([*already, *found]) if name not in both),
    )


def screen_links(
    patterns: Patterns,
    names: Sequence[str],
    anchors: Collection[str],
    declared: bool,
    problems: Problems,
) -> None:
    """Items fall into one set if a chain of persons joins them. Anchors are joined already."""
    structure, chosen = patterns.structure, patterns.chosen
    if patterns.answered.max() == structure.n_items:
        return
    item = structure.item.astype(np.int32)
    joined = np.zeros((structure.n_items, structure.n_items), dtype=bool)
    first_item = item[chosen.indices[chosen.indptr[:-1]]]
    joined[np.repeat(first_item, patterns.answered), item[chosen.indices]] = True
    fixed = np.flatnonzero([name in anchors for name in names])
    joined[fixed[:1], fixed] = True
    n_sets, set_of = connected_components(coo_array(joined), directed=False)
    if n_sets == 1:
        return
    sets = [
        f"({listed((names[k] for k in np.flatnonzero(set_of == s).tolist()), 6)})"
        for s in range(min(n_sets, 5))
    ]
    if n_sets > 5:
        sets.append("…")
    text = f"No person links these {n_sets:,} sets of items: {'; '.join(sets)}."
    if declared:
        problems.notices.append(f"{text} Their groups are taken to be equivalent.")
    else:
        problems.add_mended(
            f"{text} A harder set then looks the same as a weaker group. Fit each set alone with "
            "--items, or add --equivalent-groups if the forms were handed out at random.",
            equivalent_groups=True,
        )
