"""From a column of times to a time step, and to trials on an even grid."""

import logging
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from jaxtyping import Bool, Shaped

from palrnn.recordings.cells import CLOCK, DURATION
from palrnn.recordings.series import Origin, Series, check_value_count
from palrnn.support.arrays import Array, ByTime, RowNumbers, Values
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
LONGEST_FILLED_GAP = 1000
_SECONDS_A_DAY = 86_400
_TOLERANCE = 0.02
_COMPACT_DATES = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def numeric_times(values: Shaped[Array, " time"]) -> ByTime:
    """Dates and durations in days if they are about a day or more apart, else in seconds."""
    if values.dtype.kind not in "mM":
        return values.astype(np.float64)
    known = values[~np.isnat(values)]
    if len(known) < 2:
        return np.where(np.isnat(values), np.nan, 0.0)
    seconds = (values - known[0]).astype("timedelta64[us]") / np.timedelta64(1, "s")
    step = np.median(np.abs(np.diff(seconds[~np.isnan(seconds)])))
    return seconds / _SECONDS_A_DAY if step > 0.9 * _SECONDS_A_DAY else seconds


def decode_compact_dates(times: ByTime) -> ByTime:
    """Numbers such as 20240131 as the dates that they spell, if all of them spell one."""
    if not (np.isfinite(times).all() and (times == np.rint(times)).all()):
        return times
    first = f"{times[0]:.0f}"
    if len(first) not in _COMPACT_DATES or not "1700" <= first[:4] < "2200":
        return times
    text = pd.Series(times).map("{:.0f}".format)
    dates = pd.to_datetime(text, format=_COMPACT_DATES[len(first)], errors="coerce")
    return times if dates.isna().any() else numeric_times(dates.to_numpy())


def parse_dates(cells: Sequence[str]) -> ByTime:
    """Times for cells of dates or clock times, with NaN where a cell cannot be read.

    01/02/2024 is read in whichever order of day and month spaces the column more evenly.
    """
    text = pd.Series(cells).str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    if CLOCK.fullmatch(cells[0]):
        return _clock_times(text)
    if DURATION.fullmatch(cells[0]):
        return numeric_times(pd.to_timedelta(text, errors="coerce").to_numpy())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas remarks on each format that it infers.
        attempts: list[dict] = [{"format": "ISO8601"}, {}, {"dayfirst": True}, {"format": "mixed"}]
        readings = []
        for attempt in attempts:
            dates = pd.to_datetime(text, errors="coerce", utc=True, **attempt)
            readings.append(numeric_times(dates.dt.tz_convert(None).to_numpy()))
            if _unevenness(readings[-1]) == (0, 0):
                break
    return min(readings, key=_unevenness)


def _unevenness(times: ByTime) -> tuple[int, float]:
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
    seconds = 3600 * first + 60 * second + np.nan_to_num(third)
    if np.isnan(third).all() and not np.isnan(fraction).all():  # A stopwatch's mm:ss.f
        seconds = seconds / 60
    seconds = seconds + np.nan_to_num(fraction)
    midnights = np.cumsum(np.r_[False, np.diff(seconds) < -_SECONDS_A_DAY / 2])
    return seconds + _SECONDS_A_DAY * midnights


def on_time_grid(series: Series, times: Sequence[ByTime]) -> Series:
    """Find dt, report uneven steps, and put missing rows where steps were skipped."""
    pieces = [
        piece
        for trial, origin, clock in zip(series.trials, series.origins, times, strict=True)
        for piece in _forward_pieces(trial, origin, clock)
    ]
    steps = np.concatenate([np.diff(clock) for *_, clock in pieces])
    source = series.origins[0].source
    if not steps.size:
        return series
    usual = float(np.quantile(steps, 0.5, method="lower"))
    if not usual > 0:
        raise InputError(
            f"{source}: most rows repeat the time of the row before. If they belong to separate "
            "trials, pass --trial-column. To ignore the times, pass --time-column none."
        )
    near = steps[np.abs(steps - usual) < 0.5 * usual]
    dt = float(f"{near.mean():.9g}")
    tolerance = 0.1 if 28 <= usual <= 31 else _TOLERANCE  # Months differ in length.
    uneven = np.abs(steps - dt) > tolerance * dt
    # Skipped rows can be put back only if the clock keeps to a grid.
    on_grid = np.mean(np.abs(steps / dt - np.rint(steps / dt)) < 0.2) > 0.95 and steps.min() > 0
    if uneven.any():
        _report_uneven(pieces, uneven, dt, filled=bool(on_grid and (steps > 1.5 * dt).any()))
    if on_grid:
        skips = np.rint(steps / dt)
        check_value_count(int(skips[skips <= LONGEST_FILLED_GAP].sum()) * series.n_channels, source)
        grids = [grid for piece in pieces for grid in _filled(*piece, dt)]
    else:
        grids = [(trial, Origin(source, rows)) for trial, (source, rows), _ in pieces]
    trials, origins = zip(*grids, strict=True)
    return Series(trials, series.channels, dt, origins)


_Place = tuple[str, RowNumbers]
_Piece = tuple[Values, _Place, ByTime]


def _forward_pieces(trial: Values, origin: Origin, clock: ByTime) -> list[_Piece]:
    """The trial with time running forwards, cut where its clock starts again."""
    rows = np.arange(1, len(trial) + 1) if origin.rows is None else origin.rows
    if len(clock) > 1 and (np.diff(clock) < 0).all():
        logger.warning("%s: the newest row comes first, so the rows are reversed", origin.source)
        trial, rows, clock = trial[::-1], rows[::-1], clock[::-1]
    restarts = np.flatnonzero(np.diff(clock) < 0) + 1
    for step in restarts:
        if clock[step] != clock[0]:
            raise InputError(
                f"{origin.source}, row {rows[step]}: time goes backwards. Sort the rows, name a "
                "--trial-column, or ignore the times with --time-column none."
            )
    if restarts.size:
        logger.warning(
            "%s: time starts again, which makes %d trials", origin.source, len(restarts) + 1
        )
    parts = np.split(np.arange(len(clock)), restarts)
    return [(trial[part], (origin.source, rows[part]), clock[part]) for part in parts]


def _report_uneven(
    pieces: list[_Piece], uneven: Bool[Array, " transition"], dt: float, filled: bool
) -> None:
    first = int(uneven.argmax())
    rows = np.concatenate([rows[1:] for _, (_, rows), _ in pieces])
    logger.warning(
        "%s: uneven time steps: %d of %d differ from dt = %g, the first at row %d. %s",
        pieces[0][1][0],
        uneven.sum(),
        uneven.size,
        dt,
        rows[first],
        f"Skipped steps count as missing, and a gap over {LONGEST_FILLED_GAP} starts a new trial."
        if filled
        else "The rows are used as if they were evenly spaced.",
    )


def _filled(trial: Values, place: _Place, clock: ByTime, dt: float) -> list[tuple[Values, Origin]]:
    source, rows = place
    skips = np.maximum(np.rint(np.diff(clock) / dt), 1).astype(np.int64)
    positions = np.r_[0, np.cumsum(skips)]
    grids = []
    for part in np.split(np.arange(len(trial)), np.flatnonzero(skips > LONGEST_FILLED_GAP) + 1):
        at = positions[part] - positions[part[0]]
        values = np.full((at[-1] + 1, trial.shape[1]), np.nan)
        values[at] = trial[part]
        grids.append(
            (values, Origin(source, np.repeat(rows[part], np.diff(at, append=len(values)))))
        )
    return grids
