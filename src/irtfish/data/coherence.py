"""Screen coded responses for reversed items, unscored answers and forms that nothing links."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.special import ndtri

from irtfish.core.arrays import Bools, Floats
from irtfish.core.patterns import Patterns
from irtfish.core.ratings import without_persons
from irtfish.data.adaptation import is_adaptive
from irtfish.data.association import CentredScores, random_share
from irtfish.data.cells import plain
from irtfish.data.clusters import find_clusters
from irtfish.data.impostors import derived_columns, false_ends
from irtfish.data.plan import CodingPlan
from irtfish.data.problems import Problems
from irtfish.data.roles import abridged
from irtfish.data.screening import UNSCORED_REMEDY
from irtfish.data.strays import as_missing
from irtfish.wording import listed

# A share of a large file will do: 1,000 responses give a correlation to about 0.03.
_ENOUGH_RESPONSES, _ENOUGH_PER_ITEM = 500_000, 1000
_FALSE_ALARMS = 0.005  # for a whole file of unrelated items
_CLEARLY_NEGATIVE = -0.15  # In a large file, a merely useless item can be significantly below 0.
_NEGLIGIBLE = 0.1  # Background such as education correlates this much with many a scale.


def screen_correlations(
    patterns: Patterns, plan: CodingPlan, curves_may_fall: bool, one_trait: bool, problems: Problems
) -> None:
    """With `one_trait`, scales that run against each other are refused, and not just named."""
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
    free = np.array([name not in plan.kept for name in names])
    if not (plan.levels or adaptive) and _unscored(patterns, scores, directions, plan):
        problems.add(
            "The data look like the options chosen in a multiple-choice test: persons agree in "
            "choosing each item's favourite code, but not in choosing high or low ones. "
            f"{UNSCORED_REMEDY}. If the codes are ordered after all, add --keep='*'."
        )
        problems.hopeless = True
        return
    # What these two find distorts the correlations, which therefore wait for the mended options.
    if derived := [names[k] for k in derived_columns(patterns) if free[k]]:
        problems.add(
            f"The sum of the other items decides {listed(derived)} without exception, as it does "
            "a pass mark or a grade. Leave such a column out with --exclude, or name it in --keep "
            "if it is an item.",
            exclude=derived,
        )
        return
    clusters = [] if adaptive else find_clusters(scores)
    if not (plan.levels or adaptive) and _refuse_false_ends(
        patterns, plan, clusters or [directions], free, problems
    ):
        return

    correlation, persons = (
        scores.levelled_item_rest() if adaptive else scores.item_rest(np.maximum(directions, 0))
    )
    opposed = _against(correlation, persons) & free
    for cluster in clusters:  # An item is judged within its scale.
        members = cluster != 0
        within, behind = scores.item_rest(np.maximum(cluster, 0))
        correlation[members], persons[members] = within[members], behind[members]
    z = _fisher_z(correlation, persons)
    against = _against(correlation, persons) & free
    if clusters:
        refuse = one_trait and not curves_may_fall and (opposed & ~against).sum() > 1
        # Which scales oppose each other is known only once their items run the same way.
        _report_clusters(clusters, names, one_trait, bool(refuse and not against.any()), problems)

    sizes = structure.n_categories
    odd = sizes != np.bincount(sizes).argmax()
    if (sizes == 2).sum() == 1:
        odd = (sizes == 2) | (odd & (odd.sum() == 1))
    elif odd.sum() > 1:
        odd[:] = False
    if structure.n_items > 3 and np.isfinite(correlation).all():
        unrelated = (np.abs(z) < 2) | (np.abs(correlation) < _NEGLIGIBLE)
        unrelated &= correlation + 2 / np.sqrt(persons) < np.median(np.abs(correlation)) / 2
        # A thin end shows an item on the common scale, of which one code went unused.
        top = patterns.totals[structure.first_row + sizes - 1]
        thick = (sizes == 2) | (
            np.minimum(top, patterns.totals[structure.first_row]) > persons / 20
        )
        for k in np.flatnonzero(odd & unrelated & thick & free):
            problems.add(
                f"Column {names[k]} does not look like an item: it is the only one with "
                f"{'two' if sizes[k] == 2 else sizes[k]} values, and unrelated to the rest "
                f"(r = {correlation[k]:.2f}). Leave it out with --exclude, or name it in --keep "
                "if it is one.",
                exclude=[names[k]],
            )

    negative = (correlation < _CLEARLY_NEGATIVE) & free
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
        _refuse_reversed(found, plan, " of the same set" if clusters else "", problems)


def _fisher_z(correlation: Floats, persons: Floats) -> Floats:
    """In standard errors."""
    return np.asarray(np.arctanh(0.999 * correlation) * np.sqrt(np.maximum(persons - 3, 0)))


def _against(correlation: Floats, persons: Floats) -> Bools:
    significant = _fisher_z(correlation, persons) < ndtri(_FALSE_ALARMS / len(correlation))
    return np.asarray(significant & (correlation < _CLEARLY_NEGATIVE))


def _report_clusters(
    clusters: Sequence[Floats],
    names: Sequence[str],
    one_trait: bool,
    refuse: bool,
    problems: Problems,
) -> None:
    sets = [[names[k] for k in np.flatnonzero(cluster).tolist()] for cluster in clusters]
    shown = "; ".join(f"({listed(abridged(each, problems.names), most=12)})" for each in sets)
    text = f"The items form {len(sets)} sets that appear to measure different things: {shown}."
    if loose := [names[k] for k in np.flatnonzero(~np.any(clusters, axis=0)).tolist()]:
        text += f" In none of them: {listed(loose)}."
    if one_trait:
        text += " Give each set a trait with --trait, or fit one at a time with --items."
    if refuse:
        problems.add_mended(
            f"{text} Some sets run against the others. To fit them together all the same, turn "
            "those round with --reverse, or add --keep='*'. The command below fits the first set.",
            items=tuple(sets[0]),
        )
    else:
        problems.notices.append(text)


def _refuse_false_ends(
    patterns: Patterns, plan: CodingPlan, scales: Sequence[Floats], free: Bools, problems: Problems
) -> bool:
    items = [scale.answers for scale in plan.scales]
    codes = [list(map(plain, scale.codes)) for scale in plan.scales]
    # A score that --recode gave is the user's choice, and no code that --missing could name.
    free = free & [item.name not in plan.recoded for item in items]
    found: dict[str, list[int]] = {}
    for directions in scales:
        for code, some in false_ends(patterns, codes, directions, free & (directions != 0)).items():
            found.setdefault(code, []).extend(some)
    for code in map(plain, problems.reading.keep_codes):
        found.pop(code, None)
    for code, some in found.items():
        label = items[some[0]].column.labels.get(code)
        problems.add(
            f"Code {code}{f' ({label})' if label else ''} does not behave like the end of the "
            f"scale in {listed((items[k].name for k in some), most=4)}: those who chose it are "
            "about average on the other items. Name it in --missing if it means “don't know” or "
            "“not applicable”, or in --keep-codes if it is a category.",
            missing=as_missing(items, {items[k].name: [code] for k in some}),
        )
    return bool(found)


def _unscored(
    patterns: Patterns, scores: CentredScores, directions: Floats, plan: CodingPlan
) -> bool:
    """In raw multiple-choice data, the favourite option is mostly the right one."""
    structure, scored = patterns.structure, {*plan.kept, *plan.recoded}
    raw = (structure.n_categories > 2) & [scale.name not in scored for scale in plan.scales]
    if structure.n_items < 5 or not raw.any() or patterns.n_persons < 100:
        return False
    favourite = np.array([part.argmax() for part in structure.split_by_item(patterns.totals)])
    # Beside items that the user has scored, even one may have been forgotten.
    if not (plan.key or plan.recoded) and (raw.mean() <= 0.5 or len(set(favourite[raw])) < 3):
        return False
    right = structure.category == favourite[structure.item]
    chose = CentredScores.of(patterns, np.where(raw[structure.item], right, structure.category))
    by_favourite, persons = np.nan_to_num(chose.item_rest(np.ones(structure.n_items)))
    by_code = np.abs(np.nan_to_num(scores.item_rest(directions)[0]))
    # A favourite at either end of the codes looks the same both ways, so it tells nothing.
    inner = raw & (favourite > 0) & (favourite < structure.n_categories - 1)
    if not inner.any():
        return False
    margin = by_favourite[inner].mean() - by_code[inner].mean()
    return bool(margin > max(0.05, 3 / np.sqrt(persons[inner].sum() + 1)))


def _refuse_reversed(
    found: dict[str, str], plan: CodingPlan, where: str, problems: Problems
) -> None:
    subject, runs, them = ("Item", "runs", "it") if len(found) == 1 else ("Items", "run", "them")
    text = f"{subject} {listed(found.values())} {runs} against the other items{where}."
    otherwise = f"leave {them} out with --exclude, or fit {them} unchanged with --keep."
    if marked := [name for name in found if name in plan.codebook.reverse]:
        problems.add(f"{text} Correct the codebook, which reverses {listed(marked)}, {otherwise}")
        return
    if both := [name for name in found if name in plan.reverse]:
        remedy = f"Check --reverse, which has turned {listed(both)}"
    else:
        remedy = f"Turn {them} round with --reverse"
    right = dict.fromkeys([*plan.reverse, *found])
    problems.add_mended(
        f"{text} {remedy}, {otherwise}",
        reverse=tuple(name for name in right if name not in {*both, *plan.codebook.reverse}),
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
    if without_persons(patterns).answered.max() == structure.n_items:
        return
    from scipy.sparse.csgraph import connected_components  # slow to import

    item = structure.item.astype(np.int32)
    joined = np.zeros((structure.n_items, structure.n_items), dtype=bool)
    first_item = item[chosen.indices[chosen.indptr[:-1]]]
    joined[np.repeat(first_item, np.diff(chosen.indptr)), item[chosen.indices]] = True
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
