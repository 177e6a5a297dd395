"""`palrnn.import_state_dict`: a model from a PyTorch state dict."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from palrnn.analysis import checks, warning
from palrnn.analysis.evaluation import judged_runs
from palrnn.api.arguments import Data, PathLike, read, whole_number
from palrnn.api.checkpoints import workspace
from palrnn.data.pairing import Pairing, prepare_for_model
from palrnn.data.preparation import prepare
from palrnn.data.windows import Windows
from palrnn.fitting.evidence.finetune import tune_factors, with_own_starts
from palrnn.model.model import Model
from palrnn.model.state_dict import load_state_dict
from palrnn.paper.budget import affordable_runs
from palrnn.paper.forcing.rollout import residual_variances, with_baseline_noise
from palrnn.paper.stages import Fitted, calibrate
from palrnn.settings.data import DEFAULT_TAU, PrepareSettings
from palrnn.settings.finetuning import CalibrationSettings
from palrnn.support.arrays import Trials
from palrnn.support.errors import InputError

_WINDOW, _WINDOWS, _CLEARLY_WORSE = 100, 8, 1.2


def import_state_dict(
    path: PathLike,
    *,
    gated: int,
    data: "Data | None" = None,
    standardize: bool = False,
    tau: int = DEFAULT_TAU,
    seed: int = 0,
    device: str = "auto",
    **reading: Any,
) -> Model:
    """Make a model from a PyTorch state dict with the weights A, W, h and B.

    A model from the evidence fit that was exported is known by its weights, and gets its factors
    back. Its network reads z-scores, so give `standardize` along with `data`.

    Args:
        path: The file that `torch.save` wrote. Pickled code in it is never run.
        gated: How many latent units, counted from the end, have a ReLU.
        data: A recording to calibrate the noise on. A state dict holds no noise, so without data
            the noise is a placeholder.
        standardize: Whether the network was trained on z-scores of the data.
        tau: The forcing interval that it was trained with.
        seed: The seed of all random draws.
        device: `auto`, `cpu` or `cuda`. Only teacher forcing uses a GPU, so this runs on the CPU.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The model. Its `meta["noise"]` says whether the noise was calibrated. With `data`, any
            warnings are in `meta["warnings"]`, such as that another `gated` suits the data better.
    """
    if standardize and data is None:
        raise InputError("standardize needs data to take the mean and scale from")
    tau, gated = whole_number("tau", tau), whole_number("gated", gated, least=0)
    model = load_state_dict(str(path), gated).with_meta(tau=tau)
    if model.factors:
        model = with_own_starts(model)
    if data is None:
        return model
    series = read(data, **reading).matching((), model.n_channels, "the model")
    if standardize:
        model = prepare(series, PrepareSettings()).stamp(model)
    parts = prepare_for_model(series, model, PrepareSettings().validation)
    model = model.with_meta(channels=list(series.channels), dt=series.dt)
    if series.time_unit:
        model = model.with_meta(time_unit=series.time_unit)
    settings = CalibrationSettings()
    found = [*_about_gates(model, parts.train, tau)]
    if model.factors:
        model = tune_factors(model, parts, "calibrate", settings.max_steps, seed).model
    else:
        model = with_baseline_noise(model, parts.train, tau).with_meta(noise="baseline")
        start = Fitted(tau, seed, "imported", model)
        model = calibrate(parts, [start], settings, workspace(device, None))[0].model or model
    pair = Pairing.of(model, series)
    found += checks.about_units(pair) or checks.about_data(pair)
    with suppress(InputError):  # The data may be too few to score runs against.
        sizes = affordable_runs(model, pair.recording)
        found += judged_runs(model, pair.recording, sizes, None, seed)[1].about_runs
    warnings = warning.announced(found)
    return model.with_meta(warnings=list(map(str, warnings))) if warnings else model


def _about_gates(model: Model, trials: Trials, tau: int) -> Iterator[warning.ResultWarning]:
    """Try every number of gated units under teacher forcing, which is what trained the weights."""
    if model.factors:
        return
    windows = Windows(trials, min(_WINDOW, max(map(len, trials)))).tile(_WINDOWS)
    counts = range(model.n_latent + 1)
    with np.errstate(all="ignore"):
        errors = [
            residual_variances(replace(model, n_gated=P), windows, tau).mean() for P in counts
        ]
    errors = np.nan_to_num(errors, nan=np.inf, posinf=np.inf).tolist()
    given, best = errors[model.n_gated], int(np.argmin(errors))
    if given > _CLEARLY_WORSE * errors[best]:
        yield warning.other_gates(model.n_gated, best, (given, errors[best]))
