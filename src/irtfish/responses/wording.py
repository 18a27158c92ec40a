"""Short lists and counts for messages."""

from collections.abc import Iterable


def listed(words: Iterable[object], most: int = 8) -> str:
    """`a, b and c`, cut off after `most` words."""
    texts = [shortened(str(word)) for word in words]
    if len(texts) > most:
        texts[most:] = [f"{len(texts) - most:,} more"]
    return " and ".join([", ".join(texts[:-1]), texts[-1]] if len(texts) > 1 else texts)


def shortened(text: str, most: int = 100) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
