"""Guarded fine-tuning: climb the evidence, and keep the best checkpoint whose dynamics hold.

Evidence over short windows cannot see whether an orbit falls into a fixed point after 10,000
steps, so long rollouts have a veto. Nothing but noisy training and validation data is used.

The hidden units' Q falls over the first part of the steps, and later checkpoints are preferred.
Without that, the noise-free model of Lorenz-63 ran 4 to 6% too fast. The guard can still miss a
loss of chaos that only other starts reveal.
"""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from palrnn.analysis.exponents import (
    CHAOTIC_GROWTH,
    STATUSES,
    core_statuses,
    stretches,
    worst_status,
)
from palrnn.analysis.runs import Orbit, draw_starts, run_orbit
from palrnn.data.recording import Recording
from palrnn.data.windows import Windows
from palrnn.model.model import Model
from palrnn.paper.evidence import moment_evidence
from palrnn.paper.finetuning.ascent import Ascent, annealing_steps, unpack
from palrnn.paper.finetuning.result import KEPT, Finetuned, finetuning_stem
from palrnn.settings.finetuning import GuardedSettings
from palrnn.support.arrays import Trials
from palrnn.support.checkpoint import NO_CHECKPOINTS, Checkpoint, Checkpoints
from palrnn.support.progress import progress
from palrnn.support.seeds import derive_seed, generator

logger = logging.getLogger(__name__)


def guarded_finetune(
    model: Model,
    train: Trials,
    validation: Trials,
    settings: GuardedSettings,
    *,
    seed: int,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
) -> Finetuned:
    """Fine-tune a calibrated model. The status is `tuned`, or `kept the start`.

    The trace gives the core's status at each checkpoint that the guard had to examine.
    """
    stem = finetuning_stem(model, [*train, *validation], settings, seed)
    source = Windows(train, settings.window)
    if model.n_inputs:  # Its fixed points move with the inputs.
        settings = settings.model_copy(update={"trap_penalty": 0.0})
    if settings.trap_penalty and not _looks_chaotic(model, train, settings, seed):
        # Then a stable fixed point may be what the data show.
        logger.info("The model is not chaotic under its noise, so the trap penalty is off")
        settings = settings.model_copy(update={"trap_penalty": 0.0})
    candidates = {0: model} | climb(
        model, source, settings, seed, checkpoints.open("guarded", stem)
    )
    held_out = Windows(validation, settings.window).tile(settings.validation_windows)
    evidence = {step: moment_evidence(found, held_out) for step, found in candidates.items()}
    chosen, statuses = choose(candidates, evidence, train, settings, seed)
    if chosen == 0:
        logger.warning(
            "No checkpoint gained evidence and kept the dynamics: the model is unchanged"
        )
    trace: list[dict[str, Any]] = [
        {
            "step": step,
            "validation_evidence": value,
            "status": statuses.get(step),
            "chosen": step == chosen,
        }
        for step, value in evidence.items()
    ]
    status = "tuned" if chosen else KEPT
    return Finetuned(candidates[chosen], status, trace, settings.model_dump())


def climb(
    model: Model, source: Windows, settings: GuardedSettings, seed: int, checkpoint: Checkpoint
) -> dict[int, Model]:
    """The averaged model at each checkpoint, by step."""
    # The core has sharp gates, so the less they are blurred, the more the fit is about the core.
    model = replace(model, gate_noise=min(model.gate_noise, settings.gate_noise or np.inf))
    # Denser at the start, where the model changes fastest.
    shares = (np.arange(1, settings.checkpoints + 1) / settings.checkpoints) ** 2
    marks = np.unique(np.ceil(settings.steps * shares).astype(int)).tolist()
    ascent = Ascent.start(model)
    kept = np.empty((0, len(ascent.position)))
    if saved := checkpoint.saved:
        ascent, kept = Ascent.from_arrays(saved), saved["kept"]
    with (
        checkpoint.keeping() as keep,
        progress("Fine-tuning", settings.steps, ascent.step) as advance,
    ):
        while ascent.step < settings.steps:
            windows = source.draw(settings.windows, generator("guarded", seed, ascent.step))
            ascent = ascent.advanced(model, windows, settings)
            if ascent.step in marks:
                kept = np.vstack([kept, ascent.average])
            keep(ascent.to_arrays() | {"kept": kept})
            advance(1)
    return {step: unpack(model, vector) for step, vector in zip(marks, kept, strict=True)}


def choose(
    candidates: dict[int, Model],
    evidence: dict[int, float],
    train: Trials,
    settings: GuardedSettings,
    seed: int,
) -> tuple[int, dict[int, str]]:
    """The step with the most evidence whose status is no worse than step 0's; the statuses seen.

    Steps at which the hidden units are still noisy come last, whatever their evidence.
    """
    better = [s for s in candidates if np.isfinite(evidence[s]) and not evidence[s] <= evidence[0]]
    quiet_from = annealing_steps(settings) if settings.hidden_noise else 0
    ranked = sorted(better, key=lambda step: (step < quiet_from, -evidence[step]))
    if not settings.guard:
        return [*ranked, 0][0], {}
    first_status, first_bounded = _long_run(candidates[0], train, settings, seed)
    statuses = {0: first_status}
    with progress("Checking long rollouts", len(ranked)) as advance:
        for step in ranked:
            status, bounded = _long_run(candidates[step], train, settings, seed)
            statuses[step] = status if bounded >= first_bounded else "diverged"
            if STATUSES.index(statuses[step]) >= STATUSES.index(first_status):
                return step, statuses
            advance(1)
    return 0, statuses


def _looks_chaotic(model: Model, train: Trials, settings: GuardedSettings, seed: int) -> bool:
    """Whether nearby orbits part under the model's noise, which keeps them out of traps."""
    stream = derive_seed("chaos", seed)
    start = draw_starts(model, 1, stream, Recording(train, model.n_inputs))[0]
    orbit = run_orbit(model, start, settings.rollout, "stochastic", stream)
    finite = np.isfinite(orbit.values[:, 0])
    bounded = Orbit(orbit.values[finite], orbit.regions[finite])
    return bool(finite.any() and stretches(model, bounded, 1).sum() > CHAOTIC_GROWTH)


def _long_run(
    model: Model, train: Trials, settings: GuardedSettings, seed: int
) -> tuple[str, bool]:
    """The core's status, and whether a stochastic rollout stays bounded."""
    stream = derive_seed("guard", seed)
    recording = Recording(train, model.n_inputs)
    starts = draw_starts(model, settings.starts, stream, recording)
    inputs = recording.driving(settings.rollout)
    noisy = run_orbit(model, starts[0], settings.rollout, "stochastic", stream, inputs)
    return worst_status(core_statuses(model, starts, settings.rollout, inputs)), not noisy.diverged
