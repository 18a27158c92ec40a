"""Turn the generated quantities of stan/include/outputs.stan into arrays and a population."""

import numpy as np

from irtfish.core.arrays import Floats
from irtfish.core.correlations import correlation_matrices
from irtfish.core.draws import Draws
from irtfish.core.joint import JointPopulation
from irtfish.core.names import PARTIAL, TESTLET_SD
from irtfish.core.population import Moments, Population


def by_point(values: Floats, *shape: int) -> Floats:
    """(draws, ..., rows, points) Stan lists a variable with its first index running fastest."""
    *others, n_rows, n_points = shape
    return values.reshape(len(values), *others, n_points, n_rows).swapaxes(-1, -2).copy()


def population_of(draws: Draws, emitted: Draws, n_points: int) -> Population:
    sds, amplitude = (emitted[x].astype(np.float64) for x in ("irt_normal_sd", "irt_amplitude"))
    parts = [by_point(emitted[x], sds.shape[1], n_points) for x in ("irt_log_weight", "irt_tilt")]
    by_trait = zip(*(np.split(x, draws.n_traits, axis=1) for x in (*parts, sds)), strict=True)
    traits = [
        Population(
            **vars(Moments.of(draws, trait)),
            log_density=density,
            tilt=tilt,
            normal_sd=sd,
            amplitude=amplitude,
        )
        for trait, (density, tilt, sd) in enumerate(by_trait)
    ]
    return JointPopulation.joining(traits, correlation_matrices(draws[PARTIAL]), draws[TESTLET_SD])
