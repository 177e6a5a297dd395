"""The curvatures of a factored model, against differences and the exact Gaussian answer."""

from dataclasses import replace

import numpy as np
import pytest
from factories import random_factors, random_model, simulate_factors
from numpy.testing import assert_allclose

from palrnn.inference.lane_evidence import lane_evidence
from palrnn.model.model import as_model
from palrnn.paper.curvature.matrices import complete_matrices
from palrnn.paper.curvature.traces import estimate_curvature
from palrnn.settings.curvature import CurvatureSettings, MatrixSettings

FACTORS, TAU = random_factors(0), 4
VALUES = simulate_factors(FACTORS, 40, 1)
VALUES[4, 0] = VALUES[9] = np.nan


def matrices_of(factors):
    return complete_matrices(as_model(factors), [VALUES], TAU, MatrixSettings(window=20), seed=0)


def forced_errors(theta):
    factors, errors = FACTORS.with_theta(theta), []
    for window in VALUES.reshape(2, 20, 2):
        x = factors.init_mean.copy()
        for t in range(19):
            for c in np.flatnonzero(np.isfinite(window[t]) & (t % TAU == 0)):
                x[c] = window[t, c]
            x = factors.step(x)
            errors.append(x[:2] - window[t + 1])
    return np.array(errors)


def test_the_forced_curvature_is_that_of_differences():
    centre, found = forced_errors(FACTORS.theta), matrices_of(FACTORS)
    shifts = 1e-7 * np.eye(FACTORS.theta.size)
    J = np.nan_to_num([(forced_errors(FACTORS.theta + s) - centre) / 1e-7 for s in shifts])
    variances = FACTORS.Q[:2], FACTORS.R, np.nanmean(centre**2, axis=0)
    for name, variance in zip(("process", "observation", "residual"), variances, strict=True):
        expected = np.einsum("atc,btc->ab", J / variance, J) / 40
        assert_allclose(found[f"itf_{name}"], expected, atol=1e-5 * expected.max())


def test_without_gates_the_information_on_the_drive_is_the_evidences_hessian():
    linear = random_factors(0, gates=0)
    drive = np.flatnonzero(np.arange(12) % 4 == 3)
    direction = np.zeros(12)
    direction[drive] = 0.01, -0.02, 0.03
    low, middle, high = (
        lane_evidence(linear.with_theta(linear.theta + s * direction), VALUES.reshape(2, 20, 2))
        for s in (-1, 0, 1)
    )
    found = direction @ matrices_of(linear)["observed"] @ direction
    assert found == pytest.approx((2 * middle - low - high).sum() / 40, rel=1e-5)


def test_traces_are_those_of_the_matrices_beside_a_plain_model():
    settings = CurvatureSettings(window=20, paths=3, particles=2)
    models, matrices = [as_model(FACTORS), random_model(0)], matrices_of(FACTORS)
    found, plain = estimate_curvature(models, [VALUES], [TAU] * 2, settings, seeds=[0, 0])
    assert found.trace_observed == pytest.approx(np.trace(matrices["observed"]), rel=1e-5)
    for name, trace in found.trace_itf.items():
        assert trace == pytest.approx(np.trace(matrices[f"itf_{name}"]))
        assert found.gap[name] == pytest.approx(np.log10(trace / found.trace_observed))
    assert (found.status, found.mir, found.switching_gap) == ("ok", 0, 0)
    assert plain.trace_switch > 0


@pytest.mark.parametrize(("bias", "bits"), [(0, 1), (0.5, 0.811278), (2, 0)])
def test_gate_entropy_is_that_of_a_uniform_threshold(bias, bits):
    model = as_model(replace(FACTORS, U=0 * FACTORS.U, b=np.full(5, bias)))
    (found,) = estimate_curvature([model], [VALUES], [TAU], CurvatureSettings(window=20), seeds=[0])
    assert found.gate_entropy == pytest.approx(bits, abs=1e-6)
