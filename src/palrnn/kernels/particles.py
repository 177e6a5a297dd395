"""The Rao-Blackwellised particle filter, conditioned on the gates or on their utilities."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from palrnn.kernels import gaussian
from palrnn.kernels.gaussian import Belief, Updates, Weights
from palrnn.kernels.jit import hot_loop, inner
from palrnn.kernels.probit import CERTAIN, LOG_SQRT_2PI, hazard
from palrnn.kernels.simd import aligned_zeros, padded
from palrnn.support.arrays import Array, ByChannel, ByTime, GatePath, Values

ByParticle = Float[Array, " particle"]


class Swarm(NamedTuple):
    beliefs: Float[Array, "2 particle latent+1 padded"]
    columns: Float[Array, "particle update padded"]
    scaled: Float[Array, "particle update padded"]
    conditioned: Belief
    log_weights: ByParticle
    weights: ByParticle
    parents: Int[Array, "transition particle"]
    gates: Bool[Array, "transition particle gate"]
    lineage: Int[Array, " transition"]


class Record(NamedTuple):
    """What a filter reports for each step."""

    increments: Float[Array, "*job time"]
    ess: Float[Array, "*job time"]
    mean: Float[Array, "*job time channel"]
    variance: Float[Array, "*job time channel"]
    gate_probability: Float[Array, "*job transition gate"]
    path: Bool[Array, "*job transition gate"]


def empty_swarm(latent: int, gated: int, channels: int, length: int, particles: int) -> Swarm:
    width = padded(latent)
    return Swarm(
        beliefs=aligned_zeros(2, particles, latent + 1, width),
        columns=aligned_zeros(particles, channels + gated, width),
        scaled=aligned_zeros(particles, channels + gated, width),
        conditioned=aligned_zeros(latent + 1, width),
        log_weights=np.zeros(particles),
        weights=np.zeros(particles),
        parents=np.zeros((length - 1, particles), np.int32),
        gates=np.zeros((length - 1, particles, gated), np.bool_),
        lineage=np.zeros(length - 1, np.int32),
    )


@hot_loop
def run_filter(
    model: Weights,
    window: Values,
    normals: Float[Array, "transition particle gate"],
    uniforms: ByTime,
    utility: bool,
    swarm: Swarm,
    record: Record,
) -> None:
    """Filter one window into a zeroed record, and draw one gate path by the final weights.

    `normals` (L − 1, particles, P) draw the gates; `uniforms` (L) resample, and draw the path.
    """
    particles, last = len(swarm.weights), len(window) - 1
    gaussian.reset_slopes(model)
    for p in range(particles):
        gaussian.copy(swarm.beliefs[0, p], model.initial)
        swarm.log_weights[p] = -math.log(particles)
    for t in range(last + 1):
        beliefs, count = swarm.beliefs[t % 2], 0
        for p in range(particles):
            density, count = _observe(
                model, window[t], beliefs[p], swarm.columns[p], swarm.scaled[p]
            )
            swarm.log_weights[p] += density
        record.increments[t], record.ess[t] = _normalize(swarm.log_weights, swarm.weights)
        _record_moments(beliefs, swarm, count, record.mean[t], record.variance[t])
        if t == last:
            break
        if record.ess[t] < 0.5 * particles:
            resample(swarm.weights, uniforms[t], swarm.parents[t])
            for p in range(particles):
                swarm.weights[p], swarm.log_weights[p] = 1 / particles, -math.log(particles)
        else:
            for p in range(particles):
                swarm.parents[t, p] = p
        for p in range(particles):
            parent, gates = swarm.parents[t, p], swarm.gates[t, p]
            gaussian.copy(swarm.conditioned, beliefs[parent])
            columns, scaled = swarm.columns[parent], swarm.scaled[parent]
            _draw_gates(
                model, swarm.conditioned, columns, scaled, count, normals[t, p], utility, gates
            )
            gaussian.predict(swarm.beliefs[1 - t % 2, p], swarm.conditioned, model, t)
            for j in range(len(gates)):
                record.gate_probability[t, j] += swarm.weights[p] * gates[j]
    _trace_path(swarm, uniforms[last], record.path)


@hot_loop
def resample(weights: ByParticle, uniform: float, parents: Int[Array, " draw"]) -> None:
    """Systematic resampling. The indices stay in range even if the weights sum to less than 1."""
    source, cumulative = 0, weights[0]
    for p in range(len(parents)):
        while cumulative <= (p + uniform) / len(parents) and source < len(weights) - 1:
            source += 1
            cumulative += weights[source]
        parents[p] = source


@inner
def _observe(
    model: Weights, x: ByChannel, belief: Belief, columns: Updates, scaled: Updates
) -> tuple[float, int]:
    mean, log_density, count = belief[len(model.Q)], 0.0, 0
    for n in range(len(x)):
        if not math.isnan(x[n]):
            s2 = gaussian.next_column(belief, columns, scaled, count, n) + model.R[n]
            error, precision = x[n] - mean[n], 1 / s2
            log_density -= 0.5 * (error * error * precision + math.log(s2)) + LOG_SQRT_2PI
            gaussian.condition(mean, columns[count], scaled[count], error * precision, precision)
            count += 1
    return log_density, count


@inner
def _draw_gates(
    model: Weights,
    belief: Belief,
    columns: Updates,
    scaled: Updates,
    count: int,
    normals: Float[Array, " gate"],
    utility: bool,
    gates: Bool[Array, " gate"],
) -> None:
    M, gate_variance = len(model.Q), model.gate_variance[0]
    mean = belief[M]
    for j in range(len(gates)):
        k = model.first_gated + j
        m = mean[k]
        if not utility and m * m > CERTAIN**2 * (belief[k, k] + gate_variance):
            gates[j] = m > 0
        else:
            s = math.sqrt(gaussian.next_column(belief, columns, scaled, count, k) + gate_variance)
            gates[j] = m + s * normals[j] > 0
            if utility:
                shift, shrink = np.float64(normals[j]), 1.0
            else:
                sign = 1.0 if gates[j] else -1.0
                r, r_plus_a = hazard(sign * m / s)
                shift, shrink = sign * r, r * r_plus_a
            gaussian.condition(mean, columns[count], scaled[count], shift / s, shrink / (s * s))
            count += 1
        gaussian.set_slope(model, k, 1.0 if gates[j] else 0.0)
    gaussian.add_outer(belief, scaled, columns, count, M)


@inner
def _normalize(log_weights: ByParticle, weights: ByParticle) -> tuple[float, float]:
    """Normalise both in place; return the log of the old total, and the effective sample size."""
    largest, total, squares = -math.inf, 0.0, 0.0
    for p in range(len(weights)):
        largest = max(largest, log_weights[p])
    for p in range(len(weights)):
        weights[p] = math.exp(log_weights[p] - largest)
        total += weights[p]
    log_total = math.log(total)
    for p in range(len(weights)):
        log_weights[p] -= largest + log_total
        weights[p] /= total
        squares += weights[p] ** 2
    return largest + log_total, 1 / squares


@inner
def _record_moments(
    beliefs: Float[Array, "particle latent+1 padded"],
    swarm: Swarm,
    count: int,
    mean: ByChannel,
    variance: ByChannel,
) -> None:
    M = beliefs.shape[1] - 1
    for n in range(len(mean)):
        for p in range(len(beliefs)):
            mean[n] += swarm.weights[p] * beliefs[p, M, n]
        for p in range(len(beliefs)):
            spread = beliefs[p, n, n] + (beliefs[p, M, n] - mean[n]) ** 2
            for j in range(count):
                spread += swarm.scaled[p, j, n] * swarm.columns[p, j, n]
            variance[n] += swarm.weights[p] * spread


@inner
def _trace_path(swarm: Swarm, uniform: float, path: GatePath) -> None:
    p, cumulative = 0, swarm.weights[0]
    while cumulative <= uniform and p < len(swarm.weights) - 1:
        p += 1
        cumulative += swarm.weights[p]
    for t in range(len(path) - 1, -1, -1):
        for j in range(path.shape[1]):
            path[t, j] = swarm.gates[t, p, j]
        swarm.lineage[t] = p
        p = swarm.parents[t, p]
