"""Find the header among a file's first rows."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise, zip_longest
from string import ascii_lowercase

from irtfish.data.cells import MISSING_MARKS, number, plain, tidy
from irtfish.errors import InputError

Row = Sequence[str]
_MOST_TITLE_ROWS = 30  # leaves most of the top rows to show what responses look like
_MOST_HEADER_ROWS = 4  # such as a name, a wording, a unit and a platform's identifier
# Response strings are longer than codes, and use no more signs than digits and two marks.
_SHORTEST_STRING, _MOST_SIGNS = 5, 12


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
        if filled[k] > 1 and _fill_together(answers[k : k + 2], width):
            start = k
            break
        if number(next(filter(None, answers[k]), "")) is not None:
            break
    first, below = answers[start], answers[start + 1 :]
    for top, *cells in zip(*(row for row in rows[start:] if len(row) == len(first)), strict=True):
        # A person's string of chosen options is a word that never comes again, as a name is.
        if (
            header == "auto"
            and are_strings([top, *cells])
            and set() < set(top) <= set("".join(cells))
        ):
            return start, False
    return start, header == "yes" or _names_columns(first, below) or _numbers_columns(first, below)


def are_strings(cells: Sequence[str]) -> bool:
    """Whether the cells could hold one character for each of the same items."""
    lengths = {len(cell.strip()) for cell in cells} - {0}
    signs = set("".join(cells))
    return len(lengths) == 1 and min(lengths) >= _SHORTEST_STRING and len(signs) <= _MOST_SIGNS


def known_header(rows: Sequence[Row], names: Collection[str]) -> int:
    """The fullest row with these names, as a title may have one of them too."""

    def merit(k: int) -> tuple[bool, int]:
        cells = {tidy(cell).lower() for cell in rows[k]} - {""}
        return (True, len(cells)) if cells >= set(names) else (False, bool(cells))

    return max(range(len(rows)), key=merit)


def header_rows(rows: Sequence[Row], start: int) -> tuple[int, int]:
    """The first and last rows of a header that may have several.

    A further row has only words, of which hardly any come again, above columns of numbers or of
    repeated labels. No person's responses look like that.
    """
    unnamed = [k for k, cell in enumerate(rows[start]) if not cell.strip()]
    if start and len(unnamed) > 1 and len(rows[start - 1]) == len(rows[start]):
        start -= all(rows[start - 1][k].strip() for k in unnamed[:2])
    last = start
    while last + 2 < len(rows) and last + 1 - start < _MOST_HEADER_ROWS:
        row = list(map(plain, rows[last + 1]))
        words = {k: cell for k, cell in enumerate(row) if cell not in MISSING_MARKS}
        if len(words) < 2 or any(number(cell) is not None for cell in words.values()):
            break
        below = [list(map(plain, other)) for other in rows[last + 2 :]]
        columns = [[r[k] for r in below if k < len(r) and r[k]] for k in words]
        coded = sum(
            2 * len(set(column)) <= len(column) or number(column[-1]) is not None
            for column in filter(None, columns)
        )
        later = {cell for other in below for cell in other}
        recurs = 4 * sum(word in later for word in words.values()) > len(words)
        # A few words along the row, such as `absent`, are a person's unless the corner is empty.
        few = max(min(2, len(words) - 1), len(words) / 2)
        monotonous = 0 in words and len(set(words.values())) <= few
        if recurs or monotonous or 2 * coded <= sum(map(bool, columns)):
            break
        last += 1
    return start, last


def joined_names(rows: Sequence[Row]) -> list[str]:
    """The first row's names. One that spans several columns is completed by the second row's."""
    if len(rows) == 1:
        return list(rows[0])
    pairs = [(tidy(a), tidy(b)) for a, b in zip_longest(rows[0], rows[1], fillvalue="")]
    for k in range(1, len(pairs)):
        if pairs[k][1] and not pairs[k][0]:
            pairs[k] = pairs[k - 1][0], pairs[k][1]
    spans = Counter(top for top, _ in pairs)
    return [
        f"{top} - {sub}" if top and sub and spans[top] > 1 else top or sub for top, sub in pairs
    ]


def _fill_together(pair: Sequence[Row], width: int) -> bool:
    """Whether two rows of words name the columns between them, as the second does not alone."""
    words = [{k for k, cell in enumerate(row) if cell and number(cell) is None} for row in pair]
    return len(words[-1]) < width - 1 and len(words[0] | words[-1]) >= width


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
