"""A filter's estimates, health, gates and evidence on one window."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from palrnn.support.arrays import Array, Values
from palrnn.support.plot_style import BLUE, INK, RED, WIDTH, key, plain, rule, styled


@styled
def draw_filter(
    *,
    observed: Values,
    mean: Values,
    sd: Values,
    channels: Sequence[str],
    ess_share: Float[Array, " time"] | None,
    resampled: Bool[Array, " time"],
    gates: Float[Array, "transition gate"],
    increments: Float[Array, " time"],
    baseline: Values | None = None,
    most_channels: int = 3,
    clock: tuple[float, str] = (1, "Step"),
) -> Figure:
    """`ess_share` is None for a filter without particles. `clock` is a step and its axis label."""
    shown, (dt, time_label) = min(len(channels), most_channels), clock
    heights = [1.0] * shown + [0.9] * (ess_share is not None) + [1.1] * bool(gates.size) + [0.9]
    figure = Figure(figsize=(WIDTH, 0.6 + 0.85 * sum(heights)))
    panels = figure.subplots(len(heights), 1, sharex=True, height_ratios=heights)
    time = np.arange(len(observed)) * dt
    for channel, axes in enumerate(panels[:shown]):
        centre, reach = mean[:, channel], 2 * sd[:, channel]
        axes.fill_between(time, centre - reach, centre + reach, color=BLUE, alpha=0.25, lw=0)
        axes.plot(time, centre, color=BLUE, linewidth=0.8)
        axes.plot(time, observed[:, channel], ".", color=INK, ms=2.2, mew=0)
        if baseline is not None:
            axes.plot(time, baseline[:, channel], color=RED, linewidth=0.8)
        axes.set_ylabel(plain(channels[channel]))
    if shown < len(channels):
        panels[0].set_title(f"First {shown} of {len(channels)} channels", loc="left")
    keys = [key("data", marker="."), key("filtered mean ± 2 sd", BLUE, line="-")]
    if baseline is not None:
        keys.append(key("baseline, about the mean", RED, line="-"))
    if ess_share is not None:
        health = panels[shown]
        health.plot(time, ess_share, color=INK, linewidth=0.8)
        health.plot(time[resampled], ess_share[resampled], "v", color=RED, ms=3.2, mew=0)
        health.set(ylabel="ESS / particles", ylim=(0, 1.05))
        rule(health, 0.5)
        keys.append(key("resampled", RED, "v"))
    if gates.size:
        extent = (-0.5 * dt, (len(gates) - 0.5) * dt, gates.shape[1] + 0.5, 0.5)
        image = panels[-2].imshow(
            gates.T, "cividis", aspect="auto", interpolation="none", vmin=0, vmax=1, extent=extent
        )
        panels[-2].set_ylabel("Gate")
        panels[-2].yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
        figure.colorbar(image, panels[-2].inset_axes((1.01, 0, 0.012, 1)), label="P(open)")
    panels[-1].plot(time, increments, color=INK, linewidth=0.8)
    panels[-1].set(xlabel=time_label, ylabel="Log evidence\n(nats)")
    panels[-1].set_xlim(-0.5 * dt, (len(time) - 0.5) * dt)
    figure.legend(handles=keys, loc="outside upper center", ncols=3)
    figure.align_ylabels(panels)
    return figure
