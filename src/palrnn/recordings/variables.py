"""Finding the recording among the named arrays of an .npz, MATLAB or HDF5 file.

The name of an array inside a struct or a group is a path with dots, as in `rat.lfp`. Small arrays
beside it or above it may give its rate, names and units.
"""

import math
import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.recordings.arrays import Part, array_part, as_series, as_table, with_step
from palrnn.recordings.declared import step_in_fields, time_unit
from palrnn.recordings.joining import labelled
from palrnn.recordings.series import Series, check_value_count, listed
from palrnn.recordings.table import Table
from palrnn.recordings.timing import on_time_grid
from palrnn.settings.reading import MAX_VALUES, ReadSettings
from palrnn.support.arrays import AnyArray
from palrnn.support.errors import InputError
from palrnn.support.files import read_arrays

Variables = Mapping[str, Any]
"""Arrays by name. One that has a `shape` and a `dtype` need not be loaded yet."""

_TIMES = ("t", "time", "times", "timestamps")
_NAMES = ("channels", "channel_names", "ch_names", "columns", "names", "labels", "label")
_UNITS = ("units", "unit")
_NUMBERED = re.compile(r"(.*\.)?(arr|trial|run|session|sweep)_?\d+(\.[^.]+)?", re.IGNORECASE)


def read_npz(path: Path, settings: ReadSettings) -> list[Part]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > 8 * MAX_VALUES + 2**20:
            raise InputError(
                f"{path} unpacks to {size:,} bytes, and the limit is {MAX_VALUES:,} values"
            )
    return variable_parts(read_arrays(path), path, settings)


def flattened(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, AnyArray]]:
    """Struct fields become `name.field`, and the cells of a cell array `name.trial1` and so on."""
    for name, value in fields.items():
        if type(value).__name__.startswith("Matlab"):  # SciPy's objects and function handles.
            continue
        if isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
            cells = value if isinstance(value, list) else list(value.ravel())
            texts = all(isinstance(cell, str) for cell in cells)
            value = cells if texts else {f"trial{n}": cell for n, cell in enumerate(cells, 1)}
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value if hasattr(value, "shape") else np.asarray(value)


def variable_parts(
    variables: Variables, path: Path, settings: ReadSettings, attributes: Variables | None = None
) -> list[Part]:
    """The recording in one part or several. `attributes` may describe it, but cannot be it."""
    if "format_version" in variables and "W" in variables:
        raise InputError(
            f"{path} is a model file, not data. The model comes first, if the command takes one."
        )
    arrays = {
        name: array
        for name, array in variables.items()
        if math.prod(array.shape) > 1 and array.dtype.kind not in "USO"
    }
    notes = _Notes({n: v for n, v in variables.items() if n not in arrays} | dict(attributes or {}))
    clocks = [name for name in arrays if _leaf(name) in _TIMES and len(arrays[name].shape) == 1]
    inputs = _called(settings.inputs, arrays)
    chosen = _choose(
        [n for n in arrays if n not in clocks + inputs] or list(arrays), settings, path
    )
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
        for name in chosen:
            labels, units = notes.texts(name, _NAMES), notes.texts(name, _UNITS)
            part = array_part(np.asarray(arrays[name]), f"{path} ({name})", settings, labels, units)
            clock = _clock_of(name, clocks)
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
                cells = np.ravel(value).tolist()
                return [
                    (c.decode(errors="replace") if isinstance(c, bytes) else str(c)).strip()
                    for c in cells
                ]
        return []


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
        raise InputError(f"{path} holds several arrays: {listed(names)}. Choose one with --key.")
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
        return series
    times, unit = np.asarray(times), time_unit("".join(units))
    times = times if times.dtype.kind in "mM" else times.astype(np.float64)
    if not np.isfinite(times).all():
        raise InputError(f"{series.source}: a time is missing. Pass --time-column none.")
    return on_time_grid(series, [times] * len(series.trials), unit, name)


def _with_stated_step(part: Part, notes: Variables) -> Part:
    """A stated dt outranks a vector of times, and a stated rate does not."""
    if not (step := step_in_fields({n: v for n, v in notes.items() if math.prod(v.shape) == 1})):
        return part
    if isinstance(part, Table) or part.dt is None or "dt" in notes:
        return with_step(part, step)
    agrees = math.isclose(part.dt, step.dt, rel_tol=0.01)
    return replace(part, time_unit=part.time_unit or step.unit * agrees)
