"""A table's column of text as inputs: one for each label."""

from dataclasses import replace

import numpy as np
import pandas as pd

from palrnn.data.labels import MOST_LABELS, labels_of
from palrnn.data.names import natural_order, plain_name
from palrnn.data.series import Series
from palrnn.io.cells import is_missing
from palrnn.io.table import TEXT, Table
from palrnn.support.arrays import ByTime
from palrnn.support.errors import InputError

_SWITCH = {"true", "false"}
# As a number these are missing, but they are usual names for the control condition.
_ALSO_LABELS = ("none", "null")


def holds_text(table: Table, column: int) -> bool:
    """Words among numbers are slips of the pen, and true and false are 1 and 0."""
    cells = table.columns[column]
    if cells.dtype != TEXT or not np.isnan(table.values[column]).all() or table.holds_dates(column):
        return False
    words = {cell.lower() for cell in np.unique(cells).tolist() if not is_missing(cell)}
    return not words <= _SWITCH or (not words and cells[0].lower() in _ALSO_LABELS)


def indicators(table: Table, column: int) -> dict[str, ByTime]:
    """By their names. An empty cell repeats the label above it."""
    cells, name = table.columns[column], table.names[column] or f"column {column + 1}"
    if "=" in name:
        raise InputError(f"{table.source}: the name {name!r} of a column of labels cannot hold =")
    distinct = sorted(np.unique(cells[~table.blank[column]]).tolist(), key=natural_order)
    if len(distinct) > MOST_LABELS:
        raise InputError(
            f"{table.source}, column {table.label(column)}: an input may have {MOST_LABELS} "
            f"labels, and this has {len(distinct):,}, such as {distinct[0][:60]!r}"
        )
    spellings: dict[str, str] = {}
    for label in ["", *distinct]:
        row = int(np.argmax(cells == label))
        is_unknown = is_missing(label) and label.lower() not in _ALSO_LABELS
        if is_unknown and (label or table.blank[column, 0]):
            raise table.refuse(row, column, "is no label. An input needs a value at every step.")
        if (first := spellings.setdefault(plain_name(label), label)) != label:
            raise table.refuse(row, column, f"differs from {first!r} only in case or spacing")
    filled = cells[np.maximum.accumulate(np.arange(len(cells)) * ~table.blank[column])]
    return {f"{name}={label}": (filled == label).astype(float) for label in distinct}


def through_skipped_steps(inputs: Series) -> Series:
    """A label lasts until the next one."""
    if not (places := [n for own in labels_of(inputs).values() for n in own.values()]):
        return inputs
    trials = tuple(trial.copy() for trial in inputs.trials)
    for trial in trials:
        trial[:, places] = pd.DataFrame(trial[:, places]).ffill()
    return replace(inputs, trials=trials)
