"""The report's pictures of data, rollouts and forecasts, in the data's own units."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from palrnn.analysis.spectra import default_smoothing, power_spectrum
from palrnn.paper.evidence import log_scales
from palrnn.report.filter_plot import draw_filter
from palrnn.report.findings import Findings
from palrnn.support.arrays import ByTime, Values
from palrnn.support.plot_style import (
    BLUE,
    GREEN,
    INK,
    WIDTH,
    key,
    legend,
    log_scale,
    plain,
    rule,
    styled,
)

MOST_CHANNELS = 8
_SPECTRA_IN_A_ROW = 4
_ORBIT_STEPS, _ORBIT_PERIODS = 5_000, 30
_SERIES_STEPS, _SERIES_PERIODS = 60, 8


class Plane:
    """Two axes to view orbits in: two channels, or one channel against its own past."""

    def __init__(self, found: Findings, channels: Sequence[str]) -> None:
        self._model = found.model
        self._second = min(2, len(channels) - 1)
        self.data = np.concatenate(
            [np.vstack([trial, np.full(len(channels), np.nan)]) for trial in found.trials]
        )
        lag = _decorrelation_lag(self.data[:, 0])
        self.smooth = lag > 1  # Lines between the steps of a map would only hide it.
        self._lag = 0 if self._second else lag
        self.steps = int(max(_ORBIT_STEPS, _ORBIT_PERIODS * found.period))
        earlier = f" at t − {lag * (found.dt or 1):.3g}" if self._lag else ""
        self.labels = plain(channels[0]), plain(channels[self._second]) + earlier

    def project(self, values: Values) -> tuple[ByTime, ByTime]:
        values = self._model.to_data_units(values)
        delayed = np.r_[np.full(self._lag, np.nan), values[:, self._second]]
        return values[:, 0], delayed[: len(values)]

    def frame(self, axes: Axes) -> None:
        x, y = self.project(self.data)
        axes.set(xlim=_limits(x), ylim=_limits(y), xlabel=self.labels[0])
        axes.locator_params(nbins=5)


def _decorrelation_lag(series: ByTime) -> int:
    centred = np.nan_to_num(series - np.nanmean(series))
    for lag in range(1, min(100, len(series) // 4)):
        if centred[lag:] @ centred[:-lag] < 0.5 * (centred @ centred):
            return lag
    return 1


def _limits(values: ByTime, margin: float = 0.15) -> tuple[float, float]:
    """The data's range, so that a runaway rollout leaves the picture instead of flattening it."""
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if known.size else (0.0, 1.0)
    room = margin * (high - low or abs(high) or 1.0)
    return low - room, high + room


def _sources(found: Findings, data: Values) -> dict[str, tuple[Values, str]]:
    return {
        "Data": (data, INK),
        "Model with noise": (found.generated, BLUE),
        "Model without noise": (found.noise_free, GREEN),
    }


def _end_of(values: Values, steps: int) -> Values:
    """The last rows before a run diverges."""
    return values[: np.flatnonzero(np.isfinite(values).any(axis=1)).max(initial=-1) + 1][-steps:]


@styled
def attractors(found: Findings, channels: Sequence[str]) -> Figure:
    plane = Plane(found, channels)
    figure = Figure(figsize=(WIDTH, 2.5))
    panels = figure.subplots(1, 3, sharex=True, sharey=True)
    sources = _sources(found, plane.data).items()
    for axes, (title, (values, color)) in zip(panels, sources, strict=True):
        x, y = plane.project(_end_of(values, min(len(plane.data), plane.steps)))
        axes.plot(x, y, "-" if plane.smooth else ".", c=color, lw=0.25, ms=2, mew=0, alpha=0.8)
        axes.plot(x[-1:], y[-1:], "o", color=color, ms=3)
        if title != "Data" and np.isfinite(values[:, 0]).sum() < found.settings.dynamics.steps:
            title += ": diverged"
        axes.set_title(title)
        plane.frame(axes)
    panels[0].set_ylabel(plane.labels[1])
    return figure


@styled
def series(found: Findings, channels: Sequence[str]) -> Figure:
    shown, data = min(len(channels), MOST_CHANNELS), max(found.trials, key=len)
    steps = min(len(data), int(max(_SERIES_STEPS, _SERIES_PERIODS * found.period)))
    figure = Figure(figsize=(WIDTH, 0.7 + 0.7 * shown))
    panels = figure.subplots(shown, 3, sharex=True, sharey="row", squeeze=False)
    for column, (title, (values, color)) in zip(
        panels.T, _sources(found, data).items(), strict=True
    ):
        values = found.model.to_data_units(_end_of(values, steps))
        for axes, channel in zip(column, values.T, strict=False):
            axes.plot(np.arange(len(channel)) * (found.dt or 1), channel, color=color, lw=0.6)
        column[0].set_title(title)
        column[-1].set_xlabel(f"Time ({plain(found.time_label)})")
    everything = found.model.to_data_units(np.concatenate(found.trials))
    for axes, name, channel in zip(panels[:, 0], channels, everything.T, strict=False):
        axes.set(ylabel=plain(name), ylim=_limits(channel))
    figure.align_ylabels()
    return figure


