"""The probability of counts, given what the Gaussian filter predicts of their states."""

from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float

from palrnn.inference.filter import Filter
from palrnn.model.count_sensor import CountSensor, log_probabilities
from palrnn.model.dynamics import StateSpace
from palrnn.model.sensor import Covariances, Rows, of_summaries
from palrnn.support.arrays import Array, ByTime, Trials, Values
from palrnn.support.seeds import generator

_NEWTON_STEPS, _LONGEST_STEP = 8, 1.5
_DRAWN_VALUES, _FEWEST_PAIRS, _MOST_PAIRS = 400, 8, 64
_BLOCK_VALUES, _WIDER = 1_000_000, 1.1


class Predicted(NamedTuple):
    """A Gaussian over each row's summary, with its noise, given the rows before it."""

    means: Values
    covariances: Covariances

    @classmethod
    def of(cls, model: StateSpace, windows: Trials) -> Self:
        """`windows` are cut from the `rows` of a `Recording`, and here follow one another."""
        sensor, means, covariances = of_summaries(model.sensor), [], []
        for window in windows:
            values, inputs = np.hsplit(window, [sensor.n_observed])
            trial = Filter(model.dynamics, sensor, values, inputs)
            for piece, tape in trial.pieces():
                if tape:  # It holds the beliefs after each row, so the row's updates are undone.
                    used = tape.precisions > 0
                    gains = np.where(used[..., None], tape.gains, 0)
                    mean = tape.means[:-1] - np.vecmat(np.where(used, tape.errors, 0), gains)
                    scaled = gains / np.where(used, tape.precisions, 1)[..., None]
                    cov = tape.covariances[:-1] + gains.mT @ scaled
                    cov -= tape.shocks[:, None, None] * trial.system.init_cov
                else:  # A long gap has no counts to predict.
                    rows = piece.rows.stop - piece.rows.start
                    mean, cov = (np.repeat([part], rows, axis=0) for part in piece.start)
                means.append(mean @ trial.reading.T)
                covariances.append(trial.reading @ cov @ trial.reading.T + np.diag(sensor.noise))
        return cls(np.concatenate(means), np.concatenate(covariances))

    def of_states(self, sensor: CountSensor) -> Self:
        """Without the noise of counting."""
        sizes, axes = np.linalg.eigh(self.covariances - np.diag(sensor.counting_noise))
        return type(self)(self.means, (axes * np.maximum(sizes, 1e-12)[:, None]) @ axes.mT)


def count_evidence(sensor: CountSensor, counts: Values, states: Predicted) -> ByTime:
    """Each row's log probability: the states are integrated out by sampling about their mode.

    The draws are fixed, and have exactly the mean 0 and the covariance I.
    """
    k, pairs = sensor.n_observed, np.clip(_DRAWN_VALUES // counts.shape[1], 1, _MOST_PAIRS)
    half = generator("count evidence").standard_normal((max(pairs, _FEWEST_PAIRS, k), k))
    half = np.linalg.qr(half)[0] * np.sqrt(len(half))
    draws = np.r_[half, -half]
    blocks = np.array_split(np.arange(len(counts)), 1 + len(draws) * counts.size // _BLOCK_VALUES)
    roots = np.linalg.cholesky(states.covariances + 1e-12 * np.eye(k))
    return np.concatenate(
        [_integral(sensor, counts[at], states.means[at], roots[at], draws) for at in blocks]
    )


def _integral(
    sensor: CountSensor,
    counts: Rows,
    means: Values,
    roots: Covariances,
    draws: Float[Array, "draw observed"],
) -> ByTime:
    """The states are the means plus the roots times u, which is standard normal."""
    from scipy.special import logsumexp

    u, identity = np.zeros_like(means), np.eye(means.shape[1])
    for _ in range(_NEWTON_STEPS):
        score, information = sensor.scoring(counts, means + np.matvec(roots, u), 0.0)
        spread = np.linalg.inv(roots.mT @ information @ roots + identity)
        step = np.matvec(spread, np.vecmat(score, roots) - u)
        u += step / np.maximum(1, np.linalg.norm(step, axis=1, keepdims=True) / _LONGEST_STEP)
    widths = np.linalg.cholesky(spread + (_WIDER - 1) * (spread - spread @ spread))
    points = u + np.matvec(widths, draws[:, None])
    rates = sensor.rates(means + np.matvec(roots, points))
    weights = log_probabilities(counts, rates, sensor.dispersion).sum(axis=-1)
    weights += (np.sum(draws**2, axis=1)[:, None] - np.sum(points**2, axis=-1)) / 2
    return logsumexp(weights, axis=0) - np.log(len(draws)) + np.linalg.slogdet(widths)[1]
