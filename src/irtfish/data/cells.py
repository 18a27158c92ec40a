"""What one cell's text means.

An *answer* is a cell in its plain spelling: `5` for ` 5.0`, `often` for `Often `. The empty
answer stands for no response.
"""

import re
import unicodedata

# Narrower than float() and int(), which take inf and 1_0, and bounded so that nothing overflows.
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]{1,2})?")
_INTEGER = re.compile(r"-?[0-9]{1,16}")
_WHOLE = re.compile(r"(-?[0-9]+)[.,]0+")  # A gap in a column makes pandas write 2 as 2.0.
# Marks of no width, which come along with pasted text.
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))

# What R, pandas, SPSS, Stata, SQL and Excel write for no value.
MISSING_MARKS = frozenset({"", ".", "na", "n/a", "nan", "null", "<na>", "#n/a", "#null!"})
# What a spreadsheet's other failed formulas become in a text file.
FORMULA_ERRORS = frozenset({"#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#SPILL!", "#CALC!"})
# The only labels whose order needs no --levels.
BINARY_LABELS = (("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"))


def tidy(text: str) -> str:
    """A name or label without stray white space, in one Unicode form."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def without_zeros(text: str) -> str:
    """A group's name as it was typed, for classes 1.1 and 1.10 are not the same; but 2.0 is 2."""
    text = tidy(text)
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def plain(text: str) -> str:
    """The spelling under which equal cells are equal."""
    text = unicodedata.normalize("NFKC", tidy(text)).casefold().replace("−", "-").replace("’", "'")
    value = number(text)
    return text if value is None else spell(value)


def folded(name: str) -> str:
    """Names that agree in this form are likely to be two spellings of one."""
    return unicodedata.normalize("NFKC", name).lstrip("0").casefold()


def spell(value: object) -> str:
    """A spreadsheet's or data frame's value as text. Whole numbers lose their decimal point."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return str(value)


def number(answer: str) -> float | None:
    fits = len(answer) < 100 and _NUMBER.fullmatch(answer)
    return float(answer.replace(",", ".")) if fits else None


def integer(answer: str) -> int | None:
    return int(answer) if _INTEGER.fullmatch(answer) else None


def in_order(answer: str) -> tuple[bool, float, str]:
    """Sort key: numbers by value, then labels."""
    value = number(answer)
    return value is None, value or 0.0, answer


def in_natural_order(level: str) -> tuple[bool, float, list[str | int], str]:
    """Sort key: numbers by their value, and then labels, with site 2 before site 10."""
    value = number(level.replace("−", "-"))
    parts = re.split(r"([0-9]{1,18})", level)
    by_value = [int(part) if n % 2 else part for n, part in enumerate(parts)]
    return value is None, value or 0.0, by_value, level
