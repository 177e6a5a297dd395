"""A model of either kind, and a trial, in the one form that the smoother's kernels take."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float
from scipy.special import ndtr

from palrnn.data.components import Components
from palrnn.data.inputs import Inputs
from palrnn.kernels.smoother import Rows, Square, State, System, Tape
from palrnn.model.model import Model
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array, ByChannel, Values

ByGate = Float[Array, "time gate"]


class Belief(NamedTuple):
    mean: State
    cov: Square


class Later(NamedTuple):
    """What a row and all after it say about its state: see `run_backward`.

    `score` and `curvature` hold for the prediction `belief`.
    """

    belief: Belief
    score: State
    curvature: Square

    def seen_from(self, belief: Belief) -> Self:
        """The same data, against another prediction."""
        moved, widened = belief.mean - self.belief.mean, belief.cov - self.belief.cov
        both = np.linalg.solve(
            np.eye(len(moved)) + self.curvature @ widened,
            np.column_stack([self.score - self.curvature @ moved, self.curvature]),
        )
        return type(self)(belief, both[:, 0].copy(), both[:, 1:].copy())


@dataclass(frozen=True, eq=False)
class StateSpace:
    """`offsets` and `drives` weigh [u; 1]. A system without gates has one that does nothing."""

    system: System
    offsets: Float[Array, "gate input+1"]
    drives: Float[Array, "state input+1"]
    R: ByChannel
    n_gates: int

    @classmethod
    def of(cls, model: Model | Factors) -> Self:
        """A model with an observation matrix must be reduced."""
        if isinstance(model, Factors):
            d, gate_variance = model.n_states, 0.0
            inner, outer, linear = model.inner, model.outer, model.linear
        elif model.factors:
            return cls.of(model.factors)
        else:
            d, gate_variance = model.n_latent, float(model.gate_noise) ** 2
            C = np.empty((d, 0)) if model.C is None else model.C
            linear = np.c_[model.jacobian(np.zeros(model.n_gated)), C, model.h]
            inner, outer = np.eye(*linear.shape)[d - model.n_gated :], model.gated(model.W)
        if not (gates := len(inner)):
            inner, outer = np.zeros((1, linear.shape[1])), np.zeros((d, 1))
        arrays = linear[:, :d], inner[:, :d], outer, model.Q, model.init_mean, model.init_cov
        F, U, V, Q, mean, cov = (np.array(array, order="C") for array in arrays)
        system = System(F, U, V, Q, gate_variance, mean, cov, not outer.any())
        return cls(system, inner[:, d:], linear[:, d:], model.R, gates)

    @property
    def first(self) -> Belief:
        return Belief(self.system.init_mean, self.system.init_cov)

    @property
    def bytes_per_row(self) -> int:
        (d, P), k = self.system.outer.shape, len(self.R)
        return 8 * (2 * d * (d + 1) + k * (d + 4 * k + 3) + 3 * P)

    def pushes(self, inputs: Inputs) -> tuple[ByGate, Float[Array, "time state"]]:
        known = np.column_stack([inputs, np.ones(len(inputs))])
        return known @ self.offsets.T, known @ self.drives.T

    def rows(self, values: Values, inputs: Inputs, components: Components | None) -> Rows:
        if components:
            return Rows(*_whitened(values, components, self.R), *self.pushes(inputs))
        sd = np.sqrt(self.R)
        return Rows(np.ascontiguousarray(values / sd), np.diag(1 / sd)[None], *self.pushes(inputs))

    def tape(self, length: int) -> Tape:
        (d, P), k = self.system.outer.shape, len(self.R)
        beliefs = np.empty((length + 1, d)), np.empty((length + 1, d, d))
        shapes = (d, d), (k, d), (k,), (k,), (), (2, P), (2, k)
        return Tape(*beliefs, *(np.empty((length, *shape)) for shape in shapes))

    def openness(self, mean: ByGate, variance: ByGate) -> ByGate:
        """The probability that a Gaussian argument lies above its gate's threshold."""
        if self.system.gate_variance:
            return ndtr(mean / np.sqrt(variance + self.system.gate_variance))
        # A rounded gate's slope is half of ReLU(a + 1) − ReLU(a − 1).
        sd = np.sqrt(variance + 1e-24)
        ends = np.array([mean + 1, mean - 1]) / sd
        upper, lower = sd * (ends * ndtr(ends) + np.exp(-(ends**2) / 2) / np.sqrt(2 * np.pi))
        return np.clip((upper - lower) / 2, 0, 1)


def _whitened(
    values: Values, components: Components, R: ByChannel
) -> tuple[Float[Array, "time component"], Float[Array, "#time component component"]]:
    """Values and loadings with unit noise, which say what the channels of each row say.

    A whole row's estimate has the noise R. Gaps add to that what they add to the estimate's error.
    """
    O, k, seen = components.O, components.count, ~np.isnan(values)  # noqa: E741
    weighted = O / components.R[:, None]
    whole, sums = O.T @ weighted, np.where(seen, values, 0) @ weighted
    if seen.all():
        own = whole[None]
    else:
        own = np.stack([seen @ (O * weighted[:, [i]]) for i in range(k)], axis=1)
    correction = np.linalg.inv(np.eye(k) + own @ (np.diag(R) - np.linalg.inv(whole)))
    # The little that is added lets a row have fewer values than there are components.
    roots = np.linalg.cholesky(correction @ own + np.diag(1e-11 / R))
    whitened = np.matvec(np.linalg.solve(roots, correction), sums)
    whitened[~seen.any(axis=1)] = np.nan
    return np.ascontiguousarray(whitened), np.ascontiguousarray(roots.mT)
