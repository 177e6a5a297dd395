"""Excel and OpenDocument workbooks. A sheet is laid out by the same rules as a text file."""

import logging
import re
import zipfile
from datetime import date, datetime, time, timedelta
from itertools import islice, pairwise
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from palrnn.data.series import check_unpacked_size, check_value_count, listed
from palrnn.io.arrays import Part, as_series
from palrnn.io.cells import is_value
from palrnn.io.formats import optional, reading
from palrnn.io.join import labelled
from palrnn.io.text import tabbed, text_table
from palrnn.settings.reading import MAX_TEXT_BYTES, ReadSettings
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
_NUMBERED = re.compile(r"(?:trial|run|session|sweep)[ _-]?\d+", re.IGNORECASE)
# A sheet with fewer rows of numbers is taken for notes, if another has more.
_FEWEST_ROWS = 20
# A few rows below so many empty ones are no part of the table.
_FAR = 1000
_MOST_EMPTY_CELLS = 4_000_000  # So many take about a second.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')


def read_workbook(path: Path, settings: ReadSettings) -> list[Part]:
    calamine = optional("python_calamine", "excel", path)
    with reading(path, "a workbook"), _opened(calamine, path) as book:
        names = book.sheet_names
        if (key := settings.key) is not None:
            numbered = dict(zip(map(str, range(1, len(names) + 1)), names, strict=True))
            if key not in names and key not in numbered:
                raise InputError(f"{path} has no sheet {key!r}. It has {listed(names)}.")
            names = [key if key in names else numbered[key]]
        _check_extents(path, names)
        sheets = {name: _rows(book.get_sheet_by_name(name), path) for name in names}
    counts = {name: _rows_of_numbers(rows[settings.skip_rows :]) for name, rows in sheets.items()}
    least = _FEWEST_ROWS if max(counts.values(), default=0) >= _FEWEST_ROWS else 1
    if not (chosen := [name for name in names if counts[name] >= least]):
        raise InputError(f"{path} holds no numbers")
    if len(chosen) > 1 and not all(map(_NUMBERED.fullmatch, chosen)):
        raise InputError(f"{path} holds several sheets: {listed(chosen)}. Choose one with --key.")
    if len(names) > 1:
        logger.info("%s: of %d sheets, read %s", path, len(names), listed(chosen))
    tables = {
        name: text_table(_texts(sheets[name]), f"{path} ({name})", settings, "\t")
        for name in chosen
    }
    if len(tables) == 1:
        return [*tables.values()]
    return [labelled(as_series(table, settings), name) for name, table in tables.items()]


def _opened(calamine: Any, path: Path) -> Any:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_unpacked_size(sum(member.file_size for member in archive.filelist), str(path))
    return calamine.CalamineWorkbook.from_path(path)


def _check_extents(path: Path, names: list[str]) -> None:
    """calamine fills the rectangle around a sheet's cells, and copies a shared text into each."""
    if path.suffix.lower() not in (".xlsx", ".xlsm") or not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        members = {name.lower().removeprefix("xl/"): name for name in archive.namelist()}

        def elements(member: str, tag: str) -> list[ElementTree.Element]:
            xml = archive.read(members[member]) if member in members else "<none/>"
            return ElementTree.fromstring(xml).findall(f".//{{*}}{tag}")

        links = elements("_rels/workbook.xml.rels", "Relationship")
        targets = {link.get("Id"): link.get("Target", "").lower() for link in links}
        lengths = [len("".join(text.itertext())) for text in elements("sharedstrings.xml", "si")]
        for sheet in elements("workbook.xml", "sheet"):
            link = next((to for key, to in sheet.items() if key.endswith("}id")), None)
            member = members.get(targets.get(link, "").removeprefix("/xl/"))
            if member and sheet.get("name") in names:
                _check_sheet(archive, member, lengths, f"{path} ({sheet.get('name')})")