@styled
def spectra(found: Findings, channels: Sequence[str]) -> Figure:
    shown = min(len(channels), MOST_CHANNELS)
    rows = -(-shown // _SPECTRA_IN_A_ROW)
    figure = Figure(figsize=(WIDTH, 0.4 + 1.7 * rows))
    grid = figure.subplots(rows, -(-shown // rows), sharey=True, squeeze=False).ravel()
    panels = grid[:shown]
    for unused in grid[shown:]:
        unused.remove()
    steps = found.settings.dynamics.steps
    length = max(steps, *map(len, found.trials))
    smoothing = default_smoothing(sum(map(len, found.trials)))
    keys = []
    for label, (values, color) in _sources(found, found.window).items():
        if label != "Data" and np.isfinite(values[:, 0]).sum() < steps:
            continue
        trials = found.trials if label == "Data" else [values]
        # Padding beyond the data's length adds no detail, and makes smoothing slow.
        piece = min(length, 4 * max(map(len, found.trials)))
        pieces = [trial[at : at + piece] for trial in trials for at in range(0, len(trial), piece)]
        frequency, power = power_spectrum([p[:, :shown] for p in pieces], piece, smoothing)
        for axes, share in zip(panels, power.T, strict=True):
            axes.plot(frequency[1:] / (found.dt or 1), share[1:] * len(share), color=color, lw=0.9)
        if label == "Data":
            density = power * len(power)
            lowest = max(density.min() / 30, 1e-9)
            panels[0].set(yscale="log", ylim=(lowest, 5 * density.max()), ylabel="Power / its mean")
        keys.append(key(label, color, line="-"))
    unit = plain(found.time_unit or "unit time") if found.dt else "step"
    for axes, channel in zip(panels, channels, strict=False):
        axes.set(xlabel=f"Cycles per {unit}", title=plain(channel))
        log_scale(
            axes, "x", np.array([min(smoothing, 0.02, 1 / found.period) / 2, 0.5]) / (found.dt or 1)
        )
    legend(figure, keys)
    return figure


@styled
def forecast_bands(found: Findings, channels: Sequence[str]) -> Figure:
    example, shown = found.example, min(len(channels), MOST_CHANNELS)
    figure = Figure(figsize=(WIDTH, 0.9 + 0.85 * shown))
    panels = figure.subplots(shown, 1, sharex=True, squeeze=False)[:, 0]
    data = found.model.to_data_units(np.vstack([example.history, example.future]))
    low, median, high = found.model.to_data_units(example.band)
    steps = np.arange(1 - len(example.history), len(example.future) + 1) * (found.dt or 1)
    ahead = steps[steps > 0]
    everything = np.r_[found.model.to_data_units(np.concatenate(found.trials)), data]
    for channel, axes in enumerate(panels):
        axes.fill_between(ahead, low[:, channel], high[:, channel], color=BLUE, alpha=0.22, lw=0)
        axes.plot(ahead, median[:, channel], color=BLUE)
        axes.plot(steps, data[:, channel], ".-", color=INK, ms=2.5, mew=0, linewidth=0.3)
        axes.set(ylabel=plain(channels[channel]), ylim=_limits(everything[:, channel]))
        rule(axes, 0, "x")
    panels[-1].set(
        xlabel=f"Time after the last observation used ({plain(found.time_label)})", xmargin=0.01
    )
    interval = f"median and {found.settings.forecast.level:.0%} interval"
    legend(figure, [key("data", marker="."), key(interval, BLUE, line="-")])
    figure.align_ylabels()
    return figure


def filtering(found: Findings, channels: Sequence[str]) -> Figure:
    model, filtered = found.model, found.filtered
    return draw_filter(
        observed=model.to_data_units(found.window),
        mean=model.to_data_units(filtered.mean),
        sd=filtered.sd * model.scale_at(filtered.mean),
        baseline=None if filtered.baseline is None else model.to_data_units(filtered.baseline),
        channels=channels,
        ess_share=filtered.ess / filtered.particles if filtered.particles else None,
        resampled=filtered.resampled.astype(bool),
        gates=filtered.gate_probability,
        increments=filtered.increments - log_scales(model, found.window),
        most_channels=MOST_CHANNELS,
        clock=(found.dt or 1, f"Time ({plain(found.time_label)})"),
    )
