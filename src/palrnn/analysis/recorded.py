"""A sample of the states that a recording passes through, which a model keeps in its `meta`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from palrnn.analysis.attractors import thinned
from palrnn.analysis.runs import Starts, run_orbit, start_in_basin
from palrnn.data.recording import Recording
from palrnn.data.time_scale import time_scale
from palrnn.inference.filter import filter_windows
from palrnn.model.model import Model
from palrnn.support.arrays import Array, finite_copy
from palrnn.support.errors import InputError

KEPT, _KEPT_VALUES = 256, 8_000
_OWN_RUNS, _OWN_ROWS = 8, 2_000
_ROWS, _SETTLING, _SETTLING_IF_HIDDEN = 20_000, 4, 200


@dataclass(frozen=True, eq=False)
class Recorded:
    """In model units. `constant` marks the inputs that are constant within each trial."""

    states: Float[Array, "sample dimension"]
    inputs: Float[Array, "sample input"]
    constant: Bool[Array, " input"]
    is_map: bool

    @classmethod
    def of(cls, model: Model, recording: Recording, most: int = KEPT) -> Self:
        """Spread evenly over time. An almost-linear RNN starts from rows, and so keeps those."""
        k, rows = recording.n_channels, np.concatenate(recording.rows)
        if own := model.factors:
            windows = recording.windows(_ROWS)
            settling = _SETTLING_IF_HIDDEN if own.n_states > k else _SETTLING
            parts = zip(filter_windows(own, windows), windows, strict=True)
            rows = np.concatenate(
                [np.c_[one.means, w[:, k:]][min(len(w) // 8, settling) :] for one, w in parts]
            )
        rows = rows[np.isfinite(rows).all(axis=1)]
        rows = rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]
        states, inputs = np.hsplit(rows, [model.dynamics.dimension])
        return cls(states, inputs, recording.constant_inputs, recording.scale.is_stepwise)

    @classmethod
    def kept_by(cls, model: Model) -> Self | None:
        if not (stored := model.meta.get("recorded")):
            return None
        try:
            states, inputs = (finite_copy(key, stored[key]) for key in ("states", "inputs"))
            constant = np.array(stored["constant"], bool)[: model.n_inputs]
            found = cls(states, inputs[:, : model.n_inputs], constant, bool(stored["is_map"]))
        except (InputError, KeyError, TypeError, IndexError, ValueError):
            return None
        widths = model.dynamics.dimension, model.n_inputs
        is_whole = [one.shape for one in (states, found.inputs)] == [
            (len(states), w) for w in widths
        ]
        return found if is_whole and len(constant) == model.n_inputs else None

    @classmethod
    def made_up(cls, model: Model) -> Self:
        """For a model that keeps none: from its own runs, and inputs of up to twice their scale."""
        rows, own = model.metadata.rows(_OWN_ROWS), model.dynamics
        runs = [
            run_orbit(model, start_in_basin(model, seed), rows, keep_states=True).states
            for seed in range(_OWN_RUNS)
        ]
        kept = [run[rows // 4 :] for run in runs if run is not None and np.abs(run).max() < 1e6]
        kept = [run[:, : own.dimension] for run in kept or [np.tile(own.init_mean, (rows, 1))]]
        states, is_map = thinned(np.concatenate(kept), KEPT), time_scale(kept).is_stepwise
        inputs = np.outer(np.linspace(-2, 2, len(states)), np.ones(model.n_inputs))
        return cls(states, inputs, np.zeros(model.n_inputs, bool), is_map)

    def whole_states(self, model: Model, rows: Int[Array, " start"]) -> Starts:
        """An almost-linear RNN's other units take their usual values, given the observed ones."""
        own, states = model.dynamics, self.states[rows]
        if (k := own.dimension) == own.n_states:
            return states
        gain = np.linalg.lstsq(own.init_cov[:k, :k], own.init_cov[:k, k:], rcond=1e-6)[0]
        return np.c_[states, own.init_mean[k:] + (states - own.init_mean[:k]) @ gain]

    def stored(self) -> dict[str, Any]:
        size = self.states.shape[1] + self.inputs.shape[1]
        kept = slice(None, None, max(1, -(-len(self.states) * size // _KEPT_VALUES)))
        return {
            "states": self.states[kept].round(4).tolist(),
            "inputs": self.inputs[kept].tolist(),
            "constant": self.constant.tolist(),
            "is_map": self.is_map,
        }
