import numpy as np
import pytest
from numba import njit
from scipy.integrate import quad
from scipy.special import erfcx, log_ndtr, ndtr
from scipy.stats import norm

from palrnn.kernels.probit import gated_moments, hazard, log_cdf


@njit
def tail(a):
    r, r_plus_a = hazard(a)
    return r, r_plus_a, log_cdf(a, r)


@njit
def moments(m, v, gate_variance):
    return gated_moments(m, v, gate_variance)[:3]


@pytest.mark.parametrize("a", [-1e3, -40.0, -8.01, -7.99, -1.0, 0.0, 3.0, 8.0])
def test_the_tail_is_accurate_on_both_sides_of_the_switch(a):
    r = np.sqrt(2 / np.pi) / erfcx(-a / np.sqrt(2))
    assert tail(a) == pytest.approx((r, r + a, log_ndtr(a)), rel=1e-9, abs=1e-13)


@pytest.mark.parametrize(("m", "v", "noise"), [(0.3, 0.5, 0.2), (-0.4, 0.1, 0.7), (0.0, 2.0, 0.05)])
def test_gated_moments_match_quadrature(m, v, noise):
    def expect(f):
        density = norm(m, np.sqrt(v)).pdf
        return quad(lambda z: f(z) * ndtr(z / noise) * density(z), -12, 12, points=[0])[0]

    mean, slope = expect(lambda z: z), expect(lambda z: z * (z - m)) / v
    rest = expect(lambda z: z * z) - mean**2 - slope**2 * v
    assert moments(m, v, noise**2) == pytest.approx((mean, slope, rest), abs=1e-8)
