"""Arrays as a Series, and which of their axes is time."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np
from jaxtyping import Bool, Shaped

from palrnn.data.names import distinct, units_of
from palrnn.data.series import (
    Origin,
    Series,
    check_channel_count,
    check_complete,
    check_value_count,
    default_labels,
    find_columns,
)
from palrnn.io.rate import Step, with_stated_step
from palrnn.io.table import Table
from palrnn.settings.base import MAX_CHANNELS
from palrnn.settings.reading import AXES, ReadSettings
from palrnn.support.arrays import AnyArray, Array, Values
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
Part = Series | Table
"""What a reader returns. A Series has the settings applied already, and a Table has not."""
FEWEST_STEPS = 20
_USUAL_STEPS = 100
_MOST_ELECTRODES = 256


def array_part(
    array: AnyArray,
    source: str,
    settings: ReadSettings,
    names: Sequence[str] = (),
    units: Sequence[str] = (),
    sizes: Mapping[str, int] | None = None,
) -> Part:
    """Every column is a channel, unless `settings` names a time or trial column.

    Names and units count if there is one for each column. A single unit stands for all.
    `sizes` are the numbers of trials, steps or channels that the file states elsewhere.
    """
    check_value_count(array.size, source)
    if array.dtype.names and array.ndim == 1:
        return as_table(array, source, settings)
    named = {"channels": len(names)} if len(names) in array.shape[-2:] else {}
    stack = as_stack(array, source, settings, named | dict(sizes or {}))
    width = stack.shape[2]
    names = distinct(names, source) if len(names) == width and all(names) else []
    units = list(units) * width if len(units) == 1 else units if len(units) == width else ()
    if {settings.time_column, settings.trial_column} - {None, "none"}:
        if len(stack) > 1:
            raise InputError(f"{source}: an array of trials cannot have a time or trial column")
        columns, rows = list(_floats(stack[0]).T), np.arange(1, stack.shape[1] + 1)
        return Table(source, names or [""] * width, columns, rows, units=units)
    places = [f"{source}, trial {n + 1}" if len(stack) > 1 else source for n in range(len(stack))]
    units = units_of(names or [""] * width, units)
    series = Series(tuple(stack), tuple(names), origins=tuple(map(Origin, places)), units=units)
    return chosen_from(series, source, settings)


def chosen_from(series: Series, source: str, settings: ReadSettings) -> Series:
    """The channels and inputs that `settings` asks for, as new floats with NaN for gaps."""
    labels = series.channels or default_labels(series.n_channels)
    if settings.inputs and series.inputs:
        known = find_columns(settings.inputs, series.inputs.labels, f"the inputs of {source}")
        series, moved = replace(series, inputs=series.inputs.select(known)), []
    else:
        moved = find_columns(settings.inputs, labels, source)
    chosen = find_columns(settings.columns, labels, source) or range(len(labels))
    if not (channels := [n for n in chosen if n not in moved]):
        raise InputError(f"{source} has no column left to be a channel")
    check_channel_count(len(channels), source)

    def taken(columns: list[int]) -> Series:
        part = series if columns == list(range(len(labels))) else series.select(columns)
        return replace(part, trials=tuple(_floats(trial, settings) for trial in part.trials))

    if not moved:
        return taken(channels)
    check_complete(inputs := taken(moved), [str(n + 1) for n in moved])
    return replace(taken(channels), inputs=inputs)


def _floats(array: AnyArray, settings: ReadSettings | None = None) -> AnyArray:
    values = np.asarray(np.ma.filled(array.astype(np.float64, order="C"), np.nan))
    if settings and settings.missing:
        values[marked_missing(array, settings)] = np.nan
    return values


def marked_missing(
    values: Shaped[Array, "*shape"], settings: ReadSettings
) -> Bool[Array, "*shape"]:
    """Where the values equal one of the user's numeric marks for a missing value."""
    marked = np.zeros(values.shape, bool)
    for mark in settings.missing:
        with suppress(ValueError):
            marked |= np.asarray(values == float(mark))
    return marked


