from dataclasses import replace

import numpy as np
import pytest
from factories import random_model, simulate
from scipy.stats import norm

import palrnn
from palrnn.api import fit as fitting
from palrnn.paper import selection, stages

MODEL = random_model(0)
DATA = simulate(MODEL, 623, seed=0)
QUICK = {"window": 50, "particles": 8, "repeats": 2}


def fit(data, **changes):
    return palrnn.fit(data, **{"latent": 4, "gated": 2, "updates": 100, "steps": 20} | changes)


def evidence(model, data):
    return palrnn.evidence(model, data, **QUICK).log_evidence_per_step


@pytest.fixture(scope="module")
def plain():
    return fit(DATA).model


def test_every_public_name_exists():
    assert all(callable(getattr(palrnn, name)) for name in palrnn.__all__)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_scaled_data_give_the_same_gates_and_a_shifted_evidence(plain, scale):
    scaled = fit(DATA * scale).model
    shift = evidence(scaled, DATA * scale) - evidence(plain, DATA)
    assert shift == pytest.approx(-2 * np.log(scale), abs=1e-6)
    few = {"window": 30, "windows": 2, "paths": 8}
    assert palrnn.curvature(scaled, DATA * scale, **few).gate_entropy == pytest.approx(
        palrnn.curvature(plain, DATA, **few).gate_entropy
    )


def test_evidence_is_a_density_over_the_observed_values_in_their_own_units():
    mean, scale = np.array([5.0, -2]), np.array([100, 0.5])
    white = random_model(0, gated=0)
    still = {"A": 0 * white.A, "W": 0 * white.W, "h": 0 * white.h, "init_mean": 0 * white.h}
    white = replace(white, **still, init_cov=np.diag(white.Q), data_mean=mean, data_scale=scale)
    data = DATA[:600] * scale + mean
    data[np.random.default_rng(0).random(data.shape) < 0.2] = np.nan
    exact = np.nansum(norm.logpdf(data, mean, scale * np.sqrt(white.Q[:2] + white.R))) / 600
    assert evidence(white, data) == pytest.approx(exact)


def test_forecasts_of_a_linear_model_have_the_exact_mean_and_interval():
    one = {"A": [0.8], "W": [[0]], "h": [0], "Q": [0.09], "R": [1e-10]}
    model = replace(random_model(0, 1, 0, 1), **one, data_mean=[10], data_scale=[2])
    found = palrnn.forecast(model, [9, 11, 14], horizon=3, members=40_000)
    decay = 0.8 ** np.arange(1, 4)
    mean, sd = 10 + 4 * decay, 2 * np.sqrt(0.09 * (1 - decay**2) / (1 - 0.64))
    np.testing.assert_allclose(found.mean[:, 0], mean, atol=4 * sd[-1] / 200)
    np.testing.assert_allclose(found.upper[:, 0], norm.ppf(0.95, mean, sd), atol=9 * sd[-1] / 200)


@pytest.mark.parametrize(("channels", "gated"), [(2, 0), (2, 4), (1, 2)])
def test_extreme_sizes(channels, gated):
    data = DATA[:, :channels]
    model = fit(data, gated=gated).model
    assert (model.n_channels, model.n_gated) == (channels, gated)
    found = palrnn.curvature(model, data, window=20, windows=2, paths=8)
    assert (found.gate_entropy > 0) == (gated > 0)
    assert np.isfinite(palrnn.evaluate(model, data, steps=700).d_h)
    assert len(palrnn.regions(model, steps=200).regions[0].gates) == gated


def test_trials_too_short_to_use_are_reported(caplog):
    assert fit(np.split(DATA, [50, 223]), steps=100).status == "trained"
    assert "are not used: 1, with lengths 50" in caplog.text


def test_a_short_series_gets_a_shorter_window_or_the_minimum(caplog):
    assert fit(DATA[:60], steps=200).status == "trained"
    assert "too short for windows of 201 steps: using 51" in caplog.text
    with pytest.raises(palrnn.InputError, match="minimum for training is 20"):
        fit(DATA[:10])


@pytest.mark.parametrize("drift", [0, 5])
def test_finetuning_says_when_its_validation_part_cannot_judge_the_attractor(caplog, drift):
    data = DATA[:600].copy()
    data[450:] += drift
    palrnn.finetune(MODEL, data, method="calibrate", steps=1, validation=0.5)
    assert ("too short to judge the attractor" in caplog.text) == bool(drift)


def test_missing_values():
    data = np.where(np.random.default_rng(0).random(DATA.shape) < 0.1, np.nan, DATA)
    data[:3] = data[100:120] = np.nan
    result = fit(data)
    assert np.isfinite([result.loss, evidence(result.model, data)]).all()
    assert np.isfinite(palrnn.forecast(result.model, data, horizon=2).mean).all()


def test_a_mostly_constant_channel_gives_a_finite_fit_and_a_warning(caplog):
    data = DATA.copy()
    data[30:, 1] = 7
    assert np.isfinite(fit(data).validation_evidence)
    assert "'x2' is constant" in caplog.text and "variance floor" in caplog.text


def test_an_outlier_gives_finite_evidence_and_a_warning_with_its_row(caplog):
    data = DATA.copy()
    data[77, 0] = 1e6
    assert -np.inf < evidence(MODEL, data) < -1e6
    assert "row 78 (index 77)" in caplog.text


def test_the_choice_among_runs_is_on_validation_scores_and_leaves_each_run_as_it_is():
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    result = fit(DATA, tau=[1, 8], seeds=2, select="evidence")
    best = max(result.candidates, key=lambda candidate: candidate.validation_evidence)
    assert len(result.candidates) == 4 and (result.tau, result.seed) == (best.tau, best.seed)
    alone = fit(DATA, tau=best.tau, seed=best.seed).model
    np.testing.assert_array_equal(
        np.r_[alone.theta, alone.Q], np.r_[result.model.theta, result.model.Q]
    )
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


def test_a_run_whose_rollouts_diverge_is_never_chosen_over_a_bounded_one():
    rows = [(9, 0.0, 0.0, "diverged"), (5, 2.0, 0.3, "chaotic"), (1, 1.0, 0.1, "chaotic")]
    candidates = [selection.Candidate(8, n, "trained", 0.1, *row) for n, row in enumerate(rows)]
    assert selection.choose(candidates, "dynamics").seed == 2
    assert selection.choose(candidates, "evidence").seed == 1


def test_an_interruption_after_training_does_not_train_again(plain, tmp_path, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting, "calibrate", interrupt)
        fit(DATA, checkpoints=tmp_path)
    monkeypatch.setattr(stages.training, "train_each", lambda *a, **k: pytest.fail("trained again"))
    np.testing.assert_array_equal(fit(DATA, checkpoints=tmp_path).model.Q, plain.Q)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("score", [palrnn.evaluate, palrnn.evidence])
def test_a_flat_line_gets_a_warning(plain, score):
    assert score(plain, np.ones((500, 2))).warnings
