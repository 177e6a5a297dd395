"""Every function on a model with factors: the Hénon map, which one wide gate gives exactly."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import palrnn
from palrnn.analysis import checks
from palrnn.analysis.judge import Judge
from palrnn.data.preparation import Prepared
from palrnn.fitting.evidence import finetune
from palrnn.model.model import as_model
from palrnn.model.rounded_gates import Factors

NOISE = 0.02


def henon(a=1.4, R=NOISE**2):
    """x' = 1 − a x² + y and y' = 0.3 x, where x² = 16 g(x / 2) − 4 x − 4."""
    V = [[-16 * a, 4 * a - 1, 1, 1 + 4 * a], [0, 0.3, -1, 0]]
    first = [0.1, 0.1], np.diag([0.5, 0.05])
    factors = Factors([[0.5, 0]], [0], V, [1e-6] * 2, [R] * 2, *first, [[0.1, 0.1]], pieces=200)
    return as_model(factors).with_meta(tau=1, noise="calibrated")


@pytest.fixture(scope="module")
def data():
    x, y, rows = 0.1, 0.1, []
    for _ in range(2000):
        x, y = 1 - 1.4 * x * x + y, 0.3 * x
        rows.append((x, y))
    return np.random.default_rng(0).normal(rows, NOISE)


def test_dynamics_and_fixed_points_are_the_maps(data):
    scores = palrnn.evaluate(henon(), data, steps=10_000, starts=2)
    assert_allclose(scores.lyapunov, [0.419, -1.623], atol=0.015)
    found = palrnn.regions(henon(), steps=2000)
    positions = sorted(point.position[0] for point in found.fixed_points if point.state[0] > -2)
    assert_allclose(positions, np.sort(np.roots([1.4, 0.7, -1])), atol=1e-3)
    assert sum(region.share for region in found.regions) == pytest.approx(1)
    assert not found.exhaustive


def test_evidence_and_curvature_draw_nothing(data):
    true, wrong = (palrnn.evidence(model, data) for model in (henon(), henon(1.38)))
    assert true.log_evidence_per_step > wrong.log_evidence_per_step + 0.1
    assert (true.standard_error, true.particles) == (0, 0)
    matrices = palrnn.curvature_matrices(henon(), data, windows=2)
    assert {matrix.shape for matrix in matrices.values()} == {(11, 11)}
    trace = palrnn.curvature(henon(), data, windows=2).trace_observed
    assert trace == pytest.approx(np.trace(matrices["observed"]), rel=1e-4)


@pytest.mark.parametrize("method", ["calibrate", "saem-calib"])
def test_the_noise_methods_find_the_noise_and_keep_the_weights(data, method, quick_scores):
    result = palrnn.finetune(henon(R=0.01), data, method=method)
    assert_allclose(np.sqrt(result.model.R), NOISE, rtol=4 / np.sqrt(2 * 1700))
    assert np.array_equal(result.model.theta, henon().theta)
    assert result.model.meta["finetuning"]["method"] == method


@pytest.mark.parametrize("method", ["saem-full", "guarded"])
def test_the_full_methods_find_the_map(data, method, quick_scores):
    result = palrnn.finetune(henon(1.3), data, method=method)
    assert result.status == "tuned"
    assert np.abs(result.model.factors.step(data) - henon().factors.step(data)).max() < NOISE


def test_the_guard_refuses_evidence_that_comes_with_divergence(
    data, monkeypatch, caplog, quick_scores
):
    start, escaping = henon(R=0.1), replace(henon(1.45).factors, Q=[1e-3, 1e-6])
    monkeypatch.setattr(finetune, "refine", lambda *_: escaping)
    result = palrnn.finetune(start, data)
    assert result.status == "kept the start" and "worse free runs" in caplog.text
    assert np.array_equal(result.model.theta, start.theta)


@pytest.fixture
def quick_scores(monkeypatch):
    monkeypatch.setattr("palrnn.api.finetune.held_out_dynamics", lambda *_: None)


def test_an_exported_model_comes_back_with_its_attractor_and_noise(data, tmp_path):
    palrnn.export_state_dict(henon(), tmp_path / "henon.pt")
    bare = palrnn.import_state_dict(tmp_path / "henon.pt", gated=200)
    assert_allclose(palrnn.generate(bare, 5000).std(axis=0), data.std(axis=0), rtol=0.05)
    model = palrnn.import_state_dict(tmp_path / "henon.pt", gated=200, data=data)
    assert_allclose(np.sqrt(model.R), NOISE, rtol=4 / np.sqrt(2 * 1700))
    assert (bare.meta["noise"], model.meta["noise"]) == ("placeholder", "calibrated")


def test_the_report_speaks_of_the_factors(data, tmp_path, monkeypatch):
    monkeypatch.setattr("palrnn.report.page._embed", lambda figure: "")  # Drawing takes seconds.
    assert palrnn.write_report(henon(), data, tmp_path / "report.html") == []
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "2 states and 1 rounded gate," in page and "Extended Kalman filter" in page
    assert "sample size" not in page


@pytest.mark.parametrize(("Q", "quality"), [(1e-6, "good"), (0.02, "doubtful")])
def test_a_model_is_not_good_if_its_noise_makes_it_diverge(data, Q, quality):
    prepared = Prepared([data[:1700]], [data[1700:]], [], np.zeros(2), np.ones(2), {})
    verdict = Judge.of(prepared).judge(henon(), 0)
    noisy = henon().with_factors(replace(henon().factors, Q=[Q, Q]))
    found = checks.after_fit(noisy, prepared, verdict, 0)[1]
    assert (verdict.quality, found.quality) == ("good", quality)
    assert ("diverge" in found.reason) == (quality == "doubtful")
