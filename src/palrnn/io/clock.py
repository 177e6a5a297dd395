"""Finding the columns of a table that count time or rows, and the times that they give."""

import logging
import re
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from palrnn.data.names import time_unit
from palrnn.data.series import Times, find_column
from palrnn.io.cells import CLOCK
from palrnn.io.dates import (
    Calendar,
    calendar_times,
    compact_dates,
    find_calendar,
    is_spare_field,
    parse_dates,
)
from palrnn.io.grid import in_days_if_daily
from palrnn.io.table import TEXT, Table
from palrnn.settings.reading import ReadSettings
from palrnn.support.arrays import ByTime, Values

logger = logging.getLogger(__name__)
_WITH_UNIT = r"(?:[ _.]*[(\[].*|[ _./](?:[mµun]?s|sec|seconds|min|h|hours|days?|utc))?"
TIME = re.compile(rf"(?:date[ _]?time|time[ _]?stamp|times?|date|zeit|datum){_WITH_UNIT}", re.I)
_INDEX = re.compile(r"index|idx|row|unnamed: 0|(?:time[ _]?)?step", re.I)
# These name a channel just as often (T for temperature), so their values must rise too.
_TIME_IF_RISING = re.compile(rf"(?:t|ts|ms|sec|seconds|year|day|week|elapsed){_WITH_UNIT}", re.I)
_INDEX_IF_RISING = re.compile(r"sample|frame|id|no\.?|nr\.?|[nik#]|", re.I)
_HINT_OF_TIME = re.compile(r"time|stamp|date|clock|millis|micros|epoch|unix|utc|elapsed", re.I)
_HINT_OF_COUNT = re.compile(r"count|cnt|index|idx|sample|frame|packet|seq|tick|record|scan", re.I)
_FEWEST_FOR_A_RAMP = 8


class Rank(IntEnum):
    """Kinds of columns that count time, the best source of dt first."""

    NAMED_BY_USER = 0
    TIME = 1
    RISING_TIME = 2
    CALENDAR = 3
    FIRST_RAMP = 4
    INDEX = 5
    OTHER_TIME = 6
    COUNTER = 7
    SPARE = 8


class Clocks(NamedTuple):
    """`ranks` has the columns in the order of their ranks."""

    ranks: dict[int, Rank]
    calendar: Calendar


def find_clocks(table: Table, free: list[int], settings: ReadSettings) -> Clocks:
    with np.errstate(invalid="ignore"):
        seldom_falls = (np.diff(table.values[:, :500]) < 0).sum(axis=1) < len(table.rows[:500]) / 4
    ranks = {n: rank for n in free if (rank := _rank(table, n, n == free[0])) is not None}
    calendar = find_calendar(table, [n for n in free if ranks.get(n) != Rank.TIME])
    ranks |= dict.fromkeys(calendar.values(), Rank.CALENDAR)
    if settings.time_column not in (None, "none"):
        named = find_column(str(settings.time_column), table.names, table.source)
        ranks[named] = Rank.NAMED_BY_USER
    rest, more = [n for n in free if n not in ranks], {}
    for n in rest:
        if ranks and is_spare_field(table, n, calendar):
            more[n] = Rank.SPARE
        elif seldom_falls[n] and (rank := _rank_by_values(table, n, n == free[0])) is not None:
            more[n] = rank
    if not table.holds_ramps and (len(more) < len(rest) or settings.columns):
        ranks |= more
    return Clocks(dict(sorted(ranks.items(), key=lambda item: item[::-1])), calendar)


def _rank(table: Table, column: int, is_first: bool) -> Rank | None:
    name, values = table.names[column], table.values[column]
    if table.holds_dates(column):
        return Rank.TIME
    if TIME.fullmatch(name) or _INDEX.fullmatch(name):
        if _is_signal(values) or (table.holds_ramps and np.mean(np.diff(values) == 0) > 0.5):
            logger.warning("%s: column %r does not count: not taken for time", table.source, name)
            return None
        return Rank.TIME if TIME.fullmatch(name) else Rank.INDEX
    if not (is_first or _TIME_IF_RISING.fullmatch(name)):
        return None
    steps = np.diff(values[np.isfinite(values)])
    if not steps.size or (step := np.median(steps)) <= 0:
        return None
    even = np.mean(np.abs(steps - step) <= 0.02 * step)
    if _TIME_IF_RISING.fullmatch(name):
        # Among inputs, T is a temperature however it rises.
        is_time = ((steps > 0).all() or even > 0.8) and not (table.holds_ramps and name[0] == "T")
        return Rank.RISING_TIME if is_time else None
    counts = name and _INDEX_IF_RISING.fullmatch(name)
    if not counts and (table.holds_ramps or len(values) < _FEWEST_FOR_A_RAMP):
        return None
    rising = (steps > 0).all() or (not name and even > 0.95)
    return Rank.FIRST_RAMP if rising and even > 0.6 else None


