"""Adam in the eigenbasis of a Kronecker-factored Fisher information, with a trust region.

The evidence is many orders of magnitude more curved along some directions of [W h] than others, so
plain Adam must creep. The idea is that of the optimiser SOAP; here the factors come from the
gradients of single windows, which makes them an empirical Fisher information.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float

from palrnn.support.arrays import Array

_MOMENTUM, _MEMORY = 0.9, 0.95
_STEPS_BETWEEN_BASES = 10
Matrix = Float[Array, "row column"]


@dataclass(frozen=True)
class KroneckerAdam:
    """`fisher` is the mean square of a window's gradient, in the bases of the two factors."""

    row_factor: Float[Array, "row row"]
    column_factor: Float[Array, "column column"]
    row_basis: Float[Array, "row row"]
    column_basis: Float[Array, "column column"]
    mean: Matrix
    fisher: Matrix

    @classmethod
    def start(cls, rows: int, columns: int) -> Self:
        bases, zeros = (np.eye(rows), np.eye(columns)), np.zeros((rows, columns))
        return cls(0 * bases[0], 0 * bases[1], *bases, zeros, zeros)

    def updated(
        self, gradients: Float[Array, "window row column"], step: int, rotate: bool, extra: Matrix
    ) -> Self:
        """Take in the gradients (windows, rows, columns) of step 1, 2, ….

        `extra` is the gradient of a penalty, which says nothing about the Fisher information.
        """
        by_row, by_column = np.hstack(list(gradients)), np.vstack(list(gradients))
        row_factor = _MEMORY * self.row_factor + by_row @ by_row.T
        column_factor = _MEMORY * self.column_factor + by_column.T @ by_column
        rows, columns, fisher = self.row_basis, self.column_basis, self.fisher
        if rotate and (step == 1 or step % _STEPS_BETWEEN_BASES == 0):
            rows, columns = np.linalg.eigh(row_factor)[1], np.linalg.eigh(column_factor)[1]
            fisher = (rows.T @ self.row_basis) ** 2 @ fisher @ (self.column_basis.T @ columns) ** 2
        fisher = _MEMORY * fisher + (1 - _MEMORY) * np.mean((rows.T @ gradients @ columns) ** 2, 0)
        mean = _MOMENTUM * self.mean + (1 - _MOMENTUM) * (gradients.mean(axis=0) + extra)
        return type(self)(row_factor, column_factor, rows, columns, mean, fisher)

    def move(self, step: int, rate: float, windows: int, most_divergence: float) -> Matrix:
        """The step uphill, shortened if it would change a window's law by more than this KL."""
        fisher = self.fisher / (1 - _MEMORY**step)
        mean = self.row_basis.T @ self.mean @ self.column_basis / (1 - _MOMENTUM**step)
        move = rate * mean / (np.sqrt(fisher / windows) + 1e-10)
        divergence = 0.5 * np.sum(fisher * move**2)
        if divergence > most_divergence:
            move *= np.sqrt(most_divergence / divergence)
        return self.row_basis @ move @ self.column_basis.T
