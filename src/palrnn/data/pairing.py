"""A model together with a recording that it is scored on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Float

from palrnn.data.embedding import Embedding
from palrnn.data.for_model import components_of, model_inputs, standardised
from palrnn.data.inputs import channels_of, with_inputs
from palrnn.data.preparation import model_labels
from palrnn.data.series import Series
from palrnn.data.time_scale import TimeScale, time_scale
from palrnn.model.model import Model
from palrnn.support.arrays import Array, Trials


@dataclass(frozen=True, eq=False)
class Pairing:
    """`whole` holds the model's standardised channels, not their components, and its inputs.

    `labels` names those channels. `units` are the recording's own, one for each recorded channel.
    """

    model: Model
    whole: Trials
    labels: Sequence[str]
    dt: float | None = None
    units: Sequence[str] = ()
    time_unit: str = ""

    @classmethod
    def of(
        cls, model: Model, series: Series, dt: float | None = None, drop_outliers: bool = True
    ) -> Self:
        values = standardised(series, model, drop_outliers)
        whole = with_inputs(values, model_inputs(series.inputs, model))
        own = model.meta.get("channels") or ()
        names = own or series.channels
        labels = model_labels({**model.meta, "channels": names}, model.n_channels)
        units = series.matching(own, len(own), "the model").units if own and series.units else ()
        # A step that the data give is in their unit of time, even if they do not name it.
        is_own_step = series.dt in (None, model.meta.get("dt"))
        time_unit = series.time_unit or (model.meta.get("time_unit", "") if is_own_step else "")
        return cls(model, whole, labels, dt, units or series.units, str(time_unit) if dt else "")

    @cached_property
    def reduced(self) -> Model:
        return self.model.reduced()

    @cached_property
    def trials(self) -> Trials:
        """For `reduced`."""
        if not (components := components_of(self.model)):
            return self.whole
        N = self.model.n_channels
        return [np.c_[components.project(trial[:, :N]), trial[:, N:]] for trial in self.whole]

    @property
    def n_recorded(self) -> int:
        """The number of channels, without the delayed copies of an embedding."""
        return self.model.n_channels // Embedding.from_meta(self.model.meta).delays

    @property
    def is_embedded(self) -> bool:
        return self.n_recorded < self.model.n_channels

    @property
    def rows(self) -> int:
        return sum(map(len, self.whole))

    @cached_property
    def counts(self) -> Float[Array, " channel"]:
        """How many values each recorded channel has."""
        seen = [
            np.isfinite(trial).sum(axis=0) for trial in channels_of(self.whole, self.n_recorded)
        ]
        return np.sum(seen, axis=0)

    @cached_property
    def scale(self) -> TimeScale:
        values = channels_of(self.trials, self.reduced.n_channels)
        seen = np.any([np.isfinite(trial).any(axis=0) for trial in values], axis=0)
        return time_scale([trial[:, seen] for trial in values] if seen.any() else values)
