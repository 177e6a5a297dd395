"""The loss of the forecast fit and its gradient, for WINDOWS windows at once in single precision.

`fitting.forecast.definition` states the loss. The encoder and each step of a run are one kind of
layer, out = outer [g(inner s); s], with sources s that end in a 1. A window is a column, so a layer
is two small matrix products. The forward pass keeps only the sources and the gates' arguments. The
backward pass goes through CHUNK steps at a time, whose terms of the gradient stay in the cache.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from palrnn.kernels.jit import hot_loop, inner
from palrnn.kernels.lane_product import multiply
from palrnn.kernels.lanes import LANES, clip, lanes, root, total, where
from palrnn.kernels.simd import add_product, aligned_zeros, set_product
from palrnn.support.arrays import Array

WINDOWS, CHUNK = 2 * LANES, 8
FARTHEST = 50.0
"""A state is held within this bound, so that a run that escapes still has a finite loss."""
TIE_WEIGHT, TIE_SOFTNESS, LEAST_VARIANCE = 0.5, 0.1, 1e-4
# One more vector in each row spreads the rows over the cache's sets.
_WIDTH = CHUNK * WINDOWS + LANES


class Layer(NamedTuple):
    """The weights, their gradient in each lane, the tape of a pass, and room for one chunk.

    `pulls` is the gradient by the output, and `by_features` that by [g; s]. The arrays that end in
    `_terms` view the same chunk as (row, vector, lane).
    """

    inner: Float[Array, "gate source"]
    outer: Float[Array, "state gate+source"]
    by_inner: Float[Array, "gate source lane"]
    by_outer: Float[Array, "state gate+source lane"]
    sources: Float[Array, "time source window"]
    arguments: Float[Array, "time gate window"]
    values: Float[Array, "gate+source window"]
    features: Float[Array, "gate+source column"]
    by_features: Float[Array, "gate+source column"]
    pulls: Float[Array, "state column"]
    feature_terms: Float[Array, "vector gate+source lane"]
    by_feature_terms: Float[Array, "gate+source vector lane"]
    pull_terms: Float[Array, "state vector lane"]


class Room(NamedTuple):
    """`encoded` holds the encoder's states at the start and the tie, and `by_encoded` the pulls."""

    targets: Float[Array, "time channel window"]
    encoded: Float[Array, "2 state window"]
    by_encoded: Float[Array, "2 state window"]
    by_state: Float[Array, "state window"]


def _zeros(*shape: int) -> Float[Array, "..."]:
    return aligned_zeros(*shape, dtype=np.float32)


def layer(
    inner: Float[Array, "gate source"], outer: Float[Array, "state feature"], steps: int
) -> Layer:
    """It shares the weights, which must be in single precision."""
    (P, s), d = inner.shape, len(outer)
    chunk = _zeros(P + s, _WIDTH), _zeros(P + s, _WIDTH), _zeros(d, _WIDTH)
    features, by_features, pulls = (part.reshape(len(part), -1, LANES) for part in chunk)
    sources = _zeros(steps + 1, s, WINDOWS)
    sources[:, -1] = 1
    gradients = _zeros(P, s, LANES), _zeros(d, P + s, LANES)
    tape = sources, _zeros(steps + 1, P, WINDOWS), _zeros(P + s, WINDOWS)
    terms = features.swapaxes(0, 1), by_features, pulls
    return Layer(inner, outer, *gradients, *tape, *chunk, *terms)


def room(steps: int, channels: int, states: int) -> Room:
    both = _zeros(2, states, WINDOWS), _zeros(2, states, WINDOWS)
    return Room(_zeros(steps + 1, channels, WINDOWS), *both, _zeros(states, WINDOWS))


