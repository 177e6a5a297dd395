"""The subset of columns with the least squared residual plus a cost for each column.

Powers of a channel far from 0 are nearly collinear, so nothing here squares the design.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float
from scipy.linalg import solve_triangular

from palrnn.support.arrays import Array

Mask = Bool[Array, " column"]
Numbers = Float[Array, " column"]
_TINY = 1e-22


@dataclass(frozen=True, eq=False)
class Regression:
    """Half the squared length of target − design · coefficients is in nats."""

    design: Float[Array, "row column"]
    target: Float[Array, " row"]

    def solved(self, chosen: Mask) -> tuple[Numbers, Float[Array, "chosen row"]]:
        """The coefficients, and the matrix that gives the chosen ones from the target."""
        basis, triangle = np.linalg.qr(self.design[:, chosen])
        inverse, coefficients = solve_triangular(triangle, basis.T), np.zeros(len(chosen))
        coefficients[chosen] = inverse @ self.target
        return coefficients, inverse

    def misfit(self, chosen: Mask) -> float:
        return float(np.sum((self.target - self.design @ self.solved(chosen)[0]) ** 2) / 2)

    def best(self, costs: Numbers, required: Mask, allowed: Mask, starts: list[Mask]) -> Mask:
        """By local search from what is required, and from each start once it has been pruned."""
        pruned = [self._pruned(required | (start & allowed), costs, required) for start in starts]
        found = [self._improved(one, costs, required, allowed) for one in (required, *pruned)]
        return min(found, key=lambda chosen: self.misfit(chosen) + costs @ chosen)

    def _pruned(self, chosen: Mask, costs: Numbers, required: Mask) -> Mask:
        """Backward elimination."""
        places, inverse = np.flatnonzero(chosen), self.solved(chosen)[1]
        while not required[places].all():
            sizes = np.sum(inverse**2, axis=1)
            changes = (inverse @ self.target) ** 2 / sizes / 2 - costs[places]
            if changes[n := np.where(required[places], np.inf, changes).argmin()] >= 0:
                break
            inverse = inverse - np.outer(inverse @ inverse[n], inverse[n] / sizes[n])
            places, inverse = np.delete(places, n), np.delete(inverse, n, axis=0)
        return np.isin(np.arange(len(chosen)), places)

    def _improved(self, chosen: Mask, costs: Numbers, required: Mask, allowed: Mask) -> Mask:
        """Add, drop or swap a column for as long as that helps."""
        chosen, lengths = chosen.copy(), np.sum(self.design**2, axis=0)
        for _ in range(2 * len(chosen)):
            places, inverse = np.flatnonzero(chosen), self.solved(chosen)[1]
            others = self.design - self.design[:, chosen] @ (inverse @ self.design)
            # Dropping a column frees one direction. The last row stands for dropping none.
            freed = inverse / np.linalg.norm(inverse, axis=1, keepdims=True)
            freed = np.r_[freed, np.zeros((1, len(self.target)))]
            along, lost = freed @ self.design, freed @ self.target
            sizes = np.sum(others**2, axis=0) + along**2 + _TINY * lengths
            gains = (self.target @ others + along * lost[:, None]) ** 2 / sizes / 2 - costs
            # And the last column stands for adding none.
            gains = np.c_[np.where(allowed & ~chosen, gains, -np.inf), np.zeros(len(gains))]
            gains[:-1] += np.where(required[places], -np.inf, costs[places])[:, None]
            gains -= lost[:, None] ** 2 / 2
            out, new = np.unravel_index(gains.argmax(), gains.shape)
            if not gains[out, new] > 1e-6:
                break
            chosen[places[out : out + 1]], chosen[new : new + 1] = False, True
        return chosen
