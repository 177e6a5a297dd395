"""Dates and clock times as people write them: in one column, or spread over several."""

import logging
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from palrnn.data.series import Times
from palrnn.io.cells import CLOCK, DURATION, MONTHS
from palrnn.io.grid import SECONDS_A_DAY, in_seconds
from palrnn.io.table import TEXT, Table
from palrnn.support.arrays import ByTime, TimeMask

_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_ZONE = r"(?<=[\dM])[ \[](?![AP]M\b)([A-Z]{2,5}|[A-Z][a-z]+/[\w/]+\]?)(?= \d{4}$|$)"
logger = logging.getLogger(__name__)
Calendar = dict[str, int]
"""The column of each field."""
# Each field's usual names, and its range.
_FIELDS = {
    "year": (r"year|yr|yy|yyyy", 0, 2200),
    "quarter": (r"quarter|qtr", 1, 4),
    "month": (r"month|mon?|mth|m[mn]", 1, 12),
    "week": (r"week|wk", 1, 53),
    "yearday": (r"doy|[jy]day|day.?of.?year|julian.?day", 1, 366),
    "day": (r"day|dy|dd", 1, 31),
    "hour": (r"hour|hr|hh", 0, 24),
    "minute": (r"minute|min|m[mn]", 0, 59),
    "second": (r"second|sec|ss", 0, 61),
    "weekday": (r"weekday|dow|day.?of.?week", 0, 7),
}
_CLOCK = ("hour", "minute", "second")
# A calendar is a start of one of these, with two fields or more.
_LAYOUTS = (
    ("year", "month", "day", *_CLOCK),
    ("year", "quarter"),
    ("year", "yearday", *_CLOCK),
    ("year", "week"),
    ("day", "month", "year", *_CLOCK),
    ("month", "day", "year", *_CLOCK),
    ("month", "year"),
    ("month", "day", *_CLOCK),
    _CLOCK,
)
_FEWEST_ROWS = 8
_COLUMNS_SEARCHED = 40


def compact_dates(numbers: ByTime) -> Times | None:
    """Numbers such as 20240131 as the dates that they spell, if all of them spell one."""
    first = f"{numbers[0]:.0f}"
    whole = np.isfinite(numbers).all() and (numbers == np.rint(numbers)).all()
    if not whole or len(first) not in _COMPACT or not "1700" <= first[:4] < "2200":
        return None
    text = pd.Series(numbers).map("{:.0f}".format)
    dates = pd.to_datetime(text, format=_COMPACT[len(first)], errors="coerce")
    return None if dates.isna().any() else dates.to_numpy()


def parse_dates(cells: Sequence[str]) -> Times:
    """Dates, durations, or seconds for clock times, with NaT or NaN where a cell cannot be read.

    01/02/2024 and Jan-01 are read in whichever way spaces the column most evenly.
    """
    text = pd.Series(cells).str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    if cells[0].startswith("["):
        text = text.str.strip("[]")
    if CLOCK.fullmatch(cells[0]):
        return _clock_times(text)
    if DURATION.fullmatch(cells[0]):
        return pd.to_timedelta(text, errors="coerce").to_numpy()
    summer = np.zeros(len(text), bool)
    if ":" in cells[0] and re.search(_ZONE, cells[0]):
        summer = _summer_time(text.str.extract(_ZONE)[0])
        text = text.str.replace(_ZONE, "", regex=True)
    attempts: list[dict] = [{"format": "ISO8601"}, {}, {"dayfirst": True}, {"format": "mixed"}]
    if re.fullmatch(r"[A-Za-z]+\W+\d\d|\d\d\W+[A-Za-z]+|\d{4}M\d\d", cells[0]):
        text = text.str.replace(r"([A-Za-z]{3})[A-Za-z]*", r"\1", regex=True)
        text = text.str.replace(r"\W+", "-", regex=True)
        attempts = [{"format": form} for form in ("%b-%y", "%y-%b", "%YM%m", "%d-%b", "%b-%d")]
    elif re.fullmatch(r"\d{4} Q\d", cells[0]):
        text = text.str.replace(" ", "")
    readings = []
    for attempt in attempts:
        with warnings.catch_warnings(action="ignore"):  # pandas remarks on each inferred format.
            dates = pd.to_datetime(text, errors="coerce", utc=True, **attempt)
        stamps = dates.dt.tz_convert(None).to_numpy() - summer * np.timedelta64(1, "h")
        readings.append(stamps if re.search(r"\d{4}", cells[0]) else in_past_centuries(stamps))
        if unevenness(in_seconds(readings[-1])) == (0, 0):
            break
    return min(readings, key=lambda stamps: unevenness(in_seconds(stamps)))


