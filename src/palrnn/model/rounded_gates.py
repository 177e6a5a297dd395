"""A model with few states and rounded gates, in standardised units:

    x' = x + V [g(U [x; u] + b); x; u; 1] + N(0, Q)        y = x[:N] + N(0, R)

g is the rounded gate, which filters and fits use. The model's twin takes the mean over a few evenly
spread ReLUs instead, which makes it exactly an almost-linear RNN. Free runs use the twin, whose
regions are named by each gate's level: how many of its ReLUs are open.

Where a method takes `x` and `inputs`, the inputs may also stand in `x`, after the states.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Float

from palrnn.model.disturbance import Colour, Disturbance
from palrnn.model.dynamics import (
    ByGate,
    GatedForm,
    Inputs,
    Regions,
    Square,
    State,
    States,
    generic_frame,
    random_rows,
)
from palrnn.model.encoder import Encoder
from palrnn.model.gates import gate_slopes, gate_values, thresholds
from palrnn.model.sensor import DirectSensor
from palrnn.support.arrays import Array, Values, finite_copy
from palrnn.support.errors import InputError

MAX_PIECES = 255
_ARRAYS = ("U", "b", "V", "Q", "R", "init_mean", "init_cov", "starts")
_NEWTON_STEPS, _FARTHEST = 40, 1e9
# Runs from one stored start differ by this much at first, so that chaos makes them independent.
_JITTER = 1e-3


@dataclass(frozen=True, eq=False)
class Factors:
    """The weights and noise of a model with d states, P gates, N channels and K known inputs.

    Attributes:
        U: Each gate's weights on the states and inputs. A longer row makes a sharper gate.
        b: The gates' biases.
        V: Each state's weights on the gates, the states, the inputs and a constant.
        Q: The variances of the process noise.
        R: The variances of the observation noise.
        init_mean: The mean of a window's first state.
        init_cov: The covariance of a window's first state.
        starts: States on the attractor, from which free runs begin. There may be none.
        pieces: How many ReLUs stand in for each gate in the twin.
        encoder: For a model from the forecast fit, what reads a state off the last rows.
        disturbance: What the sensor adds to the channels beside white noise, if anything.
    """

    U: Float[Array, "gate state+input"]
    b: Float[Array, " gate"]
    V: Float[Array, "state gate+state+input+1"]
    Q: Float[Array, " state"]
    R: Float[Array, " channel"]
    init_mean: Float[Array, " state"]
    init_cov: Float[Array, "state state"]
    starts: Float[Array, "start state"] = field(default_factory=lambda: np.empty(0))
    pieces: int = 8
    encoder: Encoder | None = None
    disturbance: Disturbance | None = None

    def __post_init__(self) -> None:
        if not np.size(self.starts):
            object.__setattr__(self, "starts", np.empty((0, np.size(self.Q))))
        for name, value in self.arrays().items():
            array = np.array(value, dtype=np.float64, order="C")
            array.flags.writeable = False  # A twin that was made from these must stay true.
            object.__setattr__(self, name, array)
        d, P, N = self.n_states, self.n_gates, self.n_channels
        if not 1 <= N <= d:
            raise InputError(f"factors need 1 ≤ channels ≤ states, not {N} and {d}")
        if not 1 <= self.pieces <= MAX_PIECES:
            raise InputError(f"a gate takes 1 to {MAX_PIECES} pieces, not {self.pieces}")
        read = max(d, self.U.shape[-1] if self.U.ndim else 0)
        shapes = [(P, read), (P,), (d, P + read + 1), (d,), (N,), (d,), (d, d)]
        shapes.append((max(self.starts.shape[:1], default=0), d))
        for (name, array), shape in zip(self.arrays().items(), shapes, strict=True):
            if array.shape != shape:
                raise InputError(f"the factor {name} has shape {array.shape}, but needs {shape}")
        if (own := self.encoder) and (own.error.size, own.n_columns) != (d, N + self.n_inputs):
            raise InputError("the encoder does not fit the model's states, channels and inputs")

    def __repr__(self) -> str:
        return f"Factors(states={self.n_states}, gates={self.n_gates}, channels={self.n_channels})"

    def arrays(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _ARRAYS}

    def stored(self) -> dict[str, Any]:
        """All of it, as plain values under their names in a file."""
        return self.arrays() | {"pieces": self.pieces} | self.stored_additions()

    def stored_additions(self) -> dict[str, Any]:
        parts = [part for part in (self.encoder, self.disturbance) if part]
        return {name: value for part in parts for name, value in part.stored().items()}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], pieces: int) -> Self:
        if missing := [name for name in _ARRAYS if name not in stored]:
            raise InputError(f"the factors lack {', '.join(missing)}")
        arrays = {name: finite_copy(name, stored[name]) for name in _ARRAYS}
        disturbance = Disturbance.among(stored, arrays["R"].size)
        return cls(**arrays, pieces=pieces, encoder=Encoder.among(stored), disturbance=disturbance)

    @property
    def n_states(self) -> int:
        return self.Q.size

    @property
    def n_gates(self) -> int:
        return self.b.size

    @property
    def n_channels(self) -> int:
        return self.R.size

    @property
    def n_inputs(self) -> int:
        return self.U.shape[1] - self.n_states

    @property
    def dimension(self) -> int:
        return self.n_states

    @property
    def dynamics(self) -> Self:
        return self

    @property
    def sensor(self) -> DirectSensor:
        return DirectSensor(self.R, self.disturbance)

    @property
    def noise_variance(self) -> Float[Array, " channel"]:
        """Of all the noise on each channel, white and coloured."""
        coloured = self.disturbance.variance(Colour) if self.disturbance else np.empty(0)
        return self.R + np.pad(coloured, (0, self.n_channels - len(coloured)))

    def encoded(self, rows: Values) -> Float[Array, "time state"]:
        """The encoder's reading of each row."""
        assert self.encoder
        return self.encoder.states(self.disturbance.levelled(rows) if self.disturbance else rows)

    def shifted(self, by: State) -> Self:
        """The same dynamics, with `by` added to every state."""
        d, P, V = self.n_states, self.n_gates, self.V.copy()
        V[:, -1] -= V[:, P : P + d] @ by
        moved: dict[str, Any] = {"init_mean": self.init_mean + by, "starts": self.starts + by}
        return replace(self, b=self.b - self.U[:, :d] @ by, V=V, **moved)

    @property
    def finds_every_fixed_point(self) -> bool:
        return not self.n_gates

    @property
    def theta(self) -> Float[Array, " weight"]:
        """U row by row, b, and V row by row."""
        return np.concatenate([self.U.ravel(), self.b, self.V.ravel()])

    def with_theta(self, theta: Float[Array, " weight"]) -> Self:
        U, b, V = np.split(theta, [self.U.size, self.U.size + self.b.size])
        return replace(self, U=U.reshape(self.U.shape), b=b, V=V.reshape(self.V.shape))

    def at_inputs(self, inputs: Float[Array, " input"]) -> Self:
        """The model without inputs that this one is while they are held constant."""
        d, first = self.n_states, self.n_gates + self.n_states
        V = np.c_[self.V[:, :first], self.V[:, -1] + self.V[:, first:-1] @ inputs]
        b, encoder = (
            self.b + self.U[:, d:] @ inputs,
            self.encoder and self.encoder.at_inputs(inputs),
        )
        return replace(self, U=self.U[:, :d], b=b, V=V, encoder=encoder)

    @property
    def inner(self) -> Float[Array, "gate source"]:
        """[U b], which gives the gates' arguments from the sources, [x; u; 1]."""
        return np.c_[self.U, self.b]

    @property
    def outer(self) -> Float[Array, "state gate"]:
        """The gates' part of V."""
        return self.V[:, : self.n_gates]

    @property
    def linear(self) -> Float[Array, "state source"]:
        """The step with all gates shut, as a matrix on the sources."""
        rest = self.V[:, self.n_gates :]
        return rest + np.eye(*rest.shape)

    @property
    def bends(self) -> Float[Array, "state state gate"]:
        """What each gate adds to the Jacobian when it is fully open."""
        return self.outer[:, None] * self.U.T[: self.n_states]

    def sources(self, x: States, inputs: Inputs | None = None) -> Float[Array, "... source"]:
        known = [] if inputs is None else [inputs]
        return np.concatenate([x, *known, np.ones((*x.shape[:-1], 1))], axis=-1)

    def arguments(self, x: States, inputs: Inputs | None = None) -> ByGate:
        return self.sources(x, inputs) @ self.inner.T

    def slopes(self, x: States, inputs: Inputs | None = None, twin: bool = False) -> ByGate:
        return gate_slopes(self.arguments(x, inputs), self.pieces if twin else None)

    def features(
        self, x: States, inputs: Inputs | None = None, twin: bool = False
    ) -> Float[Array, "... feature"]:
        """[g; x; u; 1], which V weighs."""
        gates = gate_values(self.arguments(x, inputs), self.pieces if twin else None)
        return np.concatenate([gates, self.sources(x, inputs)], axis=-1)

    def step(self, x: States, inputs: Inputs | None = None, twin: bool = False) -> States:
        return x[..., : self.n_states] + self.features(x, inputs, twin) @ self.V.T

    def jacobian(
        self, x: States, inputs: Inputs | None = None, twin: bool = False
    ) -> Float[Array, "... state state"]:
        return self.jacobian_for(self.slopes(x, inputs, twin))

    def jacobian_for(self, slopes: ByGate) -> Float[Array, "... state state"]:
        d = self.n_states
        return self.linear[:, :d] + (self.outer * slopes[..., None, :]) @ self.U[:, :d]

    def weight_jacobian(
        self, x: States, inputs: Inputs | None = None
    ) -> Float[Array, "... state weight"]:
        """∂ step / ∂ theta."""
        pull = self.outer * self.slopes(x, inputs)[..., None, :]
        by_U = pull[..., None] * self.sources(x, inputs)[..., None, None, :-1]
        by_V = np.eye(self.n_states)[..., None] * self.features(x, inputs)[..., None, None, :]
        shape = pull.shape[:-1]
        by_U, by_V = by_U.reshape(*shape, self.U.size), by_V.reshape(*shape, self.V.size)
        return np.concatenate([by_U, pull, by_V], axis=-1)

    def gated_form(self) -> GatedForm:
        return GatedForm(self.linear, self.inner, self.outer, 0.0)

    def noisy_step(
        self, x: States, inputs: Inputs, rng: np.random.Generator
    ) -> tuple[States, ByGate]:
        arguments = (sources := self.sources(x, inputs)) @ self.inner.T
        slopes = gate_slopes(arguments, self.pieces)
        features = np.concatenate([slopes * (arguments + 1 - slopes), sources], axis=-1)
        return x + features @ self.V.T + np.sqrt(self.Q) * rng.standard_normal(x.shape), slopes

    def run(
        self, start: State, inputs: Inputs, kept: int, rng: np.random.Generator | None
    ) -> tuple[Float[Array, "time kept"], Regions]:
        from palrnn.kernels.factored import free_run  # Opening a model needs no compiler.

        if np.shape(start) != (self.n_states,) or inputs.shape[1:] != (self.n_inputs,):
            raise InputError(
                f"a run needs a start of {self.n_states} values, and {self.n_inputs} inputs for "
                "each step"
            )
        states = np.zeros((len(inputs), self.n_states))
        if rng:
            rng.standard_normal(out=states)
            states *= np.sqrt(self.Q)
        levels = free_run(self.inner, self.outer, self.linear, self.pieces, start, inputs, states)
        return states[:, :kept], levels

    def regions(self, x: States, inputs: Inputs | None = None) -> Regions:
        return np.rint(self.slopes(x, inputs, twin=True) * self.pieces).astype(np.uint8)

    def open_gates(self, regions: Regions) -> Bool[Array, "... gate"]:
        return regions > self.pieces // 2

    def region_jacobian(self, region: Regions) -> Square:
        return self.jacobian_for(region / self.pieces)

    def log_stretches(self, regions: Regions, count: int) -> Float[Array, "time exponent"]:
        from palrnn.kernels.factored import log_stretches

        if not self.n_gates:
            moduli = np.abs(np.linalg.eigvals(self.linear[:, : self.n_states]))
            return np.tile(np.log(np.maximum(-np.sort(-moduli)[:count], 1e-150)), (len(regions), 1))
        frame = generic_frame(count, self.n_states)
        return log_stretches(self.inner, self.outer / self.pieces, self.linear, regions, frame)

    def draw_starts(
        self, count: int, rng: np.random.Generator, rows: Values | None = None
    ) -> Float[Array, "start state"]:
        """Near the stored `starts`, or else rows with the usual hidden states, or else draws."""
        if len(self.starts):
            chosen = np.resize(rng.permutation(self.starts), (count, self.n_states))
            return rng.normal(chosen, _JITTER)
        if rows is None:
            return rng.multivariate_normal(
                self.init_mean, self.init_cov, count, check_valid="ignore"
            )
        hidden = np.tile(self.init_mean[rows.shape[1] :], (count, 1))
        return np.c_[random_rows(rows, count, self.init_mean, rng), hidden]

    def state_showing(
        self, row: Float[Array, " observed"], run: Float[Array, "time state"]
    ) -> State:
        """Hidden states are those of the nearest point of the run."""
        states = np.r_[self.init_mean[None], run]
        nearest = states[np.nanargmin(np.sum((states[:, : len(row)] - row) ** 2, axis=1))]
        return np.r_[row, nearest[len(row) :]]

    def fixed_states(self, starts: Float[Array, "start state"]) -> Float[Array, "point state"]:
        """By Newton's method, which can miss some.

        The twin is affine within a region, so a step that stays in its region has hit the point.
        """
        held = self.at_inputs(np.zeros(self.n_inputs)) if self.n_inputs else self
        x, found = np.array(starts, float), []
        for _ in range(_NEWTON_STEPS):
            slopes = held.slopes(x, twin=True)
            matrices = np.eye(self.n_states) - held.jacobian_for(slopes)
            regular = np.linalg.slogdet(matrices)[0] != 0
            change = (held.step(x, twin=True) - x)[regular]
            x = x[regular] + np.linalg.solve(matrices[regular], change[..., None])[..., 0]
            near = np.abs(x).max(axis=1) < _FARTHEST
            residuals = np.abs(held.step(x, twin=True) - x).max(axis=1)
            stayed = (held.slopes(x, twin=True) == slopes[regular]).all(axis=1)
            arrived = stayed | (residuals < 1e-13)  # A point may lie on a boundary.
            found.append(x[near & arrived])
            x = _distinct(x[near & ~arrived])
            if not len(x):
                break
        return _distinct(np.concatenate(found))

    def latent(self, x: States) -> Float[Array, "... latent"]:
        """The twin's units. Any inputs that do not follow the states in `x` are 0."""
        gated = (x @ self.U[:, : x.shape[-1]].T + self.b)[..., None] - thresholds(self.pieces)
        return np.concatenate([x[..., : self.n_states], gated.reshape(*x.shape[:-1], -1)], axis=-1)


def _distinct(points: Float[Array, "point state"]) -> Float[Array, "kept state"]:
    return points[np.sort(np.unique(points.round(7) + 0.0, axis=0, return_index=True)[1])]
