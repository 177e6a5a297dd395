"""The picture of `simplify`: the small network's attractor by region, and quality against gates."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from palrnn.analysis.regions import visited_regions
from palrnn.results.figures import channel_label
from palrnn.results.simplification import Simplification
from palrnn.results.summary import counted, rate_unit
from palrnn.support.plot_style import BLUE, FAINT, GREY, PALETTE, WIDTH, log_scale, plain


def draw_simplification(figure: Figure, result: Simplification) -> None:
    figure.set_size_inches(WIDTH, 3.6)
    panels = figure.subplot_mosaic(
        [["orbit", "d_stsp"], ["orbit", "exponent"]], width_ratios=[3, 2]
    )
    _draw_orbit(panels["orbit"], result)
    curve, top, bottom = result.to_frame(), panels["d_stsp"], panels["exponent"]
    for axes, name in ((top, "d_stsp"), (bottom, "lyapunov")):
        axes.errorbar(curve.index, curve[name], curve[f"{name}_se"], fmt="o-", color=BLUE)
        axes.set(xticks=curve.index, xlim=(0.5, curve.index.max() + 0.5))
    top.axhline(result.d_stsp_bound, color=GREY, linestyle="--", linewidth=0.8)
    log_scale(top, "y", [*curve["d_stsp"], result.d_stsp_bound])
    top.set(ylabel=r"$D_\mathrm{stsp}$", title="Quality, with its bounds in grey")
    low, high = (result.lyapunov + side * result.lyapunov_tolerance for side in (-1, 1))
    bottom.axhspan(low, high, color=FAINT, zorder=0)
    bottom.use_sticky_edges = False
    bottom.margins(y=0.3)
    unit = plain(rate_unit("per unit time", result.time_unit))
    bottom.set(xlabel="ReLUs", ylabel=rf"$\lambda_1$ {unit}")


def _draw_orbit(axes: Axes, result: Simplification) -> None:
    series, model = result.original_run, result.model
    second, lag = min(2, series.n_channels - 1), model.metadata.tau or 1
    lag = max(1, lag // 2) * (series.n_channels == 1)
    visited = visited_regions(model, series.steps, 0)
    values = model.to_data_units(model.sensor.expand(visited.values))
    original, places = (
        np.c_[v[lag:, 0], v[: len(v) - lag, second]] for v in (series.trials[0], values)
    )
    axes.plot(*original.T, ".", color=FAINT, markersize=1, label="the original", rasterized=True)
    named = len(PALETTE) - 1
    for region in range(min(len(visited.patterns), named + 1)):
        own = places[np.minimum(visited.labels[lag:], named) == region]
        gates = "".join(f"{gate:d}" for gate in visited.patterns[region].tolist())
        label = f"gates {gates}: {visited.occupancy[region]:.0%}" if region < named else "rarer"
        style: dict[str, Any] = {"color": PALETTE[region], "markeredgewidth": 0, "rasterized": True}
        axes.plot(*own.T, "o", markersize=1.3, label=label, **style)
    axes.legend(markerscale=4, loc="upper left", bbox_to_anchor=(1, 1))
    earlier = f", {counted(lag, 'step')} earlier" * bool(lag)
    labels = {"xlabel": channel_label(series, 0), "ylabel": channel_label(series, second) + earlier}
    axes.set(title=f"The network with {counted(result.gates, 'ReLU')}, by linear region", **labels)
