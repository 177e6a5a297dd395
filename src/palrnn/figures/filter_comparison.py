"""How far the gate-conditioned and moment filters are from the exact utility filter."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas import DataFrame

from palrnn.figures.labels import datasets
from palrnn.figures.style import BLUE, GREEN, ORANGE, Tables, blank, grid, key, legend, rule, styled

_PARTICLE_FILTERS = {
    "gate_conditioned": ("gate-conditioned RBPF", BLUE, "o"),
    "utility": ("utility RBPF (exact)", ORANGE, "s"),
}


@styled
def draw(tables: Tables) -> Figure:
    table = tables["filter_comparison"].dropna(subset="log_evidence_per_step")
    if not (table["filter"] == "utility").any():
        return blank("filter_comparison")
    everything = datasets(table)
    columns = min(3, len(everything))
    figure, axes = grid(-(-len(everything) // columns), columns, 1.8)
    for panel, dataset in zip(axes.flat, everything, strict=False):
        rows = dataset.rows(table).sort_values("particles")
        for _, run in rows.groupby(["tau", "seed"]):
            _run(panel, run)
        counts = rows.loc[rows["particles"] > 0, "particles"].unique()
        panel.set(xscale="log", xlabel="Particles", title=dataset.one_line)
        panel.set_xticks(counts, [f"{count:g}" for count in counts])
        panel.minorticks_off()
        rule(panel, 0)
    for panel in axes.flat[len(everything) :]:
        panel.set_axis_off()
    for panel in axes[:, 0]:
        panel.set_ylabel("Evidence − largest utility filter's\n(nats a step)")
    keys = [key(*look, "-") for look in _PARTICLE_FILTERS.values()]
    legend(figure, [*keys, key("moment filter", GREEN, line="--")])
    return figure


def _run(axes: Axes, run: DataFrame) -> None:
    evidence = run["log_evidence_per_step"]
    exact = evidence[run["filter"] == "utility"]
    if exact.empty:
        return
    difference = evidence - exact.iloc[-1]
    for name, (_, color, marker) in _PARTICLE_FILTERS.items():
        rows = run[run["filter"] == name]
        error = rows["standard_error"].fillna(0)
        axes.errorbar(rows["particles"], difference[rows.index], error, fmt=f"{marker}-", c=color)
    for level in difference[run["filter"] == "moment"]:
        axes.axhline(level, color=GREEN, linestyle="--")
