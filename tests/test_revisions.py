"""Stored results are trusted while their revision stands, so numbers must not change without it.

If a test here fails and the change is meant, raise the revision in palrnn.support.revisions, and
then run `python tests/test_revisions.py` to pin the new numbers.
"""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from factories import random_model, simulate

from palrnn.analysis.runs import free_values
from palrnn.analysis.scores import score_against_data
from palrnn.data.preparation import prepare
from palrnn.data.recording import Recording
from palrnn.data.series import Series
from palrnn.fitting.evidence.attempt import fit_evidence
from palrnn.fitting.forecast.training import trained
from palrnn.inference.forecast import score_forecasts
from palrnn.paper.curvature.checks import exact_check, louis_check
from palrnn.paper.curvature.matrices import matrix_diagnostics
from palrnn.paper.curvature.traces import estimate_curvature
from palrnn.paper.evidence import estimate_evidence
from palrnn.paper.filters.diagnostics import compare_filters, filter_diagnostics
from palrnn.paper.finetuning.calibration import calibrate
from palrnn.paper.finetuning.guarded import guarded_finetune
from palrnn.paper.finetuning.saem import saem
from palrnn.paper.forcing.train import Run, train_itf
from palrnn.paper.forecast import forecaster
from palrnn.paper.toy import run_toy
from palrnn.settings.data import PrepareSettings
from palrnn.settings.evidence_fit import EvidenceFitSettings
from palrnn.settings.forecast_fit import ForecastFitSettings
from palrnn.study.claims import Check, judge
from palrnn.study.config import Study
from palrnn.study.tables import as_table, paired
from palrnn.support.revisions import revision
from palrnn.systems.simulation import advance

CHECKOUT, PINS = Path(__file__).parents[1], Path(__file__).with_name("revisions.json")
MODEL = random_model(0)
DATA = [simulate(random_model(1), 400, 0)]
WINDOWS = DATA[0][:20].reshape(2, 10, 2)
SHORT = {"window": 20, "windows": 2}
SMALL = Study(
    name="small",
    training={"latent": 4, "gated": 2, "updates": 20, "batch": 2, "steps": 8, "first_rate": 0.05},
    calibration={**SHORT, "max_steps": 5},
    saem={**SHORT, "iterations": 2},
    guarded={
        **SHORT,
        "steps": 8,
        "checkpoints": 1,
        "starts": 1,
        "rollout": 200,
        "hidden_noise": None,
    },
    evidence=SHORT,
    curvature={**SHORT, "paths": 4},
    matrices={**SHORT, "paths": 4, "directions": 2},
    dynamics={"steps": 200, "starts": 2},
    forecasts={"history": 5, "horizon": 3, "origins": 2, "members": 5},
)
SIZES = {"particles": [2], "paths": [4], "repeats": 2, "seed": 0}


def weights_and_noise(result):
    return [*result.model.theta[::5], *result.model.Q, *result.model.R]


def picked(result, names):
    return [getattr(result, name) for name in names.split()]


def paired_table():
    run = {"dataset": "a", "system": "lorenz63", "tau": 16, "seed": 0, "rollout": "core"}
    names = ("arm", "log_evidence_per_step", "d_stsp", "lambda_1_error")
    arms = ("calibrated", -0.5, 2.0, 0.1), ("guarded", -0.3, 0.5, 0.4)
    rows = [run | dict(zip(names, arm, strict=True)) for arm in arms]
    table = paired(as_table("evidence", rows), as_table("dynamics", rows), 16)
    changes = picked(table.iloc[-1], "evidence_gain d_stsp_ratio lambda_1_error_change")
    return [*changes, table.shape[1]]


def verdict():
    values = pd.Series([1.0, np.nan, 3.0, np.inf], pd.Index([0, 0, 1, 2], name="seed"))
    row = judge(Check("", "", "", values, 0), 0.95)
    return [row["value"], row["ci_low"]]


