"""The Gaussian prior on the weights, whose width on the gates' outputs the evidence chooses."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Float

from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array

_LINEAR_WIDTH = 10.0
_BIAS_WIDTH = 2.0
_WIDTHS = (0.02, 10.0)


@dataclass(frozen=True, eq=False)
class Prior:
    """V's rows have the widths `speed` × `width` on the gates, and U has the width `sharpness`."""

    speed: Float[Array, " state"]
    width: Float[Array, " state"]
    sharpness: float

    @classmethod
    def around(cls, factors: Factors, x: Float[Array, "time state+input"]) -> Self:
        """Under which the weights of a finished model are usual. `x` are states that it visits."""
        steps = factors.step(x) - x[:, : factors.n_states]
        speed = np.maximum(np.sqrt(np.mean(steps**2, axis=0)), 1e-6)
        width = np.linalg.norm(factors.outer, axis=1) / np.sqrt(max(factors.n_gates, 1)) / speed
        sharpness = max(1.0, np.linalg.norm(factors.U) / np.sqrt(max(factors.U.size, 1)))
        return cls(speed, np.maximum(width, 0.02), float(sharpness))

    def precisions(self, factors: Factors) -> Float[Array, " weight"]:
        V = np.full(factors.V.shape, _LINEAR_WIDTH)
        V[:, : factors.n_gates] = self.width[:, None]
        U = np.full(factors.U.size, self.sharpness)
        b = np.full(factors.n_gates, _BIAS_WIDTH * self.sharpness)
        return np.r_[U, b, (V * self.speed[:, None]).ravel()] ** -2.0

    def log_density(self, factors: Factors) -> float:
        return -0.5 * float(self.precisions(factors) @ factors.theta**2)

    def adapted(self, factors: Factors, variances: Float[Array, " weight"]) -> Self:
        """MacKay's update, from the weights' posterior variances."""
        known = 1 - variances * self.precisions(factors)
        known = known[-factors.V.size :].reshape(factors.V.shape)[:, : factors.n_gates].sum(axis=1)
        width = np.sqrt(np.sum(factors.outer**2, axis=1) / np.maximum(known, 0.5)) / self.speed
        return replace(self, width=np.clip(width, *_WIDTHS))
