"""From a column of times to a time step, and to trials on an even grid."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float, Shaped

from palrnn.recordings.series import Origin, Series, check_value_count
from palrnn.support.arrays import Array, ByTime, RowNumbers, Values
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
LONGEST_FILLED_GAP = 1000
SECONDS_A_DAY = 86_400
_TOLERANCE = 0.02
# Milliseconds, and the 64 Hz clock of Windows in seconds and in milliseconds.
_USUAL_TICKS = (0.001, 1 / 64, 1000 / 64)

_Place = tuple[str, RowNumbers]
_Piece = tuple[Values, _Place, ByTime]
_Steps = Float[Array, " transition"]


def in_seconds(dates: Shaped[Array, " time"]) -> ByTime:
    """Dates or durations, counted from the first that is known."""
    return (dates - dates[np.isnat(dates).argmin()]) / np.timedelta64(1, "s")


def in_days_if_daily(seconds: ByTime) -> tuple[ByTime, str]:
    """The times and their unit: days if they are about a day or more apart, else seconds."""
    steps = np.abs(np.diff(seconds[~np.isnan(seconds)]))
    daily = steps.size and np.median(steps) > 0.9 * SECONDS_A_DAY
    return (seconds / SECONDS_A_DAY, "d") if daily else (seconds, "s")


def on_time_grid(series: Series, times: Sequence[ByTime], unit: str = "") -> Series:
    """Find dt, report uneven steps, and put missing rows where steps were skipped."""
    trials, inputs, width = series.trials, series.inputs, series.n_channels
    if inputs:
        trials = tuple(map(np.hstack, zip(trials, inputs.trials, strict=True)))
    pieces = [
        piece
        for trial, origin, clock in zip(trials, series.origins, times, strict=True)
        for piece in _forward_pieces(trial, origin, clock)
    ]
    steps = np.concatenate([np.diff(clock) for *_, clock in pieces])
    if not steps.size:
        return series
    dt, on_grid = _time_step(pieces, steps, series.source)
    if on_grid:
        skips = np.rint(steps / dt)
        check_value_count(int(skips[skips <= LONGEST_FILLED_GAP].sum()) * width, series.source)
        grids = [grid for piece in pieces for grid in _filled(*piece, dt)]
    else:
        grids = [(trial, Origin(*place)) for trial, place, _ in pieces]
    trials, origins = zip(*grids, strict=True)
    if inputs:
        inputs = replace(inputs, trials=tuple(t[:, width:] for t in trials), origins=origins)
        trials = tuple(trial[:, :width].copy() for trial in trials)
    return replace(series, trials=trials, dt=dt, origins=origins, time_unit=unit, inputs=inputs)


def _time_step(pieces: list[_Piece], steps: _Steps, source: str) -> tuple[float, bool]:
    """dt, and whether the clock keeps to a grid, so that skipped rows can be put back."""
    values, _, clock = max(pieces, key=lambda piece: len(piece[2]))
    usual = float(np.quantile(steps, 0.5, method="lower"))
    if not usual > 0 and _are_interleaved(values, clock):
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
        _report_uneven(pieces, uneven, dt, filled=bool(on_grid and (steps > 1.5 * dt).any()))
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
