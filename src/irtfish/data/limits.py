"""The largest inputs that are read."""

from irtfish.errors import InputError

BYTES = 4_000_000_000  # after unpacking, as the whole text is held in memory
CELLS = 1_000_000_000  # keeps every index within 32 bits
PERSONS = 20_000_000  # Each has an ID in memory.
PERSONS_PER_ROW = 10**9  # keeps the sum of a --count column within 64 bits
ITEMS = 10_000  # The search for linked forms holds a table of items × items.
CATEGORIES = 101  # a scale from 0 to 100
RATERS = 50_000  # Each has a parameter, whose draws are held in memory.
TRAITS = 20  # The work for each person grows with their cube.
LEVELS = 100  # of a categorical covariate or group, as each gets a coefficient


def refuse_above(limit: int, number: int, what: str) -> None:
    if number > limit:
        raise InputError(
            f"The data have more than {limit:,} {what}, which is the limit. Use a part of them."
        )


def refuse_oversize(n_rows: int, n_columns: int) -> None:
    refuse_above(2 * ITEMS, n_columns, "columns")
    refuse_above(CELLS, n_rows * n_columns, "cells")
