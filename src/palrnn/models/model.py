"""The almost-linear RNN with the noise that makes it a state-space model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from jaxtyping import Float

from palrnn.models.equations import Equations, Outputs, split_theta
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
class Model(Equations):
    """An almost-linear RNN, z' = A ⊙ z + W φ(z) + h, with the noise of a state-space model.

    The first units predict the standardised data, (x − data_mean) / data_scale.

    Attributes:
        A: Each unit's weight on itself.
        W: The weights between units.
        h: The biases.
        B: Maps a first observation x to a first state x B.
        n_gated: The number of units, counted from the end, on which φ is a ReLU.
        Q: The variances of the process noise.
        R: The variances of the observation noise, for the standardised data.
        gate_noise: The standard deviation of the noise on a gate's threshold.
        init_mean: The mean of a window's first state.
        init_cov: The covariance of a window's first state.
        data_mean: Each channel's mean in the training data.
        data_scale: Each channel's standard deviation in the training data.
        meta: The time step, the channels' names, and a record of how the model was made.
    """

    A: Float[Array, " latent"]
    W: Float[Array, "latent latent"]
    h: Float[Array, " latent"]
    B: Float[Array, "channel latent"]
    n_gated: int
    Q: Float[Array, " latent"]
    R: Float[Array, " channel"]
    gate_noise: float
    init_mean: Float[Array, " latent"]
    init_cov: Float[Array, "latent latent"]
    data_mean: Float[Array, " channel"]
    data_scale: Float[Array, " channel"]
    meta: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ARRAY_SHAPES:
            object.__setattr__(self, name, _finite_copy(name, getattr(self, name)))
        self._check_shapes()
        self._check_noise()

    def __repr__(self) -> str:
        return f"Model(latent={self.n_latent}, gated={self.n_gated}, channels={self.n_channels})"

    @property
    def n_channels(self) -> int:
        return self.R.size

    @property
    def theta(self) -> Float[Array, " weight"]:
        """The weights that curvatures are taken over: A, W row by row, h."""
        return np.concatenate([self.A, self.W.ravel(), self.h])

    def with_theta(self, theta: Float[Array, " weight"]) -> Self:
        A, W, h = split_theta(theta, self.n_latent)
        return replace(self, A=A, W=W, h=h)

    # The inverse of `to_data_units`, for users' programs: Model is public.
    def to_model_units(self, values: Outputs) -> Outputs:
        return (values - self.data_mean) / self.data_scale

    def to_data_units(self, values: Outputs) -> Outputs:
        return values * self.data_scale + self.data_mean

    def with_meta(self, **entries: Any) -> Self:
        return replace(self, meta={**self.meta, **entries})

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


def _finite_copy(name: str, value: Any) -> Array:
    if np.asarray(value).dtype.kind not in "fiu":
        raise InputError(f"{name} must hold real numbers")
    array = np.array(value, dtype=np.float64, order="C")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity")
    return array
