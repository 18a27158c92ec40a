"""The raters of a simulation, and who rates whom."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from irtfish.core.arrays import Floats, Ints
from irtfish.data import limits
from irtfish.errors import InputError
from irtfish.simulation.options import Simulating

RATER = "rater"  # the column
_LARGEST = 100  # of a severity, which is then far out of anyone's reach
_SEVERITY_SD, _RATINGS = 0.5, 2  # as among trained raters of essays, who mark in pairs


@dataclass(frozen=True)
class RaterPanel:
    names: tuple[str, ...]
    per_person: int
    sd: float
    given: Floats | None = None  # (raters,) the severities of --values

    def severities(self, rng: np.random.Generator) -> Floats:
        """(raters,) With a mean of 0."""
        drawn = rng.normal(0, self.sd, len(self.names)) if self.given is None else self.given
        return np.asarray(drawn - drawn.mean())

    def assigned(self, n_persons: int, rng: np.random.Generator) -> Ints:
        """(persons, ratings) Different raters at random. The first ones share the work equally."""
        raters = np.empty((n_persons, self.per_person), dtype=np.intp)
        raters[:, 0] = rng.permutation(n_persons) % len(self.names)
        for n in range(1, self.per_person):
            raters[:, n] = rng.integers(len(self.names) - n, size=n_persons)
            for taken in np.sort(raters[:, :n]).T:
                raters[:, n] += raters[:, n] >= taken
        return np.sort(raters)

    def rows(self, severities: Floats) -> list[tuple[str, str, str, float]]:
        """As parameters.csv has them."""
        of_each = zip(self.names, severities, strict=True)
        return [
            *(("severity", name, "", x) for name, x in of_each),
            ("severity_sd", "", "", self.sd),
        ]


def panel_for(simulating: Simulating, severities: Mapping[str, float]) -> RaterPanel | None:
    """The raters of --values serve, unless --raters asks for new ones."""
    per_person, sd = simulating.ratings or _RATINGS, simulating.severity_sd
    if simulating.raters:
        limits.refuse_above(limits.RATERS, simulating.raters, "raters")
        names = tuple(f"r{n + 1}" for n in range(simulating.raters))
        panel = RaterPanel(names, per_person, _SEVERITY_SD if sd is None else sd)
    elif severities and sd is None:
        given = np.array(list(severities.values()))
        if len(given) < 2 or not np.abs(given).max() < _LARGEST:
            raise InputError(
                f"{simulating.values} needs two or more severities, each a number under {_LARGEST}."
            )
        panel = RaterPanel(tuple(severities), per_person, float(given.std(ddof=1)), given)
    elif simulating.ratings or sd is not None:
        raise InputError(
            "--ratings and --severity-sd describe raters. Give the number of --raters."
        )
    else:
        return None
    if per_person > len(panel.names):
        raise InputError(
            f"--ratings is {per_person}, but there are only {len(panel.names)} raters."
        )
    return panel
