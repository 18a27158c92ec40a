"""Ways of choosing each person's items, applied to responses that were simulated in full.

A design takes a `Bank`, the responses (persons, items), the traits (persons,) and a generator, and
returns which responses are seen (persons, items).
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from analysis.checks.tables import table_of

from irtfish.core.structure import TestStructure

from numpy_models import probabilities, respond

POINTS = np.linspace(-7, 7, 57)


@dataclass(frozen=True)
class Bank:
    """Items in order of difficulty, from the easiest up."""

    model: str
    difficulty: np.ndarray
    slopes: np.ndarray

    @classmethod
    def of(cls, model, rng, n_items=60, slopes=False):
        """`model` is `fishburn1`, or an ordinal one, whose items get four categories."""
        steepness = rng.uniform(0.7, 2.2, n_items) if slopes else np.ones(n_items)
        return cls(model, np.linspace(-2.5, 2.5, n_items), steepness)

    @property
    def values(self):
        binary = self.model == "fishburn1"
        return -self.difficulty if binary else self.difficulty[:, None] + [-0.8, 0, 0.8]

    @property
    def log_prob(self):
        """(items, categories, points)"""
        items = zip(self.values, self.slopes, strict=True)
        curves = [probabilities(self.model, POINTS, *item).T for item in items]
        return np.log(np.maximum(curves, 1e-12))

    def respond(self, trait, rng):
        return respond(self.model, trait, self.values, rng, self.slopes).to_numpy(copy=True)

    def table(self):
        """A table that knows the items exactly, for a standard normal trait."""
        n_items, categories, _ = self.log_prob.shape
        rows = self.log_prob.reshape(1, -1, len(POINTS))
        return table_of(TestStructure(np.full(n_items, categories)), POINTS, rows, np.ones(1))


def item_by_item(bank, full, trait, rng, length=15, nearest=False, among=1, error=0.0):
    """Each item is one of the `among` best at the posterior mean, until the SD is below `error`."""
    log_prob, person = bank.log_prob, np.arange(len(full))
    merit = (np.exp(log_prob) * np.gradient(log_prob, axis=2) ** 2).sum(axis=1)
    seen = np.zeros(full.shape, dtype=bool)
    joint = np.tile(-(POINTS**2) / 2, (len(full), 1))
    for _ in range(length):
        weights = np.exp(joint - joint.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        mean = weights @ POINTS
        going = person[weights @ POINTS**2 - mean**2 > error**2]
        worth = -np.abs(mean[:, None] - bank.difficulty) if nearest else weights @ merit.T
        ranked = np.argsort(np.where(seen, np.inf, -worth), axis=1)
        item = ranked[going, rng.integers(among, size=len(going))]
        seen[going, item] = True
        joint[going] += log_prob[item, full[going, item]]
    return seen


def _modules(n_items, stages):
    """For each stage, its modules' items, from the easiest module up."""
    stage_of = np.resize(np.repeat(np.arange(len(stages)), stages), n_items)
    return [np.array_split(np.flatnonzero(stage_of == s), n) for s, n in enumerate(stages)]


def multistage(bank, full, trait, rng, stages=(1, 2)):
    """Routed on the number correct so far."""
    seen, standing = np.zeros(full.shape, dtype=bool), np.zeros(len(full))
    for modules in _modules(full.shape[1], stages):
        cuts = np.quantile(standing, np.arange(1, len(modules)) / len(modules))
        route = np.searchsorted(cuts, standing)
        for index, items in enumerate(modules):
            seen[np.ix_(route == index, items)] = True
        # A harder module earns a bonus, as each path has its own cut scores.
        standing = (full * seen).sum(axis=1) + 3 * route
    return seen


def _walk(hit, start, run):
    """The items from each `start` (persons,) on, up to the end of the first `run` of hits."""
    seen, streak = np.zeros(hit.shape, dtype=bool), np.zeros(len(hit), dtype=int)
    for item in range(hit.shape[1]):
        going = seen[:, item] = (item >= start) & (streak < run)
        streak[going] = (streak[going] + 1) * hit[going, item]
    return seen


