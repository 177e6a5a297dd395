"""A model's attractors, fixed points and cycles, and which of them its ensemble has too."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float
from scipy.spatial import KDTree

from palrnn.analysis.attractors import (
    SAME_PLACE,
    Attractor,
    Basins,
    Cloud,
    Points,
    basins,
    spread_of,
    thinned,
)
from palrnn.analysis.cycles import Cycle, closed, shortest_cycles
from palrnn.analysis.fixed_points import FixedPoint, fixed_points
from palrnn.analysis.runs import Starts, run_orbit
from palrnn.inference.filter import filter_windows
from palrnn.model.dynamics import StateSpace
from palrnn.model.model import Model
from palrnn.support.arrays import Array, Values
from palrnn.support.progress import Advance

STARTS, MEMBER_STARTS, MOST_CYCLES = 128, 24, 6
# In standard deviations. The saddle of Lorenz-63 lies about 0.6 from its nearest recorded state.
SUPPORTED, _ALIKE = 1.0, 0.3
_FOLLOWED_ROWS, _HANDOVER_ROWS, _ALIKE_IN_PERIOD = 20, 100, 0.1


@dataclass(frozen=True, eq=False)
class Portrait:
    """Of a model without inputs. `recorded` holds whole states along the recording."""

    model: Model
    recorded: Starts
    is_map: bool
    advance: Advance

    @property
    def _oversampling(self) -> float:
        return self.model.metadata.oversampling

    @cached_property
    def starts(self) -> Starts:
        return self.recorded[np.unique(np.linspace(0, len(self.recorded) - 1, STARTS).astype(int))]

    @cached_property
    def basins(self) -> Basins:
        return basins(self.model, self.starts, self._oversampling, self.advance)

    @cached_property
    def _data(self) -> KDTree:
        """The recorded states, and the few steps that follow each."""
        steps = 1 if self.is_map else round(self._oversampling * _FOLLOWED_ROWS)
        own, inputs = self.model.dynamics, np.empty((steps, 0))
        runs = [own.run(x, inputs, own.n_states, None)[0] for x in thinned(self.recorded, 512)]
        seen = self._scaled(np.concatenate([self.recorded, *runs]))
        return KDTree(seen[np.isfinite(seen).all(axis=1)])

    def _scaled(self, states: Points) -> Points:
        """Beyond three states, each counts less, so that a distance means the same in any model."""
        spread = spread_of(self.model)
        return states[:, : len(spread)] / spread * np.sqrt(min(1, 3 / len(spread)))

    def distance(self, states: Points) -> float:
        """From the data, within which nine in ten of the states lie."""
        return float(np.quantile(self._data.query(self._scaled(thinned(states, 500)))[0], 0.9))

    @cached_property
    def fixed_points(self) -> list[FixedPoint]:
        """Those that the data support."""
        at_rest = [one.states for one in self.basins.attractors if one.kind == "fixed point"]
        found = fixed_points(
            self.model, self._oversampling, np.concatenate([self.starts, *at_rest])
        )
        near = [one for one in found if self.distance(one.state[None]) < SUPPORTED]
        return sorted(near, key=lambda one: (not one.stable, one.state[0]))

    def is_stable(self, point: FixedPoint) -> bool | None:
        """None where only the model says so: no recorded state leads there."""
        own = Cloud(point.state[None, : len(spread_of(self.model))] / spread_of(self.model))
        resting = (one for one in self.basins.attractors if one.kind == "fixed point")
        is_reached = any(one.cloud.holds(own, _ALIKE) for one in resting)
        return None if point.stable and not is_reached else point.stable

    def members_with_point(self, point: FixedPoint) -> int | None:
        """At the same place, and as stable or unstable."""
        k = self.model.n_observed

        def is_alike(other: FixedPoint) -> bool:
            is_near = np.abs(other.state[:k] - point.state[:k]).max() < _ALIKE
            return bool(is_near and other.stable == point.stable)

        agreed = sum(any(map(is_alike, found)) for found in self._members_points)
        return 1 + agreed if self._members else None

    @cached_property
    def _members_points(self) -> list[list[FixedPoint]]:
        return [fixed_points(one, self._oversampling) for one in self._members]

    @cached_property
    def cycles(self) -> list[Cycle]:
        """The unstable ones within the chaotic attractors."""
        found = [
            cycle
            for one in self.basins.attractors[:MOST_CYCLES]
            if one.kind == "chaotic"
            for cycle in shortest_cycles(self.model, one.states, self.is_map, MOST_CYCLES)
            if (abs(cycle.multipliers) > 1).any() and self.distance(cycle.states) < SUPPORTED
        ]
        return sorted(found, key=lambda cycle: cycle.period)[:MOST_CYCLES]

    def period(self, attractor: Attractor) -> float | None:
        """None for motion that does not close within a few turns, as on a torus."""
        if attractor.kind != "periodic":
            return None
        found = shortest_cycles(self.model, attractor.states, self.is_map, MOST_CYCLES)
        own = (one for one in found if one.cloud.distance(attractor.cloud.points) < SAME_PLACE)
        return next((one.period for one in own), None)

    @cached_property
    def _members(self) -> list[StateSpace]:
        return list(self.model.members) if self.model.has_refits else []

    @cached_property
    def _members_attractors(self) -> list[list[Attractor]]:
        starts, rows = thinned(self.starts, MEMBER_STARTS), self.model.metadata.rows(_HANDOVER_ROWS)
        runs = [run_orbit(self.model, start, rows).values for start in starts]
        runs = [run for run in runs if np.isfinite(run).all()]
        return [
            basins(
                one, self._handed(one, starts, runs), self._oversampling, self.advance
            ).attractors
            for one in self._members
        ]

    def _handed(self, member: StateSpace, starts: Starts, runs: list[Values]) -> Starts:
        """Hidden states mean other things to a member, so it reads its own off the model's runs."""
        d = member.dynamics.n_states
        if d == starts.shape[1] == self.model.n_observed or not runs:
            return starts[: len(starts) * (d == starts.shape[1])]
        return np.array([one.prediction.mean[:d] for one in filter_windows(member, runs)])

    def members_with_attractor(self, attractor: Attractor) -> int | None:
        """The model counts too. The result is None without an ensemble."""
        own = self._seen(attractor.states)

        def is_alike(other: Attractor) -> bool:
            seen = self._seen(other.states)
            return (
                other.kind == attractor.kind and own.holds(seen, _ALIKE) and seen.holds(own, _ALIKE)
            )

        agreed = sum(any(map(is_alike, found)) for found in self._members_attractors)
        return 1 + agreed if self._members else None

    def members_with_cycle(self, cycle: Cycle) -> int | None:
        own, agreed = self._line(self.model, cycle), 0
        turn = cycle.states[: len(cycle.states) - (not self.is_map), : self.model.n_observed]
        run = np.tile(turn, (1 + self.model.metadata.rows(_HANDOVER_ROWS) // len(turn), 1))
        for member in self._members:
            (start,) = self._handed(member, cycle.states[:1], [run])
            if other := closed(member, start, cycle.period, self.is_map):
                is_near = own.distance(self._line(member, other).points) < _ALIKE
                agreed += is_near and abs(other.period / cycle.period - 1) < _ALIKE_IN_PERIOD
        return 1 + agreed if self._members else None

    def _line(self, model: StateSpace, cycle: Cycle) -> Cloud:
        return self._seen(cycle.cloud.points * spread_of(model))

    def _seen(self, states: Float[Array, "time state"]) -> Cloud:
        return Cloud(states[:, : self.model.n_observed])
