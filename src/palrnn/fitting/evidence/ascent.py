"""Levenberg–Marquardt steps on the weights, in turn with Fisher scoring of the noise."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float
from scipy.linalg import lapack

from palrnn.fitting.evidence.finish import States, thinned, tracks, with_first_state
from palrnn.fitting.evidence.noise import NoiseLimits, step_noise
from palrnn.fitting.evidence.prior import Prior
from palrnn.inference.lane_evidence import Linearization, lane_evidence, linearize
from palrnn.model.rounded_gates import Factors
from palrnn.settings.evidence_fit import EvidenceFitSettings
from palrnn.support.arrays import Array, Trials

Proceed = Callable[[float], bool]
"""Is told the work of each step, and says whether there may be another."""

_ROUNDING = 2e-7
_TRIES = 5
_STEPS_IN_A_ROUND = 3
_STRAIGHT_RIDGE = 1e-5
_SAMPLE = 1_500


@dataclass(frozen=True, eq=False)
class Point:
    """Where an ascent stands.

    `states` is a sample of the filtered states, and `precision` that of the Laplace posterior.
    With an `anchor`, the last channels are guesses of the hidden states, with at least that noise.
    `least_drift` is the floor of Q, as a share of each state's squared speed.
    """

    factors: Factors
    prior: Prior
    states: States
    damping: float = 100.0
    log_evidence: float = -np.inf
    precision: Float[Array, "weight weight"] | None = None
    anchor: float = 0.0
    least_drift: float = 1e-6


def ascend(
    point: Point, windows: Trials, settings: EvidenceFitSettings, proceed: Proceed, tolerance: float
) -> Point:
    """Climb until a round of steps gains less than `tolerance` nats for each value."""
    values = sum(int(np.isfinite(window).sum()) for window in windows)
    stride, before = stride_for(point.factors.theta.size, values), -np.inf
    for iteration in range(settings.iterations):
        place = iteration % _STEPS_IN_A_ROUND
        if place == 0:
            if iteration and point.log_evidence - before < max(3, tolerance * values):
                break
            point, before = _renewed(point, windows, settings)
        local = linearize(point.factors, windows, stride=stride)
        if not np.isfinite(local.log_evidence):
            return replace(point, log_evidence=-np.inf)
        if place == _STEPS_IN_A_ROUND - 1:
            point = replace(point, prior=_adapted_prior(point, local))
        point = _step_weights(point, local, windows, settings.second_order)
        if not proceed(_work(point.factors, sum(map(len, windows)), values / stride)):
            break
    return point


def stride_for(weights: int, values: int) -> int:
    """The matrix needs some rows for each weight, and a large one is dear."""
    return int(np.clip(values / (weights * (12 if weights < 600 else 5)), 1, 32))


def _work(factors: Factors, rows: int, matrix_rows: float) -> float:
    """The arithmetic of one step, in units that take a core about a second."""
    weights = factors.theta.size
    added = factors.disturbance.n_states if factors.disturbance else 0
    filtering = rows * (6e-7 * (1 + added) + 1.2e-9 * (factors.n_states + added) * weights)
    return 0.005 + filtering + 2.5e-11 * weights**2 * (matrix_rows + 2 * weights)


def cholesky(
    matrix: Float[Array, "n n"], added: Float[Array, " n"] | float = 0.0
) -> Float[Array, "n n"]:
    """The upper factor of matrix + diag(added), with what it takes to make up for rounding."""
    for rounding in _ROUNDING * 10.0 ** np.arange(10):
        shifted = np.array(matrix, order="F")
        shifted[np.diag_indices_from(shifted)] += added + rounding * np.diag(matrix)
        upper, failed = lapack.dpotrf(shifted, overwrite_a=True)
        if not failed:
            break
    return upper


def moved_by(factors: Factors, step: Float[Array, " weight"], x: States) -> Factors:
    """theta + step, with V corrected so that the map at `x` changes linearly with the step.

    Gates that move bend the path, which would otherwise allow only short steps.
    """
    new = factors.with_theta(factors.theta + step)
    before, after = factors.features(x), new.features(x)
    turned = (factors.slopes(x) * (new.arguments(x) - factors.arguments(x))) @ factors.outer.T
    missed = (before - after) @ new.V.T + turned
    gram = after.T @ after
    gram += (_STRAIGHT_RIDGE * len(x) + 1e-12 * np.trace(gram)) * np.eye(len(gram))
    return replace(new, V=new.V + np.linalg.solve(gram, after.T @ missed).T)


def _renewed(point: Point, windows: Trials, settings: EvidenceFitSettings) -> tuple[Point, float]:
    """The point with fresh states and noise, and its evidence before the noise changed."""
    factors, states = point.factors, point.states
    if found := tracks(factors, windows):
        joined = np.concatenate(found)
        factors, states = with_first_state(factors, joined), thinned(joined, _SAMPLE)
    most_Q = np.inf
    if settings.most_drift:
        # Lowered little by little, so that the filter never loses the data.
        most_Q = max(settings.most_drift * settings.least_noise, factors.Q.max() / 5)
    least_R = np.full(factors.n_channels, settings.least_noise)
    if point.anchor:
        least_R[-settings.hidden :] = point.anchor
    limits = NoiseLimits(point.least_drift * point.prior.speed**2, most_Q, least_R)
    factors, before = step_noise(factors, windows, limits)
    is_cooling = settings.most_drift and most_Q > settings.most_drift * settings.least_noise
    return replace(point, factors=factors, states=states), -np.inf if is_cooling else before


def _adapted_prior(point: Point, local: Linearization) -> Prior:
    inverse = lapack.dtrtri(cholesky(local.matrix, point.prior.precisions(point.factors)))[0]
    return point.prior.adapted(point.factors, np.sum(inverse**2, axis=1))


def _step_weights(point: Point, local: Linearization, windows: Trials, full: bool) -> Point:
    """Damping is in units of the prior's precision, which knows the scale of each weight."""
    factors, prior, damping = point.factors, point.prior, point.damping
    precisions, height = prior.precisions(factors), local.log_evidence + prior.log_density(factors)
    slope, precision = local.score - precisions * factors.theta, local.matrix + np.diag(precisions)
    point = replace(point, log_evidence=local.log_evidence, precision=precision)
    for _ in range(_TRIES):
        if full:
            step = lapack.dpotrs(cholesky(precision, damping * precisions), slope)[0]
            moved = moved_by(factors, step, point.states)
        else:
            step = slope / (damping * np.diag(precision))
            moved = factors.with_theta(factors.theta + step)
        evidence = float(lane_evidence(moved, windows).sum())
        gain = evidence + prior.log_density(moved) - height
        expected = slope @ step - step @ precision @ step / 2
        if gain > 0:
            # The score holds the gains fixed, so even a short step may gain less than expected.
            damping *= 0.25 if gain > 0.6 * expected else 0.7
            return replace(point, factors=moved, log_evidence=evidence, damping=max(damping, 0.1))
        if 0 < expected < 0.5:
            return point
        damping *= 6
    return replace(point, damping=min(damping, 1e5))
