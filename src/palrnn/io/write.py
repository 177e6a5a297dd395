"""Writing series, with their names, units, times and trials wherever the format can hold them."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from palrnn.data.names import distinct, time_unit, with_unit
from palrnn.data.series import Series
from palrnn.io.cells import is_missing, is_value
from palrnn.support.arrays import AnyArray, Values
from palrnn.support.errors import InputError
from palrnn.support.files import atomic_path, write_arrays
from palrnn.support.written import record_written

SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
Arrays = Mapping[str, Values]


def check_series_path(path: Path, several: bool = False) -> None:
    """With `several`, the file must hold arrays of different widths."""
    if several and path.suffix.lower() == ".npy":
        raise InputError(f"--out {path}: an .npy holds one array. Write an .npz or a .csv.")
    if path.suffix.lower() not in (".npy", ".npz", *SEPARATORS):
        raise InputError(f"--out {path} must end in .npy, .npz, .csv, .tsv or .txt")


def write_series(
    path: Path,
    kind: str,
    layout: Series,
    arrays: Arrays,
    others: Arrays | None = None,
    *,
    timed: bool = True,
) -> None:
    """Write `arrays`, which have the rows and channels of `layout`, and `others`, of any width.

    They go by name into an .npz, and side by side into text. An .npy takes only `arrays`, stacked.
    Trials are written end to end. Each row's trial and, if it is `timed`, its time come last.
    """
    others, suffix = others or {}, path.suffix.lower()
    trials, times = _trial_column(layout), time_column(layout) if timed else None
    if suffix == ".npy":
        check_series_path(path, several=bool(others) or len(layout.trials) > 1)
        tables = list(arrays.values())
        with atomic_path(path) as partial, partial.open("wb") as stream:
            np.save(stream, tables[0] if len(tables) == 1 else np.stack(tables))
    elif suffix == ".npz":
        notes = {
            "channels": layout.labels,
            "units": layout.units if any(layout.units) else None,
            "dt": layout.dt,
            "time_unit": layout.time_unit or None,
            "trial": trials,
            "time": times,
        }
        known = {name: np.asarray(note) for name, note in notes.items() if note is not None}
        write_arrays(path, {**arrays, **others, **known})
    else:
        header = column_names(layout, arrays, others)
        last: dict[str, list[Any]] = {}
        if trials is not None:
            last["trial"] = list(map(_as_text, trials.tolist()))
        if times is not None:
            last[clock_name(layout)] = time_texts(times)
        values = np.hstack([*arrays.values(), *others.values()])
        _write_text(path, distinct([*header, *last]), values, list(last.values()))
    record_written(path, kind)


def column_names(layout: Series, arrays: Arrays, others: Arrays) -> list[str]:
    """Such as `x_mean (mV)` for the `arrays`, and `state_1` for the `others`."""
    units = layout.units or [""] * layout.n_channels
    names = [
        with_unit(name if len(arrays) == 1 else f"{name}_{key}", unit)
        for key in arrays
        for name, unit in zip(layout.labels, units, strict=True)
    ]
    for key, table in others.items():
        names += [f"{key.removesuffix('s')}_{n + 1}" for n in range(table.shape[1])]
    return names


def _trial_column(layout: Series) -> AnyArray | None:
    """Labels that are whole numbers are stored as numbers."""
    count, labels = len(layout.trials), layout.trial_labels
    if count == 1 and not labels:
        return None
    own = np.array(labels) if labels else np.arange(1, count + 1)
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in labels):
        own = own.astype(np.int64)
    return np.repeat(own, list(map(len, layout.trials)))


def time_column(layout: Series) -> AnyArray | None:
    if not (layout.times or layout.dt):
        return None
    return np.concatenate([layout.times_of(trial) for trial in range(len(layout.trials))])


def clock_name(layout: Series) -> str:
    """The recording's own name for its clock, with the unit if that name does not end in it."""
    if not (layout.times or layout.dt):
        return "step"
    name = layout.time_name or "time"
    is_dated = bool(layout.times) and layout.times[0].dtype.kind == "M"
    if is_dated or time_unit(re.split(r"[\W_]+", name.rstrip(")]"))[-1]):
        return name
    return with_unit(name, layout.time_unit)


def time_texts(times: AnyArray) -> list[str]:
    if times.dtype.kind == "f":  # Fifteen digits hide the rounding of 3 × 0.1.
        return [f"{time:.15g}" for time in times.tolist()]
    return pd.Series(times).astype(str).tolist()


def _as_text(cell: str | int) -> str | int:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@")) else cell


def _write_text(path: Path, names: list[str], values: Values, last: list[list[Any]]) -> None:
    header = [str(_as_text(name)) for name in names]
    # Quotes keep a name from passing for a number, a comment or several names.
    unclear = any(is_value(name) or is_missing(name) for name in header)
    unclear |= header[0].startswith(("#", "%", "//")) or (len(header) == 1 and " " in header[0])
    style: dict[str, Any] = {"delimiter": SEPARATORS[path.suffix.lower()], "lineterminator": "\n"}
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="") as text:
        quoting = csv.QUOTE_ALL if unclear else csv.QUOTE_MINIMAL
        csv.writer(text, quoting=quoting, **style).writerow(header)  # type: ignore[arg-type]
        rows = zip(values, *last, strict=True)
        csv.writer(text, **style).writerows(row.tolist() + more for row, *more in rows)
