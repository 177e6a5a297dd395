"""Neurodata Without Borders files."""

import math
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.data.series import Series, check_complete, check_value_count, listed
from palrnn.io.arrays import Part, array_part, as_series, as_stack
from palrnn.io.formats import optional, reading
from palrnn.io.grid import on_time_grid
from palrnn.settings.reading import ReadSettings
from palrnn.support.arrays import ByTime, Values
from palrnn.support.errors import InputError

# Their rows are events or pictures, not steps of a recording.
_NOT_SAMPLED = ("SpikeEventSeries", "IntervalSeries", "ImageSeries", "IndexSeries")


def read_nwb(path: Path, settings: ReadSettings) -> list[Part]:
    """One TimeSeries in its physical unit. Others at the same times may be its inputs."""
    pynwb = optional("pynwb", "nwb", path)
    with (
        warnings.catch_warnings(action="ignore"),  # It remarks on every older schema.
        reading(path, "an NWB file"),
        pynwb.NWBHDF5IO(path, "r") as file,
    ):
        found = {
            file.manager.get_builder(item).path.removeprefix("root/"): item
            for item in file.read().all_children()
            if isinstance(item, pynwb.TimeSeries) and _is_sampled(item)
        }
        inputs = _called(settings.inputs, found)
        own = _called(settings.columns, found) if settings.key is None else []
        chosen = own or [_choose([name for name in found if name not in inputs], path, settings)]
        dropped = {"inputs": None} if inputs else {}
        settings = settings.model_copy(update=dropped | ({"columns": None} if own else {}))
        series = _side_by_side([found[name] for name in chosen], path, settings)
        if inputs:
            _check_times([found[name] for name in (chosen[0], *inputs)], path)
            drive = _side_by_side([found[name] for name in inputs], path, ReadSettings())
            series = replace(series, inputs=drive)
        item = found[chosen[0]]
        if item.timestamps is None:
            series = replace(series, dt=1 / float(item.rate) if item.rate else None, time_unit="s")
            if item.rate and item.starting_time:
                series = replace(series, times=(item.starting_time + series.times_of(0),))
        elif settings.time_column != "none":
            if len(item.timestamps) != series.steps:
                raise InputError(
                    f"{series.source} has no timestamp for each step. Is it transposed?"
                )
            series = on_time_grid(series, [_times(item)], "s", "time")
    if series.inputs:
        check_complete(series.inputs)
    return [series]


def _is_sampled(item: Any) -> bool:
    kinds = {kind.__name__ for kind in type(item).__mro__}
    numbers = item.data.dtype.kind in "fiub" and item.data.ndim <= 2 and len(item.data) > 1
    return numbers and kinds.isdisjoint(_NOT_SAMPLED)


def _matches(key: str, found: list[str]) -> list[str]:
    """The series with this path or name, or else those inside a container of this name."""
    key = key.strip("/")
    ending = [name for name in found if f"/{name}".endswith(f"/{key}")]
    return ending or [name for name in found if f"/{key}/" in f"/{name}"]


def _called(wanted: tuple[str, ...] | None, found: dict[str, Any]) -> list[str]:
    matches = [_matches(key, list(found)) for key in wanted or ()]
    return [names[0] for names in matches] if all(len(names) == 1 for names in matches) else []


def _choose(found: list[str], path: Path, settings: ReadSettings) -> str:
    if not found:
        raise InputError(f"{path} holds no series of numbers sampled in time")
    recorded = [name for name in found if not name.startswith("stimulus/")] or found
    chosen = recorded if settings.key is None else _matches(settings.key, found)
    if not chosen:
        raise InputError(f"{path} has no series {settings.key!r}. It has {listed(sorted(found))}.")
    if len(chosen) > 1:
        raise InputError(
            f"{path} holds several series: {listed(sorted(chosen))}. Choose one with --key."
        )
    return chosen[0]


def _side_by_side(items: list[Any], path: Path, settings: ReadSettings) -> Series:
    source = f"{path} ({', '.join(item.name for item in items)})"
    check_value_count(sum(math.prod(item.data.shape) for item in items), source)
    _check_times(items, path)
    blocks = [_upright(item, source, settings) for item in items]
    widths = [block.shape[1] for block in blocks]
    names = [name for pair in zip(items, widths, strict=True) for name in _names(*pair)]
    units = [item.unit for item, width in zip(items, widths, strict=True) for _ in range(width)]
    # The format keeps the times apart.
    plain = {"transpose": False, "axes": None, "time_column": None, "trial_column": None}
    settings = settings.model_copy(update=plain)
    return as_series(array_part(np.hstack(blocks), source, settings, names, units), settings)


def _upright(item: Any, source: str, settings: ReadSettings) -> Values:
    """The format asks for time down the rows, but not every writer obeys."""
    sizes = {} if item.timestamps is None else {"steps": len(item.timestamps)}
    for region in (getattr(item, "electrodes", None), getattr(item, "rois", None)):
        sizes |= {} if region is None else {"channels": len(region)}
    return as_stack(np.asarray(item.get_data_in_units()), source, settings, sizes)[0]


def _names(item: Any, width: int) -> list[str]:
    if (region := getattr(item, "electrodes", None)) is not None and len(region) == width:
        table, rows = region.table, region.data[:]
        column = next((c for c in ("label", "channel_name") if c in table.colnames), None)
        labels = table[column].data[:] if column else [f"electrode {n}" for n in table.id.data[:]]
        return [str(labels[row]) for row in rows]
    return [item.name] if width == 1 else [f"{item.name} {n + 1}" for n in range(width)]


def _times(item: Any) -> ByTime:
    if item.timestamps is not None and len(item.timestamps) not in item.data.shape:
        raise ValueError(f"{item.name} lacks a timestamp for some of its rows")
    times = np.asarray(item.get_timestamps(), dtype=np.float64)
    if not np.isfinite(times).all():
        raise ValueError(f"{item.name} has a timestamp that is no number")
    return times


def _check_times(items: list[Any], path: Path) -> None:
    for item in items[1:]:
        first, times = _times(items[0]), _times(item)
        if len(times) != len(first) or np.abs(times - first).max() > 0.5 * np.median(
            np.diff(first)
        ):
            raise InputError(
                f"{path}: {item.name!r} is not sampled at the times of {items[0].name!r}. "
                "Resample it, and pass the result."
            )
