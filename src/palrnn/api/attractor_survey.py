"""The conditions at which `attractors` examines a model, and the sweep of an input."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from palrnn.analysis import warning
from palrnn.analysis.attractors import Points, thinned
from palrnn.analysis.bifurcations import settled
from palrnn.analysis.conditions import in_order
from palrnn.analysis.recorded import Recorded
from palrnn.analysis.runs import Starts
from palrnn.analysis.warning import ResultWarning
from palrnn.data.names import with_unit
from palrnn.data.pairing import Pairing
from palrnn.data.preparation import recorded_labels
from palrnn.data.series import listed
from palrnn.model.labels import Setting
from palrnn.model.model import Model
from palrnn.results.attractors import SweptRun
from palrnn.support.arrays import Array, Values
from palrnn.support.errors import InputError
from palrnn.support.progress import Advance

Held = Float[Array, " input"]
"""Inputs in model units."""
_MOST_CONDITIONS, _BEYOND_THE_RANGE = 12, 0.05
SWEPT_VALUES, _SWEPT_STARTS, _SWEPT_AMONG = 121, 8, 64


@dataclass(frozen=True, eq=False)
class Survey:
    model: Model
    recorded: Recorded
    dt: float | None
    pair: Pairing | None

    @cached_property
    def channels(self) -> tuple[str, ...]:
        meta, pair = self.model.metadata, self.pair
        names = (
            pair.labels[: pair.n_recorded] if pair else recorded_labels(meta, self.model.n_channels)
        )
        return tuple(map(with_unit, names, cycle(meta.units or [""])))

    def in_data_units(self, states: Points) -> Values:
        return self.model.to_data_units(self.model.observe(states))[..., : len(self.channels)]

    def settings(self, at: Any, notes: list[ResultWarning]) -> list[tuple[Setting, Held]]:
        model, names = self.model, self.model.input_names
        if at is not None:
            values = names.values(at)
            held = (values - model.input_mean) / model.input_scale
            setting = names.setting(values, np.ones(len(held), bool))
            if not self._was_recorded(held):
                notes.append(warning.never_recorded(setting))
            return [(setting, held)]
        is_set = self.recorded.constant | self.is_label
        if not is_set.all():
            means = names.setting(model.inputs_in_own_units(np.zeros(len(is_set))), ~is_set)
            notes.append(warning.inputs_held(means, "--at"))
        each = np.unique(self.recorded.inputs * is_set, axis=0)
        found = [(names.setting(model.inputs_in_own_units(held), is_set), held) for held in each]
        found.sort(key=lambda one: in_order(one[0]))
        if len(found) > _MOST_CONDITIONS:
            notes.append(warning.conditions_left_out(_MOST_CONDITIONS, len(found)))
        return [
            found[n]
            for n in np.unique(np.linspace(0, len(found) - 1, _MOST_CONDITIONS).astype(int))
        ]

    @property
    def is_label(self) -> Bool[Array, " input"]:
        places = [n for own in self.model.input_names.labels.values() for n in own.values()]
        return np.isin(np.arange(self.model.n_inputs), places)

    def _was_recorded(self, held: Held) -> bool:
        """Whether these labels were, with the other inputs within their range."""
        inputs = self.recorded.inputs
        own = inputs[np.isclose(inputs, held)[:, self.is_label].all(axis=1)]
        margin = _BEYOND_THE_RANGE * np.ptp(inputs, axis=0) + 1e-9
        return bool(
            len(own) and (np.abs(held - np.clip(held, own.min(0), own.max(0))) <= margin).all()
        )

    def states_near(self, held: Held, which: Bool[Array, " input"], least: int = 1) -> Starts:
        """Whole states, recorded where these inputs were nearest to those `held`."""
        apart = np.abs(self.recorded.inputs - held)[:, which].sum(axis=1)
        rows = np.flatnonzero(apart <= np.sort(apart)[:least].max() + 1e-9)
        return self.recorded.whole_states(self.model, rows)

    def swept_place(self, name: str) -> int:
        names = self.model.input_names
        if name in names.labels:
            raise InputError(f"{name!r} holds labels, which cannot be swept. Each has its results.")
        if name not in names.places:
            known = f"Its inputs are {listed(names.columns)}" if names.columns else "It has none"
            raise InputError(f"the model has no input {name!r} to sweep. {known}.")
        return names.places[name][0]

    def swept(
        self, place: int, settings: list[tuple[Setting, Held]], advance: Advance
    ) -> Iterator[SweptRun]:
        model, name = self.model, self.model.input_names.names[place]
        others = {tuple(np.delete(held, place)): (setting, held) for setting, held in settings}
        ends, every = (
            np.quantile(self.recorded.inputs[:, place], [0, 1]),
            np.ones(model.n_inputs, bool),
        )
        for value in np.linspace(ends[0], ends[1], SWEPT_VALUES):
            for setting, held in others.values():
                held = np.where(np.arange(len(held)) == place, value, held)
                starts = thinned(self.states_near(held, every, _SWEPT_AMONG), _SWEPT_STARTS)
                inputs = setting | {name: float(model.inputs_in_own_units(held)[place])}
                for run in settled(model, held, starts, self.recorded.is_map):
                    yield SweptRun(inputs, run.dynamics, run.exponent / (self.dt or 1), run.points)
            advance(1)
