"""The Hessian of the log posterior, held as the map that turns it into the identity."""

from dataclasses import dataclass, replace

import numpy as np

from irtfish.cmdstan.density import LogDensity
from irtfish.core.arrays import Floats

# The whole Hessian takes a gradient for each parameter, and its square in memory.
MOST_FOR_HESSIAN = 1200
_STEP = 1e-5  # on the sampler's scale: far below any SD, and far above the gradients' rounding
_PROBES = (16, 16, 64)  # Two short rounds find the units, and a long one the curvatures.
# Beyond the limit, this many directions are followed, and each is refined this often. They are the
# few in which all the items move together, such as the trait's origin and unit.
_DIRECTIONS, _REFINEMENTS = 8, 4
# A direction of less than this strength is one in which many parameters move together. Widening it
# by this factor costs about 2% of the proposals.
_LOOSE, _WIDER = 0.3, 1.12


@dataclass(frozen=True)
class Curvature:
    """Measured in the units, the negative Hessian is the identity except along the directions."""

    units: Floats  # (parameters,) each one's SD if the others were known
    directions: Floats  # (parameters, directions) orthonormal
    strengths: Floats  # (directions,) the eigenvalues, ascending

    @property
    def is_concave(self) -> bool:
        return bool((self.strengths > 0).all())

    @property
    def is_whole(self) -> bool:
        return len(self.strengths) == len(self.units)

    @property
    def log_volume(self) -> float:
        """Half the log determinant of the covariance."""
        return float(np.log(self.units).sum() - np.log(np.abs(self.strengths)).sum() / 2)

    def widened(self) -> "Curvature":
        """In the directions of the trait's origin and unit, whose SDs vary with `trait_sd`."""
        loosest = (np.arange(len(self.strengths)) < 2) & (self.strengths < _LOOSE)
        return replace(self, strengths=self.strengths / np.where(loosest, _WIDER**2, 1))

    def _mixed(self, rows: Floats) -> Floats:
        """Times the symmetric root, which of all roots keeps each parameter most to itself."""
        stretch = np.abs(self.strengths) ** -0.5 - 1
        return np.asarray(rows + (rows @ self.directions * stretch) @ self.directions.T)

    def steps(self, scores: Floats) -> Floats:
        """(draws, parameters) Standard normal scores become the normal approximation's steps."""
        return self._mixed(scores) * self.units

    def by_scores(self, gradients: Floats) -> Floats:
        """(draws, parameters) Gradients by the parameters become those by the scores."""
        return self._mixed(gradients * self.units)

    def covariance(self, sds: Floats) -> Floats:
        """Of the steps, if the scores have these SDs. Only its diagonal, unless this is whole."""
        if self.is_whole:
            root = self.steps(np.diag(sds))
            return np.asarray(root.T @ root)
        along = self.directions**2 @ (1 / np.abs(self.strengths) - 1)
        return np.asarray((self.units * sds) ** 2 * (1 + along))


def _products(density: LogDensity, point: Floats, steps: Floats) -> Floats:
    """(steps, parameters) The negative Hessian times each small step."""
    gradients = density.at_points(np.vstack([point, point + steps]))[1]
    return np.asarray(gradients[0] - gradients[1:])


def _whole(density: LogDensity, point: Floats) -> Curvature:
    hessian = _products(density, point, _STEP * np.eye(len(point))) / _STEP
    units = np.maximum(np.abs(np.diag(hessian)), 1e-8) ** -0.5
    strengths, directions = np.linalg.eigh((hessian + hessian.T) / 2 * units * units[:, None])
    return Curvature(units, directions, strengths)


def _units(density: LogDensity, point: Floats, rng: np.random.Generator) -> Floats:
    """From Hutchinson's estimate of the Hessian's diagonal, by steps in random directions.

    Each round takes its steps in the units that the last one found, so that a sharply fixed
    parameter does not drown the others.
    """
    units = np.full(len(point), 0.1)
    for n_probes in _PROBES:
        steps = rng.choice([-1e-3, 1e-3], (n_probes, len(point))) * units
        diagonal = (_products(density, point, steps) / steps).mean(axis=0)
        units = np.maximum(np.abs(diagonal), 0.01) ** -0.5
    return units


def _partial(density: LogDensity, point: Floats, rng: np.random.Generator) -> Curvature:
    """The directions that depart most from the identity, by subspace iteration."""
    units = _units(density, point, rng)
    departures = rng.standard_normal((_DIRECTIONS, len(point)))
    for _ in range(_REFINEMENTS + 1):
        basis = np.linalg.qr(departures.T)[0].T
        products = _products(density, point, 1e-3 * basis * units) * units / 1e-3
        departures = products - basis
    within = products @ basis.T
    strengths, rotation = np.linalg.eigh((within + within.T) / 2)
    return Curvature(units, basis.T @ rotation, strengths)


def curvature_at(density: LogDensity, point: Floats, rng: np.random.Generator) -> Curvature:
    """Raises LinAlgError where the gradients are not finite."""
    if len(point) <= MOST_FOR_HESSIAN:
        return _whole(density, point)
    return _partial(density, point, rng)
