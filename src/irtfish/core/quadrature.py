"""The trait values that functions of the trait are held at, and the calculus on them.

Only this module relies on their being evenly spaced. Others work in positions, which count the
points and may fall between them.
"""

from dataclasses import dataclass

import numpy as np

from irtfish.core.arrays import Floats, Ints

_STENCIL = 7  # points, for a derivative whose error goes with the sixth power of the spacing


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

    def interpolation(self, traits: Floats, curved: bool = False) -> Floats:
        """(points, traits) Weights that carry values over by cubic splines.

        Beyond the ends the values go on in a straight line or, if `curved`, in a parabola.
        """
        from scipy.interpolate import CubicSpline

        inside = np.clip(traits, self.points[0], self.points[-1])
        spline = CubicSpline(self.points, np.eye(len(self)))
        weights = spline(inside) + (traits - inside)[:, None] * spline(inside, 1)
        if curved:
            outer = np.arange(3) * max(len(self) // 4, 1)  # Far apart, they smooth out rounding.
            for beyond, used in (traits < inside, outer), (traits > inside, -1 - outer[::-1]):
                weights[beyond] = CubicSpline(self.points[used], np.eye(len(self))[used])(
                    traits[beyond]
                )
        return np.asarray(weights.T)

    def cubic_weights(self, traits: Floats) -> tuple[Ints, Floats]:
        """The first of four points around each trait (traits,), and their weights (4, traits).

        Beyond the ends the values stay as they are there.
        """
        position = np.clip(self.position_of(traits), 0, len(self) - 1)
        first = np.clip(position.astype(np.intp) - 1, 0, len(self) - 4)
        a, b, c, d = (position - first - node for node in range(4))
        weights = np.stack([-b * c * d / 6, a * c * d / 2, -a * b * d / 2, a * b * c / 6])
        return first, weights.astype(np.float32)
