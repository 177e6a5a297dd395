"""The linear candidate of the search: a long autoregression, reduced to a few states.

The hidden states are the combinations of earlier rows that matter most to the autoregression's
forecasts. They read no noise of the present row, so that the process noise is that of the channels.
"""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float

from palrnn.data.recording import Recording
from palrnn.inference.autoregression import LinearForecast, lagged_rows, longest_order
from palrnn.inference.held_out import Scorer
from palrnn.inference.origins import Origins
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array

Matrix = Float[Array, "row column"]
_RIDGES = (1e-2, 1e-5, 1e-10)
_HIDDEN = (2, 6, 12, 24)
_NEGLIGIBLE = 1e-12
# Shedding less noise than this would make a hidden state all but equal to a channel.
_LEAST_SHARED = 1e-8
# Each doubling of the order or of the states must lower the error by this share.
_WORTHWHILE = 0.01


def fit_linear(train: Recording, scorer: Scorer) -> Factors:
    """The order and the number of states are chosen on the scorer's forecasts."""

    def cost(model: Factors) -> float:
        crps = scorer.crps(scorer.forecasts(model)).mean()
        return float(crps * model.n_states ** np.log2(1 + _WORTHWHILE))

    regression = _tuned(train, scorer.origins)
    return min(linear_models(train, regression, scorer.origins.horizon), key=cost)


def _tuned(train: Recording, held_out: Origins) -> LinearForecast:
    def error(regression: LinearForecast) -> float:
        errors = regression(held_out.pasts, held_out.inputs) - held_out.truth
        loss = np.nan_to_num(np.mean(errors[np.isfinite(held_out.truth)] ** 2), nan=np.inf)
        return float(loss * regression.order ** np.log2(1 + _WORTHWHILE))

    orders = [2**power for power in range(longest_order(train).bit_length())]
    tried = (LinearForecast(train, order, ridge, lag=1) for order in orders for ridge in _RIDGES)
    return min(tried, key=error)


def linear_models(train: Recording, regression: LinearForecast, horizon: int) -> Iterator[Factors]:
    """The regression with more and more hidden states, until it needs no more."""
    N, width = train.n_channels, train.n_channels + train.n_inputs
    lagged = lagged_rows(train, regression.order)
    following, present = (rows.reshape(len(rows), -1) for rows in (lagged[:, :-1], lagged[:, 1:]))
    inputs, known = present[:, N:width], np.r_[:N, width : present.shape[1]]
    axes = _hidden_axes(regression, present[:, known], horizon)
    for count in dict.fromkeys(min(hidden, axes.shape[1]) for hidden in _HIDDEN):
        reading = np.c_[np.eye(len(known), N), axes[:, :count]]
        before, after = present[:, known] @ reading, following[:, known] @ reading
        yield _with_own_noise(before, inputs, after, N)


def _hidden_axes(regression: LinearForecast, past: Matrix, horizon: int) -> Matrix:
    """Principal components of what the `past` adds to forecasts, beyond its first channels."""
    width, N = regression.weights_by_lag.shape[1:]
    step, cov = regression.weights_by_lag.reshape(-1, N), np.atleast_2d(np.cov(past.T, bias=True))
    reading, gram = step, np.zeros_like(cov)
    for _ in range(max(horizon, regression.order)):
        own = np.r_[reading[:N], reading[width:]]
        gram += own @ own.T
        reading = np.r_[reading[width:], np.zeros((width, N))] + step @ reading[:N]
        if np.abs(reading).max() > 1 / _NEGLIGIBLE:
            break
    beyond = np.eye(len(cov)) - np.eye(len(cov), N) @ np.linalg.lstsq(cov[:N, :N], cov[:N])[0]
    variances, directions = np.linalg.eigh(beyond.T @ cov @ beyond)
    root = directions * np.sqrt(np.maximum(variances, 0))
    sizes, turns = np.linalg.eigh(root.T @ gram @ root)
    kept = np.flatnonzero(sizes > _NEGLIGIBLE * max(sizes[-1], 1))[::-1]
    axes = beyond @ gram @ root @ turns[:, kept] / sizes[kept]
    return axes * np.copysign(1, axes[:1])  # Libraries differ in the signs that they choose.


def _with_own_noise(before: Matrix, inputs: Matrix, after: Matrix, channels: int) -> Factors:
    """Each state has noise of its own, so hidden ones shed what they share with the channels."""
    N, left = channels, _regressed(before, inputs, after)[1]
    cov, shear = np.atleast_2d(np.cov(left.T, bias=True)), np.eye(before.shape[1])
    shear[:N, N:] = -np.linalg.solve(cov[:N, :N] + _LEAST_SHARED * np.eye(N), cov[:N, N:])
    shear[:, N:] /= (before @ shear[:, N:]).std(axis=0)
    before, after = before @ shear, after @ shear
    V, left = _regressed(before, inputs, after)
    Q, gates = left.var(axis=0) + _NEGLIGIBLE, (np.empty((0, V.shape[1] - 1)), np.empty(0))
    cov = np.atleast_2d(np.cov(before.T, bias=True)) + _NEGLIGIBLE * np.eye(len(Q))
    return Factors(*gates, V, Q, Q[:N] / 100, before.mean(axis=0), cov)


def _regressed(before: Matrix, inputs: Matrix, after: Matrix) -> tuple[Matrix, Matrix]:
    """The weights of a step on the states, the inputs and a constant, and what they leave."""
    sources, d = np.c_[before, inputs], before.shape[1]
    V = np.linalg.lstsq(sources - sources.mean(axis=0), after - before)[0].T
    values, vectors = np.linalg.eig(V[:, :d] + np.eye(d))
    if np.abs(values).max() > 1:  # Growth beyond a straight line would soon be absurd.
        excess = values - values / np.maximum(np.abs(values), 1)
        V[:, :d] -= np.real(vectors * excess @ np.linalg.pinv(vectors))
    left = after - before - sources @ V.T
    return np.c_[V, left.mean(axis=0)], left
