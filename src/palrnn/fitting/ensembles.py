"""The other members of an ensemble: the chosen model's fit, repeated on parts of the recording.

A refit that diverges, or whose evidence is clearly below the upper quartile of the others, is
replaced. Each costs about as much as one attempt of the search.
"""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from threading import Event

import numpy as np
from threadpoolctl import threadpool_limits

from palrnn.analysis.intervals import basis_of
from palrnn.analysis.runs import inputs_for, run_orbit, starts_under
from palrnn.data.recording import Recording
from palrnn.data.time_scale import TimeScale
from palrnn.fitting.chosen import Member, Refit
from palrnn.fitting.resampling import resampled
from palrnn.inference.lane_evidence import lane_evidence
from palrnn.model.model import Model
from palrnn.model.rounded_gates import Factors
from palrnn.support.progress import progress
from palrnn.support.seeds import derive_seed
from palrnn.support.threads import Abandoned, in_order

_SCORED_ROWS, _TRIAL_STEPS = 20_000, 20_000
_WORSE = 0.05  # Nats per value.


@dataclass(frozen=True)
class Refitter:
    """Repeats a fit on parts of `recording`, and drops those that last beyond the `deadline`."""

    refit: Refit
    recording: Recording
    scale: TimeScale
    seed: int
    deadline: float = math.inf

    def with_members(self, model: Model, wanted: int, most_tries: int) -> tuple[Model, int]:
        """With up to `wanted` refits as its members, and the number of those that were lost."""
        scored: list[tuple[Member | None, float]] = []
        kept: list[Member] = []
        with threadpool_limits(1), progress("Fitting the ensemble", wanted) as advance:
            while (count := min(wanted - len(kept), most_tries - len(scored))) > 0:
                numbers = range(len(scored), len(scored) + count)
                jobs = [partial(self._scored, n) for n in numbers]
                with suppress(Abandoned), in_order(jobs) as results:
                    for result in results:
                        scored.append(result)
                        advance(int(len(scored) <= wanted))
                kept = successes(scored)
                if self.is_late:
                    break
        model = replace(model, members=tuple(kept[:wanted]))
        basis = basis_of(model, self.recording, self.scale)
        return model.with_meta(ensemble=basis.model_dump(), averaged=False), len(scored) - len(kept)

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def _scored(self, number: int, unwanted: Event) -> tuple[Member | None, float]:
        def proceed(_: float) -> bool:
            if unwanted.is_set() or self.is_late:
                raise Abandoned
            return True

        proceed(0)
        part = self.recording.with_rows(resampled(self.recording.rows, number, self.seed))
        seed = derive_seed("member", self.seed, number)
        member = self.refit(part, number, seed, proceed) if part.rows else None
        return member, score(member, self.recording, self.scale)


def score(member: Member | None, recording: Recording, scale: TimeScale) -> float:
    """The usual log evidence per value, or −inf for a member that diverges.

    The median passes over windows in which the filter has yet to find hidden states. Teacher-forced
    models have no quick filter, and those of the forecast fit are held to their CRPS: these
    all count as equal.
    """
    if member is None:
        return -np.inf
    steps, start = scale.rows(_TRIAL_STEPS), starts_under(member, recording, 1, 0)[0]
    if run_orbit(member, start, steps, inputs=inputs_for(recording, 0, steps)).diverged:
        return -np.inf
    if not isinstance(member, Factors) or member.encoder:
        return 0.0
    windows = recording.with_rows(recording.windows(_SCORED_ROWS, scale))
    counts = [max(1, np.isfinite(values).sum()) for values in windows.values]
    return float(np.median(lane_evidence(member, windows.rows) / counts))


def successes(scored: list[tuple[Member | None, float]]) -> list[Member]:
    """A fit that stuck in a poor optimum says nothing about what the data leave open."""
    finite = [(member, value) for member, value in scored if member and np.isfinite(value)]
    if not finite:
        return []
    least = np.quantile([value for _, value in finite], 0.75) - _WORSE
    return [member for member, value in finite if value >= least]
