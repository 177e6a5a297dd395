"""Filtering jobs, each a model and a window, and what the filters return for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from jaxtyping import Float

from palrnn.model.model import Model
from palrnn.support.arrays import Array, ByJob, JobPaths, Values, WindowStack
from palrnn.support.errors import InputError

_PER_JOB = ("theta", "Q", "R", "init_mean", "init_cov", "gate_noise")


@dataclass(frozen=True)
class Batch:
    """Every array has one leading axis, of jobs. `windows` is (jobs, L, N), in model units.

    `pushes` (jobs, L, M) is what inputs add to each step, if the models have any.
    """

    theta: Any
    Q: Any
    R: Any
    init_mean: Any
    init_cov: Any
    gate_noise: Any
    windows: Any
    n_gated: int
    pushes: Any = None

    @classmethod
    def of(cls, models: Sequence[Model], windows: Sequence[Values] | WindowStack) -> Self:
        """Pair each model with the window at its position."""
        if any(model.factors for model in models):
            raise InputError("a model with factors has no gate paths: use the extended filter")
        if len({(model.n_latent, model.n_gated, model.n_channels) for model in models}) > 1:
            raise InputError("models that are filtered together must have the same sizes")
        stacked = np.array(windows, dtype=np.float64, order="C")
        N, K = models[0].n_channels, models[0].n_inputs
        if stacked.shape[-1] != N + K:
            raise InputError(f"the data have {stacked.shape[-1] - K} channels, the model {N}")
        fields = {name: np.array([getattr(m, name) for m in models], float) for name in _PER_JOB}
        if K:
            fields["pushes"] = stacked[..., N:] @ np.array([model.C for model in models]).mT
            stacked = np.ascontiguousarray(stacked[..., :N])
        return cls(**fields, windows=stacked, n_gated=models[0].n_gated)

    @classmethod
    def over(cls, model: Model, windows: WindowStack) -> Self:
        """One model on each of the windows."""
        return cls.of([model] * len(windows), windows)

    def __len__(self) -> int:
        return len(self.windows)

    @property
    def sizes(self) -> tuple[int, int, int]:
        """M, P and N."""
        return self.Q.shape[1], self.n_gated, self.R.shape[1]

    @property
    def length(self) -> int:
        return self.windows.shape[1]

    def map(self, function: Any) -> Self:
        names = (*_PER_JOB, "windows", *(() if self.pushes is None else ("pushes",)))
        return replace(self, **{name: function(getattr(self, name)) for name in names})

    def repeat(self, times: int) -> Self:
        """Each job several times in a row."""
        return self.map(lambda array: np.repeat(array, times, axis=0))


@dataclass(frozen=True)
class Filtered:
    """Particle filters' records, by job and step. `mean` and `variance` are of the observed units.

    `path` (jobs, L − 1, P) is one gate path from each filter, drawn by its final weights.
    """

    increments: Float[Array, "job time"]
    ess: Float[Array, "job time"]
    mean: Float[Array, "job time channel"]
    variance: Float[Array, "job time channel"]
    gate_probability: Float[Array, "job transition gate"]
    path: JobPaths

    @property
    def log_evidence(self) -> ByJob:
        return self.increments.sum(axis=1)


@dataclass(frozen=True)
class Score:
    """Each job's log likelihood, summed over its window, and the gradients of that."""

    value: ByJob
    theta: Float[Array, "job weight"]
    Q: Float[Array, "job latent"]
    R: Float[Array, "job channel"]
