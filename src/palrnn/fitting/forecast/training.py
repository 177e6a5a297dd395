"""The training of the forecast fit: SOAP on the loss of free runs."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int

from palrnn.data.recording import Recording
from palrnn.fitting.evidence.ascent import Proceed
from palrnn.inference.filter import filter_windows
from palrnn.kernels import forecast as kernel
from palrnn.kernels import soap
from palrnn.model.encoder import Encoder, block_means, running_sums
from palrnn.model.gates import gate_values
from palrnn.model.rounded_gates import Factors
from palrnn.settings.forecast_fit import ForecastFitSettings
from palrnn.support.arrays import Array
from palrnn.support.seeds import generator

Matrix = Float[Array, "row column"]
_BLOCKS, _COMPONENTS, _SAMPLED_ROWS = 32, 24, 10_000
# A component is divided by the root of its variance plus this share of the largest one.
_DAMPING = 0.01
_GATE_SHARPNESS, _LEAK, _RIDGE = 1.5, 0.1, 1e-4
# The horizon grows from its first length over the first third of the updates.
_FIRST_HORIZON, _GROWTH = 3, 1 / 3
_WARM_UP, _UPDATES_BETWEEN_BASES, _EARLY_BASES = 100, 50, (10, 25, 75)
# The work of one step of an update, and the steps that the optimiser costs as much as.
_WORK, _STEPS_OF_OVERHEAD = 4e-6, 80


def trained(
    recording: Recording,
    settings: ForecastFitSettings,
    seed: int,
    proceed: Proceed = lambda work: True,
    start: Factors | None = None,
    shown: Recording | None = None,
) -> Factors | None:
    """The weights and the encoder, with unit noise, or None if no trial outlasts the horizon.

    Training goes on from a `start`, which must have the settings' states. The encoder reads the
    rows that it is `shown`, or else the recording's.
    """
    if not window_starts(recording, settings.horizon).size:
        return None
    rng, N, d = generator("forecast fit", seed), recording.n_channels, settings.states
    shown = shown or recording
    encoder = _first_encoder(shown, settings, rng)
    read = d + recording.n_inputs
    inner, V = _random_gates(settings.gates, read, rng), np.zeros((d, settings.gates + read + 1))
    V[:, settings.gates :][:, :d] = -_LEAK * settings.step * np.eye(d)
    if start:
        inner, V, encoder = start.inner, start.V, _taught(encoder, start, shown)
    weights = [part.astype(np.float32) for part in (inner, V, encoder.inner, encoder.outer)]
    features = np.concatenate([encoder.features(t).astype(np.float32) for t in shown.rows])
    _descend(weights, recording, features, settings, rng, proceed)
    inner, V, *own = (part.astype(float) for part in weights)
    encoder = replace(encoder, inner=own[0], outer=own[1])
    noise = np.ones(d), np.ones(N), np.zeros(d), np.eye(d)
    return Factors(inner[:, :-1], inner[:, -1], V, *noise, encoder=encoder)


def _taught(encoder: Encoder, model: Factors, recording: Recording) -> Encoder:
    """With the outer weights that best give the states of the model's filter."""
    windows = recording.windows(_SAMPLED_ROWS)
    features, states = [], []
    for found, rows in zip(filter_windows(model, windows), windows, strict=True):
        settled = min(encoder.span, len(rows) // 2)
        features.append(encoder.features(rows)[settled:])
        states.append(found.means[settled:])
    sources = np.c_[np.concatenate(features), np.ones(sum(map(len, features)))]
    terms = np.c_[gate_values(sources @ encoder.inner.T), sources]
    gram = terms.T @ terms + _RIDGE * len(terms) * np.eye(terms.shape[1])
    targets = np.clip(np.nan_to_num(np.concatenate(states)), -kernel.FARTHEST, kernel.FARTHEST)
    return replace(encoder, outer=np.linalg.solve(gram, terms.T @ targets).T)


def _random_gates(count: int, read: int, rng: np.random.Generator) -> Matrix:
    weights = rng.normal(0, _GATE_SHARPNESS / np.sqrt(read), (count, read))
    return np.c_[weights, rng.normal(0, 1, count)]


def _first_encoder(
    recording: Recording, settings: ForecastFitSettings, rng: np.random.Generator
) -> Encoder:
    """Its features are the present channels, and principal components of the blocks.

    The observed states start as those channels, and hidden ones as what the components add to them.
    """
    N, d, span = recording.n_channels, settings.states, settings.history
    shares = np.linspace(0, 1, min(_BLOCKS, span) + 1)
    edges = np.rint((len(shares) - 1) * shares + (span - len(shares) + 1) * shares**2)
    every = -(-recording.length // _SAMPLED_ROWS)
    blocks = np.concatenate(
        [
            block_means(running_sums(t, span), edges, np.arange(0, len(t), every))
            for t in recording.rows
        ]
    )
    mean = blocks.mean(axis=0)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(blocks.T)))
    axes *= np.copysign(1, axes[0])  # Libraries differ in the signs that they choose.
    scaled = axes / np.sqrt(variances + _DAMPING * variances[-1])
    axes = np.r_[np.eye(N, len(mean)), scaled.T[::-1][:_COMPONENTS]]
    axes = np.c_[axes, np.r_[np.zeros(N), -axes[N:] @ mean]]
    outer = np.zeros((d, settings.gates + len(axes) + 1))
    outer[:, settings.gates : -1] = np.eye(d, len(axes))
    return Encoder(edges, axes, _random_gates(settings.gates, len(axes), rng), outer, np.ones(d))


