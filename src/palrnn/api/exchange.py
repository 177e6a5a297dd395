"""Models to and from PyTorch state dicts."""

import logging
from dataclasses import replace

import numpy as np

from palrnn.api.finetuning import calibrated, training_parts
from palrnn.api.inputs import (
    Data,
    ModelLike,
    PathLike,
    as_model,
    model_trials,
    read,
    whole_number,
    writable,
)
from palrnn.data.preparation import prepare
from palrnn.inference.forced import with_baseline_noise
from palrnn.models.model import Model
from palrnn.models.state_dict import load_state_dict, save_state_dict
from palrnn.settings.calibration import CalibrationSettings
from palrnn.settings.data import DEFAULT_TAU, PrepareSettings
from palrnn.support.devices import resolve_device
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)


def import_state_dict(
    path: PathLike,
    *,
    gated: int,
    data: "Data | None" = None,
    standardize: bool = False,
    tau: int = DEFAULT_TAU,
    seed: int = 0,
    device: str = "auto",
) -> Model:
    """A model from the weights A, W, h and B, whose last `gated` units have a ReLU.

    A state dict holds no noise, so it is calibrated on `data`, or left as a placeholder. The
    network sees the data as they are, or as z-scores with `standardize`.
    """
    if standardize and data is None:
        raise InputError("standardize needs data to take the mean and scale from")
    tau, gated = whole_number("tau", tau), whole_number("gated", gated, least=0)
    model = load_state_dict(str(path), gated)
    model = replace(model, meta={**model.meta, "tau": tau})
    if data is None:
        return model
    series, split = read(data).matching((), model.n_channels, "the model"), PrepareSettings()
    if standardize:
        model = prepare(series, split).stamp(model)
    trials = model_trials(model, series, drop_outliers=True)
    train, held_out = training_parts(trials, split.validation)
    model = with_baseline_noise(model, train, tau)
    model = calibrated(model, train, held_out, CalibrationSettings(), seed, resolve_device(device))
    recording = {"channels": list(series.channels), "dt": series.dt}
    return replace(model, meta={**model.meta, **recording, "noise": "calibrated"})


def export_state_dict(model: ModelLike, path: PathLike) -> None:
    """Write A, W, h and B as float32 tensors. Noise, scaling and the embedding are left behind."""
    model = as_model(model, uses_noise=False)
    save_state_dict(model, writable(path))
    if np.any(model.data_mean != 0) or np.any(model.data_scale != 1):
        logger.warning("A state dict has no scaling: give the network (x − data_mean) / data_scale")
