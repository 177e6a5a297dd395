"""The model that a fit starts from: gates chosen greedily, and V by regression on rough states."""

import numpy as np
from jaxtyping import Float, Int

from palrnn.data.time_scale import TimeScale
from palrnn.fitting.evidence.rough_states import States
from palrnn.model.gates import gate_values
from palrnn.model.rounded_gates import Factors
from palrnn.settings.evidence_fit import EvidenceFitSettings
from palrnn.support.arrays import Array
from palrnn.support.errors import InputError

_MOST_PAIRS = 4_000
_POOL = 8
_FEW_STATES, _WIDE = 6, 0.2
_RIDGE = 1e-4


def first_guess(
    states: list[States], scale: TimeScale, settings: EvidenceFitSettings, rng: np.random.Generator
) -> tuple[Factors, Float[Array, " state"]]:
    """The factors, and each state's speed: the size of its typical step.

    Any inputs follow the states, as further columns.
    """
    x, change = _pairs(states, rng)
    d = len(scale.noise) + settings.hidden
    change = change[:, :d]
    speed = np.maximum(np.sqrt(np.mean(change**2, axis=0)), 1e-6)
    target = change / speed
    U, b = random_gates(x, _POOL * settings.gates, settings.sharpness, rng)
    gates, linear = gate_values(x @ U.T + b), np.c_[x, np.ones(len(x))]
    kept = _choose(gates, linear, target, settings.gates)
    features = np.c_[gates[:, kept], linear]
    gram = features.T @ features + _RIDGE * len(x) * np.eye(features.shape[1])
    V = np.linalg.solve(gram, features.T @ target).T * speed[:, None]
    misfit = np.mean((change - features @ V.T) ** 2, axis=0)
    N = len(scale.noise)
    R = misfit[:N] / 3 if scale.is_map else scale.noise
    Q = misfit / 3 if scale.is_map else misfit + 0.01 * speed**2
    cov = np.atleast_2d(np.cov(x[:, :d].T)) + 0.01 * np.eye(d)
    return Factors(U[kept], b[kept], V, Q + 1e-10, R + 1e-10, x.mean(axis=0)[:d], cov), speed


def _pairs(states: list[States], rng: np.random.Generator) -> tuple[States, States]:
    """A sample of states, and their steps."""
    x = np.concatenate([part[:-1] for part in states])
    change = np.concatenate([np.diff(part, axis=0) for part in states])
    rows = np.flatnonzero(np.isfinite(change).all(axis=1))
    if len(rows) < 2 * (x.shape[1] + 2):
        raise InputError(
            f"only {len(rows)} pairs of successive rows have every channel, which is too few to "
            "start a fit. Give longer trials, or leave out the channels with most gaps."
        )
    rows = rng.permutation(rows)[:_MOST_PAIRS]
    return x[rows], change[rows]


def random_gates(
    x: States, count: int, sharpness: float, rng: np.random.Generator
) -> tuple[Float[Array, "gate state"], Float[Array, " gate"]]:
    """Gates of many widths, each with its plane through one of the states."""
    U = rng.standard_normal((count, x.shape[1]))
    # Most laws of motion couple few states in a term.
    U *= rng.random(U.shape) ** rng.choice([0, 3], (count, 1))
    U *= sharpness * 2 ** rng.uniform(-2, 1, (count, 1)) / np.linalg.norm(U, axis=1, keepdims=True)
    if x.shape[1] > _FEW_STATES:
        # Random directions would miss products of two states, so half are wide gates on a pair.
        pairs = np.zeros_like(U[: count // 2])
        for _ in range(2):
            places = np.arange(len(pairs)), rng.integers(x.shape[1], size=len(pairs))
            pairs[places] = rng.choice([-_WIDE, _WIDE], len(pairs))
        U[: len(pairs)] = pairs
    through = rng.choice(x, count) * np.minimum(np.linalg.norm(U, axis=1, keepdims=True), 1)
    return U, -np.sum(U * through, axis=1)


def _choose(
    gates: Float[Array, "pair gate"],
    linear: Float[Array, "pair source"],
    target: Float[Array, "pair state"],
    count: int,
) -> Int[Array, " kept"]:
    """Forward selection: each time, the gate that lowers the ridge regression's error most."""
    basis = np.linalg.qr(linear)[0]
    gates = gates - basis @ (basis.T @ gates)
    gram = gates.T @ gates + _RIDGE * len(gates) * np.eye(gates.shape[1])
    cross, kept = gates.T @ target, np.zeros(count, int)
    for n in range(count):
        gains = np.sum(cross**2, axis=1) / np.maximum(np.diag(gram), 1e-12)
        gains[kept[:n]] = -1
        best = kept[n] = np.argmax(gains)
        share = gram[best] / gram[best, best]
        cross, gram = cross - np.outer(share, cross[best]), gram - np.outer(share, gram[best])
    return kept
