"""Tell from the data alone whether a person's earlier responses chose their later items.

Forms that are aimed at abler groups tie the items to the trait as well. So each of the two signs
sought here is one that such forms do not give. Neither needs the order of administration.
"""

import numpy as np
from scipy.special import gammaln

from irtfish.core.arrays import Floats, Ints
from irtfish.core.patterns import Patterns
from irtfish.data.association import CentredScores, random_share

# Both signs are plain in far less than this, which bounds the time.
_MOST_PERSONS = 5000
_MOST_RESPONSES = 300_000
_MOST_ITEMS = 500

# Of the persons' levels, as a share of the items'. Below it they all had much the same items, and
# in a small sample the levels would only mirror their own responses.
_LEAST_SPREAD = 0.1
# Aimed forms leave at least this much covariance, as a share of what they explain. Even three forms
# that were assigned by the exact trait leave twice as much.
_LEAST_LEFT = 0.1
# A small bank runs out of easier and harder items, and adapts only over the middle of its range.
_MIDDLE = 0.6
_FEWEST_RISING = 1.5  # items to a person. Fewer may rise by chance, and give few pairs.
_LEAST_ERRORS = 3.0  # which chance passes in 1 file of 700 that lie at the very limit

# Three forms that were assigned by the exact trait give an odds ratio of about 5.
_MOST_ODDS_RATIO = 10.0
_LEAST_EVIDENCE = 7.0  # -log p, so 1 in 1,000 even at that odds ratio
_FAINT_EVIDENCE = 0.7  # A p above one half is no evidence, and would add up over a long test.
_MODULES_PER_LIMIT = 60  # Hundreds of modules add up chance evidence, so the limit grows with them.
# Items form a module if the same persons answered them: exactly, or but for their omissions.
_OVERLAPS = (1.0, 0.8)
_RUN = 3  # A smaller module is filled up with the items just before it, as stop rules count runs.


def is_adaptive(patterns: Patterns) -> bool:
    """True of adaptive and multistage tests, and of start and stop rules."""
    if patterns.answered.min() == patterns.structure.n_items:
        return False
    responses = float(patterns.answered @ patterns.counts.astype(float))
    share = min(_MOST_PERSONS / patterns.n_persons, _MOST_RESPONSES / responses)
    if share < 1:
        patterns = random_share(patterns, share)
    return _responses_even_out(patterns) or _scores_decide_items(patterns)


def _responses_even_out(patterns: Patterns) -> bool:
    """The sign of a test that adapts item by item.

    Among persons whose items were equally hard, what is left of the trait makes responses covary
    positively. But where each success brings a harder item, they covary little or negatively.
    """
    scores = CentredScores.of(patterns, patterns.structure.category)
    placement = scores.placement()
    level = placement.persons
    if level.std() < _LEAST_SPREAD * placement.levels.std():
        return False
    # Only items that clearly rise with the level count, as a reversed one covaries negatively too.
    rising = np.maximum(scores.regression(level)[1], 0)
    if np.average(scores.answered @ rising, weights=patterns.counts) < _FEWEST_RISING:
        return False
    within, between = _products(patterns, level, rising)
    if _clearly_negative(within - _LEAST_LEFT * between, patterns.counts):
        return True
    centre = (level.min() + level.max()) / 2
    middle = np.flatnonzero(np.abs(level - centre) < _MIDDLE * np.ptp(level) / 2)
    if not len(middle):
        return False
    within, _ = _products(patterns.take(middle), level[middle], rising)
    return _clearly_negative(within, patterns.counts[middle])


