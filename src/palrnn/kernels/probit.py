"""Scalar formulas for a Gaussian state behind a probit gate."""

import math

from palrnn.kernels.jit import inner

# Beyond this many standard deviations a gate is certain to double precision.
CERTAIN = 8.0
LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)


@inner
def _cdf_and_pdf(a: float) -> tuple[float, float]:
    return 0.5 * math.erfc(-a * math.sqrt(0.5)), math.exp(-0.5 * a * a - LOG_SQRT_2PI)


@inner
def hazard(a: float) -> tuple[float, float]:
    """r = pdf(a)/Φ(a), and r + a without cancellation."""
    if a > -CERTAIN:
        cdf, pdf = _cdf_and_pdf(a)
        return pdf / cdf, pdf / cdf + a
    tail = 0.0
    for term in range(24, 0, -1):  # Laplace's continued fraction
        tail = term / (tail - a)
    return tail - a, tail


@inner
def log_cdf(a: float, r: float) -> float:
    """log Φ(a), from r = pdf(a)/Φ(a)."""
    return -0.5 * a * a - LOG_SQRT_2PI - math.log(r)


@inner
def gated_moments(m: float, v: float, gate_variance: float) -> tuple[float, ...]:
    """For φ = c z with z ~ N(m, v): E φ, the regression slope on z, and the variance left over,
    followed by the slope's derivatives in m and v, and the leftover's."""
    s2 = v + gate_variance
    s = math.sqrt(s2)
    a, blur, sharp = m / s, gate_variance / s2, v / s2
    cdf, pdf = _cdf_and_pdf(a)
    mean = m * cdf + sharp * s * pdf
    slope = cdf + pdf * a * blur
    slope_m = pdf / s * (1 + blur * (1 - a * a))
    slope_v = -0.5 * pdf * a / s2 * (1 + blur * (3 - a * a))
    b = v * (2 - sharp)
    square = (m * m + v) * cdf + pdf * a * b
    square_a = pdf * (m * m + v + b * (1 - a * a))
    square_m = 2 * m * cdf + square_a / s
    square_v = cdf - 0.5 * a / s2 * square_a + pdf * a * (1 + blur * blur)
    rest = square - mean * mean - slope * slope * v
    rest_m = square_m - 2 * slope * (mean + slope_m * v)
    rest_v = square_v - mean * slope_m - slope * (2 * slope_v * v + slope)
    return mean, slope, rest, slope_m, slope_v, rest_m, rest_v
