"""A model of a train of pulses, built from its mean beat: a limit cycle, and a wandering baseline.

Two hidden states go round a circle once in a beat. They hurry through the pulse and linger between
pulses, so that their noise varies the interval and leaves the pulse's shape alone.
"""

from dataclasses import replace

import numpy as np
from jaxtyping import Float
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from palrnn.fitting.evidence.finish import ready_to_run, with_typical_start
from palrnn.fitting.pulses.beats import Beats, at_phases
from palrnn.model.gates import gate_values
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array, ByChannel, ByTime

# Each ring of gates: their number, their planes' distance from the centre, and their sharpness.
_RINGS = ((56, 0.5, 9.0), (16, 0.9, 2.0), (12, 0.0, 3.0))
_POINTS = 720
_SLOWEST = 0.6  # Of the mean speed, before the pulse's own is added.
_PULL = 30.0  # Radial errors shrink by e to this power in a beat.
_MOST_PULL = 0.3
# The radii at which the map is fitted, with their weights.
_RADII = {1.0: 1.0, 0.95: 0.3, 1.05: 0.3, 0.85: 0.05, 1.15: 0.05, 0.5: 0.01, 1.6: 0.01, 3.0: 0.003}
_MOST_WIDTH = 0.03
_SMOOTHNESS = 20  # The baseline keeps its speed for a beat over this.
Plane = Float[Array, "point 2"]
Weights = Float[Array, "column feature"]


def pulse_model(beats: Beats, noise: ByChannel) -> Factors:
    """The states are the channels, their baselines, the baselines' speeds, and the circle's two."""
    N, phases = len(noise), np.arange(_POINTS + 1) / _POINTS
    angles, (U, b) = _angles(beats, phases), _gates()
    shown, moving, kick = _cycle(beats, phases, angles)
    level, slow, fast, wander = _baseline(beats, noise)
    P, d, one, none = len(b), 3 * N + 2, np.eye(N), np.zeros((N, N))
    V = np.zeros((d, P + d + 1))
    V[np.ix_(np.r_[:N, -2:0], np.r_[:P, -3:0])] = np.r_[shown, moving]
    V[:-2, P:-3] = np.block([[none, one, none], [none, slow * one, one], [none, none, fast * one]])
    V[:-2, P:-3] -= np.eye(3 * N)
    V[:N, -1] += level
    Q = np.r_[noise / 2, wander, wander, kick, kick]
    on_cycle = np.c_[level + at_phases(beats.shape, phases), np.zeros((len(phases), 2 * N))]
    states = np.c_[on_cycle, _on_circle(angles)]
    rest = np.r_[np.tile(beats.residuals.var(axis=0), 2), wander / (1 - fast**2), 0, 0]
    law = states.mean(axis=0), np.cov(states.T) + np.diag(rest)
    factors = Factors(np.c_[np.zeros((P, 3 * N)), U], b, V, Q, noise, *law)
    # The twin must hold off the circle too.
    around = np.concatenate([states * np.r_[np.ones(3 * N), r, r] for r in (0.5, 1, 1.5)])
    factors = ready_to_run(factors, around)
    return with_typical_start(replace(factors, starts=states[: -1 : _POINTS // 4]))


def _cycle(beats: Beats, phases: ByTime, angles: ByTime) -> tuple[Weights, Weights, float]:
    """The weights that give the channels and the circle's step, and the circle's process noise."""
    later, pull = phases + 1 / beats.mean_interval, min(_PULL / beats.period, _MOST_PULL)
    turn = (np.interp(later % 1, phases, angles) - angles) % (2 * np.pi)
    radii = np.repeat(list(_RADII), len(phases))[:, None]
    weights = np.repeat(list(_RADII.values()), len(phases))[:, None]

    def tiled(values: Float[Array, "phase column"]) -> Float[Array, "point column"]:
        return np.tile(values, (len(_RADII), 1))

    here, (U, b) = radii * tiled(_on_circle(angles)), _gates()
    features = np.c_[gate_values(here @ U.T + b), here, np.ones(len(here))]
    there = (radii + pull * (1 - radii)) * tiled(_on_circle(angles + turn))
    # An error of speed matters most where the motion is slow.
    moving = _fitted(features, there - here, weights * tiled(turn.min() / turn[:, None]))
    shown = _fitted(features, tiled(at_phases(beats.shape, later)), weights)
    kick = beats.intervals.var() / (beats.period * np.mean(turn**-2.0))
    return shown, moving, float(min(kick, 2 * pull * _MOST_WIDTH**2)) + 1e-10


def _angles(beats: Beats, phases: ByTime) -> ByTime:
    """The angle at each phase. It grows fast where the beat bends, which evens out its detail."""
    shape = at_phases(beats.shape, phases[:-1])
    bend = np.linalg.norm(np.roll(shape, 1, 0) - 2 * shape + np.roll(shape, -1, 0), axis=1)
    bend = maximum_filter1d(np.sqrt(bend), _POINTS // 30, mode="wrap")
    speed = gaussian_filter1d(bend, _POINTS / 40, mode="wrap") + 1e-12
    speed = speed / speed.mean() + _SLOWEST
    return 2 * np.pi * np.r_[0, np.cumsum(speed)] / speed.sum()


def _on_circle(angles: ByTime) -> Plane:
    return np.c_[np.cos(angles), np.sin(angles)]


def _gates() -> tuple[Plane, Float[Array, " gate"]]:
    U = [steep * _on_circle(2 * np.pi * np.arange(count) / count) for count, _, steep in _RINGS]
    b = [np.full(count, -steep * distance) for count, distance, steep in _RINGS]
    return np.concatenate(U), np.concatenate(b)


def _fitted(
    features: Float[Array, "point feature"],
    wanted: Float[Array, "point column"],
    weights: Float[Array, "point 1"],
) -> Weights:
    weighted = features * weights
    gram = weighted.T @ weighted + 1e-4 * np.eye(features.shape[1])
    return np.linalg.solve(gram, weighted.T @ (wanted * weights)).T


def _baseline(beats: Beats, noise: ByChannel) -> tuple[ByChannel, ByChannel, float, ByChannel]:
    """What the beats leave, as an AR(2) process: its level, its two poles and its process noise."""
    level, lag = beats.residuals.mean(axis=0), round(beats.period / 2)
    rest = beats.residuals - level
    variance = np.maximum(rest.var(axis=0) - noise, 1e-8)
    kept = np.clip(np.mean(rest[lag:] * rest[:-lag], axis=0) / variance, 0.05, 0.999)
    slow, fast = kept ** (1 / lag), float(np.exp(-_SMOOTHNESS / beats.period))
    gain = (1 + slow * fast) / ((1 - slow**2) * (1 - fast**2) * (1 - slow * fast))
    return level, slow, fast, variance / gain
