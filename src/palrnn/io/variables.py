"""Finding the recording among the named arrays of an .npz, MATLAB or HDF5 file.

The name of an array inside a struct or a group is a path with dots, as in `rat.lfp`. Small arrays
beside it or above it may give its rate, names and units.
"""

import logging
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.data.names import natural_order, time_unit
from palrnn.data.series import Series, check_unpacked_size, check_value_count, listed
from palrnn.io.arrays import Part, array_part, as_series, as_table, with_step
from palrnn.io.grid import on_time_grid
from palrnn.io.join import labelled
from palrnn.io.rate import step_in_fields
from palrnn.io.table import Table
from palrnn.settings.base import MAX_CHANNELS
from palrnn.settings.reading import MAX_TEXT_BYTES, ReadSettings
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
Variables = Mapping[str, Any]
"""Arrays by name. One that has a `shape` and a `dtype` need not be loaded yet."""
_TIMES = ("t", "time", "times", "timestamps")
_CHANNEL_NAMES = ("channels", "channel_names", "ch_names")
_NAMES = (*_CHANNEL_NAMES, "columns", "names", "labels", "label")
_SIZES = {
    "trials": r"(?:n|num)?_?(?:trials|epochs)",
    "steps": r"pnts|(?:n|num)_?(?:samples|steps|times)",
    "channels": r"nbchan|(?:n|num)_?chan(?:nel)?s?",
}
_UNITS = ("units", "unit")
_NUMBERED = re.compile(r"(.*\.)?(arr|trial|run|session|sweep)_?\d+(\.[^.]+)?", re.IGNORECASE)


def variable_parts(
    variables: Variables,
    path: Path,
    settings: ReadSettings,
    attributes: Variables | None = None,
    aliases: Collection[str] = (),
) -> list[Part]:
    """The recording in one part or several.

    `attributes` may describe it, but cannot be it. `aliases` are second names of arrays.
    """
    if "format_version" in variables and "W" in variables:
        raise InputError(
            f"{path} is a model file, not data. The model comes first, if the command takes one."
        )
    if list(variables) == sorted(variables):  # Then the order is the writer's, not the user's.
        variables = {name: variables[name] for name in sorted(variables, key=natural_order)}
    arrays = {
        name: array
        for name, array in variables.items()
        if math.prod(array.shape) > 1 and array.dtype.kind not in "USO"
    }
    notes = _Notes({n: v for n, v in variables.items() if n not in arrays} | dict(attributes or {}))
    clocks = [name for name in arrays if _leaf(name) in _TIMES and len(arrays[name].shape) == 1]
    inputs = _called(settings.inputs, arrays)
    free = [name for name in arrays if name not in clocks + inputs] or list(arrays)
    chosen = _choose(free, settings, path)
    chosen = [name for name in chosen if name not in aliases] or chosen
    chosen = [name for name in _called(settings.columns, arrays) if name not in inputs] or chosen
    stems = {re.sub(r"\d+", "", name) for name in chosen}
    are_trials = len(stems) == 1 and all(_NUMBERED.fullmatch(name) for name in chosen)
    parts: list[tuple[str, Part]]
    if inputs or _called(settings.columns, arrays) or (len(chosen) > 1 and not are_trials):
        parts = [
            (chosen[0], _side_by_side(arrays, [*chosen, *inputs], clocks, notes, path, settings))
        ]
    else:
        check_value_count(sum(math.prod(arrays[name].shape) for name in chosen), str(path))
        parts = []
        for name in sorted(chosen, key=natural_order):
            labels, units = notes.texts(name, _NAMES), notes.texts(name, _UNITS)
            clock, sizes = _clock_of(name, clocks), notes.sizes(name)
            sizes |= {"steps": arrays[clock].shape[0]} if clock else {}
            array, source = np.asarray(arrays[name]), f"{path} ({name})"
            part = array_part(array, source, settings, labels, units, sizes)
            if clock and isinstance(part, Series) and settings.time_column != "none":
                stated = notes.texts(clock, _UNITS, own=True)
                part = _with_times(part, arrays[clock], stated, _leaf(clock))
            if len(chosen) > 1:
                part = labelled(as_series(part, settings), _trial_name(name))
            parts.append((name, part))
    return [_with_stated_step(part, notes.around(name)) for name, part in parts]


