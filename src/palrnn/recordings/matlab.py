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

from palrnn.recordings.arrays import Part
from palrnn.recordings.libraries import reading
from palrnn.recordings.series import check_unpacked_size, check_value_count
from palrnn.recordings.variables import flattened, variable_parts
from palrnn.settings.reading import ReadSettings

_COMPRESSED = 15  # The format's code for a compressed variable.


def read_mat(path: Path, settings: ReadSettings) -> list[Part]:
    with path.open("rb") as stream, reading(path, "a .mat file"):
        if (version := matfile_version(stream)[0]) == 2:
            from palrnn.recordings.hdf5 import read_matlab_7_3

            return read_matlab_7_3(path, settings)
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
