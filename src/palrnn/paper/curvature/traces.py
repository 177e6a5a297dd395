"""Curvature traces, the missing-information ratio and the gap, with Monte Carlo errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from palrnn.data.windows import Windows
from palrnn.model.model import Model
from palrnn.paper.curvature.itf import itf_traces
from palrnn.paper.curvature.louis import WindowTraces, louis_traces
from palrnn.paper.curvature.paths import draw_paths
from palrnn.paper.curvature.rounded_gates import filter_traces, forced_traces
from palrnn.paper.filters.batch import Batch
from palrnn.paper.filters.compiled import model_window_pairs
from palrnn.settings.curvature import CurvatureSettings
from palrnn.support.arrays import Trials, WindowStack
from palrnn.support.progress import progress
from palrnn.support.seeds import derive_seed


@dataclass(frozen=True)
class Curvature:
    """Traces of curvatures per time step, over the weights in `Model.theta`.

    The first three attributes have an entry for each weighting of the teacher-forcing loss:
    `process`, `observation` and `residual`.

    Attributes:
        trace_itf: tr I_ITF, the curvature of the teacher-forcing loss.
        gap: log10(trace_itf / trace_observed), which is the sum of the next two. It is NaN unless
            `status` is `ok`.
        conditional_gap: log10(trace_itf / trace_path), the gap that known gates would leave.
        switching_gap: −log10(1 − mir), the part of the gap that is due to uncertain gates.
        trace_path: tr I_path, the information about the weights if the gates were known.
        trace_switch: tr I_switch, the information that is lost because they are not.
        trace_observed: tr I_obs = trace_path − trace_switch, the curvature of the evidence.
        mir: The missing-information ratio, trace_switch / trace_path.
        gate_entropy: The mean entropy of a gate given the data, in bits.
        observed_q: The geometric mean of Q on the observed units, which sets the `process`
            weighting.
        effective_paths: The mean effective number of gate paths in a window.
        status: `ok`, `trace not positive` or `not finite`.
        standard_errors: The Monte Carlo errors of the figures above, by name.
    """

    trace_itf: dict[str, float]
    gap: dict[str, float]
    conditional_gap: dict[str, float]
    switching_gap: float
    trace_path: float
    trace_switch: float
    trace_observed: float
    mir: float
    gate_entropy: float
    observed_q: float
    effective_paths: float
    status: str
    standard_errors: dict[str, float]

    def row(self) -> dict[str, Any]:
        """All figures in one flat dictionary, for a table."""
        flat: dict[str, Any] = {}
        for name, value in vars(self).items():
            if name == "standard_errors":
                flat |= {f"{key}_se": error for key, error in value.items()}
            elif isinstance(value, dict):
                flat |= {f"{name}_{weighting}": entry for weighting, entry in value.items()}
            else:
                flat[name] = value
        return flat


def estimate_curvature(
    models: Sequence[Model],
    trials: Trials,
    taus: Sequence[int],
    settings: CurvatureSettings,
    *,
    seeds: Sequence[int],
) -> list[Curvature]:
    """Both curvatures of each model, on the same windows."""
    if not models:
        return []
    windows = Windows(trials, settings.window).tile(settings.windows)
    plain = [run for run in zip(models, taus, seeds, strict=True) if not run[0].factors]
    sampled = _over_gate_paths(plain, windows, settings) if plain else []
    with np.errstate(all="ignore"):
        return [
            _summarise(model, [filter_traces(own, windows)], forced_traces(own, windows, tau))
            if (own := model.factors)
            else sampled.pop(0)
            for model, tau in zip(models, taus, strict=True)
        ]


def _over_gate_paths(
    runs: Sequence[tuple[Model, int, int]], windows: WindowStack, settings: CurvatureSettings
) -> list[Curvature]:
    models, taus, seeds = zip(*runs, strict=True)
    traces: list[list[WindowTraces]] = [[] for _ in models]
    groups = model_window_pairs(models, windows, settings.paths)
    with progress("Curvature", len(models) * len(windows)) as advance, np.errstate(all="ignore"):
        for pairs in groups:
            batch = Batch.of([models[m] for m, _ in pairs], [windows[w] for _, w in pairs])
            streams = [derive_seed("curvature", seeds[m], w) for m, w in pairs]
            paths = draw_paths(batch, settings.paths, settings.particles, streams)
            found = louis_traces(paths, settings.probes, streams)
            for (m, _), window_traces in zip(pairs, found, strict=True):
                traces[m].append(window_traces)
            advance(len(pairs))
        return [
            _summarise(model, own, itf_traces(model, windows, tau))
            for model, own, tau in zip(models, traces, taus, strict=True)
        ]


def _summarise(model: Model, traces: list[WindowTraces], itf: dict[str, float]) -> Curvature:
    path, switch, entropy = np.mean([window.values for window in traces], axis=0)
    covariance = np.sum([window.covariance for window in traces], axis=0) / len(traces) ** 2
    observed = path - switch
    status = "ok"
    if not np.isfinite([path, switch, *itf.values()]).all():
        status = "not finite"
    elif observed <= 0:
        status = "trace not positive"
    decades = 1 / np.log(10) if status == "ok" else np.nan
    gradients = {
        "trace_path": (1, 0, 0),
        "trace_switch": (0, 1, 0),
        "trace_observed": (1, -1, 0),
        "mir": (-switch / path**2, 1 / path, 0),
        "gate_entropy": (0, 0, 1),
        "gap": (-decades / observed, decades / observed, 0),
        "switching_gap": (decades / path - decades / observed, decades / observed, 0),
    }
    return Curvature(
        trace_itf=itf,
        gap={name: float(decades * np.log(trace / observed)) for name, trace in itf.items()},
        conditional_gap={
            name: float(decades * np.log(trace / path)) for name, trace in itf.items()
        },
        switching_gap=float(decades * np.log(path / observed)),
        trace_path=float(path),
        trace_switch=float(switch),
        trace_observed=float(observed),
        mir=float(switch / path) if path > 0 else np.nan,
        gate_entropy=float(entropy),
        observed_q=float(np.exp(np.log(model.observed_variance(model.Q)).mean())),
        effective_paths=float(np.mean([window.effective_paths for window in traces])),
        status=status,
        standard_errors={
            name: float(np.sqrt(np.abs(gradient @ covariance @ gradient)))
            for name, gradient in gradients.items()
        },
    )
