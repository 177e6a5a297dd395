"""Choosing each channel's transform, by the held-out likelihood of an autoregression."""

import numpy as np

from palrnn.data.series import Series
from palrnn.data.time_scale import first_rows
from palrnn.model.transform import Transform
from palrnn.support.arrays import ByTime, Trials, Values
from palrnn.support.errors import InputError

# A logarithm often predicts the next row better still, but then forecasts peaks far worse.
_ROOT = 0.5
_LEAST_SKEW, _ORDER, _MOST_ROWS = 0.5, 4, 20_000
_WORTHWHILE = 0.05  # Nats for each value.
# A transform would magnify the noise of values far below this share of the mean.
_SMALL = 0.05
# With fewer counts in a row, the smoothed root would be far from the root of their rate.
_FEW_COUNTS = 5


def choose_transform(train: Trials, held_out: Trials, power: float | None) -> Transform:
    """For skewed channels that are never negative. A `power` other than 1 is given to all."""
    train, held_out = first_rows(train, _MOST_ROWS), first_rows(held_out, _MOST_ROWS)
    result = Transform.none(N := train[0].shape[1])
    for n in range(N * (power != 1)):
        known, later = (_joined(part, n) for part in (train, held_out))
        values = known[np.isfinite(known)]
        if not (values.size and np.ptp(values)) or np.nanmin(np.r_[known, later]) < 0:
            continue
        if power is None and _skewness(values / values.max()) < _LEAST_SKEW:
            continue
        is_counted = bool((values == values.round()).all())
        result.offset[n] = offset = max(_SMALL * values.mean(), is_counted)
        if power is not None:
            result.power[n] = power
        elif not is_counted or values.mean() > _FEW_COUNTS:
            plain, root = (
                _likelihood(Transform(np.array([one]), np.array([offset])), known, later)
                for one in (1.0, _ROOT)
            )
            result.power[n] = _ROOT if root > plain + _WORTHWHILE else 1.0
        if result.power[n] == 1 and values.min() > values.std():  # No run comes near a floor.
            result.offset[n] = 0
    return result


def refuse_negative(series: Series, why: str) -> None:
    for number, trial in enumerate(series.trials):
        for step, channel in np.argwhere(trial < 0)[:1]:
            raise InputError(
                f"{series.locate(number, step)}, channel {series.labels[channel]!r}: "
                f"{trial[step, channel]:g} is negative, and {why}"
            )


def _skewness(values: ByTime) -> float:
    return float(np.mean((values - values.mean()) ** 3) / values.std() ** 3)


def _joined(trials: Trials, channel: int) -> ByTime:
    return np.concatenate([np.r_[trial[:, channel], np.nan] for trial in trials])


def _likelihood(transform: Transform, known: ByTime, later: ByTime) -> float:
    """For each value, with Laplace errors, since a few large ones must not decide."""
    fitted, scored = _windows(known), _windows(later)
    if len(scored) < 2 * _ORDER or len(fitted) < 4 * _ORDER:
        return 0.0
    size = np.abs(transform(fitted[..., None])).max()
    before, after = (transform(part[..., None])[..., 0] / size for part in (fitted, scored))
    before, after = (np.c_[np.ones(len(part)), part] for part in (before, after))
    errors = after[:, -1] - after[:, :-1] @ np.linalg.lstsq(before[:, :-1], before[:, -1])[0]
    spread = size * (np.abs(errors).mean() + 1e-12)
    return float(transform.log_jacobian(scored[:, -1:]).mean() - np.log(spread))


def _windows(values: ByTime) -> Values:
    padded = np.r_[values, np.full(_ORDER, np.nan)]
    windows = np.lib.stride_tricks.sliding_window_view(padded, _ORDER + 1)
    return windows[np.isfinite(windows).all(axis=1)]
