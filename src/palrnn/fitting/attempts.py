"""One attempt of the search, by any method, with its held-out score and its verdict.

The score is the logarithm of the held-out CRPS, plus what the judge holds against the free runs,
plus a little for the model's size. It belongs to the attempt alone, so more attempts never lead to
a worse choice.
"""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from palrnn.analysis.judge import Judge
from palrnn.analysis.quality import Verdict
from palrnn.cache import Workspace
from palrnn.data.column_order import ColumnOrder
from palrnn.data.preparation import Prepared
from palrnn.data.recording import Recording
from palrnn.data.time_scale import TimeScale
from palrnn.fitting.evidence.ascent import Proceed
from palrnn.fitting.evidence.attempt import fit_evidence
from palrnn.fitting.evidence.finish import with_typical_start
from palrnn.fitting.evidence.noise import NoiseLimits, fit_noise, is_noisy
from palrnn.fitting.forecast.attempt import fit_forecast
from palrnn.fitting.linear import fit_linear
from palrnn.fitting.sensor.clues import Clues
from palrnn.fitting.sensor.colour import filter_stride, spaced
from palrnn.inference.held_out import Runs
from palrnn.inference.lane_evidence import filter_in_lanes
from palrnn.inference.process_noise import with_room_for_error
from palrnn.model.rounded_gates import Factors
from palrnn.paper.selection import Candidate
from palrnn.settings.evidence_fit import EvidenceFitSettings
from palrnn.settings.forecast_fit import ForecastFitSettings
from palrnn.settings.sensor import NO_PARTS, SensorChoice, SensorParts
from palrnn.support.arrays import Trials
from palrnn.support.migrations import finished_attempts

logger = logging.getLogger(__name__)
# In units that take a core about a second. They grow in proportion beyond so many rows.
_WORK, _LONG_WORK, _USUAL_ROWS = 10.0, 60.0, 50_000
_FEW_ROWS = 8_000
_FOR_FREE_RUNS, _FOR_EACH_STATE, _FOR_GATES, _FOR_SPARE_STATE = 0.3, 0.01, 0.1, 1.0
_FOR_EACH_PART, _FOR_IDLE_COLOUR, _IDLE = 0.04, 0.3, 1.1
# Sums of white errors over a correlation time have this much more variance at most.
_WHITE = 1.5


@dataclass(frozen=True)
class Task:
    """What to fit: without `settings` the linear model. A `start` is continued.

    An evidence fit ends after a fixed amount of work, which is larger if it `may_take_long`.
    Its sensor has these `parts`.
    """

    settings: EvidenceFitSettings | ForecastFitSettings | None
    start: Factors | None = None
    may_take_long: bool = False
    parts: SensorParts = NO_PARTS

    @property
    def method(self) -> str:
        if self.settings is None:
            return "linear"
        return "evidence" if isinstance(self.settings, EvidenceFitSettings) else "forecast"


@dataclass(frozen=True, eq=False)
class Attempt:
    """A fitted model. It has no `verdict` if its forecasts alone rule it out.

    `cost` is the part of the `score` that concerns forecasts: their log CRPS, and the model's size.
    An evidence fit `has_white_errors` if its filter leaves nothing to predict, and it
    `is_deterministic` if it needs little process noise for that. `wanted` are the parts that its
    sensor has, and any more that seem to be missing.
    """

    task: Task
    factors: Factors
    runs: Runs
    crps: float
    cost: float
    score: float
    verdict: Verdict | None
    has_white_errors: bool
    is_deterministic: bool
    wanted: SensorParts = NO_PARTS

    @property
    def is_sound(self) -> bool:
        return bool(self.verdict and self.verdict.is_sound)


