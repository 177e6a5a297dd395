"""One attempt of a search, by any method, with its verdict and its scores."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np

from palrnn.analysis import warning
from palrnn.analysis.judge import Judge
from palrnn.analysis.quality import Verdict
from palrnn.analysis.yardstick import Yardstick
from palrnn.cache import Workspace
from palrnn.data.preparation import Prepared
from palrnn.data.recording import Recording
from palrnn.fitting.evidence.ascent import Proceed
from palrnn.fitting.evidence.attempt import fit_evidence
from palrnn.fitting.evidence.finish import with_typical_start
from palrnn.fitting.evidence.noise import NoiseLimits, fit_noise, is_noisy
from palrnn.fitting.forecast.attempt import fit_forecast
from palrnn.fitting.forecast.held_out import Scorer, held_out_origins
from palrnn.fitting.forecast.plan import scored_horizon
from palrnn.fitting.recipes import Recipe
from palrnn.inference.autoregression import autoregression
from palrnn.inference.lane_evidence import filter_in_lanes
from palrnn.inference.origins import Origins
from palrnn.model.model import Model, as_model
from palrnn.model.rounded_gates import Factors
from palrnn.paper.data_evidence import held_out_evidence
from palrnn.paper.selection import Candidate, choose, score_candidates
from palrnn.paper.stages import NOT_CALIBRATED, Fitted, calibrate
from palrnn.settings.evidence_fit import EvidenceFitSettings
from palrnn.settings.finetuning import CalibrationSettings
from palrnn.settings.forecast_fit import ForecastFitSettings
from palrnn.support.provenance import versions
from palrnn.support.seeds import derive_seed

MOST_WORK = 60.0
_WORK_OF_JUDGING = 1.0
_FEW_ROWS = 8_000
# The share of the channels' variance that components may leave out, beyond white noise.
_MOST_LOST = 0.1


Made = TypeVar("Made", bound=Factors | Model, covariant=True)


@dataclass(frozen=True, eq=False)
class Attempt(Generic[Made]):
    """A model with its scores and its verdict. The result of any fit is its best attempt.

    Attributes:
        model: During a search, this is only the factors if there are any, which are far smaller.
        candidate: Its scores.
        verdict: Its quality and warnings.
        settings: What made it, so that an ensemble can repeat that.
        fine: The denoised recording that it was judged against, if that is not its own.
        is_noisy: Whether it needs much process noise where a state may well be missing.
        spread: The usual log variance of its filter's predictions, which unlike the evidence does
            not suffer where the filter first seeks the states.
        candidates: Once it is chosen, the scores of everything that was tried.
    """

    model: Made
    candidate: Candidate
    verdict: Verdict
    settings: EvidenceFitSettings | ForecastFitSettings | Recipe | None = None
    fine: Yardstick | None = None
    is_noisy: bool = False
    spread: float = math.inf
    candidates: tuple[Candidate, ...] = ()


class Tried(NamedTuple):
    """What one try gave, which is only a candidate if it failed, and the work that it took."""

    candidate: Candidate
    attempt: Attempt[Factors | Model] | None = None
    work: float = 0.0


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
        given = self.data.recording(self.data.train, self.data.validation)
        return given.n_values - self.judge.whole.n_values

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
        recording: Recording,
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
            found = fit_evidence(recording, settings, seeds[0], scale=scale, proceed=metered)
            return [{"factors": found and found.stored(), "work": spent[0]}]

        work = self.own_workspace()
        (entry,) = work.compute("evidence-fit", settings, recording.rows, [(seed, cap)], fit)
        return _factors(entry.result["factors"], recording.n_inputs), entry.result["work"]

    @cached_property
    def held_out(self) -> Origins:
        assert self.judge.held_out
        horizon = scored_horizon(self.judge.train)
        return held_out_origins(self.judge.held_out, self.data.before_validation, horizon)

    def fitted_to_forecast(
        self,
        recording: Recording,
        settings: ForecastFitSettings,
        seed: int,
        proceed: Callable[[int], bool],
        cap: float = math.inf,
    ) -> tuple[Factors | None, float]:
        """With its held-out CRPS."""

        def fit(seeds: list[int], _: list[float]) -> list[dict[str, object]]:
            found = fit_forecast(recording, self.held_out, settings, seeds[0], proceed)
            factors, crps = found or (None, math.inf)
            return [{"factors": factors and factors.stored(), "crps": crps}]

        data = recording.rows, self.held_out.recording.rows
        (entry,) = self.own_workspace().compute("forecast-fit", settings, data, [(seed, cap)], fit)
        return _factors(entry.result["factors"], recording.n_inputs), entry.result["crps"]

    def by_forecast(
        self, settings: ForecastFitSettings, seed: int, proceed: Callable[[int], bool], cap: float
    ) -> Tried:
        factors, crps = self.fitted_to_forecast(self.judge.train, settings, seed, proceed, cap)
        if factors is None:
            return Tried(Candidate(self.tau, seed, "diverged", method="forecast"))
        return self._judged(factors, settings, "forecast", seed, crps)

    def by_regression(self, seed: int) -> Tried:
        """The linear model, with its held-out CRPS."""
        scorer = Scorer(autoregression(self.judge.train), self.held_out)
        crps = float(scorer.crps(scorer.forecasts(scorer.model)).mean())
        return self._judged(scorer.model, None, "linear", seed, crps)

    def _judged(
        self,
        factors: Factors,
        settings: EvidenceFitSettings | ForecastFitSettings | None,
        method: str,
        seed: int,
        loss: float,
        work: float = 0.0,
        **more: Any,
    ) -> Tried:
        verdict = self.judge.judge(factors, seed)
        evidence = verdict.findings.evidence + self.evidence_shift
        candidate = Candidate(self.tau, seed, "trained", loss, evidence, method=method)
        candidate = scored(candidate, verdict)
        return Tried(candidate, Attempt(factors, candidate, verdict, settings, **more), work)

    def by_evidence(
        self, settings: EvidenceFitSettings, seed: int, rung: int, proceed: Proceed, cap: float
    ) -> Tried:
        """`cap` is the clock's limit."""
        judge, own_seed, most = self.judge, derive_seed(seed, rung), MOST_WORK - _WORK_OF_JUDGING
        factors, work = self.fitted(judge.train, settings, own_seed, proceed, most, cap)
        work += _WORK_OF_JUDGING
        if factors is None:
            return Tried(Candidate(self.tau, seed, "diverged", method="evidence"), work=work)
        loss, spread = self._prediction_errors(factors)
        noisy = is_noisy(factors, judge.scale) and (factors.n_channels < 3 or judge.scale.is_map)
        return self._judged(
            factors, settings, "evidence", seed, loss, work, is_noisy=noisy, spread=spread
        )

    def by_forcing(
        self, run: Fitted, recipe: Recipe, fine: Yardstick | None
    ) -> Attempt[Model] | None:
        """Judge a teacher-forced run. Its evidence means something only with calibrated noise."""
        if not (model := run.model):
            return None
        has_noise, evidence = model.metadata.noise == "calibrated", math.nan
        if has_noise:
            evidence = held_out_evidence(
                model, self.data.validation, run.seed
            ).log_evidence_per_step
        verdict = self.judge.judge(model, run.seed, fine, has_noise=has_noise)
        status = run.status if run.status == NOT_CALIBRATED else "trained"
        candidate = Candidate(run.tau, run.seed, status, model.metadata.loss, evidence)
        return Attempt(model, scored(candidate, verdict), verdict, recipe, fine)

    def with_free_noise(
        self, factors: Factors, settings: EvidenceFitSettings, steps: int
    ) -> Factors:
        """With its noise freed from the limits of the fit, and a first state on the attractor."""
        if (_is_held(factors, settings) or settings.hidden) and steps:
            # On short windows, since the filter has to find hidden states without anchors.
            windows = self.judge.train.windows(_FEW_ROWS)
            factors = fit_noise(factors, windows, steps, NoiseLimits(least_Q=factors.Q))
        return with_typical_start(factors)

    def finished(
        self, attempt: Attempt[Factors | Model], calibration: CalibrationSettings | None
    ) -> Attempt[Model]:
        """With its noise fitted, unless there is no `calibration`, and as a whole model."""
        made, settings, candidate = attempt.model, attempt.settings, attempt.candidate
        if isinstance(made, Model):
            assert isinstance(settings, Recipe)
            if not calibration:
                return cast(Attempt[Model], attempt)
            start = Fitted(candidate.tau, candidate.seed, "trained", made)
            (run,) = calibrate(self.data, [start], calibration, self.work)
            return cast(Attempt[Model], self.by_forcing(run, settings, attempt.fine))
        record = {"tau": candidate.tau, "seed": candidate.seed, "loss": candidate.loss}
        if not isinstance(settings, EvidenceFitSettings):  # Its noise is a part of the fit.
            own = (
                {"forecast_fit": settings.model_dump()}
                if isinstance(settings, ForecastFitSettings)
                else {}
            )
            model = self.data.stamp(as_model(made))
            model = model.with_meta(**record, **own, noise="calibrated", versions=versions())
            return Attempt(model, candidate, attempt.verdict, settings)
        factors = self.with_free_noise(made, settings, calibration.max_steps if calibration else 0)
        model = self.data.stamp(as_model(factors)).with_meta(
            **record,
            noise="baseline" if _is_held(made, settings) and not calibration else "calibrated",
            evidence_fit=settings.model_dump(),
            fitted_values=self.judge.train.n_values,
            versions=versions(),
        )
        evidence = self.judge.evidence(factors) + self.evidence_shift
        return Attempt(
            model, replace(candidate, validation_evidence=evidence), attempt.verdict, settings
        )

    @cached_property
    def evidence_shift(self) -> float:
        """From the units of the fit to those of the data."""
        held_out = np.concatenate(self.data.recording(self.data.validation).values)
        return -float(np.isfinite(held_out).mean(axis=0) @ np.log(self.data.scale))

    def _prediction_errors(self, factors: Factors) -> tuple[float, float]:
        """On the training data: their mean square, and the filter's usual log variance of them."""
        windows = self.judge.train.windows(_FEW_ROWS)
        parts = filter_in_lanes(factors, windows)
        errors = np.concatenate([part.innovations[1:] for part in parts])
        spreads = [
            np.log(part.innovation_variances[len(part.means) // 2 :]).mean() for part in parts
        ]
        return float(np.nanmean(errors**2)), float(np.nan_to_num(np.median(spreads), nan=np.inf))


def _factors(stored: dict[str, Any] | None, inputs: int) -> Factors | None:
    """From JSON, in which the weights of no gates have lost their shape."""
    if not stored:
        return None
    U = np.reshape(stored["U"], (-1, len(stored["Q"]) + inputs))
    return Factors.from_stored(stored | {"U": U}, stored["pieces"])


def _is_held(factors: Factors, settings: EvidenceFitSettings) -> bool:
    return bool(settings.most_drift or (settings.least_noise >= factors.R).any())


def scored(candidate: Candidate, verdict: Verdict) -> Candidate:
    found = verdict.findings
    candidate = replace(candidate, d_stsp=found.d_stsp, d_h=found.rhythm)
    return replace(candidate, dynamics=found.status, quality=verdict.quality)


def concluded(
    best: Attempt[Model], candidates: Sequence[Candidate], problem: Problem
) -> Attempt[Model]:
    """The chosen attempt as the result of a fit. One of components becomes one of the channels."""

    data, scale = problem.data, problem.judge.scale

    def shifted(one: Candidate) -> Candidate:
        return replace(one, validation_evidence=one.validation_evidence + data.evidence_shift)

    model, verdict = data.lifted(best.model), best.verdict
    if scale.oversampling > 1:  # So that runs without data are long enough too.
        model = model.with_meta(oversampling=scale.oversampling)
    if data.readout and data.readout.lost > _MOST_LOST:
        verdict = verdict.noting(warning.lost_variance(data.readout.lost)).doubted()
    own = replace(shifted(best.candidate), quality=verdict.quality)
    listed = tuple(own if one is best.candidate else shifted(one) for one in candidates)
    return replace(best, model=model, candidate=own, verdict=verdict, candidates=listed)


def best_run(
    problem: Problem, runs: Sequence[Fitted], select: str, has_noise: bool = True
) -> tuple[Fitted, Attempt[Model]]:
    """Among teacher-forced runs that were set up by hand, of which some did not diverge."""
    candidates = score_candidates(runs, problem.data.recording(problem.data.validation))
    best = choose(candidates, select)
    place = [one is best for one in candidates].index(True)
    model = runs[place].model
    assert model
    verdict = problem.judge.judge(model, best.seed, has_noise=has_noise)
    if best.dynamics is None:  # The held-out part alone was too short to score.
        candidates[place] = best = scored(best, verdict)
    return runs[place], concluded(Attempt(model, best, verdict), candidates, problem)
