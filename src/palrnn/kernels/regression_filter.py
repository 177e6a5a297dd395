"""The Kalman filter of a linear system that varies in time and has unknown regression effects.

    s′ = blockdiag(J_t, transition) s + [push_t + response_t C terms_t; 0] + N(0, diag Q)

The innovations are linear in the coefficients C, so one pass gives the evidence of every C
(de Jong, 1991). Values are taken one at a time, and NaN is missing. A trial begins at each row
where `is_first` holds, with the covariance `first_cov`.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from palrnn.kernels.jit import kernel
from palrnn.support.arrays import Array

ByValue = Float[Array, "time channel"]
States = Float[Array, "time state"]


class Linear(NamedTuple):
    """The first states have the `jacobians` and `pushes`, and the others the `transition`.

    A value is its `slope` times its channel's state, plus `taps` times the others, plus noise.
    """

    jacobians: Float[Array, "time own own"]
    pushes: Float[Array, "time own"]
    transition: Float[Array, "other other"]
    Q: Float[Array, " state"]
    values: ByValue
    slopes: ByValue
    taps: Float[Array, "channel other"]
    R: Float[Array, " channel"]
    is_first: Bool[Array, " time"]
    first_means: Float[Array, "trial state"]
    first_cov: Float[Array, "state state"]


class Record(NamedTuple):
    """The predictions of the states, and each value's innovation, its precision and its gain."""

    means: States
    covariances: Float[Array, "time state state"]
    errors: ByValue
    precisions: ByValue
    gains: Float[Array, "time channel state"]


def empty_record(rows: int, channels: int, states: int) -> Record:
    shapes = (states,), (states, states), (channels,), (channels,), (channels, states)
    return Record(*(np.zeros((rows, *shape)) for shape in shapes))


@kernel
def run_filter(system: Linear, record: Record) -> float:
    """Fill the record, and return the log evidence at C = 0."""
    n, d, trial, evidence = len(system.Q), system.pushes.shape[1], 0, 0.0
    mean, cov, half = np.zeros(n), np.zeros((n, n)), np.zeros((n, n))
    F, loading, cross = np.zeros((n, n)), np.zeros(n), np.zeros(n)
    for i in range(d, n):
        for j in range(d, n):
            F[i, j] = system.transition[i - d, j - d]
    for t in range(len(system.values)):
        for i in range(n):
            if system.is_first[t]:
                mean[i] = system.first_means[trial, i]
            record.means[t, i] = mean[i]
            for j in range(n):
                if system.is_first[t]:
                    cov[i, j] = system.first_cov[i, j]
                record.covariances[t, i, j] = cov[i, j]
        trial += system.is_first[t]
        for c in range(len(system.R)):
            error, variance = system.values[t, c], system.R[c]
            if math.isnan(error):
                continue
            for i in range(n):
                loading[i] = system.taps[c, i - d] if i >= d else (i == c) * system.slopes[t, c]
            for i in range(n):
                cross[i] = 0
                for j in range(n):
                    cross[i] += cov[i, j] * loading[j]
                error -= loading[i] * mean[i]
                variance += loading[i] * cross[i]
            precision = 1 / variance
            record.errors[t, c], record.precisions[t, c] = error, precision
            evidence -= (error * error * precision + math.log(2 * math.pi * variance)) / 2
            for i in range(n):
                record.gains[t, c, i] = cross[i] * precision
                mean[i] += cross[i] * precision * error
                for j in range(n):
                    cov[i, j] -= cross[i] * cross[j] * precision
        for i in range(d):
            for j in range(d):
                F[i, j] = system.jacobians[t, i, j]
        for i in range(n):
            cross[i] = system.pushes[t, i] if i < d else 0.0
            for j in range(n):
                cross[i] += F[i, j] * mean[j]
                total = 0.0
                for k in range(n):
                    total += F[i, k] * cov[k, j]
                half[i, j] = total
        for i in range(n):
            mean[i] = cross[i]
            for j in range(i + 1):
                total = system.Q[i] if i == j else 0.0
                for k in range(n):
                    total += half[i, k] * F[j, k]
                cov[i, j] = cov[j, i] = total
    return evidence


@kernel
def run_smoother(system: Linear, record: Record, states: States) -> None:
    """The mean of the states given all values, by the adjoint of Bryson and Frazier."""
    n, d = len(system.Q), system.pushes.shape[1]
    adjoint, later = np.zeros(n), np.zeros(n)
    for t in range(len(states) - 1, -1, -1):
        for i in range(n):
            adjoint[i] = 0
            for j in range(0 if i < d else d, d if i < d else n):
                weight = system.jacobians[t, j, i] if i < d else system.transition[j - d, i - d]
                adjoint[i] += weight * later[j]
        for c in range(len(system.R) - 1, -1, -1):
            pull = record.errors[t, c] * record.precisions[t, c]
            for i in range(n):
                pull -= record.gains[t, c, i] * adjoint[i]
            adjoint[c] += pull * system.slopes[t, c]
            for i in range(d, n):
                adjoint[i] += pull * system.taps[c, i - d]
        for i in range(n):
            states[t, i] = record.means[t, i]
            for j in range(n):
                states[t, i] += record.covariances[t, i, j] * adjoint[j]
            later[i] = 0.0 if system.is_first[t] else adjoint[i]


@kernel
def run_effects(
    system: Linear,
    record: Record,
    responses: Float[Array, "time own equation"],
    terms: Float[Array, "time term"],
    shifts: ByValue,
    start: int,
    effects: Float[Array, "state coefficient"],
    rows: Float[Array, "part channel coefficient"],
) -> None:
    """What each coefficient takes off the whitened innovations, from the row `start` on.

    `effects` holds what each adds to the predicted states, and is carried to the next call. The
    last coefficients, one for each channel, add their `shifts` to its values.
    """
    (n, p), d, K = effects.shape, system.pushes.shape[1], terms.shape[1]
    moved = np.zeros((n, p))
    for t in range(start, start + len(rows)):
        if system.is_first[t]:
            effects[:] = 0
        for c in range(len(system.R)):
            row, slope = rows[t - start, c], system.slopes[t, c]
            for j in range(p):
                row[j] = slope * effects[c, j]
            row[p - len(system.R) + c] += shifts[t, c]
            for i in range(d, n):
                tap = system.taps[c, i - d]
                if tap != 0:
                    for j in range(p):
                        row[j] += tap * effects[i, j]
            for i in range(n):
                gain = record.gains[t, c, i]
                for j in range(p):
                    effects[i, j] -= gain * row[j]
            root = math.sqrt(record.precisions[t, c])
            for j in range(p):
                row[j] *= root
        for i in range(n):
            moved[i, p - len(system.R) :] = 0
            for e in range(responses.shape[2]):
                response = responses[t, i, e] if i < d else 0.0
                for k in range(K):
                    moved[i, e * K + k] = response * terms[t, k]
            for k in range(0 if i < d else d, d if i < d else n):
                weight = system.jacobians[t, i, k] if i < d else system.transition[i - d, k - d]
                for j in range(p):
                    moved[i, j] += weight * effects[k, j]
        for i in range(n):
            for j in range(p):
                effects[i, j] = moved[i, j]
