"""A Gaussian filter and smoother for either kind of model, written as

    x' = linear x + outer g(inner x + offset) + drive + N(0, Q)        y = loadings x + N(0, I)

g is a rounded gate, or a ReLU with a noisy threshold whose moments are matched. The backward pass
is the modified Bryson–Frazier one, which inverts nothing, so Q may be as small as it likes.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from palrnn.kernels.constants import LOST, OUTLYING, TOLERATED
from palrnn.kernels.jit import inner, kernel
from palrnn.kernels.probit import gated_moments
from palrnn.support.arrays import Array, ByTime, Values

State = Float[Array, " state"]
Square = Float[Array, "state state"]
_SURPRISING = 9.0  # A squared error of prediction, in units of its variance.
_ROWS_TO_SETTLE = 3
_RUNAWAY = 1e4


class System(NamedTuple):
    """`gate_variance` is 0 for rounded gates. A system that `is_linear` trusts every value."""

    linear: Square
    inner: Float[Array, "gate state"]
    outer: Float[Array, "state gate"]
    Q: State
    gate_variance: float
    init_mean: State
    init_cov: Square
    is_linear: bool


class Rows(NamedTuple):
    """A stretch of data, and what the biases and inputs add at each of its steps."""

    values: Values
    loadings: Float[Array, "#time channel first"]
    offsets: Float[Array, "time gate"]
    drives: Float[Array, "time state"]


class Tape(NamedTuple):
    """Beliefs, which end with the prediction of the row after the last, and what made them.

    `arguments` holds the mean and variance of each gate's argument. A value that is missing or left
    out has the precision 0. `shocks` is what a row got of init_cov as further process noise.
    `innovations` holds each value's error and its variance as predicted from the earlier data
    alone, even where the filter later went back.
    """

    means: Float[Array, "time+1 state"]
    covariances: Float[Array, "time+1 state state"]
    jacobians: Float[Array, "time state state"]
    gains: Float[Array, "time channel state"]
    errors: Values
    precisions: Values
    shocks: ByTime
    arguments: Float[Array, "time 2 gate"]
    innovations: Float[Array, "time 2 channel"]


@kernel
def run_forward(
    system: System, rows: Rows, mean: State, cov: Square, tape: Tape, again: bool
) -> None:
    """Filter from a belief about the first row. `again` linearises at the tape's `arguments`.

    An outlier is left out. Where the errors stay large it is the filter that is wrong, so it goes
    back to where they began and follows the data, with as much process noise as that takes.
    """
    (d, P), (L, k) = system.outer.shape, rows.values.shape
    half, by_gate, reads = np.empty((d, d)), np.empty((d, P)), np.empty((P, d))
    slopes, rests, column = np.empty(P), np.empty(P), np.empty(d)
    excess, since = np.zeros(k), np.zeros(k, np.int64)
    t, following_until, unseen = 0, -1, 0
    while t <= L:
        x, S = tape.means[t], tape.covariances[t]
        if t == 0:
            _set(x, S, mean, cov)
        else:
            before, F = tape.covariances[t - 1], tape.jacobians[t - 1]
            if not again:
                np.dot(system.inner, before, reads)
                _find_arguments(system, rows, tape, t - 1, reads)
            _predict_mean(system, rows, tape, t - 1, slopes, rests)
            _scale_columns(by_gate, system.outer, slopes)
            np.dot(by_gate, system.inner, F)
            _add(F, system.linear, 1.0)
            np.dot(F, before, half)
            np.dot(half, F.T, S)
            if system.gate_variance > 0:
                _scale_columns(by_gate, system.outer, rests)
                np.dot(by_gate, system.outer.T, half)
                _add(S, half, 1.0)
            _finish_prediction(system, x, S, F)
        if t == L:
            break
        loadings = rows.loadings[min(t, len(rows.loadings) - 1)]
        following, back_to = system.is_linear or t <= following_until, L
        tape.shocks[t], is_new = 0.0, t == unseen
        unseen += is_new
        if following and not system.is_linear:
            if is_new:  # A shock depends on the row, so the prediction is the one before it.
                for c in range(k):
                    tape.innovations[t, 0, c] = rows.values[t, c] - _dot(loadings[c], x)
                    tape.innovations[t, 1, c] = 1 + _spread(loadings[c], S, column)
            tape.shocks[t] = _shock(system, rows.values[t], loadings, x, S, column)
            if tape.shocks[t] > 0:
                following_until = max(following_until, t + _ROWS_TO_SETTLE)
        for c in range(k):
            error = rows.values[t, c] - _dot(loadings[c], x)
            tape.errors[t, c], tape.precisions[t, c] = error, 0.0
            precision = 1 / (1 + _spread(loadings[c], S, column))
            if is_new and tape.shocks[t] == 0:
                tape.innovations[t, 0, c], tape.innovations[t, 1, c] = error, 1 / precision
            if math.isnan(error):
                continue
            square = error * error * precision
            if following or square < OUTLYING:
                tape.precisions[t, c] = precision
                _condition(x, S, column, error, precision, tape.gains[t, c])
            if following or excess[c] == 0:
                excess[c], since[c] = 0.0, t
            if not following:
                excess[c] = max(0.0, excess[c] + min(square, OUTLYING) - TOLERATED)
            if excess[c] > LOST:
                back_to = min(back_to, since[c])
        if back_to < L:
            t, following_until = back_to, t
            for c in range(k):
                excess[c] = 0.0
        else:
            t += 1


@kernel
def run_backward(system: System, rows: Rows, tape: Tape, score: State, curvature: Square) -> None:
    """Turn the tape's beliefs and arguments into those given all data.

    `score` and `curvature` are the gradient and the negative Hessian of the later data's log
    evidence in the predicted mean. They come for the row after the last, and leave for the first.
    """
    (d, P), (L, k) = system.outer.shape, rows.values.shape
    half, change, reads, column = np.empty((d, d)), np.empty((d, d)), np.empty((P, d)), np.empty(d)
    for t in range(L - 1, -1, -1):
        x, S, F = tape.means[t], tape.covariances[t], tape.jacobians[t]
        np.dot(F.T, curvature, half)
        np.dot(half, F, curvature)
        _symmetrize(curvature)
        _combine(column, score, F)
        np.dot(S, curvature, half)
        np.dot(half, S, change)
        _add(S, change, -1.0)
        for i in range(d):
            score[i] = column[i]
        np.dot(system.inner, S, reads)
        _move(x, S, change, score)
        _find_arguments(system, rows, tape, t, reads)
        loadings = rows.loadings[min(t, len(rows.loadings) - 1)]
        for c in range(k - 1, -1, -1):
            gain, loading, precision = tape.gains[t, c], loadings[c], tape.precisions[t, c]
            if precision > 0:
                pull = tape.errors[t, c] * precision - _dot(gain, score)
                bend = precision + _spread(gain, curvature, column)
                for i in range(len(loading)):
                    if loading[i] != 0:
                        score[i] += pull * loading[i]
                        for j in range(d):
                            curvature[i, j] -= loading[i] * column[j]
                            curvature[j, i] -= loading[i] * column[j]
                        for j in range(len(loading)):
                            curvature[i, j] += bend * loading[i] * loading[j]


@inner
def _find_arguments(
    system: System, rows: Rows, tape: Tape, t: int, reads: Float[Array, "gate state"]
) -> None:
    """`reads` is inner times the covariance."""
    for p in range(len(reads)):
        tape.arguments[t, 0, p] = rows.offsets[t, p] + _dot(system.inner[p], tape.means[t])
        tape.arguments[t, 1, p] = max(_dot(system.inner[p], reads[p]), 0.0)


@inner
def _predict_mean(
    system: System,
    rows: Rows,
    tape: Tape,
    t: int,
    slopes: Float[Array, " gate"],
    rests: Float[Array, " gate"],
) -> None:
    """Each gate is a line through its value at the tape's argument, plus the variance `rests`."""
    x, following = tape.means[t], tape.means[t + 1]
    for i in range(len(x)):
        following[i] = rows.drives[t, i] + _dot(system.linear[i], x)
    for p in range(len(slopes)):
        at, variance = tape.arguments[t, 0, p], tape.arguments[t, 1, p]
        if system.gate_variance > 0:
            value, slopes[p], rest = gated_moments(at, variance, system.gate_variance)[:3]
            rests[p] = max(rest, 0.0)
        else:
            slopes[p] = min(max((at + 1) / 2, 0.0), 1.0)
            value = slopes[p] * (at + 1 - slopes[p])
        value += slopes[p] * (rows.offsets[t, p] + _dot(system.inner[p], x) - at)
        for i in range(len(x)):
            following[i] += system.outer[i, p] * value


