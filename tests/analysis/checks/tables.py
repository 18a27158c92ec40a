"""Probability tables and data for testing the checks, made without Stan."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logsumexp

from irtfish.analysis.checks.run import run_checks
from irtfish.core.dataset import Dataset
from irtfish.core.patterns import Patterns
from irtfish.core.population import Population
from irtfish.core.quadrature import Quadrature
from irtfish.core.structure import TestStructure
from irtfish.core.table import ProbabilityTable


@dataclass(frozen=True)
class Items:
    """Items with P(k) proportional to exp(slope · (k · trait − the sum of k thresholds))."""

    thresholds: list
    slopes: np.ndarray

    @classmethod
    def spread(cls, n_items, categories=2, slopes=1.0):
        categories = np.broadcast_to(categories, n_items)
        centres = np.linspace(-1.5, 1.5, n_items)
        thresholds = [
            centre + 0.6 * (np.arange(k - 1) - (k - 2) / 2)
            for centre, k in zip(centres, categories, strict=True)
        ]
        return cls(thresholds, np.broadcast_to(slopes, n_items).astype(float))

    @property
    def structure(self):
        return TestStructure(np.array([len(steps) + 1 for steps in self.thresholds]))

    def item_log_prob(self, item, trait):
        """(categories, traits)"""
        steps = self.slopes[item] * (np.atleast_1d(trait) - self.thresholds[item][:, None])
        logits = np.vstack([np.zeros(steps.shape[1]), np.cumsum(steps, axis=0)])
        return logits - np.logaddexp.reduce(logits, axis=0)

    def log_prob(self, trait):
        return np.vstack([self.item_log_prob(i, trait) for i in range(len(self.slopes))])

    def respond(self, trait, rng):
        """(persons, items). `trait` is (persons,), or (persons, items) for several dimensions."""
        trait = np.broadcast_to(trait.reshape(len(trait), -1), (len(trait), len(self.slopes)))
        noisy = (self.item_log_prob(i, trait[:, i]) for i in range(len(self.slopes)))
        return np.column_stack([(x + rng.gumbel(size=x.shape)).argmax(axis=0) for x in noisy])

    def posterior_residuals(self, responses):
        """By brute force on a fine grid, for a standard normal trait.

        Returns weights (persons, points), residuals (persons, items, points) that are 0 where
        there is no response, and variances (items, points).
        """
        points = np.linspace(-7, 7, 281)
        weights = np.tile(np.exp(-(points**2) / 2), (len(responses), 1))
        residuals, variances = [], []
        for item, scores in enumerate(responses.T):
            prob = np.exp(self.item_log_prob(item, points))
            weights[scores >= 0] *= prob[scores[scores >= 0]]
            values = np.arange(len(prob))
            residuals.append((scores[:, None] - values @ prob) * (scores[:, None] >= 0))
            variances.append(values**2 @ prob - (values @ prob) ** 2)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights, np.stack(residuals, axis=1), np.array(variances)

    def table(self, n_points=49):
        """A table that knows the items exactly, for a standard normal trait."""
        points = np.linspace(-8, 8, n_points)
        return table_of(self.structure, points, self.log_prob(points)[None], np.ones(1))


def table_of(structure, points, log_prob, trait_sd):
    """From log_prob (draws, rows, points) and trait_sd (draws,)."""
    n_draws = len(log_prob)
    log_prob = log_prob[:, None].astype(np.float32)
    z = points / trait_sd[:, None, None]
    moments = np.zeros(n_draws), np.zeros((n_draws, 0)), trait_sd[:, None]
    population = normal_population(moments, z)
    return ProbabilityTable(structure, Quadrature(points), log_prob, population)


def with_population(table, coefficients, trait_sd, trait_mean=0.0):
    """With normal groups of these SDs, and coefficients (draws, terms) that start with theirs."""
    differences = np.pad(coefficients[:, : trait_sd.shape[1] - 1], ((0, 0), (1, 0)))
    z = (table.points - trait_mean - differences[:, :, None]) / trait_sd[:, :, None]
    moments = np.full(len(trait_sd), trait_mean), coefficients, trait_sd
    return replace(table, population=normal_population(moments, z))


def normal_population(moments, z):
    """From the standard scores (draws, groups, points) of the table's points."""
    sd = moments[2]
    return Population(*moments, -(z**2) / 2, z / sd[:, :, None], sd, np.zeros((len(sd), 0)))


def dataset_of(responses, structure, counts=None, predictors=None, group=None):
    """One pattern for each row of responses (persons, items), where -1 is missing."""
    responses = np.asarray(responses)
    person, item = np.nonzero(responses >= 0)
    rows = structure.first_row[item] + responses[person, item]
    chosen = csr_array(
        (np.ones(len(rows), np.int8), (person, rows)), shape=(len(responses), structure.n_rows)
    )
    counts = np.ones(len(responses), np.int64) if counts is None else np.asarray(counts)
    known = {"predictors": predictors, "group": group}
    plain = Dataset.plain(Patterns(structure, chosen, counts))
    return replace(plain, **{key: value for key, value in known.items() if value is not None})


def check(table, responses, seed=1, **known):
    names = [f"q{item}" for item in range(table.structure.n_items)]
    codes = [[f"c{k}" for k in range(n)] for n in table.structure.n_categories]
    return run_checks(table, dataset_of(responses, table.structure, **known), names, codes, seed)


def fit_rasch(responses, rng, n_draws=200):
    """A Rasch table with draws from a normal approximation to the posterior."""
    points = np.linspace(-7, 7, 57)
    right, seen = (responses == 1).astype(float), (responses >= 0).astype(float)
    values = np.zeros(responses.shape[1] + 1)  # each easiness, then log trait_sd

    def log_prob(easiness):
        logits = easiness[..., None, None] + points
        return -np.logaddexp(0, logits * [[1], [-1]])

    for _ in range(12):
        standard = (points / np.exp(values[-1])) ** 2
        wrong_curve, right_curve = log_prob(values[:-1]).swapaxes(0, 1)
        joint = right @ right_curve + (seen - right) @ wrong_curve - standard / 2
        weights = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))
        expected = weights @ expit(points[:, None] + values[:-1])
        scores = np.column_stack([right - seen * expected, weights @ standard - 1])
        covariance = np.linalg.inv(scores.T @ scores + np.eye(len(values)) / 9)
        values += 0.7 * covariance @ (scores.sum(axis=0) - values / 9)
    draws = rng.multivariate_normal(values, covariance, n_draws)
    curves = log_prob(draws[:, :-1]).reshape(n_draws, -1, len(points))
    return table_of(
        TestStructure(np.full(len(values) - 1, 2)), points, curves, np.exp(draws[:, -1])
    )


def hide(responses, share, rng):
    """Make a share of the responses missing at random, leaving each person at least one."""
    hidden = rng.random(responses.shape) < share
    hidden[np.arange(len(hidden)), rng.integers(hidden.shape[1], size=len(hidden))] = False
    return np.where(hidden, -1, responses)
