"""The attractors that a model's noise-free runs reach from given starts. In model units."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial import KDTree

from palrnn.analysis.exponents import Spectrum, exponent_count, orbit_status, stretches
from palrnn.analysis.runs import NEAR_THE_DATA, Starts, run_orbit
from palrnn.model.dynamics import State, StateSpace
from palrnn.support.arrays import Array
from palrnn.support.progress import Advance

Points = Float[Array, "point axis"]
DIVERGES, UNSETTLED = -1, -2
_SHORT, _LONG, _MOST_LONG_RUNS, _BLOCKS = 5_000, 50_000, 24, 10
_CLOUD, _SAMPLE, _KEPT = 4_000, 200, 20_000
SAME_PLACE = 0.04  # Standard deviations.


def spread_of(model: StateSpace) -> State:
    """Of the system's own states, along the recording."""
    own = model.dynamics
    return np.sqrt(np.diag(own.init_cov)[: own.dimension]) + 1e-3


def thinned(points: Points, most: int) -> Points:
    """At the golden ratio's steps, which no period can match."""
    if len(points) <= most:
        return points
    return points[np.sort((np.arange(most) * 0.6180339887 % 1 * len(points)).astype(int))]


@dataclass(frozen=True, eq=False)
class Cloud:
    """The places that a run visits, in standard deviations."""

    points: Points

    @cached_property
    def _tree(self) -> KDTree:
        # A tree of a few points that come over and over is slow.
        return KDTree(np.unique(thinned(self.points, _CLOUD).round(3), axis=0))

    def distance(self, points: Points) -> float:
        """Within which nine in ten of the `points` lie."""
        return float(np.quantile(self._tree.query(thinned(points, _SAMPLE))[0], 0.9))

    @cached_property
    def _reach(self) -> float:
        """How near its own points come to one another, twice over."""
        early, late = np.array_split(self.points, 2) if len(self.points) > 1 else [self.points] * 2
        return 2 * Cloud(late).distance(early)

    def holds(self, other: "Cloud", within: float = SAME_PLACE) -> bool:
        return self.distance(other.points) < max(within, self._reach)

    @property
    def size(self) -> float:
        return float(np.linalg.norm(self.points.std(axis=0)))


@dataclass(frozen=True, eq=False)
class Attractor:
    """`states` is the end of a run on it. The exponents are per step."""

    kind: str
    states: Float[Array, "time state"]
    cloud: Cloud
    exponents: Spectrum
    errors: Spectrum

    def has_drawn_in(self, run: Cloud) -> bool:
        """A run that rests close by has not come to this one."""
        return run.size > self.cloud.size / 2 - SAME_PLACE and self.cloud.holds(run)

    def is_the_same(self, other: "Attractor", within: float = SAME_PLACE) -> bool:
        """One run may stay in a part of an attractor, and weak chaos may pass for a cycle."""
        held = self.cloud.holds(other.cloud, within), other.cloud.holds(self.cloud, within)
        return all(held) or (any(held) and self.kind == other.kind == "chaotic")


class Basins(NamedTuple):
    """The most reached attractor is the first. `ends` has the number of each start's."""

    attractors: list[Attractor]
    ends: Int[Array, " start"]


def basins(model: StateSpace, starts: Starts, oversampling: float, advance: Advance) -> Basins:
    """A run ends as soon as it has come to an attractor that is known."""
    found: list[Attractor] = []
    ends, spread, long_runs = np.full(len(starts), UNSETTLED), spread_of(model), 0
    for number, start in enumerate(starts):
        advance(1)
        for _ in range(_LONG // _SHORT if found else 1):
            states = run_orbit(model, start, round(oversampling * _SHORT), keep_states=True).states
            assert states is not None
            if not (is_bounded := _is_bounded(model, states)):
                break
            start, own = states[-1], Cloud(states[len(states) // 2 :, : len(spread)] / spread)
            if any(known := [one.has_drawn_in(own) for one in found]):
                break
        if not is_bounded:
            ends[number] = DIVERGES
            continue
        if not any(known) and long_runs < _MOST_LONG_RUNS:
            long_runs += 1
            if not (new := _attractor(model, start, round(oversampling * _LONG))):
                ends[number] = DIVERGES
                continue
            if not any(known := [one.is_the_same(new) for one in found]):
                found.append(new)
                known.append(True)
        if any(known):
            ends[number] = known.index(True)
    order = np.argsort(-np.bincount(ends[ends >= 0], minlength=len(found)), kind="stable")
    ends[ends >= 0] = np.argsort(order)[ends[ends >= 0]]
    return Basins([found[n] for n in order], ends)


def _is_bounded(model: StateSpace, states: Float[Array, "time state"]) -> bool:
    spread = spread_of(model)
    away = states[len(states) // 2 :, : len(spread)] - model.dynamics.init_mean[: len(spread)]
    return bool((np.abs(away) < NEAR_THE_DATA * np.maximum(spread, 1)).all())


def _attractor(model: StateSpace, start: State, steps: int) -> Attractor | None:
    orbit, spread = run_orbit(model, start, steps, keep_states=True), spread_of(model)
    assert orbit.states is not None
    growth = stretches(model, orbit, exponent_count(model))
    kind = orbit_status(model, orbit, growth[:, 0])
    if kind == "diverged" or not _is_bounded(model, orbit.states):
        return None
    states, growth = orbit.states[steps // 2 :], growth[steps // 5 :]
    if kind == "fixed point":  # A slow run may still be on its way there.
        near = np.r_[model.dynamics.fixed_states(states[-1:]), [states.mean(axis=0)]]
        states = near[:1] if np.abs(near[0] - near[-1])[: len(spread)].max() < 0.5 else near[-1:]
    blocks = np.array([block.mean(axis=0) for block in np.array_split(growth, _BLOCKS)])
    order, errors = np.argsort(-blocks.mean(axis=0)), blocks.std(axis=0, ddof=1) / np.sqrt(_BLOCKS)
    cloud = Cloud(thinned(states[:, : len(spread)] / spread, 2 * _CLOUD))
    kept = states[-round(_KEPT * steps / _LONG) :].copy()
    return Attractor(kind, kept, cloud, blocks.mean(axis=0)[order], errors[order])
