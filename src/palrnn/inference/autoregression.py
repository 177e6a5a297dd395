"""The linear model that any other has to beat: a vector autoregression."""

import numpy as np

from palrnn.data.gaps import bridged
from palrnn.data.recording import Recording
from palrnn.model.embedding import Embedding
from palrnn.model.rounded_gates import Factors

_MOST_STATES = 24
_ROWS_PER_WEIGHT = 20
_MOST_ROWS = 20_000


def autoregression(recording: Recording) -> Factors:
    """By least squares, in a form that the same filter can score on the same windows."""
    trials, N, rows = recording.rows, recording.n_channels, recording.length
    width = N + recording.n_inputs
    longest = max(map(len, trials))
    order = max(1, min(_MOST_STATES // N, rows // (_ROWS_PER_WEIGHT * N), longest // 2))
    lagged = np.concatenate(Embedding(order + 1).apply([bridged(trial) for trial in trials]))
    lagged = lagged[:: -(-len(lagged) // _MOST_ROWS)]
    lagged = lagged.reshape(len(lagged), order + 1, width)
    present, before = lagged[:, 0, :N], lagged[:, 1:, :N].reshape(len(lagged), -1)
    past = np.c_[before, lagged[:, 1, N:], np.ones(len(lagged))]
    gram = past.T @ past + 1e-6 * len(past) * np.eye(past.shape[1])
    weights = np.linalg.solve(gram, past.T @ present)
    d = N * order
    V = np.r_[weights.T, np.eye(d - N, len(weights))] - np.eye(d, len(weights))
    Q = np.r_[np.var(present - past @ weights, axis=0), np.zeros(d - N)] + 1e-12
    cov = np.atleast_2d(np.cov(past[:, :d].T, bias=True))
    no_gates = np.empty((0, len(weights) - 1))
    return Factors(no_gates, np.empty(0), V, Q, Q[:N] / 100, past[:, :d].mean(axis=0), cov)