@hot_loop
def loss_and_gradient(
    step: Layer,
    encoder: Layer,
    work: Room,
    rows: Float[Array, "row channel+input"],
    features: Float[Array, "row feature"],
    starts: Int[Array, " window"],
    horizon: int,
    tie: int,
    softness: float,
) -> float:
    """The loss of runs of `horizon` steps from the rows `starts`, tied to the encoder at `tie`.

    The gradient is left in the layers, and is the sum over their lanes.
    """
    d, N = len(step.outer), work.targets.shape[1]
    seen = _gather(step, encoder, work, rows, features, starts, horizon, tie)
    for n in range(2):
        _forward(encoder, n)
        set_product(work.encoded[n], encoder.outer, encoder.values)
    _copy(step.sources[0, :d], work.encoded[0])
    for t in range(horizon):
        _fill(work.by_state, 0.0)
        _advance(step, t, work.by_state)

    _clear(step)
    _clear(encoder)
    loss, by_x = _tie_loss(step.sources[tie], work), lanes(work.by_state)
    _fill(work.by_state, 0.0)
    weight = 1.0 / max(seen, 1)
    for t in range(horizon, -1, -1):
        x, y = lanes(step.sources[t]), lanes(work.targets[t])
        for w in range(0, WINDOWS, LANES):
            for c in range(N):
                error = where(y[c, w] == y[c, w], x[c, w] - y[c, w], 0.0)
                size = root(error * error + softness**2)
                loss += weight * total(where(y[c, w] == y[c, w], size, 0.0))
                by_x[c, w] += error / size * weight
            if t == tie:
                for i in range(d):
                    by_x[i, w] += lanes(work.by_encoded[0])[i, w]
            for i in range(d if t else 0):  # A state that was held at the bound has no pull.
                by_x[i, w] = where(x[i, w] * x[i, w] < FARTHEST**2, by_x[i, w], 0.0)
        if t == 0:
            break
        slot = (horizon - t) % CHUNK
        _backward(step, t - 1, slot, work.by_state)
        P, at = len(step.inner), slot * WINDOWS
        add_product(work.by_state, step.inner.T[:d], step.by_features[:P, at : at + WINDOWS])
        for i in range(d):
            for w in range(0, WINDOWS, LANES):
                by_x[i, w] += lanes(step.by_features)[P + i, at + w]
        if slot == CHUNK - 1 or t == 1:
            _add_gradient(step, slot + 1)
    _backward(encoder, 0, 0, work.by_state)
    _backward(encoder, 1, 1, work.by_encoded[1])
    _add_gradient(encoder, 2)
    return loss


@hot_loop
def noisy_run(
    step: Layer,
    noise: Float[Array, "draw state window"],
    first: int,
    room: Float[Array, "state window"],
) -> None:
    """Fill in the states of `step.sources` after the first. The draws are used from `first` on."""
    for t in range(len(step.sources) - 1):
        _copy(room, noise[(first + t) % len(noise)])
        _advance(step, t, room)


@inner
def _advance(step: Layer, t: int, change: Float[Array, "state window"]) -> None:
    """The state after t is that at t, plus the layer's output, plus what `change` holds."""
    _forward(step, t)
    x, following = lanes(step.sources[t]), lanes(step.sources[t + 1])
    add_product(change, step.outer, step.values)
    for i in range(len(change)):
        for w in range(0, WINDOWS, LANES):
            following[i, w] = clip(x[i, w] + lanes(change)[i, w], -FARTHEST, FARTHEST)


@inner
def _gather(
    step: Layer,
    encoder: Layer,
    work: Room,
    rows: Float[Array, "row channel+input"],
    features: Float[Array, "row feature"],
    starts: Int[Array, " window"],
    horizon: int,
    tie: int,
) -> int:
    """Lay out the windows' targets, inputs and features, and count the targets that are there."""
    d, N, seen = len(step.outer), work.targets.shape[1], 0
    for w in range(WINDOWS):
        for t in range(horizon + 1):
            for c in range(N):
                work.targets[t, c, w] = value = rows[starts[w] + t, c]
                seen += value == value
            for k in range(rows.shape[1] - N):
                step.sources[t, d + k, w] = rows[starts[w] + t, N + k]
        for f in range(features.shape[1]):
            encoder.sources[0, f, w] = features[starts[w], f]
            encoder.sources[1, f, w] = features[starts[w] + tie, f]
    return seen


