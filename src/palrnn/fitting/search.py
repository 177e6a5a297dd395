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

from threadpoolctl import threadpool_limits

from palrnn.analysis import warning
from palrnn.analysis.quality import Verdict
from palrnn.data.recording import Recording
from palrnn.fitting.attempts import MOST_WORK, Attempt, Problem, Tried, concluded
from palrnn.fitting.forecast.plan import rounds
from palrnn.fitting.ladder import ladder
from palrnn.fitting.pulses import fallback
from palrnn.fitting.recipes import Recipe, recipes, train_recipe
from palrnn.model.model import Model
from palrnn.model.rounded_gates import Factors
from palrnn.paper.selection import Candidate
from palrnn.settings.evidence_fit import MAX_STATES, EvidenceFitSettings
from palrnn.settings.finetuning import CalibrationSettings
from palrnn.settings.forecast_fit import ForecastFitSettings
from palrnn.support.errors import Diverged, InputError
from palrnn.support.progress import Advance, progress
from palrnn.support.threads import Abandoned, in_order

logger = logging.getLogger(__name__)
Method = Literal["auto", "evidence", "forecast", "itf"]

_FEWEST_ROWS, _ROWS_PER_CHANNEL = 50, 10
_WORK, _ATTEMPTS, _ATTEMPTS_ON_THE_CLOCK = 16.0, 8, 200
_AFTER_A_GOOD_ONE, _TO_SHOW_LINEAR = 2, 3
_STEPS_IN_AN_ATTEMPT = 60
_NEARLY_AS_GOOD = 0.02
_CLEARLY = 0.01
_FORECAST_UPDATES, _ABOUT_THE_SAME = 28_000, 1.1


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

    def proceed(self, unwanted: Event, work: float) -> bool:
        """Count an attempt's work, and say whether it may go on."""
        self.show(work)
        if unwanted.is_set():
            raise Abandoned
        return not self.has_passed()


def search(
    problem: Problem,
    method: Method,
    seed: int,
    budget: float | None,
    calibration: CalibrationSettings | None,
    states: int | None = None,
) -> Attempt[Model]:
    """`budget` is in seconds. Without `calibration` the noise stays as training left it.

    `states` fixes the number of states of the evidence fit and the forecast fit.
    """
    if max(len(problem.data.mean), states or 0) > MAX_STATES:
        if method in ("evidence", "forecast"):
            raise InputError(f"the {method} fit takes up to {MAX_STATES} states: try --method itf")
        method = "itf"
    tries: list[Tried] = []
    bar = progress("Searching, in % of the longest search", 100, may_end_early=True)
    with threadpool_limits(1), bar as advance:
        clock = _Clock(budget or math.inf, advance)
        if method != "itf":
            _check_size(problem.judge.train)
        if method == "forecast":
            chosen = _by_forecasts(tries, problem, seed, clock, states)
        else:
            chosen = _by_free_runs(tries, problem, method, seed, clock, states)
        best = (
            _with_notes(problem.finished(chosen, calibration), problem, clock) if chosen else None
        )
        candidates = [
            best.candidate if best and one.attempt is chosen else one.candidate for one in tries
        ]
        if method == "auto" and (beat := fallback.mean_beat(problem, best, seed)):
            best, candidates = beat, [*candidates, beat.candidate]
    if not best:
        problem.work.clear()
        raise Diverged("every attempt failed. Look for outliers or a trend.")
    return concluded(best, candidates, problem)


def _by_free_runs(
    tries: list[Tried],
    problem: Problem,
    method: Method,
    seed: int,
    clock: _Clock,
    states: int | None,
) -> Attempt[Factors | Model] | None:
    rungs, is_timed = _rungs(problem, seed, clock, states), clock.budget < math.inf
    if method != "itf":
        _climb(tries, islice(rungs, _ATTEMPTS), clock, math.inf if is_timed else _WORK)
    if method != "evidence" and not (_is_enough(tries, "good") or (tries and clock.has_passed())):
        _force(tries, problem, seed, clock)
    if is_timed and method != "itf" and not (_is_enough(tries, "good") or clock.has_passed()):
        _climb(tries, islice(rungs, _ATTEMPTS_ON_THE_CLOCK), clock, math.inf)
    return _best(tries)


def _by_forecasts(
    tries: list[Tried], problem: Problem, seed: int, clock: _Clock, states: int | None
) -> Attempt[Factors | Model] | None:
    """Of the attempts whose held-out CRPS is about the least, the one with the best free runs.

    A linear model is among them, and wins where its quality is as good.
    """

    def attempt(settings: ForecastFitSettings, unwanted: Event) -> Tried:
        def proceed(updates: int) -> bool:
            return clock.proceed(unwanted, updates * _WORK / _FORECAST_UPDATES)

        return problem.by_forecast(settings, seed, proceed, clock.budget)

    if not len(problem.held_out):
        raise InputError(
            "the held-out end of the data has nothing to forecast: it is constant, empty or too "
            "short. Cut that end off, or raise --validation."
        )

    crps: dict[ForecastFitSettings, float] = {}
    for settings in rounds(problem.judge.train, states, crps):
        with in_order([partial(attempt, one) for one in settings], at_once=True) as results:
            for one, result in zip(settings, results, strict=True):
                _note(tries, result)
                crps[one] = result.candidate.loss if result.attempt else math.inf
        if clock.has_passed():
            break
    if not states:  # Its states are the delays that it needs.
        _note(tries, problem.by_regression(seed))
    made = [one.attempt for one in tries if one.attempt]
    bounded = [one for one in made if one.candidate.dynamics != "diverged"] or made
    least = min((one.candidate.loss for one in bounded), default=math.inf)
    near = [one for one in bounded if one.candidate.loss <= _ABOUT_THE_SAME * least]

    def place(one: Attempt[Factors | Model]) -> tuple[float, ...]:
        quality, lifeless = one.verdict.rank[:2]
        return quality, one.candidate.method != "linear", lifeless, one.candidate.loss

    return min(near, key=place, default=None)