@dataclass(frozen=True, eq=False)
class Problem:
    """A prepared recording with its judge. The noise gets at most `noise_steps` of its own."""

    data: Prepared
    work: Workspace = field(default_factory=Workspace)
    noise_steps: int = 200
    sensor: SensorChoice = field(default_factory=SensorChoice)

    @cached_property
    def clues(self) -> Clues:
        return Clues(self.judge.train, self.sensor)

    @cached_property
    def judge(self) -> Judge:
        return Judge.of(self.data)

    @property
    def tau(self) -> int:
        """The forcing interval for those analyses that force a model."""
        scale = self.judge.scale
        return 1 if scale.is_map else max(1, round(min(scale.period / 6, scale.correlation_time)))

    def own_workspace(self) -> Workspace:
        """For one thread, which must not clear the checkpoints of another."""
        return replace(self.work, checkpoints=replace(self.work.checkpoints, opened=[]))

    def fitted(
        self,
        task: Task,
        recording: Recording,
        seed: int,
        proceed: Proceed,
        budget: float = math.inf,
    ) -> Factors | None:
        """With its noise, or None if the fit fails. `budget` tells a fit that it may have cut."""
        settings, scorer = task.settings, self.judge.scorer
        if settings is None:
            return fit_linear(recording, scorer)
        spent, most_work = [0.0], _LONG_WORK if task.may_take_long else _WORK
        most_work *= max(1, recording.length / _USUAL_ROWS)

        def metered(work: float) -> bool:
            spent[0] += work
            return proceed(work) and spent[0] < most_work

        def fit(*_: Any) -> list[dict[str, Any] | None]:
            if isinstance(settings, ForecastFitSettings):
                found = fit_forecast(
                    recording, scorer, settings, seed, proceed, task.start, task.parts
                )
            else:
                own: dict[str, Any] = {
                    "scale": self.judge.scale,
                    "start": task.start,
                    "parts": task.parts,
                }
                found = fit_evidence(recording, settings, seed, proceed=metered, **own)
                found = found and self.with_free_noise(found, settings)
            return [found.stored() if found else None]

        data = recording.rows, self.data.validation, task.start and task.start.theta
        case = seed, most_work, budget, self.noise_steps, *[task.parts] * bool(task.parts)
        (entry,) = self.own_workspace().compute(f"{task.method}-fit", settings, data, [case], fit)
        return _factors(entry.result, recording.n_inputs) if entry.result else None

    def stored_attempts(self, order: ColumnOrder, seed: int) -> Iterator[Attempt]:
        """Those that an earlier release left among the checkpoints, if they suit these data."""
        N, K = self.judge.train.n_channels, self.judge.train.n_inputs
        for path, stored in finished_attempts(self.work.folder) if self.work.folder else ():
            hidden = len(stored["Q"]) - N
            if (len(stored["R"]), np.shape(stored["U"])[-1]) != (N, N + hidden + K):
                continue
            factors = order.inverse.restored(_factors(stored, K))
            settings = EvidenceFitSettings(gates=factors.n_gates, hidden=hidden)
            factors = self.with_free_noise(factors, settings)
            attempt = self.attempt(Task(settings), factors, seed, math.inf)
            if attempt.verdict and attempt.verdict.quality != "poor":
                logger.info("Resuming from the checkpoint %s", path)
                self.work.files.append(path)
                yield attempt

    def attempt(self, task: Task, factors: Factors, seed: int, to_beat: float) -> Attempt:
        scorer, by_evidence = self.judge.scorer, task.method == "evidence"
        windows, scale = self.judge.train.windows(_FEW_ROWS), self.judge.scale
        tracking = with_room_for_error(factors, windows) if by_evidence else factors
        runs = scorer.forecasts(tracking)
        crps = max(float(scorer.crps(runs).mean()), 1e-12)
        cost = math.log(crps) + _for_size(factors, scorer.origins.independent)
        cost += _for_sensor(factors, task.parts)
        score, verdict = cost, None
        if score < to_beat:
            verdict = self.judge.judge(factors, seed, forecasts=runs)
            # Drift makes any recording look Gaussian, as if it had no attractor to miss.
            ignores_drift = (
                verdict.findings.is_linear and self.clues.surely_drifts and not task.parts.drift
            )
            score += _FOR_FREE_RUNS * max(verdict.mismatch, ignores_drift)
        found = Attempt(task, factors, runs, crps, cost, score, verdict, False, False, task.parts)
        if not by_evidence:
            return replace(found, wanted=self.clues.wanted(task.parts, [], False))
        if task.parts.colour:  # Behind a filter, close rows show only flaws of the noise's model.
            train = self.judge.train
            windows = spaced(train, filter_stride(train)).windows(_FEW_ROWS, train.scale)
        errors = [
            np.nan_to_num(one.innovations / np.sqrt(one.innovation_variances))[
                len(one.means) // 8 :
            ]
            for one in filter_in_lanes(tracking, windows)
        ]
        is_white = _are_white(errors, scale)
        # A sensor's parts can take up all that wrong dynamics miss, and leave white errors too.
        is_masked = bool(task.parts and verdict and verdict.long_runs == "poor")
        is_deterministic = is_white and not (is_noisy(factors, scale) or is_masked)
        wanted = self.clues.wanted(task.parts, errors, is_deterministic)
        return replace(
            found, has_white_errors=is_white, is_deterministic=is_deterministic, wanted=wanted
        )

    def candidate(self, task: Task, attempt: Attempt | None, seed: int) -> Candidate:
        if not attempt:
            return Candidate(self.tau, seed, "diverged", method=task.method)
        found = Candidate(self.tau, seed, "trained", attempt.crps, method=task.method)
        if not (verdict := attempt.verdict):
            return found
        evidence = verdict.findings.evidence + self.evidence_shift
        return scored(replace(found, validation_evidence=evidence), verdict)

    @cached_property
    def evidence_shift(self) -> float:
        """From the units of the fit to those of the data."""
        held_out = np.concatenate(self.data.recording(self.data.validation).values)
        return -float(np.isfinite(held_out).mean(axis=0) @ np.log(self.data.scale))

    def with_free_noise(self, factors: Factors, settings: EvidenceFitSettings) -> Factors:
        """With its noise freed from the limits of the fit, and a first state on the attractor."""
        is_clean = (settings.least_noise >= factors.noise_variance).any()
        if settings.most_drift or settings.hidden or is_clean:
            # On short windows, since the filter has to find hidden states without anchors.
            windows = self.judge.train.windows(_FEW_ROWS)
            factors = fit_noise(factors, windows, self.noise_steps, NoiseLimits(least_Q=factors.Q))
        return with_typical_start(factors)


