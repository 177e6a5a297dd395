"""Figure 4: how the two curvatures differ as matrices."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas import DataFrame

from palrnn.figures.labels import Dataset, datasets
from palrnn.figures.runs import points
from palrnn.figures.style import (
    INK,
    Tables,
    blank,
    grid,
    key,
    legend,
    log_scale,
    note,
    rule,
    styled,
)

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


@styled
def draw(tables: Tables) -> Figure:
    matrices, spectra = tables["matrices"], tables["spectra"].sort_values("index")
    if matrices.empty or spectra.empty:
        return blank("matrices")
    everything = datasets(matrices)
    figure, axes = grid(2, 3, 1.85)
    axes[0, 1].sharey(axes[0, 0])
    for panel, (column, label) in zip(axes[0], _SPECTRA.items(), strict=True):
        for dataset in everything:
            _spectra(panel, dataset, spectra, column)
        panel.set(xlabel="Place in the spectrum", ylabel=label)
    log_scale(axes[0, 0], "y", spectra[["itf", "observed"]].abs())
    log_scale(axes[0, 2], "y", [1.0, *spectra["generalized"].abs()])
    rule(axes[0, 2], 1)
    for panel, (column, label) in zip(axes[1], _SUMMARIES.items(), strict=True):
        for place, dataset in enumerate(everything):
            rows = dataset.rows(matrices)
            values, errors = rows[column], np.nan_to_num(rows.get(f"{column}_se", 0.0))
            x = place + np.linspace(-0.25, 0.25, len(values) + 2)[1:-1]
            panel.errorbar(x, values, errors, fmt="none", color=dataset.color, lw=0.4, alpha=0.5)
            points(panel, x, values, np.zeros(len(values), bool), dataset.color, dataset.marker)
        panel.set(
            xticks=[],
            xlim=(-0.6, len(everything) - 0.4),
            xlabel="Dataset, as in the key",
            ylabel=label,
        )
        if missing := matrices[column].isna().sum():
            note(panel, f"{missing} with no value")
    rule(axes[1, 0], 0)
    axes[1, 1].set_ylim(bottom=-0.01)
    axes[1, 2].set_ylim(0, 1.02)
    for place, dataset in enumerate(everything):
        chance = dataset.rows(matrices)["chance_overlap"].mean()
        axes[1, 2].plot([place - 0.5, place + 0.5], [chance] * 2, ":", color=INK, linewidth=0.8)
    keys = [key(dataset.one_line, dataset.color, dataset.marker) for dataset in everything]
    legend(figure, [*keys, key("negative", marker="1"), key("chance", line=":")], 4)
    figure.align_ylabels()
    return figure


def _spectra(axes: Axes, dataset: Dataset, spectra: DataFrame, column: str) -> None:
    alpha = max(0.2, 0.8 / np.sqrt(spectra["seed"].nunique()))
    for _, run in dataset.rows(spectra).groupby("seed"):
        values, place = run[column], run["index"]
        axes.plot(place, values.where(values > 0), color=dataset.color, lw=0.6, alpha=alpha)
        negative = values < 0
        axes.plot(place[negative], -values[negative], "1", color=dataset.color, ms=3, mew=0.5)
