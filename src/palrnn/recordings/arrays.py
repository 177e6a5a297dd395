"""Arrays of shape (T,), (T, N) or (trials, T, N) as a Series, also from NumPy and MATLAB files.

Sizes are checked before anything is loaded, and no pickle is run.
"""

import math
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Bool, Shaped

from palrnn.recordings.series import (
    Origin,
    Series,
    check_channel_count,
    check_orientation,
    check_value_count,
    find_column,
    listed,
)
from palrnn.settings.data import MAX_VALUES, ReadSettings
from palrnn.support.arrays import AnyArray, Array
from palrnn.support.errors import InputError
from palrnn.support.files import read_arrays

_TIME_NAMES = ("t", "time", "times")
_NUMBERED = re.compile(r"(.*\.)?(arr|trial|run|session)_?\d+", re.IGNORECASE)


def array_series(array: AnyArray, source: str, settings: ReadSettings) -> Series:
    """Every column is a channel, unless `settings` names a time or trial column."""
    check_value_count(array.size, source)
    if array.dtype.names and array.ndim == 1:
        return as_table(array, source, settings)
    stack = _as_stack(array, source, settings)
    if {settings.time_column, settings.trial_column} - {None, "none"}:
        if len(stack) > 1:
            raise InputError(f"{source}: an array of trials cannot have a time or trial column")
        return as_table(stack[0], source, settings.model_copy(update={"transpose": False}))
    if settings.columns:
        unnamed = [""] * stack.shape[2]
        stack = stack[..., [find_column(name, unnamed, source) for name in settings.columns]]
    check_channel_count(stack.shape[2], source)
    values = np.asarray(np.ma.filled(stack.astype(np.float64, order="C"), np.nan))
    values[marked_missing(stack, settings)] = np.nan
    if len(values) == 1:
        return Series(tuple(values), origins=(Origin(source),))
    origins = tuple(Origin(f"{source}, trial {n}") for n in range(1, len(values) + 1))
    return Series(tuple(values), origins=origins)


def marked_missing(
    values: Shaped[Array, "*shape"], settings: ReadSettings
) -> Bool[Array, "*shape"]:
    """Where the values equal one of the user's numeric marks for a missing value."""
    marked = np.zeros(values.shape, bool)
    for mark in settings.missing:
        with suppress(ValueError):
            marked |= np.asarray(values == float(mark))
    return marked


def _as_stack(
    array: AnyArray, source: str, settings: ReadSettings
) -> Shaped[Array, "trial time channel"]:
    if array.dtype.kind not in "fiub":
        raise InputError(f"{source} must hold real numbers, not values of type {array.dtype}")
    if not 1 <= array.ndim <= 3 or not array.size:
        raise InputError(
            f"{source} has shape {array.shape}, but must be (steps,), (steps, channels) or "
            "(trials, steps, channels), and not empty"
        )
    if array.ndim == 1:
        return array[None, :, None]
    stack = array[None] if array.ndim == 2 else array
    if settings.transpose:
        return stack.swapaxes(1, 2)
    if settings.transpose is None:
        check_orientation(stack.shape[1], stack.shape[2], source)
    return stack


def as_table(data: Any, source: str, settings: ReadSettings) -> Series:
    """Whatever pandas makes a table of, whose columns may be times or trial labels."""
    from palrnn.recordings.frames import frame_series  # Importing pandas is slow.

    return frame_series(data, source, settings)


def read_npy(path: Path) -> AnyArray:
    try:
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except (ValueError, EOFError) as error:
        if "Python objects" in str(error):
            raise InputError(
                f"{path} is an object array, and pickles are never loaded. "
                "Save trials of unequal length with np.savez(path, *trials)."
            ) from error
        raise InputError(f"{path} is cut off, damaged or not an .npy file") from error


def read_variables(path: Path, settings: ReadSettings) -> list[Series]:
    """The recording among the variables of an .npz or .mat file, in one part or several."""
    variables = _read_npz(path) if path.suffix.lower() == ".npz" else _read_mat(path)
    if "format_version" in variables and "W" in variables:
        raise InputError(f"{path} is a model file, not data. The model comes first: MODEL DATA.")
    arrays = {
        name: array
        for name, array in variables.items()
        if array.size > 1 and array.dtype.kind not in "US"
    }
    times = next((name for name in arrays if name in _TIME_NAMES and arrays[name].ndim == 1), None)
    chosen = _choose([name for name in arrays if name != times] or list(arrays), settings, path)
    if len(chosen) > 1 and not all(_NUMBERED.fullmatch(name) for name in chosen):
        parts = [_named_channels(arrays, chosen, times, path, settings)]
    else:
        parts = [array_series(arrays[name], f"{path} ({name})", settings) for name in chosen]
        if times and times not in chosen and settings.time_column != "none":
            parts = [_with_times(part, arrays[times]) for part in parts]
    dt = variables.get("dt", np.empty(0))
    if dt.size == 1 and dt.dtype.kind in "fiu" and 0 < dt.item() < math.inf:
        parts = [replace(part, dt=float(dt.item())) for part in parts]
    return parts


def _choose(names: list[str], settings: ReadSettings, path: Path) -> list[str]:
    if not names:
        raise InputError(f"{path} holds no array of numbers")
    if settings.key is None:
        return names
    if chosen := [name for name in names if settings.key in (name, name.rpartition(".")[0])]:
        return chosen
    raise InputError(f"{path} has no array {settings.key!r}. It has {listed(names)}.")


def _named_channels(
    arrays: dict[str, AnyArray], names: list[str], times: str | None, path: Path, read: ReadSettings
) -> Series:
    shapes = {arrays[name].shape for name in names}
    if len(shapes) > 1 or arrays[names[0]].ndim > 1:
        raise InputError(f"{path} holds several arrays: {listed(names)}. Choose one with --key.")
    if times and arrays[times].shape in shapes:
        names = [times, *names]
    return as_table({name: arrays[name] for name in names}, str(path), read)


def _with_times(series: Series, times: Shaped[Array, " time"]) -> Series:
    from palrnn.recordings.timing import numeric_times, on_time_grid

    if any(len(trial) != len(times) for trial in series.trials):
        return series
    return on_time_grid(series, [numeric_times(times)] * len(series.trials))


def _read_npz(path: Path) -> dict[str, AnyArray]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > 8 * MAX_VALUES + 2**20:
            raise InputError(
                f"{path} unpacks to {size:,} bytes, and the limit is {MAX_VALUES:,} values"
            )
    return read_arrays(path)


def _read_mat(path: Path) -> dict[str, AnyArray]:
    from scipy.io import loadmat, whosmat

    with path.open("rb") as stream:
        try:
            check_value_count(sum(math.prod(shape) for _, shape, _ in whosmat(stream)), str(path))
            stored = loadmat(stream, simplify_cells=True)
        except InputError:
            raise
        except NotImplementedError as error:
            raise InputError(f"{path} is a MATLAB 7.3 file. Save it with '-v7'.") from error
        except Exception as error:  # SciPy raises all sorts on a damaged file.
            raise InputError(f"{path} is cut off, damaged or not a .mat file") from error
    named = {name: value for name, value in stored.items() if not name.startswith("__")}
    return dict(_flatten(named))


def _flatten(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, AnyArray]]:
    """Struct fields become `name.field`, and the cells of a cell array `name.trial1` and so on."""
    for name, value in fields.items():
        if isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
            cells = value if isinstance(value, list) else value.ravel()
            value = {f"trial{number}": cell for number, cell in enumerate(cells, 1)}
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, np.asarray(value)
