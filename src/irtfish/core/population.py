"""The trait's distribution before any response is seen, at each of some posterior draws."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from irtfish.core.arrays import Floats, Ints
from irtfish.core.draws import Draws

# The variables of stan/include/population.stan. All others describe items.
POPULATION = ("trait_sd", "trait_mean", "group_mean", "coefficient", "dif")


@dataclass(frozen=True)
class Moments:
    """The trait's mean and SD, on the additive scale (log ϑ for the ratio-scale models)."""

    trait_mean: Floats  # (draws,) 0 unless items are anchored
    coefficients: Floats  # (draws, terms) of a dataset's predictors
    trait_sd: Floats  # (draws, groups)

    @classmethod
    def of(cls, draws: Draws) -> "Moments":
        """With slopes and no anchors, the first group's SD is 1 and has no draws."""
        sd, n_groups = draws["trait_sd"], draws["group_mean"].shape[1] + 1
        return Moments(
            draws["trait_mean"].sum(axis=1),
            np.hstack([draws["group_mean"], draws["coefficient"]]),
            np.hstack([np.ones((len(draws), n_groups - sd.shape[1])), sd]),
        )

    @property
    def values(self) -> Floats:
        """(draws, parameters) All of them side by side."""
        return np.column_stack([self.trait_mean, self.coefficients, self.trait_sd])

    def centres(self, predictors: Floats) -> Floats:
        """(draws, patterns) The trait's mean for persons with these predictors."""
        return self.trait_mean[:, None] + self.coefficients @ predictors.T


@dataclass(frozen=True)
class Population(Moments):
    """The whole distribution, at the points of a table. Stan emits it, and alone has its shape."""

    log_density: Floats  # (draws, groups, points) where the covariates are at their means
    tilt: Floats  # (draws, groups, points) what each unit of the covariates' effect adds to that

    def take(self, draws: Ints | slice) -> "Population":
        return Population(**{name: values[draws] for name, values in vars(self).items()})

    def followed_by(self, other: "Population") -> "Population":
        parts = zip(vars(self).values(), vars(other).values(), strict=True)
        return Population(*map(np.concatenate, parts))

    @property
    def can_be_mirrored(self) -> bool:
        """The image of a draw with twice the mean precision would be flat, and no distribution."""
        precision = self.trait_sd**-2.0
        return bool((precision.max(axis=0) < 1.6 * precision.mean(axis=0)).all())

    def mirrored(self) -> "Population":
        """Each draw's image on the other side of their mean."""
        images = {name: 2 * values.mean(axis=0) - values for name, values in vars(self).items()}
        typical_sd = np.exp(np.log(self.trait_sd).mean(axis=0))
        return Population(**images | {"trait_sd": typical_sd**2 / self.trait_sd})

    def on_other_points(self, carry: Callable[[Floats], Floats]) -> "Population":
        """`carry` takes an array (..., points) to the other points."""
        return replace(self, log_density=carry(self.log_density), tilt=carry(self.tilt))

    def averaged(self) -> "Population":
        """One draw that stands for all. Weighting by the variance keeps narrow ones from ruling."""
        weight = (self.trait_sd**2 / np.sum(self.trait_sd**2, axis=0))[:, :, None]
        return Population(
            self.trait_mean.mean(axis=0, keepdims=True),
            self.coefficients.mean(axis=0, keepdims=True),
            np.sqrt(np.mean(self.trait_sd**2, axis=0, keepdims=True)),
            np.sum(weight * self.log_density, axis=0, keepdims=True),
            np.sum(weight * self.tilt, axis=0, keepdims=True),
        )

    def log_weights(
        self, predictors: Floats, group: int, dtype: np.dtype[np.floating] | type = np.float64
    ) -> Floats:
        """(draws, points, patterns) Each person's prior, made to sum to one over the points.

        The last axis has length 1 where there are no covariates.
        """
        first = self.trait_sd.shape[1] - 1  # The groups' terms come before the covariates'.
        log_weight = self.log_density[:, group, :, None].astype(np.float64)
        if self.coefficients.shape[1] > first:
            effect = self.coefficients[:, first:] @ predictors[:, first:].T
            log_weight = log_weight + self.tilt[:, group, :, None] * effect[:, None, :]
        log_weight = (log_weight - log_weight.max(axis=1, keepdims=True)).astype(dtype)
        return np.asarray(log_weight - np.log(np.exp(log_weight).sum(axis=1, keepdims=True)))
