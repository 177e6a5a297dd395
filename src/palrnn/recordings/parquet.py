"""Parquet files."""

import json
from pathlib import Path

from palrnn.recordings.arrays import Part, as_table
from palrnn.recordings.libraries import optional, reading
from palrnn.recordings.series import check_value_count
from palrnn.settings.reading import ReadSettings


def read_parquet(path: Path, settings: ReadSettings) -> list[Part]:
    """A rate may be in the file's metadata or the `attrs` of pandas, and a unit in a field's."""
    parquet = optional("pyarrow.parquet", "parquet", path)
    with reading(path, "a Parquet file"), parquet.ParquetFile(path) as file:
        check_value_count(file.metadata.num_rows * file.metadata.num_columns, str(path))
        table = file.read()
        frame = table.to_pandas()
        notes = _texts(table.schema.metadata)
        fields = {field.name: _texts(field.metadata) for field in table.schema}
        units = {name: own.get("unit") or own.get("units", "") for name, own in fields.items()}
        attrs = json.loads(notes.pop("PANDAS_ATTRS", "{}"))
        frame.attrs = {key: text for key, text in notes.items() if len(text) < 100}
        frame.attrs |= {"units": units} if any(units.values()) else {}
        frame.attrs |= attrs
    return [as_table(frame, str(path), settings)]


def _texts(metadata: dict[bytes, bytes] | None) -> dict[str, str]:
    pairs = (metadata or {}).items()
    return {key.decode(errors="replace"): text.decode(errors="replace") for key, text in pairs}
