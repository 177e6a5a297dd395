"""Series in files, with their names, units and time step wherever the format can hold them."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.recordings.names import with_unit
from palrnn.support.arrays import Trials, Values
from palrnn.support.errors import InputError
from palrnn.support.files import atomic_path, write_arrays

SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
DESCRIPTIONS = ("channels", "units", "dt", "time_unit", "trial")
"""The keys of an .npz that describe its arrays."""

Arrays = Mapping[str, Values | Trials]


def check_series_path(path: Path, several: bool = False) -> None:
    """With `several`, the file must hold arrays of different widths."""
    if several and path.suffix.lower() == ".npy":
        raise InputError(f"--out {path}: an .npy holds one array. Write an .npz or a .csv.")
    if path.suffix.lower() not in (".npy", ".npz", *SEPARATORS):
        raise InputError(f"--out {path} must end in .npy, .npz, .csv, .tsv or .txt")


def write_series(
    path: Path,
    arrays: Arrays,
    channels: Sequence[str],
    meta: Mapping[str, Any] | None = None,
    *,
    others: Arrays | None = None,
    timed: bool = False,
    first_step: int = 0,
) -> None:
    """Write `arrays`, which have the `channels`, and `others`, which have any width.

    They go by name into an .npz, and side by side into text. An .npy takes only `arrays`, stacked.
    A list of trials is written end to end, with each row's trial under `trial`.

    `meta` may give `units`, `dt` and `time_unit`. Text ends with a column of times if it is `timed`
    or the channels have units. Otherwise it is a bare table, which programs may rely on.
    """
    meta, suffix, first = meta or {}, path.suffix.lower(), next(iter(arrays.values()))
    lengths = [len(first)] if isinstance(first, np.ndarray) else list(map(len, first))
    tables = {
        name: array if isinstance(array, np.ndarray) else np.concatenate(array)
        for name, array in {**arrays, **(others or {})}.items()
    }
    # A delay embedding lists its copies after the recorded channels.
    units = list(meta.get("units") or [""] * len(channels))[: len(channels)]
    dt, time_unit = meta.get("dt"), meta.get("time_unit") or ""
    trial = np.repeat(np.arange(1, len(lengths) + 1), lengths)
    if suffix == ".npz":
        notes = (channels, units if any(units) else None, dt, time_unit or None)
        described = zip(DESCRIPTIONS, (*notes, trial if len(lengths) > 1 else None), strict=True)
        write_arrays(path, tables | {k: np.asarray(v) for k, v in described if v is not None})
    elif suffix == ".npy":
        check_series_path(path, several=bool(others) or len(lengths) > 1)
        with atomic_path(path) as partial, partial.open("wb") as stream:
            np.save(stream, first if len(tables) == 1 else np.stack(list(tables.values())))
    else:
        header = [
            with_unit(name if len(arrays) == 1 else f"{name}_{key}", unit)
            for key in arrays
            for name, unit in zip(channels, units, strict=True)
        ]
        for key in others or ():
            header += [f"{key.removesuffix('s')}_{n + 1}" for n in range(tables[key].shape[1])]
        last: dict[str, list[Any]] = {"trial": trial.tolist()} if len(lengths) > 1 else {}
        if dt and (timed or any(units)):
            steps = (first_step + step for length in lengths for step in range(length))
            times = [float(f"{dt * step:.12g}") for step in steps]
            last[with_unit("time", time_unit)] = times
        _write_text(path, [*header, *last], np.hstack(list(tables.values())), list(last.values()))


def _write_text(path: Path, header: list[str], values: Values, last: list[list[Any]]) -> None:
    from palrnn.recordings.cells import is_missing, is_value

    # A spreadsheet would run a name that starts like a formula.
    header = [f"'{name}" if name[:1] in tuple("=+-@") else name for name in header]
    # Quotes keep a name from passing for a number, a comment or several names.
    unclear = any(is_value(name) or is_missing(name) for name in header)
    unclear |= header[0].startswith(("#", "%", "//")) or (len(header) == 1 and " " in header[0])
    style: dict[str, Any] = {"delimiter": SEPARATORS[path.suffix.lower()], "lineterminator": "\n"}
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="") as text:
        quoting = csv.QUOTE_ALL if unclear else csv.QUOTE_MINIMAL
        csv.writer(text, quoting=quoting, **style).writerow(header)  # type: ignore[arg-type]
        rows = zip(values, *last, strict=True)
        csv.writer(text, **style).writerows(row.tolist() + more for row, *more in rows)
