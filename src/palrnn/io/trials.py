"""Finding the columns of a table that label trials, and the rows of each trial."""

import logging
import re

import numpy as np
import pandas as pd
from jaxtyping import Int

from palrnn.data.series import find_column
from palrnn.io.clock import TIME
from palrnn.io.table import Table
from palrnn.settings.reading import ReadSettings
from palrnn.support.arrays import Array, RowNumbers

logger = logging.getLogger(__name__)
TRIAL = re.compile(
    r"(?:trial|run|session|episode|subject|segment|trajectory)(?:[ _]?(?:id|no|number|index))?",
    re.I,
)
_ALSO_A_CHANNEL = ("run", "segment", "episode")
_LONG_STRETCH = 100


def trial_columns(table: Table, free: list[int], settings: ReadSettings) -> list[int]:
    if settings.trial_column == "none":
        return []
    if settings.trial_column is not None:
        return [find_column(settings.trial_column, table.names, table.source)]
    named = [n for n in free if TRIAL.fullmatch(table.names[n])]
    labels = [n for n in named if _holds_labels(table, n, alone=len(named) == 1)]
    for n in set(named) - set(labels):
        logger.warning(
            "%s: column %s changes too often to label trials. If it does, pass --trial-column.",
            table.source,
            table.label(n),
        )
    return labels


def _holds_labels(table: Table, column: int, alone: bool) -> bool:
    """Labels are few, and come in long stretches or take turns."""
    trial, values = _trial_numbers(table, [column]), table.values[column]
    count, stretches = trial.max() + 1, 1 + np.count_nonzero(np.diff(trial))
    if np.isnan(values).all() or count == 1:
        return True
    if 2 * count > len(trial):
        return False
    if stretches == count and len(trial) >= 5 * count:
        return True
    in_turns = 2 * stretches > len(trial) and np.mean(trial[count:] == trial[:-count]) > 0.8
    sure = table.names[column].lower() not in _ALSO_A_CHANNEL or not alone
    return bool(in_turns or ((_times_repeat(table, []) or sure) and not np.nansum(values % 1)))


def dividing(table: Table, labels: list[int], inputs: list[int]) -> list[int]:
    """These `inputs`, which are text, if they part the trials of the `labels` any further.

    They do if each label has a clock of its own, or one long stretch. If not, they are a stimulus.
    """
    if not inputs:
        return []
    both = _trial_numbers(table, [*labels, *inputs])
    count, before = both.max() + 1, _trial_numbers(table, labels).max() + 1 if labels else 1
    in_stretches = np.count_nonzero(np.diff(both)) < count <= len(both) / _LONG_STRETCH
    return inputs if count > before and (in_stretches or _times_repeat(table, labels)) else []


def _times_repeat(table: Table, labels: list[int]) -> bool:
    """Within the trials of these labels."""
    clocks = [n for n, name in enumerate(table.names) if TIME.fullmatch(name) or name == "t"]
    return any(_trial_numbers(table, [*labels, n]).max() < 0.75 * len(table.rows) for n in clocks)


def _trial_numbers(table: Table, labels: list[int]) -> Int[Array, " time"]:
    # Spreadsheets often label only the first row of a trial.
    keys = pd.DataFrame(
        {n: pd.Series(table.columns[n].tolist()).mask(table.blank[n]) for n in labels}
    )
    return keys.ffill().groupby(labels, sort=False, dropna=False).ngroup().to_numpy()


def trial_rows(table: Table, labels: list[int]) -> list[RowNumbers]:
    if not labels:
        return [np.arange(len(table.rows))]
    trial = _trial_numbers(table, labels)
    order = np.argsort(trial, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(trial[order])) + 1)


def trial_names(table: Table, labels: list[int], groups: list[RowNumbers]) -> tuple[str, ...]:
    """The labels in each trial's first row. A blank cell repeats the one above it."""
    firsts, columns = [rows[0] for rows in groups], []
    for n in labels:
        above = np.maximum.accumulate(np.arange(len(table.rows)) * ~table.blank[n])
        cells = table.columns[n][above[firsts]]
        columns.append([str(cell).removesuffix(".0") for cell in cells])
    return tuple("_".join(cells) for cells in zip(*columns, strict=True))
