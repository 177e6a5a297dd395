"""The almost-linear RNN with the noise that makes it a state-space model."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from jaxtyping import Float

from palrnn.model.almost_linear import AlmostLinear
from palrnn.model.count_sensor import CountSensor
from palrnn.model.dynamics import Dynamics
from palrnn.model.equations import Equations, Outputs, States, Weights, split_theta
from palrnn.model.labels import InputNames
from palrnn.model.links import LogLink, PowerLink
from palrnn.model.matrix_sensor import MatrixSensor
from palrnn.model.metadata import Metadata
from palrnn.model.rounded_gates import Factors
from palrnn.model.sensor import DirectSensor, Sensor
from palrnn.model.transform import Transform
from palrnn.model.twin import MAX_TWIN, input_weights, is_twin, twin_fields
from palrnn.settings.base import MAX_LATENT
from palrnn.support.arrays import Array, finite_copy
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
ARRAY_SHAPES = {
    "A": "M",
    "W": "MM",
    "h": "M",
    "B": "kM",
    "Q": "M",
    "R": "N",
    "init_mean": "M",
    "init_cov": "MM",
    "data_mean": "N",
    "data_scale": "N",
}
OPTIONAL_SHAPES = {"C": "Mc", "input_mean": "K", "input_scale": "K", "O": "Nk", "component_R": "k"}
OPTIONAL_SHAPES |= {
    "data_power": "N",
    "data_offset": "N",
    "count_dispersion": "N",
    "count_bias": "N",
}
_OF_CHANNELS = ("O", "component_R", "data_power", "data_offset", "count_dispersion", "count_bias")
_TOGETHER = ("C", "input_mean", "input_scale"), ("O", "component_R"), ("data_power", "data_offset")
_POSITIVE = ("Q", "R", "gate_noise", "data_scale", "input_scale", "component_R")
_LARGE = ("W", "init_cov")
FIELDS = (*ARRAY_SHAPES, "n_gated", "gate_noise")
"""What every model has that can change a result: `meta` cannot."""


@dataclass(frozen=True, eq=False)
class Model(Equations):
    """An almost-linear RNN, z' = A ⊙ z + W φ(z) + h + C u, with a state-space model's noise.

    The first units predict the standardised data, (x − data_mean) / data_scale, either as they are
    or through the observation matrix `O`.

    Attributes:
        A: Each unit's weight on itself.
        W: The weights between units.
        h: The biases.
        B: Maps a first observation x, or with `O` its components, to a first state x B.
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
        C: The weights of the standardised inputs, or None. With factors it has twice the columns:
            for the inputs of this row, and for those of the next.
        input_mean: Each input's mean in the training data, or None.
        input_scale: What each input is divided by, once its mean is taken off, or None.
        O: Gives the channels from the first few units, the components, or is None.
        component_R: With `O`, the variances of the noise on the components as a row of data gives
            them. `R` is then the noise of each channel on its own.
        members: The other members of an ensemble. Use `ensemble` to get them as models.
        data_power: If any channel is transformed before it is standardised, each one's power.
        data_offset: With `data_power`, the size below which a transform is nearly linear.
            It is 0 for a channel that has none.
        count_dispersion: If the channels are counts, each one's α: at the rate r its variance is
            r + α r². It is 0 for Poisson counts.
        count_bias: For counts with `O`, the rates are exp(count_bias + O x).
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
    C: Float[Array, "latent input"] | None = None
    input_mean: Float[Array, " input"] | None = None
    input_scale: Float[Array, " input"] | None = None
    O: Float[Array, "channel component"] | None = None  # noqa: E741
    component_R: Float[Array, " component"] | None = None
    members: "tuple[Factors | Model, ...]" = ()
    data_power: Float[Array, " channel"] | None = None
    data_offset: Float[Array, " channel"] | None = None
    count_dispersion: Float[Array, " channel"] | None = None
    count_bias: Float[Array, " channel"] | None = None

    def __post_init__(self) -> None:
        self._complete_inputs()
        for name in self._shapes:
            value = getattr(self, name)
            if not (self.factors and name in _LARGE and _is_frozen(value)):
                object.__setattr__(self, name, finite_copy(name, value))
        if self.factors and not is_twin(self.factors, self.A, self.W, self.h, self.n_gated):
            self._drop_factors()
        self._check_shapes()
        self._check_noise()
        if self.factors:
            for name in self._shapes:  # A change in place would not reach the factors.
                getattr(self, name).flags.writeable = False
            d = self.factors.n_states
            mean, cov = self.init_mean[:d], self.init_cov[:d, :d]
            finite_copy("starts", self.factors.starts)
            R = self.R if self.component_R is None else self.component_R
            factors = replace(self.factors, Q=self.Q[:d], R=R, init_mean=mean, init_cov=cov)
            object.__setattr__(self, "factors", factors)

    def __repr__(self) -> str:
        sizes = f"latent={self.n_latent}, gated={self.n_gated}"
        if self.factors:
            sizes = f"states={self.factors.n_states}, gates={self.factors.n_gates}"
        more = {"inputs": self.n_inputs, "ensemble": self.members and len(self.members) + 1}
        listed = "".join(f", {name}={count}" for name, count in more.items() if count)
        return f"Model({sizes}, channels={self.n_channels}{listed})"

    @property
    def dynamics(self) -> Dynamics:
        if self.factors:
            return self.factors
        weights = Weights(self.A, self.W, self.h, self.n_gated, self.n_observed, self.C)
        law = self.init_mean, self.init_cov
        return AlmostLinear(weights, self.B, self.Q, float(self.gate_noise), *law)

    @property
    def sensor(self) -> Sensor:
        disturbance = self.factors.disturbance if self.factors else None
        if self.count_dispersion is not None:
            units = PowerLink(self.transform, self.data_mean, self.data_scale)
            noise = self.R if self.component_R is None else self.component_R
            return CountSensor(units, self.population, self.count_dispersion, noise, disturbance)
        if self.O is None:
            return DirectSensor(self.R, disturbance)
        return MatrixSensor(self.O, self.R, self.component_R, disturbance)

    @property
    def population(self) -> LogLink | None:
        if self.O is None or self.count_bias is None:
            return None
        return LogLink(self.O, self.count_bias)

    def observe(self, z: States) -> Outputs:
        if self.population:
            return self.sensor.expand(z[..., : self.n_observed])
        return super().observe(z)

    @property
    def transform(self) -> Transform:
        if self.data_power is None or self.data_offset is None:
            return Transform.none(self.n_channels)
        return Transform(self.data_power, self.data_offset)

    def with_transform(self, own: Transform | None) -> Self:
        return replace(self, data_power=own.power, data_offset=own.offset) if own else self

    @property
    def metadata(self) -> Metadata:
        return Metadata.of(self.meta)

    @property
    def is_scaled(self) -> bool:
        """Whether it reads z-scores. An imported model may have learned the data as they are."""
        return bool(self.data_mean.any() or (self.data_scale != 1).any())

    @property
    def has_refits(self) -> bool:
        """Whether its members repeat its fit. Otherwise they are other fits, there to forecast."""
        return bool(self.members) and not self.metadata.averaged

    @property
    def n_channels(self) -> int:
        return self.R.size

    @property
    def n_inputs(self) -> int:
        return 0 if self.input_mean is None else self.input_mean.size

    @property
    def input_names(self) -> InputNames:
        meta = self.metadata
        names = meta.inputs or [f"u{n + 1}" for n in range(self.n_inputs)]
        return InputNames(names, meta.input_units)

    @property
    def n_observed(self) -> int:
        """How many of the first units the data show: one for each channel, or each component."""
        return self.n_channels if self.O is None else self.O.shape[-1]

    @property
    def theta(self) -> Float[Array, " weight"]:
        """The weights that curvatures are taken over: A, W row by row, h, or the factors' own."""
        return self.dynamics.theta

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
        fields = twin_fields(factors)
        if self.O is not None:
            fields |= {"R": self.R, "component_R": factors.R}
        return replace(self, **fields, factors=factors)

    def reduced(self) -> Self:
        """The model of the components alone, which is what fits and the paper's methods take."""
        if self.component_R is None:
            return self if self.count_dispersion is None else replace(self, count_dispersion=None)
        R, mean, scale = self.component_R, np.zeros(self.n_observed), np.ones(self.n_observed)
        dropped: dict[str, Any] = dict.fromkeys(_OF_CHANNELS)
        return replace(self, R=R, data_mean=mean, data_scale=scale, **dropped)

    def at_inputs(self, inputs: Any = None) -> Self:
        """Make the model without inputs that this one is while they are held constant.

        Args:
            inputs: A value for each input, in its own units, or a label. The default is their
                training mean.
        """
        if self.C is None or self.input_mean is None:
            return self
        if inputs is not None and np.asarray(inputs).dtype.kind in "UO":
            inputs = self.input_names.values(inputs)
        given = self.input_mean if inputs is None else finite_copy("inputs", np.atleast_1d(inputs))
        if given.shape != (self.n_inputs,):
            raise InputError(f"the model has {self.n_inputs} inputs, and needs a value for each")
        return self._held_at((given - self.input_mean) / self.input_scale)

    def _held_at(self, u: Float[Array, " input"]) -> Self:
        members = [
            m.at_inputs(u) if isinstance(m, Factors) else m._held_at(u) for m in self.members
        ]
        meta = {key: value for key, value in self.meta.items() if not key.startswith("input")}
        if extremes := meta.get("extremes"):
            meta["extremes"] = [ends[: self.n_observed] for ends in extremes]
        factors = self.factors and self.factors.at_inputs(u)
        fields = twin_fields(factors) if factors else {"h": self.drive(u), "C": None}
        fields |= {"R": self.R, "input_mean": None, "input_scale": None, "members": tuple(members)}
        return replace(self, **fields, factors=factors, meta=meta)

    def ensemble(self) -> Iterator[Self]:
        """Go through this model and then the other members of its ensemble, each as a model."""
        alone = replace(self, members=()) if self.members else self
        yield alone
        for member in self.members:
            if isinstance(member, Factors):
                yield alone.with_factors(member)
                continue
            own = {name: getattr(member, name) for name in (*FIELDS, "C") if "data" not in name}
            if self.O is not None:
                own |= {"R": self.R, "component_R": member.R}
            yield replace(alone, **own, factors=None)

    def content(self) -> list[Any]:
        """All of the model that can change a result, to name stored results by."""
        extra = [getattr(self, name) for name in OPTIONAL_SHAPES if name in self._shapes]
        if self.factors:
            return [*self.factors.stored().values(), self.data_mean, self.data_scale, *extra]
        return [*(getattr(self, name) for name in FIELDS), *extra]

    def to_model_units(self, values: Outputs) -> Outputs:
        """Standardise data as the model's training data were.

        Args:
            values: Data in their own units, with the channels on the last axis.
        """
        return (self.transform(values) - self.data_mean) / self.data_scale

    def to_data_units(self, values: Outputs) -> Outputs:
        """Undo `to_model_units`.

        Args:
            values: Standardised data, with the channels on the last axis.
        """
        return self.transform.undone(values * self.data_scale + self.data_mean)

    def inputs_in_own_units(self, inputs: Float[Array, "... input"]) -> Float[Array, "... input"]:
        if self.input_scale is None:
            return inputs
        values = inputs * self.input_scale + self.input_mean
        # Undoing the scaling leaves a rounding error, and a dose of 0 must read as 0.
        return np.where(np.abs(values) < 1e-12 * self.input_scale, 0, values)

    def scale_at(self, values: Outputs) -> Outputs:
        """The size in the data's units of one standardised unit, at these standardised values."""
        return self.data_scale / self.transform.slopes(self.to_data_units(values))

    def with_meta(self, **entries: Any) -> Self:
        return replace(self, meta={**self.meta, **entries})

    @property
    def _shapes(self) -> dict[str, str]:
        given = {k: v for k, v in OPTIONAL_SHAPES.items() if getattr(self, k) is not None}
        return ARRAY_SHAPES | given

    def _complete_inputs(self) -> None:
        if self.factors:
            object.__setattr__(self, "C", input_weights(self.factors))
        if self.C is not None and self.input_mean is None:
            K = self.factors.n_inputs if self.factors else np.shape(np.atleast_1d(self.C))[-1]
            object.__setattr__(self, "input_mean", np.zeros(K))
            object.__setattr__(self, "input_scale", np.ones(K))
        for group in _TOGETHER:
            if len({getattr(self, name) is None for name in group}) > 1:
                raise InputError(f"a model has all of {', '.join(group)}, or none of them")

    def _drop_factors(self) -> None:
        if self.n_inputs:
            raise InputError("A, W and h differ from the model's factors: use `with_theta`")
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
        k = self.n_channels if self.component_R is None else self.component_R.size
        sizes = {"M": self.n_latent, "N": self.n_channels, "k": k, "K": self.n_inputs}
        sizes["c"] = self.n_inputs * (2 if self.factors else 1)
        most = MAX_TWIN if self.factors else MAX_LATENT
        if not 1 <= k <= sizes["M"] <= most:
            raise InputError(
                f"a model needs 1 ≤ channels ≤ latent units ≤ {most}, "
                f"but this one has {k} channels and {sizes['M']} latent units"
            )
        for name, axes in self._shapes.items():
            shape, expected = getattr(self, name).shape, tuple(sizes[axis] for axis in axes)
            if shape != expected:
                raise InputError(f"{name} has shape {shape}, but A and R call for {expected}")
        if not 0 <= self.n_gated <= self.n_latent:
            raise InputError(f"n_gated is {self.n_gated}, but must be 0 to {self.n_latent}")
        if self.O is not None and np.linalg.matrix_rank(self.O) < k:
            raise InputError("the columns of O must be linearly independent")
        if any((one.n_channels, one.n_inputs) != (k, self.n_inputs) for one in self.members):
            raise InputError("an ensemble's members must have the model's channels and inputs")

    def _check_noise(self) -> None:
        for name in _POSITIVE:
            value = getattr(self, name)
            if value is not None and not np.all((value > 0) & np.isfinite(value)):
                raise InputError(f"{name} must be positive and finite")
        own = self.transform
        if not ((own.power >= 0) & (own.power <= 1) & (own.offset >= 0)).all():
            raise InputError("data_power must be from 0 to 1, and data_offset at least 0")
        if (dispersion := self.count_dispersion) is not None and not (
            (dispersion >= 0).all()
            and own.applies.all()
            and (self.transform.undone(self.data_mean) > 0).all()
        ):
            raise InputError("counts need count_dispersion ≥ 0, data_offset > 0 and data_mean > 0")
        if (self.count_bias is None) == (dispersion is not None and self.O is not None):
            raise InputError("a model has count_bias exactly if it has count_dispersion and O")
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