@inner
def _forward(layer: Layer, t: int) -> None:
    """Leave [g; s] of the step t in `values`."""
    P, values, arguments = len(layer.inner), lanes(layer.values), lanes(layer.arguments[t])
    set_product(layer.arguments[t], layer.inner, layer.sources[t])
    for p in range(P):
        for w in range(0, WINDOWS, LANES):
            slope = clip(0.5 * arguments[p, w] + 0.5, 0.0, 1.0)
            values[p, w] = slope * (arguments[p, w] + 1.0 - slope)
    _copy(layer.values[P:], layer.sources[t])


@inner
def _backward(layer: Layer, t: int, slot: int, pull: Float[Array, "state window"]) -> None:
    """Put the step t into the chunk, with the gradient by its gates' arguments and its sources."""
    P, at = len(layer.inner), slot * WINDOWS
    _copy(layer.pulls[:, at : at + WINDOWS], pull)
    _copy(layer.features[P:, at : at + WINDOWS], layer.sources[t])
    set_product(layer.by_features[:, at : at + WINDOWS], layer.outer.T, pull)
    arguments, features, by = (
        lanes(layer.arguments[t]),
        lanes(layer.features),
        lanes(layer.by_features),
    )
    for p in range(P):
        for w in range(0, WINDOWS, LANES):
            slope = clip(0.5 * arguments[p, w] + 0.5, 0.0, 1.0)
            features[p, at + w] = slope * (arguments[p, w] + 1.0 - slope)
            by[p, at + w] *= slope


@inner
def _add_gradient(layer: Layer, slots: int) -> None:
    P, n = len(layer.inner), slots * WINDOWS // LANES
    multiply(layer.by_outer, layer.pull_terms[:, :n], layer.feature_terms[:n], True)
    multiply(layer.by_inner, layer.by_feature_terms[:P, :n], layer.feature_terms[:n, P:], True)


@inner
def _tie_loss(x: Float[Array, "source window"], work: Room) -> float:
    """Its gradient by the run's states goes to by_encoded[0], and by the encoder's to [1]."""
    read, loss, weight = work.encoded[1], 0.0, TIE_WEIGHT / work.by_state.size
    for i in range(len(read)):
        mean = variance = by_spread = 0.0
        for w in range(WINDOWS):
            mean += read[i, w] / WINDOWS
        for w in range(WINDOWS):
            variance += (read[i, w] - mean) ** 2 / WINDOWS
        spread = np.sqrt(variance + LEAST_VARIANCE)
        for w in range(WINDOWS):
            error = (x[i, w] - read[i, w]) / spread
            size = np.sqrt(error**2 + TIE_SOFTNESS**2)
            loss += weight * size
            work.by_encoded[0, i, w] = pull = weight * error / (size * spread)
            by_spread -= pull * error
        for w in range(WINDOWS):
            through_spread = by_spread * (read[i, w] - mean) / (WINDOWS * spread)
            work.by_encoded[1, i, w] = through_spread - work.by_encoded[0, i, w]
    return loss


@inner
def _copy(out: Float[Array, "row window"], values: Float[Array, "row window"]) -> None:
    for i in range(len(out)):
        for w in range(0, WINDOWS, LANES):
            lanes(out)[i, w] = lanes(values)[i, w]


@inner
def _fill(out: Float[Array, "row column"], value: float) -> None:
    for i in range(len(out)):
        for w in range(0, out.shape[1], LANES):
            lanes(out)[i, w] = value


@inner
def _clear(layer: Layer) -> None:
    for i in range(len(layer.by_inner)):
        _fill(layer.by_inner[i], 0.0)
    for i in range(len(layer.by_outer)):
        _fill(layer.by_outer[i], 0.0)