@inner
def _finish_prediction(system: System, x: State, S: Square, F: Square) -> None:
    """Add the process noise. A belief that has run away starts afresh, and forgets the past."""
    _symmetrize(S)
    is_near = True
    for i in range(len(x)):
        S[i, i] += system.Q[i]
        square = S[i, i] + (x[i] - system.init_mean[i]) ** 2
        is_near &= square < _RUNAWAY * (1 + system.init_cov[i, i])
    if not (is_near or system.is_linear):
        _set(x, S, system.init_mean, system.init_cov)
        for i in range(len(x)):
            for j in range(len(x)):
                F[i, j] = 0.0


@inner
def _shock(
    system: System,
    values: Float[Array, " channel"],
    loadings: Float[Array, "channel first"],
    x: State,
    S: Square,
    room: State,
) -> float:
    """Add so much of init_cov to S that no value is a surprise, and return that share."""
    share = 0.0
    for c in range(len(values)):
        square = (values[c] - _dot(loadings[c], x)) ** 2
        if square > _SURPRISING * (1 + _spread(loadings[c], S, room)):
            share = max(share, square / (1e-9 + _spread(loadings[c], system.init_cov, room)))
    _add(S, system.init_cov, share)
    return share


@inner
def _condition(
    x: State, S: Square, column: State, error: float, precision: float, gain: State
) -> None:
    for i in range(len(x)):
        gain[i] = column[i] * precision
        x[i] += gain[i] * error
        for j in range(len(x)):
            S[i, j] -= gain[i] * column[j]


