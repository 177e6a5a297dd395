"""The last resort for a train of pulses: a model of its mean beat, if no other model beats."""

import math

import numpy as np

from palrnn.analysis import warning
from palrnn.analysis.quality import Verdict
from palrnn.analysis.runs import core_rollout
from palrnn.data.time_scale import first_rows
from palrnn.fitting.attempts import Problem, scored
from palrnn.fitting.pulses.beats import Beats, find_beats
from palrnn.fitting.pulses.model import pulse_model
from palrnn.model.model import Model, as_model
from palrnn.paper.held_out import held_out_evidence
from palrnn.paper.selection import Candidate
from palrnn.support.provenance import versions

NOTE = (
    "The model repeats the recording's mean beat, since no fitted model kept its rhythm. Noise "
    "alone varies the intervals, and odd beats are left out. Its exponents say nothing of chaos, "
    "and a linear model may predict the next steps better."
)
_MOST_CHANNELS, _MOST_ROWS = 4, 200_000
_ALIKE, _MOST_JITTER, _SAME_RATE = 0.7, 0.25, 0.1
_BEATS_IN_A_RUN = 60


def pulse_train(problem: Problem) -> Beats | None:
    """The recording's beats, if they are sharp, alike and fairly regular."""
    judge = problem.judge
    if judge.inputs or judge.channels > _MOST_CHANNELS or judge.scale.is_map:
        return None
    beats = find_beats(first_rows(judge.train, _MOST_ROWS))
    if beats and beats.saving > 0 and beats.jitter < _MOST_JITTER and _alike(beats, beats):
        return beats
    return None


def keeps_the_beat(model: Model, beats: Beats, seed: int) -> bool:
    run = core_rollout(model, round(_BEATS_IN_A_RUN * beats.period), seed)
    if not (np.isfinite(run).all() and (own := beats.detector.beats([run]))):
        return False
    return abs(own.mean_interval / beats.mean_interval - 1) < _SAME_RATE and _alike(beats, own)


def _alike(beats: Beats, other: Beats) -> bool:
    return bool(np.median(beats.likeness(other.shape)) > _ALIKE)


def warnings(verdict: Verdict) -> tuple[str, ...]:
    """A cycle without noise is bound to miss places, and another seed would not mend that."""
    obvious = warning.misses_places(0, False).headline
    return NOTE, *(text for text in verdict.warnings if not text.startswith(obvious))


def by_pulses(problem: Problem, beats: Beats, seed: int) -> tuple[Model, Candidate, Verdict]:
    judge = problem.judge
    model = problem.data.stamp(as_model(pulse_model(beats, judge.scale.noise))).with_meta(
        tau=problem.tau, seed=seed, noise="baseline", beat=beats.mean_interval, versions=versions()
    )
    evidence = held_out_evidence(model, judge.validation, seed, "cpu").log_evidence_per_step
    verdict = judge.judge(model, evidence, seed)
    candidate = Candidate(problem.tau, seed, "trained", math.nan, evidence, method="pulses")
    return model, scored(candidate, verdict), verdict
