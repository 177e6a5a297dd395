"""Validation evidence while fine-tuning."""

from matplotlib.figure import Figure

from palrnn.study.arms import kind_of
from palrnn.study.figures import labels, marks, runs
from palrnn.support import plot_style

_EVIDENCE = {"validation_evidence": "Validation evidence\n(nats per step)"}


@plot_style.styled
def draw(tables: plot_style.Tables) -> Figure:
    table = tables["traces"]
    if not (arms := labels.arms(table)) or table["validation_evidence"].isna().all():
        return plot_style.blank("traces")
    # Methods count different steps and may estimate evidence differently: a panel each.
    kinds = {arm: kind_of(arm) for arm in arms}
    table = table[table["arm"].isin(arms)].assign(kind=table["arm"].map(kinds))
    table["panel"] = table["kind"] + " " + table["dataset"].astype(str)
    datasets, methods = labels.datasets(table, "\n"), dict.fromkeys(kinds.values())
    titles = {f"{kind} {name}": look for name, look in datasets.items() for kind in methods}
    across = min(len(titles), len(methods) * max(1, 6 // len(methods)))
    rows = runs.stack(table, _EVIDENCE)
    grid = marks.Facets(rows, "panel", titles, _EVIDENCE, col_wrap=across, height=1.7)
    for (axes, rows), kind in zip(grid.panels(), [*methods] * len(datasets), strict=True):
        marks.curves(axes, rows, "step", "arm", arms, alpha=0.8, marker=".", markevery=[-1], mew=0)
        axes.set_xlabel("SAEM iteration" if kind == "saem" else "Gradient step")
        axes.locator_params(axis="x", nbins=3, integer=True)
    plot_style.legend(grid.figure, marks.keys(arms, line="-"))
    return grid.figure