@inner
def _move(x: State, S: Square, change: Square, score: State) -> None:
    """By the filtered covariance, which is S + change, times the score."""
    for i in range(len(x)):
        x[i] += _dot(S[i], score) + _dot(change[i], score)


@inner
def _spread(weights: Float[Array, " first"], S: Square, column: State) -> float:
    """wᵀ S w, with S w left in `column`. The weights may be for the first states only."""
    _combine(column, weights, S)
    return max(_dot(weights, column), 0.0)


@inner
def _combine(out: State, weights: Float[Array, " first"], matrix: Square) -> None:
    for j in range(len(out)):
        out[j] = 0.0
    for i in range(len(weights)):
        if weights[i] != 0:
            for j in range(len(out)):
                out[j] += weights[i] * matrix[i, j]


@inner
def _dot(weights: Float[Array, " first"], x: State) -> float:
    total = 0.0
    for i in range(len(weights)):
        total += weights[i] * x[i]
    return total


@inner
def _set(x: State, S: Square, mean: State, cov: Square) -> None:
    for i in range(len(x)):
        x[i] = mean[i]
        for j in range(len(x)):
            S[i, j] = cov[i, j]


@inner
def _add(out: Square, matrix: Square, factor: float) -> None:
    for i in range(len(out)):
        for j in range(len(out)):
            out[i, j] += factor * matrix[i, j]


@inner
def _symmetrize(matrix: Square) -> None:
    for i in range(len(matrix)):
        for j in range(i):
            matrix[j, i] = matrix[i, j]


@inner
def _scale_columns(
    out: Float[Array, "state gate"], matrix: Float[Array, "state gate"], by: Float[Array, " gate"]
) -> None:
    for i in range(len(out)):
        for p in range(len(by)):
            out[i, p] = matrix[i, p] * by[p]
