"""How a model's state moves: the interface that filters, runs and analyses work on.

`AlmostLinear` and `Factors`, the rounded-gate model, implement it. Both are piecewise affine in
their free runs, and a *region* names the piece that a state lies in.
"""

from typing import NamedTuple, Protocol

import numpy as np
from jaxtyping import Bool, Float, Shaped

from palrnn.model.sensor import Sensor
from palrnn.support.arrays import Array, Values
from palrnn.support.seeds import generator

State = Float[Array, " state"]
States = Float[Array, "... state"]
Square = Float[Array, "state state"]
Inputs = Float[Array, "... input"]
ByGate = Float[Array, "... gate"]
Regions = Shaped[Array, "... gate"]


class GatedForm(NamedTuple):
    """The step as x′ = linear s + outer g(inner s), with the sources s = [x; u; 1].

    g is a ReLU whose threshold has the variance `gate_variance`, or a rounded gate if that is 0.
    """

    linear: Float[Array, "state source"]
    inner: Float[Array, "gate source"]
    outer: Float[Array, "state gate"]
    gate_variance: float


class Dynamics(Protocol):
    """x′ = step(x, u) + N(0, diag Q), in standardised units. The first states are observed."""

    @property
    def Q(self) -> State: ...

    @property
    def init_mean(self) -> State:
        """With `init_cov`, the law of a window's first state."""

    @property
    def init_cov(self) -> Square: ...

    @property
    def n_states(self) -> int: ...

    @property
    def n_gates(self) -> int: ...

    @property
    def n_inputs(self) -> int: ...

    @property
    def dimension(self) -> int:
        """How many of the first states stand for the system's own. Any others only compute."""

    @property
    def theta(self) -> Float[Array, " weight"]:
        """The parameters, as one vector."""

    @property
    def finds_every_fixed_point(self) -> bool: ...

    def step(self, x: States, inputs: Inputs | None = None) -> States: ...

    def jacobian(self, x: States, inputs: Inputs | None = None) -> Float[Array, "... state state"]:
        """∂ step / ∂ x."""

    def noisy_step(
        self, x: States, inputs: Inputs, rng: np.random.Generator
    ) -> tuple[States, ByGate]:
        """The next states with process and gate noise, and how far each gate was open."""

    def gated_form(self) -> GatedForm: ...

    def run(
        self, start: State, inputs: Inputs, kept: int, rng: np.random.Generator | None
    ) -> tuple[Float[Array, "time kept"], Regions]:
        """The first `kept` states after each row of `inputs`, and the regions that led to them.

        The run has noise only with `rng`. It is NaN from where it diverges.
        """

    def regions(self, x: States, inputs: Inputs | None = None) -> Regions: ...

    def open_gates(self, regions: Regions) -> Bool[Array, "... gate"]:
        """Which gates are more than half open."""

    def region_jacobian(self, region: Regions) -> Square: ...

    def log_stretches(self, regions: Regions, count: int) -> Float[Array, "time exponent"]:
        """Each step's log growth of the leading `count` perturbations, by QR."""

    def draw_starts(
        self, count: int, rng: np.random.Generator, rows: Values | None = None
    ) -> Float[Array, "start state"]:
        """States to run from. `rows` are observed states that they may be taken from."""

    def state_showing(
        self, row: Float[Array, " observed"], run: Float[Array, "time state"]
    ) -> State:
        """A state whose observed part is `row`. The rest may come from a free `run`."""

    def fixed_states(self, starts: Float[Array, "start state"]) -> Float[Array, "point state"]:
        """The isolated fixed points that a search from `starts` finds, with any inputs at 0."""

    def latent(self, x: States) -> Float[Array, "... latent"]:
        """The units of the almost-linear RNN at these states."""


class StateSpace(Protocol):
    """Dynamics and the sensor that measures them. `Model` and `Factors` are both one."""

    @property
    def dynamics(self) -> Dynamics: ...

    @property
    def sensor(self) -> Sensor: ...


def generic_frame(count: int, states: int) -> Float[Array, "exponent state"]:
    """Orthonormal rows to perturb along. Coordinate axes can lie in an invariant subspace."""
    return np.linalg.qr(generator("frame").standard_normal((count, states)).T)[0].T.copy()


def random_rows(rows: Values, count: int, fill: State, rng: np.random.Generator) -> Values:
    """Some of the rows that have the fewest gaps, with `fill` in those gaps."""
    missing = np.isnan(rows).sum(axis=1)
    rows = rng.choice(rows[missing == missing.min()], count)
    return np.where(np.isnan(rows), fill[: rows.shape[1]], rows)