def in_past_centuries(dates: Times) -> Times:
    """Dates whose years had two digits, without a jump of a century and not in the future."""
    known = ~np.isnat(dates)
    if not known.any():
        return dates
    months = dates[known].astype("M8[M]")
    turns = np.cumsum(np.r_[0, np.trunc(np.diff(months).astype(int) / 1200 / 0.98)]).astype(int)
    moved = months - 1200 * turns
    moved -= 1200 * (moved.max() > np.datetime64("today", "Y") + 1)
    dates = dates.astype("M8[us]")
    dates[known] = moved + (dates[known] - months)
    return dates


def _summer_time(zones: pd.Series) -> TimeMask:
    """Where one of two zones is an hour ahead: EDT of EST, CEST of CET, BST of GMT."""
    names = zones.dropna().unique()
    summer = max(names, key=lambda name: (name.endswith("DT"), len(name), "S" in name))
    return (zones == summer).to_numpy(bool) & (len(names) == 2)


def unevenness(times: ByTime) -> tuple[int, float]:
    """Unread cells, then the share of steps that are far from the usual one."""
    steps = np.diff(times[~np.isnan(times)])
    usual = np.median(steps) if steps.size else 0
    far = np.abs(steps - usual) > 0.2 * abs(usual)
    return int(np.isnan(times).sum()), float(far.sum() / len(times))


def _clock_times(text: pd.Series) -> ByTime:
    fields = text.str.upper().str.extract(r"^(\d+):(\d\d)(?::(\d\d))?(\.\d+)? ?([AP]M)?$")
    first, second, third, fraction = (fields[n].astype(float).to_numpy() for n in range(4))
    half = fields[4].fillna("").to_numpy()
    first = np.where(half == "", first, first % 12 + 12 * (half == "PM"))
    # A stopwatch writes mm:ss.f, and adds the hours only when it gets to them.
    stopwatch = np.isnan(third) & ~np.isnan(fraction).all()
    seconds = (3600 * first + 60 * second + np.nan_to_num(third)) / np.where(stopwatch, 60, 1)
    seconds = seconds + np.nan_to_num(fraction)
    midnights = np.cumsum(np.r_[False, np.diff(seconds) < -SECONDS_A_DAY / 2])
    return seconds + SECONDS_A_DAY * midnights


def find_calendar(table: Table, free: list[int]) -> Calendar:
    """Columns named year, month and so on, or else neighbours whose values spell rising dates."""
    names = {table.names[n].lower(): n for n in free}
    named = {name: names[name] for name in _LAYOUTS[0] if name in names}
    if {"year", "month"} <= set(named) and ("day" in named or _rises(table, named)):
        return named
    fits = {n: _fields_in_range(table, n) for n in free[:_COLUMNS_SEARCHED]}
    candidates = [
        {field: start + n for n, field in enumerate(layout[:length])}
        for start in fits
        for layout in _LAYOUTS
        for length in range(2, len(layout) + 1)
        if all(field in fits.get(start + n, ()) for n, field in enumerate(layout[:length]))
    ]

    def plainness(calendar: Calendar) -> tuple[int, float, int]:
        varying = sum(np.ptp(_field(table, n)) > 0 for n in calendar.values())
        return varying, unevenness(calendar_seconds(table, calendar))[1], -len(calendar)

    found = [c for c in candidates if _is_plausible(table, c) and _rises(table, c)]
    dated = [calendar for calendar in found if "year" in calendar]
    fallback = named if {"year", "month"} <= set(named) else {}
    return min(dated or found, key=plainness, default=fallback)


def is_spare_field(table: Table, column: int, calendar: Calendar) -> bool:
    """Whether a column repeats what the time says, as a weekday or a decimal year does."""
    values = table.values[column]
    if "year" in calendar and abs(values[0] - (year := _field(table, calendar["year"]))[0]) <= 1:
        return bool((np.abs(values - year - 0.5) <= 0.51).all() and np.ptp(values) > 0)
    name = table.names[column]
    fields = {field for field, (names, *_) in _FIELDS.items() if re.fullmatch(names, name, re.I)}
    if not fields or not fields & _fields_in_range(table, column):
        return False
    rises = (steps := np.diff(values))[steps > 0]
    # A heart rate or a daily minimum can have such a name, but it does not count upwards.
    counts = rises.size and np.mean(rises == np.median(rises)) > 0.9
    return bool(not steps.any() or (counts and rises.size > 2 * (steps < 0).sum()))


