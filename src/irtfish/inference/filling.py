"""Find the few nodes from whose table the table at all the others follows.

Items' curves are smooth and much alike, so the table has a low rank. With many items and few
responses to each, computing the table is most of a gradient's work, and this saves most of that.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from irtfish.core.arrays import Floats, Ints

# The effects of sum scores and covariates are straight lines, which must come out exactly.
_LINE_WEIGHT = 1e5


@dataclass(frozen=True)
class Filling:
    kept: Ints  # (kept nodes,) ascending
    weight: Floats  # (kept nodes, nodes) The table at the kept nodes times this gives all of it.


def fewest_nodes(curves: Floats, counts: Floats, mass: Floats, allowed: float) -> Filling:
    """An interpolative decomposition of curves (curves, nodes), over evenly spaced nodes.

    `counts` (curves,) responses lie on each curve, spread over the nodes by `mass` (nodes,). The
    root of the sum of their squared errors is at most `allowed`.
    """
    lines = np.vander(np.linspace(-1, 1, len(mass)), 2).T * _LINE_WEIGHT * np.sqrt(counts.sum())
    weighted = np.vstack([lines, curves * np.sqrt(counts)[:, None]])
    # The floor keeps the far tails roughly right, where an error could outweigh their small mass.
    root = np.sqrt(np.maximum(mass, 1e-6))
    triangle, order = qr(weighted * root, mode="r", pivoting=True)
    left = np.sqrt(np.cumsum((triangle[: len(mass)] ** 2).sum(axis=1)[::-1])[::-1])
    kept = np.sort(order[: max(int((left > allowed).sum()), 2)])
    return Filling(kept, np.linalg.lstsq(weighted[:, kept], weighted, rcond=1e-15)[0])
