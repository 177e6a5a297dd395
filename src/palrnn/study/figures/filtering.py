"""Figure 3: the particle filter on one window."""

from matplotlib.figure import Figure

from palrnn.report.filter_plot import draw_filter
from palrnn.support.plot_style import Tables, blank, styled


@styled
def draw(tables: Tables) -> Figure:
    states, steps, gates = (tables[f"filter_{name}"] for name in ("states", "steps", "gates"))
    if states.empty or steps.empty:
        return blank("filter_states")
    wide = states.pivot(index="step", columns="channel", values=["observed", "mean", "sd"])
    steps = steps.sort_values("step")
    return draw_filter(
        observed=wide["observed"].to_numpy(float),
        mean=wide["mean"].to_numpy(float),
        sd=wide["sd"].to_numpy(float),
        channels=[f"channel {number}" for number in wide["mean"].columns],
        ess_share=(steps["ess"] / steps["particles"]).to_numpy(float),
        resampled=steps["resampled"].to_numpy(bool),
        gates=gates.pivot(index="step", columns="gate", values="probability").to_numpy(float),
        increments=steps["increment"].to_numpy(float),
    )
