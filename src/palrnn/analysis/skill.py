"""Whether a model forecasts held-out rows better than a linear model and analogues do.

These two are the quick forms of those in a backtest. Each takes the best of a few settings on the
very rows that it is scored on, since the model was chosen there too.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Float

from palrnn.data.recording import Recording
from palrnn.inference.analogues import Analogues
from palrnn.inference.autoregression import LinearForecast, longest_order
from palrnn.inference.baselines import Predictor
from palrnn.inference.forecast import mean_over_origins
from palrnn.inference.held_out import Runs, Scorer
from palrnn.support.arrays import Array

Standing = Literal["better", "level", "worse"]
# A difference counts beyond this share of the baseline's error, and this many standard errors.
_SHARE, _ERRORS = 0.1, 2.0
_LINEAR = "a linear model"
_MOST_VALUES, _LONGEST_ORDER, _NEIGHBOURS = 40_000, 32, 8
_RIDGE, _TINY = 1e-7, 1e-300


class Comparison(NamedTuple):
    """The model's mean squared error over a baseline's."""

    baseline: str
    ratio: float
    standing: Standing

    @property
    def is_linear(self) -> bool:
        return self.baseline == _LINEAR


@dataclass(frozen=True, eq=False)
class Rivals:
    train: Recording
    scorer: Scorer

    def comparisons(self, runs: Runs) -> tuple[Comparison, ...]:
        """The baseline that does best comes first."""
        own, found = self.scorer.errors(runs.mean(axis=0)), []
        for name, other in self._errors.items():
            # One forecast that both miss by far would hide the others, unless in logarithms.
            gaps = np.c_[own - other, np.log((own + _TINY) / (other + _TINY))]
            means, errors = mean_over_origins(gaps, self.scorer.origins.dependence)
            is_sure = np.sign(gap := means[0]) * means > _ERRORS * np.nan_to_num(errors)
            is_clear = abs(gap) > _SHARE * other.mean() and is_sure.any()
            standing: Standing = "level" if not is_clear else "worse" if gap > 0 else "better"
            found.append(Comparison(name, float(own.mean() / max(other.mean(), _TINY)), standing))
        return tuple(sorted(found, key=lambda one: -one.ratio))

    @cached_property
    def _errors(self) -> dict[str, Float[Array, " origin"]]:
        origins, best = self.scorer.origins, dict[str, Float[Array, " origin"]]()
        for name, predict in self._baselines():
            errors = self.scorer.errors(
                predict(origins.pasts, origins.inputs)[:, self.scorer.leads]
            )
            best[name] = min(errors, best.get(name, errors), key=np.sum)
        return best

    def _baselines(self) -> Iterator[tuple[str, Predictor]]:
        period, horizon = self.train.scale.period, self.scorer.origins.horizon
        train = self.train.first(max(_MOST_VALUES // self.train.rows[0].shape[1], 4 * horizon))
        longest = min(longest_order(train), _LONGEST_ORDER)
        for order in {longest, -(-longest // 8)}:
            yield _LINEAR, LinearForecast(train, order, _RIDGE)
        for window in {max(2, round(period / 4)), round(period)}:
            if len(analogues := Analogues(train, horizon, window, _NEIGHBOURS)):
                yield "analogues", analogues
