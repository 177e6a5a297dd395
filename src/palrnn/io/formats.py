"""Opening one file or object with the reader for its format."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from palrnn.data.series import Series
from palrnn.io.arrays import Part, array_part, as_table, chosen_from
from palrnn.settings.reading import ReadSettings
from palrnn.support.errors import InputError

# A reader is imported when it is needed, since its library may be slow to load, or absent.
_READERS = {
    "npy:read_npy": ".npy",
    "npy:read_npz": ".npz",
    "matlab:read_mat": ".mat",
    "hdf5:read_hdf5": ".h5 .hdf5 .hdf .he5",
    "nwb:read_nwb": ".nwb",
    "workbook:read_workbook": ".xlsx .xlsm .xlsb .xls .ods",
    "parquet:read_parquet": ".parquet .pq",
    "edf:read_edf": ".edf .bdf",
    "sound:read_sound": ".wav .flac .aif .aiff",
}
_BY_SUFFIX = {
    suffix: reader for reader, suffixes in _READERS.items() for suffix in suffixes.split()
}
_PACKED = (".gz", ".bz2", ".xz", ".zip")
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", *_PACKED, *_BY_SUFFIX)
_PICKLES = (".pkl", ".pickle", ".pt", ".pth", ".joblib")
_OTHER_FORMATS = (".json", ".rdata", ".rda", ".rds", ".tar", ".tgz")


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def is_text(path: Path) -> bool:
    return path.suffix.lower() not in (*_BY_SUFFIX, *_PACKED, *_PICKLES, *_OTHER_FORMATS)


def open_source(data: Any, source: str, settings: ReadSettings) -> list[Part]:
    """`source` is what messages call an object."""
    return _open_file(Path(data), settings) if is_path(data) else [_open(data, source, settings)]


def _open_file(path: Path, settings: ReadSettings) -> list[Part]:
    suffix = path.suffix.lower()
    try:
        if path.is_dir() and suffix not in (".parquet", ".pq"):
            raise InputError(f"{path} is a folder. Name the files in it, as in {path / '*.csv'}")
        if suffix in _PICKLES + _OTHER_FORMATS:
            why = "pickles are never loaded" if suffix in _PICKLES else f"{suffix} is not read"
            raise InputError(f"{path}: {why}. Save the data as .csv, .npy, .npz or .mat.")
        if suffix in _PACKED and not is_text(path.with_suffix("")):
            raise InputError(f"{path}: only text is read in packed form. Unpack it first.")
        if not (path.is_dir() or path.is_fifo()):
            path.open("rb").close()  # A file that is not there is not damaged.
        return resolve_name(f"palrnn.io.{_BY_SUFFIX.get(suffix, 'text:read_text')}")(path, settings)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error


def _open(data: Any, source: str, settings: ReadSettings) -> Part:
    if isinstance(data, Series):
        series = _checked(data, source)
        return chosen_from(series, source, settings) if series.trials else series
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
    return array_part(array, source, settings)


def _checked(series: Series, source: str) -> Series:
    """A Series that the caller may have built."""
    trials = tuple(np.asarray(trial, dtype=np.float64) for trial in series.trials)
    widths = {trial.shape[1:] for trial in trials}
    widths |= {(len(texts),) for texts in (series.channels, series.units) if texts}
    if len(widths) > 1 or any(trial.ndim != 2 for trial in trials):
        raise InputError(
            f"{source}: the trials of a Series must be (steps, channels), all with the same "
            "channels, and a name for each or for none"
        )
    times = [np.asarray(own) for own in series.times]
    series = replace(series, times=tuple(t if t.dtype.kind == "M" else t * 1.0 for t in times))
    if series.inputs is None:
        return replace(series, trials=trials)
    if not isinstance(series.inputs, Series):
        raise InputError(f"{source}: the inputs of a Series must be a Series too")
    inputs = _checked(series.inputs, f"the inputs of {source}")
    if list(map(len, inputs.trials)) != list(map(len, trials)):
        raise InputError(f"{source}: a Series and its inputs must have the same trials and steps")
    return replace(series, trials=trials, inputs=inputs)


def optional(module: str, extra: str, path: Path) -> Any:
    """The library of one of the package's extras."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"reading {path} needs the extra {extra!r}: pip install 'palrnn[{extra}]'"
        ) from error


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Libraries raise all sorts on a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        detail = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(f"{path} is cut off, damaged or not {kind} ({detail})") from error
