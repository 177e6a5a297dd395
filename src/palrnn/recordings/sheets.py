"""Excel and OpenDocument workbooks. A sheet is laid out by the same rules as a text file."""

import logging
import re
from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd

from palrnn.recordings.arrays import Part, as_series
from palrnn.recordings.cells import is_value
from palrnn.recordings.headers import Line
from palrnn.recordings.joining import labelled
from palrnn.recordings.libraries import optional, reading
from palrnn.recordings.series import check_value_count, listed
from palrnn.recordings.text_layout import lines_table
from palrnn.settings.reading import ReadSettings
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
_NUMBERED = re.compile(r"(?:trial|run|session|sweep)[ _-]?\d+", re.IGNORECASE)
# A sheet with fewer rows of numbers is taken for notes, if another has more.
_FEWEST_ROWS = 20


def read_sheets(path: Path, settings: ReadSettings) -> list[Part]:
    calamine = optional("python_calamine", "excel", path)
    with reading(path, "a workbook"), calamine.CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        if (key := settings.key) is not None:
            numbered = dict(zip(map(str, range(1, len(names) + 1)), names, strict=True))
            if key not in names and key not in numbered:
                raise InputError(f"{path} has no sheet {key!r}. It has {listed(names)}.")
            names = [key if key in names else numbered[key]]
        sheets = {name: _lines(book.get_sheet_by_name(name), path, settings) for name in names}
    counts = {name: _rows_of_numbers(lines) for name, lines in sheets.items()}
    least = _FEWEST_ROWS if max(counts.values(), default=0) >= _FEWEST_ROWS else 1
    if not (chosen := [name for name in names if counts[name] >= least]):
        raise InputError(f"{path} holds no numbers")
    if len(chosen) > 1 and not all(map(_NUMBERED.fullmatch, chosen)):
        raise InputError(f"{path} holds several sheets: {listed(chosen)}. Choose one with --key.")
    if len(names) > 1:
        logger.info("%s: of %d sheets, read %s", path, len(names), listed(chosen))
    tables = {name: lines_table(sheets[name], f"{path} ({name})", settings) for name in chosen}
    if len(tables) == 1:
        return [*tables.values()]
    return [labelled(as_series(table, settings), name) for name, table in tables.items()]


def _lines(sheet: Any, path: Path, settings: ReadSettings) -> list[Line]:
    """The rows that are not empty, and the empty ones among numbers, which are missing steps."""
    check_value_count(sheet.height * sheet.width, str(path))
    rows = enumerate(sheet.to_python(), 1 + (sheet.start or (0, 0))[0])
    lines = [
        Line(number, row, _cells, comment=isinstance(row[0], str) and row[0].startswith("# "))
        for number, row in rows
        if number > settings.skip_rows
    ]
    first = next((line.number for line in lines if any(map(is_value, line.cells))), 0)
    return [line for line in lines if any(c != "" for c in line.raw) or line.number > first]


def _rows_of_numbers(lines: list[Line]) -> int:
    return sum(any(map(is_value, _cells(line.raw[:20]))) for line in lines[:1000])


def _cells(row: list[Any]) -> list[str]:
    return [repr(cell).removesuffix(".0") if type(cell) is float else _text(cell) for cell in row]


def _text(cell: Any) -> str:
    if isinstance(cell, timedelta):
        return str(pd.Timedelta(cell))
    return str(cell).strip()
