"""Print what `irtfish inspect` found."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from irtfish.responses.describe import Description
from irtfish.responses.wording import counted
from irtfish.text import printable


def show(description: Description, models: Sequence[str]) -> None:
    """Write the description, and the models that suit the data, to standard output."""
    console = Console(highlight=False)

    def say(line: str) -> None:
        console.print(_text(line), soft_wrap=True)

    say(
        f"{counted(description.persons, 'person')}, {counted(len(description.items), 'item')}, "
        f"{counted(description.responses, 'response')}, {description.missing:.1%} missing"
    )
    for notice in description.notices:
        say(notice)
    console.print(_item_table(description))
    alpha = f"Cronbach's alpha: {_figure(description.alpha)}"
    if description.missing > 0.1:
        alpha += (
            f" for all items, {_figure(description.alpha_answered)} for the "
            f"{description.answered:.1f} that a person answered on average"
        )
    say(alpha)
    say(f"Models that suit these data: {', '.join(models)}")


def _item_table(description: Description) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("Item", overflow="fold")
    table.add_column("Code: persons, from score 0 up", overflow="fold")
    for heading in ("Missing", "Mean", "Item-rest r"):
        table.add_column(heading, justify="right", no_wrap=True)
    for item in description.items:
        counts = "  ".join(f"{code}:{n}" for code, n in zip(item.codes, item.counts, strict=True))
        figures = f"{item.missing:.1%}", _figure(item.mean), _figure(item.item_rest)
        table.add_row(*map(_text, (item.name, counts, *figures)))
    return table


def _text(text: str) -> Text:
    return Text(printable(text))


def _figure(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.2f}"
