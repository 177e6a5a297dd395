"""`palrnn.lyapunov`: whether a recording is chaotic, and its exponents with intervals."""

import math
import time
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from palrnn.analysis import checks, warning
from palrnn.analysis.chaos import Answer, Inquiry, from_length
from palrnn.analysis.conditions import Condition, by_condition, compared, least_stable
from palrnn.analysis.intervals import (
    FEWEST_MODELS,
    Survey,
    as_intervals,
    basis_of,
    bounds,
    dimension,
)
from palrnn.analysis.judge import Judge
from palrnn.analysis.quality import Verdict
from palrnn.analysis.warning import ResultWarning
from palrnn.api.alignment import as_modelled, read_for
from palrnn.api.arguments import (
    Data,
    ModelLike,
    PathLike,
    as_model,
    checked,
    read,
    seconds,
    whole_number,
    writable_figure,
)
from palrnn.data.pairing import Pairing, prepare_for_model
from palrnn.data.preparation import Prepared, prepare
from palrnn.data.series import Series
from palrnn.data.uneven import evened
from palrnn.fitting.attempts import Problem
from palrnn.fitting.chosen import Refit
from palrnn.fitting.ensembles import Refitter
from palrnn.fitting.refits import Repetition
from palrnn.fitting.search import search
from palrnn.model.labels import Setting, setting_words
from palrnn.model.metadata import EnsembleBasis
from palrnn.model.model import Model
from palrnn.results.lyapunov import Lyapunov
from palrnn.results.sensor import sensor_words
from palrnn.results.summary import counted
from palrnn.settings.data import PrepareSettings
from palrnn.settings.evidence_fit import MAX_STATES
from palrnn.settings.sensor import SensorChoice
from palrnn.support.errors import Diverged, InputError
from palrnn.support.progress import progress
from palrnn.support.written import record_written

_MEMBERS, _MOST_TRIES = 6, 8


def lyapunov(
    data: Data,
    *,
    model: ModelLike | None = None,
    budget: float | None = None,
    states: int | None = None,
    sensor: str | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    **reading: Any,
) -> Lyapunov:
    """Say whether a recording is chaotic, and give its Lyapunov exponents with 95% intervals.

    This searches for a model as `fit` does, and then repeats that model's fit on six parts of the
    data, on all cores.

    Args:
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        model: A model of it from `fit`, or the path of one, to take the place of the search. If it
            has an ensemble of four or more, nothing is fitted.
        budget: Seconds after which nothing more is fitted. The search gets half of them. By default
            the work is fixed, so that `seed` fixes the result.
        states: The number of states. By default the data choose.
        sensor: Parts of the sensor to force or forbid, as for `fit`.
        seed: The seed of all random draws.
        out: A figure to write, ending in `.png` or `.pdf`.
        **reading: How to read the data: any option of [`read`][palrnn.read], such as `dt`.

    Returns:
        The verdict with its reason, the exponents and the Kaplan–Yorke dimension.
    """
    seed, budget = whole_number("seed", seed, least=0, most=2**63), seconds("budget", budget)
    for name, value in {"states": states, "sensor": sensor}.items():
        if model is not None and value is not None:
            raise InputError(f"{name} cannot be combined with a model, which has its own")
    settings = checked(PrepareSettings, states="auto" if states is None else states)
    file = None if out is None else writable_figure(out)
    given = None if model is None else as_model(model)
    series = (
        as_modelled(given, read_for(given, data, **reading))
        if given
        else evened(read(data, **reading))
    )
    parts = SensorChoice.parse(sensor, series.dt)
    result = _Question(series, settings, parts, given, budget, seed).answer()
    unit = "per unit time" if series.dt else "per step"
    result = replace(result, unit=unit, time_unit=series.time_unit, recording=series)
    if file:
        result.save_plot(file)
        record_written(file, "figure")
    return result


