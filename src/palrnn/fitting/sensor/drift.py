"""A first guess of a drifting baseline, from the slowest waves of a cosine transform.

A system that forgets its past has a spectrum that levels off at low frequencies. That of a random
walk, or of a wandering slope, keeps rising. Whittle's likelihood tells the two apart.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float
from scipy.fft import dct, idct
from scipy.optimize import minimize

from palrnn.data.gaps import bridged
from palrnn.model.disturbance import Drift
from palrnn.support.arrays import Array, ByChannel, ByTime, Trials, Values

Waves = Float[Array, " wave"]
Logs = Float[Array, "4"]
"""Of the system's level and memory, and of the variances of a step of the level and the slope."""

_WAVES, _ROWS_FOR_A_WAVE = (16, 200), 50
# The system's own memory is at most this share of the longest trial.
_LONGEST_MEMORY = 1 / 150
_MOST_TRIALS, _LEAST_VARIANCE = 32, 1e-4


@dataclass(frozen=True, eq=False)
class SlowSpectrum:
    """`gain` is what drift adds to the log likelihood of the channel that gains most."""

    logs: Float[Array, "channel 4"]
    gain: float

    @classmethod
    def of(cls, trials: Trials) -> Self:
        longest = sorted(trials, key=len)[-_MOST_TRIALS:]
        pairs = [_slow_waves(trial) for trial in longest]
        turns, waves = map(np.concatenate, zip(*pairs, strict=True))
        fits = [_fitted(turns, own**2 + 1e-12, len(longest[-1])) for own in waves.T]
        return cls(np.array([logs for logs, _ in fits]), max(gain for _, gain in fits))

    def baseline(self, trial: Values, only_trend: bool = False) -> Values:
        """Wiener's estimate. It takes a straight line off first, which cosines would flatten.

        The trend is the part that comes from the slope.
        """
        values, times = bridged(trial), np.linspace(-1, 1, len(trial))[:, None]
        turns, shares = _turns(len(trial)), np.ones(trial.shape)
        for channel, logs in enumerate(self.logs):
            system, drift = np.exp(logs[0]), _powers(logs, turns)[1]
            own = np.exp(logs[3]) / turns**4 if only_trend else drift
            shares[1:, channel] = own / (system + drift)
        shares[_count(len(trial)) + 1 :] = 0
        shares[0] = shares[min(1, len(trial) - 1)]
        line = shares[0] * times * np.sum(times * values, axis=0) / np.sum(times**2)
        return line + idct(shares * dct(values - line, axis=0, norm="ortho"), axis=0, norm="ortho")

    def drift(self, trials: Trials, span: int) -> Drift:
        baselines = [self.baseline(trial) for trial in trials]
        own = [bridged(trial - base) for trial, base in zip(trials, baselines, strict=True)]
        means = [p.mean(axis=0) for t in own for p in np.array_split(t, max(1, len(t) // span))]
        local, whole = _power(np.array(means)), _power(np.concatenate(baselines))
        slopes = np.mean(np.concatenate([np.diff(base, axis=0) for base in baselines]) ** 2, 0)
        steps, share = np.exp(self.logs[:, 2:]), whole / (whole + local)
        starts = np.c_[share * local, slopes + steps[:, 1]]
        return Drift(steps, starts, share, np.array(float(span)))


def shortest_wave(rows: int) -> float:
    """The shortest period that a baseline of so many rows holds."""
    return 2 * rows / _count(rows)


def _power(values: Values) -> ByChannel:
    return np.mean(values**2, axis=0) + _LEAST_VARIANCE


def _count(rows: int) -> int:
    return min(int(np.clip(rows // _ROWS_FOR_A_WAVE, *_WAVES)), rows - 1)


def _turns(rows: int) -> ByTime:
    """What a first difference multiplies each wave by, from the slowest on."""
    return 2 * np.sin(np.pi * np.arange(1, rows) / (2 * rows))


def _slow_waves(trial: Values) -> tuple[Waves, Float[Array, "wave channel"]]:
    count = _count(len(trial))
    return _turns(len(trial))[:count], dct(bridged(trial), axis=0, norm="ortho")[1 : count + 1]


def _powers(logs: Logs, turns: Waves) -> tuple[Waves, Waves]:
    """Those of the system and of the drift."""
    level, memory, walk, bend = np.exp(logs)
    return level / (1 + (memory * turns) ** 2), walk / turns**2 + bend / turns**4


def _fitted(turns: Waves, squares: Waves, rows: int) -> tuple[Logs, float]:
    def cost(logs: Logs) -> float:
        power = np.add(*_powers(logs, turns))
        return float(np.sum(squares / power + np.log(power)) / 2)

    level, slowest = np.log(np.median(squares) * 2), np.log(turns.min())
    memory = np.log(max(_LONGEST_MEMORY * rows, 1))
    # Below these, drift is a hundredth of the system even in the slowest wave.
    least = np.array([level - 12, memory - 6, level + 2 * slowest - 5, level + 4 * slowest - 5])
    most = np.array([level + 12, memory, level + 12, level + 12])
    start = np.array([level, memory - 1, *least[2:]])
    plain = minimize(cost, start, bounds=np.c_[least, np.r_[most[:2], least[2:]]])
    starts = (start + np.array([0, 0, *more]) for more in ([9, 3], [3, 12]))
    best = min((minimize(cost, one, bounds=np.c_[least, most]) for one in starts), key=_cost_of)
    return best.x, float(plain.fun - best.fun)


def _cost_of(result: dict[str, float]) -> float:
    return result["fun"]
