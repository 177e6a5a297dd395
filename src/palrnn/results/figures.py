"""The parts that results' figures share."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure, FigureBase

from palrnn.analysis.intervals import Interval
from palrnn.analysis.runs import free_values
from palrnn.data.gaps import bridged
from palrnn.data.names import with_unit
from palrnn.data.pairing import Pairing
from palrnn.data.series import Series
from palrnn.io.write import clock_name
from palrnn.model.model import Model
from palrnn.results.exponents import Exponents
from palrnn.results.summary import number
from palrnn.support.arrays import Values
from palrnn.support.plot_style import BLUE, GREY, INK, WIDTH, drawable, key, legend, plain, rule

# What a figure of one page's width can show before its panels or points run together.
MOST_PANELS, _POINTS = 6, 10_000
_BURN_IN = 1_000


def text(words: str, otherwise: str) -> str:
    """A user's words, unless the font lacks some of their characters."""
    return plain(words) if drawable(words) else otherwise


def channel_label(series: Series, channel: int) -> str:
    name = with_unit(series.labels[channel], series.units[channel] if series.units else "")
    return text(name, f"channel {channel + 1}")


def label_time(axes: Axes, series: Series) -> None:
    axes.set(xlabel=text(clock_name(series), "time"), xmargin=0.01)
    if series.times and series.times[0].dtype.kind == "M":
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def channel_panels(figure: Figure, series: Series, title: str) -> Sequence[Axes]:
    """A panel for each of the first channels of the last trial, over one axis of time."""
    shown, count = min(series.n_channels, MOST_PANELS), len(series.trials)
    figure.set_size_inches(WIDTH, 1.1 + shown)
    panels = list(figure.subplots(shown, sharex=True, squeeze=False)[:, 0])
    for channel, axes in enumerate(panels):
        axes.set_ylabel(channel_label(series, channel))
    label_time(panels[-1], series)
    if count > 1:
        title += f", trial {text((series.trial_labels or [str(count)])[-1], str(count))}"
    if shown < series.n_channels:
        title += f" (the first {shown} of {series.n_channels} channels)"
    panels[0].set_title(title)
    figure.align_ylabels()
    return panels


def draw_scores(
    axes: Axes, title: str, scores: dict[str, tuple[float, float]], floor: float | None = None
) -> None:
    """A point with its standard error for each of `scores`, and a line at any `floor`."""
    values, errors = np.array(list(scores.values()), float).T
    axes.errorbar(values, range(len(scores)), xerr=np.nan_to_num(errors), fmt="o", color=BLUE)
    for row, value in enumerate(values):
        if np.isfinite(value):
            axes.annotate(number(value), (value, row), (0, 5), "data", "offset points", ha="center")
    if floor is not None and np.isfinite(floor):
        axes.axvline(floor, color=GREY, linestyle="--", linewidth=0.8)
        title += f"\ndashed: its floor, {number(floor)}"
    axes.set_yticks(range(len(scores)), list(scores))
    axes.set(title=title, ylim=(len(scores) - 0.5, -0.7), xmargin=0.2)
    axes.locator_params(axis="x", nbins=4)


def draw_model(
    figure: Figure,
    title: str,
    series: Series | None,
    model: Model | None,
    exponents: Exponents,
    members: Sequence[Sequence[float]] = (),
) -> None:
    """The recording beside a free run, above the exponents."""
    has_exponents = bool(exponents.conditions) or bool(np.isfinite(exponents.values).any())
    figure.set_size_inches(WIDTH, 0.2 + 2.4 * bool(series) + 1.8 * has_exponents)
    figure.suptitle(textwrap.fill(title.replace("$", r"\$"), 115))
    rows: Any = [figure]
    if series and has_exponents:
        rows = figure.subfigures(2, height_ratios=[3, 2])
    if series:
        _draw_attractor(rows[0], series, model)
    if exponents.intervals and has_exponents and not exponents.conditions:
        shown = [*zip(exponents.values, exponents.intervals, strict=False)][: MOST_PANELS - 1]
        for n, axes in enumerate(rows[-1].subplots(1, len(shown), squeeze=False)[0]):
            _draw_interval(axes, n, *shown[n], [spectrum[n] for spectrum in members])
            axes.set_xlabel(plain(exponents.unit))
        keys = [key("one fitted model", GREY, "o")] * bool(members)
        keys += [key("95% interval", BLUE, line="-")]
        legend(rows[-1], [*keys, key("an end that the data cannot bound", BLUE, "<")])
    elif has_exponents:
        draw_exponents(rows[-1].subplots(), exponents)


