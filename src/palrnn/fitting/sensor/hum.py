"""Sharp lines in a spectrum, and a first guess of the hum or season that makes one."""

import numpy as np
from jaxtyping import Float
from scipy.ndimage import median_filter
from scipy.optimize import minimize_scalar
from scipy.special import gammainccinv

from palrnn.model.disturbance import Hum
from palrnn.support.arrays import Array, Trials, Values

_NEIGHBOURS, _CHANCE, _FEWEST_TURNS = 41, 1e-7, 5
_MOST_ROWS, _LEAST_POWER = 100_000, 1e-6
# A guess: amplitude and phase wander by about their own size in so many turns.
_STEADY_TURNS = 1e5


def lines(windows: Trials) -> list[tuple[float, float]]:
    """The frequencies that stand out from their neighbours, with their width, from the clearest."""
    length = int(np.median([len(window) for window in windows] or 0))
    kept = np.nan_to_num([window[:length] for window in windows if len(window) >= length])
    if length < 2 * _NEIGHBOURS:
        return []
    tapered = (kept - kept.mean(axis=1, keepdims=True)) * np.hanning(length)[:, None]
    power = np.mean(np.abs(np.fft.rfft(tapered, axis=1)) ** 2, axis=0)
    usual = median_filter(power, (_NEIGHBOURS, 1), mode="mirror") + 1e-300
    # Twice what chance gives, since the median is uncertain too.
    least = 2 * gammainccinv(len(kept), _CHANCE) / gammainccinv(len(kept), 0.5)
    ratio, found = (power / usual).max(axis=1), []
    ratio[:_FEWEST_TURNS] = 0
    while ratio[peak := int(ratio.argmax())] > least:
        found.append((peak / length, 1 / length))
        ratio[max(peak - 4, 0) : peak + 5] = 0
    return found


def sharpened(trials: Trials, frequency: float, width: float) -> float:
    """The frequency within `width` of this one at which the longest trial has most power."""
    values = np.nan_to_num(max(trials, key=len)[:_MOST_ROWS])
    values = (values - values.mean(axis=0)) * np.hanning(len(values))[:, None]
    grid = np.fft.rfftfreq(size := 4 * len(values))
    power = np.sum(np.abs(np.fft.rfft(values, size, axis=0)) ** 2, axis=1)
    peak = grid[np.argmax(power * (np.abs(grid - frequency) <= max(width, 1 / size)))]

    def lack(own: float) -> float:
        return -float(np.sum(np.abs(_wave(len(values), 1 / own) @ values) ** 2))

    ends = max(peak - 1 / size, 1 / size), min(peak + 1 / size, 0.5)
    return float(minimize_scalar(lack, bounds=ends, options={"xatol": 1e-3 / size}).x)


def sinusoid(trial: Values, period: float) -> Values:
    """The one of this period that is nearest to each channel."""
    wave, result = _wave(len(trial), period), np.zeros(trial.shape)
    terms = np.c_[wave.real, wave.imag, np.ones(len(trial))]
    for channel, column in enumerate(trial.T):
        seen = np.isfinite(column)
        result[:, channel] = terms[:, :2] @ np.linalg.lstsq(terms[seen], column[seen], 1e-6)[0][:2]
    return result


def first_hum(trials: Trials, period: float) -> Hum:
    waves = np.concatenate([sinusoid(trial, period) for trial in trials])
    power = np.mean(waves**2, axis=0) + _LEAST_POWER
    return Hum(np.array(period), power / (_STEADY_TURNS * period), power)


def _wave(rows: int, period: float) -> Float[Array, " time"]:
    return np.exp(2j * np.pi * np.arange(rows) / period)
