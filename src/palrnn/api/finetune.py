"""`palrnn.finetune`: raising a model's evidence, with its scores before and after."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from palrnn.analysis import checks, warning
from palrnn.analysis.exponents import STATUSES
from palrnn.api.alignment import read_for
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
from palrnn.cache import Workspace
from palrnn.data.inputs import with_inputs
from palrnn.data.pairing import Pairing, prepare_for_model
from palrnn.data.preparation import Prepared
from palrnn.fitting.evidence.finetune import tune_factors
from palrnn.inference.levelling import without_baseline
from palrnn.model.model import Model
from palrnn.paper import stages
from palrnn.paper.data_evidence import held_out_evidence
from palrnn.paper.finetuning.result import KEPT
from palrnn.paper.selection import held_out_dynamics
from palrnn.results.evidence import DataEvidence
from palrnn.results.finetuning import Finetuning, Scores
from palrnn.settings.base import Settings
from palrnn.settings.data import PrepareSettings
from palrnn.settings.methods import METHODS
from palrnn.support.errors import InputError
from palrnn.support.provenance import versions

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
        device: `auto`, `cpu` or `cuda`. Only teacher forcing uses a GPU, so this runs on the CPU.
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
        validation = model.metadata.validation
    parts = prepare_for_model(
        series, model, checked(PrepareSettings, validation=validation).validation
    )
    pair, given, held_out = Pairing.of(model, series), model, parts.recording(parts.validation)
    model = replace(model.reduced(), members=()) if model.members else model.reduced()

    def scores(scored: Model) -> Scores:
        rows, shift, judged = parts.validation, parts.evidence_shift, scored
        if parts.counts:
            rows = with_inputs(list(map(given.to_model_units, parts.counts[1])), held_out.inputs)
            judged = replace(parts.lifted(scored), count_dispersion=given.count_dispersion)
            shift = 0.0  # A probability has no units.
        evidence = held_out_evidence(judged, rows, seed)
        per_step = evidence.log_evidence_per_step + shift
        evidence = DataEvidence(**vars(replace(evidence, log_evidence_per_step=per_step)))
        return Scores(
            evidence, held_out_dynamics(scored, without_baseline(scored, held_out), pair.dt, seed)
        )

    tuned = _tuned(model, parts, method, settings, seed, work)
    assert tuned.model
    before = scores(model)
    after = before if model.factors and tuned.status == KEPT else scores(tuned.model)
    found = [*_about_change(before, after), *checks.about_data(pair, held_out)]
    if after.dynamics:
        found += checks.about_floors(after.dynamics, held_out.values, "validation part")
    result = parts.lifted(checks.fitted_to(tuned.model, parts.recording(parts.train)))
    result = replace(result, count_dispersion=given.count_dispersion)
    if tuned.status != KEPT:  # These were set for the model as it was, on other rows.
        stale = ("averaged", "band_factors", "extremes")
        result = replace(result, meta={k: v for k, v in result.meta.items() if k not in stale})
    if given.members and tuned.status == KEPT:
        result = replace(result, members=given.members)
    elif given.has_refits:
        logger.warning("The tuned model has no ensemble: use `fit --ensemble` for a new one")
    finish(work, result, file)
    warnings = warning.announced(checks.about_units(pair) or found)
    return Finetuning(result, method, tuned.status, before, after, warnings, pair.time_unit)


def _tuned(
    model: Model, data: Prepared, method: str, settings: Settings, seed: int, work: Workspace
) -> stages.Fitted:
    if not model.factors:
        # Only a model without noise of its own needs its forcing interval here.
        tau = forcing_interval(model) if model.metadata.noise == "placeholder" else 0
        return stages.finetune(
            data, stages.Fitted(tau, seed, "given", model), method, settings, work
        )
    # This takes seconds, so nothing is kept for resuming.
    tuned = tune_factors(model, data, method, getattr(settings, METHODS[method].steps), seed)
    record = {"method": method, "status": tuned.status, "seed": seed, "settings": tuned.settings}
    model = tuned.model.with_meta(finetuning=record, versions=versions())
    return stages.Fitted(0, seed, tuned.status, model)


def _about_change(before: Scores, after: Scores) -> Iterator[warning.ResultWarning]:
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
