"""What simple predictors score on the same rows: the last value, an autoregression, analogues.

A `Baseline` learns only from rows before those that it forecasts. For the evidence and the error
at one lead, the autoregression that scores one half of a recording is fitted to the other half.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Self

import numpy as np
from jaxtyping import Float

from palrnn.data.gaps import bridged
from palrnn.data.recording import Recording
from palrnn.data.splits import split_in_time
from palrnn.data.windows import Windows, choose_length
from palrnn.inference.analogues import Analogues
from palrnn.inference.autoregression import (
    MOST_WEIGHTS,
    LinearForecast,
    autoregression,
    longest_order,
)
from palrnn.inference.filter import filter_windows
from palrnn.inference.forecast import Scores, score_ensemble
from palrnn.inference.lane_evidence import lane_evidence
from palrnn.inference.origins import ComingInputs, Futures, Origins, before, cuts_in_time
from palrnn.model.dynamics import StateSpace
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array, Trials, WindowStack
from palrnn.support.errors import InputError
from palrnn.support.progress import progress

_MOST_CHANNELS, _MOST_ROWS, _FEWEST_ROWS = 64, 50_000, 20
_SCORED_ROWS, _USUAL_LATENT = 12_000, 32
_SHORTEST_HISTORY, _LONGEST_HISTORY = 200, 2_000
_MOST_ORIGINS = 50
_RUNAWAY = 1e3
# A baseline's settings are chosen by this many forecasts, in about this share of its rows.
_TRIED_ORIGINS, _VALIDATION = 100, 0.25
_MOST_COMPONENTS = 12  # This keeps a baseline's cost from growing with the channels.
_WINDOWS = (0.25, 0.5, 1, 2, 4)  # In periods, for analogues.

Predictor = Callable[[Trials, ComingInputs], Futures]
"""The expected rows after each past, given the inputs of those rows."""
Candidates = Iterable[tuple[str, Callable[[Recording], Predictor]]]
"""Settings in words, each with a function that learns from a recording."""


@dataclass(frozen=True, eq=False)
class Baseline:
    """A simple forecaster. Its ensemble is its prediction ± its `validation_errors`."""

    settings: str
    learn: Callable[[Recording], Predictor]
    predict: Predictor
    validation_errors: Futures

    @classmethod
    def best_of(cls, candidates: Candidates, recording: Recording, horizon: int) -> Self:
        """The one that best forecasts the end of `recording` from its start, refitted to all."""
        start, origins = validation_part(recording, horizon)
        tried, best = list(candidates), None
        with progress("Tuning a baseline", len(tried)) as advance:
            for settings, learn in tried:
                errors = origins.truth - learn(start)(origins.pasts, origins.inputs)
                loss = np.nan_to_num(np.mean(errors[np.isfinite(origins.truth)] ** 2), nan=np.inf)
                if best is None or loss < best[0]:
                    best = loss, settings, learn, errors
                advance(1)
        assert best
        return cls(best[1], best[2], best[2](recording), best[3])

    def scores(self, origins: Origins, members: int, level: float) -> list[Scores]:
        sizes = np.sort(np.abs(self.validation_errors), axis=0)  # Missing ones come last.
        shares = (np.arange(half := -(-members // 2)) + 0.5) / half
        ranks = (shares[:, None, None] * np.isfinite(sizes).sum(axis=0)).astype(int)
        # Where no error is known, it is taken to be the spread of the data.
        sizes = np.nan_to_num(np.take_along_axis(sizes, ranks, axis=0), nan=1.0)
        pairs = zip(self.predict(origins.pasts, origins.inputs), origins.truth, strict=True)
        return [score_ensemble(mean + np.r_[sizes, -sizes], truth, level) for mean, truth in pairs]


def validation_part(recording: Recording, horizon: int) -> tuple[Recording, Origins]:
    """The start of the recording, and origins in the rest. Each part holds a whole forecast."""
    for share in (_VALIDATION, 2 * _VALIDATION):
        cuts = cuts_in_time(recording.rows, share)
        origins = Origins.after(recording, cuts, horizon, _TRIED_ORIGINS)
        start = before(recording, cuts)
        if len(origins) > 1 and any(cuts) and len(Analogues(start, horizon, 1, 1)):
            return start, origins
    raise InputError(
        f"the {recording.length:,} rows before the tested part are too few, or in too short "
        f"trials, to learn forecasts of {horizon:,} rows from. Choose a shorter --horizon."
    )


def persistence(recording: Recording, horizon: int) -> Candidates:
    def predict(pasts: Trials, inputs: ComingInputs) -> Futures:
        last = [bridged(past[-_LONGEST_HISTORY:])[-1:, : recording.n_channels] for past in pasts]
        return np.repeat(last, horizon, axis=1)

    return [("the last value", lambda _: predict)]


def linear(recording: Recording, horizon: int) -> Candidates:
    most = longest_order(validation_part(recording, horizon)[0])
    orders = [2**power for power in range(most.bit_length())]
    for order, ridge in product(orders, (1e-2, 1e-5, 1e-10)):
        learn = partial(LinearForecast, order=order, ridge=ridge)
        yield f"order {order}, ridge {ridge:g}", learn


def analogues(recording: Recording, horizon: int) -> Candidates:
    start, period = validation_part(recording, horizon)[0], recording.scale.period
    windows = {1, 2, 4, *(max(1, round(share * period)) for share in _WINDOWS)}
    usable = [
        w for w in sorted(windows) if len(Origins.after(start, [w] * len(start.rows), horizon, 1))
    ]
    for window, count in product(usable, (64, 16, 4, 2)):
        learn = partial(Analogues, horizon=horizon, window=window, neighbours=count)
        yield f"window {window}, {count} neighbours", learn


def tuned(
    candidates: Callable[[Recording, int], Candidates], recording: Recording, horizon: int
) -> Baseline:
    """Many channels are forecast through their leading principal components."""
    if (N := recording.n_channels) <= _MOST_COMPONENTS or candidates is persistence:
        return Baseline.best_of(candidates(recording, horizon), recording, horizon)
    values = bridged(np.concatenate(recording.values))
    sample = values[:: -(-len(values) // _LONGEST_HISTORY)]
    axes = np.linalg.svd(sample, full_matrices=False)[2][:_MOST_COMPONENTS].T

    def reduced(trials: Trials) -> Trials:
        return [np.c_[bridged(rows[:, :N]) @ axes, rows[:, N:]] for rows in trials]

    components = recording.with_rows(reduced(recording.rows))
    found = Baseline.best_of(candidates(components, horizon), components, horizon)
    start, origins = validation_part(recording, horizon)

    reach = max(MOST_WEIGHTS, round(_WINDOWS[-1] * components.scale.period))

    def expanded(predict: Predictor) -> Predictor:
        return lambda pasts, inputs: predict(reduced([p[-reach:] for p in pasts]), inputs) @ axes.T

    tried = expanded(found.learn(start.with_rows(reduced(start.rows))))
    errors = origins.truth - tried(origins.pasts, origins.inputs)
    settings = f"{found.settings}, on {axes.shape[1]} components"
    return Baseline(settings, found.learn, expanded(found.predict), errors)


BASELINES = {"persistence": persistence, "linear": linear, "analogues": analogues}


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
    parts = [lane_evidence(*pair) for pair in crossed(recording, tiles)]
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
    linear = [_ahead(*pair, origins, horizon) for pair in crossed(recording, tiles)]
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


def crossed(recording: Recording, tiles: WindowStack) -> list[tuple[Factors, WindowStack]]:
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
    found, added = filter_windows(model, tiles), np.zeros(N)
    x = np.array([part.means[origins] for part in found])
    if own := model.sensor.disturbance:
        states = np.array([part.disturbances[origins] for part in found])
        added = own.added(states @ np.linalg.matrix_power(own.transition, horizon).T)
    for step in range(horizon):
        # A run that escapes must spoil the score, and not drop out of it.
        x = np.clip(np.nan_to_num(x, nan=_RUNAWAY), -_RUNAWAY, _RUNAWAY)
        x = model.dynamics.step(x, tiles[:, origins + step, N:])
    return x[..., :N] + added
