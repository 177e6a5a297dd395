"""From a column of times to a time step, and to trials on an even grid."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Shaped

from palrnn.data.names import distinct
from palrnn.data.series import Origin, Series, Times, check_value_count, month_grid
from palrnn.support.arrays import Array, ByTime, RowNumbers, Values
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
LONGEST_FILLED_GAP = 1000
SECONDS_A_DAY = 86_400
_TOLERANCE = 0.02
# Milliseconds, and the 64 Hz clock of Windows in seconds and in milliseconds.
_USUAL_TICKS = (0.001, 1 / 64, 1000 / 64)
_Steps = Float[Array, " transition"]


class _Piece(NamedTuple):
    """The `steps` of a trial over which time runs forwards, and their rows in the source."""

    trial: int
    steps: RowNumbers
    rows: RowNumbers
    clock: ByTime


def in_seconds(dates: Shaped[Array, " time"]) -> ByTime:
    """Dates or durations, counted from the first that is known."""
    return (dates - dates[np.isnat(dates).argmin()]) / np.timedelta64(1, "s")


def in_days_if_daily(seconds: ByTime) -> tuple[ByTime, str]:
    """The times and their unit: days if they are about a day or more apart, else seconds."""
    steps = np.abs(np.diff(seconds[~np.isnan(seconds)]))
    daily = steps.size and np.median(steps) > 0.9 * SECONDS_A_DAY
    return (seconds / SECONDS_A_DAY, "d") if daily else (seconds, "s")


def on_time_grid(series: Series, times: Sequence[Times], unit: str = "", name: str = "") -> Series:
    """Find dt, report uneven steps, and put missing rows where steps were skipped."""
    clocks, ends = times, np.cumsum(list(map(len, times)))[:-1]
    if times[0].dtype.kind in "mM":
        numbers, unit = in_days_if_daily(in_seconds(np.concatenate(times)))
        clocks = np.split(numbers, ends)
    if times[0].dtype.kind == "m":
        times = [own / np.timedelta64(1, "D" if unit == "d" else "s") for own in times]
    pieces = [piece for n, clock in enumerate(clocks) for piece in _forward(series, n, clock)]
    steps = np.concatenate([np.diff(piece.clock) for piece in pieces])
    if not steps.size:
        return replace(series, times=tuple(times), time_name=name)
    dt, on_grid = _time_step(series, pieces, steps)
    if on_grid:
        skips = np.rint(steps / dt)
        filled = int(skips[skips <= LONGEST_FILLED_GAP].sum())
        check_value_count(filled * series.n_channels, series.source)
    placed = [part for piece in pieces for part in _placed(piece, dt if on_grid else np.inf)]
    origins = tuple(
        Origin(series.origins[p.trial].source, np.repeat(p.rows, np.diff(at, append=at[-1] + 1)))
        for p, at in placed
    )

    def regridded(own: Series) -> Series:
        trials = tuple(np.full((at[-1] + 1, own.n_channels), np.nan) for _, at in placed)
        for trial, (piece, at) in zip(trials, placed, strict=True):
            trial[at] = own.trials[piece.trial][piece.steps]
        return replace(own, trials=trials, origins=origins)

    labels = [series.trial_labels[p.trial] for p, _ in placed] if series.trial_labels else []
    return replace(
        regridded(series),
        dt=dt,
        time_unit=unit,
        inputs=regridded(series.inputs) if series.inputs else None,
        times=tuple(_between(times[piece.trial][piece.steps], at) for piece, at in placed),
        time_name=name,
        trial_labels=tuple(distinct(labels)),
    )


def _time_step(series: Series, pieces: list[_Piece], steps: _Steps) -> tuple[float, bool]:
    """dt, and whether the clock keeps to a grid, so that skipped rows can be put back."""
    longest, source = max(pieces, key=lambda piece: len(piece.clock)), series.source
    clock = longest.clock
    usual = float(np.quantile(steps, 0.5, method="lower"))
    if not usual > 0 and _are_interleaved(series.trials[longest.trial][longest.steps], clock):
        raise InputError(
            f"{source}: most rows repeat the time of the row before. If they belong to separate "
            "trials, pass --trial-column. To ignore the times, pass --time-column none."
        )
    if coarse := _step_behind_ticks(clock):
        logger.info("%s: the clock is coarse, so dt = %g is from its whole span", source, coarse)
        return coarse, False
    dt = steps[np.abs(steps - usual) < 0.5 * usual].mean() if usual else np.inf
    multiples = steps / dt
    on_grid = steps.min() > 0 and np.mean(np.abs(multiples - np.rint(multiples)) < 0.2) > 0.95
    # Rows that arrive in bursts have no usual step, only a mean one between the pauses.
    mean = steps[steps <= 3 * np.quantile(steps[steps > 0], 0.99, method="lower")].mean()
    if not on_grid and abs(mean / dt - 1) > 0.1 and np.mean(np.abs(multiples - 1) < 0.02) < 0.5:
        dt = mean
    dt = float(f"{dt:.9g}")
    tolerance = 0.1 if 28 <= usual <= 31 else _TOLERANCE  # Months differ in length.
    if (uneven := np.abs(steps - dt) > tolerance * dt).any():
        _report_uneven(source, pieces, uneven, dt, bool(on_grid and (steps > 1.5 * dt).any()))
    return dt, bool(on_grid)


def _are_interleaved(values: Values, clock: ByTime) -> bool:
    """Whether rows of one time may be of separate trials: they differ as much as other rows."""
    if (ticks := len(np.unique(clock))) < 3:
        return True
    lag = max(2, round(len(clock) / ticks))
    near, far = (np.nansum(np.abs(values[n:] - values[:-n])) for n in (1, lag))
    return bool(near > 0.8 * far)


def _step_behind_ticks(clock: ByTime) -> float | None:
    """The step of even rows that a coarse clock stamped, or None if they do not look so.

    Such stamps advance by one of two amounts, and stay within a tick of a straight line.
    """
    steps, rows = np.diff(clock), np.arange(len(clock))
    short, tick = steps.min(), np.ptp(steps)
    long = steps > short + tick / 2
    if tick <= _TOLERANCE * short or min(long.sum(), (~long).sum()) < 3:
        return None
    usual = np.isclose(tick, _USUAL_TICKS, rtol=0.15, atol=0).any()
    could_be_skips = short > 0 and tick > 0.8 * short and not usual
    slope = float(np.polyfit(rows, clock - clock[0], 1)[0])
    two_amounts = np.abs(steps - short - tick * long).max() <= 0.15 * tick
    if could_be_skips or not two_amounts or np.ptp(clock - slope * rows) > 1.2 * tick:
        return None
    # The roundest step or rate that the stamps allow.
    rounded = (
        float(f"{slope**power:.{digits}g}") ** power for digits in range(1, 17) for power in (1, -1)
    )
    return next((dt for dt in rounded if abs(dt - slope) <= tick / len(steps)), slope)


def _forward(series: Series, trial: int, clock: ByTime) -> list[_Piece]:
    """The trial with time running forwards, cut where its clock starts again."""
    origin, steps = series.origins[trial], np.arange(len(clock))
    rows = steps + 1 if origin.rows is None else origin.rows
    if len(clock) > 1 and (np.diff(clock) < 0).all():
        logger.warning("%s: the newest row comes first, so the rows are reversed", origin.source)
        steps, rows, clock = steps[::-1], rows[::-1], clock[::-1]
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
    return [_Piece(trial, steps[part], rows[part], clock[part]) for part in parts]


def _report_uneven(
    source: str, pieces: list[_Piece], uneven: Bool[Array, " transition"], dt: float, filled: bool
) -> None:
    first = int(uneven.argmax())
    rows = np.concatenate([piece.rows[1:] for piece in pieces])
    logger.warning(
        "%s: uneven time steps: %d of %d differ from dt = %g, the first at row %d. %s",
        source,
        uneven.sum(),
        uneven.size,
        dt,
        rows[first],
        f"Skipped steps count as missing, and a gap over {LONGEST_FILLED_GAP} starts a new trial."
        if filled
        else "Models go by these times, unless they look like late stamps of even rows.",
    )


def _placed(piece: _Piece, dt: float) -> list[tuple[_Piece, RowNumbers]]:
    """The piece cut at long gaps, each part with the places of its rows on the grid."""
    skips = np.maximum(np.rint(np.diff(piece.clock) / dt), 1).astype(np.int64)
    places = np.r_[0, np.cumsum(skips)]
    parts = np.split(np.arange(len(places)), np.flatnonzero(skips > LONGEST_FILLED_GAP) + 1)
    return [
        (_Piece(piece.trial, *(own[part] for own in piece[1:])), places[part] - places[part[0]])
        for part in parts
    ]


def _between(times: Times, at: RowNumbers) -> Times:
    """The times of the rows `at`, and evenly spaced ones for the rows between them."""
    if len(at) == at[-1] + 1:
        return times
    rows = np.arange(at[-1] + 1)
    if times.dtype.kind != "M":
        return np.interp(rows, at, times)
    before = np.searchsorted(at, rows, "right") - 1
    filled, skipped = times[before], np.flatnonzero(rows > at[before])
    start = before[skipped]
    share = (skipped - at[start]) / np.diff(at)[start]
    if grid := month_grid(times):
        import pandas as pd

        months = np.rint(share * np.diff(grid[0])[start]).astype(int).tolist()
        later = zip(pd.DatetimeIndex(times[start]), months, strict=True)
        filled[skipped] = [(date + n * grid[1]).to_datetime64() for date, n in later]
    else:
        gaps = np.diff(times)[start]
        filled[skipped] += np.rint(share * gaps.astype(np.int64)).astype(gaps.dtype)
    return filled
