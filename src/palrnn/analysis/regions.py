"""The linear regions that a model visits, the moves between them, and its fixed points."""

import itertools
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Complex, Float, Int

from palrnn.analysis.factored import fixed_states, free_run
from palrnn.analysis.runs import draw_starts, inputs_for, run_orbit, start_in_basin
from palrnn.model.model import Model, oversampling
from palrnn.model.rounded_gates import Factors
from palrnn.model.twin import lift
from palrnn.support.arrays import Array, ByLatent, Trials, Values
from palrnn.support.seeds import generator

EXHAUSTIVE_GATES = 12
_MOST_SEARCHED = 2_000
_SEARCH_DEPTH = 10
_BOUNDARY = 1e-9
_NEWTON_STARTS, _SETTLING_STEPS = 128, 5_000
# In standard deviations. The saddle of Lorenz-63, which its orbits come close to, lies 3 to 4 out.
_FARTHEST = 6.0
# The focus that a flat cycle goes round may lie a little off its plane.
_LEAST_SPREAD = 0.3
_AT_REST = 0.01
Patterns = Bool[Array, "region gate"]


@dataclass(frozen=True, eq=False)
class Regions:
    """Regions are numbered from the most visited.

    `patterns` (K, P) are their gates and `occupancy` (K) their shares of the time. A row of
    `transitions` is (from, to, count), without staying put. `values` (steps, N) is the orbit in
    model units, and `labels` the region that each of its states lies in.

    A twin has so many linear regions that an orbit seldom meets one twice. So with factors, a
    pattern says which rounded gates are more than half open, and a region is not quite linear.
    """

    patterns: Patterns
    occupancy: Float[Array, " region"]
    transitions: Int[Array, "move 3"]
    values: Values
    labels: Int[Array, " time"]


@dataclass(frozen=True, eq=False)
class FixedPoint:
    """A fixed point of the core, with its Jacobian's eigenvalues by descending modulus.

    With factors these are the d eigenvalues of the states. The twin's others are all 0.
    """

    state: ByLatent
    pattern: Bool[Array, " gate"]
    eigenvalues: Complex[Array, " eigenvalue"]

    @property
    def spectral_radius(self) -> float:
        return float(np.abs(self.eigenvalues[0]))

    @property
    def unstable_directions(self) -> int:
        return int((np.abs(self.eigenvalues) > 1).sum())

    @property
    def stable(self) -> bool:
        return self.spectral_radius < 1

    @property
    def kind(self) -> str:
        """Its stability, and "focus" if the dominant motion around it spirals."""
        spirals = abs(self.eigenvalues[0].imag) > _BOUNDARY
        if 0 < self.unstable_directions < len(self.eigenvalues):
            return "saddle focus" if spirals else "saddle"
        return f"{'stable' if self.stable else 'unstable'} {'focus' if spirals else 'node'}"


def visited_regions(
    model: Model,
    steps: int = 50_000,
    seed: int = 0,
    *,
    burn_in: int = 1_000,
    trials: Trials | None = None,
) -> Regions:
    """The regions along one core rollout, as far as it stays finite."""
    start = draw_starts(model, 1, seed, trials)[0] if trials else start_in_basin(model, seed)
    inputs = inputs_for(model, trials, burn_in, steps + 1)
    orbit = run_orbit(model, start, burn_in + steps + 1, inputs=inputs)
    # A state's own gates are those of the step that leaves it.
    values, gates = orbit.values[burn_in:-1], orbit.gates[burn_in + 1 :]
    finite = np.isfinite(values[:, 0])
    values, gates = values[finite], gates[finite]
    if model.factors:
        gates = gates > model.factors.pieces // 2
    keys = np.packbits(np.c_[gates, np.ones(len(gates), bool)], axis=1)
    _, first, labels, counts = np.unique(
        keys.view(f"V{keys.shape[1]}").ravel(), True, True, return_counts=True
    )
    order = np.argsort(-counts, kind="stable")
    labels = np.argsort(order)[labels]
    moves = (labels[:-1] * len(order) + labels[1:])[labels[:-1] != labels[1:]]
    moves, times = np.unique(moves, return_counts=True)
    pairs = np.transpose(np.divmod(moves, len(order)))
    occupancy = counts[order] / max(len(labels), 1)
    return Regions(gates[first[order]], occupancy, np.c_[pairs, times], values, labels)


