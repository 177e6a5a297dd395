"""Files that are either whole or absent, and archives read without pickle."""

import math
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from palrnn.support.arrays import AnyArray
from palrnn.support.errors import InputError


@contextmanager
def atomic_path(target: str | Path) -> Iterator[Path]:
    """Yield a hidden path with the same suffix, and move it onto `target` once it is on disk."""
    # Through a symbolic link, it is the linked file that is replaced.
    real = Path(os.path.realpath(target))
    real.parent.mkdir(parents=True, exist_ok=True)
    partial = real.with_name(f".partial-{uuid.uuid4().hex[:12]}{Path(target).suffix}")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(real)
    except OSError as error:
        raise OSError(f"cannot write {target}: {error.strerror or error}") from error
    finally:
        partial.unlink(missing_ok=True)


def write_text(target: str | Path, text: str) -> None:
    with atomic_path(target) as partial:
        partial.write_text(text, encoding="utf-8")


def write_arrays(target: str | Path, arrays: Mapping[str, Any], compress: bool = False) -> None:
    with atomic_path(target) as partial, partial.open("wb") as stream:
        if not compress:
            np.savez(stream, allow_pickle=False, **arrays)
            return
        # NumPy's own compression has no quick level.
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, array, allow_pickle=False)


def read_arrays(source: str | Path, most_values: float = math.inf) -> dict[str, AnyArray]:
    """All arrays of an .npz file. Their size is checked before any is unpacked."""
    try:
        with open(source, "rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
            assert archive.zip
            count = sum(_values(archive.zip, member) for member in archive.zip.filelist)
            if count > most_values:
                raise InputError(
                    f"{source} unpacks to {count:,} values, and the limit is {most_values:,}"
                )
            return {name: np.asarray(archive[name]) for name in archive.files}
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{source}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{source} is cut off, damaged or not an .npz file") from error
    except (ValueError, MemoryError) as error:
        raise InputError(
            f"{source} holds something other than plain arrays (pickles are never loaded): {error}"
        ) from error


def npy_header(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> tuple[tuple[int, ...], Any]:
    """The shape and type of an array in an .npz file."""
    with archive.open(member) as stream:
        is_short = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
    return shape, dtype


def _values(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> int:
    """As eight bytes each, which is what smaller numbers become and what long text takes."""
    count = math.prod(npy_header(archive, member)[0]) if member.filename.endswith(".npy") else 0
    return max(count, member.file_size // 8)
