"""pandas objects as a table."""

from typing import Any

import numpy as np
import pandas as pd

from palrnn.data.series import check_value_count
from palrnn.io.clock import TIME
from palrnn.io.rate import step_in_fields
from palrnn.io.table import TEXT, Column, Table
from palrnn.io.trials import TRIAL
from palrnn.settings.reading import ReadSettings


def frame_table(data: Any, source: str, settings: ReadSettings) -> Table:
    """`data` is whatever pandas makes a DataFrame of. Its `attrs` may give units and a rate."""
    frame, attrs = pd.DataFrame(data), getattr(data, "attrs", {})
    if settings.transpose and not isinstance(data, pd.Series):
        frame = frame.T
    check_value_count(frame.size, source)
    names = [_name(name) for name in frame.columns]
    if all(isinstance(kind, np.dtype) and kind.kind in "fiub" for kind in frame.dtypes):
        columns = list(frame.to_numpy(np.float64).T)
    else:
        columns = [as_column(column) for _, column in frame.items()]
    # The index goes last, so that column numbers are those that the user sees.
    scalars = {str(k): v for k, v in attrs.items() if isinstance(v, str | int | float | np.number)}
    step = step_in_fields(scalars)
    counted = isinstance(frame.index, pd.RangeIndex) and not (step and frame.index.step > 1)
    if not counted or frame.index.name:
        names += _index_names(frame.index, settings)
        levels = map(frame.index.get_level_values, range(frame.index.nlevels))
        columns += [as_column(level.to_series()) for level in levels]
    stated = attrs.get("units", attrs.get("unit"))
    if isinstance(stated, str | list):
        each = [stated] * frame.shape[1] if isinstance(stated, str) else stated
        stated = dict(zip(names, each, strict=False))
    units = [str(stated.get(name, "")) for name in names] if isinstance(stated, dict) else []
    return Table(source, names, columns, np.arange(1, len(frame) + 1), units=units, step=step)


def _name(name: Any) -> str:
    if isinstance(name, tuple) and all(isinstance(level, str) for level in name):
        return "_".join(filter(None, name))
    return name if isinstance(name, str) else ""


def _index_names(index: pd.Index, settings: ReadSettings) -> list[str]:
    """Column names for the levels: the last that labels no trials is the clock."""
    given = ["" if name is None else str(name) for name in index.names]
    names = ["trial"] * len(given)
    clocks = [
        level
        for level, name in enumerate(given)
        if name not in (settings.trial_column, *(settings.inputs or ()))
        and not TRIAL.fullmatch(name)
    ]
    if settings.time_column in given:
        clocks = [given.index(settings.time_column)]
    for level in clocks[-1:]:
        counts = index.get_level_values(level).dtype.kind in "iuO"
        names[level] = "index" if counts and not given[level] else "time"
        if TIME.fullmatch(given[level]):
            names[level] = given[level]
    asked = (settings.time_column, settings.trial_column, *(settings.inputs or ()))
    return [own if own in asked else name for own, name in zip(given, names, strict=True)]


def as_column(column: pd.Series) -> Column:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert(None)
    if column.dtype.kind in "mM":
        return column.to_numpy()
    if column.dtype.kind in "fiub":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    cells = column.astype(object).where(column.notna(), "").to_numpy()
    return np.strings.strip(np.array(list(map(str, cells)), TEXT))
