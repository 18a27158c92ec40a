"""The smooth departures from a normal log density that a flexible population adds up.

Each shape is a sum of cosines and sines of the standard score. A wave that covariates move along
the trait is again such a sum, so the likelihood keeps the form of a regression.
"""

from functools import cache

import numpy as np

from irtfish.core.arrays import Floats

# Of the longest wave, which so repeats only beyond 6 SDs. Result folders depend on this value.
FREQUENCY = np.pi / 6
_N_FREQUENCIES = 6  # The shortest wave is 2 SDs long, as far as two clear peaks lie apart.
# The prior of the departure is a Gaussian process with this SD, and this length scale in SDs.
# A looser one fits long tails a little better, but lets a few persons far out set the SD.
_PRIOR_SD, _PRIOR_LENGTH = 0.9, 0.8
_N_OF_EACH = 3  # odd shapes, and even ones. Any further ones would hardly show among the persons.
STANDARD_SCORES = np.linspace(-8, 8, 65)  # at which a density's moments are summed

_FREQUENCIES = FREQUENCY * np.arange(1, _N_FREQUENCIES + 1)


def waves(scores: Floats) -> Floats:
    """(scores, waves) The cosines, and then the sines."""
    phases = np.outer(scores, _FREQUENCIES)
    return np.hstack([np.cos(phases), np.sin(phases)])


@cache
def amplitudes() -> Floats:
    """(waves, shapes) Those of each shape, whose weight has a standard normal prior.

    The shapes are the process's principal components among normally distributed persons, given
    that it has no linear or quadratic trend, which would only change the mean and SD. They are odd
    and even in turn, so the first is much like skewness and the second like kurtosis.
    """
    scores = STANDARD_SCORES
    share = np.exp(-(scores**2) / 2) / np.exp(-(scores**2) / 2).sum()
    spectrum = np.exp(-((_FREQUENCIES * _PRIOR_LENGTH) ** 2) / 2)
    sd = _PRIOR_SD * np.sqrt(2 * spectrum / (1 + 2 * spectrum.sum()))
    cosines, sines = np.arange(2 * _N_FREQUENCIES).reshape(2, -1)
    found = np.zeros((2 * _N_FREQUENCIES, 2 * _N_OF_EACH))
    for first, (rows, trend) in enumerate([(sines, scores), (cosines, scores**2 - 1)]):
        values = waves(scores)[:, rows] * sd
        without_trend = np.linalg.svd([(share * trend) @ values])[2][1:].T
        values = (values - share @ values) @ without_trend
        components = np.linalg.svd(values * np.sqrt(share)[:, None])[2][:_N_OF_EACH].T
        components *= np.sign((values @ components)[scores == 3.5])
        found[rows, first::2] = sd[:, None] * without_trend @ components
    return found
