import numpy as np
import pandas as pd
import pytest
from factories import random_model, simulate
from oracles import Enumeration, joint_gaussian
from tiny_cases import tiny_case

from palrnn.paper.curvature.checks import exact_check, louis_check
from palrnn.paper.curvature.louis import louis_matrices
from palrnn.paper.curvature.matrices import (
    compare_matrices,
    complete_matrices,
    fisher_root,
    matrix_diagnostics,
)
from palrnn.paper.curvature.paths import Paths
from palrnn.paper.filters.batch import Batch
from palrnn.settings.curvature import MatrixSettings


@pytest.mark.parametrize("case", [0, 1])
def test_louis_identity_over_all_paths_is_the_autodiff_hessian(case):
    model, window, _, expected = tiny_case(case)
    exact = Enumeration(model, window)
    batch = Batch.over(model, window[None]).repeat(len(exact.paths))
    paths = Paths(batch, exact.paths, exact.posterior[None])
    path, switch = louis_matrices(paths, np.eye(len(model.theta)))
    switch *= 1 - exact.posterior @ exact.posterior  # these weights are no sample
    np.testing.assert_allclose(path - switch, exact.negative_hessian() / len(window), atol=1e-3)
    traces = (np.trace(path), np.trace(path - switch), np.trace(switch) / np.trace(path))
    names = ("trace_path", "trace_observed", "mir")
    assert traces == pytest.approx([expected[name] for name in names], rel=1e-5)


def test_the_sampled_louis_matrix_is_the_autodiff_hessian_within_its_error():
    model, window, tau, expected = tiny_case(0)
    window, settings = window[:5], MatrixSettings(window=5, paths=200, particles=8)
    runs = [complete_matrices(model, [window], tau, settings, seed=seed) for seed in range(20)]
    found = np.array([run["observed"] for run in runs])
    exact, errors = Enumeration(model, window).negative_hessian() / 5, found.std(0) / np.sqrt(19)
    assert errors.max() < 0.03 * np.abs(exact).max()
    assert (np.abs(found.mean(axis=0) - exact) < 4.5 * errors + 1e-4).all()
    whole = complete_matrices(model, [tiny_case(0)[1]], tau, MatrixSettings(window=7), seed=0)
    assert np.trace(whole["itf_process"]) == pytest.approx(expected["trace_itf"]["process"])


def test_fisher_information_averages_to_that_of_the_dense_gaussian():
    model = random_model(0, latent=2, gated=0, channels=1)

    def law(theta):
        mean, cov = joint_gaussian(model.with_theta(theta), 4)
        return np.column_stack([mean[::2], cov[::2, ::2] + model.R * np.eye(4)])

    slopes = (
        np.array([law(model.theta + e) - law(model.theta - e) for e in 1e-6 * np.eye(8)]) / 2e-6
    )
    precision = np.linalg.inv(law(model.theta)[:, 1:])
    relative = precision @ slopes[..., 1:]
    exact = slopes[..., 0] @ precision @ slopes[..., 0].T
    exact += np.einsum("aij,bji->ab", relative, relative) / 2
    root = fisher_root(model, np.array([simulate(model, 4, seed) for seed in range(2000)]))
    np.testing.assert_allclose(root.T @ root, exact / 4, atol=0.03 * np.abs(exact / 4).max())


def test_generalized_eigenvalues_do_not_depend_on_units_and_keep_their_sign():
    change = np.random.default_rng(0).normal(size=(4, 4))
    observed = change.T @ np.diag([1.0, 0.1, 0.01, -0.5]) @ change
    found = compare_matrices(change.T @ change, observed, ridge=1e-14)
    np.testing.assert_allclose(found.generalized, [1, 0.1, 0.01, -0.5], rtol=1e-6)
    assert found.mean_log_mismatch == pytest.approx(1)
    assert (found.share_not_positive, found.negative_eigenvalues, found.rank) == (0.25, 1, 4)


def test_overlap_is_one_for_shared_and_zero_for_opposite_leading_directions():
    matrix = np.diag([4.0, 3, 2, 1])
    assert compare_matrices(matrix, matrix**2, 1e-6).overlap == pytest.approx(1)
    assert compare_matrices(matrix, np.linalg.inv(matrix), 1e-6).overlap == pytest.approx(0)


def test_the_joint_subspace_keeps_the_leading_itf_spectrum():
    model, window, tau, _ = tiny_case(1)
    settings = MatrixSettings(window=10, directions=3)
    found = matrix_diagnostics(model, [window], tau, settings, seed=0)
    whole = complete_matrices(model, [window], tau, settings, seed=0)["itf_process"]
    assert len(found.generalized) == 6
    np.testing.assert_allclose(found.spectrum_itf[:3], np.linalg.eigvalsh(whole)[::-1][:3])


def test_both_estimators_of_the_exact_check_centre_on_the_hessian():
    table = pd.DataFrame(exact_check(particles=[16], paths=[100], repeats=12, seed=0))
    values = table.groupby(["estimator", "direction"])["value"]
    means, errors = values.mean(), values.sem()
    for estimator in ("louis", "sampled_states"):
        assert ((means[estimator] - means["exact_hessian"]).abs() < 4 * errors[estimator]).all()
    assert errors["louis"].mean() < errors["sampled_states"].mean() / 2


def test_without_gates_louis_is_the_moment_filters_hessian():
    model = random_model(0, gated=0)
    windows = simulate(model, 40, 0).reshape(2, 20, 2)
    rows = louis_check(model, windows, particles=[1], paths=[3], repeats=1, directions=3, seed=0)
    values = pd.DataFrame(rows).pivot(index="direction", columns="estimator", values="value")
    np.testing.assert_allclose(values["louis"], values["moment_hessian"], rtol=1e-4)


def test_the_standard_errors_of_the_summaries_match_their_spread_over_seeds():
    model, window, tau, _ = tiny_case(1)
    settings = MatrixSettings(window=10, directions=2, paths=32, particles=8)
    runs = [matrix_diagnostics(model, [window], tau, settings, seed=seed) for seed in range(60)]
    table = pd.DataFrame(map(vars, runs))
    for name in ("mean_log_mismatch", "overlap"):
        stated = np.sqrt((table[f"{name}_se"] ** 2).mean())
        assert 0.6 < stated / table[name].std() < 1.6
