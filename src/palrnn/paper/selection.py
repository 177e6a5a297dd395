"""Choosing among the runs of a fit, on validation data."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from palrnn.analysis.scores import DynamicsScores, score_against_data
from palrnn.data.recording import Recording
from palrnn.model.model import Model
from palrnn.paper.budget import affordable_runs
from palrnn.paper.data_evidence import held_out_evidence
from palrnn.paper.stages import NOT_CALIBRATED, Fitted
from palrnn.support.errors import InputError
from palrnn.support.progress import progress

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Candidate:
    """One run of a fit, with its scores on the validation part.

    Attributes:
        tau: The forcing interval. For the evidence fit, the one that suits the data.
        seed: The seed of the initial weights and of the windows.
        status: `trained`, `diverged`, or `not calibrated` if the noise could not be fitted.
        loss: The last training loss, in standardised units. For the evidence fit, the mean squared
            error of the filter's predictions, and for the forecast fit the held-out CRPS.
        validation_evidence: The log evidence per step.
        d_stsp: The state-space divergence of noisy free runs. A search measures it and `d_h`
            against the whole recording, as its judge does.
        d_h: The distance between their power spectra and the data's.
        dynamics: What the noise-free model does in the long run, such as `chaotic`.
        method: `evidence`, `forecast`, `linear` or `itf`.
        quality: `good`, `doubtful` or `poor`, if its free runs were judged.
    """

    tau: int
    seed: int
    status: str
    loss: float = math.nan
    validation_evidence: float = math.nan
    d_stsp: float = math.nan
    d_h: float = math.nan
    dynamics: str | None = None
    method: str = "itf"
    quality: str | None = None


def held_out_dynamics(
    model: Model, held_out: Recording, dt: float | None, seed: int
) -> DynamicsScores | None:
    """The scores of `evaluate`, or None where the held-out part is too short to have any."""
    try:
        return score_against_data(
            model, held_out, affordable_runs(model, held_out), dt=dt, seed=seed
        )
    except InputError as error:
        logger.warning("No scores of the dynamics on the validation part: %s", error)
        return None


def score_candidates(runs: Sequence[Fitted], held_out: Recording) -> list[Candidate]:
    candidates = []
    with progress("Scoring on validation data", len(runs)) as advance:
        for run in runs:
            candidate = Candidate(run.tau, run.seed, "diverged")
            if model := run.model:
                evidence = held_out_evidence(model, held_out.rows, run.seed)
                status = run.status if run.status == NOT_CALIBRATED else "trained"
                scores = model.metadata.loss, evidence.log_evidence_per_step
                candidate = Candidate(run.tau, run.seed, status, *scores)
                if found := held_out_dynamics(model, held_out, None, run.seed):
                    candidate = replace(
                        candidate, d_stsp=found.d_stsp, d_h=found.d_h, dynamics=found.status
                    )
            candidates.append(candidate)
            advance(1)
    return candidates


def choose(candidates: Sequence[Candidate], select: str) -> Candidate:
    """By the sum of ranks in D_stsp and D_H with ties to the evidence, or by evidence alone."""
    trained = [candidate for candidate in candidates if candidate.status == "trained"]
    trained = trained or [candidate for candidate in candidates if candidate.status != "diverged"]
    bounded = [candidate for candidate in trained if candidate.dynamics != "diverged"] or trained

    def badness(one: Candidate) -> tuple[int, float]:
        ahead = sum((other.d_stsp < one.d_stsp) + (other.d_h < one.d_h) for other in bounded)
        evidence = np.nan_to_num(one.validation_evidence, nan=-np.inf)
        return ahead if select == "dynamics" else 0, -float(evidence)

    return min(bounded, key=badness)
