"""A model with few states and rounded gates, in standardised units:

    x' = x + V [g(U [x; u] + b); x; u; 1] + N(0, Q)        y = x[:N] + N(0, R)

g is the mean of a ReLU whose threshold is uniform on [−1, 1]: 0 below −1, (a + 1)² / 4 inside, and
a above 1. Filters and fits use g. The model's twin takes the mean over a few evenly spread
thresholds instead, which makes it exactly an almost-linear RNN. Free runs use the twin.

Where a method takes `x` and `inputs`, the inputs may also stand in `x`, after the states.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from jaxtyping import Float

from palrnn.support.arrays import Array
from palrnn.support.errors import InputError

MAX_PIECES = 255
_ARRAYS = ("U", "b", "V", "Q", "R", "init_mean", "init_cov", "starts")
States = Float[Array, "... state"]
Inputs = Float[Array, "... input"]
ByGate = Float[Array, "... gate"]


def gate_slopes(arguments: ByGate, pieces: int | None = None) -> ByGate:
    """g': the share of a gate's thresholds below its argument. With `pieces`, the twin's."""
    share = (arguments + 1) / 2
    return np.clip(np.ceil(pieces * share - 0.5) / pieces if pieces else share, 0, 1)


def gate_values(arguments: ByGate, pieces: int | None = None) -> ByGate:
    """g. The thresholds below the argument have the mean g' − 1, for the twin too."""
    slopes = gate_slopes(arguments, pieces)
    return slopes * (arguments + 1 - slopes)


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

    def __repr__(self) -> str:
        return f"Factors(states={self.n_states}, gates={self.n_gates}, channels={self.n_channels})"

    def arrays(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _ARRAYS}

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
        return replace(self, U=self.U[:, :d], b=self.b + self.U[:, d:] @ inputs, V=V)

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
