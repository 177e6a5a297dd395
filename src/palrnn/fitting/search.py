"""A fit with no settings: rounds of attempts on all cores, of which one held-out score chooses."""

import logging
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Event
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from palrnn.analysis import warning
from palrnn.analysis.warning import FEW_ROWS
from palrnn.data.column_order import ColumnOrder
from palrnn.fitting.attempts import Attempt, Problem, Task, scored
from palrnn.fitting.chosen import Chosen, concluded
from palrnn.fitting.plan import Plan
from palrnn.fitting.refits import Repetition, record_of
from palrnn.inference.conformal import band_factors
from palrnn.inference.plausible import extremes
from palrnn.model.model import as_model
from palrnn.settings.evidence_fit import MAX_STATES
from palrnn.settings.sensor import NO_PARTS
from palrnn.support.errors import Diverged, InputError
from palrnn.support.progress import Advance, progress
from palrnn.support.provenance import versions
from palrnn.support.seeds import derive_seed
from palrnn.support.threads import Abandoned, in_order

logger = logging.getLogger(__name__)
_FEWEST_ROWS, _ROWS_PER_CHANNEL, _MANY_ROWS = 50, 10, 20_000
_WORK_OF_A_SEARCH = 40.0
# Forecasts are averaged over so many fits at most, whose cost is within this of the least.
_MOST_AVERAGED, _ABOUT_AS_GOOD = 5, 0.14


@dataclass
class _Clock:
    """Without a `budget` it never runs out, and the bar counts work instead."""

    budget: float
    advance: Advance
    started: float = field(default_factory=time.monotonic)
    work: float = 0.0
    percent: int = 0

    def has_passed(self) -> bool:
        return time.monotonic() - self.started > self.budget

    def proceed(self, unwanted: Event, is_first: bool, work: float) -> bool:
        """When the time is up, the first attempt ends where it stands, and any other is dropped."""
        self.work += work
        share = (time.monotonic() - self.started) / self.budget
        share = share or 1 - math.exp(-2 * self.work / _WORK_OF_A_SEARCH)
        self.advance(more := max(0, min(int(100 * share), 99) - self.percent))
        self.percent += more
        if unwanted.is_set() or (self.has_passed() and not is_first):
            raise Abandoned
        return not self.has_passed()


@dataclass
class _Search:
    problem: Problem
    seed: int
    clock: _Clock
    tried: list[tuple[Task, Attempt | None]] = field(default_factory=list)
    is_cut_short: bool = False
    numbers: dict[Task, int] = field(default_factory=dict)
    first: int = 0

    @property
    def made(self) -> list[Attempt]:
        return [attempt for _, attempt in self.tried if attempt]

    @property
    def best(self) -> Attempt | None:
        return min(self.made, key=lambda one: (not one.verdict, one.score), default=None)

    def run(self, method: str, states: int | None) -> None:
        """With a budget the plan is gone through again, with new seeds, until a model is good."""
        while not self._is_final():
            own: list[Attempt] = []
            done: list[Task] = []
            self.numbers, self.first = {}, len(self.tried)
            plan = Plan(self.problem.judge.train, method, states, own, self.problem.sensor.forced)
            for tasks in plan.rounds():
                done += (new := [task for task in dict.fromkeys(tasks) if task not in done])
                own += self._round(new)
                if self._is_final() and set(plan.for_the_sensor()) <= set(done):
                    return
                if self.clock.has_passed() and self.made:
                    self.is_cut_short = True
                    return
            if self.clock.budget == math.inf or not self.best or self.best.is_sound:
                return

    def _round(self, tasks: list[Task]) -> Iterator[Attempt]:
        to_beat = self.best.score if self.best else math.inf
        jobs = [partial(self._attempt, task, self._number(task), to_beat) for task in tasks]
        with in_order(jobs) as results:
            for task, result in zip(tasks, results, strict=True):
                if isinstance(result, Abandoned):
                    return
                self.tried.append((task, result))
                outcome = f"held-out CRPS {result.crps:.3g}" if result else "failed"
                if len(self.tried) > 1:
                    logger.info("Attempt %d, by %s: %s", len(self.tried), task.method, outcome)
                if result:
                    yield result

    def _number(self, task: Task) -> int:
        """Tasks that differ only in their sensor share a seed, so that luck decides less."""
        return self.numbers.setdefault(
            replace(task, parts=NO_PARTS), self.first + len(self.numbers)
        )

    def _attempt(
        self, task: Task, number: int, to_beat: float, unwanted: Event
    ) -> Attempt | Abandoned | None:
        is_first = to_beat == math.inf
        proceed = partial(self.clock.proceed, unwanted, is_first)
        budget = self.clock.budget if is_first else math.inf
        train, seed = self.problem.judge.train, derive_seed(self.seed, number)
        try:
            factors = self.problem.fitted(task, train, seed, proceed, budget)
        except Abandoned as dropped:
            return dropped
        return self.problem.attempt(task, factors, self.seed, to_beat) if factors else None

    def _is_final(self) -> bool:
        """Whether the best model is as good as the true one, or the data are plainly linear."""
        if not ((best := self.best) and (verdict := best.verdict)):
            return False
        if best.task.method == "linear":
            found, has_rival = verdict.findings, any(one.factors.encoder for one in self.made)
            is_plain = found.is_linear and found.looks_gaussian and found.rows >= FEW_ROWS
            leads = all(best.cost < one.cost + _ABOUT_AS_GOOD for one in self.made)
            return has_rival and is_plain and leads
        # How many states are hidden shows only beside a model with more.
        if best.factors.n_states > best.factors.n_channels:
            return best.is_deterministic and verdict.is_settled and len(self.tried) > 1
        is_long = verdict.findings.rows >= _MANY_ROWS
        return verdict.is_settled and (best.is_deterministic or (best.has_white_errors and is_long))


