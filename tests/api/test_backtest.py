"""Backtests: against an AR(1) process, whose scores are known, and on every kind of model."""

from dataclasses import replace

import numpy as np
import pytest
from command_line import run, run_json
from factories import random_factors, random_model, simulate, simulate_factors
from scipy.signal import lfilter

import palrnn
from palrnn.analysis.checks import fitted_to
from palrnn.data.recording import Recording
from palrnn.inference.analogues import Analogues
from palrnn.inference.baselines import BASELINES, tuned
from palrnn.inference.forecast import ensemble_crps, mean_over_origins
from palrnn.inference.origins import Origins
from palrnn.model.model import as_model
from palrnn.model.rounded_gates import Factors

RHO = 0.8
FEW = {"horizon": 4, "origins": 5, "members": 20}


def linear_model(rho=RHO, gain=None, noise=1 - RHO**2):
    V = [[0.0, rho - 1, *([] if gain is None else [gain]), 0.0]]
    U = np.zeros((1, len(V[0]) - 2))
    return as_model(Factors(U, [-5.0], V, [noise], [1e-6], [0.0], [[1.0]]))


def ar1(rows, seed):
    shocks = np.random.default_rng(seed).normal(0, np.sqrt(1 - RHO**2), rows)
    return lfilter([1], [1, -RHO], shocks)[:, None]


def test_the_scores_of_an_ar1_process_are_those_of_theory():
    trials = list(ar1(16_000, 0).reshape(-1, 40, 1))
    result = palrnn.backtest(linear_model(), trials, horizon=5, origins=500, members=100, test=0.5)
    kept = RHO ** np.arange(1, 6)
    best = 1 - kept**2
    variances = {"model": best, "linear": best, "persistence": 2 * (1 - kept), "analogues": best}
    for name, variance in variances.items():
        skill = result.methods[name]
        np.testing.assert_allclose(skill.error, variance, rtol=0.25)
        np.testing.assert_allclose(skill.crps, np.sqrt(variance / np.pi), rtol=0.15)
        assert skill.overall["coverage"] == pytest.approx(0.9, abs=0.06)
    own = result.methods["model"]
    np.testing.assert_allclose(own.coverage, 0.9, atol=0.05)
    np.testing.assert_allclose(own.error_se, best * np.sqrt(2 / 500), rtol=0.35)


def test_the_standard_error_allows_for_futures_that_overlap():
    origins = Origins.after(Recording([np.zeros((600, 1))]), [0], 20, 200)
    noise = np.random.default_rng(0).normal(size=(600, 2000))
    scores = np.array([noise[row : row + 20].mean(axis=0) for row in origins.rows])
    means, errors = mean_over_origins(scores, origins.dependence)
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(means.std(), rel=0.15)
    usual = mean_over_origins(scores)[1]
    np.testing.assert_allclose(usual, scores.std(axis=0, ddof=1) / np.sqrt(200))
    assert usual.mean() < means.std() / 2


def forced():
    return (model := random_model(0)), simulate(model, 300, 0), None


def embedded():
    model = random_model(0).with_meta(embedding={"delays": 2, "lag": 3})
    return model, simulate(model, 300, 0)[:, :1], None


def driven():
    factors, inputs = random_factors(1, inputs=1), np.random.default_rng(1).normal(size=(300, 1))
    model = as_model(factors).with_meta(input_lead=1)
    return model, simulate_factors(factors, 300, 0, inputs), inputs


def ensemble():
    model = replace(as_model(random_factors(2)), members=(random_factors(3),))
    return model, simulate_factors(model.factors, 300, 0), None


def wide():
    factors, rng = random_factors(4), np.random.default_rng(4)
    readout, ones = rng.normal(size=(20, 2)), np.ones(20)
    sensor = {"O": readout, "R": 0.1 * ones, "component_R": factors.R}
    model = replace(as_model(factors), **sensor, data_mean=3 * ones, data_scale=2 * ones)
    values = simulate_factors(factors, 300, 0) @ readout.T + rng.normal(0, 0.3, (300, 20))
    return model, 3 + 2 * values, None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", [forced, embedded, driven, ensemble, wide])
def test_the_forecasts_are_those_of_forecast(case):
    model, values, inputs = case()
    values[np.random.default_rng(0).random(values.shape) < 0.1] = np.nan
    values[250:262] = np.nan
    trials, driving = np.split(values, [100]), inputs is not None and np.split(inputs, [100])
    result = palrnn.backtest(model, trials, inputs=driving or None, seed=7, **FEW)
    learned = values[: 100 + result.test_starts[1]]
    crps, covered = [], []
    for n, (trial, row) in enumerate(result.origins):
        known = driving and {"inputs": driving[1][:row], "future_inputs": driving[1][row : row + 4]}
        past, truth = trials[trial][:row], trials[trial][row : row + 4]
        ahead = palrnn.forecast(model, past, horizon=4, members=20, seed=7 + n, **known or {})
        crps.append(ensemble_crps(ahead.ensemble, truth) / np.nanstd(learned, axis=0))
        covered.append((ahead.lower <= truth) & (truth <= ahead.upper))
    crps = np.ma.masked_invalid(crps)
    own = result.methods["model"]
    np.testing.assert_allclose(own.crps, crps.mean(axis=2).mean(axis=0))
    np.testing.assert_allclose(own.coverage, np.ma.array(covered, mask=crps.mask).mean(2).mean(0))
    assert np.isfinite(result.to_frame()[["error", "crps", "coverage"]]).all(axis=None)
    assert bool(result.free_runs) == (case is driven)


