"""The almost-linear RNN with the noise that makes it a state-space model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from palrnn.settings.base import MAX_LATENT
from palrnn.support.arrays import Array
from palrnn.support.errors import InputError

ARRAY_SHAPES = {
    "A": "M",
    "W": "MM",
    "h": "M",
    "B": "NM",
    "Q": "M",
    "R": "N",
    "init_mean": "M",
    "init_cov": "MM",
    "data_mean": "N",
    "data_scale": "N",
}
FIELDS = (*ARRAY_SHAPES, "n_gated", "gate_noise")
"""All of a model that can change a result: `meta` cannot."""


@dataclass(frozen=True, eq=False)
class Model:
    """z' = A ⊙ z + W φ(z) + h, with a ReLU on the last `n_gated` of M units.

    The first N units predict (x - data_mean) / data_scale, "model units". `B` maps a first
    observation to a first state. Q and R are the variances of process and observation noise.
    """

    A: Array
    W: Array
    h: Array
    B: Array
    n_gated: int
    Q: Array
    R: Array
    gate_noise: float
    init_mean: Array
    init_cov: Array
    data_mean: Array
    data_scale: Array
    meta: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ARRAY_SHAPES:
            object.__setattr__(self, name, _finite_copy(name, getattr(self, name)))
        self._check_shapes()
        self._check_noise()

    def __repr__(self) -> str:
        return f"Model(latent={self.n_latent}, gated={self.n_gated}, channels={self.n_channels})"

    @property
    def n_latent(self) -> int:
        return self.A.size

    @property
    def n_channels(self) -> int:
        return self.R.size

    @property
    def theta(self) -> Array:
        """The weights that curvatures are taken over: A, W row by row, h."""
        return np.concatenate([self.A, self.W.ravel(), self.h])

    def with_theta(self, theta: Array) -> Self:
        A, W, h = split_theta(theta, self.n_latent)
        return replace(self, A=A, W=W, h=h)

    def to_model_units(self, values: Array) -> Array:
        return (values - self.data_mean) / self.data_scale

    def to_data_units(self, values: Array) -> Array:
        return values * self.data_scale + self.data_mean

    def jacobian(self, gates: Array) -> Array:
        """F(c) = diag(A) + W diag(1, …, 1, c): gates (..., P) give (..., M, M)."""
        linear = np.ones((*gates.shape[:-1], self.n_latent - self.n_gated))
        slopes = np.concatenate([linear, gates], axis=-1)
        return np.diag(self.A) + self.W * slopes[..., None, :]

    def _check_shapes(self) -> None:
        sizes = {"M": self.n_latent, "N": self.n_channels}
        if not 1 <= sizes["N"] <= sizes["M"] <= MAX_LATENT:
            raise InputError(
                f"a model needs 1 ≤ channels ≤ latent units ≤ {MAX_LATENT}, "
                f"but this one has {sizes['N']} channels and {sizes['M']} latent units"
            )
        for name, axes in ARRAY_SHAPES.items():
            shape, expected = getattr(self, name).shape, tuple(sizes[axis] for axis in axes)
            if shape != expected:
                raise InputError(f"{name} has shape {shape}, but A and R call for {expected}")
        if not 0 <= self.n_gated <= self.n_latent:
            raise InputError(f"n_gated is {self.n_gated}, but must be 0 to {self.n_latent}")

    def _check_noise(self) -> None:
        for name in ("Q", "R", "gate_noise", "data_scale"):
            value = getattr(self, name)
            if not np.all((value > 0) & np.isfinite(value)):
                raise InputError(f"{name} must be positive and finite")
        tolerance = 1e-6 * np.abs(self.init_cov).max()
        asymmetry = np.abs(self.init_cov - self.init_cov.T).max()
        if asymmetry > tolerance or np.linalg.eigvalsh(self.init_cov)[0] < -tolerance:
            raise InputError("init_cov must be symmetric and positive semi-definite")


def split_theta(theta: Any, n_latent: int) -> tuple[Any, Any, Any]:
    """Views of A, W and h in the last axis of an array or tensor."""
    end = n_latent * (n_latent + 1)
    W = theta[..., n_latent:end].reshape(*theta.shape[:-1], n_latent, n_latent)
    return theta[..., :n_latent], W, theta[..., end : end + n_latent]


def _finite_copy(name: str, value: Any) -> Array:
    if np.asarray(value).dtype.kind not in "fiu":
        raise InputError(f"{name} must hold real numbers")
    array = np.array(value, dtype=np.float64, order="C")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity")
    return array
