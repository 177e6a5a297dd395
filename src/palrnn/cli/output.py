"""Results on stdout, as strict JSON or for reading, and series in files."""

import csv
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.support.arrays import Values
from palrnn.support.errors import InputError
from palrnn.support.files import atomic_path, write_arrays

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_MOST_ROWS_SHOWN = 20


def plain(value: Any) -> Any:
    """Only what JSON has: NaN and infinity become None, and a complex number a pair."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, complex):
        value = [value.real, value.imag]
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def show(result: Mapping[str, Any], as_json: bool) -> None:
    values = plain(result)
    print(json.dumps(values, allow_nan=False) if as_json else "\n".join(_lines(values)))


def _lines(values: dict[str, Any], indent: str = "") -> Iterator[str]:
    width = max(map(len, values), default=0)
    for key, value in values.items():
        if isinstance(value, list) and value and isinstance(value[0], list):  # (steps, channels)
            value = [dict(zip(values["channels"], row, strict=True)) for row in value]
        if isinstance(value, dict):
            yield f"{indent}{key}"
            yield from _lines(value, indent + "  ")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield f"{indent}{key} ({len(value)})"
            yield from (f"{indent}  {row}" for row in _table(value))
        elif key == "warnings":
            yield from (f"warning: {text}" for text in value)
        else:
            yield f"{indent}{key:<{width}}  {_text(value)}"


def _table(rows: list[dict[str, Any]]) -> Iterator[str]:
    keys = [key for key in rows[0] if max(len(_text(row[key])) for row in rows) <= 50]
    cells = [keys, *([_text(row[key]) for key in keys] for row in rows[:_MOST_ROWS_SHOWN])]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        yield "  ".join(map(str.ljust, line, widths)).rstrip()
    if len(rows) > _MOST_ROWS_SHOWN:
        yield f"… and {len(rows) - _MOST_ROWS_SHOWN} more (--json has all)"


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value[:_MOST_ROWS_SHOWN])) + (
            ", … (--json has all)" if len(value) > _MOST_ROWS_SHOWN else ""
        )
    if isinstance(value, float):
        return f"{value:.5g}"
    return "-" if value is None else str(value)


def check_series_path(path: Path) -> None:
    if path.suffix.lower() not in (".npy", ".npz", *_SEPARATORS):
        raise InputError(f"--out {path} must end in .npy, .npz, .csv, .tsv or .txt")


def write_series(path: Path, arrays: Mapping[str, Values], channels: Sequence[str]) -> None:
    """Arrays (steps, channels): by name in an .npz, stacked in an .npy, side by side in text."""
    suffix, tables = path.suffix.lower(), list(arrays.values())
    if suffix == ".npz":
        write_arrays(path, arrays)
        return
    with atomic_path(path) as partial:
        if suffix == ".npy":
            with partial.open("wb") as stream:
                np.save(stream, tables[0] if len(tables) == 1 else np.stack(tables))
            return
        names = channels if len(tables) == 1 else [f"{c}_{a}" for a in arrays for c in channels]
        with partial.open("w", encoding="utf-8", newline="") as text:
            writer = csv.writer(text, delimiter=_SEPARATORS[suffix], lineterminator="\n")
            # A spreadsheet would run a name that starts like a formula.
            writer.writerow(f"'{name}" if name[:1] in tuple("=+-@") else name for name in names)
            writer.writerows(row.tolist() for row in np.hstack(tables))
