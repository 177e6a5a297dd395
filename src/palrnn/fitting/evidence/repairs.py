"""Small changes to a fitted model whose free runs escape, come to rest or miss the data.

The evidence cannot tell apart models that differ only after many periods: one falls into a periodic
window, and its neighbour does not. So free runs choose among the models that the evidence allows.

The repairs are the least change that makes a resting point unstable, draws of V from the Laplace
posterior, and a gate that pushes back where runs escape.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from jaxtyping import Float
from scipy.linalg import lapack

from palrnn.analysis.exponents import free_run
from palrnn.analysis.yardstick import Yardstick, denoised_yardstick
from palrnn.data.recording import Inputs, Recording
from palrnn.data.time_scale import TimeScale
from palrnn.fitting.evidence.ascent import Point, Proceed, cholesky
from palrnn.fitting.evidence.finish import (
    STARTS,
    States,
    as_twin,
    finest_pieces,
    thinned,
    with_starts,
)
from palrnn.fitting.evidence.growth import with_gates
from palrnn.fitting.evidence.noise import is_noisy
from palrnn.inference.lane_evidence import lane_evidence
from palrnn.model.rounded_gates import MAX_PIECES, Factors
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.support.arrays import Array

_STEPS, _BURN_IN = 50_000, 1_000
_FINE, _NEAR, _SPLIT = 1.2, 3.0, 0.04
_CHECKED_ROWS = 8_000
_MARGIN = 1.15
_MENDS, _DRAWS = 3, 24
_FENCE_WIDTH = 0.02
_MOST_TRAPS, _DEAREST_RELEASE = 4, 50.0
# How fast orbits leave a released point, in nats for each period.
_RELEASES = (0.05, 0.15)


@dataclass(frozen=True, eq=False)
class _Tried:
    factors: Factors
    distance: float
    runs: list[States]


def repaired(
    factors: Factors,
    point: Point,
    states: States,
    recording: Recording,
    scale: TimeScale,
    rng: np.random.Generator,
    proceed: Proceed,
) -> Factors:
    """`factors` are those of `point`, made ready to run. Only V changes, or a fence is added."""
    assert point.precision is not None
    if not (scale.is_map or recording.is_driven) and _splits_zero(factors, scale):
        finer = as_twin(point.factors, states, finest_pieces(factors))
        factors = with_starts(finer, states)
    ruler = denoised_yardstick(factors, recording, scale)
    ruler = ruler or Yardstick(recording.values, scale, scale.noise)
    # Each run takes up the inputs elsewhere, or all of them would soon do the same.
    burn_in, steps = scale.rows(_BURN_IN), scale.rows(_BURN_IN + _STEPS)
    inputs = [recording.driving(steps, n * recording.length // STARTS) for n in range(STARTS)]
    attempt = partial(_try, ruler=ruler, inputs=inputs, burn_in=burn_in)
    best, centre = attempt(factors, np.inf), point.factors
    # Data that noise has spread would favour a model whose own attractor is too thick.
    noisy = is_noisy(factors, scale)

    def excess() -> float:
        return ruler.excess([ruler.cells(run[burn_in:, : factors.n_channels]) for run in best.runs])

    def is_fine() -> bool:
        return excess() < _FINE

    def tried(candidate: Factors, bar: float) -> _Tried:
        """Chance can explain a small miss, so that is worth only a little evidence."""
        twin = replace(as_twin(candidate, states, factors.pieces), starts=factors.starts)
        if is_near and lane_evidence(twin, windows).sum() < least_evidence:
            return _Tried(twin, np.inf, [])
        return attempt(twin, bar)

    if not noisy and is_fine():
        return factors
    windows, is_near = recording.windows(_CHECKED_ROWS, scale), excess() < _NEAR
    least_evidence = lane_evidence(factors, windows).sum() - 2 * factors.V.size
    upper = cholesky(point.precision[-centre.V.size :, -centre.V.size :])
    for growth in () if factors.n_inputs else _RELEASES:
        if freed := _released(point.factors, states, upper, growth / scale.period):
            # A model without traps is worth a little distance.
            bar = best.distance * (_MARGIN if centre is point.factors else 1 / _MARGIN)
            if (found := tried(freed, bar)).distance < bar:
                best, centre = found, freed
    if np.isfinite(best.distance) and (noisy or is_fine()):
        return best.factors
    for number in range(_DRAWS):
        if not proceed(scale.oversampling * (0.01 + 2e-4 * factors.n_states * factors.n_gates)):
            break
        step = lapack.dtrtrs(upper, rng.standard_normal(len(upper)))[0]
        drawn, bar = _shifted(centre, step), best.distance / _MARGIN
        if (found := tried(drawn, bar)).distance < bar:
            best, centre = found, drawn if number >= _DRAWS // 3 else centre
            if noisy or is_fine():
                return best.factors
    best = _fenced(best, states, attempt)
    return best.factors if np.isfinite(best.distance) else factors


def _splits_zero(factors: Factors, scale: TimeScale) -> bool:
    """Whether the exponent that is zero in a flow is not.

    The twin's slopes err by up to half a piece. Such errors push the two largest exponents apart,
    so that a coarse twin is more chaotic than its model.
    """
    settings = DynamicsSettings(exponents=3).oversampled(scale.oversampling)
    found = free_run(factors, factors.starts[0], settings).exponents
    return len(found) > 1 and found[0] > 0 and np.abs(found[1:]).min() > _SPLIT * found[0]


def _shifted(factors: Factors, step: Float[Array, " weight"]) -> Factors:
    return replace(factors, V=factors.V + step.reshape(factors.V.shape))


def _try(
    factors: Factors,
    bar: float,
    ruler: Yardstick,
    inputs: list[Inputs],
    burn_in: int,
) -> _Tried:
    """The mean distance of some runs, or inf as soon as it seems to lie above `bar`."""
    runs: list[States] = []
    distances = []
    for start in np.resize(factors.starts, (STARTS, factors.n_states)):
        start = start + 1e-3 * len(runs)
        runs.append(factors.run(start, inputs[len(runs)], factors.n_states, None)[0])
        distances.append(ruler.distance(ruler.cells(runs[-1][burn_in:, : factors.n_channels])))
        if np.mean(distances) > bar * (1 + 0.1 * (STARTS - len(runs))):
            return _Tried(factors, np.inf, runs)
    return _Tried(factors, float(np.mean(distances)), runs)


def _released(
    factors: Factors, x: States, upper: Float[Array, "weight weight"], growth: float
) -> Factors | None:
    """Make stable points unstable, by the steps in V that cost the least evidence.

    None if there are no such points, or if the data insist on them.
    """
    start, d, points = (
        factors,
        factors.n_states,
        replace(factors, pieces=MAX_PIECES).fixed_states(thinned(x, 100)),
    )
    inside = ((x.min(axis=0) - 1 < points) & (points < x.max(axis=0) + 1)).all(axis=1)
    moduli = np.abs(np.linalg.eigvals(factors.jacobian(points[inside])))
    for rest in points[inside][moduli.max(axis=1) < 1][:_MOST_TRAPS]:
        values, right = np.linalg.eig(factors.jacobian(rest))
        lead = np.argmax(np.abs(values))
        if not 0.5 < abs(values[lead]) < 1:
            continue
        by_J = np.real(np.outer(np.linalg.pinv(right)[lead], right[:, lead]) / values[lead])
        slope = np.c_[by_J @ factors.U.T * factors.slopes(rest), by_J, np.zeros(d)].ravel()
        direction, rise = lapack.dpotrs(upper, slope)[0], growth - np.log(np.abs(values[lead]))
        if rise**2 / (2 * slope @ direction) < _DEAREST_RELEASE:
            factors = _shifted(factors, direction * rise / (slope @ direction))
    return None if factors is start else factors


def _fenced(best: _Tried, states: States, attempt: Callable[[Factors, float], _Tried]) -> _Tried:
    for _ in range(_MENDS):
        before = best
        for candidate in _fences(before, states[:, : before.factors.n_states]):
            found = attempt(with_starts(candidate, states), np.inf)
            # Where a run still escapes, it does so elsewhere, which the next fence may stop.
            is_lost = best is before and np.isinf(best.distance)
            if is_lost or found.distance < best.distance / _MARGIN:
                best = found
        if best is before:
            break
    return best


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
        U = np.pad(U, [(0, 0), (0, tried.factors.n_inputs)])
        yield with_gates(tried.factors, U, np.array([-place / _FENCE_WIDTH - 1]), outer)
