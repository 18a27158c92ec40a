"""The largest inputs that are read."""

from irtfish.errors import InputError

BYTES = 4_000_000_000  # after unpacking
CELLS = 1_000_000_000  # keeps every index within 32 bits
PERSONS = 20_000_000
ITEMS = 10_000
CATEGORIES = 101  # a scale from 0 to 100


def refuse_above(limit: int, number: int, what: str) -> None:
    if number > limit:
        raise InputError(
            f"The data have more than {limit:,} {what}, which is the limit. Use a part of them."
        )
