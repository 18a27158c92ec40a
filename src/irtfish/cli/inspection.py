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
    if description.raters:
        say(
            f"There are {counted(description.raters, 'rater')}. The figures below count a person "
            "once for each of their raters."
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
    correlation = "Adjusted r" if description.adaptive else "Item-rest r"
    headings = "Item", "Code: persons, from score 0 up", "Missing", "Mean", correlation
    print_table(headings, rows, n_text=2)
    alpha = f"Cronbach's alpha: {figure(description.alpha)}"
    if description.adaptive:
        say(
            "Adjusted r is the item-rest correlation, allowing for how hard each person's other "
            "items were. Alpha does not apply to an adaptive test."
        )
    elif description.missing > 0.1:
        say(
            f"{alpha} for all items, {figure(description.alpha_answered)} for the "
            f"{description.answered:.1f} that a person answered on average"
        )
    else:
        say(alpha)
    say(f"Models that suit these data: {', '.join(found.models)}")
