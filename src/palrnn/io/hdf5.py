"""HDF5 files."""

import logging
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.data.names import natural_order
from palrnn.data.series import check_unpacked_size, check_value_count
from palrnn.io.arrays import Part
from palrnn.io.formats import optional, reading
from palrnn.io.variables import variable_parts
from palrnn.settings.reading import ReadSettings
from palrnn.support.arrays import AnyArray

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stored:
    """A dataset that is loaded only when it is chosen. MATLAB stores its axes in reverse."""

    dataset: Any
    from_matlab: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        """Without the axes of length one that MATLAB gives to every vector."""
        shape = self.dataset.shape
        return tuple(size for size in shape[::-1] if size != 1) if self.from_matlab else shape

    @property
    def dtype(self) -> np.dtype:
        return self.dataset.dtype

    def __array__(self, dtype: Any = None, copy: Any = None) -> AnyArray:
        values, attrs = loaded(self.dataset), self.dataset.attrs
        if self.from_matlab:
            values = values.T.reshape(self.shape)
            return values["real"] + 1j * values["imag"] if values.dtype.names else values
        # These attributes are how netCDF and its relatives pack numbers.
        if "_FillValue" in attrs:
            values = np.where(values == attrs["_FillValue"], np.nan, values)
        if "scale_factor" in attrs or "add_offset" in attrs:
            values = values * np.float64(attrs.get("scale_factor", 1)) + attrs.get("add_offset", 0)
        return values


def loaded(dataset: Any) -> AnyArray:
    source = f"{dataset.file.filename} ({dataset.name})"
    check_value_count(dataset.size, source)
    # A chunk is unpacked whole, however little of it is used.
    cells = max(dataset.size, math.prod(dataset.chunks or ()))
    check_unpacked_size(cells * dataset.dtype.itemsize, source)
    return np.asarray(dataset[()])


def _members(h5py: Any, file: Any) -> Iterator[tuple[str, Any, bool]]:
    """Each path, its group or dataset, and whether that has an earlier or a truer path too."""
    seen, pending = set(), [("", file, 0)]
    while pending:
        path, item, links = pending.pop()
        links = links or item.id in seen
        yield path, item, bool(links)
        if not links:
            seen.add(item.id)
        if not isinstance(item, h5py.Group):
            continue
        for name in sorted(item, key=natural_order, reverse=True):
            linked = isinstance(item.get(name, getlink=True), h5py.SoftLink)
            if (member := item.get(name)) is None:
                logger.warning("%s: the link %s/%s leads nowhere", file.filename, path, name)
            # Links among linked groups could go round for ever.
            elif not (links and isinstance(member, h5py.Group) and (linked or path.count("/") > 8)):
                pending.append((f"{path}/{name}", member, links + linked))


def read_hdf5(path: Path, settings: ReadSettings) -> list[Part]:
    h5py = optional("h5py", "hdf5", path)
    datasets: dict[str, Stored] = {}
    attributes: dict[str, AnyArray] = {}
    aliases: set[str] = set()

    def note(name: str, item: Any, is_alias: bool) -> None:
        name = name.lstrip("/").replace("/", ".")
        if is_alias:
            aliases.add(name)
        if isinstance(item, h5py.Dataset) and item.shape is not None:
            datasets[name] = Stored(item)
        for key in item.attrs:
            with suppress(OSError, TypeError):  # h5py cannot read every type of attribute.
                # A variable `rate` could be any parameter, but an attribute is the sampling's.
                leaf = "sampling_rate" if key.lower() == "rate" else key
                attributes[f"{name}.{leaf}".lstrip(".")] = np.asarray(item.attrs[key])

    with reading(path, "an HDF5 file"), h5py.File(path, "r", locking=False) as file:
        for member in _members(h5py, file):
            note(*member)
        return variable_parts(datasets, path, settings, attributes, aliases)
