"""Read a response file into coded, collapsed responses."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from irtfish.responses.coded import Coding, Item, Responses
from irtfish.responses.collapse import collapse, indicators, layout_of
from irtfish.responses.options import Reading


def read_responses(
    source: Any,
    reading: Reading,
    *,
    variables: Sequence[str] = (),
    factors: Sequence[str] = (),
    curves_may_fall: bool = False,
    linked: bool = False,
    known: Sequence[Item] = (),
    command: Sequence[str] = ("irtfish", "fit"),
    other_options: Sequence[str] = (),
) -> Responses:
    """Read plain wide or long data."""
    if isinstance(source, pd.DataFrame | np.ndarray):
        frame = pd.DataFrame(source).rename(columns=str)
    else:
        frame = pd.read_csv(sys.stdin if source == "-" else source)
    id, people = reading.id or "id", [*variables, *factors]
    if reading.long or {"id", "item", "resp"} <= set(frame):
        id, item, resp = reading.long or ("id", "item", "resp")
        wide = frame.pivot(index=[id, *people], columns=item, values=resp)
        frame = wide[frame[item].unique()].rename(columns=str).reset_index()
    ids = frame.pop(id).astype(str).to_numpy() if id in frame else np.arange(1, len(frame) + 1)
    table = frame[people].astype(
        {
            n: "category" if n in factors or frame[n].dtype.kind not in "if" else float
            for n in people
        }
    )
    items, answers = [], []
    for name in frame.columns.drop([*people, *reading.exclude]):
        seen = frame[name].dropna()
        codes: Any = reading.levels or range(int(seen.min()), int(seen.max()) + 1)
        index = pd.Index(codes).get_indexer(frame[name])
        items.append(Item(name, tuple(map(str, codes))))
        answers.append((np.flatnonzero(index >= 0), index[index >= 0]))
    done = collapse(items, indicators(layout_of(items), answers, len(frame)), None, table)
    coding = Coding(tuple(items), {i.name: {c: k for k, c in enumerate(i.codes)} for i in items})
    return Responses(
        tuple(items),
        done.patterns,
        done.variables,
        ids,
        done.pattern_of,
        None,
        coding,
        (),
        done.digest,
    )
