"""`palrnn.lyapunov`: whether a recording is chaotic, and its exponents with intervals."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from palrnn.analysis import checks, warning
from palrnn.analysis.chaos import Answer, Inquiry, from_length
from palrnn.analysis.conditions import Condition, by_condition, least_stable
from palrnn.analysis.intervals import MAJORITY, Survey, as_intervals, basis_of, bounds, dimension
from palrnn.analysis.judge import Judge
from palrnn.analysis.quality import Verdict
from palrnn.api.arguments import Data, PathLike, checked, read, whole_number, writable_figure
from palrnn.data.preparation import prepare
from palrnn.data.series import Series
from palrnn.fitting.attempts import Problem
from palrnn.fitting.ensembles import Refitter
from palrnn.fitting.search import search
from palrnn.model.metadata import EnsembleBasis
from palrnn.model.model import Model
from palrnn.results.lyapunov import Lyapunov
from palrnn.settings.data import PrepareSettings
from palrnn.settings.evidence_fit import MAX_STATES
from palrnn.support.errors import Diverged
from palrnn.support.progress import progress
from palrnn.support.written import record_written

_MEMBERS, _MOST_TRIES = 9, 12


def lyapunov(
    data: Data,
    *,
    states: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    **reading: Any,
) -> Lyapunov:
    """Say whether a recording is chaotic, and give its Lyapunov exponents with 95% intervals.

    This fits a model, and then nine more to parts of the data, on all cores.

    Args:
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        states: The number of states. By default the data choose.
        seed: The seed of all random draws.
        out: A figure to write, ending in `.png` or `.pdf`.
        **reading: How to read the data: any option of [`read`][palrnn.read], such as `dt`.

    Returns:
        The verdict with its reason, the exponents and the Kaplan–Yorke dimension.
    """
    seed = whole_number("seed", seed, least=0, most=2**63)
    settings = checked(PrepareSettings, states="auto" if states is None else states)
    file = None if out is None else writable_figure(out)
    series = read(data, **reading)
    result = _examined(series, settings, states, seed)
    unit = "per unit time" if series.dt else "per step"
    result = replace(result, unit=unit, time_unit=series.time_unit, recording=series)
    if file:
        result.save_plot(file)
        record_written(file, "figure")
    return result


def _examined(series: Series, settings: PrepareSettings, states: int | None, seed: int) -> Lyapunov:
    rows = sum(int(np.isfinite(trial).any(axis=1).sum()) for trial in series.trials)
    if early := from_length(rows):
        return Lyapunov(early.kind, early.reason)
    problem = Problem(prepare(series, settings))
    data, judge = problem.data, problem.judge
    if early := from_length(rows, judge.scale) or _too_wide(judge.train.n_channels, states):
        return Lyapunov(early.kind, early.reason)
    try:
        found = search(problem, "auto", seed, None, states, averaged=False)
    except Diverged:
        return Lyapunov("undecided", "Every fit failed. Look for outliers or a trend.")
    model, verdict, doubts = found.model, found.verdict, checks.about_recording(data)
    if judge.scale.is_periodic or not verdict.findings.is_linear:
        assert found.refit
        refitter = Refitter(found.refit, judge.whole, judge.scale, seed)
        model, lost = refitter.with_members(model, _MEMBERS, _MOST_TRIES)
        result = _surveyed(model, judge, verdict, series.dt, seed)
        if (kept := len(result.members)) <= _MEMBERS * MAJORITY:
            doubts.append(warning.small_ensemble(kept, lost))
    else:
        basis = EnsembleBasis(rows=rows, is_flow=False, tracked=None)
        result = _answered(judge, verdict, basis, None, series.dt)
    # That a model comes to rest, or finds nothing, is no fault if that is the answer.
    said = () if result.verdict in ("noise", "fixed point") else verdict.warnings
    warnings = warning.announced([*said, *doubts, *result.warnings])
    return replace(result, warnings=warnings, model=checks.fitted_to(model, judge.whole))


def _surveyed(
    model: Model, judge: Judge, verdict: Verdict, dt: float | None, seed: int
) -> Lyapunov:
    """What the ensemble says: of the whole recording, or else of each condition."""
    if not (groups := by_condition(model, judge.whole)):
        assert model.metadata.ensemble
        return _answered(
            judge, verdict, model.metadata.ensemble, Survey.of(model, judge.whole, seed), dt
        )
    each = []
    with progress("Examining each condition", len(groups)) as advance:
        for values, own in groups:
            basis, survey = basis_of(model, own, own.scale), Survey.of(model, own, seed)
            each.append((values, _answered(Judge(own), verdict, basis, survey, dt)))
            advance(1)
    return _for_all_conditions(each)


def _answered(
    judge: Judge, verdict: Verdict, basis: EnsembleBasis, survey: Survey | None, dt: float | None
) -> Lyapunov:
    answer = Inquiry(judge, verdict, basis, survey).answer()
    result = Lyapunov(answer.kind, answer.reason)
    if survey and survey.statuses:
        period = judge.scale.period if answer.kind == "periodic" else None
        return _with_exponents(result, survey, basis if answer.has_intervals else None, period, dt)
    own = tuple(value / (dt or 1) for value in verdict.exponents if math.isfinite(value))
    return replace(result, exponents=own, intervals=((None, None),) * len(own))


def _for_all_conditions(each: list[tuple[dict[str, float], Lyapunov]]) -> Lyapunov:
    """That of the least stable condition, with those of all."""
    found = tuple(
        Condition(values, one.verdict, one.exponents, lyapunov_intervals=one.intervals)
        for values, one in each
    )
    values, result = each[found.index(least_stable(found))]
    place = ", ".join(f"{name} = {value:g}" for name, value in values.items())
    return replace(result, reason=f"At {place}: {result.reason}", conditions=found)


def _too_wide(components: int, states: int | None) -> Answer | None:
    if max(components, states or 0) <= MAX_STATES:
        return None
    reason = f"The recording needs more than the {MAX_STATES} states that a model here can have."
    return Answer("undecided", f"{reason} Choose fewer --columns or --states.")


def _with_exponents(
    result: Lyapunov,
    survey: Survey,
    basis: EnsembleBasis | None,
    period: float | None,
    dt: float | None,
) -> Lyapunov:
    exponents = tuple((survey.exponents / (dt or 1)).tolist())
    members = tuple(map(tuple, (survey.spectra / (dt or 1)).tolist()))
    result = replace(result, exponents=exponents, members=members)
    if basis is None:
        return replace(result, intervals=((None, None),) * len(exponents))
    low, high = bounds(survey, basis)
    intervals = as_intervals(low, high, dt)
    if unknown := [number for number, ends in enumerate(intervals, 1) if None in ends]:
        result = replace(result, warnings=(warning.unidentified(unknown),))
    size, ends = dimension(survey.exponents, low, high, period)
    return replace(result, intervals=intervals, kaplan_yorke=size, kaplan_yorke_interval=ends)