def _is_signal(values: ByTime) -> bool:
    """Whether values go up and down, and are not the times of shuffled rows."""
    values = values[np.isfinite(values)]
    if len(values) < _FEWEST_FOR_A_RAMP or not 0.2 < np.mean(np.diff(values) < 0) < 0.8:
        return False
    gaps = np.diff(np.unique(values))
    return bool((values != np.rint(values)).any() and np.mean(gaps < 1.1 * gaps.min()) < 0.8)


def _rank_by_values(table: Table, column: int, is_first: bool) -> Rank | None:
    """A clock or a counter in any place. Ramps under other names may be meant as channels."""
    name, values = table.names[column], table.values[column]
    if len(values) < _FEWEST_FOR_A_RAMP or not np.isfinite(values).all() or not np.ptp(values):
        return None
    steps, line = np.diff(values), np.linspace(values[0], values[-1], len(values))
    timely = _HINT_OF_TIME.search(name) or _TIME_IF_RISING.fullmatch(name)
    if timely and (steps >= 0).all() and np.ptp(values - line) < 0.2 * np.ptp(values):
        return Rank.OTHER_TIME
    counts = np.mean(steps == 1) > 0.7 and np.mean((steps == 1) | (steps < -2)) > 0.95
    named = _HINT_OF_COUNT.search(name) or _INDEX_IF_RISING.fullmatch(name)
    binary = (steps < 0).any() and _fills_bits(values)
    return Rank.COUNTER if counts and (is_first or named or timely or binary) else None


def _fills_bits(counter: ByTime) -> bool:
    return np.ptp(counter) + 1 in 2.0 ** np.arange(7, 33)


def clock_times(table: Table, clocks: Clocks, channels: Values) -> tuple[Times, str, str] | None:
    """Each row's time, its unit and the clock's name, or None if no column gives them."""
    column, rank = next(iter(clocks.ranks.items()))
    name, times, unit = table.names[column], table.values[column], ""
    if column in clocks.calendar.values():
        times = calendar_times(table, clocks.calendar)
        name = "date" if times.dtype.kind == "M" else "time"
    elif table.holds_dates(column):
        times = _dates(table, list(clocks.ranks))
        if times.dtype.kind == "f":
            times, unit = in_days_if_daily(times)
    elif (dates := compact_dates(times)) is not None:
        times = dates
    else:
        stated = table.units[column] if table.units else ""
        unit = time_unit(stated) or time_unit(re.split(r"[ _./(\[]+", name.strip(")]"))[-1])
        if rank > Rank.CALENDAR and rank != Rank.OTHER_TIME and not unit:
            times = _unwrapped(table, column, channels)
            if rank == Rank.COUNTER and (times[1:][np.diff(times) < 0] != times[0]).any():
                return None
            stride = np.median(np.diff(times))
            numbers_rows = name and (_INDEX.fullmatch(name) or _INDEX_IF_RISING.fullmatch(name))
            if table.step and (stride == 1 or (numbers_rows and stride > 1 and not stride % 1)):
                times, unit, name = (times - times[0]) * table.step.dt, table.step.unit, "time"
    if (unread := ~np.isfinite(times)).any():
        raise table.refuse(
            int(unread.argmax()),
            column,
            "is not a time or date like those of the other rows. "
            "Correct it, or ignore the times with --time-column none.",
        )
    return times, unit, name or "time"


def _dates(table: Table, clocks: list[int]) -> Times:
    """From the first column, or from the first two if they are a date and a time of day."""
    if table.columns[clocks[0]].dtype != TEXT:
        return table.columns[clocks[0]]
    dated = [n for n in clocks[:2] if table.holds_dates(n) and table.columns[n].dtype == TEXT]
    texts = [table.columns[n].tolist() for n in dated]
    is_clock = [bool(CLOCK.fullmatch(text[0])) for text in texts]
    if sorted(is_clock) != [False, True]:
        return parse_dates(texts[0])
    dates, hours = texts[::-1] if is_clock[0] else texts
    return parse_dates([f"{date} {hour}" for date, hour in zip(dates, hours, strict=True)])


def _unwrapped(table: Table, column: int, channels: Values) -> ByTime:
    """A counter that overflows, counting on. One that starts again with each trial stays."""
    name, counter = table.names[column], table.values[column]
    falls, period = np.diff(counter) < 0, np.ptp(counter) + 1
    if not falls.any() or "step" in name.lower() or (counter != np.rint(counter)).any():
        return counter
    numbers_rows = _INDEX.fullmatch(name) or _INDEX_IF_RISING.fullmatch(name)
    moves = np.nansum(np.abs(np.diff(channels[:, :100], axis=0)), axis=1)
    if (
        (np.diff(counter)[falls] > -0.9 * (period - 1)).any()
        or (numbers_rows and not (table.step or _fills_bits(counter)))
        or moves[falls].mean() > 3 * moves.mean()
    ):
        return counter
    logger.warning(
        "%s: column %s is a counter that wraps around. If each round is a trial, pass it as "
        "--time-column.",
        table.source,
        table.label(column),
    )
    return counter + period * np.cumsum(np.r_[0, falls])