def _products(patterns: Patterns, level: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """(patterns,) `CentredScores.products` of what `level` leaves, and of what it explains."""
    scores = CentredScores.of(patterns, patterns.structure.category)
    explained, _ = scores.regression(level)
    left = scores.holding(scores.centred.data - explained.centred.data)
    return left.products(weights), explained.products(weights)


def _clearly_negative(terms: Floats, counts: Ints) -> bool:
    """The floor keeps mere rounding from counting."""
    return bool(counts @ terms < -_LEAST_ERRORS * np.sqrt(counts @ terms**2 + 1e-6))


def _scores_decide_items(patterns: Patterns) -> bool:
    """The sign of routing and of stop rules: one point more on a module decides the next item."""
    seen, score = _most_answered(patterns)
    together = (seen * patterns.counts.astype(np.float32)) @ seen.T
    # shared[i, j] is the share of item i's persons who answered item j.
    shared = together / together.diagonal()[:, None]
    for overlap in _OVERLAPS:
        evidence, n_modules, waiting = 0.0, 0, np.ones(len(seen), dtype=bool)
        while waiting.any():
            first, n_modules = waiting.argmax(), n_modules + 1
            module = np.minimum(shared[first], shared[:, first]) >= overlap
            waiting[module] = False
            before = np.flatnonzero(shared[first] >= overlap)
            module[before[np.argsort(-shared[before, first], kind="stable")[:_RUN]]] = True
            # The next item is the one that most of the module's persons answered, but not all.
            following = np.where(shared[first] < overlap, shared[first], 0).argmax()
            # Those who were given another form have a low total here, and another next item too.
            took = (seen[first] > 0) & (2 * seen[module].sum(axis=0) > module.sum())
            if not took.any():
                continue
            total = score[module].sum(axis=0)[took].astype(np.intp)
            cell = 2 * total + (seen[following, took] > 0)
            table = np.bincount(cell, patterns.counts[took], 2 * total.max() + 2)
            found = _steepest_step(table.reshape(-1, 2).astype(np.int64))
            if found > _FAINT_EVIDENCE:
                evidence += found
        if evidence > _LEAST_EVIDENCE * max(1, n_modules / _MODULES_PER_LIMIT):
            return True
    return False


def _most_answered(patterns: Patterns) -> tuple[Floats, Floats]:
    """(items, patterns) 1 for a response, and its score, from the most answered item down."""
    structure = patterns.structure
    persons = structure.sum_by_item(patterns.totals.astype(float), axis=0)
    items = np.argsort(-persons, kind="stable")[: min(np.count_nonzero(persons), _MOST_ITEMS)]
    place = np.full(structure.n_items, -1)  # The other items go to a last row, which is dropped.
    place[items] = np.arange(len(items))
    cells = patterns.chosen.tocoo()
    where = place[structure.item[cells.col]], cells.row
    seen, score = np.zeros((2, len(items) + 1, len(patterns)), dtype=np.float32)
    seen[where], score[where] = 1, structure.category[cells.col]
    return seen[:-1], score[:-1]


def _steepest_step(table: Ints) -> float:
    """The most evidence (-log p) that the odds of getting an item jump at some score.

    `table` (scores, 2) counts the persons without and with the item. Those within one standard
    error of measurement below each cut are set against those as far above it, by Fisher's exact
    test against an odds ratio of _MOST_ODDS_RATIO in either direction.
    """
    width = max(1, round(np.sqrt(len(table)) / 2))
    below = np.cumsum(np.pad(table, ((width, width), (0, 0))), axis=0)
    bands = below[width:] - below[:-width]
    evidence = 0.0
    for way in (bands, bands[:, ::-1]):
        cuts = np.hstack([way[:-width], way[width:]])
        steep = cuts[:, 0] * cuts[:, 3] > _MOST_ODDS_RATIO * cuts[:, 1] * cuts[:, 2]
        for a, b, c, d in cuts[steep]:
            shift = np.arange(-min(a, d), min(b, c) + 1)
            alike = np.array([a + shift, b - shift, c - shift, d + shift])
            log_weight = shift * np.log(_MOST_ODDS_RATIO) - gammaln(alike + 1).sum(axis=0)
            tail = np.logaddexp.reduce(log_weight[shift >= 0]) - np.logaddexp.reduce(log_weight)
            evidence = max(evidence, -tail)
    return evidence