def draw_beside(
    figure: FigureBase, series: Series, runs: Mapping[str, Sequence[Values]], is_map: bool, lag: int
) -> list[Axes]:
    """A plane for each entry of `runs`, on the axes of the first."""
    lag, panels = lag * (series.n_channels == 1), figure.subplots(1, len(runs), squeeze=False)[0]
    gap = np.full((max(lag, 1), series.n_channels), np.nan)
    for axes, (title, trials) in zip(panels, runs.items(), strict=True):
        most = max(4 * _POINTS // len(trials), 50)
        joined = np.concatenate([part for trial in trials for part in (trial[:most], gap)])
        color = INK if axes is panels[0] else BLUE
        _draw_plane(axes, series, joined, lag, title, color, as_line=not is_map)
        axes.set(xlim=panels[0].get_xlim(), ylim=panels[0].get_ylim())
    return list(panels)


def draw_exponents(axes: Axes, exponents: Exponents) -> None:
    if exponents.conditions:
        _draw_conditions(axes, exponents)
        return
    errors = exponents.errors or [np.nan] * len(exponents.values)
    pairs = [*zip(exponents.values, errors, strict=True)][:MOST_PANELS]
    scores = {rf"$\lambda_{n}$": pair for n, pair in enumerate(pairs, 1)}
    draw_scores(axes, f"Lyapunov exponents {plain(exponents.unit)}", scores)
    rule(axes, 0, "x")


def _draw_conditions(axes: Axes, exponents: Exponents) -> None:
    """The largest exponent of each condition, against the first of its inputs."""
    name = next(iter(exponents.conditions[0].inputs))
    values = dict.fromkeys(one.inputs[name] for one in exponents.conditions)
    labels: list[Any] = [value for value in values if isinstance(value, str)]
    for kind in dict.fromkeys(one.dynamics for one in exponents.conditions):
        own = [one for one in exponents.conditions if one.dynamics == kind and one.lyapunov]
        places, largest = [one.inputs[name] for one in own], [one.lyapunov[0] for one in own]
        axes.plot([labels.index(p) if labels else p for p in places], largest, "o", label=kind)
    if labels:
        axes.set_xticks(range(len(labels)), [text(label, "?") for label in labels])
        axes.set_xmargin(0.2)
    rule(axes, 0)
    axes.set(xlabel=text(name, "input"), ylabel=rf"$\lambda_1$ {plain(exponents.unit)}")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def _draw_attractor(figure: FigureBase, series: Series, model: Model | None) -> None:
    longest = int(np.argmax(list(map(len, series.trials))))
    if series.has_substeps:  # A line needs values in neighbouring rows.
        series = replace(series, trials=tuple(map(bridged, series.trials)))
    recorded, run, period = series.trials[longest], None, np.inf
    if model:
        pair = Pairing.of(model, series)
        run, period = _free_run(pair), pair.recording.scale.period
    in_time, *planes = figure.subplots(1, 3, width_ratios=[1.6, 1, 1])
    rows = int(np.clip(12 * period, 60, _POINTS))
    in_time.plot(series.times_of(longest)[:rows], recorded[:rows, 0], color=INK, linewidth=0.5)
    in_time.set(ylabel=channel_label(series, 0), title="First rows")
    label_time(in_time, series)
    lag = 0 if series.n_channels > 1 else int(np.clip(period / 6, 1, len(recorded) // 20 + 1))
    gap = np.full((lag, series.n_channels), np.nan)  # No pair of rows may span two trials.
    joined = np.concatenate([part for trial in series.trials for part in (trial, gap)])
    _draw_plane(planes[0], series, joined, lag, "The recording", INK)
    if run is None:
        planes[1].set_axis_off()
    else:
        _draw_plane(planes[1], series, run, lag, "The model without noise", BLUE)
        planes[1].set(xlim=planes[0].get_xlim(), ylim=planes[0].get_ylim())


def _free_run(pair: Pairing) -> Values:
    model, burn_in = pair.model, pair.recording.scale.rows(_BURN_IN)
    values = free_values(model, _POINTS, 0, burn_in=burn_in, recording=pair.recording)
    return model.to_data_units(model.sensor.expand(values))


def _draw_plane(
    axes: Axes,
    series: Series,
    values: Values,
    lag: int,
    title: str,
    color: str,
    as_line: bool = False,
) -> None:
    second, stride = min(2, series.n_channels - 1), 1 if as_line else -(-len(values) // _POINTS)
    x, y = values[lag::stride, 0], values[: len(values) - lag : stride, second]
    is_few = len(np.unique(x.round(3))) < 20  # A fixed point or a short cycle would not show.
    form, size = "-" if as_line and not is_few else ".", 5 if is_few else 0.6
    axes.plot(x, y, form, color=color, markersize=size, linewidth=0.3, rasterized=True)
    earlier = f", {lag} step{'s' * (lag > 1)} earlier" if lag else ""
    labels = channel_label(series, 0), channel_label(series, second) + earlier
    axes.set(xlabel=labels[0], ylabel=labels[1], title=title)


def _draw_interval(axes: Axes, n: int, centre: float, ends: Interval, own: Sequence[float]) -> None:
    axes.plot(own, np.linspace(0.8, 1.3, len(own)), "o", color=GREY, markersize=2.5)
    (low, high), known = ends, [centre, *own, *(end for end in ends if end is not None)]
    room = 0.2 * (np.ptp(known) or abs(centre) or 1.0)
    left = min(known) - room if low is None else low
    right = max(known) + room if high is None else high
    axes.plot([left, right], [0, 0], color=BLUE, linewidth=1.6)
    for end, given, arrow in zip((left, right), ends, "<>", strict=True):
        axes.plot(end, 0, arrow if given is None else "|", color=BLUE, markersize=6)
    is_known = None not in ends
    axes.plot(centre, 0, "o", color=BLUE, markerfacecolor=BLUE if is_known else "white")
    if left <= 0 <= right:
        rule(axes, 0, "x")
    value = f" = {number(centre)}".replace("-", "−") if is_known else ": not identified"
    axes.set(title=rf"$\lambda_{n + 1}${value}", yticks=[], ylim=(-0.5, 1.6))
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=3)
