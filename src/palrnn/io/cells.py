"""What a cell of a text table can hold: a number, a date, or a mark for a missing value."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from palrnn.support.arrays import ByTime

MISSING = frozenset(
    ["", "na", "nan", "-nan", "n/a", "#n/a", "<na>", "null", "none", "nat", "-", "–", "—", ".", "?"]
)
_EXPONENT = r"(?:[eEdD][+-]?\d+)?"
_NUMBER = {
    ".": re.compile(rf"[+-]?(?=\.?\d)(?:[1-9]\d{{0,2}}(?:[,' ]\d{{3}})+|\d*)(?:\.\d*)?{_EXPONENT}"),
    ",": re.compile(rf"[+-]?(?=,?\d)(?:[1-9]\d{{0,2}}(?:[.' ]\d{{3}})+|\d*)(?:,\d+)?{_EXPONENT}"),
}
_TO_PYTHON = {".": str.maketrans("dD", "ee", ",' "), ",": str.maketrans("dD,", "ee.", ".' ")}
_TYPOGRAPHY = str.maketrans("−\u00a0\u202f’\uff0e\uff0d", "-  '.-")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]*\.?"
# It stops at a separator, or a whole row that starts with a date would pass for one date.
_TIME_OF_DAY = r"(?:,?[T ][^,;|]*(?:,\d[^,;|]*)?)?"
CLOCK = re.compile(r"\[?\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[AP]M)?\]?", re.IGNORECASE)
DURATION = re.compile(r"-?\d+ days? \+?\d\d:\d\d:\d\d(?:\.\d+)?")  # As pandas writes one.
DATE = re.compile(
    rf"(?:\[?\d\d:\d\d:[\d.]+ )?(?:\d{{1,4}}[-/]\d\d?[-/]\d{{1,4}}\]?|\d\d?\.\d\d?\.\d{{2,4}}"
    rf"|\d{{4}}\.\d\d\.\d\d|\d{{4}}(?:[-/M]\d\d|[- ]?Q\d)|\d\d?/\d{{4}}"
    rf"|\d{{2,4}}[-/ ]{_MONTH}(?:-\d\d)?"
    rf"|(?:[a-z]+,? )?(?:\d\d?[- ./]*)?{_MONTH}[-/ ]+(?:\d\d?,? )?\d{{2,4}}){_TIME_OF_DAY}",
    re.IGNORECASE,
)


def plain(cell: str) -> str:
    return cell.strip() if cell.isascii() else cell.translate(_TYPOGRAPHY).strip()


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_number(cell: str) -> bool:
    cell = plain(cell)
    infinite = cell.lower().lstrip("+-") in ("inf", "infinity")
    return infinite or any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def is_time(cell: str) -> bool:
    return bool(DATE.fullmatch(cell) or CLOCK.fullmatch(cell) or DURATION.fullmatch(cell))


def is_value(cell: str) -> bool:
    return is_number(cell) or is_time(cell)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells need, or None if every comma could also group thousands."""
    votes, commas = 0, False
    for cell in map(plain, cells):
        point, comma = (bool(_NUMBER[mark].fullmatch(cell)) for mark in ".,")
        votes += comma - point
        commas |= comma and "," in cell
    return None if votes == 0 and commas else "," if votes > 0 else "."


def to_numbers(cells: Sequence[str], mark: str) -> ByTime:
    """The values, with NaN for what is missing or no number."""
    joined = "".join(cells)
    # A file with decimal commas can still have points in a column that another program wrote.
    if mark == "," and "," not in joined:
        pointed = (cell for cell in cells if "." in cell and not is_missing(cell))
        mark = "," if all(_NUMBER[","].fullmatch(plain(cell)) for cell in pointed) else "."
    if "_" not in joined and (mark == "." or "." not in joined):
        with suppress(ValueError):
            return np.array(cells, dtype=np.float64)
        with suppress(ValueError):
            return np.array(
                ["nan" if is_missing(c) else c.replace(mark, ".") for c in cells], float
            )
    number, table = _NUMBER[mark].fullmatch, _TO_PYTHON[mark]
    return np.array([c.translate(table) if number(c) else "nan" for c in map(plain, cells)], float)
