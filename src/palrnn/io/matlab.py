"""MATLAB files. Those of version 7.3 are HDF5 files."""

import math
import os
import warnings
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import mat_struct, matfile_version

from palrnn.data.series import check_unpacked_size, check_value_count
from palrnn.io.arrays import Part
from palrnn.io.formats import optional, reading
from palrnn.io.hdf5 import Stored, loaded
from palrnn.io.variables import variable_parts
from palrnn.settings.reading import ReadSettings
from palrnn.support.arrays import AnyArray

_COMPRESSED = 15  # The format's code for a compressed variable.
_MATLAB_NUMBERS = ("double", "single", "logical", "int", "uint")
_LONGEST_TEXT = 10**6


def read_mat(path: Path, settings: ReadSettings) -> list[Part]:
    with path.open("rb") as stream, reading(path, "a .mat file"):
        if (version := matfile_version(stream)[0]) == 2:
            return _read_7_3(path, settings)
        if version == 1:
            check_unpacked_size(sum(_variable_sizes(stream)), str(path))
        with suppress(TypeError):  # SciPy cannot list a file with a string, datetime or table.
            check_value_count(sum(math.prod(shape) for _, shape, _ in whosmat(stream)), str(path))
        with warnings.catch_warnings(action="ignore"):  # It also gives all of those one name.
            stored = loadmat(stream, squeeze_me=True, struct_as_record=False)
    named = {name: _plain(value) for name, value in stored.items() if not name.startswith("__")}
    return variable_parts(dict(flattened(named)), path, settings)


def _variable_sizes(stream: BinaryIO) -> Iterator[int]:
    """The unpacked bytes of each variable, which SciPy does not list for structs and cells."""
    stream.seek(126)
    order: Literal["big", "little"] = "little" if stream.read(2) == b"IM" else "big"
    while tag := stream.read(8):
        end = stream.tell() + int.from_bytes(tag[4:], order)
        if int.from_bytes(tag[:4], order) == _COMPRESSED:
            tag = zlib.decompressobj().decompress(stream.read(4096), 8)
        yield int.from_bytes(tag[4:], order)
        stream.seek(end, os.SEEK_SET)


def _plain(value: Any) -> Any:
    """With a dict for each struct."""
    if isinstance(value, mat_struct):
        return {name: _plain(getattr(value, name)) for name in value._fieldnames}
    if type(value) is np.ndarray and value.dtype == object:
        return np.frompyfunc(_plain, 1, 1)(value)
    return value


def flattened(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, AnyArray]]:
    """Struct fields become `name.field`, and the cells of a cell array `name.trial1` and so on."""
    for name, value in fields.items():
        if type(value).__name__.startswith("Matlab"):  # SciPy's objects and function handles.
            continue
        if isinstance(value, np.ndarray) and value.dtype == object:
            cells = list(value.ravel("F"))  # As MATLAB counts them.
            if value.shape[1:] == (2,) and all(_is_clock_of(*row) for row in value):
                cells = [{"time": time, "data": data} for time, data in value]
            texts = all(isinstance(cell, str) for cell in cells)
            value = cells if texts else {f"trial{n}": cell for n, cell in enumerate(cells, 1)}
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value if hasattr(value, "shape") else np.asarray(value)


def _is_clock_of(times: Any, data: Any) -> bool:
    lengths = [(size,) for size in getattr(data, "shape", ())]
    if getattr(times, "shape", ()) not in lengths or times.dtype.kind not in "fiu":
        return False
    return bool((np.diff(np.asarray(times, np.float64)) > 0).all())


def _read_7_3(path: Path, settings: ReadSettings) -> list[Part]:
    h5py = optional("h5py", "hdf5", path)

    def value(item: Any) -> Any:
        """A dict for a struct, objects for a cell array, and "" for what is no array of numbers."""
        kind = np.asarray(item.attrs.get("MATLAB_class", "")).astype(str).item()
        if isinstance(item, h5py.Group):
            return {name: value(item[name]) for name in item} if kind == "struct" else ""
        if "MATLAB_empty" in item.attrs:
            return ""
        if h5py.check_ref_dtype(item.dtype):
            cells = np.frompyfunc(lambda to: value(item.file[to]), 1, 1)(loaded(item).T)
            return cells.item() if cells.size == 1 else cells.squeeze()
        if kind == "char" and item.ndim == 2 and item.size < _LONGEST_TEXT:
            rows = ["".join(map(chr, row)) for row in loaded(item).T]
            return rows[0] if len(rows) == 1 else rows
        return Stored(item, from_matlab=True) if kind.startswith(_MATLAB_NUMBERS) else ""

    with h5py.File(path, "r", locking=False) as file:
        variables = {name: value(file[name]) for name in file if not name.startswith("#")}
        return variable_parts(dict(flattened(variables)), path, settings)
