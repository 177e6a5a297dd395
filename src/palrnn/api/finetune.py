"""`palrnn.finetune`: raising a model's evidence, with its scores before and after."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from palrnn.analysis import checks, warning
from palrnn.analysis.status import STATUSES
from palrnn.api.alignment import read_for, time_step
from palrnn.api.arguments import (
    Data,
    ModelLike,
    PathLike,
    as_model,
    checked,
    forcing_interval,
    writable,
)
from palrnn.api.checkpoints import finish, workspace
from palrnn.data.for_model import prepare_for_model
from palrnn.data.inputs import channels_of
from palrnn.data.pairing import Pairing
from palrnn.model.model import Model
from palrnn.paper import stages
from palrnn.paper.finetuning.result import KEPT
from palrnn.paper.held_out import held_out_dynamics, held_out_evidence
from palrnn.results.evidence import DataEvidence
from palrnn.results.finetuning import Finetuning, Scores
from palrnn.settings.data import PrepareSettings
from palrnn.settings.methods import METHODS
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
_SLIGHTLY, _FEW_NATS = 0.1, 0.01


def finetune(
    model: ModelLike,
    data: Data,
    *,
    method: str = "guarded",
    steps: int | None = None,
    validation: float | None = None,
    seed: int = 0,
    device: str = "auto",
    checkpoints: PathLike | None = None,
    out: PathLike | None = None,
    **reading: Any,
) -> Finetuning:
    """Raise a model's evidence on a recording, by default without harming its attractor.

    The scores come from the end of the data, which also steers the method, so test on other data.

    A model from the evidence fit goes on with that fit, for at most 12 steps: on the noise alone
    for `calibrate` and `saem-calib`, and on the weights too for `saem-full` and `guarded`. On the
    data that it was fitted to, there is little left to gain.

    Args:
        model: A model, or the path of a model file.
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        method: `guarded` keeps the attractor, `saem-full` is the paper's particle EM,
            `saem-calib` is the same on the noise alone, and `calibrate` fits the noise by gradient.
        steps: The number of gradient steps or EM iterations. The default depends on the method.
        validation: The share of the data that is held out. The default is that of the model's fit.
        seed: The seed of all random draws.
        device: `auto`, `cpu` or `cuda`.
        checkpoints: A folder in which to keep unfinished work, so that the same call goes on
            where an interrupted one stopped.
        out: A model file to write. The checkpoints are removed only once it is written.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The tuned model, with the scores before and after.
    """
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    settings = checked(METHODS[method].settings, **{METHODS[method].steps: steps})
    work, file = workspace(device, checkpoints), None if out is None else writable(out)
    model = as_model(model, uses_noise=False)
    series = read_for(model, data, **reading)
    if validation is None:
        validation = model.meta.get("validation")
    parts = prepare_for_model(
        series, model, checked(PrepareSettings, validation=validation).validation
    )
    (dt, time_unit), given = time_step(model, series), model
    model = replace(model.reduced(), members=()) if model.members else model.reduced()

    def scores(scored: Model) -> Scores:
        evidence = held_out_evidence(scored, parts.validation, seed, work.device)
        per_step = evidence.log_evidence_per_step + parts.evidence_shift
        evidence = DataEvidence(**vars(replace(evidence, log_evidence_per_step=per_step)))
        return Scores(evidence, held_out_dynamics(scored, parts.validation, dt, seed))

    # Only a model without noise of its own needs its forcing interval here.
    tau = forcing_interval(model) if model.meta.get("noise") == "placeholder" else 0
    tuned = stages.finetune(parts, stages.Fitted(tau, seed, "given", model), method, settings, work)
    assert tuned.model
    before = scores(model)
    after = before if model.factors and tuned.status == KEPT else scores(tuned.model)
    pair = Pairing.of(given, series, dt)
    found = [*_about_change(before, after), *checks.about_data(pair, parts.validation)]
    if after.dynamics:
        held_out = channels_of(parts.validation, model.n_channels)
        found += checks.about_floors(after.dynamics, held_out, "validation part")
    result = parts.lifted(checks.fitted_to(tuned.model, parts.train))
    if given.members and tuned.status == KEPT:
        result = replace(result, members=given.members)
    elif given.members:
        logger.warning("The tuned model has no ensemble: use `fit --ensemble` for a new one")
    finish(work, result, file)
    warnings = warning.announced(checks.about_units(pair) or found)
    return Finetuning(result, method, tuned.status, before, after, warnings, time_unit)


def _about_change(before: Scores, after: Scores) -> Iterator[warning.Caution]:
    """A change counts if it is larger than its Monte Carlo error."""
    changes, old, new = [], before.dynamics, after.dynamics
    if old and new:
        error = np.hypot(old.d_stsp_se, new.d_stsp_se)
        if new.d_stsp - old.d_stsp > max(error, _SLIGHTLY * old.d_stsp):
            floor = f"(floor {new.d_stsp_floor:.3g})"
            changes.append(f"D_stsp rose from {old.d_stsp:.3g} to {new.d_stsp:.3g} {floor}")
        if STATUSES.index(new.status) < STATUSES.index(old.status):
            changes.append(f"the status went from {old.status} to {new.status}")
    first, last = (scores.evidence.log_evidence_per_step for scores in (before, after))
    error = np.hypot(before.evidence.standard_error, after.evidence.standard_error)
    if first - last > max(2 * error, _FEW_NATS):
        changes.append(f"the log evidence per step fell from {first:.4g} to {last:.4g}")
    if changes:
        yield warning.tuned_for_the_worse(changes)
