"""A model's status and `meta` say what was really done to it."""

from dataclasses import replace

import numpy as np
from factories import random_model, simulate

import palrnn
from palrnn.cache import Workspace
from palrnn.data.preparation import Prepared
from palrnn.paper.stages import Fitted, calibrate
from palrnn.settings.finetuning import CalibrationSettings

STILL = random_model(0).with_meta(noise="calibrated")
DATA = simulate(STILL, 1000, 0)


def test_a_failed_calibration_is_not_called_calibrated():
    explosive = replace(STILL, A=np.full(4, 1e100)).with_meta(noise="baseline")
    data = Prepared([DATA], [DATA], [], np.zeros(2), np.ones(2), {})
    starts = [Fitted(4, 0, "trained", model) for model in (explosive, STILL)]
    failed, fine = calibrate(data, starts, CalibrationSettings(max_steps=2), Workspace())
    assert (failed.status, failed.model.meta["noise"]) == ("not calibrated", "baseline")
    assert (fine.status, fine.model.meta["noise"]) == ("calibrated", "calibrated")


def test_a_trap_penalty_that_cannot_apply_is_recorded_as_zero():
    tuned = palrnn.finetune(STILL, DATA, steps=2).model
    assert tuned.meta["finetuning"]["settings"]["trap_penalty"] == 0