def _check_size(train: Recording) -> None:
    if train.n_seen < (needed := max(_FEWEST_ROWS, _ROWS_PER_CHANNEL * train.n_channels)):
        raise InputError(
            f"the data are too short: the training part has {train.n_seen} rows with a value, and "
            f"this fit needs {needed}. To learn an attractor, record some tens of its periods."
        )


def _rungs(
    problem: Problem, seed: int, clock: _Clock, states: int | None
) -> Iterator[Callable[[Event], Tried]]:
    def attempt(rung: int, settings: EvidenceFitSettings, unwanted: Event) -> Tried:
        proceed = partial(clock.proceed, unwanted)
        return problem.by_evidence(settings, seed, rung, proceed, clock.budget)

    train = problem.judge.train
    rungs = ladder(train.n_channels, train.n_values, train.scale, train.n_inputs, states)
    for rung, settings in enumerate(rungs):
        yield partial(attempt, rung, settings)


def _climb(
    tries: list[Tried], rungs: Iterator[Callable[[Event], Tried]], clock: _Clock, work: float
) -> None:
    with in_order(rungs) as results:
        for result in results:
            _note(tries, result)
            if _is_enough(tries, "settled") or clock.has_passed():
                return
            if sum(one.work for one in tries) > work:
                return


def _force(tries: list[Tried], problem: Problem, seed: int, clock: _Clock) -> None:
    """Such models have no quick filter, so the best one so far denoises the recording for them."""
    best, data = _best(tries), problem.data
    fine = problem.judge.yardstick_of(best.model) if best else None

    def attempt(recipe: Recipe, _: Event) -> Tried:
        run = train_recipe(data, recipe, seed, problem.own_workspace())
        made = problem.by_forcing(run, recipe, fine)
        return Tried(made.candidate if made else Candidate(run.tau, run.seed, "diverged"), made)

    tried = recipes(data.recording(data.train).values)
    with in_order(partial(attempt, recipe) for recipe in tried) as results:
        for result in results:
            _note(tries, result)
            if (result.attempt and result.attempt.verdict.is_settled) or clock.has_passed():
                return


def _note(tries: list[Tried], tried: Tried) -> None:
    tries.append(tried)
    one = tried.candidate
    if len(tries) > 1 or one.quality != "good" or one.method == "forecast":
        outcome = f"{one.quality}, {one.dynamics}" if one.quality else "failed"
        logger.info("Attempt %d, by %s: %s", len(tries), one.method, outcome)


def _is_enough(tries: list[Tried], wanted: Literal["good", "settled"]) -> bool:
    attempts = [one.attempt for one in tries if one.attempt]
    verdicts = [one.verdict for one in attempts]
    if len(verdicts) >= _TO_SHOW_LINEAR and all(map(_shows_noise, verdicts)):
        return True
    sound = [number for number, verdict in enumerate(verdicts) if verdict.is_sound]
    if sound and (wanted == "good" or len(verdicts) > sound[0] + _AFTER_A_GOOD_ONE):
        return True
    return any(one.verdict.is_settled and not one.is_noisy for one in attempts)


def _shows_noise(verdict: Verdict) -> bool:
    """A model that predicts far worse than a linear one shows only that its fit failed."""
    found = verdict.findings
    return found.is_linear and (found.looks_gaussian or found.gain_per_value > -_NEARLY_AS_GOOD)


def _best(tries: list[Tried]) -> Attempt[Factors | Model] | None:
    def place(number: int) -> tuple[float, ...]:
        if not (attempt := tries[number].attempt):
            return (math.inf,)
        # A later model is a larger one, and has to predict clearly better.
        rank = attempt.verdict.rank
        return (*rank[:-1], attempt.spread + _CLEARLY * number, rank[-1])

    return tries[min(range(len(tries)), key=place)].attempt if tries else None


def _with_notes(best: Attempt[Model], problem: Problem, clock: _Clock) -> Attempt[Model]:
    notes = [warning.glitches(problem.glitches)] if problem.glitches else []
    is_cut_short = best.candidate.method == "forecast" or not best.verdict.is_settled
    if clock.has_passed() and is_cut_short:
        notes.append(warning.budget_ended(clock.budget))
    return replace(best, verdict=best.verdict.noting(*notes))
