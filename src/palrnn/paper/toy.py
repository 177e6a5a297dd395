"""A probit-gated switching AR(1), for which Louis' identity has a closed form.

x[t+1] = a[c] x[t] + σ ε with P(c = 1) = Φ(x[t] / σ_g), observed without noise from x[0] = 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.special import entr, expit, log_ndtr

from palrnn.support.arrays import Array, ByTime
from palrnn.support.errors import InputError
from palrnn.support.seeds import generator


@dataclass(frozen=True)
class ToyResult:
    """Entropy in bits a gate; traces over θ = (a[0], a[1]), per transition."""

    gate_entropy: float
    mir: float
    trace_path: float
    trace_observed: float


def run_toy(
    gate_noise: float,
    seed: int,
    steps: int = 2000,
    coefficients: Sequence[float] = (0.9, 0.6),
    noise: float = 0.15,
) -> ToyResult:
    """Simulate one series and measure its information at the true coefficients."""
    if not (gate_noise > 0 and noise > 0 and steps >= 2):
        raise InputError("the toy needs gate noise > 0, noise > 0 and at least 2 steps")
    if len(coefficients) != 2 or max(map(abs, coefficients)) >= 1:
        raise InputError("the toy needs two coefficients between -1 and 1")
    series = simulate_toy(gate_noise, seed, steps, coefficients, noise)
    posterior, path, switch = toy_information(series, gate_noise, coefficients, noise)
    return ToyResult(
        gate_entropy=float(np.mean(entr(posterior) + entr(1 - posterior)) / np.log(2)),
        mir=float(np.trace(switch) / np.trace(path)),
        trace_path=float(np.trace(path)),
        trace_observed=float(np.trace(path - switch)),
    )


def simulate_toy(
    gate_noise: float, seed: int, steps: int, coefficients: Sequence[float], noise: float
) -> ByTime:
    """x[0..steps]. A seed uses the same draws at every gate noise, which pairs the sweep."""
    series = [0.0]
    for gate_draw, shock in generator("toy", seed).standard_normal((steps, 2)).tolist():
        is_open = series[-1] + gate_noise * gate_draw > 0
        series.append(coefficients[int(is_open)] * series[-1] + noise * shock)
    return np.array(series)


def toy_information(
    series: ByTime, gate_noise: float, coefficients: Sequence[float], noise: float
) -> tuple[Float[Array, " transition"], Float[Array, "2 2"], Float[Array, "2 2"]]:
    """P(c[t] = 1 | x), and the 2 × 2 matrices I_path and I_switch per transition.

    Given x the gates are independent, so the score's covariance is a sum over time.
    """
    now, following = series[:-1, None], series[1:, None]
    sign = np.array([-1.0, 1.0])
    residual = following - np.asarray(coefficients) * now
    log_joint = log_ndtr(sign * now / gate_noise) - residual**2 / (2 * noise**2)
    posterior = expit(log_joint @ sign)
    weights = np.stack([1 - posterior, posterior], axis=1)
    path = np.diag(np.mean(weights * now**2, axis=0)) / noise**2
    score_jump = sign * now * residual / noise**2
    switch = (score_jump.T * weights.prod(axis=1)) @ score_jump / len(now)
    return posterior, path, switch
