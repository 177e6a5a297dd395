"""The last resort for a train of pulses: a model of its mean beat, if no other model beats."""

import math
from dataclasses import replace

import numpy as np

from palrnn.analysis import warning
from palrnn.analysis.runs import free_values
from palrnn.analysis.warning import WarningKind
from palrnn.fitting.attempts import Attempt, Problem, scored
from palrnn.fitting.pulses.beats import Beats, find_beats
from palrnn.fitting.pulses.model import pulse_model
from palrnn.model.model import Model, as_model
from palrnn.paper.selection import Candidate
from palrnn.support.provenance import versions

_MOST_CHANNELS, _MOST_ROWS = 4, 200_000
_ALIKE, _MOST_JITTER, _SAME_RATE = 0.7, 0.25, 0.1
_BEATS_IN_A_RUN = 60


def pulse_train(problem: Problem) -> Beats | None:
    """The recording's beats, if they are sharp, alike and fairly regular."""
    judge = problem.judge
    if judge.train.n_inputs or judge.train.n_channels > _MOST_CHANNELS or judge.scale.is_map:
        return None
    beats = find_beats(judge.train.first(_MOST_ROWS).values)
    if beats and beats.saving > 0 and beats.jitter < _MOST_JITTER and _alike(beats, beats):
        return beats
    return None


def keeps_the_beat(model: Model, beats: Beats, seed: int) -> bool:
    run = free_values(model, round(_BEATS_IN_A_RUN * beats.period), seed)
    if not (np.isfinite(run).all() and (own := beats.detector.beats([run]))):
        return False
    return abs(own.mean_interval / beats.mean_interval - 1) < _SAME_RATE and _alike(beats, own)


def _alike(beats: Beats, other: Beats) -> bool:
    return bool(np.median(beats.likeness(other.shape)) > _ALIKE)


def mean_beat(problem: Problem, best: Attempt[Model] | None, seed: int) -> Attempt[Model] | None:
    """None if the `best` fitted model will do, or if the recording is no train of pulses."""
    if (best and best.verdict.is_sound) or not (beats := pulse_train(problem)):
        return None
    if best and keeps_the_beat(best.model, beats, seed):
        return None
    judge = problem.judge
    model = problem.data.stamp(as_model(pulse_model(beats, judge.scale.noise))).with_meta(
        tau=problem.tau, seed=seed, noise="baseline", beat=beats.mean_interval, versions=versions()
    )
    verdict = judge.judge(model, seed)
    # A cycle without noise is bound to miss places, and another seed would not mend that.
    kept = (one for one in verdict.warnings if one.kind != WarningKind.MISSES_PLACES)
    verdict = replace(verdict, warnings=(warning.mean_beat(), *kept))
    evidence = verdict.findings.evidence + problem.evidence_shift
    candidate = Candidate(problem.tau, seed, "trained", math.nan, evidence, method="pulses")
    return Attempt(model, scored(candidate, verdict), verdict)
