"""What the filter and the smoother know of the states."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float

from palrnn.kernels.constants import HUBER
from palrnn.model.dynamics import Square, State, States
from palrnn.support.arrays import Array, Values


class Belief(NamedTuple):
    """A Gaussian over the states."""

    mean: State
    cov: Square

    def draw(self, count: int, rng: np.random.Generator) -> Float[Array, "draw state"]:
        return draw_gaussian(np.tile(self.mean, (count, 1)), self.cov, rng)


class Later(NamedTuple):
    """What a row and all after it say about its state.

    `score` and `curvature` are the gradient and the negative Hessian of their log evidence, in
    the mean of the prediction `belief`.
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


@dataclass(frozen=True)
class Filtered:
    """Each row's state given the values up to it, and each value's error of prediction.

    A channel is predicted from earlier rows and from the channels before it. `prediction` is that
    of the state after the last row. `lost` marks the channels where the fast path lost the data.
    The states of a sensor's disturbance are in `disturbances`, and last in the `prediction`.
    """

    means: Float[Array, "time state"]
    variances: Float[Array, "time state"]
    innovations: Values
    innovation_variances: Values
    prediction: Belief
    lost: Bool[Array, " channel"]
    disturbances: Float[Array, "time disturbance"] = field(default_factory=lambda: np.empty((0, 0)))

    def of_states(self, count: int) -> Self:
        """With the states after so many set apart, as those of the disturbance."""
        means, rest = np.hsplit(self.means, [count])
        return replace(self, means=means, variances=self.variances[:, :count], disturbances=rest)

    def of_channels(self, count: int) -> Self:
        """Without the innovations of the anchors that follow the channels."""
        errors, spreads = self.innovations[:, :count], self.innovation_variances[:, :count]
        return replace(
            self, innovations=errors, innovation_variances=spreads, lost=self.lost[:count]
        )

    @property
    def increments(self) -> Float[Array, " time"]:
        """Each row's log evidence, with Huber's loss for outliers."""
        size = np.abs(self.innovations) / np.sqrt(self.innovation_variances)
        loss = np.where(size > HUBER, HUBER * (size - HUBER / 2), size**2 / 2)
        return -np.nansum(loss + np.log(2 * np.pi * self.innovation_variances) / 2, axis=1)


def draw_gaussian(
    means: States, covariances: Float[Array, "*#draw state state"], rng: np.random.Generator
) -> States:
    """One draw for each mean. Covariances may be singular."""
    try:
        factors = np.linalg.cholesky(covariances)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(covariances)
        factors = vectors * np.sqrt(np.maximum(values, 0))[..., None, :]
    return means + np.matvec(factors, rng.standard_normal(means.shape))
