"""The picture of `attractors`: what was found, on the recorded states, and any sweep."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from palrnn.model.labels import setting_words
from palrnn.results.attractors import Attractors, Picture
from palrnn.results.figures import text
from palrnn.support.plot_style import (
    FAINT,
    GREY,
    INK,
    PALETTE,
    WIDTH,
    key,
    legend,
    plain,
    rule,
)

_MOST_CONDITIONS, _MOST_NAMED, _DRAWN_CYCLES = 4, 6, 3


def draw_attractors(figure: Figure, result: Attractors) -> None:
    pictures = result.pictures[:_MOST_CONDITIONS]
    if len(result.pictures) > _MOST_CONDITIONS:
        figure.suptitle(f"The first {len(pictures)} of {len(result.pictures)} conditions")
    heights = [2.9 if len(pictures) == 1 else 2.2] * len(pictures) + [3.4] * bool(result.swept)
    figure.set_size_inches(WIDTH, sum(heights) + 0.3)
    rows: Any = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    for row, picture in zip(rows, pictures, strict=False):
        left, right = row.subplots(1, 2, sharex=True, sharey=True)
        at = f" at {text(setting_words(picture.inputs), 'a condition')}" * bool(picture.inputs)
        _draw_basins(left, picture, result, at)
        _draw_skeleton(right, picture, result)
    if result.swept:
        _draw_sweep(rows[-1], result)
    keys = [key("recorded state", GREY, "."), key("start, in its attractor's colour", INK, "+")]
    stable, unstable = (
        key("stable fixed point", marker="o"),
        key("unstable fixed point", marker="x"),
    )
    legend(figure, [*keys, stable, unstable])


def _plane(axes: Axes, picture: Picture, title: str) -> None:
    axes.plot(*picture.recorded.T, ".", color=FAINT, markersize=2.5, zorder=1, rasterized=True)
    if (np.ptp(picture.recorded, axis=0) < 1e-6 * np.abs(picture.recorded).max(axis=0)).all():
        axes.update_datalim(picture.recorded[0] * [[0.5], [1.5]])  # The ticks of one point.
    across, up = (text(name, "a channel") for name in picture.axes)
    axes.set(xlabel=across, ylabel=up, title=title)


def _draw_basins(axes: Axes, picture: Picture, result: Attractors, at: str) -> None:
    _plane(axes, picture, f"Attractors{at}")
    own = [one for one in result.attractors if one.inputs == picture.inputs]
    for n, (one, points) in enumerate(zip(own, picture.attractors, strict=True)):
        color = PALETTE[n % len(PALETTE)]
        label = f"A{n + 1}: {one.kind}, {one.share:.0%}" if n < _MOST_NAMED else None
        style: dict[str, Any] = {"linewidth": 0.25 if one.kind == "chaotic" else 0.9}
        if one.kind == "fixed point" or picture.is_map:
            size = 1 if len(np.unique(points.round(3), axis=0)) > 100 else 6
            style = {"linestyle": "", "marker": "o", "markersize": size, "markeredgewidth": 0}
        axes.plot(*points.T, color=color, label=label, zorder=3, rasterized=True, **style)
        axes.plot(*picture.starts[picture.ends == n].T, "+", color=color, mew=0.5, zorder=2)
    if own:
        for line in axes.legend(
            fontsize=6, frameon=True, framealpha=0.8, edgecolor="none"
        ).get_lines():
            line.set(linewidth=1.2, markersize=5)


def _draw_skeleton(axes: Axes, picture: Picture, result: Attractors) -> None:
    cycles = [one for one in result.cycles if one.inputs == picture.inputs][:_DRAWN_CYCLES]
    _plane(axes, picture, "Fixed points" + " and the shortest unstable cycles" * bool(cycles))
    for n, (one, points) in enumerate(zip(cycles, picture.cycles, strict=False)):
        style: dict[str, Any] = {
            "color": PALETTE[n + 1],
            "linewidth": 0.7 if n else 1.4,
            "zorder": 3 - n / 10,
        }
        label = f"C{n + 1}: period {one.period:.4g}"
        axes.plot(*points.T, "s" if picture.is_map else "-", label=label, **style)
    own = [one for one in result.fixed_points if one.inputs == picture.inputs]
    for n, (point, place) in enumerate(zip(own, picture.fixed_points, strict=True), 1):
        axes.plot(*place, "o" if point.stable else "x", color=INK, mew=1.2, ms=5, zorder=4)
        axes.annotate(f"F{n}", place, (4, 4), textcoords="offset points")
    if cycles:
        axes.legend(fontsize=6, frameon=True, framealpha=0.8, edgecolor="none")
    axes.set_ylabel("")


def _draw_sweep(figure: FigureBase, result: Attractors) -> None:
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    name, groups = str(result.swept), dict[str, list[Any]]()
    for run in result.sweep:
        others = setting_words({key: value for key, value in run.inputs.items() if key != name})
        groups.setdefault(others, []).append(run)
    for n, (others, runs) in enumerate(groups.items()):
        style = {"color": PALETTE[n % len(PALETTE)], "markeredgewidth": 0, "rasterized": True}
        values = [run.inputs[name] for run in runs]
        places = np.repeat(values, [len(run.points) for run in runs])
        points = np.concatenate([run.points for run in runs])
        top.plot(places, points, "o", markersize=1.2, label=text(others, "a condition"), **style)
        bottom.plot(values, [run.lyapunov for run in runs], "o", markersize=2, **style)
    for value in result.swept_values:
        rule(top, value, "x")
    rule(bottom, 0)
    if len(groups) > 1:
        top.legend(markerscale=4)
    what = "" if result.pictures[0].is_map else "peaks of "
    title = "Bifurcation diagram. Grey lines mark the recorded values, or their range."
    top.set(ylabel=what + text(result.channels[0], "channel 1"), title=title)
    bottom.set(xlabel=text(name, "input"), ylabel=rf"$\lambda_1$ {plain(result.rate_unit)}")
