"""pandas objects as a Series, by the same rules as a text table."""

from typing import Any

import numpy as np
import pandas as pd

from palrnn.recordings.columns import TRIAL, Column, Table, table_series
from palrnn.recordings.series import Series, check_orientation, check_value_count
from palrnn.settings.data import ReadSettings


def frame_series(data: Any, source: str, settings: ReadSettings) -> Series:
    frame = pd.DataFrame(data)
    if settings.transpose and not isinstance(data, pd.Series):
        frame = frame.T
    check_value_count(frame.size, source)
    if settings.transpose is None and len(frame):
        check_orientation(len(frame), len(frame.columns), source)
    names = [name if isinstance(name, str) else "" for name in frame.columns]
    columns = [_column(column) for _, column in frame.items()]
    # The index goes last, so that column numbers are those that the user sees.
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name:
        names += _index_names(frame.index, settings)
        levels = map(frame.index.get_level_values, range(frame.index.nlevels))
        columns += [_column(level.to_series()) for level in levels]
    return table_series(Table(source, names, columns, np.arange(1, len(frame) + 1)), settings)


def _index_names(index: pd.Index, settings: ReadSettings) -> list[str]:
    """Column names for the levels: the last that labels no trials is the clock."""
    given = ["" if name is None else str(name) for name in index.names]
    names = ["trial"] * len(given)
    clocks = [
        level
        for level, name in enumerate(given)
        if name != settings.trial_column and not TRIAL.fullmatch(name)
    ]
    if settings.time_column in given:
        clocks = [given.index(settings.time_column)]
    for level in clocks[-1:]:
        counts = index.get_level_values(level).dtype.kind in "iuO"
        names[level] = "index" if counts and not given[level] else "time"
    asked = (settings.time_column, settings.trial_column)
    return [own if own in asked else name for own, name in zip(given, names, strict=True)]


def _column(column: pd.Series) -> Column:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert(None)
    if column.dtype.kind in "mM":
        return column.to_numpy()
    if column.dtype.kind in "fiub":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    return ["" if pd.isna(cell) else str(cell).strip() for cell in column]
