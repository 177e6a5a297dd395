"""A recording in a model's units: what fits, filters and analyses work on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Bool, Float

from palrnn.data.time_scale import TimeScale, first_rows, time_scale
from palrnn.data.windows import lane_windows
from palrnn.support.arrays import Array, Trials, Values

Inputs = Float[Array, "time input"]


@dataclass(frozen=True, eq=False)
class Recording:
    """Standardised trials with their known inputs. A row's inputs drive the step to the next row.

    Each row of `rows` holds the values and then the inputs. That is how the kernels take them, and
    whatever cuts a trial keeps the two together. All other code reads `values` and `inputs`.
    """

    rows: Trials
    n_inputs: int = 0

    @property
    def n_channels(self) -> int:
        return self.rows[0].shape[1] - self.n_inputs

    @property
    def length(self) -> int:
        """The number of rows in all trials."""
        return sum(map(len, self.rows))

    @property
    def values(self) -> list[Values]:
        return [trial[:, : trial.shape[1] - self.n_inputs] for trial in self.rows]

    @property
    def inputs(self) -> list[Inputs]:
        return [trial[:, trial.shape[1] - self.n_inputs :] for trial in self.rows]

    @cached_property
    def n_values(self) -> int:
        """How many values are not missing."""
        return sum(int(np.isfinite(trial).sum()) for trial in self.values)

    @cached_property
    def n_seen(self) -> int:
        """How many rows hold a value."""
        return sum(int(np.isfinite(trial).any(axis=1).sum()) for trial in self.values)

    @cached_property
    def scale(self) -> TimeScale:
        """From the channels that hold any value."""
        seen = np.any([np.isfinite(trial).any(axis=0) for trial in self.values], axis=0)
        if seen.all() or not seen.any():
            return time_scale(self.values)
        found, noise = time_scale([trial[:, seen] for trial in self.values]), np.ones(len(seen))
        noise[seen] = found.noise
        return replace(found, noise=noise)

    def with_rows(self, rows: Trials) -> Self:
        return replace(self, rows=rows)

    def with_values(self, change: Callable[[Values], Values]) -> Self:
        pairs = zip(self.values, self.inputs, strict=True)
        if not self.n_inputs:
            return self.with_rows(list(map(change, self.rows)))
        return self.with_rows([np.c_[change(values), inputs] for values, inputs in pairs])

    def first(self, most: int) -> Self:
        return self.with_rows(first_rows(self.rows, most))

    def __add__(self, other: Self) -> Self:
        return self.with_rows([*self.rows, *other.rows])

    def windows(self, rows: int, scale: TimeScale | None = None) -> list[Values]:
        """About `rows` rows at usual sampling, in pieces that suit the filter's fast path."""
        scale = scale or self.scale
        return lane_windows(self.rows, scale.period, scale.rows(rows))

    def driving(self, steps: int, first: int = 0) -> Inputs:
        """The inputs from row `first` on, over and over."""
        if not self.n_inputs:
            return np.empty((steps, 0))
        return np.take(np.concatenate(self.inputs), first + np.arange(steps), axis=0, mode="wrap")

    @property
    def is_driven(self) -> bool:
        """Whether there are inputs that vary."""
        return bool(np.ptp(np.concatenate(self.inputs), axis=0).any())

    @property
    def constant_inputs(self) -> Bool[Array, " input"]:
        """Which inputs are constant within each trial, as a dose is."""
        return ~np.any([np.ptp(inputs, axis=0) for inputs in self.inputs], axis=0)

    def conditions(self) -> list[Self]:
        """The trials at each value of the constant inputs, in rising order, or none."""
        groups: dict[tuple[float, ...], list[Values]] = {}
        if (constant := self.constant_inputs).any():
            for trial, inputs in zip(self.rows, self.inputs, strict=True):
                groups.setdefault(tuple(inputs[0, constant]), []).append(trial)
        return [self.with_rows(groups[key]) for key in sorted(groups)]
