"""Lyapunov exponents by QR along an orbit."""

import numpy as np
from jaxtyping import Float

from palrnn.analysis.factored import log_stretches as factored_stretches
from palrnn.analysis.runs import Orbit
from palrnn.kernels.rollout import log_stretches
from palrnn.model.model import Model
from palrnn.support.arrays import Array
from palrnn.support.errors import InputError
from palrnn.support.seeds import generator

Growth = Float[Array, "time exponent"]


def stretches(model: Model, orbit: Orbit, count: int | None) -> Growth:
    """Each step's log growth (steps, count) of the leading perturbations.

    On a stochastic orbit these follow its sampled gates: how fast two orbits part under one noise.
    """
    states = model.factors.n_states if model.factors else model.n_latent
    count = min(count or int(np.clip(model.n_channels, 3, 20)), states)
    if orbit.diverged:
        return np.full((len(orbit.values), count), np.nan)
    if model.factors:
        return factored_stretches(model.factors, orbit.gates, count)
    # A generic frame, since coordinate axes can lie in an invariant subspace.
    frame = np.linalg.qr(generator("frame").standard_normal((count, model.n_latent)).T)[0]
    columns = np.ascontiguousarray(model.W.T)
    return log_stretches(model.A, columns, orbit.gates, np.ascontiguousarray(frame.T))


def exponents(log_growth: Growth, dt: float | None) -> Float[Array, " exponent"]:
    """Descending, per unit time, or per step if `dt` is None."""
    if dt is not None and not 0 < dt < np.inf:
        raise InputError(f"dt must be positive and finite, not {dt}")
    return -np.sort(-log_growth.mean(axis=0)) / (dt or 1.0)