def _are_white(errors: Trials, scale: TimeScale) -> bool:
    block, ratios = max(2, round(scale.correlation_time)), []
    for own in errors:
        sums = np.add.reduceat(own, np.arange(0, len(own), block))
        ratios.append(np.sum(sums**2) / max(np.sum(own**2), 1e-300))
    return bool(np.median(ratios) < _WHITE)


def _for_size(factors: Factors, forecasts: float) -> float:
    """On few independent `forecasts`, the best of several larger models wins by chance.

    The states of an evidence fit count more, since people read them as the system's.
    """
    if not factors.n_gates:
        return 0.0
    spare = 0 if factors.encoder else max(0, factors.n_states - max(factors.n_channels, 3))
    by_chance = _FOR_GATES / math.sqrt(forecasts) + _FOR_SPARE_STATE * spare / forecasts
    return by_chance + _FOR_EACH_STATE * factors.n_states


def _for_sensor(factors: Factors, parts: SensorParts) -> float:
    """Coloured noise of no size costs a fit nothing, and so would often win by chance."""
    is_idle = parts.colour and (factors.noise_variance < _IDLE * factors.R).all()
    return _FOR_EACH_PART * len(parts) + _FOR_IDLE_COLOUR * bool(is_idle)


def _factors(stored: dict[str, Any], inputs: int) -> Factors:
    """From JSON, in which the weights of no gates have lost their shape."""
    U = np.reshape(stored["U"], (-1, len(stored["Q"]) + inputs))
    return Factors.from_stored(stored | {"U": U}, stored["pieces"])


def scored(candidate: Candidate, verdict: Verdict) -> Candidate:
    found = verdict.findings
    candidate = replace(candidate, d_stsp=found.d_stsp, d_h=found.rhythm)
    return replace(candidate, dynamics=found.status, quality=verdict.quality)
