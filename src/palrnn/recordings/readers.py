"""The one door for data: files, arrays, tensors and DataFrames become a Series."""

import math
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.recordings.arrays import (
    array_series,
    as_table,
    marked_missing,
    read_npy,
    read_variables,
)
from palrnn.recordings.series import (
    Series,
    check_channel_count,
    check_finite,
    check_value_count,
    find_column,
)
from palrnn.settings.data import ReadSettings
from palrnn.support.errors import InputError

_DETECT_ALL = ReadSettings()
_PICKLES = (".pkl", ".pickle", ".pt", ".pth", ".joblib")
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".h5", ".hdf5", ".json", ".gz", ".zip")


def read_series(data: Any, settings: ReadSettings = _DETECT_ALL) -> Series:
    """Read a path, array, tensor, DataFrame or Series, or a list of them as separate trials."""
    if isinstance(data, list | tuple) and data and not _is_row(data[0]):
        parts = [_read_one(part, f"trial {n}", settings) for n, part in enumerate(data, 1)]
    else:
        parts = [_read_one(data, "the data", settings)]
    series = _join(parts)
    return series if settings.dt is None else replace(series, dt=settings.dt)


def _is_row(item: Any) -> bool:
    """Whether a list that starts with `item` is one table, not a list of trials."""
    first = item[0] if isinstance(item, list | tuple) and item else item
    return first is None or isinstance(first, int | float | np.number)


def _read_one(data: Any, source: str, settings: ReadSettings) -> Series:
    if isinstance(data, str | os.PathLike):
        source = os.fspath(data)
        series = _read_file(Path(data), settings)
    else:
        series = _read_object(data, source, settings)
    if not series.trials or all(np.isnan(trial).all() for trial in series.trials):
        raise InputError(f"{source} holds no values")
    check_channel_count(series.n_channels, source)
    check_finite(series)
    return series


def _read_object(data: Any, source: str, settings: ReadSettings) -> Series:
    if isinstance(data, Series):
        return _reread(data, source, settings)
    # A library that is not imported yet cannot have made `data`, and importing it is slow.
    pandas, torch = sys.modules.get("pandas"), sys.modules.get("torch")
    if pandas and isinstance(data, pandas.DataFrame | pandas.Series):
        return as_table(data, source, settings)
    if torch and isinstance(data, torch.Tensor):
        data = data.detach().cpu()
        data = (data.double() if data.is_floating_point() else data).numpy()
    if not isinstance(data, Sequence) and not hasattr(data, "__array__"):
        raise InputError(
            f"{source} must be a path, array, tensor, DataFrame or Series, or a list of them, "
            f"not {type(data).__name__}"
        )
    try:
        array = np.asanyarray(data, dtype=float if isinstance(data, list | tuple) else None)
    except (ValueError, TypeError) as error:
        raise InputError(f"{source} is not a rectangular table of numbers: {error}") from error
    return array_series(array, source, settings)


def _reread(series: Series, source: str, settings: ReadSettings) -> Series:
    """Check a Series that the caller may have built, and apply the options that still can."""
    trials = [np.asarray(trial, dtype=np.float64) for trial in series.trials]
    widths = {trial.shape[1:] for trial in trials}
    if series.channels:
        widths.add((len(series.channels),))
    if len(widths) > 1 or any(trial.ndim != 2 for trial in trials):
        raise InputError(
            f"{source}: the trials of a Series must be (steps, channels), all with the same "
            "channels, and a name for each or for none"
        )
    if settings.missing:
        trials = [np.where(marked_missing(trial, settings), np.nan, trial) for trial in trials]
    series = replace(series, trials=tuple(trials))
    if settings.columns and trials:
        return series.select([find_column(n, series.labels, source) for n in settings.columns])
    return series


def _read_file(path: Path, settings: ReadSettings) -> Series:
    suffix = path.suffix.lower()
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name the files in it, as in {path / '*.csv'}")
        if suffix in _PICKLES + _OTHER_FORMATS:
            why = "pickles are never loaded" if suffix in _PICKLES else f"{suffix} is not read"
            raise InputError(f"{path}: {why}. Save the data as .csv, .npy, .npz or .mat.")
        if suffix == ".npy":
            return array_series(read_npy(path), str(path), settings)
        if suffix in (".npz", ".mat"):
            return _join(read_variables(path, settings))
        from palrnn.recordings.text_files import read_text

        return read_text(path, settings)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error


def _join(parts: Sequence[Series]) -> Series:
    first = next((part for part in parts if part.channels), parts[0])
    if len(parts) == 1:
        return first
    check_value_count(sum(part.steps * part.n_channels for part in parts), "the data")
    owner = first.origins[0].source if first.origins else "the first trial"
    parts = [part.matching(first.channels, first.n_channels, owner) for part in parts]
    steps = [part.dt for part in parts if part.dt is not None]
    if steps and not math.isclose(min(steps), max(steps), rel_tol=0.02):
        raise InputError(
            f"the trials have different time steps, from {min(steps):g} to {max(steps):g}. "
            "Resample them to one, or ignore their times with --time-column none."
        )
    located = all(part.origins for part in parts)
    return Series(
        trials=tuple(trial for part in parts for trial in part.trials),
        channels=first.channels,
        dt=steps[0] if steps else None,
        origins=tuple(origin for part in parts for origin in part.origins) if located else (),
    )
