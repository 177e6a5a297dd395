"""NumPy's .npy and .npz files. Sizes are checked before loading, and no pickle is run."""

import math
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.data.series import check_unpacked_size
from palrnn.io.arrays import Part, array_part
from palrnn.io.formats import reading
from palrnn.io.variables import variable_parts
from palrnn.settings.reading import ReadSettings
from palrnn.support.arrays import AnyArray
from palrnn.support.errors import InputError


def read_npy(path: Path, settings: ReadSettings) -> list[Part]:
    try:
        array = np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except (ValueError, EOFError) as error:
        if "Python objects" in str(error):
            raise InputError(
                f"{path} is an object array, and pickles are never loaded. "
                "Save trials of unequal length with np.savez(path, *trials)."
            ) from error
        raise InputError(f"{path} is cut off, damaged or not an .npy file") from error
    return [array_part(array, str(path), settings)]


@dataclass(frozen=True)
class _Member:
    """An array of an .npz file that is loaded only when it is chosen."""

    archive: zipfile.ZipFile
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype

    def __array__(self, dtype: Any = None, copy: Any = None) -> AnyArray:
        check_unpacked_size(math.prod(self.shape) * self.dtype.itemsize, str(self.archive.filename))
        with self.archive.open(self.name) as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)


def read_npz(path: Path, settings: ReadSettings) -> list[Part]:
    npy, members = np.lib.format, {}
    with reading(path, "an .npz file"), zipfile.ZipFile(path) as archive:
        for name in filter(lambda name: name.endswith(".npy"), archive.namelist()):
            with archive.open(name) as stream:
                is_short = npy.read_magic(stream) == (1, 0)
                read_header = npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
                shape, _, dtype = read_header(stream)
            if dtype.hasobject:
                raise InputError(
                    f"{path} holds an object array, and pickles are never loaded. "
                    "Save trials of unequal length with np.savez(path, *trials)."
                )
            members[name.removesuffix(".npy")] = _Member(archive, name, shape, dtype)
        return variable_parts(members, path, settings)
