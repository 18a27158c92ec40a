"""Put names and numbers into sentences, and keep users' text as text in a terminal."""

import re
from collections.abc import Iterable

# Escape sequences, and the marks that turn the direction of text, can disguise a message.
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out the control characters that a terminal would obey. Line feeds stay."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)


def listed(words: Iterable[object], most: int = 8, longest: int = 100) -> str:
    """`a, b and c`, cut off after `most` words, and each word after `longest` characters."""
    texts = [shortened(str(word), longest) for word in words]
    if len(texts) > most:
        texts[most:] = [f"{len(texts) - most:,} more"]
    if len(texts) < 2:
        return "".join(texts)
    return f"{', '.join(texts[:-1])} and {texts[-1]}"


def shortened(text: str, most: int = 100) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def naming(sentence: str, names: Iterable[str]) -> list[str]:
    """The sentence with all the distinct names in its braces, or nothing if there are none."""
    distinct = list(dict.fromkeys(names))
    return [sentence.format(", ".join(distinct))] if distinct else []