def calendar_seconds(table: Table, calendar: Calendar) -> ByTime:
    return in_seconds(calendar_times(table, calendar))


def calendar_times(table: Table, calendar: Calendar) -> Times:
    """Dates, or durations if the calendar has no year."""
    fields = {field: _field(table, column) for field, column in calendar.items()}
    known = np.isfinite(list(fields.values())).all(axis=0)

    def since(field: str, least: int) -> ByTime:
        return np.where(known, fields.get(field, least), least) - least

    years = since("year", 1970)
    if short := "year" in fields and (fields["year"] < 100).all():
        years += 2000
    months = 12 * years + 3 * since("quarter", 1) + since("month", 1)
    days = months.astype(np.int64).astype("M8[M]").astype("M8[D]").astype(float)
    if "week" in fields:  # Week 1 starts on the Monday up to 4 January.
        days += 3 - (days + 6) % 7 + 7 * since("week", 1)
    days += since("yearday", 1) + since("day", 1)
    clock = 3600 * since("hour", 0) + 60 * since("minute", 0) + since("second", 0)
    microseconds = np.where(known, np.rint(1e6 * clock), np.nan).astype("m8[us]")
    times = (SECONDS_A_DAY * days).astype("m8[s]") + microseconds
    if "year" not in fields:
        return times
    dates = np.datetime64(0, "us") + times
    return in_past_centuries(dates) if short else dates


def _field(table: Table, column: int) -> ByTime:
    cells = table.columns[column]
    if cells.dtype == TEXT and cells[0][:3].lower() in MONTHS and cells[0].isalpha():
        numbers = {month: number for number, month in enumerate(MONTHS, 1)}
        return np.array([numbers.get(cell[:3].lower(), np.nan) for cell in cells])
    return table.values[column]


def _fields_in_range(table: Table, column: int) -> set[str]:
    values = _field(table, column)
    low, high, whole = values.min(), values.max(), (values == np.rint(values)).all()
    fields = {field for field, (_, least, most) in _FIELDS.items() if least <= low <= high <= most}
    return fields if whole else fields & {"second"}


def _is_plausible(table: Table, calendar: Calendar) -> bool:
    """Whether the largest field holds still for a while, and is more than any small number."""
    largest = min(calendar, key=list(_FIELDS).index)
    values = _field(table, calendar[largest])
    named = re.fullmatch(_FIELDS[largest][0], table.names[calendar[largest]], re.I)
    if len(values) < _FEWEST_ROWS or np.mean(np.diff(values) == 0) < 0.4:
        return False
    return bool(named or values.min() >= 1000 or (len(calendar) > 2 and values.max() < 100))


def _rises(table: Table, calendar: Calendar) -> bool:
    signs = np.sign(np.diff(calendar_seconds(table, calendar)))
    return bool(signs.size and abs(signs.mean()) > 0.8 and np.mean(signs == 0) < 0.02)


def months_in_one_column(table: Table) -> Table:
    """A table with a row for each year and a column for each month, as one monthly series."""
    if len(table.names) < 13 or not np.isin(table.values[0, 0], range(1000, 2200)):
        return table
    years, months = table.values[0], table.values[1:13]
    initials = "".join(name[:1] for name in table.names[1:13]).lower()
    named = re.fullmatch(r"[jeg]fmam[jg][jl]asond", initials)
    bare = not any(table.names[1:]) or list(table.names[1:13]) == list(map(str, range(1, 13)))
    # A further column has to be the year's mean or sum.
    rest = table.values[13:, 0]
    yearly = np.isclose(rest[:, None], [months[:, 0].mean(), months[:, 0].sum()], 0.01, 0.06)
    if not (np.diff(years) >= 1).all() or not (named or (bare and yearly.any(axis=1).all())):
        return table
    logger.warning(
        "%s has a row for each year and a column for each month: read as one monthly series. "
        "To keep each column as a channel, pass --time-column 1.",
        table.source,
    )
    cells = np.stack([column.astype(TEXT) for column in table.columns[1:13]], axis=1).ravel()
    columns = [np.repeat(years, 12), np.tile(np.arange(1.0, 13), len(years)), cells]
    rows = np.repeat(table.rows, 12)
    return replace(table, names=["year", "month", ""], columns=columns, rows=rows, units=())
