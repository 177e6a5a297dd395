"""Series that are not chaotic, and that methods for chaos are known to mistake for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.signal import lfilter

from benchmarks.attractors.systems import DEVELOPMENT, HELD_OUT
from palrnn.support.arrays import ByTime, Values

Make = Callable[[int, np.random.Generator], Values]
_BURN_IN, _SUBSTEPS = 2_000, 10


@dataclass(frozen=True)
class Control:
    """`kind` is the verdict that describes it best."""

    name: str
    half: str
    kind: str
    make: Make


def _white(rows: int, rng: np.random.Generator) -> Values:
    return rng.standard_normal((rows, 1))


def _coloured(rows: int, rng: np.random.Generator) -> Values:
    """White noise through one or two low-pass filters."""
    poles = [rng.uniform(0.7, 0.98)] * rng.integers(1, 3)
    return lfilter([1], np.poly(poles), _white(rows + _BURN_IN, rng), axis=0)[_BURN_IN:]


def _pink(rows: int, rng: np.random.Generator) -> Values:
    spectrum = np.fft.rfft(rng.standard_normal(2 * rows))
    return np.fft.irfft(spectrum / np.sqrt(np.arange(len(spectrum)) + 1))[:rows, None]


def _walk(rows: int, rng: np.random.Generator) -> Values:
    return _white(rows, rng).cumsum(axis=0)


def _bent(
    make: Make, bend: Callable[[Values], Values], rows: int, rng: np.random.Generator
) -> Values:
    values = make(rows, rng)
    return bend((values - values.mean()) / values.std())


def _damped(rows: int, rng: np.random.Generator) -> Values:
    """A rotation that loses 1/e of its size in one to five turns, and that noise keeps going."""
    period = rng.uniform(15, 80)
    pole = np.exp((2j * np.pi - 1 / rng.uniform(1, 5)) / period)
    kicks = rng.standard_normal((rows + _BURN_IN, 2)) @ [1, 1j]
    state = lfilter([1], [1, -pole], kicks)[_BURN_IN:]
    return np.c_[state.real, state.imag]


def _torus(modulated: bool, rows: int, rng: np.random.Generator) -> Values:
    first = 2 * np.pi * np.arange(rows) / rng.uniform(25, 80)
    second = first * rng.choice([np.sqrt(2) - 1, (np.sqrt(5) - 1) / 2, 1 / np.e]) + rng.uniform(
        0, 6
    )
    if not modulated:
        return np.c_[np.sin(first) + 0.6 * np.sin(second), np.cos(first), np.cos(second)]
    radius = 1 + 0.4 * np.cos(second)
    return np.c_[radius * np.cos(first), radius * np.sin(first), np.sin(second)]


def _cycle(
    field: Callable[[float, float], tuple[float, float]],
    period: float,
    rows: int,
    rng: np.random.Generator,
) -> Values:
    """Half of the cycles have process noise too, which makes their phase wander."""
    step = period / rng.uniform(25, 80) / _SUBSTEPS
    kicks: ByTime = rng.standard_normal((rows + _BURN_IN) * _SUBSTEPS)
    kicks *= rng.choice([0, 0.1]) * np.sqrt(step / period)
    x, y, path = 1.0, 1.0, []
    for kick in kicks.tolist():
        dx, dy = field(x, y)
        dx, dy = field(x + step * dx / 2, y + step * dy / 2)
        x, y = x + step * dx + kick, y + step * dy
        path.append((x, y))
    return np.array(path[_BURN_IN * _SUBSTEPS :: _SUBSTEPS])


_NOISES = {"White": _white, "Coloured": _coloured, "Pink": _pink, "Walk": _walk}
_BENDS: dict[str, dict[str, Callable[[Values], Values]]] = {
    DEVELOPMENT: {"": lambda x: x, "Cubed": lambda x: x**3, "Rectified": np.abs},
    HELD_OUT: {
        "": lambda x: x,
        "Exp": np.exp,
        "Tanh": lambda x: np.tanh(2 * x),
        "Squared": np.square,
    },
}
_CYCLES = {
    ("VanDerPol", DEVELOPMENT): (lambda x, y: (y, 2 * (1 - x * x) * y - x), 7.6),
    ("Rayleigh", DEVELOPMENT): (lambda x, y: (y, (1 - y * y) * y - x), 6.7),
    ("Brusselator", HELD_OUT): (lambda x, y: (1 + x * x * y - 4 * x, 3 * x - x * x * y), 7.2),
    ("FitzHughNagumo", HELD_OUT): (
        lambda x, y: (x - x**3 / 3 - y + 0.6, 0.08 * (x + 0.7 - 0.8 * y)),
        38.0,
    ),
}
CONTROLS = [
    *(
        Control(noise + name, half, "noise", partial(_bent, make, bend))
        for half, bends in _BENDS.items()
        for noise, make in _NOISES.items()
        for name, bend in bends.items()
    ),
    *(
        Control(name, half, "periodic", partial(_cycle, *cycle))
        for (name, half), cycle in _CYCLES.items()
    ),
    Control("TwoSines", DEVELOPMENT, "periodic", partial(_torus, False)),
    Control("Torus", HELD_OUT, "periodic", partial(_torus, True)),
    *(Control("Damped", half, "fixed point", _damped) for half in _BENDS),
]
