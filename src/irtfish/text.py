"""Keep users' text as text, in terminals and in spreadsheets."""

import re

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out the control characters that a terminal would obey. Line feeds stay."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)
