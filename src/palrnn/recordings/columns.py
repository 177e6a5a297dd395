"""Telling the channels of a table from its time, row-index and trial columns."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from jaxtyping import Shaped

from palrnn.recordings.arrays import marked_missing
from palrnn.recordings.cells import CLOCK, is_missing, is_time, to_numbers
from palrnn.recordings.series import Origin, Series, check_channel_count, find_column, listed
from palrnn.recordings.timing import decode_compact_dates, numeric_times, on_time_grid, parse_dates
from palrnn.settings.data import ReadSettings
from palrnn.support.arrays import Array, ByTime, RowNumbers, TimeMask
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
Column = Shaped[Array, " time"] | Sequence[str]

_WITH_UNIT = r"(?:[ _.]*[(\[].*|[ _./](?:[mµun]?s|sec|seconds|min|h|hours|days?|utc))?"
_TIME = re.compile(rf"(?:date[ _]?time|time[ _]?stamp|times?|date|zeit|datum){_WITH_UNIT}", re.I)
_INDEX = re.compile(r"index|idx|row|unnamed: 0|(?:time[ _]?)?step", re.I)
# These name a channel just as often (T for temperature), so their values must rise too.
_TIME_IF_RISING = re.compile(rf"(?:t|ts|ms|sec|seconds|year|day|week|elapsed){_WITH_UNIT}", re.I)
_INDEX_IF_RISING = re.compile(r"sample|frame|id|no\.?|nr\.?|[nik#]|", re.I)
_CALENDAR = ("year", "month", "day", "hour", "minute", "second")
TRIAL = re.compile(
    r"(?:trial|run|session|episode|subject|segment|trajectory)(?:[ _]?(?:id|no|number|index))?",
    re.I,
)
_FEWEST_FOR_A_RAMP = 8


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of numbers, dates or text. A column without a name has the name ""."""

    source: str
    names: Sequence[str]
    columns: Sequence[Column]
    rows: RowNumbers
    decimal: str = "."

    def label(self, column: int) -> str:
        return repr(self.names[column]) if self.names[column] else str(column + 1)

    def refuse(self, row: int, column: int, problem: str) -> InputError:
        place = f"{self.source}, row {self.rows[row]}, column {self.label(column)}"
        return InputError(f"{place}: {problem}")

    def is_blank(self, column: int) -> TimeMask:
        cells = self.columns[column]
        return pd.isna(cells) if isinstance(cells, np.ndarray) else np.array([not c for c in cells])

    def only(self, kept: TimeMask) -> "Table":
        columns = [
            cells[kept] if isinstance(cells, np.ndarray) else np.array(cells, object)[kept].tolist()
            for cells in self.columns
        ]
        return replace(self, columns=columns, rows=self.rows[kept])


def table_series(table: Table, settings: ReadSettings) -> Series:
    if not len(table.rows) or not table.names:
        raise InputError(f"{table.source} holds no values")
    blank = np.array([table.is_blank(n) for n in range(len(table.names))])
    chosen = [find_column(name, table.names, table.source) for name in settings.columns or ()]
    free = [n for n in range(len(blank)) if n not in chosen and not blank[n].all()]
    labels = _trial_columns(table, free, settings)
    free = [n for n in free if n not in labels]
    clocks = _clock_columns(table, free, settings)
    channels = chosen or [n for n in free if n not in clocks and not _is_remarks(table, n)]
    if not channels:
        raise InputError(f"{table.source} has no column left to be a channel. Pass --columns.")
    check_channel_count(len(channels), table.source)
    if not chosen:
        for column in np.flatnonzero(blank.all(axis=1)).tolist():
            if table.names[column]:
                logger.warning("%s: column %s is empty: skipped", table.source, table.label(column))
    table = _settle_empty_rows(table, np.asarray(blank.all(axis=0)), keyed=bool(clocks or labels))
    values = np.column_stack([_numbers(table, n, settings) for n in channels])
    groups = _trial_rows(table, labels)
    series = Series(
        trials=tuple(values[rows] for rows in groups),
        channels=_channel_names(table, channels),
        origins=tuple(Origin(table.source, table.rows[rows]) for rows in groups),
    )
    if not clocks:
        return series
    names = ", ".join(map(table.label, clocks))
    logger.info("%s: read as the time or row number, not as a channel: %s", table.source, names)
    if settings.time_column == "none":
        return series
    times = _times(table, clocks, settings)
    return on_time_grid(series, [times[rows] for rows in groups])


def _is_remarks(table: Table, column: int) -> bool:
    """Whether a column holds words and nothing that starts like a number."""
    cells = table.columns[column]
    if isinstance(cells, np.ndarray) or any(re.match(r"\W*\d", cell) for cell in cells):
        return False
    if all(map(is_missing, cells)):
        return False
    logger.warning(
        "%s: column %s holds text: skipped. If it labels trials, pass it as --trial-column.",
        table.source,
        table.label(column),
    )
    return True


def _settle_empty_rows(table: Table, empty: TimeMask, keyed: bool) -> Table:
    """A row of empty cells is a missing step, unless real rows have a time or a trial."""
    if not empty.any():
        return table
    if keyed:
        return table.only(~empty)
    logger.warning(
        "%s: %d rows of empty cells count as missing steps, the first at row %d",
        table.source,
        empty.sum(),
        table.rows[empty][0],
    )
    return table


