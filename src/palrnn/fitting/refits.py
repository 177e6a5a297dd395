"""Repeating the fit that made a model, on a part of the recording."""

from contextlib import suppress
from dataclasses import dataclass, replace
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

_WORSE = 2.0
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
    """A `task` of a `problem` whose columns are in this `order`, and the CRPS that it gave."""

    problem: Problem
    order: ColumnOrder
    task: Task
    crps: float

    @classmethod
    def of(cls, model: Model, problem: Problem) -> Self | None:
        """None unless the model's file says how the search made it."""
        if not (factors := model.factors):
            return None
        settings, scorer = None, problem.judge.scorer
        for key, kind in _SETTINGS.items():
            with suppress(ValidationError):
                settings = kind.model_validate(model.meta.get(key))
        if factors.n_gates and not settings:
            return None
        task = Task(settings, factors if model.metadata.continued else None, may_take_long=True)
        order = ColumnOrder(np.arange(factors.n_channels + factors.n_inputs), factors.n_channels)
        return cls(problem, order, task, float(scorer.crps(scorer.forecasts(factors)).mean()))

    def __call__(self, part: Recording, number: int, seed: int, proceed: Proceed) -> Factors | None:
        """A forecast fit counts as failed if its forecasts are far worse than the first one's."""
        task, part, scorer = self.task, self.order.recording(part), self.problem.judge.scorer
        if isinstance(task.settings, EvidenceFitSettings) and not task.start:
            task = replace(task, settings=resized(task.settings, number, part.rows[0].shape[1]))
        if not (factors := self.problem.fitted(task, part, seed, proceed)):
            return None
        by_forecasts = isinstance(task.settings, ForecastFitSettings)
        if by_forecasts and scorer.crps(scorer.forecasts(factors)).mean() > _WORSE * self.crps:
            return None
        return self.order.restored(factors)
