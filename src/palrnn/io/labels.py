"""A table's column of text as inputs: one for each label."""

from dataclasses import replace
from unicodedata import normalize

import numpy as np
import pandas as pd

from palrnn.data.labels import MOST_LABELS, labels_of
from palrnn.data.names import natural_order, plain_name
from palrnn.data.series import Series
from palrnn.io.cells import is_missing
from palrnn.io.table import TEXT, Table
from palrnn.support.arrays import ByTime
from palrnn.support.errors import InputError

_FEWEST_ROWS = 3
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
    """If labels stand only where they change, an empty cell repeats the last."""
    cells, name = table.columns[column], table.names[column] or f"column {column + 1}"
    if "=" in name:
        raise InputError(f"{table.source}: the name {name!r} of a column of labels cannot hold =")
    distinct = sorted(np.unique(cells[~table.blank[column]]).tolist(), key=natural_order)
    if len(distinct) > MOST_LABELS:
        raise InputError(
            f"{table.source}, column {table.label(column)}: an input may have {MOST_LABELS} "
            f"labels, and this has {len(distinct):,}, such as {distinct[0][:60]!r}"
        )
    _refuse_doubtful(table, column, distinct)
    filled = cells[np.maximum.accumulate(np.arange(len(cells)) * ~table.blank[column])]
    return {f"{name}={normalize('NFC', one)}": (filled == one).astype(float) for one in distinct}


def _refuse_doubtful(table: Table, column: int, labels: list[str]) -> None:
    """A slip would otherwise become a condition of its own, and a lost label another's."""
    cells, blank, spellings = table.columns[column], table.blank[column], dict[str, str]()
    is_repeated = ((cells[1:] == cells[:-1]) & ~blank[1:]).any()
    if blank[0] or (is_repeated and blank.any()):
        advice = "pandas reads the label None as missing, unless it has keep_default_na=False."
        raise table.refuse(
            int(blank.argmax()), column, f"is no label, and each row needs one. {advice}"
        )
    for label in labels:
        rows = np.flatnonzero(cells == label)
        if is_missing(label) and label.lower() not in _ALSO_LABELS:
            raise table.refuse(rows[0], column, "is no label, and each row needs one.")
        if (first := spellings.setdefault(plain_name(normalize("NFKC", label)), label)) != label:
            raise table.refuse(rows[0], column, f"differs from {first!r} only in how it is typed")
        if is_repeated and len(rows) < _FEWEST_ROWS < len(cells) / 10 and not table.holds_ramps:
            raise table.refuse(rows[0], column, "is the label of too few rows. Is it misspelt?")


def through_skipped_steps(inputs: Series) -> Series:
    """A label lasts until the next one."""
    if not (places := [n for own in labels_of(inputs).values() for n in own.values()]):
        return inputs
    trials = tuple(trial.copy() for trial in inputs.trials)
    for trial in trials:
        trial[:, places] = pd.DataFrame(trial[:, places]).ffill()
    return replace(inputs, trials=trials)
