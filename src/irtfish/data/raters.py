"""Find who rated whom. Until their responses are coded, each rater's sheet counts as a person."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from irtfish.core.arrays import Ints
from irtfish.data import limits
from irtfish.data.cells import in_natural_order
from irtfish.errors import InputError
from irtfish.wording import listed


@dataclass(frozen=True)
class RaterSheets:
    """A sheet is all that one rater said of one person."""

    ids: NDArray[Any]  # (persons,)
    person: Ints  # (sheets,)
    names: Sequence[str]  # of the raters
    rater: Ints  # (sheets,)

    def raters_of(self, chosen: csr_array) -> tuple[str, ...]:
        """Those who gave any of the ratings `chosen` (sheets, rows), in their natural order."""
        active = np.unique(self.rater[np.diff(chosen.indptr) > 0])
        limits.refuse_above(limits.RATERS, len(active), "raters")
        return tuple(sorted((self.names[n] for n in active), key=in_natural_order))

    def rated(self, chosen: csr_array, raters: Sequence[str]) -> csr_array:
        """(persons, raters · rows) As Ratings has it, for these raters."""
        if unknown := sorted(set(self.raters_of(chosen)) - set(raters), key=in_natural_order):
            raise InputError(
                f"The fit has no severity for {listed(unknown)}; its raters are {listed(raters)}. "
                "Correct the names, or fit the old and the new ratings together."
            )
        n_rows, lengths = chosen.shape[1], np.diff(chosen.indptr)
        limits.refuse_above(limits.CELLS, len(raters) * n_rows, "raters × categories")
        number = pd.Index(raters).get_indexer(pd.Index(self.names))[self.rater]
        places = (
            np.repeat(self.person, lengths),
            np.repeat(number, lengths) * n_rows + chosen.indices,
        )
        return csr_array((chosen.data, places), (len(self.ids), len(raters) * n_rows))
