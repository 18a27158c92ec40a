"""Where each of a plan's tasks stands."""

from collections.abc import Sequence

import pandas as pd

from irtfish.batch.plan import Plan
from irtfish.batch.state import STATES, state_of
from irtfish.batch.task import Fingerprints

KEYS = ["condition", "model"]


def status_table(plan: Plan, indices: Sequence[int] | None = None) -> pd.DataFrame:
    """A row for each task, or for those with these indices, which count from 1."""
    prints, rows = Fingerprints(), []
    for index in indices or range(1, len(plan.tasks) + 1):
        task = plan.tasks[index - 1]
        state = state_of(task, plan.out, prints.of(task))
        rows.append(
            {
                "index": index,
                "condition": task.condition,
                "model": task.label,
                "replicate": task.replicate,
                "state": state.name,
                "reason": state.reason,
                "seed": task.seed,
                "data_seed": task.data_seed,
                "folder": str(task.folder(plan.out)),
            }
        )
    return pd.DataFrame(rows).astype({"data_seed": "Int64"})


def state_counts(status: pd.DataFrame) -> pd.DataFrame:
    """A row for each condition and model, and a column for each state."""
    marks = status[KEYS].assign(**{name: status["state"] == name for name in STATES})
    return marks.groupby(KEYS, sort=False).sum().reset_index()
