"""Choosing among the runs of a fit, on validation data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from palrnn.api.measuring import held_out_dynamics, held_out_evidence
from palrnn.data.preparation import Prepared
from palrnn.models.model import Model
from palrnn.support.progress import progress
from palrnn.training.itf import Run


@dataclass(frozen=True)
class Candidate:
    """One run and its validation scores. Dynamics are scored only if there is a choice to make."""

    tau: int
    seed: int
    status: str
    loss: float = math.nan
    validation_evidence: float = math.nan
    d_stsp: float = math.nan
    d_h: float = math.nan
    dynamics: str | None = None


def score_candidates(
    runs: list[Run], models: dict[Run, Model], prepared: Prepared, device: str
) -> tuple[Candidate, ...]:
    candidates = {run: Candidate(run.tau, run.seed, "diverged") for run in runs}
    held_out = prepared.validation
    with progress("Scoring on validation data", len(models)) as advance:
        for run, model in models.items():
            evidence = held_out_evidence(model, held_out, run.seed, device).log_evidence_per_step
            candidate = Candidate(run.tau, run.seed, "trained", model.meta["loss"], evidence)
            if len(models) > 1 and (found := held_out_dynamics(model, held_out, None, run.seed)):
                candidate = replace(
                    candidate, d_stsp=found.d_stsp, d_h=found.d_h, dynamics=found.status
                )
            candidates[run] = candidate
            advance(1)
    return tuple(candidates.values())


def choose(candidates: Sequence[Candidate], select: str) -> Candidate:
    """By the sum of ranks in D_stsp and D_H with ties to the evidence, or by evidence alone."""
    trained = [candidate for candidate in candidates if candidate.status == "trained"]
    bounded = [candidate for candidate in trained if candidate.dynamics != "diverged"] or trained

    def badness(one: Candidate) -> tuple[int, float]:
        ahead = sum((other.d_stsp < one.d_stsp) + (other.d_h < one.d_h) for other in bounded)
        evidence = np.nan_to_num(one.validation_evidence, nan=-np.inf)
        return ahead if select == "dynamics" else 0, -float(evidence)

    return min(bounded, key=badness)
