"""The one door for data: files, arrays, tensors and DataFrames become a Series."""

import logging
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.data.series import Series, check_complete, check_finite, listed
from palrnn.io.arrays import FEWEST_STEPS, as_series
from palrnn.io.formats import is_path, open_source
from palrnn.io.inputs import input_files, with_inputs
from palrnn.io.join import join, labelled
from palrnn.settings.reading import ReadSettings
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
_DETECT_ALL = ReadSettings()
_CODE = re.compile(r"-?9{2,}(?:\.9+)?|-9\.99+|-?1e\+[23]\d|9\.9+6*\d*e\+3\d")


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


def report_counters(series: Series, source: str) -> None:
    values = series.trials[0][:200]
    if len(values) < FEWEST_STEPS:
        return
    steps = np.diff(values, axis=0)
    step = np.median(steps, axis=0)
    counts = (step > 0) & (np.mean(np.abs(steps - step) <= 1e-3 * step, axis=0) > 0.8)
    if counts.any():
        logger.warning(
            "%s: %s rises evenly, like a counter or a clock, but is read as a channel. If it is "
            "none, pass --time-column, --inputs or --columns.",
            source,
            listed([series.labels[n] for n in np.flatnonzero(counts)[:13]]),
        )


def report_missing_codes(series: Series, source: str) -> None:
    """Name a value such as -99.99 that comes again and lies far from the rest of its channel."""
    values = np.concatenate(series.trials) if len(series.trials) > 1 else series.trials[0]
    said = set()
    for extremes in (np.fmin.reduce(values), np.fmax.reduce(values)):
        for n, code in enumerate(f"{extreme:g}" for extreme in extremes):
            if code in said or not _CODE.fullmatch(code):
                continue
            hits = values[:, n] == extremes[n]
            rest = values[~hits & ~np.isnan(values[:, n]), n]
            if hits.sum() > 1 and rest.size and np.abs(rest - extremes[n]).min() > np.std(rest):
                said.add(code)
                logger.warning(
                    "%s: %s comes %d times in %r, and is likely a code for a missing value. "
                    "If so, pass --missing %s.",
                    *(source, code, hits.sum(), series.labels[n], code),
                )
