"""Which attempts the search makes, in rounds. Each round depends only on the scores before it.

The evidence fit goes first, since it is the cheapest, and the best where a model can be exactly
right. It grows for as long as its errors look like measurement noise. Otherwise the forecast fit
finds its horizon, and then its size. Each fit is also continued by the other.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from palrnn.data.recording import Recording
from palrnn.fitting.attempts import Attempt, Task
from palrnn.fitting.evidence.noise import wander
from palrnn.fitting.evidence.sizes import evidence_settings
from palrnn.fitting.forecast.sizes import (
    BRIEF,
    BRISK,
    LARGE,
    MYOPIC,
    SMALL,
    USUAL,
    Size,
    forecast_settings,
)
from palrnn.fitting.sensor.colour import filter_stride
from palrnn.settings.evidence_fit import MAX_WEIGHTS, EvidenceFitSettings
from palrnn.settings.sensor import NO_PARTS, SensorParts

Rounds = Iterator[list[Task]]
_REACH = (0.25, 8)  # The shortest and the longest horizon, in periods.
# Ratios of the CRPS: to gain from a sensor's parts or from size, and to be worth continuing.
_FAR_BETTER, _CLEARLY_BETTER, _WITHIN_REACH = 0.5, 0.85, 1.3
# Fast events are far apart where the correlation time is under this share of the period.
_PULSED = 0.125
# Horizons in correlation times, and histories. Whether such a fit keeps time is partly luck.
_BRISK_RUNS = ((1.5, 1.0), (1.5, 1.5), (1, 1.5), (2, 0.5), (1.25, 1.25), (1.75, 1.0))
# In a correlation time, and beside the observation noise. More states never mended more than this.
_HOPELESS_WANDER = 3.0
_ROUNDS_FOR_THE_SENSOR = 3
_ADDED_GATES, _MANY_WEIGHTS = 12, 800
_CONTINUED = {"rate": 0.002, "updates": 1_500}


@dataclass(frozen=True)
class Plan:
    """`made` must hold the attempts of each round before the next one is asked for."""

    train: Recording
    method: str
    states: int | None
    made: Sequence[Attempt]
    forced: SensorParts = NO_PARTS

    def rounds(self) -> Rounds:
        if self.method != "forecast":
            yield from self._by_evidence()
        elif self._has_linear:
            yield [Task(None)]
            if len(set(first := self._first_forecasts())) > 1:
                yield first
        if self.method == "forecast" or (self.method == "auto" and not self._suits_evidence):
            yield from self._by_forecasts()

    def _by_evidence(self) -> Rounds:
        def grown(extra: int, is_sharp: bool = False) -> Task:
            settings = evidence_settings(self.train, extra, is_sharp, self.states)
            return Task(settings, parts=self._parts("evidence"))

        yield [grown(0)]
        if any(self._needs_more_steps(one) for one in self.made):
            yield [replace(grown(0), may_take_long=True)]
        for _ in range(_ROUNDS_FOR_THE_SENSOR):
            if tasks := self.for_the_sensor():
                yield tasks
        linear = [Task(None)] * (self.method == "auto" and self._has_linear)
        if self.method == "auto" and self._is_beyond_evidence:
            yield [*linear, *self._first_forecasts()]
            return
        yield [grown(1), grown(0, True), *linear]
        if self.method == "auto":
            yield [*self._first_forecasts(), *[grown(2)] * self._is_deterministic]
            if self._is_deterministic:
                yield [*self._continued(self._best("forecast")), grown(1, True)]
        else:
            yield [grown(2), grown(1, True)]

    def for_the_sensor(self) -> list[Task]:
        """With all parts that the best evidence fit lacks, then with fewer: clues can mislead."""
        if not (leader := self._leader("evidence")):
            return []
        tried = {one.task.parts: one for one in self.made if one.task.method == "evidence"}
        others = [leader.wanted]
        # A low-pass filter is so plain to see that a failure is the fault of another part.
        is_filtered = leader.wanted.colour and filter_stride(self.train) > 1
        if (fullest := tried.get(leader.wanted)) and (is_filtered or self._is_promising(fullest)):
            others = [self.forced | leader.wanted.without(k) for k, has in leader.wanted if has]
        return [replace(leader.task, parts=one) for one in others if one not in tried]

    def _first_forecasts(self) -> list[Task]:
        """Without the drift and hum that the data seem to have, and with them."""
        task, first = self._forecast(1, SMALL), self._leader("evidence") or self._leader("linear")
        wanted = first.wanted.without("colour") if first else NO_PARTS
        return [task, replace(task, parts=self.forced | wanted)]

    def _leader(self, method: str) -> Attempt | None:
        """A forecast fit's free runs are too much a matter of luck to choose a sensor by."""
        own = [one for one in self.made if one.task.method == method]
        return min(own, key=lambda a: a.cost if method == "forecast" else a.score, default=None)

    def _parts(self, method: str) -> SensorParts:
        leader = self._leader(method)
        is_kept = leader and (method == "forecast" or self._is_promising(leader))
        return leader.task.parts if leader and is_kept else self.forced

    def _is_promising(self, attempt: Attempt) -> bool:
        """A sensor's parts can take up what the dynamics miss, so they need more than low noise."""
        if wander(attempt.factors, self.train.scale) > _HOPELESS_WANDER:
            return False
        has_no_parts, verdict = attempt.task.parts == self.forced, attempt.verdict
        plain = min((one.crps for one in self.made if one.task.parts == self.forced), default=0)
        return (
            has_no_parts
            or (attempt.has_white_errors and attempt.crps < _FAR_BETTER * plain)
            or attempt.is_deterministic
            or bool(verdict and verdict.long_runs != "poor")
        )

    @property
    def _has_linear(self) -> bool:
        """Its states are the delays that it needs, and its sensor is plain."""
        return not (self.states or self.forced)

    def _by_forecasts(self) -> Rounds:
        tried, wanted = dict[float, float](), [1.0, 2.0]
        while wanted:
            yield [self._forecast(periods, USUAL) for periods in wanted]
            tried |= {periods: self._crps(periods, USUAL) for periods in wanted}
            best = min(tried, key=tried.__getitem__)
            wanted = [n for n in (best / 2, 2 * best) if _REACH[0] <= n <= _REACH[1]]
            wanted = [n for n in wanted if n not in tried]
        gains_by_size = tried[best] < _CLEARLY_BETTER * self._crps(1, SMALL)
        sizes = [LARGE] if gains_by_size else [BRIEF, SMALL, MYOPIC]
        if self.method == "forecast":
            sizes = [LARGE, BRIEF, MYOPIC]
        yield [self._forecast(best, size) for size in sizes]
        scale, leader = self.train.scale, self._best()
        quick = scale.correlation_time / scale.period
        if leader and not leader.is_sound and quick < _PULSED:
            yield [self._forecast(n * quick, BRISK._replace(history=h)) for n, h in _BRISK_RUNS]
        if self.method == "forecast":
            return
        leader, by_evidence = self._best(), self._best("evidence")
        is_close = by_evidence and leader and by_evidence.crps < _WITHIN_REACH * leader.crps
        yield [
            *self._continued(by_evidence if is_close else None, best),
            *self._continued(None if leader and leader.is_sound else self._best("forecast")),
        ]

    def _forecast(self, periods: float, size: Size) -> Task:
        settings = forecast_settings(self.train, periods, size, self.states)
        return Task(settings, parts=self._parts("forecast"))

    def _continued(self, attempt: Attempt | None, periods: float = 1) -> list[Task]:
        """By the other fit, if that can take it."""
        if not attempt:
            return []
        start = attempt.factors
        if not start.encoder:
            settings = forecast_settings(self.train, periods, USUAL, start.n_states)
            return [Task(settings.model_copy(update=_CONTINUED), start)] * (not start.disturbance)
        room = (MAX_WEIGHTS - start.theta.size) // (start.U.shape[1] + 1 + start.n_states)
        if room < 0 or start.theta.size > self.train.n_values:
            return []
        sizes = {"gates": start.n_gates, "added_gates": min(room, _ADDED_GATES)}
        own = EvidenceFitSettings(**sizes, hidden=start.n_states - start.n_channels)
        return [Task(own, start, parts=attempt.task.parts)]

    def _crps(self, periods: float, size: Size) -> float:
        task = self._forecast(periods, size)
        own = (one for one in self.made if one.task.settings == task.settings)
        return min((one.crps for one in own), default=float("inf"))

    def _best(self, method: str | None = None) -> Attempt | None:
        own = [one for one in self.made if method in (None, one.task.method)]
        return min(own, key=lambda one: one.crps if method else one.score, default=None)

    def _needs_more_steps(self, attempt: Attempt) -> bool:
        """A large model gets only a few, which are enough to show whether it can ever fit."""
        is_large = attempt.factors.theta.size > _MANY_WEIGHTS
        return is_large and wander(attempt.factors, self.train.scale) < 10 * _HOPELESS_WANDER

    @property
    def _is_deterministic(self) -> bool:
        """Whether some evidence fit leaves only white measurement noise."""
        return any(one.is_deterministic for one in self.made)

    @property
    def _is_beyond_evidence(self) -> bool:
        """A map needs process noise wherever a state is missing, so there that says nothing."""
        return not (self.train.scale.is_map or any(map(self._is_promising, self.made)))

    @property
    def _suits_evidence(self) -> bool:
        return bool((leader := self._best()) and leader.is_deterministic)
