"""Dates and clock times as people write them."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from palrnn.recordings.cells import CLOCK, DURATION
from palrnn.recordings.series import Times
from palrnn.recordings.timing import SECONDS_A_DAY, in_seconds
from palrnn.support.arrays import ByTime, TimeMask

_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_ZONE = r"(?<=[\dM])[ \[](?![AP]M\b)([A-Z]{2,5}|[A-Z][a-z]+/[\w/]+\]?)(?= \d{4}$|$)"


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
