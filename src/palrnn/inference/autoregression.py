"""The linear model that any other has to beat: a vector autoregression."""

from itertools import pairwise

import numpy as np
from jaxtyping import Float

from palrnn.data.gaps import bridged
from palrnn.data.recording import Recording
from palrnn.inference.forecast import RUNAWAY
from palrnn.inference.origins import ComingInputs, Futures, last_rows
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array, Trials, Values

_MOST_STATES = 24
_ROWS_PER_WEIGHT = 20
_MOST_ROWS = 20_000
MOST_WEIGHTS = 400


def autoregression(recording: Recording) -> Factors:
    """By least squares, in a form that the same filter can score on the same windows."""
    trials, N, rows = recording.rows, recording.n_channels, recording.length
    longest = max(map(len, trials))
    order = max(1, min(_MOST_STATES // N, rows // (_ROWS_PER_WEIGHT * N), longest // 2))
    present, past = _lagged(recording, order, slice(1, 2))
    weights = _ridge_regression(present, past, 1e-6)
    d = N * order
    V = np.r_[weights.T, np.eye(d - N, len(weights))] - np.eye(d, len(weights))
    Q = np.r_[np.var(present - past @ weights, axis=0), np.zeros(d - N)] + 1e-12
    cov = np.atleast_2d(np.cov(past[:, :d].T, bias=True))
    no_gates = np.empty((0, len(weights) - 1))
    return Factors(no_gates, np.empty(0), V, Q, Q[:N] / 100, past[:, :d].mean(axis=0), cov)


def longest_order(recording: Recording) -> int:
    """As far as the data allow, and so that the cost does not grow with the channels."""
    width, longest = recording.n_channels + recording.n_inputs, max(map(len, recording.rows))
    return max(1, min(min(MOST_WEIGHTS, recording.length // 4) // width, longest // 2))


class LinearForecast:
    """An autoregression that also reads the inputs of its `order` rows.

    With a `lag` of 0 it reads those of the predicted row too.
    """

    def __init__(self, recording: Recording, order: int, ridge: float, lag: int = 0) -> None:
        self.order, self.ridge, self._channels = order, ridge, (N := recording.n_channels)
        weights = _ridge_regression(*_lagged(recording, order, slice(lag, None)), ridge)
        self._weights = np.insert(weights, [N * order] * lag * recording.n_inputs, 0, axis=0)

    @property
    def weights_by_lag(self) -> Float[Array, "lag channel+input channel"]:
        """On each of the rows before the predicted one, from the latest back."""
        N, order = self._channels, self.order
        own, driven = np.split(self._weights[:-1], [N * order])
        driven = driven.reshape(order + 1, len(driven) // (order + 1), N)[1:]
        return np.concatenate([own.reshape(order, N, N), driven], axis=1)

    def __call__(self, pasts: Trials, inputs: ComingInputs) -> Futures:
        (count, horizon), N, order = inputs.shape[:2], self._channels, self.order
        # Time runs backwards here, as the lags do.
        coming = np.concatenate([np.zeros((count, horizon, N)), inputs], axis=2)
        rows = np.concatenate([last_rows(pasts, order), coming], axis=1)[:, ::-1]
        values, driving = (np.ascontiguousarray(part) for part in np.split(rows, [N], axis=2))
        own, driven, bias = np.split(self._weights, [N * order, len(self._weights) - 1])
        for t in reversed(range(horizon)):
            value = values[:, t + 1 : t + 1 + order].reshape(count, -1) @ own + bias
            value += driving[:, t : t + 1 + order].reshape(count, len(driven)) @ driven
            values[:, t] = np.clip(value, -RUNAWAY, RUNAWAY)
        return values[:, horizon - 1 :: -1]


def lagged_rows(recording: Recording, order: int) -> Float[Array, "row lag column"]:
    """A sample of the rows, each followed by the `order` rows before it. Gaps are bridged."""
    trials = [bridged(trial) for trial in recording.rows if len(trial) > order]
    starts = np.cumsum([0, *map(len, trials)])
    rows = np.concatenate([np.arange(first + order, end) for first, end in pairwise(starts)])
    rows = rows[:: -(-len(rows) // _MOST_ROWS)]
    return np.concatenate(trials)[rows[:, None] - np.arange(order + 1)]


def _lagged(recording: Recording, order: int, input_lags: slice) -> tuple[Values, Values]:
    """Rows, and for each the `order` rows before it, the inputs at `input_lags`, and a 1."""
    N, rows = recording.n_channels, len(lagged := lagged_rows(recording, order))
    parts = lagged[:, 1:, :N], lagged[:, input_lags, N:], np.ones((rows, 1, 1))
    return lagged[:, 0, :N], np.hstack([part.reshape(rows, part[0].size) for part in parts])


def _ridge_regression(present: Values, past: Values, ridge: float) -> Values:
    gram = past.T @ past + ridge * len(past) * np.eye(past.shape[1])
    return np.linalg.solve(gram, past.T @ present)
