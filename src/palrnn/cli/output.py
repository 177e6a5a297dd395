"""Results on stdout, as strict JSON or for reading."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.support.text import visible

_MOST_ROWS_SHOWN = 20
_MOST_COLUMNS_SHOWN = 20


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
    print(json.dumps(values, allow_nan=False) if as_json else visible("\n".join(_lines(values))))


def _lines(values: dict[str, Any], indent: str = "") -> Iterator[str]:
    width = max(map(len, values), default=0)
    for key, value in values.items():
        if key == "fixed_points":
            value = [{**point, "eigenvalues": _complex(point["eigenvalues"])} for point in value]
        if key.endswith("intervals") and value:
            value = [f"{_end(low, '-inf')} to {_end(high, 'inf')}" for low, high in value]
        if key.endswith("interval") and isinstance(value, list):
            value = f"{_end(value[0], '-inf')} to {_end(value[1], 'inf')}"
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


def _complex(pairs: list[list[float]]) -> list[str]:
    return [f"{re:.4g}{im:+.3g}i" if im else f"{re:.4g}" for re, im in pairs]


def _end(value: float | None, unbounded: str) -> str:
    return unbounded if value is None else f"{value:.4g}"


def _table(rows: list[dict[str, Any]]) -> Iterator[str]:
    shown = rows[:_MOST_ROWS_SHOWN]
    keys = [key for key in rows[0] if max(len(_text(row[key])) for row in shown) <= 50]
    keys, hidden = keys[:_MOST_COLUMNS_SHOWN], len(keys) - _MOST_COLUMNS_SHOWN
    cells = [list(map(_text, keys)), *([_text(row[key]) for key in keys] for row in shown)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        yield "  ".join(map(str.ljust, line, widths)).rstrip()
    if len(rows) > _MOST_ROWS_SHOWN:
        yield f"… and {len(rows) - _MOST_ROWS_SHOWN} more (--json has all)"
    if hidden > 0:
        yield f"… and {hidden} more columns (--json has all)"


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value[:_MOST_ROWS_SHOWN])) + (
            ", … (--json has all)" if len(value) > _MOST_ROWS_SHOWN else ""
        )
    if isinstance(value, float):
        return f"{value:.5g}"
    return "-" if value is None else visible(str(value))