def search(
    problem: Problem,
    method: str,
    seed: int,
    budget: float | None = None,
    states: int | None = None,
    averaged: bool = True,
) -> Chosen:
    """`method` is auto, evidence or forecast, and `budget` is in seconds.

    If it is to be `averaged`, the model's members are the other fits that forecast about as well.
    """
    order = ColumnOrder.of(problem.data.recording(problem.data.train))
    own = replace(problem, data=order.prepared(problem.data))
    _check(own, method, states)
    bar = progress("Searching, in % of a long search", 100, may_end_early=True)
    with threadpool_limits(1), bar as advance:
        searching = _Search(own, seed, _Clock(budget or math.inf, advance))
        if method != "forecast" and not (states or own.sensor.forced):
            searching.tried += [(one.task, one) for one in own.stored_attempts(order, seed)]
        searching.run(method, states)
    if not (best := searching.best):
        problem.work.clear()
        raise Diverged("every attempt failed. Look for outliers or a trend.")
    assert best.verdict
    others = _about_as_good(best, searching.made) if averaged else []
    runs = np.concatenate([one.runs for one in (best, *others)])
    verdict = own.judge.with_forecasts(best.verdict, runs)
    if glitches := own.data.recording(own.data.train, own.data.validation).n_values - (
        own.judge.whole.n_values
    ):
        verdict = verdict.noting(warning.glitches(glitches))
    if searching.is_cut_short:
        verdict = verdict.noting(warning.budget_ended())
    candidates = [own.candidate(task, attempt, seed) for task, attempt in searching.tried]
    place = [attempt for _, attempt in searching.tried].index(best)
    candidates[place] = scored(candidates[place], verdict)
    model = problem.data.stamp(as_model(order.restored(best.factors))).with_meta(
        **_record(best, own, seed),
        averaged=bool(others),
        band_factors=band_factors(own.judge.scorer, runs),
        extremes=extremes(np.concatenate(problem.judge.whole.rows)).tolist(),
    )
    model = replace(model, members=tuple(order.restored(one.factors) for one in others))
    refit = Repetition(own, order, best.task, best.factors)
    chosen = Chosen(model, candidates[place], verdict, refit)
    return concluded(chosen, candidates, problem)


def _check(problem: Problem, method: str, states: int | None) -> None:
    train = problem.judge.train
    if max(train.n_channels, states or 0) > MAX_STATES:
        raise InputError(f"the {method} fit takes up to {MAX_STATES} states: try --method itf")
    if train.n_seen < (needed := max(_FEWEST_ROWS, _ROWS_PER_CHANNEL * train.n_channels)):
        raise InputError(
            f"the data are too short: the training part has {train.n_seen} rows with a value, and "
            f"this fit needs {needed}. To learn an attractor, record some tens of its periods."
        )
    if not len(problem.judge.scorer.origins):
        raise InputError(
            "the held-out end of the data has nothing to forecast: it is constant, empty or too "
            "short. Cut that end off, or raise --validation."
        )


def _about_as_good(best: Attempt, made: list[Attempt]) -> list[Attempt]:
    """Beside a model that is as good as the true one, only those that forecast far better."""
    if best.is_deterministic and best.verdict and best.verdict.is_settled:
        made = [one for one in made if one.cost < best.cost - 2 * _ABOUT_AS_GOOD]
    ranked = sorted((one for one in made if one is not best), key=lambda one: one.cost)
    least = min(one.cost for one in (best, *ranked))
    return [one for one in ranked if one.cost < least + _ABOUT_AS_GOOD][: _MOST_AVERAGED - 1]


def _record(best: Attempt, problem: Problem, seed: int) -> dict[str, Any]:
    """The entries of `meta` that say how the model was made."""
    is_fitted = problem.noise_steps or best.task.method != "evidence"
    return {
        "tau": problem.tau,
        "seed": seed,
        "loss": best.crps,
        "noise": "calibrated" if is_fitted else "baseline",
        "fitted_values": problem.judge.train.n_values,
        "versions": versions(),
        **record_of(best.task),
    }