@dataclass(frozen=True, eq=False)
class _Question:
    series: Series
    settings: PrepareSettings
    sensor: SensorChoice
    given: Model | None
    budget: float | None
    seed: int
    started: float = field(default_factory=time.monotonic)

    def answer(self) -> Lyapunov:
        rows = sum(int(np.isfinite(trial).any(axis=1).sum()) for trial in self.series.trials)
        if early := from_length(rows):
            return Lyapunov(early.kind, early.reason)
        problem = Problem(self._prepared(), sensor=self.sensor)
        judge, dt = problem.judge, self.series.dt
        if early := from_length(rows, problem.clues.scale) or self._too_wide(
            judge.train.n_channels
        ):
            return Lyapunov(early.kind, early.reason)
        try:
            model, verdict, refit = self._first_model(problem)
        except Diverged:
            return Lyapunov("undecided", "Every fit failed. Look for outliers or a trend.")
        doubts, level = checks.about_recording(problem.data, model), judge.levelled(model)
        if level.scale.is_periodic or not verdict.findings.is_linear:
            model, lost = self._with_ensemble(model, refit, judge, doubts)
            result = _surveyed(model, level, verdict, dt, self.seed, lost)
            if result.lost > len(result.members) / 3:
                doubts.append(warning.small_ensemble(len(result.members), result.lost))
        else:
            basis = EnsembleBasis(rows=rows, is_flow=False, tracked=None)
            result = _answered(level, verdict, basis, None, dt)
        # That a model comes to rest, or finds nothing, is no fault if that is the answer.
        said = () if result.verdict in ("noise", "fixed point") else verdict.warnings
        warnings = warning.announced([*said, *doubts, *result.warnings])
        model = checks.fitted_to(model, Judge.of(problem.data.seen_by(model)).whole)
        return replace(result, warnings=warnings, model=model, sensor=sensor_words(model))

    def _prepared(self) -> Prepared:
        if not self.given:
            return prepare(self.series, self.settings, sensor=self.sensor)
        if other_units := checks.about_units(Pairing.of(self.given, self.series)):
            raise InputError(f"{other_units[0]} Or leave out --model.")
        share = self.given.metadata.validation or self.settings.validation
        return prepare_for_model(self.series, self.given, share)

    @property
    def _states(self) -> int | None:
        return self.settings.states if isinstance(self.settings.states, int) else None

    def _too_wide(self, components: int) -> Answer | None:
        if self.given or max(components, self._states or 0) <= MAX_STATES:
            return None
        reason = (
            f"The recording needs more than the {MAX_STATES} states that a model here can have."
        )
        return Answer("undecided", f"{reason} Choose fewer --columns or --states.")

    def _first_model(self, problem: Problem) -> tuple[Model, Verdict, Refit | None]:
        """With the means to repeat its fit, unless it has an ensemble already."""
        if not (model := self.given):
            half = self.budget and self.budget / 2
            found = search(problem, "auto", self.seed, half, self._states, averaged=False)
            return found.model, found.verdict, found.refit
        has_ensemble = model.has_refits and model.metadata.ensemble
        is_enough = has_ensemble and len(model.members) + 1 >= FEWEST_MODELS
        if not (refit := None if is_enough else Repetition.of(model, problem)) and not is_enough:
            raise InputError(
                "the search did not make this model, so its fit cannot be repeated. Fit it with "
                "--ensemble 10, or leave out --model."
            )
        return model, problem.judge.judge(model.reduced(), self.seed), refit

    def _with_ensemble(
        self, model: Model, refit: Refit | None, judge: Judge, doubts: list[ResultWarning]
    ) -> tuple[Model, int]:
        if not refit:
            return model, 0
        deadline = self.started + (self.budget or math.inf)
        refitter = Refitter(refit, judge.whole, judge.scale, self.seed, deadline)
        model, lost = refitter.with_members(model, _MEMBERS, _MOST_TRIES)
        if self.budget and refitter.is_late and len(model.members) < _MEMBERS:
            doubts.append(warning.budget_ended())
        return model, lost


def _surveyed(
    model: Model, judge: Judge, verdict: Verdict, dt: float | None, seed: int, lost: int
) -> Lyapunov:
    """What the ensemble says: of the whole recording, or else of each condition."""
    if not (groups := by_condition(model, judge.whole)):
        assert model.metadata.ensemble
        survey = Survey.of(model, judge.whole, seed, lost)
        return _answered(judge, verdict, model.metadata.ensemble, survey, dt)
    each = []
    with progress("Examining each condition", len(groups)) as advance:
        for values, own in groups:
            basis, survey = basis_of(model, own, own.scale), Survey.of(model, own, seed, lost)
            each.append((values, _answered(Judge(own), verdict, basis, survey, dt)))
            advance(1)
    return _for_all_conditions(each)


def _answered(
    judge: Judge, verdict: Verdict, basis: EnsembleBasis, survey: Survey | None, dt: float | None
) -> Lyapunov:
    answer = Inquiry(judge, verdict, basis, survey).answer()
    lost = survey.lost if survey else 0
    why = f" {counted(lost, 'more fit')} diverged or predicted clearly worse." * bool(lost)
    result = Lyapunov(answer.kind, answer.reason + why, lost=lost)
    if survey and survey.statuses:
        period = judge.scale.period if answer.kind == "periodic" else None
        return _with_exponents(result, survey, basis, answer.has_intervals, period, dt)
    own = tuple(value / (dt or 1) for value in verdict.exponents if math.isfinite(value))
    return replace(result, exponents=own, intervals=((None, None),) * len(own))


def _for_all_conditions(each: list[tuple[Setting, Lyapunov]]) -> Lyapunov:
    """That of the least stable condition, with those of all."""
    found = compared(
        [Condition(own, one.verdict, one.exponents, (), one.intervals) for own, one in each]
    )
    values, result = each[found.index(least_stable(found))]
    return replace(result, reason=f"At {setting_words(values)}: {result.reason}", conditions=found)


def _with_exponents(
    result: Lyapunov,
    survey: Survey,
    basis: EnsembleBasis,
    has_intervals: bool,
    period: float | None,
    dt: float | None,
) -> Lyapunov:
    exponents = tuple((survey.exponents / (dt or 1)).tolist())
    members = tuple(map(tuple, (survey.spectra / (dt or 1)).tolist()))
    result = replace(result, exponents=exponents, members=members)
    if not has_intervals:
        return replace(result, intervals=((None, None),) * len(exponents))
    low, high = bounds(survey, basis)
    intervals = as_intervals(low, high, dt)
    if unknown := [number for number, ends in enumerate(intervals, 1) if None in ends]:
        result = replace(result, warnings=(warning.unidentified(unknown),))
    size, ends = dimension(survey.exponents, low, high, period)
    return replace(result, intervals=intervals, kaplan_yorke=size, kaplan_yorke_interval=ends)
