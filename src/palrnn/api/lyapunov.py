"""`palrnn.lyapunov`: whether a recording is chaotic, and its exponents with intervals."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from palrnn.analysis import checks, warning
from palrnn.analysis.chaos import Answer, Inquiry, from_length
from palrnn.analysis.conditions import Condition, by_condition, least_stable
from palrnn.analysis.intervals import MAJORITY, Basis, Survey, as_intervals, bounds, dimension
from palrnn.analysis.judge import Judge
from palrnn.analysis.quality import Verdict
from palrnn.api.arguments import Data, PathLike, checked, read, whole_number, writable
from palrnn.cache import Workspace
from palrnn.data.preparation import prepare
from palrnn.data.series import Series
from palrnn.fitting.attempts import Problem
from palrnn.fitting.ensembles import Refitter
from palrnn.fitting.search import for_all_channels, search
from palrnn.results.lyapunov import Lyapunov
from palrnn.settings.data import PrepareSettings
from palrnn.settings.evidence_fit import MAX_STATES
from palrnn.settings.finetuning import CalibrationSettings
from palrnn.support.errors import InputError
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
    if (file := None if out is None else writable(out)) and not _is_figure(file):
        raise InputError(f"{file}: a figure's name must end in .png or .pdf")
    series = read(data, **reading)
    result = _examined(series, settings, states, seed)
    unit = "per unit time" if series.dt else "per step"
    result = replace(result, unit=unit, time_unit=series.time_unit, recording=series)
    if file:
        result.save_plot(file)
        record_written(file, "figure")
    return result


def _is_figure(path: Path) -> bool:
    return path.suffix.lower() in (".png", ".pdf")


def _examined(series: Series, settings: PrepareSettings, states: int | None, seed: int) -> Lyapunov:
    rows = sum(int(np.isfinite(trial).any(axis=1).sum()) for trial in series.trials)
    if early := from_length(rows):
        return Lyapunov(early.kind, early.reason)
    problem, noise = Problem(prepare(series, settings), Workspace()), CalibrationSettings()
    data, judge = problem.data, problem.judge
    if early := from_length(rows, judge.scale) or _too_wide(judge.channels, states):
        return Lyapunov(early.kind, early.reason)
    found = search(data, "evidence", seed, None, problem.work, noise, states)
    found = for_all_channels(found, data)
    if not (found.model and found.verdict):
        return Lyapunov("undecided", "Every fit failed. Look for outliers or a trend.")
    model, trials = (
        checks.with_time_scale(found.model, judge.scale),
        [*judge.train, *judge.validation],
    )
    has_ensemble = judge.scale.is_periodic or not found.verdict.findings.is_linear
    if has_ensemble:
        refitter = Refitter(problem, found, trials, seed, noise)
        model = refitter.with_members(model, _MEMBERS, _MOST_TRIES)
    reduced = model.reduced()
    if has_ensemble and (groups := by_condition(reduced, trials)):
        each = []
        with progress("Examining each condition", len(groups)) as advance:
            for values, own in groups:
                one = Judge(own, [], judge.inputs)
                basis, survey = Basis.of(reduced, own, one.scale), Survey.of(reduced, own, seed)
                each.append((values, _answered(one, found.verdict, basis, survey, series.dt)))
                advance(1)
        result = _for_all_conditions(each)
    elif has_ensemble:
        basis, survey = Basis(**model.meta["ensemble"]), Survey.of(reduced, trials, seed)
        result = _answered(judge, found.verdict, basis, survey, series.dt)
    else:
        result = _answered(judge, found.verdict, Basis(rows, False, None), None, series.dt)
    # That a model comes to rest, or finds nothing, is no fault if that is the answer.
    said = () if result.verdict in ("noise", "fixed point") else found.warnings
    doubts = checks.about_recording(model, data)
    if has_ensemble and (kept := len(result.members)) <= _MEMBERS * MAJORITY:
        doubts.append(warning.small_ensemble(kept, _MEMBERS + 1))
    warnings = warning.announced(doubts, [*said, *result.warnings])
    return replace(result, warnings=warnings, model=checks.fitted_to(model, trials))


def _answered(
    judge: Judge, verdict: Verdict, basis: Basis, survey: Survey | None, dt: float | None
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
    result: Lyapunov, survey: Survey, basis: Basis | None, period: float | None, dt: float | None
) -> Lyapunov:
    exponents = tuple((survey.exponents / (dt or 1)).tolist())
    members = tuple(map(tuple, (survey.spectra / (dt or 1)).tolist()))
    result = replace(result, exponents=exponents, members=members)
    if basis is None:
        return replace(result, intervals=((None, None),) * len(exponents))
    low, high = bounds(survey, basis)
    intervals = as_intervals(low, high, dt)
    if unknown := [number for number, ends in enumerate(intervals, 1) if None in ends]:
        result = replace(result, warnings=(str(warning.unidentified(unknown)),))
    size, ends = dimension(survey.exponents, low, high, period)
    return replace(result, intervals=intervals, kaplan_yorke=size, kaplan_yorke_interval=ends)
