"""The almost-linear RNN that runs exactly as a factored model with piecewise-linear gates.

Its units are the d states and then, gate by gate, the gate's argument less each of its thresholds.
Those units are an affine function of the states, z = L x + offset, so W has rank d.
A gated unit holds the argument of the coming step, so with inputs the twin's C weighs those of this
row and then those of the next.
"""

from typing import Any

import numpy as np
from jaxtyping import Float, Int

from palrnn.model.rounded_gates import MAX_PIECES, Factors
from palrnn.support.arrays import Array, ByLatent
from palrnn.support.errors import InputError
from palrnn.support.seeds import generator

MAX_TWIN = 4096
_TOLERANCE, _SINGLE_TOLERANCE = 1e-10, 1e-6
# A model must have gate noise and process noise on each unit. The twin's rounding stands for both.
_NO_NOISE = 1e-6
Square = Float[Array, "latent latent"]
Distinct = Float[Array, "state+gate state+gate"]


def twin_fields(factors: Factors) -> dict[str, Any]:
    """The twin as arguments of `Model`, without the data's scaling."""
    if (size := _size(factors)) > MAX_TWIN:
        raise InputError(f"the twin would have {size} latent units, past the limit of {MAX_TWIN}")
    (A, distinct, h), n_gated = _weights(factors), size - factors.n_states
    return {
        "A": A,
        "W": _spread(factors, distinct),
        "h": h,
        "B": np.repeat(_lifting(factors), _copies(factors), axis=0).T[: factors.n_channels],
        "n_gated": n_gated,
        "Q": np.r_[factors.Q, np.full(n_gated, _NO_NOISE**2)],
        "R": factors.R,
        "gate_noise": _NO_NOISE,
        "init_mean": factors.latent(factors.init_mean),
        "init_cov": lifted_covariance(factors),
        "C": input_weights(factors),
    }


def input_weights(factors: Factors) -> Float[Array, "latent 2*input"] | None:
    if not (K := factors.n_inputs):
        return None
    d = factors.n_states
    now, ahead = (
        _lifting(factors) @ factors.linear[:, d:-1],
        np.r_[np.zeros((d, K)), factors.U[:, d:]],
    )
    return np.repeat(np.c_[now, ahead], _copies(factors), axis=0)


def lifted_covariance(factors: Factors) -> Float[Array, "latent latent"]:
    return _spread(factors, _lifting(factors) @ factors.init_cov @ _lifting(factors).T)


def is_twin(
    factors: Factors,
    A: ByLatent,
    W: Square,
    h: ByLatent,
    n_gated: int,
    tolerance: float = _TOLERANCE,
) -> bool:
    """Whether the weights are those of the factors' twin, up to a share of each one's largest.

    W is tested by its product with a random vector, which takes a millisecond where it is large.
    """
    size = _size(factors)
    shapes = A.shape, W.shape, h.shape, n_gated + factors.n_states
    if shapes != ((size,), (size, size), (size,), size):
        return False
    rng, copies = generator("twin"), _copies(factors)
    probe = rng.uniform(0.5, 1.5, size) * rng.choice([-1, 1], size) / np.sqrt(size)
    with np.errstate(all="ignore"):
        true_A, distinct, true_h = _weights(factors)
        image = np.repeat(distinct @ np.add.reduceat(probe, np.cumsum(copies) - copies), copies)
        errors = (A - true_A, true_A), (W @ probe - image, distinct), (h - true_h, true_h)
        return all(np.abs(e).max() <= tolerance * np.abs(true).max() < np.inf for e, true in errors)


def factors_of(A: ByLatent, W: Square, h: ByLatent, n_gated: int, channels: int) -> Factors | None:
    """The factors whose twin has these weights in single precision, if any, with unit noise."""
    d = len(A) - n_gated
    shaped = W.shape == (len(A),) * 2 and h.shape == A.shape and np.isfinite(W.sum() + h.sum())
    if not (shaped and channels <= d and np.array_equal(A, np.arange(len(A)) < d)):
        return None
    for pieces in range(min(n_gated, MAX_PIECES), 0, -1):
        if n_gated % pieces:
            continue
        # Each gated unit's weights are its gate's row of U times those of the states.
        to_states = W[:d] + np.eye(d, len(A))
        U = np.linalg.lstsq(to_states.T, W[d::pieces].T)[0].T
        b = h[d:].reshape(-1, pieces).mean(axis=1) - U @ h[:d]
        V = np.c_[pieces * W[:d, d::pieces], W[:d, :d], h[:d]]
        noise = np.ones(d), np.ones(channels), np.zeros(d), np.eye(d)
        factors = Factors(U, b, V, *noise, pieces=pieces)
        if is_twin(factors, A, W, h, n_gated, _SINGLE_TOLERANCE):
            return factors
    return None


def _size(factors: Factors) -> int:
    return factors.n_states + factors.pieces * factors.n_gates


def _copies(factors: Factors) -> Int[Array, " state+gate"]:
    """A gate's units differ only in their bias, so matrices are built with one for each gate."""
    return np.repeat([1, factors.pieces], [factors.n_states, factors.n_gates])


def _spread(factors: Factors, distinct: Distinct) -> Float[Array, "latent latent"]:
    """Read-only, so that models can share it."""
    whole = np.repeat(np.repeat(distinct, _copies(factors), axis=1), _copies(factors), axis=0)
    whole.flags.writeable = False
    return whole


def _lifting(factors: Factors) -> Float[Array, "state+gate state"]:
    return np.r_[np.eye(factors.n_states), factors.U[:, : factors.n_states]]


def _weights(factors: Factors) -> tuple[ByLatent, Distinct, ByLatent]:
    """A, the distinct entries of W, and h."""
    d, linear = factors.n_states, factors.linear
    W = _lifting(factors) @ np.c_[linear[:, :d], factors.outer / factors.pieces]
    # A carries the states over, so that their small changes keep their digits in single precision.
    W[:d, :d] = factors.V[:, factors.n_gates : factors.n_gates + d]
    return (np.arange(_size(factors)) < d).astype(float), W, factors.latent(linear[:, -1])
