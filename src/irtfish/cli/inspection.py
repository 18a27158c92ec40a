"""`irtfish inspect`."""

from typing import Any

import irtfish
from irtfish.cli.declare import DataArgument, given, with_options
from irtfish.data.options import Reading
from irtfish.wording import counted


@with_options(Reading)
def inspect(data: DataArgument, **options: Any) -> None:
    """Show how a file will be read, with item statistics."""
    from irtfish.cli.console import figure, print_table, say

    found = irtfish.inspect(data, **given(options))
    description = found.description
    say(
        f"{counted(description.persons, 'person')}, {counted(len(description.items), 'item')}, "
        f"{counted(description.responses, 'response')}, {description.missing:.1%} missing"
    )
    for notice in description.notices:
        say(notice)
    rows = [
        (
            item.name,
            "  ".join(f"{code}:{n}" for code, n in zip(item.codes, item.counts, strict=True)),
            f"{item.missing:.1%}",
            figure(item.mean),
            figure(item.item_rest),
        )
        for item in description.items
    ]
    headings = "Item", "Code: persons, from score 0 up", "Missing", "Mean", "Item-rest r"
    print_table(headings, rows, n_text=2)
    alpha = f"Cronbach's alpha: {figure(description.alpha)}"
    if description.missing > 0.1:
        alpha += (
            f" for all items, {figure(description.alpha_answered)} for the "
            f"{description.answered:.1f} that a person answered on average"
        )
    say(alpha)
    say(f"Models that suit these data: {', '.join(found.models)}")
