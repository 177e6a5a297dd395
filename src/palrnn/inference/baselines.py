"""What simple predictors score on the same rows: an autoregression, and the last value seen.

The autoregression that scores one half of a recording is fitted to the other half.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from palrnn.data.recording import Recording
from palrnn.data.splits import split_in_time
from palrnn.data.windows import Windows, choose_length
from palrnn.inference.autoregression import autoregression
from palrnn.inference.filter import filter_windows
from palrnn.inference.lane_evidence import lane_evidence
from palrnn.model.dynamics import StateSpace
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array, WindowStack

_MOST_CHANNELS, _MOST_ROWS, _FEWEST_ROWS = 64, 50_000, 20
_SCORED_ROWS, _USUAL_LATENT = 12_000, 32
_SHORTEST_HISTORY, _LONGEST_HISTORY = 200, 2_000
_MOST_ORIGINS = 50
_RUNAWAY = 1e3


@dataclass(frozen=True)
class Prediction:
    """Mean squared errors of predictions `horizon` steps ahead, in training variances.

    They include the noise of the predicted value. Each standard error is over windows of the data.

    Attributes:
        horizon: The number of steps ahead.
        model: The error of the noise-free model, run on from the filtered state.
        model_se: Its standard error.
        linear: The error of an autoregression that was fitted to the other half of the data.
        linear_se: Its standard error.
        persistence: The error of predicting that nothing changes.
        persistence_se: Its standard error.
    """

    horizon: int
    model: float
    model_se: float
    linear: float
    linear_se: float
    persistence: float
    persistence_se: float


def linear_evidence(recording: Recording, tiles: WindowStack) -> Float[Array, " window"]:
    """Per step, in model units, or NaN if the data are too few or the channels too many."""
    parts = [lane_evidence(*pair) for pair in _crossed(recording, tiles)]
    return np.concatenate(parts) / tiles.shape[1] if parts else np.full(len(tiles), np.nan)


def prediction_errors(model: StateSpace, recording: Recording, horizon: int) -> Prediction:
    trials, scale = recording.rows, recording.scale
    history = int(np.clip(4 * scale.period, _SHORTEST_HISTORY, scale.rows(_LONGEST_HISTORY)))
    length, N = choose_length(trials, history + horizon), recording.n_channels
    if length <= horizon:
        return Prediction(horizon, *[np.nan] * 6)
    rows = _SCORED_ROWS * min(1, (_USUAL_LATENT / model.dynamics.n_states) ** 3)
    tiles = Windows(trials, length).tile(max(2, int(scale.oversampling * rows / length)))
    # The first half of each history lets the filter find the state.
    origins = np.unique(
        np.linspace((length - horizon) // 2, length - horizon - 1, _MOST_ORIGINS, dtype=int)
    )
    truth = tiles[:, origins + horizon, :N]
    linear = [_ahead(*pair, origins, horizon) for pair in _crossed(recording, tiles)]
    guesses = (
        _ahead(model, tiles, origins, horizon),
        np.concatenate(linear) if linear else np.full_like(truth, np.nan),
        tiles[:, origins, :N],
    )
    scores = []
    for guess in guesses:
        by_window = np.ma.masked_invalid((guess - truth) ** 2).mean(axis=(1, 2)).compressed()
        count = len(by_window)
        scores += [float(by_window.mean()) if count else np.nan]
        scores += [float(by_window.std(ddof=1) / np.sqrt(count)) if count > 1 else np.nan]
    return Prediction(horizon, *scores)


def _crossed(recording: Recording, tiles: WindowStack) -> list[tuple[Factors, WindowStack]]:
    """The earlier and the later tiles, each with the autoregression of the other half."""
    halves = split_in_time(recording.rows, 0.5)
    is_small = min(max(map(len, half), default=0) for half in halves) < _FEWEST_ROWS
    if is_small or recording.n_channels > _MOST_CHANNELS or len(tiles) < 2:
        return []
    fitted = [autoregression(recording.with_rows(half).first(_MOST_ROWS)) for half in halves[::-1]]
    return list(zip(fitted, np.array_split(tiles, 2), strict=True))


def _ahead(
    model: StateSpace, tiles: WindowStack, origins: Float[Array, " origin"], horizon: int
) -> Float[Array, "window origin channel"]:
    N = model.sensor.n_observed
    x = np.array([part.means[origins] for part in filter_windows(model, tiles)])
    for step in range(horizon):
        # A run that escapes must spoil the score, and not drop out of it.
        x = np.clip(np.nan_to_num(x, nan=_RUNAWAY), -_RUNAWAY, _RUNAWAY)
        x = model.dynamics.step(x, tiles[:, origins + step, N:])
    return x[..., :N]
