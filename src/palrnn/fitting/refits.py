"""Repeating the fit that made a model, on a part of the recording."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from palrnn.data.column_order import ColumnOrder
from palrnn.data.recording import Recording
from palrnn.fitting.attempts import Problem, Task
from palrnn.fitting.evidence.ascent import Proceed
from palrnn.fitting.resampling import resized
from palrnn.model.model import Model
from palrnn.model.rounded_gates import Factors
from palrnn.settings.evidence_fit import EvidenceFitSettings
from palrnn.settings.forecast_fit import ForecastFitSettings
from palrnn.settings.sensor import NO_PARTS

_WORSE = 2.0
# A forecast fit is dear, so it goes on from the first one, at a rate that lets it move far.
_AGAIN = {"rate": 0.005, "updates": 1_200}
_SETTINGS: dict[str, type[EvidenceFitSettings | ForecastFitSettings]] = {
    "evidence_fit": EvidenceFitSettings,
    "forecast_fit": ForecastFitSettings,
}


def record_of(task: Task) -> dict[str, Any]:
    """The entries of `meta` from which the fit can be repeated."""
    if not task.settings:
        return {}
    return {f"{task.method}_fit": task.settings.model_dump(), "continued": bool(task.start)}


@dataclass(frozen=True, eq=False)
class Repetition:
    """The `task` that gave `fitted` for a `problem`, whose columns are in this `order`."""

    problem: Problem
    order: ColumnOrder
    task: Task
    fitted: Factors

    @classmethod
    def of(cls, model: Model, problem: Problem) -> Self | None:
        """None unless the model's file says how the search made it."""
        if not (factors := model.factors):
            return None
        settings = None
        for key, kind in _SETTINGS.items():
            with suppress(ValidationError):
                settings = kind.model_validate(model.meta.get(key))
        if factors.n_gates and not settings:
            return None
        start, own = factors if model.metadata.continued else None, factors.disturbance
        task = Task(settings, start, may_take_long=True, parts=own.kinds if own else NO_PARTS)
        order = ColumnOrder(np.arange(factors.n_channels + factors.n_inputs), factors.n_channels)
        return cls(problem, order, task, factors)

    def __call__(self, part: Recording, number: int, seed: int, proceed: Proceed) -> Factors | None:
        """A forecast fit counts as failed if its forecasts are far worse than the first one's."""
        task, part = self.task, self.order.recording(part)
        if by_forecasts := isinstance(task.settings, ForecastFitSettings):
            task = Task(task.settings.model_copy(update=_AGAIN), self.fitted, parts=task.parts)
        elif isinstance(task.settings, EvidenceFitSettings) and not task.start:
            task = replace(task, settings=resized(task.settings, number, part.rows[0].shape[1]))
        factors = self.problem.fitted(task, part, seed, proceed)
        if not factors or (by_forecasts and self._crps(factors) > _WORSE * self._first_crps):
            return None
        return self.order.restored(factors)

    def _crps(self, factors: Factors) -> float:
        scorer = self.problem.judge.scorer
        return float(scorer.crps(scorer.forecasts(factors)).mean())

    @cached_property
    def _first_crps(self) -> float:
        return self._crps(self.fitted)
