"""One small network: taught by teacher forcing, and then tuned on its free runs.

With few ReLUs, the weights that predict best seldom have the attractor: a focus turns stable, or a
wing tilts. But many weights predict nearly as well. The noise of training wanders among just those,
so its steps span the space in which an evolution strategy then looks for the attractor.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Float

from palrnn.analysis.runs import NEAR_THE_DATA
from palrnn.data.windows import Windows
from palrnn.fitting.simplify.teacher import Teacher
from palrnn.model.almost_linear import AlmostLinear
from palrnn.model.dynamics import Regions
from palrnn.model.equations import Weights, split_theta
from palrnn.paper.forcing import numba_backend
from palrnn.paper.forcing.optimisers import SOAP
from palrnn.paper.forcing.state import Problem, initial_weights
from palrnn.settings.itf import ITFSettings
from palrnn.support.arrays import Array, ByWeight, Values

_UPDATES, _RATE, _JITTER = 16_000, 8e-3, 0.02
_INTERVALS_IN_A_WINDOW, _SHORTEST_WINDOW, _LONGEST_WINDOW = 4, 20, 400
_DIRECTIONS, _SETTLING, _UPDATES_IN_A_DIRECTION, _SMALL_BATCH = 100, 10, 30, 4
_PAIRS, _ROWS, _BURN_IN = 12, 10_000, 500
# A focus should grow by this much in a turn, and each nat that it lacks adds so much misfit.
_LEAST_GROWTH, _FOR_TRAPS, _REGIONS = 0.02, 5.0, 16


@dataclass(frozen=True, eq=False)
class Lesson:
    """The sizes of a network, and how it is taught."""

    teacher: Teacher
    gated: int
    rng: np.random.Generator

    @property
    def taught(self) -> int:
        return self.teacher.runs[0].shape[1]

    @cached_property
    def settings(self) -> ITFSettings:
        # The kernel works on whole vectors of 16 units.
        latent = 16 * -(-(2 * self.taught + self.gated + 2) // 16)
        steps = int(
            np.clip(_INTERVALS_IN_A_WINDOW * self.teacher.tau, _SHORTEST_WINDOW, _LONGEST_WINDOW)
        )
        sizes = {"latent": latent, "gated": self.gated, "steps": steps, "updates": _UPDATES}
        return ITFSettings(optimiser="soap", first_rate=_RATE, **sizes)

    def trained(self, is_slow: bool) -> "Student":
        """The units start as in the paper, or else as slow as the teacher's motion."""
        M = self.settings.latent
        weights = initial_weights(M, self.taught, self.rng)
        if is_slow:
            weights[:M] = np.exp(-self.rng.uniform(4, 16, M) / self.teacher.turn)
            weights[: self.taught] = np.exp(-1.5 / self.teacher.turn)
        rate = {"first_rate": _RATE / 4} if is_slow else {}
        (weights,) = self.descent(weights, self.settings.model_copy(update=rate), 1)
        return Student(self, weights)

    def descent(
        self, weights: ByWeight, settings: ITFSettings, stops: int
    ) -> Float[Array, "stop weight"]:
        """The weights at so many even stops along the way. A little noise keeps the runs stable."""
        windows = Windows(self.teacher.runs, settings.steps + 1)
        data, optimiser = (
            self.rng.normal(windows.values, _JITTER).astype(np.float32),
            SOAP(settings),
        )
        sizes = settings.latent, self.gated, self.taught, settings.batch, settings.steps
        gradients = numba_backend.gradients(
            data, np.array([self.teacher.tau]), Problem(*sizes, settings.clip)
        )
        state, length, path = (
            optimiser.start(weights[None].astype(np.float32)),
            settings.updates // stops,
            [],
        )
        for first in range(0, stops * length, length):
            starts = self.rng.choice(windows.starts, (1, length, settings.batch))
            state = optimiser.advance(state, gradients, starts, first)[0]
            path.append(state["weights"][0].astype(float))
        return np.array(path)


