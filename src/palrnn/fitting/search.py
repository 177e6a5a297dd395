"""A fit with no settings: the cheapest attempt first, and more only while the judge asks for it."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from threading import Event
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from palrnn.analysis.judge import count_values
from palrnn.analysis.quality import Verdict
from palrnn.cache import Workspace
from palrnn.data.inputs import channels_of
from palrnn.data.preparation import Prepared
from palrnn.fitting.attempts import MOST_WORK, Attempt, Problem
from palrnn.fitting.ladder import ladder
from palrnn.fitting.pulses import fallback
from palrnn.fitting.recipes import Recipe, recipes, train_recipe
from palrnn.model.model import Model, as_model
from palrnn.model.rounded_gates import Factors
from palrnn.paper.selection import Candidate
from palrnn.paper.stages import Fitted, calibrate
from palrnn.settings.evidence_fit import MAX_STATES, EvidenceFitSettings
from palrnn.settings.finetuning import CalibrationSettings
from palrnn.support.errors import InputError
from palrnn.support.progress import Advance, progress
from palrnn.support.threads import Abandoned, in_order

logger = logging.getLogger(__name__)
Method = Literal["auto", "evidence", "itf"]

_FEWEST_ROWS, _ROWS_PER_CHANNEL = 50, 10
_WORK, _ATTEMPTS, _ATTEMPTS_ON_THE_CLOCK = 16.0, 8, 200
_AFTER_A_GOOD_ONE, _TO_SHOW_LINEAR = 2, 3
_STEPS_IN_AN_ATTEMPT = 60
_NEARLY_AS_GOOD = 0.02
_CLEARLY = 0.01
_MOST_LOST = 0.1


@dataclass(frozen=True)
class Found:
    """The best attempt. `model` and `verdict` are None if every attempt failed.

    `recipe` is what trained the model, if teacher forcing did.
    """

    model: Model | None
    best: Candidate
    verdict: Verdict | None
    candidates: tuple[Candidate, ...]
    warnings: tuple[str, ...] = ()
    recipe: Recipe | None = None


@dataclass
class _Clock:
    """Without a `budget` it never runs out, and work is counted instead."""

    budget: float
    advance: Advance
    started: float = field(default_factory=time.monotonic)
    work: float = 0.0
    percent: int = 0

    def has_passed(self) -> bool:
        return time.monotonic() - self.started > self.budget

    def show(self, work: float) -> None:
        """Move the bar, which measures the longest search that there may be."""
        self.work += work
        share = (time.monotonic() - self.started) / self.budget
        share = share or self.work / max(_WORK, min(_STEPS_IN_AN_ATTEMPT * work, MOST_WORK))
        more = max(0, min(int(100 * share), 99) - self.percent)
        self.percent += more
        self.advance(more)


def search(
    data: Prepared,
    method: Method,
    seed: int,
    budget: float | None,
    work: Workspace,
    calibration: CalibrationSettings | None,
    states: int | None = None,
) -> Found:
    """`budget` is in seconds. Without `calibration` the noise stays as training left it.

    `states` fixes the number of states of the evidence fit.
    """
    if max(len(data.mean), states or 0) > MAX_STATES:
        if method == "evidence":
            raise InputError(f"the evidence fit takes up to {MAX_STATES} states: try --method itf")
        method = "itf"
    problem = Problem(data, work)
    attempts: list[Attempt] = []
    bar = progress("Searching, in % of the longest search", 100, may_end_early=True)
    with threadpool_limits(1), bar as advance:
        clock = _Clock(budget or math.inf, advance)
        if method != "itf":
            _check_size(problem)
            rungs = _rungs(problem, seed, clock, states)
            _climb(attempts, islice(rungs, _ATTEMPTS), clock, math.inf if budget else _WORK)
        if (
            method != "evidence"
            and not _is_enough(attempts, "good")
            and not (attempts and clock.has_passed())
        ):
            _force(attempts, problem, seed, clock)
        if budget and method != "itf" and not (_is_enough(attempts, "good") or clock.has_passed()):
            _climb(attempts, islice(rungs, _ATTEMPTS_ON_THE_CLOCK), clock, math.inf)
        found = _conclude(problem, attempts, calibration, clock)
        return _or_pulses(found, problem, seed) if method == "auto" else found


def _or_pulses(found: Found, problem: Problem, seed: int) -> Found:
    if (found.verdict and found.verdict.is_sound) or not (beats := fallback.pulse_train(problem)):
        return found
    if found.model and fallback.keeps_the_beat(found.model, beats, seed):
        return found
    model, best, verdict = fallback.by_pulses(problem, beats, seed)
    return Found(model, best, verdict, (*found.candidates, best), fallback.warnings(verdict))


def for_all_channels(found: Found, data: Prepared) -> Found:
    """A fit of components, as one of the channels."""
    if not (data.readout and found.model):
        return found

    def shifted(one: Candidate) -> Candidate:
        return replace(one, validation_evidence=one.validation_evidence + data.evidence_shift)

    best, warnings = shifted(found.best), found.warnings
    if (lost := data.readout.components.lost) > _MOST_LOST:
        best = replace(best, quality="doubtful") if best.quality == "good" else best
        warnings += (
            f"The model's components leave out {lost:.0%} of the channels' variance, beyond their "
            "white noise. That may be slow noise of each channel, or it may need more --states.",
        )
    candidates = tuple(best if one is found.best else shifted(one) for one in found.candidates)
    model = data.lifted(found.model)
    return replace(found, model=model, best=best, candidates=candidates, warnings=warnings)


def _check_size(problem: Problem) -> None:
    train = channels_of(problem.judge.train, problem.judge.channels)
    rows = sum(int((~np.isnan(trial).all(axis=1)).sum()) for trial in train)
    if rows < (needed := max(_FEWEST_ROWS, _ROWS_PER_CHANNEL * train[0].shape[1])):
        raise InputError(
            f"the data are too short: the training part has {rows} rows with a value, and this fit "
            f"needs {needed}. To learn an attractor, record some tens of its periods."
        )


def _rungs(
    problem: Problem, seed: int, clock: _Clock, states: int | None
) -> Iterator[Callable[[Event], Attempt]]:
    def attempt(rung: int, settings: EvidenceFitSettings, unwanted: Event) -> Attempt:
        def proceed(work: float) -> bool:
            clock.show(work)
            if unwanted.is_set():
                raise Abandoned
            return not clock.has_passed()

        return problem.by_evidence(settings, seed, rung, proceed, clock.budget)

    judge = problem.judge
    values = count_values(channels_of(judge.train, judge.channels))
    for rung, settings in enumerate(
        ladder(judge.channels, values, judge.scale, judge.inputs, states)
    ):
        yield partial(attempt, rung, settings)


def _climb(
    attempts: list[Attempt], rungs: Iterator[Callable[[Event], Attempt]], clock: _Clock, work: float
) -> None:
    with in_order(rungs) as results:
        for attempt in results:
            _note(attempts, attempt)
            if _is_enough(attempts, "settled") or clock.has_passed():
                return
            if sum(attempt.work for attempt in attempts) > work:
                return


def _force(attempts: list[Attempt], problem: Problem, seed: int, clock: _Clock) -> None:
    """Such models have no quick filter, so the best one so far denoises the recording for them."""
    made = _best(attempts).made if attempts else None
    fine = problem.judge.yardstick_of(as_model(made)) if isinstance(made, Factors) else None

    def attempt(recipe: Recipe, _: Event) -> Attempt:
        run = train_recipe(problem.data, recipe, seed, problem.own_workspace())
        return problem.by_forcing(run, fine)._replace(recipe=recipe)

    tried = recipes(channels_of(problem.data.train, problem.judge.channels))
    with in_order(partial(attempt, recipe) for recipe in tried) as results:
        for result in results:
            _note(attempts, result)
            if (result.verdict and result.verdict.is_settled) or clock.has_passed():
                return


def _note(attempts: list[Attempt], attempt: Attempt) -> None:
    attempts.append(attempt)
    one = attempt.candidate
    if len(attempts) > 1 or one.quality != "good":
        outcome = f"{one.quality}, {one.dynamics}" if one.quality else "failed"
        logger.info("Attempt %d, by %s: %s", len(attempts), one.method, outcome)


def _is_enough(attempts: list[Attempt], wanted: Literal["good", "settled"]) -> bool:
    verdicts = [attempt.verdict for attempt in attempts if attempt.verdict]
    if len(verdicts) >= _TO_SHOW_LINEAR and all(map(_shows_noise, verdicts)):
        return True
    sound = [number for number, verdict in enumerate(verdicts) if verdict.is_sound]
    if sound and (wanted == "good" or len(verdicts) > sound[0] + _AFTER_A_GOOD_ONE):
        return True
    return any(one.verdict and one.verdict.is_settled and not one.is_noisy for one in attempts)


def _shows_noise(verdict: Verdict) -> bool:
    """A model that predicts far worse than a linear one shows only that its fit failed."""
    found = verdict.findings
    return found.is_linear and (found.looks_gaussian or found.gain_per_value > -_NEARLY_AS_GOOD)


def _best(attempts: list[Attempt]) -> Attempt:
    def place(number: int) -> tuple[float, ...]:
        if not (verdict := attempts[number].verdict):
            return (math.inf,)
        # A later model is a larger one, and has to predict clearly better.
        return (*verdict.rank[:-1], attempts[number].spread + _CLEARLY * number, verdict.rank[-1])

    return attempts[min(range(len(attempts)), key=place)]


def _conclude(
    problem: Problem,
    attempts: list[Attempt],
    calibration: CalibrationSettings | None,
    clock: _Clock,
) -> Found:
    best = _best(attempts)
    place, model = [attempt is best for attempt in attempts].index(True), None
    notes = []
    if glitches := problem.glitches:
        notes.append(f"{glitches:,} values leap far from their neighbours, and count as missing.")
    if clock.has_passed() and not (best.verdict and best.verdict.is_settled):
        notes.append(f"The budget of {clock.budget:g} s ended the search. A larger one may help.")
    if isinstance(best.made, Factors):
        best, model = problem.finished(best, calibration.max_steps if calibration else 0)
    elif isinstance(run := best.made, Fitted):
        if calibration:
            (run,) = calibrate(problem.data, [run], calibration, problem.work)
            best = problem.by_forcing(run, best.fine)._replace(recipe=best.recipe)
        model = run.model
    candidates = [attempt.candidate for attempt in attempts]
    candidates[place] = best.candidate
    warnings = (*(best.verdict.warnings if best.verdict else ()), *notes)
    return Found(model, best.candidate, best.verdict, tuple(candidates), warnings, best.recipe)
