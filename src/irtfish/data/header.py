"""Find the header among a file's first rows."""

from collections.abc import Sequence
from itertools import pairwise
from string import ascii_lowercase

from irtfish.data.cells import MISSING_MARKS, number, plain
from irtfish.errors import InputError

Row = Sequence[str]
_MOST_TITLE_ROWS = 30  # leaves most of the top rows to show what responses look like


def find_header(rows: Sequence[Row], header: str) -> tuple[int, bool]:
    """The first row of the table proper, and whether it names the columns."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    start = next(k for k, n in enumerate(filled) if n)
    if header == "no":
        return start, False
    answers = [list(map(plain, row)) for row in rows]
    width = max(filled)
    for k in range(start, min(len(rows), _MOST_TITLE_ROWS)):
        if not filled[k]:
            continue
        nearly_full = filled[k] >= max(2, width - 1) and 3 * filled[k] >= 2 * width
        if filled[k] == width or (nearly_full and not _above_header(answers[k:], filled[k:])):
            # Rows above are titles if each is one cell of text, or if this one clearly is a header.
            bare_title = max(filled[start:k], default=0) <= 1
            if bare_title or _names_columns(answers[k], answers[k + 1 :]):
                start = k
            break
        if number(next(filter(None, answers[k]), "")) is not None:
            break
    first, below = answers[start], answers[start + 1 :]
    return start, header == "yes" or _names_columns(first, below) or _numbers_columns(first, below)


def _above_header(rows: Sequence[Row], filled: Sequence[int]) -> bool:
    """Whether a row that is one cell short is a title, and not a header without its corner."""
    k = next((k for k in range(1, len(rows)) if filled[k]), 0)
    labels = [cell for cell in rows[k] if cell and number(cell) is None]
    return len(labels) == max(filled) and _names_columns(rows[k], rows[k + 1 :])


def _names_columns(row: Row, below: Sequence[Row]) -> bool:
    """Names are words that do not come again further down. The first cell may be a person's ID."""
    cells = [(k, cell) for k, cell in enumerate(row) if cell not in MISSING_MARKS]
    later = {cell for other in below for cell in other}
    words = [k for k, cell in cells if number(cell) is None and cell not in later]
    if 2 * len(words) > len(cells) and (words != [0] or len(row) == 1):
        return True
    # Such as `id,1,2,3`: a word above a column of numbers, beside numbers that rise.
    numbers = [value for _, cell in cells if (value := number(cell)) is not None]
    return all(a < b for a, b in pairwise(numbers)) and any(
        any(number(other[k]) is not None for other in below if k < len(other)) for k in words
    )


def _numbers_columns(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row such as `1,2,3,4` or `person,101,102` holds item numbers."""
    cells = row if number(row[0]) is not None else row[1:]
    if len(row) > 2 and list(row) == list(ascii_lowercase[: len(row)]):
        raise _ambiguous(row)
    numbers = [value for cell in cells if (value := number(cell)) is not None]
    if len(numbers) < max(2, len(cells)) or len(set(numbers)) < len(numbers):
        return False
    later = {cell for other in below for cell in other[len(row) - len(cells) :]}
    if len(below) >= 5 and 2 * sum(cell not in later for cell in cells) > len(cells):
        return True
    if len(numbers) >= 3 and all(b == a + 1 for a, b in pairwise(numbers)):
        raise _ambiguous(row)
    return False


def _ambiguous(row: Row) -> InputError:
    shown = [*row[:6], "…"] if len(row) > 6 else row
    return InputError(
        f"The first row, {', '.join(shown)}, could be item names or a "
        "person's responses. Add --header=yes or --header=no."
    )
