"""More and more ReLUs, until a network keeps the teacher's attractor and largest exponent."""

import logging
from collections.abc import Iterator
from functools import partial
from threading import Event
from typing import NamedTuple

import numpy as np

from palrnn.fitting.simplify.maps import network_for_map
from palrnn.fitting.simplify.student import Lesson, Student
from palrnn.fitting.simplify.teacher import Match, Teacher
from palrnn.model.almost_linear import AlmostLinear
from palrnn.support.progress import progress
from palrnn.support.seeds import derive_seed, generator
from palrnn.support.threads import in_order

logger = logging.getLogger(__name__)
GATES = (1, 2, 3, 4, 6, 8, 12, 16)
_FEW_GATES, _TRIES_FOR_A_MAP = 2, 4
_PROMISING, _FUTILE = 2.5, 9.0  # Misfits, over the bound of D_stsp.
_FIRST_GENERATIONS, _GENERATIONS = 12, 18
_FIRST_SIZE, _LAST_SIZE = 0.7, 0.2
# Tuning ends well within the bounds, or once an error stays so many times its bound.
_WELL_WITHIN, _HOPELESS = 0.85, (5.0, 3.0, 2.2, 1.8, 1.5, 1.35, 1.25, 1.2, 1.15, 1.1, 1.05, 0.0)


class Rung(NamedTuple):
    network: AlmostLinear
    match: Match


def ladder(teacher: Teacher, gates: tuple[int, ...], seed: int) -> list[Rung]:
    rungs: list[Rung] = []
    with progress("Trying more ReLUs", len(gates), may_end_early=True) as advance:
        for count in gates:
            rungs.append(min(_improving(teacher, count, seed), key=lambda one: one.match.excess))
            match = rungs[-1].match
            logger.info("ReLUs: %d. D_stsp %.2f, %s", count, match.d_stsp, match.status)
            advance(1)
            if match.excess <= 1:
                break
    return rungs


def _most_promising(teacher: Teacher, gates: int, seed: int) -> Student:
    """Training says little of how a network runs, so each is tuned a little before the choice."""

    def trained(number: int, is_slow: bool, _: Event) -> Student:
        lesson = Lesson(teacher, gates, generator("simplify", seed, gates, number))
        return tuned(lesson.trained(is_slow), _)

    def tuned(student: Student, _: Event) -> Student:
        return student.tuned(_FIRST_SIZE, _FIRST_GENERATIONS)

    if (first := trained(0, True, Event())).misfit < _PROMISING * teacher.bound:
        return first
    # A few slow gates soon reach their limit. Fast ones can flicker, which gains more later.
    has_many, students = gates > _FEW_GATES, list[Student]()
    for numbers, is_slow in ((1, 2), has_many), ((3, 4), False):
        with in_order([partial(trained, number, is_slow) for number in numbers]) as results:
            students += results
        if min(one.misfit for one in (first, *students)) > _FUTILE * teacher.bound:
            return min(first, *students, key=lambda one: one.misfit)
    students.append(first)
    students.sort(key=lambda one: one.misfit * (2 if one is first and not has_many else 1))
    with in_order([partial(tuned, student) for student in students[:2]]) as results:
        return min(results, key=lambda one: one.misfit)


def _improving(teacher: Teacher, gates: int, seed: int) -> Iterator[Rung]:
    """The best of several networks after each round of tuning. Every match has runs of its own."""
    if teacher.scale.is_stepwise:
        for number in range(_TRIES_FOR_A_MAP):
            network = network_for_map(teacher, gates, generator("simplify", seed, gates, number))
            yield Rung(network, teacher.match(network, derive_seed(seed, gates, number)))
        return
    student = _most_promising(teacher, gates, seed)
    least = np.inf
    for number, hopeless in enumerate(_HOPELESS):
        size = _FIRST_SIZE * (_LAST_SIZE / _FIRST_SIZE) ** (number / len(_HOPELESS))
        student = student.tuned(size, _GENERATIONS)
        match = teacher.match(student.network, derive_seed(seed, gates, number))
        yield Rung(student.network, match)
        least = min(least, match.excess, student.misfit / teacher.bound)
        if match.excess < _WELL_WITHIN or least > hopeless:
            return