def window_starts(recording: Recording, horizon: int) -> Int[Array, " window"]:
    """The rows of the joined trials that hold a value, and have `horizon` more in their trial."""
    usable = [
        np.isfinite(values).any(axis=1) & (np.arange(len(values)) < len(values) - horizon)
        for values in recording.values
    ]
    return np.flatnonzero(np.concatenate(usable))


def _descend(
    weights: list[Matrix],
    recording: Recording,
    features: Float[Array, "row feature"],
    settings: ForecastFitSettings,
    rng: np.random.Generator,
    proceed: Proceed,
) -> None:
    H, rows = settings.horizon, np.concatenate(recording.rows, dtype=np.float32)
    layers = kernel.layer(weights[0], weights[1], H), kernel.layer(weights[2], weights[3], 1)
    work, starts = (
        kernel.room(H, recording.n_channels, settings.states),
        window_starts(recording, H),
    )
    by_lane = [part for layer in layers for part in (layer.by_inner, layer.by_outer)]
    optimisers, units = list(map(_Soap, weights)), (1.0, settings.step, 1.0, 1.0)
    ones, first = np.ones(kernel.LANES, np.float32), min(_FIRST_HORIZON, H)
    for number in range(1, settings.updates + 1):
        horizon = round(first + (H - first) * min(1, number / (_GROWTH * settings.updates)))
        drawn, tie = (
            starts[rng.integers(len(starts), size=kernel.WINDOWS)],
            rng.integers(horizon) + 1,
        )
        kernel.loss_and_gradient(
            *layers, work, rows, features, drawn, horizon, tie, settings.softness
        )
        gradients = [
            unit * (part.reshape(-1, len(ones)) @ ones)
            for unit, part in zip(units, by_lane, strict=True)
        ]
        # Runs of a chaotic model give gradients of any size, so only their direction counts.
        norm = np.sqrt(sum(np.square(part, dtype=float).sum() for part in gradients))
        rate = settings.rate * min(1, number / _WARM_UP) * (1 - (number - 1) / settings.updates)
        for optimiser, unit, gradient in zip(optimisers, units, gradients, strict=True):
            if 0 < norm < np.inf:
                optimiser.update(gradient / np.float32(norm), unit * rate * soap.correction(number))
        if number % _UPDATES_BETWEEN_BASES == 0 or number in _EARLY_BASES:
            for optimiser in optimisers:
                soap.renew_bases(optimiser.state)
            if not proceed(_UPDATES_BETWEEN_BASES * _WORK * (horizon + _STEPS_OF_OVERHEAD)):
                return


class _Soap:
    """Updates one matrix in place."""

    def __init__(self, matrix: Matrix) -> None:
        self.state = soap.first_state(matrix.reshape(1, -1), *matrix.shape)
        self._places = np.arange(matrix.size).reshape(matrix.shape)

    def update(self, gradient: Float[Array, " weight"], size: float) -> None:
        own = {"gradient": gradient[None], "places": self._places, "losses": np.zeros(1)}
        soap.soap_step(**self.state, **own, size=size)
