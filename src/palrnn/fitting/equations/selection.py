"""Choosing the terms of equations, and their coefficients.

Regression on the model's smoothed path proposes the first terms. Each round then linearises the
evidence, and takes the subset that has the most once every term has paid for itself. That price
is the extended Bayesian information criterion's (Chen and Chen, 2008).
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Float

from palrnn.fitting.equations.evidence import Observed, Quadratic, Tracking
from palrnn.fitting.equations.field import Columns, Field, term_values
from palrnn.fitting.equations.library import Layout, Library
from palrnn.fitting.equations.subsets import Mask, Numbers, Regression
from palrnn.fitting.equations.terms import degree_of
from palrnn.support.arrays import Array
from palrnn.support.progress import Advance

MOST_ROUNDS = 10
_SETTLED = 0.5  # Nats.
_FOR_EACH_DEGREE = 1.0
# A smoothed path's errors are slow, and so its steps count as about this many values.
_PROPOSAL_VALUES, _PROPOSAL_ROWS = 300, 5_000
# Where equations fall short of the model, a term must make up this share of what they lack.
_OF_THE_SHORTFALL = 0.05
_LONGEST_DELAY = 3.0  # Rows.
_VELOCITY, _BESIDE_A_VELOCITY = 0.998, 4.0


@dataclass(frozen=True, eq=False)
class Law:
    """`score` is the log evidence less the price of the terms."""

    layout: Layout
    tracking: Tracking
    errors: Float[Array, "state term"]
    score: float

    @property
    def field(self) -> Field:
        return self.tracking.field

    @property
    def n_terms(self) -> int:
        return int(np.count_nonzero(self.field.coefficients[self.layout.free]))


def _path_regression(layout: Layout, library: Library, path: Columns, data: Observed) -> Regression:
    """Of the path's steps on the terms, which a flow averages over a step by the trapezoid rule."""
    rows = np.flatnonzero(data.has_next)
    rows = rows[:: -(-len(rows) // _PROPOSAL_ROWS)]
    before, after, inputs = path[:, rows], path[:, rows + 1], data.inputs[:, rows]
    values, targets = term_values(library.terms, layout.variables, before, inputs), after
    if layout.dt:
        values = (values + term_values(library.terms, layout.variables, after, inputs)) / 2
        targets = (after - before) / layout.dt
    K, targets = len(values), targets[layout.free]
    padded = np.pad(np.r_[values, targets].T, [(0, K + len(targets)), (0, 0)])
    triangle = np.asarray(np.linalg.qr(padded, mode="r"))
    left = np.sum(triangle[K:, K:] ** 2, axis=0) + 1e-8 * np.sum(targets**2, axis=1) + 1e-150
    weights = np.sqrt(min(_PROPOSAL_VALUES, len(rows)) / left)
    return Regression(
        np.kron(np.diag(weights), triangle[:K, :K]), (triangle[:K, K:] * weights).T.ravel()
    )


@dataclass(frozen=True, eq=False)
class Selection:
    """The unknowns are the coefficients of the free equations, and then each channel's delay."""

    layout: Layout
    library: Library
    data: Observed

    @cached_property
    def _degrees(self) -> Numbers:
        own = np.tile([degree_of(term) for term in self.library.terms], len(self.layout.free))
        return np.r_[own, np.ones(len(self.layout.channels))]

    @cached_property
    def _price(self) -> Numbers:
        usual = np.log(self.data.count) / 2 + np.log(len(self.library.terms))
        return (usual + _FOR_EACH_DEGREE * (self._degrees - 1)) * self._beside_velocities

    @cached_property
    def _beside_velocities(self) -> Numbers:
        """Where one channel is another's velocity, that is most likely the whole equation.

        A small delay between the two would otherwise move the damping into it.
        """
        signal, rows, N = (
            self.data.signal,
            np.flatnonzero(self.data.has_next),
            len(self.layout.channels),
        )
        factors = np.ones((N, len(self.library.terms)))
        if self.layout.dt and self.layout.order == 1:
            before, after = signal[:, rows], signal[:, rows + 1]
            shares = np.corrcoef(after - before, after + before)[:N, N:] ** 2
            for equation, channel in np.argwhere(shares > _VELOCITY):
                factors[equation] = _BESIDE_A_VELOCITY
                factors[equation, self.library.terms.index(self.layout.variables[channel])] = 1
        return np.r_[factors.ravel(), np.ones(N)]

    @cached_property
    def _required(self) -> Mask:
        return np.pad(self.library.required.ravel(), (0, len(self.layout.channels)))

    @cached_property
    def _allowed(self) -> Mask:
        """Without the delays."""
        return np.pad(self.library.allowed.ravel(), (0, len(self.layout.channels)))

    def _best(self, regression: Regression, costs: Numbers, last: Mask | None) -> Mask:
        """A delay is kept only if it is short, since a long one would stand in for dynamics."""
        starts = [self._degrees <= most for most in np.unique(self._degrees.clip(1))]
        if last is None or not self.layout.dt:
            starts += [] if last is None else [last]
            return regression.best(costs, self._required, self._allowed, starts)
        N, allowed = len(self.layout.channels), self._allowed.copy()
        allowed[len(allowed) - N + 1 :] = True
        plain = [start & self._allowed for start in starts]
        chosen = regression.best(costs, self._required, allowed, [last, *plain, *starts])
        if np.abs(regression.solved(chosen)[0][-N:]).max() <= _LONGEST_DELAY:
            return chosen
        return regression.best(costs, self._required, self._allowed, [last, *starts])

    def _moved(self, tracking: Tracking, unknowns: Numbers) -> Tracking:
        free, coefficients = self.layout.free, tracking.field.coefficients.copy()
        own, delays = np.split(unknowns, [-len(self.layout.channels)])
        coefficients[free] = own.reshape(len(free), -1)
        field = replace(tracking.field, coefficients=coefficients, substeps=1)
        return replace(
            tracking, field=field.fine_enough(tracking.path, self.data.inputs), delays=delays
        )

    def _proposed(self) -> tuple[Tracking, Mask]:
        """If the proposal overflows, the rounds begin from equations that are 0."""
        layout, terms, path = self.layout, self.library.terms, self.layout.first_path(self.data)
        field = Field(layout.variables, terms, layout.definitions(terms), layout.dt)
        empty, steps = (
            Tracking.begun(self.data, field, path),
            _path_regression(layout, self.library, path, self.data),
        )
        padded = Regression(np.pad(steps.design, [(0, 0), (0, len(layout.channels))]), steps.target)
        chosen = self._best(padded, self._price, None)
        tracking = self._moved(empty, padded.solved(chosen)[0])
        return (tracking, chosen) if tracking.is_finite else (empty, self._required)

    def law(self, to_reach: float, advance: Advance) -> Law | None:
        """`to_reach` is the model's log evidence. The result is None if every round overflows."""
        (tracking, chosen), free, costs = self._proposed(), self.layout.free, self._price
        rounds: list[tuple[Tracking, Mask, Numbers]] = []
        for _ in range(MOST_ROUNDS):
            if tracking.is_finite:
                tracking = tracking.with_best_noise(free).smoothed()
            if not (tracking.is_finite and (local := tracking.quadratic(free)).is_finite):
                break
            rounds.append((tracking, chosen, _standard_errors(local, chosen)))
            regression = local.regression
            misfit = (
                np.sum((regression.target - regression.design @ tracking.unknowns(free)) ** 2) / 2
            )
            highest = tracking.log_evidence + misfit - regression.misfit(self._allowed)
            costs = self._price * _overdispersion(local)
            costs += _OF_THE_SHORTFALL * max(to_reach - highest, 0) * self._beside_velocities
            before, chosen = chosen, self._best(regression, costs, chosen)
            advance(1)
            if (chosen == before).all() and misfit - regression.misfit(chosen) < _SETTLED:
                break
            tracking = self._moved(tracking, regression.solved(chosen)[0])
        if not rounds:
            return None
        scores = np.array([one.log_evidence - costs @ own for one, own, _ in rounds])
        # The last of those that are as good as any, since it is the most refined.
        tracking, chosen, own = rounds[np.flatnonzero(scores > scores.max() - costs.mean())[-1]]
        errors = np.zeros_like(tracking.field.coefficients)
        errors[free] = own[: -len(self.layout.channels)].reshape(len(free), -1)
        return Law(self.layout, tracking, errors, tracking.log_evidence - self._price @ chosen)


def _overdispersion(local: Quadratic) -> float:
    """How much more the slope varies among blocks of rows than it would if the law were true."""
    return max(1.0, float(np.mean(np.sum(local.scores**2, axis=0))))


def _standard_errors(local: Quadratic, chosen: Mask) -> Numbers:
    """The larger of the curvature's and the sandwich estimate, which needs no true law."""
    inverse, errors = local.regression.solved(chosen)[1], np.zeros(len(chosen))
    variances = np.sum(inverse**2, axis=1), np.sum((local.scores @ inverse.T) ** 2, axis=0)
    errors[chosen] = np.sqrt(np.maximum(*variances))
    return errors
