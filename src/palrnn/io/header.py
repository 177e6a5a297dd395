"""Finding a table among titles and notes, and its names, units and sampling rate above it."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from palrnn.data.names import is_unit
from palrnn.io.cells import is_missing, is_number, is_value
from palrnn.io.clock import TIME
from palrnn.io.rate import Step, step_in_text
from palrnn.settings.reading import ReadSettings
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
SAMPLE = 200
"""The layout is judged from this many rows and columns."""
_LIKE_A_UNIT = re.compile(r"[(\[].*[)\]]|[-–=]*|°.|.+/.+|(?:hh?:)?mm?:ss.*|yyyy.*|sequence", re.I)
_SUMMARY = re.compile(r"(?:totals?|sum|mean|average|median|min|max|sd|std?\.? ?(?:dev)?)\W*", re.I)
_TIME_BASE = re.compile(r"(?:start|t0|x?increment|tinc)(?: ?=.*)?", re.I)


class Line(NamedTuple):
    number: int
    cells: list[str]
    comment: bool
    text: str


class Header(NamedTuple):
    """A name and a unit for each column, and all lines above the table."""

    names: list[str]
    units: list[str]
    lines: list[Line]


def spread_sample(items: Sequence) -> list:
    return list(items[:: max(1, len(items) // SAMPLE)])


def find_table(
    line: Callable[[int], Line],
    filled: list[int],
    content: list[int],
    source: str,
    settings: ReadSettings,
) -> tuple[Header, list[int]]:
    """The header and the rows. Lines go by their index: `content` is `filled` without comments."""
    sample = [
        row.cells for row in map(line, spread_sample(content)) if any(map(is_value, row.cells))
    ]
    if not sample:
        raise InputError(
            f"{source} holds no numbers. Columns must be separated by commas, semicolons, tabs or "
            "spaces, and numbers must have no unit."
        )
    width = Counter(map(len, reversed(sample))).most_common(1)[0][0]
    sample, judged = [cells for cells in sample if len(cells) == width], range(min(width, SAMPLE))
    numeric = [n for n in judged if 2 * sum(is_value(cells[n]) for cells in sample) > len(sample)]
    numeric = numeric or list(judged)
    first = next(
        (at for at, n in enumerate(content) if _is_data(line(n).cells, numeric, width)),
        len(content),
    )
    if first < len(content):
        first += _names_are_numbers(list(map(line, content[: first + 5])), first, settings)
    end = filled.index(content[first]) if first < len(content) else None
    above = list(map(line, filled[:end]))
    used = [any(cells[n] for cells in sample) for n in range(width)]
    names, units, row, early = _find_header(above, used, numeric, settings)
    body = _without_footer(line, [*early, *content[first:]], width, 0 in numeric, source)
    if not body:
        raise InputError(f"{source} holds no rows of numbers")
    for note in above:
        if not note.comment and 1 < len(note.cells) != width and all(map(is_value, note.cells)):
            if names and note.number > row:
                fitted(note, width, source)
            logger.warning("%s, row %d: skipped as a note above the table", source, note.number)
    if names and len(names) == width - 1 and used[-1]:
        if all(cells[0].isdecimal() for cells in sample):  # R gives its row names no name.
            names, units = ["", *names], ["", *units]
        else:
            message = "%s: the line above the data is too short for a header: skipped"
            logger.warning(message, source)
            names, units = [], []
    if (given := [name for name in names[:width] if name]) == list(map(str, range(len(given)))):
        names = ["index"] if names and not names[0] else []
    return Header((names + [""] * width)[:width], (units + [""] * width)[:width], above), body


def _is_data(cells: list[str], numeric: list[int], width: int) -> bool:
    shown = [cells[n] for n in numeric if n < len(cells)]
    values = sum(map(is_value, shown))
    words = sum(not is_value(cell) and not is_missing(cell) for cell in shown)
    if len(cells) != width:
        return values > 1 and not words and len(cells) > width and not any(cells[width:])
    return values > words or (values > 0 and is_value(cells[0]))


def _without_footer(
    line: Callable[[int], Line], body: list[int], width: int, numbered: bool, source: str
) -> list[int]:
    """Notes start with a word, or stand above such a note. A last row that is cut off is none.

    If the table's first column is `numbered`, a row of totals or means is a note too.
    """
    notes: list[int] = []
    while body:
        cells = line(body[-1]).cells
        worded = width > 1 and cells and not is_value(cells[0]) and not is_missing(cells[0])
        summary = worded and numbered and _SUMMARY.fullmatch(cells[0])
        note = summary or (worded and (len(cells) != width or not any(map(is_value, cells))))
        code = len(cells) == 1 < width - 1 and (notes or re.fullmatch(r"-9[9.]+0*", cells[0]))
        if any(cells) and not (note or code):
            break
        notes += [body.pop() + 1] * any(cells)
    if notes:
        logger.warning("%s, row %d on: skipped as a note below the table", source, notes[-1])
    return body


def fitted(line: Line, width: int, source: str, is_last: bool = False) -> list[str]:
    """Exactly `width` cells. Only empty ones may be added or left out."""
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


def _names_are_numbers(content: list[Line], first: int, settings: ReadSettings) -> bool:
    """Whether the first line of numbers is a header, as pandas writes for unnamed columns."""
    line, cells, below = content[first], content[first].cells, content[first + 1 :]
    named = any(len(above.cells) == len(cells) for above in content[:first])
    if settings.header is not None or named:
        return bool(settings.header) and not named
    quoted = line.text[:1] == line.text[-1:] == '"' and not any('"' in row.text for row in below)
    if quoted or TIME.fullmatch(cells[0]):
        return True
    counted = cells[1:] if len(cells) > 1 and not is_number(cells[0]) else cells
    decimals = any("." in cell for row in below for cell in row.cells)
    if counted == [str(n) for n in range(len(counted))]:
        return len(counted) > 2 or not cells[0] or decimals
    return len(counted) > 4 and decimals and counted == [str(n + 1) for n in range(len(counted))]


def _find_header(
    preamble: list[Line], used: list[bool], numeric: list[int], settings: ReadSettings
) -> tuple[list[str], list[str], int, list[int]]:
    """The names and units in the last line that names every used column, bar perhaps a row index.

    With them come its number, and the rows between it and the first number: gaps or bad data.
    """
    width = len(used)
    preamble = _without_time_base(preamble, width)

    def is_gap(line: Line) -> bool:
        cells = [line.cells[n] for n in numeric] if len(line.cells) == width else []
        marks = cells if any(cells) and len(cells) < width else line.cells
        return all(is_missing(cell) or cell in settings.missing for cell in marks)

    def fits(cells: list[str]) -> bool:
        filled = 2 * sum(map(bool, cells)) >= width + (width < 4) or all(cells[1:])
        exact = list(map(bool, cells)) == used
        return width - 1 <= len(cells) and not any(cells[width:]) and (filled or exact)

    fitting = [line for line in preamble if not is_gap(line) and fits(line.cells)]
    candidates = [line for line in fitting if not line.comment]
    # numpy.savetxt writes its header as a comment.
    whole = any(len(line.cells) >= width for line in candidates)
    if not whole and fitting and fitting[-1] is preamble[-1] and fitting[-1].comment:
        commented = fitting[-2:] if _holds_units(fitting[-1].cells) else fitting[-1:]
        candidates = [line for line in commented if len(line.cells) == width] or candidates
    worded = [line for line in candidates if not any(map(is_number, line.cells))] or candidates
    named = [line for line in worded if not _holds_units(line.cells)] or worded[:1]
    while len(named) > 1 and _is_under_times(named[-1].cells) and _tells_apart(named[-2].cells):
        named.pop()
    named = [] if settings.header is False else named
    row = named[-1].number if named else 0
    below = [line for line in preamble if line.number > row]
    stated = [line for line in below if named and any(line.cells) and _holds_units(line.cells)]
    stated += [line for line in below if named and _is_under_times(line.cells)]
    # A row of dashes is a missing step if more such rows follow, or if it is a single dash.
    gaps = [line for line in below if is_gap(line) and not line.comment]
    stated = [line for line in stated if line not in gaps or (gaps == [line] and width > 1)]
    titled = any(not (line.comment or is_gap(line)) for line in below)
    early: list[int] = []
    for line in reversed([line for line in below if not line.comment]):
        # An empty row between a title and the numbers is no missing step.
        counts = is_gap(line) and (named or any(line.cells) or not titled)
        is_row = counts or settings.header is False or (named and any(line.cells[1:] or [1]))
        if len(line.cells) != width or (line in stated and any(line.cells)) or not is_row:
            break
        early.insert(0, line.number - 1)
    units = (
        [cell.strip("()[]") * bool(cell.strip("-–=")) for cell in stated[0].cells] if stated else []
    )
    return _joined([line.cells for line in named]), units, row, early


def _without_time_base(preamble: list[Line], width: int) -> list[Line]:
    """Oscilloscopes put the start and increment of time to the right of the names and units."""
    for n, line in enumerate(preamble):
        found = [at for at, cell in enumerate(line.cells) if at > 1 and _TIME_BASE.fullmatch(cell)]
        if found and len(line.cells) > width and found[0] >= width - 1:
            cut = [row._replace(cells=row.cells[: found[0]]) for row in preamble[n:]]
            return preamble[:n] + cut
    return preamble


def _holds_units(cells: list[str]) -> bool:
    """All are units, or most are and they are not names of one letter such as V, m, h, n."""
    units = [cell for cell in cells if is_unit(cell) or _LIKE_A_UNIT.fullmatch(cell)]
    spelled = any(len(cell) > 1 for cell in units) or len(set(units)) < len(units)
    most = 2 * sum(map(bool, units)) > sum(map(bool, cells))
    return len(units) == len(cells) or (most and spelled and not any(map(is_value, cells)))


def _is_under_times(cells: list[str]) -> bool:
    """Whether a line leaves the first column blank and has no number, as units often do."""
    return len(cells) > 1 and not cells[0] and any(cells) and not any(map(is_value, cells))


def _tells_apart(names: list[str]) -> bool:
    names = names[1:] if names[-1] else names[1:-1]
    return len(set(names)) == len(names) and all(names)


def _joined(rows: list[list[str]]) -> list[str]:
    """The last row's names, with those of the rows above it as far as they tell columns apart."""
    names = rows[-1] if rows else []
    for above in reversed(rows[:-1]):
        given = [name for name in names if name]
        if len(set(given)) == len(given) or len(above) != len(names):
            break
        # Of merged cells, only the first has the text.
        groups = [next(filter(None, above[n::-1]), "") for n in range(len(above))]
        names = [
            name if TIME.fullmatch(name) else "_".join(filter(None, (group, name)))
            for group, name in zip(groups, names, strict=True)
        ]
    return names


def stated_step(preamble: list[Line], decimal: str) -> Step | None:
    """From a line such as "Sample rate: 250 Hz", or from a number that stands under its name."""
    rows = [line.cells[:50] for line in preamble]
    stacked = [pair for above, below in pairwise(rows) for pair in zip(above, below, strict=False)]
    return step_in_text("\n".join(map(" ".join, [*rows, *stacked])), decimal)