def test_the_baselines_know_nothing_of_the_future():
    values = ar1(400, 1)
    changed = np.r_[values[:300], np.sin(np.arange(100.0))[:, None]]
    first, second = (palrnn.backtest(linear_model(), x, **FEW) for x in (values, changed))
    assert first.test_starts == (300,) and min(row for _, row in first.origins) == 300
    for name, candidates in BASELINES.items():
        assert first.methods[name].settings == second.methods[name].settings
        baseline = tuned(candidates, Recording([values[:300]]), 4)
        both = [Origins.after(Recording([x]), [300], 4, 1) for x in (values, changed)]
        np.testing.assert_array_equal(*(baseline.predict(o.pasts, o.inputs) for o in both))


def test_analogues_repeat_a_cycle_and_never_cross_into_another_trial():
    cycle = np.resize([0.0, 1, 3, 1, -2], 40)[:, None]
    predict = Analogues(Recording([cycle[:13], cycle[:17] + 0.01, cycle[2:20]]), 6, 2, 3)
    found = predict([cycle[:12], cycle[:24]], np.empty((2, 6, 0)))
    np.testing.assert_allclose(found, [cycle[12:18], cycle[24:30]], atol=0.011)


def test_a_free_run_has_the_error_that_the_noise_causes():
    rng = np.random.default_rng(2)
    inputs, shocks = rng.normal(size=(2, 4000, 1))
    values = lfilter([0, 1], [1, -RHO], inputs + 0.06 * shocks, axis=0)
    model = linear_model(gain=1.0, noise=0.06**2)
    right = palrnn.backtest(model, values, inputs=inputs, **FEW).free_runs
    for found in right.values():
        assert found.rmse[0] == pytest.approx(0.1, rel=0.15)
        assert found.error == pytest.approx(found.rmse[0] ** 2 / values[:3000].var())
    wrong = palrnn.backtest(linear_model(gain=0.5), values, inputs=inputs, **FEW).free_runs
    assert wrong["model"].error == pytest.approx(0.25, rel=0.3)


@pytest.mark.filterwarnings("error")
def test_a_forecast_that_diverges_spoils_the_score_from_that_lead_on(tmp_path):
    options = {**FEW, "horizon": 20, "out": tmp_path / "figure.png"}
    result = palrnn.backtest(linear_model(rho=1.5), ar1(400, 3), **options)
    own = result.methods["model"]
    assert result.diverged == 5 and "diverges" in [one.kind for one in result.warnings]
    assert np.isfinite(own.error[:3]).all() and own.error[-1] == own.overall["error"] == np.inf
    assert own.coverage[-1] == 0 and "diverge" in result.summary().splitlines()[0]


def test_the_test_part_begins_after_the_fitted_rows():
    values = ar1(2000, 4)
    model = fitted_to(linear_model(), Recording([values[:1200]]))
    unseen = palrnn.backtest(model, values, **FEW)
    assert 1200 <= unseen.test_starts[0] < 1270 and unseen.fitted_share == 0
    assert not unseen.warnings
    seen = palrnn.backtest(model, values[:1200], **FEW)
    assert seen.fitted_share > 0.8 and "flatters" in repr(seen)
    assert [one.kind for one in seen.warnings] == ["training_rows"]


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    palrnn.save_model(linear_model(), "model.npz")
    np.save("data.npy", ar1(400, 5))
    line = ["backtest", "model.npz", "data.npy", "--origins", 5]
    printed = run(*line, "--out", "figure.png").stdout
    assert "the last 100 rows" in printed and "flatter" in printed and "Settings" not in printed
    assert "Settings of linear" in run(*line, "--verbose").stdout
    record = run_json(*line, "--horizon", 3, "--out", "figure.png")
    assert len(record["methods"]["analogues"]["crps_se"]) == 3 and len(record["origins"]) == 5
    (tmp_path / "mine.png").write_text("mine")
    refused = {
        "--force": ["--out", "mine.png"],
        ".png or .pdf": ["--out", "figure.csv"],
        "no room": ["--horizon", 100],
        "too few": ["--test", 0.95, "--horizon", 15],
    }
    for cause, options in refused.items():
        outcome = run(*line, *options)
        assert outcome.status == 2 and cause in outcome.stderr


def test_a_flat_line_is_refused():
    with pytest.raises(palrnn.InputError, match="never vary"):
        palrnn.backtest(linear_model(), np.ones(300))
