"""Parquet files, and folders that hold one table in parts."""

import json
from pathlib import Path
from typing import Any

from palrnn.data.names import natural_order
from palrnn.data.series import check_unpacked_size, check_value_count
from palrnn.io.arrays import Part, as_table
from palrnn.io.formats import optional, reading
from palrnn.settings.reading import MAX_TEXT_BYTES, ReadSettings
from palrnn.support.errors import InputError


def read_parquet(path: Path, settings: ReadSettings) -> list[Part]:
    """A rate may be in the file's metadata or the `attrs` of pandas, and a unit in a field's."""
    parquet = optional("pyarrow.parquet", "parquet", path)
    dataset = optional("pyarrow.dataset", "parquet", path)
    with reading(path, "a Parquet file"):
        parts = dataset.dataset(path).files if path.is_dir() else [str(path)]
        if not parts:
            raise InputError(f"{path} is an empty folder")
        _check_size(parquet, parts, str(path))
        # A folder named like trial=3 gives its parts a column.
        folders = {"partitioning": "hive", "partition_base_dir": str(path)} if path.is_dir() else {}
        table = dataset.dataset(sorted(parts, key=natural_order), **folders).to_table()
        frame = table.to_pandas()
        notes = _texts(table.schema.metadata)
        fields = {field.name: _texts(field.metadata) for field in table.schema}
        units = {name: own.get("unit") or own.get("units", "") for name, own in fields.items()}
        attrs = json.loads(notes.pop("PANDAS_ATTRS", "{}"))
        frame.attrs = {key: text for key, text in notes.items() if len(text) < 100}
        frame.attrs |= {"units": units} if any(units.values()) else {}
        frame.attrs |= attrs
    return [as_table(frame, str(path), settings)]


def _check_size(parquet: Any, parts: list[str], source: str) -> None:
    """Text that repeats is stored once, so it is measured in small batches."""
    values = unpacked = text = 0
    for part in parts:
        with parquet.ParquetFile(part) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            chunks = [group.column(n) for group in groups for n in range(group.num_columns)]
            values += sum(chunk.num_values for chunk in chunks)
            unpacked += sum(chunk.total_uncompressed_size for chunk in chunks)
            check_value_count(values, source)
            check_unpacked_size(unpacked, source)
            texts = [chunk for chunk in chunks if "BYTE_ARRAY" in chunk.physical_type]
            # No cell is longer than its chunk.
            sizes = [(chunk.total_uncompressed_size, chunk.num_values) for chunk in texts]
            if sum(size * cells for size, cells in sizes) <= MAX_TEXT_BYTES // len(parts):
                continue
            rows = max(MAX_TEXT_BYTES // 16 // max(sizes)[0], 64)
            for batch in file.iter_batches(rows, columns={c.path_in_schema for c in texts}):
                for column in batch.columns:
                    is_coded = hasattr(column, "dictionary")
                    text += (column.dictionary_decode() if is_coded else column).nbytes
                if text > MAX_TEXT_BYTES:
                    raise InputError(
                        f"{source} unpacks to over {MAX_TEXT_BYTES // 2**20} MiB of text. "
                        "Save it without its columns of text."
                    )


def _texts(metadata: dict[bytes, bytes] | None) -> dict[str, str]:
    pairs = (metadata or {}).items()
    return {key.decode(errors="replace"): text.decode(errors="replace") for key, text in pairs}
