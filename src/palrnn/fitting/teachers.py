"""Teacher signals for hidden units, computed from the data.

They are appended to the data and train as further channels. Afterwards their units are hidden
again, so the model reads and generates only the recorded channels.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Complex, Float

from palrnn.model.embedding import Embedding
from palrnn.model.model import Model
from palrnn.support.arrays import Array, Trials

_HARMONICS = (1, 2)
_DECAY_IN_PERIODS = 0.4


@dataclass(frozen=True, eq=False)
class Teachers:
    """`trials` hold the data and then the signals, whose best guess from one row x is x `lift`."""

    trials: Trials
    lift: Float[Array, "channel signal"]

    def hidden(self, model: Model) -> Model:
        """A model of `trials` as one of the recorded channels alone."""
        N = len(self.lift)
        whole = np.hstack([np.eye(N), self.lift])
        B = whole @ model.B
        B[:, : model.n_channels] = whole
        kept = {name: getattr(model, name)[:N] for name in ("R", "data_mean", "data_scale")}
        return replace(model, B=B, **kept)


class Delays(Teachers):
    """The data a quarter and half a period earlier, which tell where in its turn a series is."""

    COPIES = 2

    @classmethod
    def of(cls, trials: Trials, period: float) -> Self:
        N, lag = trials[0].shape[1], max(1, round(period / 4))
        joined = Embedding(1 + cls.COPIES, lag).apply(trials)
        rows = np.nan_to_num(np.concatenate(joined))
        return cls(joined, np.linalg.lstsq(rows[:, :N], rows[:, N:])[0])


class Resonators(Teachers):
    """The first channel through damped oscillators at its period and at half of that.

    Between two heartbeats a recording is flat, and does not tell how soon the next will come.
    An oscillator that the last beat set ringing does.
    """

    SIGNALS = 2 * len(_HARMONICS)

    @classmethod
    def of(cls, trials: Trials, period: float) -> Self:
        ringing = [_ringing(np.nan_to_num(x[:, 0]), period) for x in trials]
        sizes = np.sqrt(np.mean(np.abs(np.concatenate(ringing)) ** 2, axis=0) / 2) + 1e-12
        signals = [(rings / sizes).view(float) for rings in ringing]
        lift = np.linalg.lstsq(np.nan_to_num(np.concatenate(trials)), np.concatenate(signals))[0]
        joined = [
            np.hstack([x, np.where(np.isnan(x[:, :1]), np.nan, own)])
            for x, own in zip(trials, signals, strict=True)
        ]
        return cls(joined, lift)


def _ringing(x: Float[Array, " time"], period: float) -> Complex[Array, "time harmonic"]:
    """s[t] = pole · s[t − 1] + x[t] from rest. The padding lets it die before it wraps around."""
    poles = np.exp((2j * np.pi * np.array(_HARMONICS) - 1 / _DECAY_IN_PERIODS) / period)
    size = 1 << int(len(x) + 30 * _DECAY_IN_PERIODS * period).bit_length()
    response = 1 / (1 - np.outer(np.exp(-2j * np.pi * np.arange(size) / size), poles))
    return np.fft.ifft(np.fft.fft(x, size)[:, None] * response, axis=0)[: len(x)].copy()


@dataclass(frozen=True, eq=False)
class Gates(Teachers):
    """U x + b for fixed U and b, taught to the first gated units.

    A gated unit holds what the step before put there, so forcing x alone reaches the nonlinearity
    one step late. A flow hardly moves in that time, but a map has gone elsewhere.
    """

    U: Float[Array, "signal channel"]
    b: Float[Array, " signal"]

    @classmethod
    def of(cls, trials: Trials, count: int, rng: np.random.Generator) -> Self:
        """Random directions, with thresholds at evenly spread quantiles of standardised data."""
        rows = np.nan_to_num(np.concatenate(trials))
        U = rng.standard_normal((count, rows.shape[1]))
        U /= np.linalg.norm(U, axis=1, keepdims=True) * np.sign(U[:, :1])
        levels = (np.arange(count) + 0.5) / count
        thresholds = np.array(list(map(np.quantile, U @ rows.T, levels)))
        U, b = np.where(thresholds[:, None] < 0, -U, U), -np.abs(thresholds)
        # A first state x B has no room for b. With every gate closed at the mean, this slope is
        # right there and at the data's edge, so that the first step lands among the data.
        lift = U.T * (1 + b / np.maximum((rows @ U.T).max(axis=0), 1e-12))
        return cls([np.hstack([x, x @ U.T + b]) for x in trials], lift, U, b)

    def hidden(self, model: Model) -> Model:
        """The units are made to follow x exactly, since no teacher will correct them any more."""
        N = len(self.lift)
        A, W, h, own = model.A.copy(), model.W.copy(), model.h.copy(), slice(N, model.n_channels)
        W[own] = self.U @ (W + np.diag(A))[:N]
        A[own], h[own] = 0, self.U @ h[:N] + self.b
        if (C := model.C) is not None:
            C = np.r_[C[:N], self.U @ C[:N], C[model.n_channels :]]
        return super().hidden(replace(model, A=A, W=W, h=h, C=C))
