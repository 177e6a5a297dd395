"""Free runs, exponents and fixed points of a factored model's twin, in its own few states.

A gate's level is how many of its ReLUs are open, so the levels name the twin's linear region.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Shaped, UInt8

from palrnn.kernels.factored import run, stretch
from palrnn.kernels.lanes import whole_lanes
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array
from palrnn.support.errors import InputError
from palrnn.support.seeds import generator

_NEWTON_STEPS = 40
_FARTHEST = 1e9
_SETTLING_STEPS = 1_000
_NEAR_THE_DATA = 30.0  # Standard deviations.


@dataclass(frozen=True, eq=False)
class FreeRun:
    """The states after the start, NaN once diverged, and the levels that led to each."""

    states: Float[Array, "time state"]
    levels: UInt8[Array, "time gate"]

    @property
    def diverged(self) -> bool:
        return bool(np.isnan(self.states[-1, 0]))


def free_run(
    factors: Factors,
    start: Float[Array, " state"],
    steps: int,
    rng: np.random.Generator | None = None,
    inputs: Float[Array, "time input"] | None = None,
) -> FreeRun:
    """With `rng` the run has process noise. It never has observation noise."""
    d, K = factors.n_states, factors.n_inputs
    inputs = np.empty((steps, 0)) if inputs is None else np.array(inputs, float, order="C")
    if np.shape(start) != (d,) or inputs.shape != (steps, K):
        raise InputError(f"a run needs a start of {d} values, and {K} inputs for each step")
    states = np.zeros((steps, d))
    if rng is not None:
        rng.standard_normal(out=states)
        states *= np.sqrt(factors.Q)
    inner, outer = _pad_gates(factors.inner.T), _pad_gates(factors.outer)
    sources, values = np.r_[start, np.zeros(K), 1.0], np.empty(outer.shape[1])
    levels = np.zeros((steps, outer.shape[1]), np.uint8)
    weights = inner, outer, factors.linear, factors.pieces
    states[run(*weights, sources, inputs, values, states, levels) :] = np.nan
    return FreeRun(states, levels[:, : factors.n_gates])


def log_stretches(
    factors: Factors, levels: UInt8[Array, "time gate"], count: int | None = None
) -> Float[Array, "time exponent"]:
    """Each step's log growth of the leading `count` perturbations, or of all."""
    d = factors.n_states
    # A generic frame, since coordinate axes can lie in an invariant subspace.
    frame = np.linalg.qr(generator("frame").standard_normal((min(count or d, d), d)).T)[0].T.copy()
    inner, outer = _pad_gates(factors.inner.T), _pad_gates(factors.outer / factors.pieces)
    room, lengths = (np.empty(outer.shape[1]), np.empty(d)), np.empty((len(levels), len(frame)))
    stretch(inner, outer, factors.linear, _pad_gates(levels), frame, *room, lengths)
    return np.log(lengths, out=lengths)


def lyapunov_exponents(
    factors: Factors, orbit: FreeRun, count: int | None = None, burn_in: int = 0
) -> Float[Array, " exponent"]:
    """Per step and descending, or NaN if the run diverged."""
    growth = log_stretches(factors, orbit.levels, count)[burn_in:].mean(axis=0)
    return np.full_like(growth, np.nan) if orbit.diverged else -np.sort(-growth)


def settled_states(factors: Factors, count: int = 4) -> Float[Array, "start state"]:
    """Ends of free runs from draws of the first state: up to `count`, of those that move most."""
    law, rng = (factors.init_mean, factors.init_cov), generator("settled states")
    ends, spreads = [], []
    for start in rng.multivariate_normal(*law, 16 * count, check_valid="ignore"):
        late = free_run(factors, start, 2 * _SETTLING_STEPS).states[_SETTLING_STEPS:]
        if np.abs(late[:, : factors.n_channels]).max() < _NEAR_THE_DATA:
            ends.append(late[-1])
            spreads.append(late[:, : factors.n_channels].std(axis=0).sum())
    return np.array(ends)[np.argsort(spreads)[::-1][:count]]


def fixed_states(
    factors: Factors,
    starts: Float[Array, "start state"],
    inputs: Float[Array, " input"] | None = None,
) -> Float[Array, "point state"]:
    """The isolated fixed points that Newton's method reaches from `starts`. It can miss some.

    The twin is affine within a region, so a step that stays in its region has hit the point.
    """
    d, x, found = factors.n_states, np.array(starts, float), []
    for _ in range(_NEWTON_STEPS):
        u = None if inputs is None else np.tile(inputs, (len(x), 1))
        slopes = factors.slopes(x, u, twin=True)
        matrices, change = np.eye(d) - factors.jacobian_for(slopes), factors.step(x, u, True) - x
        regular = np.linalg.slogdet(matrices)[0] != 0
        x, slopes, u = x[regular], slopes[regular], None if u is None else u[regular]
        x = x + np.linalg.solve(matrices[regular], change[regular][..., None])[..., 0]
        near = np.abs(x).max(axis=1) < _FARTHEST
        residuals = np.abs(factors.step(x, u, twin=True) - x).max(axis=1)
        stayed = (factors.slopes(x, u, twin=True) == slopes).all(axis=1)
        arrived = stayed | (residuals < 1e-13)  # A point may lie on a boundary.
        found.append(x[near & arrived])
        x = _distinct(x[near & ~arrived])
        if not len(x):
            break
    return _distinct(np.concatenate(found))


def _distinct(points: Float[Array, "point state"]) -> Float[Array, "kept state"]:
    return points[np.sort(np.unique(points.round(7) + 0.0, axis=0, return_index=True)[1])]


def _pad_gates(array: Shaped[Array, "*row gate"]) -> Shaped[Array, "*row padded"]:
    extra = whole_lanes(array.shape[-1]) - array.shape[-1]
    padded = np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, extra)]) if extra else array
    return np.require(padded, requirements=["C", "W"])
