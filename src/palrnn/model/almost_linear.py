"""The almost-linear RNN as `Dynamics`. Its states are all of its latent units."""

import itertools
from collections import Counter
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float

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
from palrnn.model.equations import Weights
from palrnn.support.arrays import Array, Values

EXHAUSTIVE_GATES = 12
# With more gates, the search for fixed points tries this many regions, in up to ten rounds.
_MOST_SEARCHED, _SEARCH_DEPTH = 2_000, 10
_BOUNDARY = 1e-9


@dataclass(frozen=True, eq=False)
class AlmostLinear:
    """z′ = A ⊙ z + W φ(z) + h + C u. A region says which gates are open."""

    weights: Weights
    B: Float[Array, "observed state"]
    Q: State
    gate_noise: float
    init_mean: State
    init_cov: Square

    @property
    def n_states(self) -> int:
        return self.weights.n_latent

    @property
    def n_gates(self) -> int:
        return self.weights.n_gated

    @property
    def n_inputs(self) -> int:
        return 0 if self.weights.C is None else self.weights.C.shape[1]

    @property
    def dimension(self) -> int:
        return len(self.B)

    @property
    def theta(self) -> Float[Array, " weight"]:
        return np.concatenate([self.weights.A, self.weights.W.ravel(), self.weights.h])

    @property
    def finds_every_fixed_point(self) -> bool:
        return self.n_gates <= EXHAUSTIVE_GATES

    def step(self, x: States, inputs: Inputs | None = None) -> States:
        return self.weights.step(x, inputs=inputs)

    def jacobian(self, x: States, inputs: Inputs | None = None) -> Float[Array, "... state state"]:
        return self.weights.jacobian(self.regions(x))

    def noisy_step(
        self, x: States, inputs: Inputs, rng: np.random.Generator
    ) -> tuple[States, ByGate]:
        gates = np.greater(rng.normal(self.weights.gated(x), self.gate_noise), 0)
        return rng.normal(self.weights.step(x, gates, inputs), np.sqrt(self.Q)), gates

    def gated_form(self) -> GatedForm:
        weights, d = self.weights, self.n_states
        C = np.empty((d, 0)) if weights.C is None else weights.C
        linear = np.c_[weights.jacobian(np.zeros(self.n_gates)), C, weights.h]
        inner = np.eye(*linear.shape)[d - self.n_gates :]
        return GatedForm(linear, inner, weights.gated(weights.W), self.gate_noise**2)

    def run(
        self, start: State, inputs: Inputs, kept: int, rng: np.random.Generator | None
    ) -> tuple[Float[Array, "time kept"], Regions]:
        from palrnn.kernels.rollout import run  # Opening a model needs no compiler.

        weights, noise = self.weights, np.sqrt(self.Q) if rng else np.empty(0)
        return run(
            weights.A,
            np.ascontiguousarray(weights.W.T),
            np.atleast_2d(weights.drive(inputs)),
            self.n_gates,
            start,
            len(inputs),
            kept,
            noise,
            self.gate_noise,
            rng or np.random.default_rng(0),
        )

    def regions(self, x: States, inputs: Inputs | None = None) -> Regions:
        return self.weights.gated(x) > 0

    def open_gates(self, regions: Regions) -> Bool[Array, "... gate"]:
        return regions

    def region_jacobian(self, region: Regions) -> Square:
        return self.weights.jacobian(region)

    def log_stretches(self, regions: Regions, count: int) -> Float[Array, "time exponent"]:
        from palrnn.kernels.rollout import log_stretches

        columns, frame = np.ascontiguousarray(self.weights.W.T), generic_frame(count, self.n_states)
        return log_stretches(self.weights.A, columns, np.ascontiguousarray(regions), frame)

    def draw_starts(
        self, count: int, rng: np.random.Generator, rows: Values | None = None
    ) -> Float[Array, "start state"]:
        """Rows lifted by B, as in training, or else draws of the first state."""
        if rows is None:
            law = self.init_mean, self.init_cov
            return rng.multivariate_normal(*law, count, method="eigh", check_valid="ignore")
        return self._lifted(random_rows(rows, count, self.init_mean, rng))

    def state_showing(
        self, row: Float[Array, " observed"], run: Float[Array, "time state"]
    ) -> State:
        return self._lifted(row)

    def _lifted(self, rows: Float[Array, "... observed"]) -> States:
        """A B that is the slope of the first state's law, and not learned, needs its intercept."""
        k, states = len(self.B), rows @ self.B
        if np.allclose(self.init_cov[:k, :k] @ self.B, self.init_cov[:k], rtol=0, atol=_BOUNDARY):
            states = states + self.init_mean - self.init_mean[:k] @ self.B
        return self.weights.force(states, rows)

    def fixed_states(self, starts: Float[Array, "start state"]) -> Float[Array, "point state"]:
        """The solutions of z = F(c) z + h that lie in their own region c.

        With few gates every region is tried. Otherwise the search begins in the commonest regions
        of `starts`, and moves to the region where each solution lies.
        """
        P, gated = self.n_gates, self.weights.gated
        if self.finds_every_fixed_point:
            queue = list(itertools.product((False, True), repeat=P))
        else:
            seen = Counter(map(tuple, self.regions(starts).tolist()))
            queue = [*dict(seen.most_common(_MOST_SEARCHED // 4)), (False,) * P, (True,) * P]
        tried: set[tuple[bool, ...]] = set()
        found: list[State] = []
        for _ in range(_SEARCH_DEPTH):
            fresh, queue = [pattern for pattern in dict.fromkeys(queue) if pattern not in tried], []
            tried.update(fresh)
            for gates in np.array(fresh, bool).reshape(len(fresh), P):
                if (state := self._solution(gates)) is None:
                    continue
                if np.any(np.where(gates, -gated(state), gated(state)) > _BOUNDARY):
                    queue.append(tuple(self.regions(state).tolist()))
                elif not any(np.allclose(state, other) for other in found):
                    found.append(state)
            if len(tried) > _MOST_SEARCHED:
                break
        return np.reshape(found, (len(found), self.n_states))

    def _solution(self, gates: Regions) -> State | None:
        try:
            matrix = np.eye(self.n_states) - self.region_jacobian(gates)
            state = np.linalg.solve(matrix, self.weights.h)
        except np.linalg.LinAlgError:
            return None
        return state if np.abs(state).max() < 1 / _BOUNDARY else None

    def latent(self, x: States) -> States:
        return x
