"""Print lines and tables in which users' text stays text."""

import math
import textwrap
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from irtfish.wording import printable


def say(line: str = "") -> None:
    print(printable(line))


def paragraph(label: str, text: str, hanging: int = 0) -> None:
    """Lines break only at spaces, so that an option can be copied whole."""
    wrapper = textwrap.TextWrapper(100, break_long_words=False, break_on_hyphens=False)
    wrapper.initial_indent, wrapper.subsequent_indent = f"{label:<12}", " " * (12 + hanging)
    say(wrapper.fill(text))


def figure(value: float | None, decimals: int = 2) -> str:
    return "n/a" if value is None or math.isnan(value) else f"{value:,.{decimals}f}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], n_text: int) -> None:
    """The first `n_text` columns hold words, and the rest numbers."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for n, heading in enumerate(headings):
        words = n < n_text
        table.add_column(
            heading, justify="left" if words else "right", overflow="fold", no_wrap=not words
        )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(highlight=False)
    if not console.is_terminal:  # A log file has no right margin.
        console.width = 200
    console.print(table)
