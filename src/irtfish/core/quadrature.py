"""The trait values that functions of the trait are held at, and the calculus on them.

Only this module relies on their being evenly spaced. Others work in positions, which count the
points and may fall between them.
"""

from dataclasses import dataclass

import numpy as np

from irtfish.core.arrays import Floats, Ints

_STENCIL = 7  # points, for a derivative whose error goes with the sixth power of the spacing


def _lagrange(known: Ints, wanted: Floats) -> Floats:
    """(known, wanted) The weights that give the polynomial through the known positions."""
    others = np.array([np.delete(known, n) for n in range(len(known))])[:, :, None]
    return np.asarray(((wanted - others) / (known[:, None, None] - others)).prod(axis=1))


@dataclass(frozen=True)
class Quadrature:
    """The points have equal weights, so a sum over them is in proportion to the integral."""

    points: Floats  # (points,) ascending

    @classmethod
    def covering(
        cls, low: float, high: float, spacing: float, most: int | None = None
    ) -> "Quadrature":
        """Multiples of the spacing, which widens if there would be more than `most`."""
        if most:
            spacing = max(spacing, (high - low) / (most - 3))
        return cls(np.arange(np.floor(low / spacing), np.ceil(high / spacing) + 1) * spacing)

    def __len__(self) -> int:
        return len(self.points)

    @property
    def spacing(self) -> float:
        """The resolution: a density must be about this wide to be integrated well."""
        return float(self.points[1] - self.points[0])

    def steps_within(self, width: float) -> int:
        """The most steps from point to point that nowhere span more than this width."""
        return int(width / self.spacing)

    def finer(self) -> "Quadrature":
        return Quadrature(self.trait_at(np.arange(2 * len(self) - 1) / 2))

    def wider(self) -> "Quadrature":
        half = len(self) // 2
        return Quadrature(self.trait_at(np.arange(-half, len(self) + half)))

    def position_of(self, trait: Floats | float) -> Floats:
        return np.asarray((trait - self.points[0]) / self.spacing)

    def trait_at(self, position: Floats | Ints) -> Floats:
        return np.asarray(self.points[0] + self.spacing * position)

    def derivative(self, values: Floats) -> Floats:
        """(..., points) The slope of finite values along their last axis, as float64."""
        width = min(_STENCIL, len(self))
        nodes = np.arange(width)
        # Row j gives the slope at node j of the polynomial through all the nodes.
        powers = (nodes - nodes[:, None])[:, None, :] ** nodes[:, None]
        stencils = np.linalg.inv(powers.astype(np.float64))[:, :, 1]
        point = np.arange(len(self))
        first = np.clip(point - width // 2, 0, len(self) - width)
        matrix = np.zeros((len(self), len(self)))
        matrix[first[:, None] + nodes, point[:, None]] = stencils[point - first] / self.spacing
        return (values.reshape(-1, len(self)) @ matrix).reshape(values.shape)

    def mass_below(self, weights: Floats) -> Floats:
        """(points - 1, ...) Up to each midpoint, from weights (points, ...) that sum to one.

        The second term is Euler and Maclaurin's correction.
        """
        return np.asarray(np.cumsum(weights[:-1], axis=0) + np.diff(weights, axis=0) / 24)

    def _local_weights(self, traits: Floats, width: int) -> tuple[Ints, Floats]:
        """The first of `width` points around each trait (traits,), and their weights."""
        position = np.clip(self.position_of(traits), 0, len(self) - 1)
        first = np.clip(position.astype(np.intp) - (width // 2 - 1), 0, len(self) - width)
        return first, _lagrange(np.arange(width), position - first)

    def interpolation(self, traits: Floats, curved: bool = False, width: int = 6) -> Floats:
        """(points, traits) Weights that carry values over by polynomials through `width` points.

        Beyond the ends the values go on in a straight line or, if `curved`, in a parabola.
        """
        weights, position = np.zeros((len(self), len(traits))), self.position_of(traits)
        first, local = self._local_weights(traits, min(width, len(self)))
        weights[first + np.arange(len(local))[:, None], np.arange(len(traits))] = local
        # Far apart, the parabola's points smooth out rounding.
        outer = np.arange(3) * max(len(self) // 4, 1) if curved else np.arange(2)
        last = len(self) - 1
        for beyond, used in (position < 0, outer), (position > last, last - outer):
            weights[:, beyond] = 0
            weights[np.ix_(used, beyond)] = _lagrange(used, position[beyond])
        return weights

    def cubic_weights(self, traits: Floats) -> tuple[Ints, Floats]:
        """The first of four points around each trait (traits,), and their weights (4, traits).

        Beyond the ends the values stay as they are there.
        """
        first, weights = self._local_weights(traits, 4)
        return first, weights.astype(np.float32)
