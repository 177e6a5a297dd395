from dataclasses import replace

import numpy as np
import pytest
from factories import random_model, simulate
from oracles import Enumeration, bootstrap_log_evidence, itf_loss
from scipy.special import logsumexp
from tiny_cases import tiny_case

from palrnn.paper.curvature.checks import exact_evidence
from palrnn.paper.evidence import estimate_evidence, pool_filters
from palrnn.paper.filters import compiled
from palrnn.paper.filters.batch import Batch
from palrnn.paper.filters.diagnostics import compare_filters, filter_diagnostics
from palrnn.settings.evidence import EvidenceSettings


def log_estimates(model, window, particles, count, utility=False):
    batch = Batch.over(model, window[None]).repeat(count)
    return compiled.particle_filter(batch, particles, range(count), utility).log_evidence


@pytest.mark.parametrize("case", [0, 1])
def test_reference_values(case):
    model, window, tau, expected = tiny_case(case)
    assert itf_loss(model, window[None], tau) == pytest.approx(expected["itf_loss"], rel=1e-9)
    exact = expected["log_evidence_per_step"]
    assert exact_evidence(model, window) == pytest.approx(exact, rel=1e-9)
    utility = pool_filters(log_estimates(model, window, 2000, 50, True)[None], len(window))
    generative = expected["generative_log_evidence_per_step"]
    assert utility.log_evidence_per_step == pytest.approx(generative, abs=0.003)


@pytest.mark.parametrize("case", [0, 1])
@pytest.mark.parametrize("particles", [1, 4])
def test_evidence_is_unbiased_even_with_few_particles(case, particles):
    model, window, _, expected = tiny_case(case)
    exact = expected["log_evidence_per_step"] * len(window)
    ratios = np.exp(log_estimates(model, window, particles, 4000) - exact)
    error = ratios.std() / np.sqrt(len(ratios))
    assert error < 0.05
    assert abs(ratios.mean() - 1) < 3.5 * error


def test_error_falls_as_one_over_root_particles():
    model, window, _, expected = tiny_case(0)
    exact, counts = expected["log_evidence_per_step"] * len(window), [16, 64, 256, 1024]
    errors = [np.mean((log_estimates(model, window, n, 200) - exact) ** 2) ** 0.5 for n in counts]
    assert np.polyfit(np.log(counts), np.log(errors), 1)[0] == pytest.approx(-0.5, abs=0.06)


def test_utility_filter_matches_a_bootstrap_filter_of_the_generative_model():
    model = random_model(5, latent=3, gated=2, channels=1, gate_noise=0.1)
    model = replace(model, W=3 * model.W)
    window = simulate(model, 12, 0)
    plain = [bootstrap_log_evidence(model, window, 20_000, seed) for seed in range(20)]
    fast = log_estimates(model, window, 4000, 20, utility=True)
    error = np.sqrt((np.var(plain) + np.var(fast)) / 19)
    assert error < 0.02
    assert abs(logsumexp(plain) - logsumexp(fast)) < 3.5 * error


def test_last_filtered_gates_match_enumeration():
    model, window, _, _ = tiny_case(1)
    # The last gate is filtered on all rows but the last.
    exact = Enumeration(model, np.vstack([window[:5], [np.nan, np.nan]])).marginals[-1]
    found = filter_diagnostics(model, window[:6], 40_000, seed=0).gate_probability[-1]
    np.testing.assert_allclose(found, exact, atol=3.5 * 0.5 / np.sqrt(20_000))


def test_standard_errors_match_the_spread_over_seeds():
    model = random_model(2)
    model = replace(model, W=2 * model.W)
    trials, seeds = [simulate(model, 100, 0)], range(100)
    settings = EvidenceSettings(window=25, particles=8, repeats=4)
    found = estimate_evidence([model] * 100, trials, settings, seeds=seeds)
    spread = np.std([e.log_evidence_per_step for e in found], ddof=1)
    reported = np.sqrt(np.mean([e.standard_error**2 for e in found]))
    assert reported / spread == pytest.approx(1, abs=0.25)


def test_a_result_does_not_depend_on_the_other_models_or_touch_global_state():
    models, state = [random_model(seed) for seed in range(3)], repr(np.random.get_state())  # noqa: NPY002
    trials, settings = [simulate(models[0], 90, 0)], EvidenceSettings(window=30)
    together = estimate_evidence(models, trials, settings, seeds=[4, 5, 6])
    (alone,) = estimate_evidence(models[2:], trials, settings, seeds=[6])
    assert np.array_equal(together[2].per_window, alone.per_window)
    assert repr(np.random.get_state()) == state  # noqa: NPY002


def test_the_three_filters_are_compared_on_the_same_scale():
    model, window, _, expected = tiny_case(1)
    rows = {row["filter"]: row for row in compare_filters(model, window[None], 500, 20, seed=0)}
    gated, exact = rows["gate_conditioned"], expected["log_evidence_per_step"]
    assert abs(gated["log_evidence_per_step"] - exact) < 4 * gated["standard_error"]
    assert [r["log_evidence_per_step"] for r in rows.values()] == pytest.approx(
        [exact] * 3, abs=0.02
    )
