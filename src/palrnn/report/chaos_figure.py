"""The figure of `lyapunov`: the recording beside a free run, and each exponent's interval."""

import textwrap
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from palrnn.data.series import Series
from palrnn.dynamics.rollouts import draw_starts, inputs_for, run_orbit
from palrnn.figures.style import BLUE, GREY, INK, WIDTH, key, legend, plain, rule, styled
from palrnn.models.model import Model
from palrnn.pipeline.exponents import Interval
from palrnn.pipeline.pairing import Pairing
from palrnn.support.arrays import Values

_MOST_EXPONENTS, _POINTS, _BURN_IN = 5, 10_000, 1_000
_SERIES_PERIODS, _SERIES_STEPS = 12, 60


class Result(Protocol):
    @property
    def verdict(self) -> str: ...
    @property
    def reason(self) -> str: ...
    @property
    def unit(self) -> str: ...
    @property
    def exponents(self) -> Sequence[float]: ...
    @property
    def intervals(self) -> Sequence[Interval]: ...
    @property
    def members(self) -> Sequence[Sequence[float]]: ...
    @property
    def model(self) -> Model | None: ...


@styled
def draw_chaos(series: Series, result: Result) -> Figure:
    count = min(len(result.exponents), _MOST_EXPONENTS)
    figure = Figure(figsize=(WIDTH, 4.4 if count else 2.6))
    figure.suptitle(textwrap.fill(f"{result.verdict.capitalize()}. {result.reason}", 115))
    rows: Any = figure.subfigures(2, height_ratios=[3, 2]) if count else [figure]
    recorded, run, period = max(series.trials, key=len), None, np.inf
    if result.model:
        pair = Pairing.of(result.model, series)
        run, period = _free_run(pair), pair.scale.period
    in_time, *planes = rows[0].subplots(1, 3, width_ratios=[1.6, 1, 1])
    _draw_series(in_time, series, recorded, period)
    lag = 0 if series.n_channels > 1 else int(np.clip(period / 6, 1, len(recorded) // 20 + 1))
    _draw_plane(planes[0], series, recorded, lag, "The recording", INK)
    if run is None:
        planes[1].set_axis_off()
    else:
        _draw_plane(planes[1], series, run, lag, "The model without noise", BLUE)
        planes[1].set(xlim=planes[0].get_xlim(), ylim=planes[0].get_ylim())
    if count:
        unit = f"per {plain(series.time_unit)}" if series.time_unit and series.dt else result.unit
        for number, axes in enumerate(rows[1].subplots(1, count, squeeze=False)[0]):
            _draw_exponent(axes, result, number, unit)
        keys = [key("one fitted model", GREY, "o"), key("95% interval", BLUE, line="-")]
        legend(rows[1], [*keys, key("an end that the data cannot bound", BLUE, "<")])
    return figure


def _free_run(pair: Pairing) -> Values:
    model, start = pair.reduced, draw_starts(pair.reduced, 1, 0, pair.trials)[0]
    inputs = inputs_for(model, pair.trials, _BURN_IN, _POINTS)
    values = run_orbit(model, start, _BURN_IN + _POINTS, inputs=inputs).values[_BURN_IN:]
    return pair.model.to_data_units(values if pair.model.O is None else values @ pair.model.O.T)


def _label(series: Series, channel: int) -> str:
    unit = series.units[channel] if series.units else ""
    return plain(series.labels[channel]) + (f" ({plain(unit)})" if unit else "")


def _draw_series(axes: Axes, series: Series, values: Values, period: float) -> None:
    shown = values[: int(np.clip(_SERIES_PERIODS * period, _SERIES_STEPS, _POINTS)), 0]
    axes.plot(np.arange(len(shown)) * (series.dt or 1), shown, color=INK, linewidth=0.5)
    time = f"time ({plain(series.time_unit)})" if series.time_unit else "time"
    axes.set(xlabel=time if series.dt else "step", ylabel=_label(series, 0), title="First rows")


def _draw_plane(
    axes: Axes, series: Series, values: Values, lag: int, title: str, color: str
) -> None:
    values, second = values[:_POINTS], min(2, series.n_channels - 1)
    x, y = values[lag:, 0], values[: len(values) - lag, second]
    is_few = len(np.unique(x.round(3))) < 20  # A fixed point or a short cycle would not show.
    axes.plot(x, y, ".", color=color, markersize=5 if is_few else 0.6, rasterized=True)
    earlier = f", {lag} step{'s' * (lag > 1)} earlier" if lag else ""
    axes.set(xlabel=_label(series, 0), ylabel=_label(series, second) + earlier, title=title)


def _draw_exponent(axes: Axes, result: Result, number: int, unit: str) -> None:
    centre, (low, high) = result.exponents[number], result.intervals[number]
    own = np.array([spectrum[number] for spectrum in result.members] or [centre])
    axes.plot(own, np.linspace(0.8, 1.3, len(own)), "o", color=GREY, markersize=2.5)
    known = [centre, *own, *(end for end in (low, high) if end is not None)]
    room = 0.2 * (np.ptp(known) or abs(centre) or 1.0)
    ends = min(known) - room if low is None else low, max(known) + room if high is None else high
    axes.plot(ends, [0, 0], color=BLUE, linewidth=1.6)
    for end, given, arrow in zip(ends, (low, high), "<>", strict=True):
        axes.plot(end, 0, arrow if given is None else "|", color=BLUE, markersize=6)
    is_known = low is not None and high is not None
    axes.plot(centre, 0, "o", color=BLUE, markerfacecolor=BLUE if is_known else "white")
    if ends[0] <= 0 <= ends[1]:
        rule(axes, 0, "x")
    value = f" = {centre:.3g}".replace("-", "−") if is_known else ": not identified"
    axes.set(title=rf"$\lambda_{number + 1}${value}", xlabel=unit, yticks=[], ylim=(-0.5, 1.6))
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=3)
