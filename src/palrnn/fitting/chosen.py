"""The result of any fit: the chosen model with its verdict, and the scores of each attempt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from palrnn.analysis import warning
from palrnn.analysis.quality import Verdict
from palrnn.data.recording import Recording
from palrnn.fitting.attempts import Problem
from palrnn.fitting.evidence.ascent import Proceed
from palrnn.fitting.sensor.counts import with_counts
from palrnn.model.model import Model
from palrnn.model.rounded_gates import Factors
from palrnn.paper.selection import Candidate

Member = Factors | Model
Refit = Callable[[Recording, int, int, Proceed], Member | None]
"""Repeats a fit on a part of the recording, given the member's number and its seed."""

# The share of the channels' variance that components may leave out, beyond white noise.
_MOST_LOST = 0.1


@dataclass(frozen=True, eq=False)
class Chosen:
    model: Model
    candidate: Candidate
    verdict: Verdict
    refit: Refit | None = None
    candidates: tuple[Candidate, ...] = ()


def concluded(best: Chosen, candidates: Sequence[Candidate], problem: Problem) -> Chosen:
    """A model of components becomes one of the channels."""
    data, scale = problem.data, problem.judge.scale

    def shifted(one: Candidate) -> Candidate:
        return replace(one, validation_evidence=one.validation_evidence + data.evidence_shift)

    model, verdict = data.lifted(best.model), best.verdict
    model = with_counts(model, data, bool(problem.sensor.counts))
    if scale.oversampling > 1:  # So that runs without data are long enough too.
        model = model.with_meta(oversampling=scale.oversampling)
    if data.readout and data.readout.lost > _MOST_LOST:
        verdict = verdict.noting(warning.lost_variance(data.readout.lost)).doubted()
    own = replace(shifted(best.candidate), quality=verdict.quality)
    listed = tuple(own if one is best.candidate else shifted(one) for one in candidates)
    return replace(best, model=model, candidate=own, verdict=verdict, candidates=listed)
