"""What instruments do to a clean signal. Sizes are shares of each channel's spread."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.signal import butter, filtfilt, lfilter

from palrnn.support.arrays import ByTime, Values

Rng = np.random.Generator
Added = Callable[[tuple[int, ...], Rng], Values]


class Corrupted(NamedTuple):
    """`signal` is the truth at the `times` of the `values`."""

    times: ByTime
    values: Values
    signal: Values


def white(shape: tuple[int, ...], rng: Rng) -> Values:
    return 0.1 * rng.standard_normal(shape)


def red(size: float, memory: float) -> Added:
    def noise(shape: tuple[int, ...], rng: Rng) -> Values:
        return size * lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=shape), 0)

    return noise


def drift(shape: tuple[int, ...], rng: Rng) -> Values:
    """A random walk of 30%, and a trend of up to four standard deviations."""
    walk = np.cumsum(rng.standard_normal(shape), axis=0)
    trend = np.linspace(-1, 1, shape[0])[:, None] * rng.uniform(-2, 2, shape[1])
    return 0.3 * (walk - walk.mean(axis=0)) / walk.std(axis=0) + trend


def hum(shape: tuple[int, ...], rng: Rng) -> Values:
    turns = np.arange(shape[0])[:, None] / rng.uniform(4, 20) + rng.random(shape[1])
    return 0.2 * np.sin(2 * np.pi * turns)


CORRUPTIONS: dict[str, tuple[Added, ...]] = {
    "white": (white,),
    "red": (red(0.2, 0.9),),
    "slow-red": (red(0.3, 0.99),),
    "low-pass": (white,),
    "drift": (white, drift),
    "hum": (white, hum),
    "uneven": (white,),
    "red-and-hum": (red(0.1, 0.5), hum),
}


def corrupted(clean: Values, rows: int, name: str, rng: Rng) -> Corrupted:
    times = np.arange(rows, dtype=float)
    if name == "uneven":
        times = np.cumsum(rng.uniform(0.25, 1.75, rows))
    signal = CubicSpline(np.arange(len(clean)), clean)(times)
    values = signal + signal.std(axis=0) * sum(add(signal.shape, rng) for add in CORRUPTIONS[name])
    if name == "low-pass":
        values = filtfilt(*butter(4, 0.2), values, axis=0)
    return Corrupted(times, values, signal)
