"""Finding the header and the rows of data among titles, comments, units and notes."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from palrnn.recordings.cells import is_missing, is_number, is_value
from palrnn.settings.data import ReadSettings
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
_UNIT = re.compile(r"[(\[].*[)\]]|-?|[mµunk]?(?:s|m|g|V|A|Hz|Pa)|°.|%|.+/.+|a\.u\.|ppm|sec|units?")
_SAMPLE = 200


class Line(NamedTuple):
    number: int
    cells: list[str]
    comment: bool = False


def spread_sample(items: Sequence) -> list:
    return list(items[:: max(1, len(items) // _SAMPLE)])


def transposed(lines: list[Line], path: Path) -> list[Line]:
    rows = [line for line in lines if not line.comment and any(map(is_value, line.cells[:50]))]
    for row in rows:
        _check_width(row, len(rows[0].cells), path)
    columns = zip(*(row.cells for row in rows), strict=True)
    return [Line(number, list(cells)) for number, cells in enumerate(columns, 1)]


def header_and_body(
    lines: list[Line], path: Path, settings: ReadSettings
) -> tuple[list[str], list[Line]]:
    content = [line for line in lines if not line.comment]
    sample = [line.cells for line in spread_sample(content) if any(map(is_value, line.cells))]
    if not sample:
        raise InputError(
            f"{path} holds no numbers. Columns must be separated by commas, semicolons, tabs or "
            "spaces, and numbers must have no unit."
        )
    width = Counter(map(len, reversed(sample))).most_common(1)[0][0]
    sample = [cells for cells in sample if len(cells) == width]
    numeric = [n for n in range(width) if 2 * sum(is_value(c[n]) for c in sample) > len(sample)]

    def is_data(line: Line) -> bool:
        cells = [line.cells[n] for n in numeric or range(width) if n < len(line.cells)]
        values = sum(map(is_value, cells))
        words = sum(not is_value(c) and not is_missing(c) for c in cells)
        if len(line.cells) != width:
            return values > 1 and not words
        return values > words or (values > 0 and is_value(line.cells[0]))

    first = next((n for n, line in enumerate(content) if is_data(line)), len(content))
    if first < len(content) and _names_are_numbers(content, first, settings):
        first += 1
    start = content[first].number if first < len(content) else np.inf
    header = _header([line for line in lines if line.number < start], width, settings)
    # Rows between the header and the first number are missing steps, or bad data.
    while first and _is_early_row(content[first - 1], header, width, settings):
        first -= 1
    body = _without_footer(content[first:], width, path)
    if not body:
        raise InputError(f"{path} holds no rows of numbers")
    names = [] if header is None else header.cells
    return _aligned(names, body, width, path)


def _is_early_row(line: Line, header: Line | None, width: int, settings: ReadSettings) -> bool:
    if len(line.cells) != width or (header is not None and line.number <= header.number):
        return False
    if all(is_missing(cell) or cell in settings.missing for cell in line.cells):
        return True
    return settings.header is False or (header is not None and not _is_units(line))


def _names_are_numbers(content: list[Line], first: int, settings: ReadSettings) -> bool:
    """Whether the first line of numbers is a header, as pandas writes for unnamed columns."""
    named = any(len(line.cells) == len(content[first].cells) for line in content[:first])
    if settings.header is not None or named:
        return bool(settings.header) and not named
    cells = content[first].cells
    if len(cells) > 1 and not is_number(cells[0]):
        cells = cells[1:]
    later = [cell for line in content[first + 1 : first + 5] for cell in line.cells]
    counts = cells == [str(n) for n in range(len(cells))]
    return counts and (len(cells) > 2 or not content[first].cells[0] or "." in "".join(later))


def _is_units(line: Line) -> bool:
    """Whether a line has only units, or has none under the first column and no number at all."""
    under_times = len(line.cells) > 1 and not line.cells[0] and not any(map(is_value, line.cells))
    return under_times or all(_UNIT.fullmatch(cell) for cell in line.cells)


def _header(preamble: list[Line], width: int, settings: ReadSettings) -> Line | None:
    """The last line above the data that names every column, bar perhaps a row index."""
    if settings.header is False:
        return None
    fitting = [
        line
        for line in preamble
        if not all(is_missing(cell) or cell in settings.missing for cell in line.cells)
        and width - 1 <= len(line.cells)
        and not any(line.cells[width:])
        and (2 * sum(map(bool, line.cells)) > width or all(line.cells[1:]))
    ]
    candidates = [line for line in fitting if not line.comment]
    # numpy.savetxt writes its header as a comment.
    if not candidates and fitting and fitting[-1] is preamble[-1]:
        candidates = [line for line in fitting[-1:] if len(line.cells) == width]
    worded = [line for line in candidates if not any(map(is_number, line.cells))] or candidates
    named = [line for line in worded if not _is_units(line)] or worded[:1]
    return named[-1] if named else None


def _without_footer(body: list[Line], width: int, path: Path) -> list[Line]:
    while body:
        cells = body[-1].cells
        note = width > 1 and cells and not is_value(cells[0]) and not is_missing(cells[0])
        if any(cells) and not (note and (len(cells) < width or not any(cells[1:]))):
            break
        if any(cells):
            logger.warning("%s, row %d: skipped as a note below the table", path, body[-1].number)
        body.pop()
    return body


def _aligned(
    names: list[str], body: list[Line], width: int, path: Path
) -> tuple[list[str], list[Line]]:
    for line in body:
        if len(line.cells) != width:
            if not any(line.cells[width:] if len(line.cells) > width else line.cells):
                line.cells[:] = (line.cells + [""] * width)[:width]
            _check_width(line, width, path)
    if len(names) == width - 1 and names:
        first = [line.cells[0] for line in body]
        if not any(line.cells[-1] for line in body):
            names = [*names, ""]
        elif all(cell.isdecimal() for cell in first):  # R leaves its row names without a name.
            names = ["", *names]
        else:
            logger.warning("%s: the line above the data is too short for a header: skipped", path)
            names = []
    names = names[:width]
    if [name for name in names if name] == [str(n) for n in range(sum(map(bool, names)))]:
        names = ["index"] + [""] * (width - 1) if names and not names[0] else []
    return names or [""] * width, body


def _check_width(line: Line, width: int, path: Path) -> None:
    if len(line.cells) != width:
        raise InputError(
            f"{path}, row {line.number}: {len(line.cells)} cells where the other rows have "
            f"{width}. Is the file cut off? A missing value needs NA or an empty cell."
        )
