"""The evidence that a recording gives to equations, under the model's sensor.

The equations are linearised along a path of states, which each round moves to the smoothed one.
That is the iterated extended Kalman smoother. The evidence is then quadratic in the coefficients of
all terms, used or not.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.linalg import block_diag, solve_triangular

from palrnn.fitting.equations.field import Columns, Field, Inputs, term_values
from palrnn.fitting.equations.subsets import Regression
from palrnn.fitting.evidence.ascent import cholesky
from palrnn.kernels import regression_filter as kernels
from palrnn.model.disturbance import Disturbance
from palrnn.support.arrays import Array, ByChannel, Values

ByState = Float[Array, " state"]
# Process noise, as a share of a state's squared step: at first, and at least.
_FIRST_DRIFT, _LEAST_DRIFT = 1e-2, 1e-7
_NOISE_STEP, _MOST_NOISE_STEPS = 4.0, 8
# As a share of the variance. With less, the evidence cares only for the next row, and so for the
# sensor's quirks more than for a slow effect such as damping.
LEAST_NOISE = 1e-4
_BLOCKS, _BLOCK_VALUES, _FEWEST_IN_A_BLOCK = 100, 2_000_000, 20


@dataclass(frozen=True, eq=False)
class Observed:
    """All trials end to end. A value is its `slope` times the channel, plus the sensor's noise.

    `signal` is the model's estimate of the channels. It and the `inputs` are in their own units.
    """

    values: Values
    slopes: Values
    signal: Columns
    inputs: Inputs
    is_first: Bool[Array, " time"]
    R: ByChannel
    disturbance: Disturbance | None
    disturbance_starts: Float[Array, "trial disturbance"]

    @property
    def has_next(self) -> Bool[Array, " time"]:
        return ~np.roll(self.is_first, -1)

    @cached_property
    def constant_inputs(self) -> Bool[Array, " input"]:
        return np.count_nonzero(np.diff(self.inputs)[:, self.has_next[:-1]], axis=1) == 0

    @cached_property
    def count(self) -> int:
        return int(np.isfinite(self.values).sum())


class Quadratic(NamedTuple):
    """`scores` holds each block's share of the slope, in the rows of the `regression`."""

    regression: Regression
    scores: Float[Array, "block row"]

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.regression.target).all())


