"""The encoder of the forecast fit, which reads a state off the last rows of a recording.

    x = outer [g(inner [f; 1]); f; 1]

g is the rounded gate. The features f are linear in the means of blocks of those rows, channels and
inputs alike. The blocks begin with the present row, and grow towards the past.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from jaxtyping import Float

from palrnn.model.gates import gate_values
from palrnn.support.arrays import Array, Values, finite_copy
from palrnn.support.errors import InputError

MAX_SPAN = 100_000
_ROWS_AT_ONCE = 4_096


@dataclass(frozen=True, eq=False)
class Encoder:
    """It reads rows that hold standardised channels and then inputs.

    Attributes:
        edges: Block n holds the rows from edges[n] to before edges[n + 1] rows ago.
        axes: Each feature's weights on the blocks' means, block after block, and on a constant.
        inner: The gates' weights.
        outer: The states' weights.
        error: The variance of each state that it gives, around the state of a run.
    """

    edges: Float[Array, " block+1"]
    axes: Float[Array, "feature block*column+1"]
    inner: Float[Array, "gate feature+1"]
    outer: Float[Array, "state gate+feature+1"]
    error: Float[Array, " state"]

    def __post_init__(self) -> None:
        edges, (P, read), d = self.edges, np.atleast_2d(self.inner).shape, self.error.size
        rises = edges.ndim == 1 and len(edges) > 1 and edges[0] == 0 and (np.diff(edges) >= 1).all()
        rises = rises and (edges == edges.round()).all()
        if not (rises and edges[-1] <= MAX_SPAN):
            raise InputError(f"an encoder's edges must rise from 0 to at most {MAX_SPAN:,}")
        shapes = (
            self.axes.shape[:1],
            self.axes.ndim,
            self.inner.ndim,
            self.outer.shape,
            self.error.shape,
        )
        if shapes != ((read - 1,), 2, 2, (d, P + read), (d,)) or not (self.error > 0).all():
            raise InputError(
                "an encoder's arrays do not fit each other, or its error is not positive"
            )

    def stored(self) -> dict[str, Any]:
        """Its arrays, under their names in a file."""
        return {f"encoder_{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def among(cls, stored: Mapping[str, Any]) -> Self | None:
        keys = [f"encoder_{field.name}" for field in fields(cls)]
        if not stored.keys() & keys:
            return None
        if missing := [key for key in keys if key not in stored]:
            raise InputError(f"the encoder lacks {', '.join(missing)}")
        return cls(*(finite_copy(key, stored[key]) for key in keys))

    @property
    def span(self) -> int:
        """How many rows it reads."""
        return int(self.edges[-1])

    @property
    def n_columns(self) -> float:
        """How many channels and inputs it reads."""
        return (self.axes.shape[1] - 1) / (len(self.edges) - 1)

    def features(self, rows: Values) -> Float[Array, "time feature"]:
        parts = range(0, len(rows), _ROWS_AT_ONCE)
        sums, weights = running_sums(rows, self.span), self.axes[:, :-1].T
        found = (
            block_means(sums, self.edges, np.arange(len(rows))[n : n + _ROWS_AT_ONCE])
            for n in parts
        )
        return np.concatenate([means @ weights for means in found]) + self.axes[:, -1]

    def read(self, features: Float[Array, "time feature"]) -> Float[Array, "time state"]:
        sources = np.c_[features, np.ones(len(features))]
        return np.c_[gate_values(sources @ self.inner.T), sources] @ self.outer.T

    def states(self, rows: Values) -> Float[Array, "time state"]:
        """The state at each row, from that row and the earlier ones alone."""
        return self.read(self.features(rows))

    def at_inputs(self, inputs: Float[Array, " input"]) -> Self:
        """The encoder of the channels alone, while the inputs are held constant."""
        by_block = self.axes[:, :-1].reshape(len(self.axes), len(self.edges) - 1, -1)
        own, held = np.split(by_block, [by_block.shape[2] - len(inputs)], axis=2)
        constant = self.axes[:, -1] + held.sum(axis=1) @ inputs
        return replace(self, axes=np.c_[own.reshape(len(own), -1), constant])


def running_sums(rows: Values, span: int) -> Float[Array, "span+time column"]:
    """Sums up to each row, after `span` − 1 copies of the first. Gaps hold the last value."""
    last_seen = np.maximum.accumulate(np.arange(len(rows))[:, None] * np.isfinite(rows))
    filled = np.nan_to_num(np.take_along_axis(rows, last_seen, axis=0))
    padded = np.r_[np.zeros_like(filled[:1]), np.repeat(filled[:1], span - 1, axis=0), filled]
    return np.cumsum(padded, axis=0)


def block_means(
    sums: Float[Array, "span+time column"],
    edges: Float[Array, " block+1"],
    rows: Float[Array, " row"],
) -> Float[Array, "row block*column"]:
    at_edges = sums[rows[:, None] + (edges[-1] - edges).astype(int)]
    return (-np.diff(at_edges, axis=1) / np.diff(edges)[:, None]).reshape(len(rows), -1)
