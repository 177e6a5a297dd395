"""Numbers that would mislead come with the same warning from every command."""

from dataclasses import replace

import numpy as np
import pytest
from factories import random_model, simulate
from known_maps import lozi, map_model, tent

import palrnn
from palrnn.analysis import checks
from palrnn.api.finetune import _about_change
from palrnn.data.recording import Recording
from palrnn.results.finetuning import Scores

TRUTH = replace(lozi(), init_cov=np.eye(3))
DATA = palrnn.generate(lozi(), 3_000, stochastic=True)
QUICK = {"steps": 3_000, "starts": 2, "burn_in": 100}
COMMANDS = {
    "evaluate": lambda model, data: palrnn.evaluate(model, data, **QUICK),
    "evidence": lambda model, data: palrnn.evidence(model, data, particles=4, repeats=2),
    "finetune": lambda model, data: palrnn.finetune(model, data, method="calibrate", steps=1),
}
WALK = np.random.default_rng(0).normal(size=(3_000, 2)).cumsum(axis=0)
FAULTS = {
    "other units": (TRUTH, 1000 * DATA),
    "no value at all": (TRUTH, DATA * [1, np.nan]),
    "Too little data": (TRUTH, DATA[:360]),
    "The recording drifts": (TRUTH, 0.5 * (WALK - WALK.mean(axis=0)) / WALK.std(axis=0)),
    "These are training data": (checks.fitted_to(TRUTH, Recording([DATA])), DATA),
}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("fault", FAULTS)
def test_each_command_names_each_fault(command, fault):
    assert any(fault in text for text in COMMANDS[command](*FAULTS[fault]).warnings)


@pytest.mark.parametrize("command", ["evaluate", "evidence"])
def test_the_true_model_on_fresh_data_gets_no_warning(command):
    trained = checks.fitted_to(
        TRUTH, Recording([palrnn.generate(lozi(), 3_000, stochastic=True, seed=1)])
    )
    assert COMMANDS[command](trained, DATA).warnings == ()


def test_the_evidence_counts_the_values_that_it_scored():
    assert COMMANDS["evidence"](TRUTH, DATA * [1, np.nan]).values == len(DATA)


def test_a_model_that_only_noise_makes_diverge_is_scored_both_ways():
    data = palrnn.generate(tent(1.9), 3_000, stochastic=True)
    result = COMMANDS["evaluate"](replace(tent(1.9), Q=np.array([2.5e-3])), data)
    assert (result.noise_free.status, result.noisy.status) == ("chaotic", "diverged")
    assert result.status == "chaotic" and result.warnings[0].startswith("The noisy model diverges")


def test_tuning_that_does_harm_says_so():
    before = Scores(COMMANDS["evidence"](TRUTH, DATA), COMMANDS["evaluate"](TRUTH, DATA))
    after = replace(before, dynamics=COMMANDS["evaluate"](lozi(1.5), DATA))
    assert "D_stsp rose" in str(*_about_change(before, after))
    assert not list(_about_change(before, before))


def test_an_import_with_the_wrong_gates_names_the_right_ones(tmp_path):
    palrnn.export_state_dict(TRUTH, tmp_path / "weights.pt")
    model = palrnn.import_state_dict(tmp_path / "weights.pt", gated=2, data=DATA[:1000], tau=1)
    assert "--gated 1" in model.meta["warnings"][0]


def test_prediction_errors_of_an_autoregression_are_those_of_theory():
    pole, horizon = 0.9, 5
    model = replace(map_model([[0.0]], [0.0], 0, A=[pole], noise=1 - pole**2), init_cov=np.eye(1))
    data = palrnn.generate(model, 12_000, stochastic=True)
    found = palrnn.evaluate(model, data, horizon=horizon, **QUICK).prediction
    assert found.model == pytest.approx(1 - pole ** (2 * horizon), abs=3 * found.model_se)
    assert found.linear == pytest.approx(found.model, rel=0.05)
    assert found.persistence == pytest.approx(2 * (1 - pole**horizon), abs=3 * found.persistence_se)
    evidence = palrnn.evidence(model, data, particles=2, repeats=2)
    exact = -(1 + np.log(2 * np.pi * (1 - pole**2))) / 2
    assert evidence.linear_evidence_per_step == pytest.approx(exact, abs=0.03)
    assert evidence.warnings[0].startswith("Nothing beyond a linear model")


def test_a_chaotic_model_beats_its_baselines():
    result = COMMANDS["evaluate"](TRUTH, DATA)
    assert result.surrogates.d_stsp > 5 * result.noise_free.d_stsp
    assert result.surrogates.d_h < 2 * result.d_h_floor
    assert result.prediction.model < result.prediction.linear / 10
    wrong = COMMANDS["evaluate"](lozi(1.5), DATA).literature
    assert wrong.d_stsp_binned > 2 * result.literature.d_stsp_binned


def test_a_model_of_many_units_gets_its_prediction_error():
    model = random_model(0)
    found = palrnn.evaluate(model, simulate(model, 2_000, 0), horizon=1, **QUICK).prediction
    assert found.model < min(1.05 * found.linear, found.persistence)
