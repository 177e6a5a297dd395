"""Checks of the filters themselves: one run step by step, and the three filters side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float

from palrnn.inference.filter import filter_windows
from palrnn.model.disturbance import Drift, Hum
from palrnn.model.dynamics import StateSpace
from palrnn.model.model import Model
from palrnn.model.rounded_gates import Factors
from palrnn.paper.evidence import moment_evidence, pool_filters
from palrnn.paper.filters import compiled
from palrnn.paper.filters.batch import Batch
from palrnn.support.arrays import Array, ByTime, TimeMask, Values, WindowStack
from palrnn.support.seeds import derive_seed


@dataclass(frozen=True)
class FilterDiagnostics:
    """By step: the filtered mean and spread of the observed units, and the filter's health.

    The extended filter of a model with factors has no particles, and NaN for their `ess`.
    """

    mean: Values
    sd: Values
    ess: ByTime
    resampled: TimeMask
    gate_probability: Float[Array, "transition gate"]
    increments: ByTime
    particles: int
    baseline: Values | None = None


def filter_diagnostics(
    model: StateSpace, window: Values, particles: int, seed: int
) -> FilterDiagnostics:
    if isinstance(factors := model.dynamics, Factors):
        (states,), k = filter_windows(model, [window]), factors.n_channels
        own = factors.disturbance
        has_baseline = own and (own.has(Drift) or own.has(Hum))
        return FilterDiagnostics(
            mean=states.means[:, :k],
            sd=np.sqrt(np.maximum(states.variances[:, :k], 0)),
            ess=np.full(len(window), np.nan),
            resampled=np.zeros(len(window), bool),
            gate_probability=factors.slopes(states.means, window[:, k:])[:-1],
            increments=states.increments,
            particles=0,
            baseline=own.added(states.disturbances, Drift, Hum) if own and has_baseline else None,
        )
    assert isinstance(model, Model)
    stream = derive_seed("diagnostics", seed)
    run = compiled.particle_filter(Batch.over(model, window[None]), particles, [stream])
    return FilterDiagnostics(
        mean=run.mean[0],
        sd=np.sqrt(np.maximum(run.variance[0], 0)),
        ess=run.ess[0],
        resampled=np.append(run.ess[0, :-1] < particles / 2, False),
        gate_probability=run.gate_probability[0],
        increments=run.increments[0],
        particles=particles,
    )


def compare_filters(
    model: Model, windows: WindowStack, particles: int, repeats: int, seed: int
) -> list[dict[str, Any]]:
    """A row for each filter, with its evidence on the same windows."""
    batch = Batch.over(model, windows).repeat(repeats)
    results = [("moment", 0, moment_evidence(model, windows), 0.0)]
    for name in ("gate_conditioned", "utility"):
        streams = [derive_seed(name, seed, job) for job in range(len(batch))]
        run = compiled.particle_filter(batch, particles, streams, utility=name == "utility")
        pooled = pool_filters(run.log_evidence.reshape(-1, repeats), batch.length)
        results.append((name, particles, pooled.log_evidence_per_step, pooled.standard_error))
    columns = ("filter", "particles", "log_evidence_per_step", "standard_error")
    return [dict(zip(columns, result, strict=True)) for result in results]
