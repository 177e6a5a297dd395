"""Fisher scoring of Q and R, within limits."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from palrnn.data.time_scale import TimeScale
from palrnn.inference.lane_evidence import lane_evidence, linearize_noise, noise_logs, scale_noise
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array, Trials

_FACTORS = (0.03, 10.0)
_MUCH_WANDER = 0.2


@dataclass(frozen=True, eq=False)
class NoiseLimits:
    least_Q: Float[Array, " state"] | float = 1e-14
    most_Q: float = np.inf
    least_R: Float[Array, " channel"] | float = 1e-6

    def apply(self, factors: Factors) -> Factors:
        Q = np.minimum(np.maximum(factors.Q, self.least_Q), self.most_Q)
        return replace(factors, Q=Q, R=np.maximum(factors.R, self.least_R))


def step_noise(factors: Factors, windows: Trials, limits: NoiseLimits) -> tuple[Factors, float]:
    """The factors after a step that raises the evidence, and the log evidence before it."""
    factors = limits.apply(factors)
    local = linearize_noise(factors, windows)
    nudged = limits.apply(scale_noise(factors, 0.01 * np.sign(local.score)))
    free = ~np.isclose(noise_logs(nudged) - noise_logs(factors) + 1, 1)
    matrix = local.matrix * np.outer(free, free) + 0.1 * np.eye(len(local.score))
    # Scoring solves for a variance itself, so its step is a relative change.
    step = np.log(np.clip(1 + np.linalg.solve(matrix, local.score * free), *_FACTORS))
    for share in (1.0, 0.4, 0.15):
        moved = limits.apply(scale_noise(factors, share * step))
        if lane_evidence(moved, windows).sum() > local.log_evidence:
            return moved, local.log_evidence
    return factors, local.log_evidence


def fit_noise(factors: Factors, windows: Trials, steps: int, limits: NoiseLimits) -> Factors:
    """Q and R for fixed weights, until a step gains less than one nat."""
    last = -np.inf
    for _ in range(steps):
        factors, before = step_noise(factors, windows, limits)
        if not before > last + 1:
            break
        last = before
    return factors


def wander(factors: Factors, scale: TimeScale) -> float:
    """The process noise of one correlation time, over the observation noise."""
    process = factors.Q[: factors.n_channels].mean() * scale.correlation_time
    return float(process / factors.noise_variance.mean())


def is_noisy(factors: Factors, scale: TimeScale) -> bool:
    return wander(factors, scale) > _MUCH_WANDER