def searches_every_region(model: Model) -> bool:
    return model.n_gated <= (0 if model.factors else EXHAUSTIVE_GATES)


def fixed_points(model: Model, patterns: Patterns | None = None) -> list[FixedPoint]:
    """Those among the data or the model's own runs. Farther out, a model only extrapolates.

    The law of a window's first state is that of the states along the training data.
    """
    model = model.at_inputs()
    k = model.factors.n_states if model.factors else model.n_observed
    laws = [(model.init_mean[:k], model.init_cov[:k, :k])]
    steps = round(oversampling(model) * _SETTLING_STEPS)
    run = run_orbit(model, start_in_basin(model, 0), 2 * steps, keep_states=True)
    if run.states is not None and not run.diverged:
        late = run.states[steps:, :k]
        laws.append((late.mean(axis=0), np.atleast_2d(np.cov(late.T))))

    def is_near(point: FixedPoint, mean: ByLatent, cov: Float[Array, "state state"]) -> bool:
        cov = cov + _LEAST_SPREAD**2 * np.diag(np.diag(cov) + _AT_REST**2)
        return bool((away := point.state[:k] - mean) @ np.linalg.solve(cov, away) < _FARTHEST**2)

    found = all_fixed_points(model, patterns)
    return [point for point in found if any(is_near(point, *law) for law in laws)]


def all_fixed_points(model: Model, patterns: Patterns | None = None) -> list[FixedPoint]:
    """The isolated solutions of z = F(c) z + h that lie in their own region c.

    Up to EXHAUSTIVE_GATES gates every region is tried. Beyond that the search starts from
    `patterns` (K, P), say the visited ones, and moves to the region where each solution lies;
    it can miss points. With factors, it starts from states on and around the attractor. Any
    inputs are held at their mean.
    """
    model = model.at_inputs()
    if model.factors:
        return _factored_points(model, model.factors)
    P = model.n_gated
    if searches_every_region(model):
        queue = list(itertools.product((False, True), repeat=P))
    else:
        given = [] if patterns is None else patterns[: _MOST_SEARCHED // 4].astype(bool).tolist()
        queue = [*map(tuple, given), (False,) * P, (True,) * P]
    tried: set[tuple[bool, ...]] = set()
    found: list[FixedPoint] = []
    for _ in range(_SEARCH_DEPTH):
        fresh = [pattern for pattern in dict.fromkeys(queue) if pattern not in tried]
        queue = []
        for pattern in fresh:
            tried.add(pattern)
            gates = np.array(pattern, dtype=bool)
            if (state := _solve(model, gates)) is None:
                continue
            gated = model.gated(state)
            if np.any(np.where(gates, -gated, gated) > _BOUNDARY):
                queue.append(tuple((gated > 0).tolist()))
            elif not any(np.allclose(state, point.state) for point in found):
                eigenvalues = np.linalg.eigvals(model.jacobian(gates)).astype(complex)
                found.append(FixedPoint(state, gates, eigenvalues[np.argsort(-abs(eigenvalues))]))
        if len(tried) > _MOST_SEARCHED:
            break
    return found


def _factored_points(model: Model, factors: Factors) -> list[FixedPoint]:
    rng, start = generator("fixed points"), draw_starts(model, 1, 0)[0, : factors.n_states]
    law = factors.init_mean, 4 * factors.init_cov
    around = rng.multivariate_normal(*law, _NEWTON_STARTS, check_valid="ignore")
    visited = rng.choice(free_run(factors, start, 50 * _NEWTON_STARTS).states, _NEWTON_STARTS)
    states = fixed_states(factors, np.r_[visited[np.isfinite(visited[:, 0])], around])
    found = []
    for x in states[np.argsort(np.linalg.norm(states, axis=1))]:
        z, values = lift(factors, x), np.linalg.eigvals(factors.jacobian(x, twin=True))
        pattern = factors.slopes(x, twin=True) > 0.5
        found.append(FixedPoint(z, pattern, values.astype(complex)[np.argsort(-abs(values))]))
    return found


def _solve(model: Model, gates: Bool[Array, " gate"]) -> ByLatent | None:
    try:
        state = np.linalg.solve(np.eye(model.n_latent) - model.jacobian(gates), model.drive())
    except np.linalg.LinAlgError:
        return None
    return state if np.abs(state).max() < 1 / _BOUNDARY else None
