"""One attempt of a search, by either method, with its verdict and its scores."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from palrnn.analysis.judge import Judge, count_values
from palrnn.analysis.quality import Verdict
from palrnn.analysis.resemblance import Yardstick
from palrnn.cache import Workspace
from palrnn.data.inputs import channels_of
from palrnn.data.preparation import Prepared
from palrnn.fitting.evidence.ascent import Proceed
from palrnn.fitting.evidence.attempt import fit_evidence
from palrnn.fitting.evidence.finish import with_typical_start
from palrnn.fitting.evidence.noise import NoiseLimits, fit_noise
from palrnn.fitting.evidence.yardsticks import is_noisy
from palrnn.fitting.recipes import Recipe
from palrnn.inference.lane_evidence import filter_windows
from palrnn.inference.windowing import windows_of
from palrnn.model.model import Model, as_model
from palrnn.model.rounded_gates import Factors
from palrnn.paper.held_out import held_out_evidence
from palrnn.paper.selection import Candidate
from palrnn.paper.stages import NOT_CALIBRATED, Fitted
from palrnn.settings.evidence_fit import EvidenceFitSettings
from palrnn.support.arrays import Trials
from palrnn.support.provenance import versions
from palrnn.support.seeds import derive_seed

MOST_WORK = 60.0
_WORK_OF_JUDGING = 1.0
_FEW_ROWS = 8_000


class Attempt(NamedTuple):
    """`made` and `verdict` are None if the attempt failed. Factors are far smaller than a twin.

    `fine` is the yardstick that it was lent. It `is_noisy` if it needs much process noise where a
    state may well be missing. `spread` is the usual log variance of its filter's predictions,
    which unlike the evidence does not suffer where the filter first seeks the states.
    """

    candidate: Candidate
    made: Factors | Fitted | None = None
    verdict: Verdict | None = None
    work: float = 0.0
    settings: EvidenceFitSettings | None = None
    fine: Yardstick | None = None
    is_noisy: bool = False
    spread: float = math.inf
    recipe: Recipe | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    """A prepared recording with its judge."""

    data: Prepared
    work: Workspace

    @cached_property
    def judge(self) -> Judge:
        return Judge.of(self.data)

    @property
    def glitches(self) -> int:
        parts = (self.judge.train, self.judge.validation), (self.data.train, self.data.validation)
        return count_values(*parts[1]) - count_values(*parts[0])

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
        trials: Trials,
        settings: EvidenceFitSettings,
        seed: int,
        proceed: Proceed,
        most_work: float,
        cap: float = math.inf,
    ) -> tuple[Factors | None, float]:
        """With the work that it took. `cap` tells a result that a clock may have cut short."""
        scale, spent = self.judge.scale, [0.0]

        def metered(work: float) -> bool:
            spent[0] += work
            return proceed(work) and spent[0] < most_work

        def fit(seeds: list[int], _: list[float]) -> list[dict[str, object]]:
            found = fit_evidence(trials, settings, seeds[0], scale=scale, proceed=metered)
            return [
                {"factors": found and found.arrays() | {"pieces": found.pieces}, "work": spent[0]}
            ]

        work = self.own_workspace()
        (entry,) = work.compute("evidence-fit", settings, trials, [(seed, cap)], fit)
        if stored := entry.result["factors"]:
            U = np.reshape(stored["U"], (-1, len(stored["Q"]) + self.judge.inputs))
            return Factors(**stored | {"U": U}), entry.result["work"]
        return None, entry.result["work"]

    def by_evidence(
        self, settings: EvidenceFitSettings, seed: int, rung: int, proceed: Proceed, cap: float
    ) -> Attempt:
        """`cap` is the clock's limit."""
        judge, own_seed, most = self.judge, derive_seed(seed, rung), MOST_WORK - _WORK_OF_JUDGING
        factors, work = self.fitted(judge.train, settings, own_seed, proceed, most, cap)
        work += _WORK_OF_JUDGING
        candidate = Candidate(self.tau, seed, "diverged", method="evidence")
        if factors is None:
            return Attempt(candidate, work=work)
        evidence = held_out_evidence(model := as_model(factors), judge.validation, seed, "cpu")
        loss, spread = self._prediction_errors(factors)
        verdict = judge.judge(model, evidence.log_evidence_per_step, seed)
        candidate = replace(
            scored(candidate, verdict),
            status="trained",
            loss=loss,
            validation_evidence=evidence.log_evidence_per_step + self._evidence_shift,
        )
        noisy = is_noisy(factors, judge.scale) and (factors.n_channels < 3 or judge.scale.is_map)
        return Attempt(candidate, factors, verdict, work, settings, None, noisy, spread)

    def by_forcing(self, run: Fitted, fine: Yardstick | None = None) -> Attempt:
        """Judge a teacher-forced run. Its evidence means something only with calibrated noise."""
        candidate = Candidate(run.tau, run.seed, "diverged")
        if not (model := run.model):
            return Attempt(candidate)
        evidence = math.nan
        if model.meta["noise"] == "calibrated":
            found = held_out_evidence(model, self.data.validation, run.seed, self.work.device)
            evidence = found.log_evidence_per_step
        verdict = self.judge.judge(model, evidence, run.seed, fine)
        candidate = replace(
            scored(candidate, verdict),
            status=run.status if run.status == NOT_CALIBRATED else "trained",
            loss=model.meta["loss"],
            validation_evidence=evidence,
        )
        return Attempt(candidate, run, verdict, fine=fine)

    def with_free_noise(
        self, factors: Factors, settings: EvidenceFitSettings, steps: int
    ) -> Factors:
        """With its noise freed from the limits of the fit, and a first state on the attractor."""
        if (_is_held(factors, settings) or settings.hidden) and steps:
            # On short windows, since the filter has to find hidden states without anchors.
            windows = windows_of(self.judge.train, self.judge.scale.period, _FEW_ROWS)
            factors = fit_noise(factors, windows, steps, NoiseLimits(least_Q=factors.Q))
        return with_typical_start(factors)

    def finished(self, attempt: Attempt, noise_steps: int) -> tuple[Attempt, Model]:
        """The model of an attempt by evidence."""
        factors, settings, judge = attempt.made, attempt.settings, self.judge
        assert isinstance(factors, Factors) and settings
        is_held, candidate = _is_held(factors, settings), attempt.candidate
        factors = self.with_free_noise(factors, settings, noise_steps)
        model = as_model(factors)
        found = held_out_evidence(model, judge.validation, candidate.seed, "cpu")
        evidence = found.log_evidence_per_step + self._evidence_shift
        model = self.data.stamp(model).with_meta(
            tau=candidate.tau,
            seed=candidate.seed,
            loss=candidate.loss,
            noise="baseline" if is_held and not noise_steps else "calibrated",
            evidence_fit=settings.model_dump(),
            fitted_values=count_values(channels_of(judge.train, judge.channels)),
            versions=versions(),
        )
        return attempt._replace(candidate=replace(candidate, validation_evidence=evidence)), model

    @cached_property
    def _evidence_shift(self) -> float:
        """From the units of the fit to those of the data."""
        held_out = np.concatenate(self.data.validation)[:, : self.judge.channels]
        return -float(np.isfinite(held_out).mean(axis=0) @ np.log(self.data.scale))

    def _prediction_errors(self, factors: Factors) -> tuple[float, float]:
        """On the training data: their mean square, and the filter's usual log variance of them."""
        windows = windows_of(self.judge.train, self.judge.scale.period, _FEW_ROWS)
        parts = filter_windows(factors, windows)
        errors = np.concatenate([part.innovations[1:] for part in parts])
        spreads = [
            np.log(part.innovation_variances[len(part.means) // 2 :]).mean() for part in parts
        ]
        return float(np.nanmean(errors**2)), float(np.nan_to_num(np.median(spreads), nan=np.inf))


def _is_held(factors: Factors, settings: EvidenceFitSettings) -> bool:
    return bool(settings.most_drift or (settings.least_noise >= factors.R).any())


def scored(candidate: Candidate, verdict: Verdict) -> Candidate:
    found = verdict.findings
    candidate = replace(candidate, d_stsp=found.d_stsp, d_h=found.rhythm)
    return replace(candidate, dynamics=found.status, quality=verdict.quality)
