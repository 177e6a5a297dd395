"""MATLAB files. Those of version 7.3 are HDF5 files."""

import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatlabFunction, MatlabObject, MatlabOpaque, matfile_version

from palrnn.recordings.arrays import Part
from palrnn.recordings.libraries import reading
from palrnn.recordings.series import check_value_count
from palrnn.recordings.variables import variable_parts
from palrnn.settings.reading import ReadSettings
from palrnn.support.arrays import AnyArray


def read_mat(path: Path, settings: ReadSettings) -> list[Part]:
    with path.open("rb") as stream, reading(path, "a .mat file"):
        if matfile_version(stream)[0] == 2:
            from palrnn.recordings.hdf5 import read_matlab_7_3

            return read_matlab_7_3(path, settings)
        with suppress(TypeError):  # SciPy cannot list a file with a string, datetime or table.
            check_value_count(sum(math.prod(shape) for _, shape, _ in whosmat(stream)), str(path))
        with warnings.catch_warnings(action="ignore"):  # It also gives all of those one name.
            stored = loadmat(stream, simplify_cells=True)
    named = {name: value for name, value in stored.items() if not name.startswith("__")}
    return variable_parts(dict(flattened(named)), path, settings)


def flattened(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, AnyArray]]:
    """Struct fields become `name.field`, and the cells of a cell array `name.trial1` and so on."""
    for name, value in fields.items():
        if isinstance(value, MatlabOpaque | MatlabFunction | MatlabObject):
            continue
        if isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
            cells = value if isinstance(value, list) else list(value.ravel())
            texts = all(isinstance(cell, str) for cell in cells)
            value = cells if texts else {f"trial{n}": cell for n, cell in enumerate(cells, 1)}
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value if hasattr(value, "shape") else np.asarray(value)
