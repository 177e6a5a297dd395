"""The almost-linear RNN with the noise that makes it a state-space model."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from jaxtyping import Float

from palrnn.models.equations import Equations, Outputs, split_theta
from palrnn.models.factors import Factors
from palrnn.models.twin import MAX_TWIN, is_twin, twin_fields
from palrnn.settings.base import MAX_LATENT
from palrnn.support.arrays import AnyArray, Array
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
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
_LARGE = ("W", "init_cov")
FIELDS = (*ARRAY_SHAPES, "n_gated", "gate_noise")
"""What every model has that can change a result: `meta` cannot."""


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
        factors: For a model from the evidence fit, its few states and rounded gates, of which
            A, W and h are the twin. Filters and free runs use these. Their noise is always that
            of the model's first units. With other A, W or h, a model loses its factors.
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
    factors: Factors | None = None

    def __post_init__(self) -> None:
        for name in ARRAY_SHAPES:
            value = getattr(self, name)
            if not (self.factors and name in _LARGE and _is_frozen(value)):
                object.__setattr__(self, name, finite_copy(name, value))
        if self.factors and not is_twin(self.factors, self.A, self.W, self.h, self.n_gated):
            self._drop_factors()
        self._check_shapes()
        self._check_noise()
        if self.factors:
            for name in ARRAY_SHAPES:  # A change in place would not reach the factors.
                getattr(self, name).flags.writeable = False
            d = self.factors.n_states
            mean, cov = self.init_mean[:d], self.init_cov[:d, :d]
            finite_copy("starts", self.factors.starts)
            factors = replace(self.factors, Q=self.Q[:d], R=self.R, init_mean=mean, init_cov=cov)
            object.__setattr__(self, "factors", factors)

    def __repr__(self) -> str:
        return f"Model(latent={self.n_latent}, gated={self.n_gated}, channels={self.n_channels})"

    @property
    def n_channels(self) -> int:
        return self.R.size

    @property
    def theta(self) -> Float[Array, " weight"]:
        """The weights that curvatures are taken over: A, W row by row, h, or the factors' own."""
        if self.factors:
            return self.factors.theta
        return np.concatenate([self.A, self.W.ravel(), self.h])

    def with_theta(self, theta: Float[Array, " weight"]) -> Self:
        """Make a copy of the model with other weights.

        Args:
            theta: The weights, laid out as in `Model.theta`.
        """
        if self.factors:
            return self.with_factors(self.factors.with_theta(theta))
        A, W, h = split_theta(theta, self.n_latent)
        return replace(self, A=A, W=W, h=h)

    def with_factors(self, factors: Factors) -> Self:
        """The twin of `factors`, with this model's scaling and meta."""
        return replace(self, **twin_fields(factors), factors=factors)

    def content(self) -> list[Any]:
        """All of the model that can change a result, to name stored results by."""
        if self.factors:
            own = self.factors.arrays().values()
            return [*own, self.factors.pieces, self.data_mean, self.data_scale]
        return [getattr(self, name) for name in FIELDS]

    def to_model_units(self, values: Outputs) -> Outputs:
        """Standardise data as the model's training data were.

        Args:
            values: Data in their own units, with the channels on the last axis.
        """
        return (values - self.data_mean) / self.data_scale

    def to_data_units(self, values: Outputs) -> Outputs:
        """Undo `to_model_units`.

        Args:
            values: Standardised data, with the channels on the last axis.
        """
        return values * self.data_scale + self.data_mean

    def with_meta(self, **entries: Any) -> Self:
        return replace(self, meta={**self.meta, **entries})

    def _drop_factors(self) -> None:
        if self.n_latent > MAX_LATENT:
            raise InputError(
                f"A, W and h differ from the model's factors, and without factors the limit is "
                f"{MAX_LATENT} latent units. Change the weights with `with_theta`."
            )
        logger.warning("A, W and h differ from the model's factors, so those are dropped")
        object.__setattr__(self, "factors", None)
        for name in _LARGE:
            object.__setattr__(self, name, finite_copy(name, getattr(self, name)))

    def _check_shapes(self) -> None:
        sizes = {"M": self.n_latent, "N": self.n_channels}
        most = MAX_TWIN if self.factors else MAX_LATENT
        if not 1 <= sizes["N"] <= sizes["M"] <= most:
            raise InputError(
                f"a model needs 1 ≤ channels ≤ latent units ≤ {most}, "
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
        free = self.factors.n_states if self.factors else self.n_latent
        covariance = finite_copy("init_cov", self.init_cov[:free, :free])
        tolerance = 1e-6 * np.abs(covariance).max()
        asymmetry = np.abs(covariance - covariance.T).max()
        if asymmetry > tolerance or np.linalg.eigvalsh(covariance)[0] < -tolerance:
            raise InputError("init_cov must be symmetric and positive semi-definite")


def as_model(factors: Factors) -> Model:
    """The twin of `factors`, for data that need no scaling."""
    mean, scale = np.zeros(factors.n_channels), np.ones(factors.n_channels)
    return Model(**twin_fields(factors), data_mean=mean, data_scale=scale, factors=factors)


def _is_frozen(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == float and not value.flags.writeable


def finite_copy(name: str, value: Any) -> AnyArray:
    if np.asarray(value).dtype.kind not in "fiu":
        raise InputError(f"{name} must hold real numbers")
    array = np.array(value, dtype=np.float64, order="C")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity")
    return array
