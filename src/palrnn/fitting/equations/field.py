"""Equations as numbers: their step from one row to the next, and its derivatives."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Float

from palrnn.fitting.equations.terms import Evaluator, Term, Variables, evaluator
from palrnn.support.arrays import Array

Columns = Float[Array, "state case"]
"""A row for each variable, which is how terms read them fastest."""
Inputs = Float[Array, "input case"]
Squares = Float[Array, "case state state"]
_DIFFERENCE, _ERROR, _MOST_SUBSTEPS, _CASES = 1e-6, 1e-4, 16, 5_000


def term_values(
    terms: tuple[Term, ...], variables: Variables, x: Columns, inputs: Inputs
) -> Float[Array, "term case"]:
    return _values([evaluator(term, variables) for term in terms], x, inputs)


def _values(terms: list[Evaluator], x: Columns, inputs: Inputs) -> Float[Array, "term case"]:
    columns, values = [*x, *inputs], np.empty((len(terms), x.shape[1]))
    for row, term in enumerate(terms):
        values[row] = term(columns)
    return values


@dataclass(frozen=True, eq=False)
class Field:
    """dx/dt = coefficients · terms, or without a `dt` the map x′ = coefficients · terms.

    The `variables` are the states and then the inputs, which are held over a step.
    """

    variables: Variables
    terms: tuple[Term, ...]
    coefficients: Float[Array, "state term"]
    dt: float | None
    substeps: int = 1

    @cached_property
    def _used(self) -> tuple[Float[Array, "state used"], list[Evaluator]]:
        used = np.flatnonzero(self.coefficients.any(axis=0))
        return self.coefficients[:, used], [evaluator(self.terms[n], self.variables) for n in used]

    def __call__(self, x: Columns, inputs: Inputs) -> Columns:
        coefficients, terms = self._used
        return coefficients @ _values(terms, x, inputs)

    def step(self, x: Columns, inputs: Inputs) -> Columns:
        """By the classical Runge–Kutta method."""
        if self.dt is None:
            return self(x, inputs)
        h = self.dt / self.substeps
        for _ in range(self.substeps):
            first = self(x, inputs)
            second = self(x + h / 2 * first, inputs)
            third = self(x + h / 2 * second, inputs)
            x = x + h / 6 * (first + 2 * (second + third) + self(x + h * third, inputs))
        return x

    def fine_enough(self, x: Columns, inputs: Inputs) -> Self:
        """With the fewest substeps that make a step's error a small share of its length."""
        field, cases = self, slice(None, None, -(-x.shape[1] // _CASES))
        x, inputs = x[:, cases], inputs[:, cases]
        while field.dt and field.substeps < _MOST_SUBSTEPS:
            finer = replace(field, substeps=2 * field.substeps)
            coarse, fine = field.step(x, inputs), finer.step(x, inputs)
            if (np.std(coarse - fine, axis=1) <= _ERROR * np.std(fine - x, axis=1)).all():
                break
            field = finer
        return field

    def linearised(
        self, x: Columns, inputs: Inputs, scale: Float[Array, " state"]
    ) -> tuple[Columns, Squares, Columns]:
        """The next states, the step's Jacobian, and the states at which its terms mostly act."""
        following = self.step(x, inputs)
        shifts = np.diag(_DIFFERENCE * scale)[..., None]
        moved = np.array([self.step(x + shift, inputs) - following for shift in shifts])
        jacobians = np.ascontiguousarray(moved.T / (_DIFFERENCE * scale))
        if self.dt is None:
            return following, jacobians, x
        bend = self.dt / 8 * (self(x, inputs) - self(following, inputs))
        return following, jacobians, (x + following) / 2 + bend

    def response(self, jacobians: Squares) -> Squares:
        """What a steady push on each equation does over a step, to second order."""
        identity = np.eye(jacobians.shape[1])
        if self.dt is None:
            return np.tile(identity, (len(jacobians), 1, 1))
        return self.dt / 2 * (jacobians + identity)
