"""Figure 4: how the two curvatures differ as matrices."""

import seaborn as sns
from matplotlib.figure import Figure

from palrnn.study.figures import labels, marks, runs
from palrnn.support import plot_style

_SPECTRA = {
    "itf": r"Eigenvalue of $I_\mathrm{ITF}$",
    "observed": r"|Eigenvalue| of $I_\mathrm{obs}$",
    "generalized": "Generalized eigenvalue |γ|",
}
_SUMMARIES = {
    "mean_log_mismatch": r"Mean of $-\log_{10}\gamma$ (decades)",
    "share_not_positive": "Share of γ not positive",
    "overlap": "Overlap of leading eigenspaces",
}


@plot_style.styled
def draw(tables: plot_style.Tables) -> Figure:
    matrices, spectra = tables["matrices"], tables["spectra"]
    if matrices.empty or spectra.empty:
        return plot_style.blank("matrices")
    datasets = labels.datasets(matrices)
    figure = Figure(figsize=(plot_style.WIDTH, 4.45))
    top, bottom = figure.subplots(2, 3)
    alpha = max(0.2, 0.8 / spectra["seed"].nunique() ** 0.5)
    for axes, (name, label) in zip(top, _SPECTRA.items(), strict=True):
        rows = runs.stack(spectra, [name])
        marks.curves(axes, rows[~(rows["y"] <= 0)], "index", "dataset", datasets, alpha=alpha)
        look = {"marker": "1", "s": 9, "linewidth": 0.5, **marks.hues("dataset", datasets)}
        sns.scatterplot(rows, x="index", y=-rows["y"].where(rows["y"] < 0), ax=axes, **look)
        axes.set(xlabel="Place in the spectrum", ylabel=label)
    for axes in top[:2]:
        plot_style.log_scale(axes, "y", spectra[["itf", "observed"]].abs())
    plot_style.log_scale(top[2], "y", [1.0, *spectra["generalized"].abs()])
    plot_style.rule(top[2], 1)
    matrices = runs.side_by_side(matrices, "dataset", datasets)
    for axes, (name, label) in zip(bottom, _SUMMARIES.items(), strict=True):
        marks.points(axes, runs.stack(matrices, [name]), "place", "dataset", datasets)
        marks.count_missing(axes, matrices[name].notna())
        axes.set(xticks=[], xlabel="Dataset, as in the key", ylabel=label)
        plot_style.rule(axes, 0)
    chance = matrices.groupby("level")["chance_overlap"].mean()
    bottom[2].hlines(
        chance, chance.index - 0.5, chance.index + 0.5, plot_style.INK, ":", linewidth=0.8
    )
    bottom[2].set_ylim(0, 1.02)
    others = ("negative", plot_style.INK, "1"), ("chance", plot_style.INK, "", ":")
    plot_style.legend(figure, marks.keys(datasets, *others), 4)
    figure.align_ylabels()
    return figure
