"""The one door for data: files, arrays, tensors and DataFrames become a Series."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.recordings.arrays import as_series
from palrnn.recordings.joining import join, labelled
from palrnn.recordings.known_inputs import input_files, with_inputs
from palrnn.recordings.oddities import report_counters, report_missing_codes
from palrnn.recordings.series import Series, check_complete, check_finite
from palrnn.recordings.sources import is_path, open_source
from palrnn.settings.reading import ReadSettings
from palrnn.support.errors import InputError

_DETECT_ALL = ReadSettings()


def read_series(data: Any, settings: ReadSettings = _DETECT_ALL, inputs: Any = None) -> Series:
    """Read a path, array, tensor, DataFrame or Series, or a list of them as separate trials.

    `inputs` are values that stand apart from the data, in any of those forms.
    """
    if files := input_files(settings.inputs):
        inputs, settings = files, settings.model_copy(update={"inputs": None})
    if isinstance(data, list | tuple) and data and not _is_row(data[0]):
        parts = [_read_one(part, f"trial {n}", settings) for n, part in enumerate(data, 1)]
        if len(data) > 1 and all(map(is_path, data)):
            names = [Path(path).name for path in data]
            names = names if len(set(names)) == len(names) else list(map(os.fspath, data))
            parts = list(map(labelled, parts, names))
    else:
        parts = [_read_one(data, "the data", settings)]
    series = join(parts if inputs is None else with_inputs(parts, inputs, settings))
    if settings.dt is not None and settings.dt != series.dt:
        # The user's step may be in any unit.
        series = series.with_dt(settings.dt)
    if series.inputs:
        check_complete(series.inputs)
        clock = ("dt", "time_unit", "times", "time_name", "trial_labels")
        timed = replace(series.inputs, inputs=None, **{key: getattr(series, key) for key in clock})
        return replace(series, inputs=timed)
    return series


def _is_row(item: Any) -> bool:
    """Whether a list that starts with `item` is one table, not a list of trials."""
    first = item[0] if isinstance(item, list | tuple) and item else item
    return first is None or isinstance(first, int | float | np.number)


def _read_one(data: Any, source: str, settings: ReadSettings) -> Series:
    source = os.fspath(data) if is_path(data) else source
    series = join([as_series(part, settings) for part in open_source(data, source, settings)])
    if not series.trials or all(np.isnan(trial).all() for trial in series.trials):
        raise InputError(f"{source} holds no values")
    check_finite(series)
    if not isinstance(data, Series):
        report_missing_codes(series, source)
        if not settings.columns:
            report_counters(series, source)
    return series
