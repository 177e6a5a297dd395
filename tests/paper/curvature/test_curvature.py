from dataclasses import replace

import numpy as np
import pytest
import torch
from factories import random_model, simulate
from oracles import Enumeration
from tiny_cases import tiny_case

from palrnn.model.model import split_theta
from palrnn.paper.curvature.itf import itf_factors
from palrnn.paper.curvature.paths import draw_paths
from palrnn.paper.curvature.traces import estimate_curvature
from palrnn.paper.filters.batch import Batch
from palrnn.settings.curvature import CurvatureSettings

ESTIMATED = ("trace_path", "trace_observed", "mir", "gate_entropy")


@pytest.mark.parametrize(("case", "probes"), [(0, 99), (1, 4)])
def test_reference_values(case, probes):
    model, window, tau, expected = tiny_case(case)
    settings = CurvatureSettings(window=len(window), paths=4000, particles=8, probes=probes)
    (found,) = estimate_curvature([model], [window], [tau], settings, seeds=[0])
    assert found.trace_itf == pytest.approx(expected["trace_itf"], rel=1e-8)
    for name in ESTIMATED:
        error = found.standard_errors[name]
        assert error < 0.05 * expected[name]
        assert abs(getattr(found, name) - expected[name]) < 3.5 * error
    gap = np.log10(expected["trace_itf"]["process"] / expected["trace_observed"])
    assert abs(found.gap["process"] - gap) < 3.5 * found.standard_errors["gap"]
    assert found.conditional_gap["process"] + found.switching_gap == pytest.approx(
        found.gap["process"]
    )


def test_weighted_paths_have_the_exact_gate_marginals_with_two_particles():
    model, window, _, _ = tiny_case(0)
    paths = draw_paths(Batch.over(model, window[None]), 8000, 2, [0])
    weights, exact = paths.weights[0], Enumeration(model, window).marginals
    errors = np.sqrt(np.tensordot(weights**2, (paths.gates - exact) ** 2, 1))
    assert (np.abs(np.tensordot(weights, paths.gates, 1) - exact) < 4 * errors).all()
    assert not (np.abs(paths.gates.mean(axis=0) - exact) < 4 * errors).all()


def test_standard_errors_match_the_spread_over_seeds():
    model = random_model(2)
    settings, seeds = CurvatureSettings(window=15, particles=8), range(100)
    found = estimate_curvature(
        [model] * 100, [simulate(model, 60, 0)], [4] * 100, settings, seeds=seeds
    )
    for name in (*ESTIMATED, "trace_switch", "switching_gap"):
        spread = np.std([getattr(one, name) for one in found], ddof=1)
        reported = np.sqrt(np.mean([one.standard_errors[name] ** 2 for one in found]))
        assert reported / spread == pytest.approx(1, abs=0.25), name


def test_entropy_from_few_paths_is_nearly_unbiased():
    model, window, tau, expected = tiny_case(0)
    settings = CurvatureSettings(window=7, paths=16, probes=1)
    found = estimate_curvature([model] * 300, [window], [tau] * 300, settings, seeds=range(300))
    # The plug-in value would be 0.05 bit low.
    mean = np.mean([one.gate_entropy for one in found])
    assert mean == pytest.approx(expected["gate_entropy"], abs=0.012)


def test_without_gates_nothing_is_missing_and_the_trace_is_exact():
    model = random_model(0, latent=3, gated=0)
    window, settings = simulate(model, 12, 0), CurvatureSettings(window=12, paths=3, probes=15)
    (found,) = estimate_curvature([model], [window], [3], settings, seeds=[0])
    assert (found.mir, found.gate_entropy) == pytest.approx((0, 0), abs=1e-12)
    exact = np.trace(Enumeration(model, window).negative_hessian()) / 12
    assert found.trace_observed == pytest.approx(exact, rel=1e-5)


def test_an_overflow_gives_a_status_and_no_gap():
    model = replace(random_model(0), A=np.full(4, 1e30))
    settings = CurvatureSettings(window=40, paths=3)
    (found,) = estimate_curvature([model], [np.ones((40, 2))], [4], settings, seeds=[0])
    assert found.status == "not finite"
    assert np.isnan(list(found.gap.values())).all()


def test_itf_jacobians_match_autograd_with_missing_values():
    model, tau = random_model(4, latent=5, gated=3), 3
    window = simulate(model, 11, 0)
    window[[0, 3, 4], [0, 1, 0]] = np.nan
    x, seen = torch.tensor(window).nan_to_num(), torch.tensor(~np.isnan(window))

    def predictions(theta):
        A, W, h = split_theta(theta, 5)
        z, outputs = x[0] @ torch.tensor(model.B), []
        for t in range(10):
            if t % tau == 0:
                z = torch.cat([torch.where(seen[t], x[t], z[:2]), z[2:]])
            z = A * z + W @ torch.cat([z[:2], z[2:].relu()]) + h
            outputs.append(z[:2] * seen[t + 1])
        return torch.stack(outputs)

    dense = torch.autograd.functional.jacobian(predictions, torch.tensor(model.theta))
    found = itf_factors(model, window[None], tau)
    np.testing.assert_allclose(found * np.sqrt(11), dense, atol=1e-12)
