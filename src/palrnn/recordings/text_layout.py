"""Finding the rows of data among titles, comments and notes, in a text file or a sheet."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from palrnn.recordings.cells import decimal_mark, is_missing, is_value
from palrnn.recordings.headers import Line, find_header, names_are_numbers, stated_step
from palrnn.recordings.series import check_value_count
from palrnn.recordings.table import TEXT, Table
from palrnn.settings.reading import ReadSettings
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
# The layout is judged from this many rows and columns.
_SAMPLE = 200


def spread_sample(items: Sequence) -> list:
    return list(items[:: max(1, len(items) // _SAMPLE)])


def lines_table(
    lines: list[Line], source: str, settings: ReadSettings, commas_are_decimal: bool = False
) -> Table:
    if settings.transpose:
        rows = [line for line in lines if not line.comment and any(map(is_value, line.cells[:50]))]
        cells = [_fitted(row, len(rows[0].cells), source) for row in rows]
        lines = [Line(number, column) for number, column in enumerate(zip(*cells, strict=True), 1)]
    content = [line for line in lines if not line.comment]
    first, width = _first_row(content, source)
    first += names_are_numbers(content, first, settings)
    start = content[first].number if first < len(content) else np.inf
    preamble = [line for line in lines if line.number < start]
    header = find_header(preamble, width, settings)
    body = _without_footer([*header.early_rows, *content[first:]], width, source)
    if not body:
        raise InputError(f"{source} holds no rows of numbers")
    for line in content[:first]:
        if len(line.cells) > 1 and len(line.cells) != width and all(map(is_value, line.cells)):
            if header.names and line.number > header.row:
                _fitted(line, width, source)
            logger.warning("%s, row %d: skipped as a note above the table", source, line.number)
    check_value_count(len(body) * width, source)
    grid = np.empty((len(body), width), TEXT)
    for start in range(0, len(body), block := 1 + 50_000 // width):
        grid[start : start + block] = [
            _fitted(line, width, source, line is body[-1]) for line in body[start : start + block]
        ]
    numbers = np.array([line.number for line in body])
    if width == 1 and (
        blank := np.ptp(numbers)
        + 1
        - sum(numbers[0] <= line.number <= body[-1].number for line in lines)
    ):
        logger.warning(
            "%s: %d blank lines are skipped. Write NA for a missing value.", source, blank
        )
    sample = grid[:: max(1, len(grid) // _SAMPLE), :_SAMPLE].ravel().tolist()
    decimal = settings.decimal or decimal_mark(sample) or "," * commas_are_decimal
    if not decimal:
        row, cell = next((line.number, c) for line in body for c in line.cells if "," in c)
        raise InputError(
            f"{source}, row {row}: the comma in {cell!r} could be a decimal mark or group "
            "thousands. Give the decimal mark with --decimal."
        )
    names, units = header.aligned(grid, source)
    return Table(
        source, names, list(grid.T), numbers, decimal, units, stated_step(preamble, decimal)
    )


def _first_row(content: list[Line], source: str) -> tuple[int, int]:
    """Where the numbers start, and the width of their rows."""
    rows = (line.cells for line in spread_sample(content))
    sample = [cells for cells in rows if any(map(is_value, cells))]
    if not sample:
        raise InputError(
            f"{source} holds no numbers. Columns must be separated by commas, semicolons, tabs or "
            "spaces, and numbers must have no unit."
        )
    width = Counter(map(len, reversed(sample))).most_common(1)[0][0]
    sample, judged = [cells for cells in sample if len(cells) == width], range(min(width, _SAMPLE))
    numeric = [n for n in judged if 2 * sum(is_value(cells[n]) for cells in sample) > len(sample)]

    def is_data(cells: list[str]) -> bool:
        shown = [cells[n] for n in numeric or judged if n < len(cells)]
        values = sum(map(is_value, shown))
        words = sum(not is_value(cell) and not is_missing(cell) for cell in shown)
        if len(cells) != width:
            return values > 1 and not words and len(cells) > width and not any(cells[width:])
        return values > words or (values > 0 and is_value(cells[0]))

    return next((n for n, line in enumerate(content) if is_data(line.cells)), len(content)), width


def _without_footer(body: list[Line], width: int, source: str) -> list[Line]:
    """Notes start with a word, or stand above such a note. A last row that is cut off is none."""
    notes: list[int] = []
    while body:
        cells = body[-1].cells
        worded = width > 1 and cells and not is_value(cells[0]) and not is_missing(cells[0])
        note = worded and (len(cells) != width or not any(map(is_value, cells)))
        code = len(cells) == 1 < width - 1 and (notes or re.fullmatch(r"-9[9.]+0*", cells[0]))
        if any(cells) and not (note or code):
            break
        notes += [body[-1].number] * any(cells)
        body.pop()
    if notes:
        logger.warning("%s, row %d on: skipped as a note below the table", source, notes[-1])
    return body


def _fitted(line: Line, width: int, source: str, is_last: bool = False) -> list[str]:
    if len(cells := line.cells) == width:
        return cells
    # In a table of years by months, the last year is often under way.
    under_way = is_last and width == 13 > len(cells) and re.fullmatch(r"(19|20)\d\d", cells[0])
    if any(cells[width:] if len(cells) > width else cells) and not under_way:
        raise InputError(
            f"{source}, row {line.number}: {len(cells)} cells where the other rows have {width}. "
            "Is the file cut off? A missing value needs NA or an empty cell, and rows above the "
            "table can be left out with --skip-rows."
        )
    return (cells + [""] * width)[:width]
