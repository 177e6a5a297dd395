"""Rows at uneven times, which a model follows in substeps of an even grid.

Each row goes to the nearest substep, and the others count as missing. The grid is so fine that the
signal moves less in half a substep than the noise does, up to eight substeps for each row.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from palrnn.data.names import SECONDS
from palrnn.data.series import Origin, Series, Times, check_value_count
from palrnn.data.time_scale import noise_between
from palrnn.support.arrays import ByTime, RowNumbers, Values

_SUBSTEPS, _OF_THE_NOISE = (2, 8), 0.5
_FEWEST_ROWS, _MOST_ROWS, _EVEN = 32, 50_000, 0.02
# Stamps are those of delivery if this share of the rows follows the last one almost at once.
_IN_BURSTS, _AT_ONCE = 0.3, 0.05
_BETTER, _GROWING, _TAKING_TURNS = 0.5, 1.8, 0.5


class Placed(NamedTuple):
    """`places` holds, for each trial, where each row of `given` lies among those of `series`."""

    series: Series
    given: Series
    places: list[ByTime]


def clock_of(series: Series, trial: int) -> ByTime:
    """From the trial's first row, in the units of `dt`."""
    times = series.times_of(trial)
    if times.dtype.kind != "M":
        return (times - times[0]).astype(float)
    return (times - times[0]) / np.timedelta64(1, "s") / SECONDS.get(series.time_unit, 1.0)


def is_uneven(series: Series) -> bool:
    """Whether the rows were taken at uneven times, and not merely stamped so.

    Either their times explain them better than even ones do, or they stray ever further from those.
    """
    longest = int(np.argmax(list(map(len, series.trials))))
    if not (series.times and series.dt) or len(series.trials[longest]) < _FEWEST_ROWS:
        return False
    clock, values = clock_of(series, longest)[:_MOST_ROWS], series.trials[longest][:_MOST_ROWS]
    steps = np.diff(clock := clock / (np.mean(np.diff(clock)) or 1))
    if np.ptp(steps) < 2 * _EVEN or np.mean(steps < _AT_ONCE) > _IN_BURSTS:
        return False
    if np.isnan(values).any(axis=1).mean() > _TAKING_TURNS:  # Each channel has times of its own.
        return True
    far, near = (np.std(clock[n:] - clock[:-n]) for n in (len(clock) // 8, len(clock) // 64 + 1))
    if far > max(1, _GROWING * near):
        return True
    real, even = (noise_between(times, values) for times in (clock, np.arange(len(clock))))
    return bool((real < _BETTER * even).any())


def evened(series: Series) -> Series:
    """The recording as a fit takes it."""
    return on_substeps(series, _substep(series)).series if is_uneven(series) else series


def _substep(series: Series) -> float:
    """The step of a grid that suits the recording, in the units of `dt`."""
    longest = int(np.argmax(list(map(len, series.trials))))
    clock, values = clock_of(series, longest)[:_MOST_ROWS], series.trials[longest][:_MOST_ROWS]
    usual, counts = float(np.median(np.diff(clock))), [0.0]
    for column, noise in zip(values.T, noise_between(clock, values), strict=True):
        if (seen := np.isfinite(column)).sum() > 2 and noise > 0:
            moves = max(np.mean(np.diff(column[seen]) ** 2) - 2 * noise, 0)
            speed = np.sqrt(moves / np.mean(np.diff(clock[seen]) ** 2))
            counts.append(speed * usual / np.sqrt(12 * noise) / _OF_THE_NOISE)
    return float(f"{usual / np.clip(np.ceil(max(counts)), *_SUBSTEPS):.2g}")


def on_substeps(series: Series, step: float) -> Placed:
    """Rows that fall on one substep are averaged, and inputs are interpolated.

    A trial's last row lies on the grid, since forecasts count from there.
    """
    numbers = range(len(series.trials))
    clocks = [clock_of(series, n) / step for n in numbers]
    clocks = [np.maximum(own - own[-1] + round(own[-1]), 0) for own in clocks]
    check_value_count(int(sum(own[-1] + 1 for own in clocks)) * series.n_channels, series.source)
    rows = [np.rint(clock).astype(np.int64) for clock in clocks]
    inputs = series.inputs
    if inputs:
        pairs = zip(inputs.trials, clocks, strict=True)
        inputs = replace(inputs, trials=tuple(_interpolated(*pair) for pair in pairs), origins=())
    fine = replace(
        series,
        trials=tuple(map(_averaged, series.trials, rows)),
        dt=step,
        has_substeps=True,
        inputs=inputs,
        origins=tuple(map(_origin, series.origins, rows)),
        times=tuple(after_last(series, n, step * np.arange(-rows[n][-1], 1)) for n in numbers),
    )
    return Placed(fine, series, clocks)


def _averaged(values: Values, rows: RowNumbers) -> Values:
    sums, counts = np.zeros((2, rows[-1] + 1, values.shape[1]))
    np.add.at(sums, rows, np.nan_to_num(values))
    np.add.at(counts, rows, np.isfinite(values))
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)


def _interpolated(values: Values, clock: ByTime) -> Values:
    grid = np.arange(round(clock[-1]) + 1)
    return np.column_stack([np.interp(grid, clock, column) for column in values.T])


def _origin(origin: Origin, rows: RowNumbers) -> Origin:
    own = np.arange(1, len(rows) + 1) if origin.rows is None else origin.rows
    return Origin(origin.source, own[np.searchsorted(rows, np.arange(rows[-1] + 1))])


def after_last(series: Series, trial: int, spans: ByTime) -> Times:
    """The times that lie so far after a trial's last row, in the units of `dt`."""
    last = series.times_of(trial)[-1]
    if last.dtype.kind != "M":
        return np.round(last + spans, 10 - int(np.log10(np.abs(spans).max() or 1)))
    return last + np.rint(1e6 * SECONDS.get(series.time_unit, 1.0) * spans).astype("m8[us]")
