"""Held-out evidence by the particle filter, with its Monte Carlo error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from palrnn.data.windows import Windows
from palrnn.inference.filter import log_evidence as gaussian_evidence
from palrnn.model.model import Model
from palrnn.paper.filters import compiled
from palrnn.paper.filters.batch import Batch
from palrnn.paper.filters.compiled import model_window_pairs
from palrnn.settings.evidence import EvidenceSettings
from palrnn.support.arrays import Array, Trials, WindowStack
from palrnn.support.progress import progress
from palrnn.support.seeds import derive_seed


@dataclass(frozen=True)
class Evidence:
    """Log evidence per step, in model units.

    `standard_error` is the Monte Carlo error on these windows. `window_standard_error` is the
    error from having only these windows, and is NaN for a single one.
    """

    log_evidence_per_step: float
    standard_error: float
    window_standard_error: float
    per_window: Float[Array, " window"]
    window: int
    windows: int


def estimate_evidence(
    models: Sequence[Model],
    trials: Trials,
    settings: EvidenceSettings,
    *,
    seeds: Sequence[int],
) -> list[Evidence]:
    """Filter the same windows under each model, and average independent filters' evidence.

    Factors have the extended Kalman filter, which draws nothing and so has no Monte Carlo error.
    """
    if not models:
        return []
    windows = Windows(trials, settings.window).tile(settings.windows)
    plain = [index for index, model in enumerate(models) if not model.factors]
    sampled = _particle_evidence(
        [models[i] for i in plain], windows, settings, [seeds[i] for i in plain]
    )
    return [
        _summary(gaussian_evidence(model, windows), windows.shape[1], 0.0)
        if model.factors
        else sampled.pop(0)
        for model in models
    ]


def _particle_evidence(
    models: Sequence[Model],
    windows: WindowStack,
    settings: EvidenceSettings,
    seeds: Sequence[int],
) -> list[Evidence]:
    if not models:
        return []
    repeats = settings.repeats
    log_evidence = np.empty((len(models), len(windows), repeats))
    with progress("Filtering", len(models) * len(windows)) as advance:
        for pairs in model_window_pairs(models, windows, repeats):
            batch = Batch.of([models[m] for m, _ in pairs], [windows[w] for _, w in pairs])
            streams = [
                derive_seed("evidence", seeds[m], w, r) for m, w in pairs for r in range(repeats)
            ]
            filtered = compiled.particle_filter(batch.repeat(repeats), settings.particles, streams)
            log_evidence[*np.transpose(pairs)] = filtered.log_evidence.reshape(-1, repeats)
            advance(len(pairs))
    return [pool_filters(estimates, windows.shape[1]) for estimates in log_evidence]


def pool_filters(log_evidence: Float[Array, "window repeat"], length: int) -> Evidence:
    """Combine (windows, repeats) log estimates.

    The filter is unbiased for the evidence, not for its log, so the average comes before the log.
    """
    windows, repeats = log_evidence.shape
    nothing = np.full((windows, 1), -np.inf)
    with np.errstate(invalid="ignore"):
        before = np.logaddexp.accumulate(np.hstack([nothing, log_evidence]), axis=1)
        after = np.logaddexp.accumulate(np.hstack([nothing, log_evidence[:, ::-1]]), axis=1)
        left_out = np.logaddexp(before[:, :-1], after[:, -2::-1])
        jackknife_variance = (repeats - 1) * left_out.var(axis=1).sum()
    return _summary(before[:, -1] - np.log(repeats), length, jackknife_variance)


def _summary(
    log_evidence: Float[Array, " window"], length: int, monte_carlo_variance: float
) -> Evidence:
    per_window, windows = log_evidence / length, len(log_evidence)
    with np.errstate(invalid="ignore"):
        spread = per_window.std(ddof=1) if windows > 1 else np.nan
    return Evidence(
        log_evidence_per_step=float(per_window.mean()),
        standard_error=float(np.sqrt(monte_carlo_variance) / (windows * length)),
        window_standard_error=float(spread / np.sqrt(windows)),
        per_window=per_window,
        window=length,
        windows=windows,
    )


def moment_evidence(model: Model, windows: WindowStack) -> float:
    """The moment filter's log evidence per step: deterministic, and cheap."""
    if model.factors:
        return float(gaussian_evidence(model, windows).mean() / windows.shape[1])
    return float(compiled.likelihood(Batch.over(model, windows)).mean() / windows.shape[1])


def log_scales(model: Model, values: Float[Array, "*step channel"]) -> Float[Array, "*step"]:
    """What each step's log evidence loses in the data's units: log scale, for each value seen."""
    values = values[..., : model.n_channels]
    return np.sum(np.log(model.scale_at(values)), axis=-1, where=~np.isnan(values))