def start_and_stop(bank, full, trait, rng, starts=(0,), run=4):
    """Up until `run` failures in a row, and down from the start until `run` full scores."""
    start = rng.choice(starts, len(full))
    top = bank.log_prob.shape[1] - 1
    down = _walk(full[:, ::-1] == top, full.shape[1] - start - run, run)[:, ::-1]
    return _walk(full == 0, start, run) | down


def with_omissions(design, share=0.03):
    return lambda bank, full, trait, rng: (
        design(bank, full, trait, rng) & (rng.random(full.shape) > share)
    )


def at_random(bank, full, trait, rng, share=0.3):
    seen = rng.random(full.shape) < share
    seen[np.arange(len(full)), rng.integers(full.shape[1], size=len(full))] = True
    return seen


def booklets(bank, full, trait, rng):
    """Two neighbouring blocks of six, in a ring."""
    block = np.arange(full.shape[1]) * 6 // full.shape[1]
    return (block - rng.integers(6, size=(len(full), 1))) % 6 < 2


def aimed_forms(bank, full, trait, rng, forms=2, noise=0.7):
    """The forms of a two-stage test, handed out by something that goes with the trait."""
    (common,), modules = _modules(full.shape[1], (1, forms))
    guess = trait + noise * rng.normal(size=len(trait))
    form = np.searchsorted(np.quantile(guess, np.arange(1, forms) / forms), guess)
    return np.array([np.isin(np.arange(full.shape[1]), [*common, *m]) for m in modules])[form]


def aimed_windows(bank, full, trait, rng, noise=0.5):
    """The 15 items nearest to an earlier estimate of the trait."""
    guess = trait + noise * rng.normal(size=len(trait))
    return np.abs(guess[:, None] - bank.difficulty).argsort(axis=1).argsort(axis=1) < 15


def out_of_time(bank, full, trait, rng):
    """The weak are slower, and do not reach the last items."""
    share = 0.8 + 0.15 * (trait + rng.normal(size=len(trait)))
    return np.arange(full.shape[1]) < full.shape[1] * np.maximum(share, 0.1)[:, None]


ADAPTIVE = {
    "most informative item": item_by_item,
    "nearest difficulty": partial(item_by_item, nearest=True),
    "exposure control": partial(item_by_item, among=8),
    "variable length": partial(item_by_item, length=30, among=3, error=0.45),
    "most of a small bank": partial(item_by_item, length=45, among=3),
    "stages 1-2": multistage,
    "stages 1-3": partial(multistage, stages=(1, 3)),
    "stages 1-2-3": partial(multistage, stages=(1, 2, 3)),
    "stages 1-3, omissions": with_omissions(partial(multistage, stages=(1, 3))),
    "ceiling rule": start_and_stop,
    "basal and ceiling rules": partial(start_and_stop, starts=(10, 20, 30)),
}
FIXED = {
    "few missing": partial(at_random, share=0.95),
    "most missing": at_random,
    "booklets": booklets,
    "aimed forms": aimed_forms,
    "forms set by the trait itself": partial(aimed_forms, forms=3, noise=0),
    "aimed forms, omissions": with_omissions(aimed_forms),
    "aimed windows": aimed_windows,
    "out of time": out_of_time,
}


FAULTS = ("flat item", "reversed item", "dependent pair", "second dimension")
FAULTY = 28, 32  # of middling difficulty, and both in the first stage of a 1-3 test


def administer(design, bank, rng, persons=1000, fault=None):
    """(persons, items) Responses, -1 where unseen. A fault is there while the design acts."""
    trait, other = rng.normal(size=(2, persons))
    traits, (first, second) = np.tile(trait[:, None], len(bank.slopes)), FAULTY
    if fault in ("flat item", "reversed item"):
        traits[:, first] = other if fault == "flat item" else -trait
    if fault == "second dimension":
        traits[:, ::2] = (0.5 * trait + np.sqrt(0.75) * other)[:, None]
    full = bank.respond(traits, rng)
    if fault == "dependent pair":
        full[::4, second] = full[::4, first]
    return np.where(design(bank, full, trait, rng), full, -1)


def frame_of(responses):
    """As a user's table, with items named from i0."""
    return pd.DataFrame(responses).add_prefix("i").where(responses >= 0)