def _check_sheet(archive: zipfile.ZipFile, member: str, lengths: list[int], source: str) -> None:
    """The sheet is searched only if its size and its stated extent leave a doubt."""
    size = archive.getinfo(member).file_size
    if max(lengths, default=0) * size > 20 * MAX_TEXT_BYTES:  # A cell takes 20 bytes or more.
        uses = re.findall(rb't="s"[^>]*><(?:\w+:)?v>(\d+)', archive.read(member))
        check_unpacked_size(sum(lengths[int(n)] for n in uses), source, MAX_TEXT_BYTES)
    with archive.open(member) as stream:
        stated = re.findall(rb'dimension ref="\w+:([A-Z]+)(\d+)"', stream.read(5000))
    if not 0 < _extent(stated)[0] < size:
        area, corner = _extent(cells := _FILLED_CELL.findall(archive.read(member)))
        if area > _MOST_EMPTY_CELLS + 10 * len(cells):
            raise _stray_cells(source, corner)


def _stray_cells(source: str, corner: str) -> InputError:
    return InputError(
        f"{source} is mostly empty, but reaches as far as {corner}. "
        "Clear the stray cells outside the table."
    )


def _extent(cells: list[tuple[bytes, bytes]]) -> tuple[int, str]:
    """The area and the far corner of the rectangle from A1 that holds the cells."""
    row = max((int(row) for _, row in cells), default=0)
    column = max({letters.rjust(3) for letters, _ in cells}, default=b"").strip()
    width = sum(26**n * (letter - ord("@")) for n, letter in enumerate(column[::-1]))
    return row * width, f"{column.decode()}{row}"


def _rows(sheet: Any, path: Path) -> list[list[Any]]:
    """The rows from the sheet's first on, without stray cells far below the others."""
    check_value_count(sheet.height * sheet.width, str(path))
    if sheet.height * sheet.width > _MOST_EMPTY_CELLS + 10 * path.stat().st_size:
        raise _stray_cells(f"{path} ({sheet.name})", f"row {sheet.end[0] + 1}")
    rows, top = sheet.to_python(), 1 + (sheet.start or (0, 0))[0]
    filled = [n for n, row in enumerate(rows) if row.count("") < len(row)]
    for above, below in reversed(list(pairwise(filled[1:][-_FEWEST_ROWS:]))):
        if below - above > _FAR:
            logger.warning("%s, row %d: skipped, being far below the table", path, top + below)
            rows = rows[: above + 1]
    _hours_past_midnight(rows)
    used = [n for n, cells in enumerate(zip(*rows, strict=True), 1) if cells.count("") < len(cells)]
    width = max(used, default=0)
    return [[]] * (top - 1) + [row[:width] for row in rows]


def _texts(rows: list[list[Any]]) -> list[str]:
    """A line for each row. An empty row is a missing step, unless it is above the numbers."""
    texts, started = [], False
    for row in rows:
        if started and set(map(type, row)) == {float}:  # Most rows, so they take a shortcut.
            texts.append("\t".join([*map(repr, row), ""]).replace(".0\t", "\t")[:-1])
            continue
        cells = _cells(row)
        started = started or any(map(is_value, cells))
        if cells and cells[0].startswith("# "):
            texts.append("\t".join(cells))
        else:
            texts.append(tabbed(cells) if started or any(cells) else "")
    return texts


def _hours_past_midnight(rows: list[list[Any]]) -> None:
    """In a format such as h:mm, 24 hours and more come as dates in the first year of Excel."""
    for n, cells in enumerate(zip(*rows, strict=True)):
        if time not in (kinds := set(map(type, cells))) or not kinds & {date, datetime}:
            continue
        for row in rows:
            if isinstance(row[n], time):
                row[n] = pd.Timedelta(row[n].isoformat())
            elif isinstance(row[n], date) and row[n].year <= 1904:
                # Excel counts a 29 February 1900, or counts from 1904.
                days = "1899-12-31" if str(row[n]) < "1900-03" else "1899-12-30"
                start = "1904-01-01" if row[n].year == 1904 else days
                row[n] = pd.Timestamp(row[n]) - pd.Timestamp(start)


def _rows_of_numbers(rows: list[list[Any]]) -> int:
    filled = (row for row in rows if row.count("") < len(row))
    return sum(any(map(is_value, _cells(row[:20]))) for row in islice(filled, 1000))


def _cells(row: list[Any]) -> list[str]:
    return [repr(cell).removesuffix(".0") if type(cell) is float else _text(cell) for cell in row]


def _text(cell: Any) -> str:
    if isinstance(cell, timedelta):
        return str(pd.Timedelta(cell))
    return str(cell).strip()