def _channel_names(table: Table, channels: list[int]) -> tuple[str, ...]:
    if not any(table.names[n] for n in channels):
        return ()
    names = [table.names[n] or f"column {n + 1}" for n in channels]
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise InputError(f"{table.source}: several channels are named {listed(twice)}")
    return tuple(names)


def _parsed(table: Table, column: int, missing: Sequence[str] = ()) -> tuple[ByTime, TimeMask]:
    cells = table.columns[column]
    if isinstance(cells, np.ndarray):
        return numeric_times(cells), np.zeros(len(cells), bool)
    return to_numbers(cells, table.decimal, missing)


def _numbers(table: Table, column: int, settings: ReadSettings) -> ByTime:
    values, text = _parsed(table, column, settings.missing)
    if text.any():
        row = int(text.argmax())
        remedy = "Correct it, declare it with --missing, or choose other --columns."
        cell = str(table.columns[column][row])[:60]
        raise table.refuse(row, column, f"{cell!r} is not a finite number. {remedy}")
    return np.where(marked_missing(values, settings), np.nan, values)


def _trial_columns(table: Table, free: list[int], settings: ReadSettings) -> list[int]:
    if settings.trial_column == "none":
        return []
    if settings.trial_column is not None:
        return [find_column(settings.trial_column, table.names, table.source)]
    return [n for n in free if TRIAL.fullmatch(table.names[n])]


def _trial_rows(table: Table, labels: list[int]) -> list[RowNumbers]:
    if not labels:
        return [np.arange(len(table.rows))]
    # Spreadsheets often label only the first row of a trial.
    keys = pd.DataFrame({n: pd.Series(table.columns[n]).mask(table.is_blank(n)) for n in labels})
    trial = keys.ffill().groupby(labels, sort=False, dropna=False).ngroup().to_numpy()
    order = np.argsort(trial, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(trial[order])) + 1)


def _holds_dates(table: Table, column: int) -> bool:
    cells = table.columns[column]
    if isinstance(cells, np.ndarray):
        return cells.dtype.kind in "mM"
    present = [cell for cell in cells[:50] if not is_missing(cell)]
    return 2 * sum(map(is_time, present)) > len(present)


def _clock_columns(table: Table, free: list[int], settings: ReadSettings) -> list[int]:
    """Columns that count time, the best source of dt first."""
    ranks = {n: rank for n in free if (rank := _clock_rank(table, n, n == free[0])) is not None}
    calendar = [n for n in free if table.names[n].lower() in _CALENDAR]
    if {"year", "month"} <= {table.names[n].lower() for n in calendar}:
        ranks |= dict.fromkeys(calendar, 2)
    if settings.time_column not in (None, "none"):
        ranks[find_column(str(settings.time_column), table.names, table.source)] = -1
    return sorted(ranks, key=lambda n: (ranks[n], n))


def _clock_rank(table: Table, column: int, is_first: bool) -> int | None:
    name = table.names[column]
    if _holds_dates(table, column) or _TIME.fullmatch(name):
        return 0
    if _INDEX.fullmatch(name):
        return 4
    if not (is_first or (name and _TIME_IF_RISING.fullmatch(name))):
        return None
    values = _parsed(table, column)[0]
    with np.errstate(invalid="ignore"):
        steps = np.diff(values[np.isfinite(values)])
    if not steps.size or (step := np.median(steps)) <= 0:
        return None
    even = np.mean(np.abs(steps - step) <= 0.02 * step)
    if _TIME_IF_RISING.fullmatch(name):
        return 1 if (steps > 0).all() or even > 0.8 else None
    long_enough = len(values) >= _FEWEST_FOR_A_RAMP or (name and _INDEX_IF_RISING.fullmatch(name))
    rising = (steps > 0).all() or (not name and even > 0.95)
    return 3 if long_enough and rising and even > 0.6 else None


def _times(table: Table, clocks: list[int], settings: ReadSettings) -> ByTime:
    column = clocks[0]
    cells = table.columns[column]
    parts = {table.names[n].lower(): n for n in clocks if table.names[n].lower() in _CALENDAR}
    if {"year", "month"} <= set(parts) and column in parts.values():
        fields = {"day": 1} | {name: _numbers(table, n, settings) for name, n in parts.items()}
        times = numeric_times(pd.to_datetime(pd.DataFrame(fields), errors="coerce").to_numpy())
    elif isinstance(cells, np.ndarray) or not _holds_dates(table, column):
        times = decode_compact_dates(_parsed(table, column)[0])
    else:
        texts = [table.columns[n] for n in clocks[:2] if _holds_dates(table, n)]
        texts = [text for text in texts if not isinstance(text, np.ndarray)]
        is_clock = [bool(CLOCK.fullmatch(text[0])) for text in texts]
        if sorted(is_clock) == [False, True]:
            dates, hours = texts[::-1] if is_clock[0] else texts
            cells = [f"{date} {hour}" for date, hour in zip(dates, hours, strict=True)]
        times = parse_dates(cells)
    if (unread := ~np.isfinite(times)).any():
        row = int(unread.argmax())
        raise table.refuse(
            row,
            column,
            f"{str(cells[row])[:60]!r} is not a time or date like those of the other rows. "
            "Correct it, or ignore the times with --time-column none.",
        )
    return times
