"""Arrays of shape (T,), (T, N) or (trials, T, N) as a Series."""

from contextlib import suppress

import numpy as np

from palrnn.recordings.series import (
    Origin,
    Series,
    check_channel_count,
    check_orientation,
    check_value_count,
    find_column,
)
from palrnn.settings.data import ReadSettings
from palrnn.support.arrays import Array
from palrnn.support.errors import InputError


def array_series(array: Array, source: str, settings: ReadSettings) -> Series:
    """Every column is a channel, unless `settings` names a time or trial column."""
    check_value_count(array.size, source)
    if array.dtype.names and array.ndim == 1:
        return _as_table(array, source, settings)
    stack = _as_stack(array, source, settings)
    if {settings.time_column, settings.trial_column} - {None, "none"}:
        if len(stack) > 1:
            raise InputError(f"{source}: an array of trials cannot have a time or trial column")
        return _as_table(stack[0], source, settings.model_copy(update={"transpose": False}))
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


def marked_missing(values: Array, settings: ReadSettings) -> Array:
    """Where the values equal one of the user's numeric marks for a missing value."""
    marked = np.zeros(values.shape, bool)
    for mark in settings.missing:
        with suppress(ValueError):
            marked |= np.asarray(values == float(mark))
    return marked


def _as_stack(array: Array, source: str, settings: ReadSettings) -> Array:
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


def _as_table(array: Array, source: str, settings: ReadSettings) -> Series:
    import pandas as pd

    from palrnn.recordings.frames import frame_series

    return frame_series(pd.DataFrame(array), source, settings)