def as_stack(
    array: AnyArray, source: str, settings: ReadSettings, sizes: Mapping[str, int]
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
    axes = _axes(array, source, settings, sizes)
    if not (settings.axes or settings.transpose) and axes != AXES[1:]:
        pairs = zip(array.shape, axes, strict=True)
        logger.info("%s: read as %s", source, " x ".join(f"{n:,} {axis}" for n, axis in pairs))
    axes += tuple(axis for axis in AXES if axis not in axes)
    return np.atleast_3d(array).transpose([axes.index(axis) for axis in AXES])


def _axes(
    array: AnyArray, source: str, settings: ReadSettings, sizes: Mapping[str, int]
) -> tuple[str, ...]:
    """What each axis counts: as the user says, as the stated sizes demand, or as is usual."""
    usual = AXES[-array.ndim :]
    swapped = (*usual[:-2], "channels", "steps")
    if settings.axes:
        if len(named := tuple(settings.axes.split(","))) != array.ndim:
            raise InputError(f"{source} has shape {array.shape}, but --axes names {len(named)}")
        return named
    if settings.transpose is not None:
        return swapped if settings.transpose else usual
    sizes = {axis: n for axis, n in sizes.items() if axis in usual and n in array.shape}
    fitting = [
        order
        for order in permutations(usual)
        if all(array.shape[order.index(axis)] == n for axis, n in sizes.items())
    ] or [usual, swapped]
    if len(fitting) == 1:
        return fitting[0]
    if usual in fitting and ("steps" in sizes or not runs_along_trials(array)):
        if swapped in fitting:
            check_orientation(array[0] if array.ndim == 3 else array, source)
        return usual
    if usual not in fitting and swapped in fitting and "channels" in sizes:
        return swapped
    raise InputError(
        f"{source} has shape {array.shape}, which does not seem to be trials, steps and channels. "
        "Give the order of its axes, as in --axes steps,channels,trials."
    )


def with_step(part: Part, step: Step) -> Part:
    return replace(part, step=step) if isinstance(part, Table) else with_stated_step(part, step)


def as_table(data: Any, source: str, settings: ReadSettings) -> Table:
    """Whatever pandas makes a table of, whose columns may be times or trial labels."""
    from palrnn.io.frame import frame_table  # Importing pandas is slow.

    return frame_table(data, source, settings)


def as_series(part: Part, settings: ReadSettings) -> Series:
    if isinstance(part, Series):
        return part
    from palrnn.io.columns import table_series

    return table_series(part, settings)


def check_orientation(
    values: Shaped[Array, "row column"], source: str, named: bool = False
) -> None:
    """Refuse a table far wider than long, unless its names or values show time down the rows."""
    rows, columns = values.shape
    if columns <= 2 * rows or (named and rows >= FEWEST_STEPS):
        return
    size = f"{source} has {rows:,} rows and {columns:,} columns"
    if rows >= FEWEST_STEPS and columns <= MAX_CHANNELS:
        corner = np.ma.filled(values[:1000, :1000].astype(np.float64), np.nan)
        down, across = _roughness(corner), _roughness(corner.T)
        if down < 0.7 * min(across, 1) or (rows >= _USUAL_STEPS and across > 0.7 * down):
            return
        # Neighbouring voxels can be more alike than successive scans.
        if rows > _MOST_ELECTRODES and down < 0.9:
            logger.warning("%s. If time runs along the columns, pass --transpose.", size)
            return
    raise InputError(
        f"{size}, so it looks transposed: time must run down the rows. "
        "Pass --transpose, or --no-transpose if it is right as it is."
    )


def runs_along_trials(array: AnyArray) -> bool:
    """Whether the first of three axes is far longer and smoother than the second."""
    if array.ndim < 3 or len(array) <= max(2 * array.shape[1], FEWEST_STEPS):
        return False
    corner = np.ma.filled(array[:1000, :100, :10].astype(np.float64), np.nan)
    first, second = (
        _roughness(values.reshape(len(values), -1)) for values in (corner, corner.swapaxes(0, 1))
    )
    return first < 0.5 * second


def _roughness(values: Values) -> float:
    """About one minus the correlation of successive rows: 1 for white noise, 0 for a smooth run.

    The level of each row is taken out, or it would pass for a signal that all columns share.
    """
    with warnings.catch_warnings(action="ignore"):  # Columns may be constant or empty.
        values = values - np.nanmean(values, axis=0)
        values = values - np.nanmean(values, axis=1, keepdims=True)
        steps = np.nanmean(np.diff(values, axis=0) ** 2, axis=0)
        return float(np.nan_to_num(np.nanmedian(steps / np.nanvar(values, axis=0) / 2), nan=1))
