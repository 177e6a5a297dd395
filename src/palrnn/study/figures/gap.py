"""Figure 1b: the curvature gap against gate entropy."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas import DataFrame

from palrnn.study.figures import labels, marks, runs
from palrnn.support import plot_style

_ROWS = {name: f"Gap (decades)\n{label}" for name, label in plot_style.WEIGHTINGS.items()}
_ROWS["switching_gap"] = "Switching part\n(decades)"


@plot_style.styled
def draw(tables: plot_style.Tables) -> Figure:
    models = calibrated_runs(tables)
    if models.empty:
        return plot_style.blank("curvature")
    gaps = runs.stack(models, ["gap"]).assign(measure=lambda rows: rows["weighting"])
    switching = runs.stack(models[models["weighting"] == "process"], ["switching_gap"])
    # A column for each forcing interval, since pooling them would confound the trend.
    taus = {tau: labels.Look(f"τ = {tau:g}") for tau in sorted(set(models["tau"]))}
    rows = pd.concat([gaps, switching], ignore_index=True)
    grid = marks.Facets(rows, "tau", taus, _ROWS, sharex="col", height=1.6)
    datasets = labels.datasets(models)
    for axes, rows in grid.panels():
        against_entropy(axes, rows, datasets)
        plot_style.rule(axes, 0)
    plot_style.legend(grid.figure, marks.keys(datasets, marks.NOT_CHAOTIC))
    return grid.figure


def calibrated_runs(tables: plot_style.Tables) -> DataFrame:
    return runs.with_dynamics(tables["curvature"].query("arm == 'calibrated'"), tables["dynamics"])


def against_entropy(axes: Axes, rows: DataFrame, datasets: labels.Looks) -> None:
    marks.points(axes, rows, "gate_entropy", "dataset", datasets)
    marks.count_missing(axes, np.isfinite(rows["y"] + rows["gate_entropy"]))
    axes.set_xlabel(labels.ENTROPY)
    axes.locator_params(nbins=4, steps=[1, 2, 5, 10])