class _Notes:
    """What is no recording, by the group or array that it belongs to."""

    def __init__(self, notes: Variables) -> None:
        self._by_owner: dict[str, dict[str, Any]] = {}
        for name, value in notes.items():
            self._by_owner.setdefault(name.rpartition(".")[0], {})[_leaf(name)] = value

    def around(self, name: str) -> dict[str, Any]:
        """The notes of an array and of the groups above it, the nearest first."""
        found = self._by_owner.get(name, {})
        above = self.around(name.rpartition(".")[0]) if name else {}
        return found | {key: value for key, value in above.items() if key not in found}

    def texts(self, name: str, keys: tuple[str, ...], own: bool = False) -> list[str]:
        notes = self._by_owner.get(name, {}) if own else self.around(name)
        for key, value in notes.items():
            if key.lower() in keys and value.dtype.kind in "USO":
                if (count := math.prod(value.shape)) > MAX_CHANNELS * 100:
                    continue
                check_unpacked_size(count * value.dtype.itemsize, repr(key), MAX_TEXT_BYTES // 16)
                cells = np.ravel(value).tolist()
                return [
                    (c.decode(errors="replace") if isinstance(c, bytes) else str(c)).strip()
                    for c in cells
                ]
        return []

    def sizes(self, name: str) -> dict[str, int]:
        """The numbers of trials, steps and channels that stand beside an array."""
        found = {"channels": len(names)} if (names := self.texts(name, _CHANNEL_NAMES)) else {}
        for key, value in reversed(self.around(name).items()):
            if math.prod(value.shape) == 1 and value.dtype.kind in "fiu":
                axes = [axis for axis, names in _SIZES.items() if re.fullmatch(names, key, re.I)]
                found |= {axis: np.asarray(value).item() for axis in axes}
        return found


def _leaf(name: str) -> str:
    return name.rpartition(".")[2]


def _trial_name(name: str) -> str:
    """The part of a path that has the trial's number."""
    return next(part for part in reversed(name.split(".")) if _NUMBERED.fullmatch(part))


def _dotted(key: str) -> str:
    return key.strip("/").replace("/", ".")


def _called(wanted: tuple[str, ...] | None, arrays: Variables) -> list[str]:
    """The arrays with these names, if each name is that of exactly one."""
    found = [[n for n in arrays if _dotted(name) in (n, _leaf(n))] for name in wanted or ()]
    return [names[0] for names in found] if all(len(names) == 1 for names in found) else []


def _choose(names: list[str], settings: ReadSettings, path: Path) -> list[str]:
    if not names:
        raise InputError(f"{path} holds no array of numbers")
    if settings.key is None:
        return names
    key = _dotted(settings.key)
    chosen = [name for name in names if key in (name, name.rpartition(".")[0])]
    if chosen := chosen or [name for name in names if f".{key}." in f".{name}."]:
        return chosen
    raise InputError(f"{path} has no array {settings.key!r}. It has {listed(names)}.")


def _clock_of(name: str, clocks: list[str]) -> str | None:
    """The vector of times beside the array, or else the nearest above it."""
    above = [c for c in clocks if c != name and name.startswith(c.removesuffix(_leaf(c)))]
    return max(above, key=lambda clock: clock.count("."), default=None)


def _side_by_side(
    arrays: Variables,
    names: list[str],
    clocks: list[str],
    notes: _Notes,
    path: Path,
    settings: ReadSettings,
) -> Table:
    """Vectors of one length as named columns. With inputs, the channels may be one matrix."""
    inputs = _called(settings.inputs, arrays)
    shapes = [arrays[name].shape for name in names if name not in inputs]
    if len(set(shapes)) > 1 or len(shapes[0]) > 1 + (len(shapes) == 1):
        keys = list(dict.fromkeys(re.sub(r"\.trial\d+$", "", name) for name in names))
        keys = keys if len(keys) > 1 else names
        raise InputError(f"{path} holds several arrays: {listed(keys)}. Choose one with --key.")
    check_value_count(sum(math.prod(arrays[name].shape) for name in names), str(path))
    clock, steps = _clock_of(names[0], clocks), shapes[0][-1 if settings.transpose else 0]
    if clock and clock not in names and arrays[clock].shape == (steps,):
        names = [clock, *names]
    # A field keeps the name of its MATLAB struct, by which models know it.
    short = path.suffix.lower() != ".mat" and len(set(map(_leaf, names))) == len(names)
    columns, labels, units = [], [], list[str]()
    for name in names:
        array = np.asarray(arrays[name])
        array = array.T if settings.transpose else array
        if len(array) != steps or (name in inputs and array.ndim > 1):
            raise InputError(f"{path}: {name!r} has shape {array.shape}, but must be ({steps},)")
        stated = notes.texts(name, _UNITS, own=array.ndim == 1)
        width, given = array[0].size, notes.texts(name, _NAMES)
        asked = [
            n
            for n in (*(settings.inputs or ()), *(settings.columns or ()))
            if _dotted(n) in (name, _leaf(name))
        ]
        own = asked[0] if asked else _leaf(name) if name == clock or short else name
        labels += [own] if array.ndim == 1 else given if len(given) == width else [""] * width
        units += stated if len(stated) == width else (stated[:1] or [""]) * width
        columns += list(array.reshape(steps, -1).T)
    table = as_table(dict(enumerate(columns)), str(path), ReadSettings())
    return replace(table, names=labels, units=units)


def _with_times(series: Series, times: Any, units: list[str], name: str) -> Series:
    if any(len(trial) != times.shape[0] for trial in series.trials):
        message = "%s: %r has %d values, not one for each step, so it is not used as the clock"
        logger.warning(message, series.source, name, times.shape[0])
        return series
    times, unit = np.asarray(times), time_unit("".join(units))
    times = times if times.dtype.kind in "mM" else times.astype(np.float64)
    if not np.isfinite(times).all():
        raise InputError(f"{series.source}: a time is missing. Pass --time-column none.")
    return on_time_grid(series, [times] * len(series.trials), unit, name)


def _with_stated_step(part: Part, notes: Variables) -> Part:
    single = {n: v for n, v in notes.items() if math.prod(v.shape) == 1 and v.dtype.itemsize < 1000}
    return with_step(part, step) if (step := step_in_fields(single)) else part
