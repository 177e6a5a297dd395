"""MATLAB files. Those of version 7.3 are HDF5 files."""

import math
import warnings
from contextlib import suppress
from pathlib import Path

from scipy.io import loadmat, whosmat
from scipy.io.matlab import matfile_version

from palrnn.recordings.arrays import Part
from palrnn.recordings.libraries import reading
from palrnn.recordings.series import check_value_count
from palrnn.recordings.variables import flattened, variable_parts
from palrnn.settings.reading import ReadSettings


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
