"""Small changes to a fitted model whose free runs escape, come to rest or miss the data.

The evidence cannot tell apart models that differ only after many periods: one falls into a periodic
window, and its neighbour does not. So free runs choose among the models that the evidence allows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float
from scipy.linalg import lapack

from palrnn.dynamics.factored import free_run
from palrnn.dynamics.resemblance import Yardstick
from palrnn.dynamics.status import STILL_RANGE
from palrnn.models.factors import Factors
from palrnn.recordings.time_scale import TimeScale
from palrnn.support.arrays import Array, Trials
from palrnn.training.evidence.ascent import Point, Proceed, cholesky, moved_by
from palrnn.training.evidence.finish import STARTS, States, as_twin, with_starts
from palrnn.training.evidence.growth import with_gates
from palrnn.training.evidence.yardsticks import denoised_yardstick

STEPS, BURN_IN = 50_000, 1_000
_FINE = 1.4
_MARGIN = 1.15
_MENDS, _DRAWS = 3, 24
_FENCE_WIDTH = 0.02
_DEAREST_RELEASE = 50.0


@dataclass(frozen=True, eq=False)
class _Tried:
    factors: Factors
    distance: float
    runs: list[States]


def repaired(
    factors: Factors,
    point: Point,
    states: States,
    trials: Trials,
    scale: TimeScale,
    rng: np.random.Generator,
    proceed: Proceed,
) -> Factors:
    """`factors` are those of `point`, made ready to run."""
    assert point.precision is not None
    ruler = denoised_yardstick(factors, trials, scale) or Yardstick(trials, scale, scale.noise)
    best, N = _try(factors, ruler, np.inf), factors.n_channels
    work = 0.01 + 2e-4 * factors.n_states * factors.n_gates

    def is_fine() -> bool:
        return ruler.excess([ruler.cells(run[BURN_IN:, :N]) for run in best.runs]) < _FINE

    def better(candidate: Factors) -> _Tried:
        twin = replace(as_twin(candidate, states, factors.pieces), starts=factors.starts)
        tried = _try(twin, ruler, best.distance / _MARGIN)
        return tried if tried.distance < best.distance / _MARGIN else best

    if is_fine():
        return factors
    upper = cholesky(point.precision)
    centre = point.factors
    for candidate in _releases(centre, best.runs, point.states, upper, scale.period):
        if (tried := better(candidate)) is not best:
            best, centre = tried, candidate
    for number in range(_DRAWS):
        if not proceed(work):
            break
        before, step = best, lapack.dtrtrs(upper, rng.standard_normal(len(upper)))[0]
        best = better(drawn := moved_by(centre, step, point.states))
        if best is not before and number >= _DRAWS // 3:
            centre = drawn
        if best is not before and is_fine():
            return best.factors
    for _ in range(_MENDS):
        before, is_lost = best, np.isinf(best.distance)
        for candidate in _fences(before, states):
            fenced = _try(with_starts(candidate, states), ruler, np.inf)
            # Where a run still escapes, it does so elsewhere, which the next fence may stop.
            if fenced.distance < best.distance / _MARGIN or (best is before and is_lost):
                best = fenced
        if best is before:
            break
    return best.factors if np.isfinite(best.distance) else factors


def _try(factors: Factors, ruler: Yardstick, bar: float) -> _Tried:
    """The mean distance of some runs, or inf as soon as it seems to lie above `bar`."""
    runs, distances = [], []
    for start in np.resize(factors.starts, (STARTS, factors.n_states)):
        start = start + 1e-3 * len(runs)
        runs.append(free_run(factors, start, BURN_IN + STEPS).states)
        distances.append(ruler.distance(ruler.cells(runs[-1][BURN_IN:, : factors.n_channels])))
        if np.mean(distances) > bar * (1 + 0.1 * (STARTS - len(runs))):
            return _Tried(factors, np.inf, runs)
    return _Tried(factors, float(np.mean(distances)), runs)


def _releases(
    factors: Factors,
    runs: list[States],
    x: States,
    upper: Float[Array, "weight weight"],
    period: float,
) -> Iterator[Factors]:
    """Make a resting point unstable, by the steps in V that cost the least evidence."""
    resting = [run[-1] for run in runs if np.ptp(run[-BURN_IN:], axis=0).max() < STILL_RANGE]
    if not resting:
        return
    rest = resting[0]
    values, right = np.linalg.eig(factors.jacobian(rest))
    lead, d = np.argmax(np.abs(values)), factors.n_states
    if abs(values[lead]) < 0.5:
        return
    by_J = np.real(np.outer(np.linalg.pinv(right)[lead], right[:, lead]) / values[lead])
    by_V = np.c_[by_J @ factors.U.T * factors.slopes(rest), by_J, np.zeros(d)]
    slope = np.r_[np.zeros(len(upper) - by_V.size), by_V.ravel()]
    direction = lapack.dpotrs(upper, slope)[0]
    for growth in (0.02, 0.1, 0.3):
        rise = growth / period - np.log(np.abs(values[lead]))
        if rise**2 / (2 * slope @ direction) < _DEAREST_RELEASE:
            yield moved_by(factors, direction * rise / (slope @ direction), x)


def _fences(tried: _Tried, x: States) -> Iterator[Factors]:
    """Gates that push back at the side of the data's box through which the runs leave most."""
    low, high = x.min(axis=0), x.max(axis=0)
    size, counts = high - low, np.zeros(2 * len(low))
    for run in tried.runs:
        beyond = np.c_[low - run, run - high] / np.r_[size, size]
        if (gone := np.flatnonzero(~(beyond.max(axis=1) < 0.25))).size and gone[0]:
            # The side is the one that was crossed as the run last left.
            inside = np.flatnonzero(beyond[: gone[0]].max(axis=1) < 0.02)
            counts[np.argmax(beyond[inside[-1] + 1 if inside.size else 0])] += 1
    if not counts.any():
        return
    side = int(np.argmax(counts))
    normal = np.r_[-np.eye(len(low)), np.eye(len(low))][side]
    heights = x @ normal
    for place in (heights.max() + 0.1 * np.ptp(heights), *np.quantile(heights, [1.0, 0.99, 0.9])):
        U, outer = normal[None] / _FENCE_WIDTH, -0.5 * _FENCE_WIDTH * normal[:, None]
        yield with_gates(tried.factors, U, np.array([-place / _FENCE_WIDTH - 1]), outer)