@dataclass(frozen=True, eq=False)
class Student:
    lesson: Lesson
    weights: ByWeight

    def _dynamics(self, weights: ByWeight) -> AlmostLinear:
        M, k = self.lesson.settings.latent, self.lesson.taught
        own = Weights(*split_theta(weights, M), self.lesson.gated, k, None)
        B, noise = weights[-k * M :].reshape(k, M), self.lesson.settings.gate_noise
        return AlmostLinear(own, B, np.ones(M), noise, np.zeros(M), np.eye(M))

    def _run(self, own: AlmostLinear, kept: int) -> tuple[Values, Regions]:
        """From a row of the teacher's, after a burn-in."""
        row, scale = self._row(), self.lesson.teacher.scale
        inputs, first = np.empty((scale.rows(_BURN_IN + _ROWS), 0)), scale.rows(_BURN_IN)
        states, regions = own.run(own.state_showing(row, row[None]), inputs, kept, None)
        return states[first:], regions[first:]

    def _row(self) -> Float[Array, " taught"]:
        run = self.lesson.teacher.runs[0]
        return run[self.lesson.rng.integers(len(run))]

    def _misfit(self, weights: ByWeight) -> float:
        teacher, own = self.lesson.teacher, self._dynamics(weights)
        values, regions = self._run(own, teacher.channels)
        if not np.abs(values).max() < NEAR_THE_DATA:
            return NEAR_THE_DATA
        misfit = teacher.misfit(values, own.log_stretches(regions, 1).mean())
        return misfit + min(_FOR_TRAPS * _pull_of_traps(own, regions, teacher.turn), 0.3)

    @cached_property
    def misfit(self) -> float:
        return float(np.mean([self._misfit(self.weights) for _ in range(8)]))

    @cached_property
    def network(self) -> AlmostLinear:
        """It shows the channels alone. The law of its first state is that along its own run."""
        own, k = self._dynamics(self.weights), self.lesson.teacher.channels
        states = np.nan_to_num(self._run(own, own.n_states)[0].clip(-1e6, 1e6))
        B = own.B if k == self.lesson.taught else np.linalg.lstsq(states[:, :k], states)[0]
        law = {"init_mean": states.mean(axis=0), "init_cov": np.cov(states.T) + 1e-6 * own.init_cov}
        weights = Weights(*split_theta(self.weights, own.n_states), own.n_gates, k, None)
        return replace(own, weights=weights, B=B, **law)

    def tuned(self, size: float, generations: int) -> Self:
        """Each generation makes mirrored trials, and moves to the mean of the better half."""
        rng, path, directions = self.lesson.rng, [self.weights], self._wandering()
        shares = np.log(_PAIRS + 0.5) - np.log(np.arange(1, _PAIRS + 1))
        for _ in range(generations):
            steps = size * rng.standard_normal((_PAIRS, len(directions))) @ directions
            steps = np.r_[steps, -steps]
            order = np.argsort([self._misfit(path[-1] + step) for step in steps])
            path.append(path[-1] + shares @ steps[order[:_PAIRS]] / shares.sum())
        return replace(self, weights=np.mean(path[-generations // 3 :], axis=0))

    def _wandering(self) -> Float[Array, "direction weight"]:
        stops, rate = _SETTLING + _DIRECTIONS + 1, _RATE / 8
        noisy = {"updates": stops * _UPDATES_IN_A_DIRECTION, "batch": _SMALL_BATCH}
        settings = self.lesson.settings.model_copy(
            update=noisy | {"first_rate": rate, "last_rate": rate}
        )
        path = self.lesson.descent(self.weights, settings, stops)
        return np.diff(path[_SETTLING:], axis=0) / np.sqrt(_DIRECTIONS)


def _pull_of_traps(own: AlmostLinear, regions: Regions, turn: float) -> float:
    """How stable the fixed points are that lie in the run's regions. One run seldom meets them."""
    sample = regions[:: len(regions) // 100]
    gates = sample[
        np.unique(sample @ 2.0 ** np.arange(own.n_gates), return_index=True)[1][:_REGIONS]
    ]
    jacobians = own.region_jacobian(gates)
    matrices = (1 + 1e-12) * np.eye(own.n_states) - jacobians
    points = np.linalg.solve(matrices, own.weights.h[:, None])[..., 0]
    radii = np.abs(np.linalg.eigvals(jacobians[(own.regions(points) == gates).all(axis=1)]))
    return float(np.maximum(_LEAST_GROWTH - turn * np.log(radii.max(axis=1)), 0).sum())
