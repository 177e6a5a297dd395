"""How far the gate-conditioned and moment filters are from the exact utility filter."""

from matplotlib.figure import Figure

from palrnn.study.figures import labels, marks, runs
from palrnn.support import plot_style

_FILTERS = {
    "gate_conditioned": labels.Look("gate-conditioned RBPF", plot_style.BLUE),
    "utility": labels.Look("utility RBPF (exact)", plot_style.ORANGE, "s"),
}
_CHANGE = {"change": "Evidence − largest utility filter's\n(nats per step)"}


@plot_style.styled
def draw(tables: plot_style.Tables) -> Figure:
    table = tables["filter_comparison"].sort_values("particles")
    exact = table["log_evidence_per_step"].where(table["filter"] == "utility")
    if exact.isna().all():
        return plot_style.blank("filter_comparison")
    largest = exact.groupby([table[name] for name in runs.RUN]).transform("last")
    change = table["log_evidence_per_step"] - largest
    rows = runs.stack(table.assign(change=change, change_se=table["standard_error"]), _CHANGE)
    titles = labels.datasets(table)
    grid = marks.Facets(rows, "dataset", titles, _CHANGE, col_wrap=min(3, len(titles)), height=1.8)
    for axes, rows in grid.panels():
        sampled = rows[rows["filter"].isin(_FILTERS)]
        marks.curves(axes, sampled, "particles", "filter", _FILTERS)
        marks.points(axes, sampled, "particles", "filter", _FILTERS)
        for level in rows.loc[rows["filter"] == "moment", "y"].dropna():
            axes.axhline(level, color=plot_style.GREEN, linestyle="--")
        counts = sampled["particles"].unique()
        axes.set(xscale="log", xlabel="Particles", xticks=counts, xticklabels=counts)
        axes.minorticks_off()
        plot_style.rule(axes, 0)
    moment = ("moment filter", plot_style.GREEN, "", "--")
    plot_style.legend(grid.figure, marks.keys(_FILTERS, moment, line="-"))
    return grid.figure