def evidence_fit():
    brief = EvidenceFitSettings(gates=2, added_gates=0, iterations=2, repair=False)
    factors = fit_evidence(Recording(DATA), brief, 0)
    return [*factors.Q, *factors.R]


def forecast_fit():
    brief = ForecastFitSettings(horizon=3, history=3, states=3, gates=2, updates=10)
    return trained(Recording(DATA), brief, 0).V[0]


COMPUTATIONS = {
    "forecast-fit": forecast_fit,
    "evidence-fit": evidence_fit,
    "simulation": lambda: advance("lorenz63", np.ones(3), 0.03, np.full((20, 3), 0.1))[-1],
    "reading": lambda: prepare(Series(tuple(DATA)), PrepareSettings(delays=2)).validation[0][-1],
    "training": lambda: weights_and_noise(*train_itf(DATA, [Run(4, 0)], SMALL.training)),
    "calibration": lambda: weights_and_noise(
        *calibrate([MODEL], DATA, DATA, SMALL.calibration, seeds=[0])
    ),
    "saem": lambda: weights_and_noise(saem(MODEL, DATA, DATA, SMALL.saem, blocks="full", seed=0)),
    "guarded": lambda: weights_and_noise(
        guarded_finetune(MODEL, DATA, DATA, SMALL.guarded, seed=0)
    ),
    "evidence": lambda: estimate_evidence([MODEL], DATA, SMALL.evidence, seeds=[0])[0].per_window,
    "curvature": lambda: picked(
        *estimate_curvature([MODEL], DATA, [4], SMALL.curvature, seeds=[0]),
        "trace_path trace_switch gate_entropy",
    ),
    "matrices": lambda: matrix_diagnostics(MODEL, DATA, 4, SMALL.matrices, seed=0).spectrum_itf[:2],
    "dynamics": lambda: picked(
        score_against_data(MODEL, Recording(DATA), SMALL.dynamics, dt=None, seed=0),
        "d_stsp d_h d_h_floor",
    ),
    "forecasts": lambda: (
        score_forecasts(forecaster(MODEL), Recording(DATA), SMALL.forecasts, 0).crps
    ),
    "toy": lambda: picked(run_toy(0.3, 0, 200, (0.9, 0.6), 0.15), "mir gate_entropy"),
    "showcase": lambda: [
        *filter_diagnostics(MODEL, WINDOWS[0], 8, 0).mean[-1],
        *free_values(MODEL, 3, 0, "stochastic", recording=Recording(DATA))[-1],
    ],
    "exact_check": lambda: [row["value"] for row in exact_check(**SIZES)][::4],
    "louis_check": lambda: [r["value"] for r in louis_check(MODEL, WINDOWS, **SIZES, directions=1)],
    "filter_comparison": lambda: [
        row["log_evidence_per_step"] for row in compare_filters(MODEL, WINDOWS, 4, 2, 0)
    ],
    "tables": paired_table,
    "verdicts": verdict,
}


@pytest.mark.parametrize("kind", COMPUTATIONS)
def test_numbers_change_only_with_the_revision(kind):
    pinned = json.loads(PINS.read_text())[kind][str(revision(kind).number)]
    np.testing.assert_allclose(COMPUTATIONS[kind](), pinned, rtol=1e-4, atol=1e-6)


def test_every_revision_that_a_rule_names_is_pinned():
    rules = "".join(path.read_text() for path in CHECKOUT.glob("workflow/rules/*.smk"))
    named = re.findall(r'"(\w+)"', "".join(re.findall(r"=revisions\((.*)\)", rules)))
    assert set(named) - set(COMPUTATIONS) == {"figures"}


if __name__ == "__main__":
    pins = json.loads(PINS.read_text()) if PINS.exists() else {}
    for kind, compute in COMPUTATIONS.items():
        values = [float(f"{value:.8g}") for value in compute()]
        pins.setdefault(kind, {}).setdefault(str(revision(kind).number), values)
    lines = (f"  {json.dumps(kind)}: {json.dumps(values)}" for kind, values in pins.items())
    PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
