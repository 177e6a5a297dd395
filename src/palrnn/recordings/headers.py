"""The names, units and sampling rate in the lines above a table."""

import logging
import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

from jaxtyping import Shaped

from palrnn.recordings.cells import is_missing, is_number, is_value
from palrnn.recordings.clocks import TIME
from palrnn.recordings.declared import Step, step_in_text
from palrnn.recordings.names import is_unit
from palrnn.settings.reading import ReadSettings
from palrnn.support.arrays import Array

logger = logging.getLogger(__name__)
_LIKE_A_UNIT = re.compile(r"[(\[].*[)\]]|[-–=]*|°.|.+/.+|(?:hh?:)?mm?:ss.*|yyyy.*|sequence", re.I)
_TIME_BASE = re.compile(r"(?:start|t0|x?increment|tinc)(?: ?=.*)?", re.I)


class Line(NamedTuple):
    """It is split only when asked, since the cells of a whole file would take much memory."""

    number: int
    raw: Any
    split: Callable[[Any], list[str]] = list
    comment: bool = False

    @property
    def cells(self) -> list[str]:
        return self.split(self.raw)


class Header(NamedTuple):
    """`early_rows` stand between it and the first number: missing steps, or bad data."""

    names: list[str]
    units: list[str]
    row: int
    early_rows: list[Line]

    def aligned(
        self, grid: Shaped[Array, "time column"], source: str
    ) -> tuple[list[str], list[str]]:
        """A name and a unit for each column."""
        names, units, width = self.names, self.units, grid.shape[1]
        if len(names) == width - 1 and names and any(grid[:, -1]):
            if all(cell.isdecimal() for cell in grid[:, 0]):  # R gives its row names no name.
                names, units = ["", *names], ["", *units]
            else:
                logger.warning(
                    "%s: the line above the data is too short for a header: skipped", source
                )
                names, units = [], []
        if (given := [name for name in names[:width] if name]) == list(map(str, range(len(given)))):
            names = ["index"] if names and not names[0] else []
        return (names + [""] * width)[:width], (units + [""] * width)[:width]


def names_are_numbers(content: list[Line], first: int, settings: ReadSettings) -> bool:
    """Whether the first line of numbers is a header, as pandas writes for unnamed columns."""
    if first == len(content):
        return False
    line, cells, below = content[first], content[first].cells, content[first + 1 : first + 5]
    named = any(len(above.cells) == len(cells) for above in content[:first])
    if settings.header is not None or named:
        return bool(settings.header) and not named
    quoted = line.raw[:1] == line.raw[-1:] == '"' and not any('"' in row.raw for row in below)
    if quoted or TIME.fullmatch(cells[0]):
        return True
    counted = cells[1:] if len(cells) > 1 and not is_number(cells[0]) else cells
    decimals = any("." in cell for row in below for cell in row.cells)
    if counted == [str(n) for n in range(len(counted))]:
        return len(counted) > 2 or not cells[0] or decimals
    return len(counted) > 4 and decimals and counted == [str(n + 1) for n in range(len(counted))]


def find_header(preamble: list[Line], width: int, settings: ReadSettings) -> Header:
    """The last line above the data that names every column, bar perhaps a row index."""
    preamble = _without_time_base(preamble, width)

    def is_gap(line: Line) -> bool:
        return all(is_missing(cell) or cell in settings.missing for cell in line.cells)

    def fits(cells: list[str]) -> bool:
        filled = 2 * sum(map(bool, cells)) >= width + (width < 4) or all(cells[1:])
        return width - 1 <= len(cells) and not any(cells[width:]) and filled

    fitting = [line for line in preamble if not is_gap(line) and fits(line.cells)]
    candidates = [line for line in fitting if not line.comment]
    # numpy.savetxt writes its header as a comment.
    if not candidates and fitting and fitting[-1] is preamble[-1]:
        commented = fitting[-2:] if _holds_units(fitting[-1].cells) else fitting[-1:]
        candidates = [line for line in commented if len(line.cells) == width]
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
    early: list[Line] = []
    for line in reversed([line for line in below if not line.comment]):
        is_row = is_gap(line) or settings.header is False or (named and any(line.cells[1:] or [1]))
        if len(line.cells) != width or (line in stated and any(line.cells)) or not is_row:
            break
        early.insert(0, line)
    units = (
        [cell.strip("()[]") * bool(cell.strip("-–=")) for cell in stated[0].cells] if stated else []
    )
    return Header(_joined([line.cells for line in named]), units, row, early)


def _without_time_base(preamble: list[Line], width: int) -> list[Line]:
    """Oscilloscopes put the start and increment of time to the right of the names and units."""
    for n, line in enumerate(preamble):
        found = [at for at, cell in enumerate(line.cells) if at > 1 and _TIME_BASE.fullmatch(cell)]
        if found and len(line.cells) > width and found[0] >= width - 1:
            cut = [row._replace(raw=row.cells[: found[0]], split=list) for row in preamble[n:]]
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
