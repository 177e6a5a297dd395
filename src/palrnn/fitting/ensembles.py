"""The other members of an ensemble: the chosen model's fit, repeated on parts of the recording.

A refit that diverges, or whose evidence is clearly below the upper quartile of the others, is
replaced. Each costs about as much as one attempt of the search.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from threading import Event

import numpy as np
from threadpoolctl import threadpool_limits

from palrnn.analysis.intervals import basis_of
from palrnn.analysis.runs import inputs_for, run_orbit, starts_under
from palrnn.data.recording import Recording
from palrnn.data.time_scale import TimeScale
from palrnn.fitting.attempts import Attempt, Problem
from palrnn.fitting.evidence.ascent import Proceed
from palrnn.fitting.pulses.beats import find_beats
from palrnn.fitting.pulses.model import pulse_model
from palrnn.fitting.recipes import Recipe, train_recipe
from palrnn.fitting.resampling import resampled, resized
from palrnn.inference.autoregression import autoregression
from palrnn.inference.lane_evidence import lane_evidence
from palrnn.model.model import Model
from palrnn.model.rounded_gates import Factors
from palrnn.paper.stages import calibrate
from palrnn.settings.evidence_fit import EvidenceFitSettings
from palrnn.settings.finetuning import CalibrationSettings
from palrnn.settings.forecast_fit import ForecastFitSettings
from palrnn.support.arrays import Trials
from palrnn.support.progress import progress
from palrnn.support.seeds import derive_seed
from palrnn.support.threads import Abandoned, in_order

Member = Factors | Model

_WORK = 5.0
_SCORED_ROWS, _TRIAL_STEPS = 20_000, 20_000
_WORSE = 0.05  # Nats per value.
_WORSE_CRPS = 2.0


@dataclass(frozen=True)
class Refitter:
    """Repeats the fit that made `found`, on parts of `recording`."""

    problem: Problem
    found: Attempt[Model]
    recording: Recording
    seed: int
    calibration: CalibrationSettings | None

    def with_members(self, model: Model, wanted: int, most_tries: int) -> Model:
        """`model` is that of `found`."""
        model = replace(model, members=self._members(wanted, most_tries))
        basis = basis_of(model, self.recording, self.problem.judge.scale)
        return model.with_meta(ensemble=basis.model_dump())

    def _members(self, wanted: int, most_tries: int) -> tuple[Member, ...]:
        """Up to `wanted` refits that neither diverge nor predict clearly worse than the others."""
        scored: list[tuple[Member | None, float]] = []
        kept: list[Member] = []
        with threadpool_limits(1), progress("Fitting the ensemble", wanted) as advance:
            while count := min(wanted - len(kept), most_tries - len(scored)):
                numbers = range(len(scored), len(scored) + count)
                with in_order([partial(self._scored, n) for n in numbers], at_once=True) as results:
                    for result in results:
                        scored.append(result)
                        advance(int(len(scored) <= wanted))
                kept = successes(scored)[:wanted]
        return tuple(kept)

    def _scored(self, number: int, unwanted: Event) -> tuple[Member | None, float]:
        def proceed(_: float) -> bool:
            if unwanted.is_set():
                raise Abandoned
            return True

        part, seed = (
            resampled(self.recording.rows, number, self.seed),
            derive_seed("member", self.seed, number),
        )
        refits: dict[str, Callable[[], Member | None]] = {
            "evidence": partial(self._by_evidence, part, seed, number, proceed),
            "forecast": partial(self._by_forecast, part, seed, proceed),
            "linear": partial(autoregression, self.recording.with_rows(part)),
            "itf": partial(self._by_forcing, part, seed),
            "pulses": partial(self._by_pulses, part),
        }
        member = refits[self.found.candidate.method]() if part else None
        return member, score(member, self.recording, self.problem.judge.scale)

    def _by_evidence(
        self, part: Trials, seed: int, number: int, proceed: Proceed
    ) -> Factors | None:
        assert isinstance(self.found.settings, EvidenceFitSettings)
        settings = resized(self.found.settings, number, part[0].shape[1])
        factors, _ = self.problem.fitted(
            self.recording.with_rows(part), settings, seed, proceed, _WORK
        )
        steps = self.calibration.max_steps if self.calibration else 0
        return factors and self.problem.with_free_noise(factors, settings, steps)

    def _by_forecast(self, part: Trials, seed: int, proceed: Proceed) -> Factors | None:
        settings, own = self.found.settings, self.recording.with_rows(part)
        assert isinstance(settings, ForecastFitSettings)
        factors, crps = self.problem.fitted_to_forecast(own, settings, seed, proceed)
        return factors if crps < _WORSE_CRPS * self.found.candidate.loss else None

    def _by_forcing(self, part: Trials, seed: int) -> Model | None:
        assert isinstance(self.found.settings, Recipe)
        data, work = replace(self.problem.data, train=part), self.problem.own_workspace()
        run = train_recipe(data, self.found.settings, seed, work)
        if self.calibration:
            (run,) = calibrate(data, [run], self.calibration, work)
        return run.model

    def _by_pulses(self, part: Trials) -> Factors | None:
        beats = find_beats(part)
        return pulse_model(beats, self.problem.judge.scale.noise) if beats else None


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
