"""Show how data will be read."""

from dataclasses import dataclass
from typing import Any

from irtfish import models
from irtfish.data.describe import Description, describe
from irtfish.data.options import Reading
from irtfish.data.read import read_responses
from irtfish.data.sources import Source
from irtfish.options import refuse_unknown, take
from irtfish.system.threads import using_cores


@dataclass(frozen=True)
class Inspection:
    description: Description
    models: tuple[str, ...]  # those that suit the data


def inspect(data: Source, **options: Any) -> Inspection:
    """Describe the items as `fit` would read them. Takes the reading options, and needs no Stan."""
    refuse_unknown(options, Reading)
    with using_cores():
        responses = read_responses(
            data, take(Reading, options), one_trait=False, command=("irtfish", "inspect")
        )
    ordinal = any(len(item.codes) > 2 for item in responses.items)
    return Inspection(describe(responses), tuple(m.name for m in models.suitable(ordinal)))