@dataclass(frozen=True, eq=False)
class Tracking:
    """A field that is linearised along a `path`, with its process and observation noise.

    A channel may be recorded a little late, as a filtered one is. The `delays` are in rows.
    """

    data: Observed
    field: Field
    path: Columns
    Q: ByState
    R: ByChannel
    delays: ByChannel

    @classmethod
    def begun(cls, data: Observed, field: Field, path: Columns) -> Self:
        return cls(data, field, path, _FIRST_DRIFT * _squared_steps(data, path), data.R, 0 * data.R)

    @cached_property
    def scale(self) -> ByState:
        return self.path.std(axis=1) + 1e-9 * np.abs(self.path).max(axis=1) + 1e-150

    @cached_property
    def _linearised(self) -> tuple[Columns, Float[Array, "time state state"], Columns]:
        return self.field.linearised(self.path, self.data.inputs, self.scale)

    @cached_property
    def _by_delays(self) -> Values:
        """What a delay of one row adds to each value."""
        if self.field.dt is None:
            return np.zeros_like(self.data.values)
        velocities = self.field(self.path, self.data.inputs)[: len(self.R)].T
        return np.ascontiguousarray(-self.field.dt * self.data.slopes * velocities)

    @cached_property
    def system(self) -> kernels.Linear:
        """Its first states are the distances from the path."""
        data, own, N = self.data, self.data.disturbance, len(self.R)
        (following, jacobians, _), none = self._linearised, np.empty((0, 0))
        starts = data.disturbance_starts
        return kernels.Linear(
            jacobians=jacobians,
            pushes=np.ascontiguousarray((following - np.roll(self.path, -1, axis=1)).T),
            transition=np.array(own.transition if own else none, order="C"),
            Q=np.r_[self.Q, own.Q if own else []],
            values=np.ascontiguousarray(
                data.values - data.slopes * self.path[:N].T - self.delays * self._by_delays
            ),
            slopes=data.slopes,
            taps=np.array(
                own.added(np.eye(own.n_states)).T if own else np.empty((N, 0)), order="C"
            ),
            R=np.array(self.R),
            is_first=data.is_first,
            first_means=np.ascontiguousarray(np.c_[np.zeros((len(starts), len(self.Q))), starts]),
            first_cov=block_diag(np.diag(self.scale**2), own.first_covariance if own else none),
        )

    @cached_property
    def _filtered(self) -> tuple[float, kernels.Record]:
        record = kernels.empty_record(len(self.data.values), len(self.R), len(self.system.Q))
        evidence = kernels.run_filter(self.system, record)
        return evidence if np.isfinite(evidence) else -np.inf, record

    @property
    def log_evidence(self) -> float:
        return self._filtered[0]

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.log_evidence))

    def smoothed(self) -> Self:
        states = np.empty((len(self.data.values), len(self.system.Q)))
        kernels.run_smoother(self.system, self._filtered[1], states)
        return replace(self, path=self.path + states[:, : len(self.Q)].T)

    def with_best_noise(self, noisy: Int[Array, " equation"]) -> Self:
        """A coarse search on the process noise of the `noisy` states, and a finer step on R."""
        least = _LEAST_DRIFT * _squared_steps(self.data, self.path)
        is_noisy = np.isin(np.arange(len(least)), noisy)
        best = self._with_noise(np.where(is_noisy, self.Q, least), self.R)
        for moved in (is_noisy, *np.diag(is_noisy)[noisy] * (len(noisy) > 1)):
            for factor in (1 / _NOISE_STEP, _NOISE_STEP) if moved.any() else ():
                first = best
                for _ in range(_MOST_NOISE_STEPS):
                    other = best._with_noise(np.maximum(best.Q * factor**moved, least), best.R)
                    if not other.log_evidence > best.log_evidence + 0.1:
                        break
                    best = other
                if best is not first:
                    break
        record, seen = best._filtered[1], np.isfinite(self.data.values).sum(axis=0)
        ratios = (np.sum(record.errors**2 * record.precisions, axis=0) + 1) / (seen + 1)
        other = best._with_noise(best.Q, np.maximum(best.R * ratios, LEAST_NOISE))
        return other if other.log_evidence > best.log_evidence else best

    def _with_noise(self, Q: ByState, R: ByChannel) -> Self:
        """It shares the linearisation, which is most of the work."""
        other = replace(self, Q=Q, R=R)
        system = self.system._replace(Q=np.r_[Q, self.system.Q[len(Q) :]], R=np.array(R))
        vars(other).update(scale=self.scale, _linearised=self._linearised, system=system)
        return other

    def unknowns(self, free: Int[Array, " equation"]) -> Float[Array, " column"]:
        return np.r_[self.field.coefficients[free].ravel(), self.delays]

    def quadratic(self, free: Int[Array, " equation"]) -> Quadratic:
        """The evidence as a regression on the `unknowns`."""
        (_, jacobians, middle), record, field = self._linearised, self._filtered[1], self.field
        values = term_values(field.terms, field.variables, middle, self.data.inputs)
        values[:, ~self.data.has_next] = 0
        # The kernel takes orthogonal mixtures of the terms, so that its products keep their digits.
        mixture = np.linalg.qr(values[:, :: -(-values.shape[1] // 5_000)].T, mode="r")
        sizes = np.abs(values).max(axis=1)
        mixture += np.diag(np.where(sizes > 0, 1e-9 * sizes, 1) * np.copysign(1, np.diag(mixture)))
        unmixed = solve_triangular(mixture, np.eye(len(mixture)), check_finite=False)
        terms = np.ascontiguousarray(values.T @ unmixed)
        responses = np.ascontiguousarray(field.response(jacobians)[..., free])
        (rows, N), p = self.data.values.shape, len(free) * len(field.terms) + len(self.R)
        length = max(_FEWEST_IN_A_BLOCK, min(rows // _BLOCKS, _BLOCK_VALUES // (N * p)))
        effects, matrix, scores = np.zeros((len(self.system.Q), p)), np.zeros((p, p)), []
        errors, pushes = (
            record.errors * np.sqrt(record.precisions),
            (responses, terms, self._by_delays),
        )
        for start in range(0, rows, length):
            block = np.empty((min(length, rows - start), N, p))
            kernels.run_effects(self.system, record, *pushes, start, effects, block)
            block = block.reshape(-1, p)
            matrix += block.T @ block
            scores.append(errors[start : start + length].ravel() @ block)
        root = cholesky(matrix, 1e-150)
        whitened = solve_triangular(root, np.transpose(scores), trans="T", check_finite=False).T
        design = root @ block_diag(*[mixture] * len(free), np.eye(N))
        target = design @ self.unknowns(free) + whitened.sum(axis=0)
        return Quadratic(Regression(design, target), whitened - whitened.mean(axis=0))


def _squared_steps(data: Observed, path: Columns) -> ByState:
    return np.mean(np.diff(path)[:, data.has_next[:-1]] ** 2, axis=1) + 1e-150
