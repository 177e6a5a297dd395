"""Figure 1b: the curvature gap against gate entropy."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from pandas import DataFrame

from palrnn.figures.labels import ENTROPY, NOT_CHAOTIC, WEIGHTINGS, datasets
from palrnn.figures.runs import not_chaotic, points, with_dynamics
from palrnn.figures.style import Tables, blank, grid, key, legend, note, rule, styled


@styled
def draw(tables: Tables) -> Figure:
    runs = calibrated_runs(tables)
    if runs.empty:
        return blank("curvature")
    figure, axes = grid(4, runs["tau"].nunique(), 1.25, sharex=True, sharey="row")
    for panels, (weighting, label) in zip(axes, WEIGHTINGS.items(), strict=False):
        draw_row(panels, runs, weighting, "gap", titles=weighting == "process")
        panels[0].set_ylabel(f"Gap (decades)\n{label}")
    draw_row(axes[3], runs, "process", "switching_gap", titles=False)
    axes[3, 0].set_ylabel("Switching part\n(decades)")
    for panel in axes[3]:
        panel.set_xlabel(ENTROPY)
    legend(figure, dataset_keys(runs), 4 if axes.shape[1] > 1 else 2)
    return figure


def calibrated_runs(tables: Tables) -> DataFrame:
    curvature = tables["curvature"]
    runs = curvature[curvature["arm"] == "calibrated"]
    return runs if runs.empty else with_dynamics(runs, tables["dynamics"])


def draw_row(
    panels: Sequence[Axes], runs: DataFrame, weighting: str, column: str, titles: bool = True
) -> None:
    """A panel for each forcing interval, since pooling them would confound the trend."""
    everything = datasets(runs)
    for axes, (tau, at_tau) in zip(panels, runs.groupby("tau"), strict=True):
        shown = at_tau[at_tau["weighting"] == weighting]
        for dataset in everything:
            rows = dataset.rows(shown)
            x, y = rows["gate_entropy"], rows[column]
            if not rows.empty:
                errors = rows[f"{column}_se"].fillna(0), rows["gate_entropy_se"].fillna(0)
                axes.errorbar(x, y, *errors, fmt="none", color=dataset.color, lw=0.4, alpha=0.5)
            points(axes, x, y, not_chaotic(rows["core_status"]), dataset.color, dataset.marker)
        rule(axes, 0)
        axes.locator_params(nbins=4)
        if missing := shown[column].isna().sum():
            note(axes, f"{missing} with no value")
        if titles:
            axes.set_title(f"τ = {tau:g}")


def dataset_keys(runs: DataFrame) -> list[Line2D]:
    keys = [key(dataset.one_line, dataset.color, dataset.marker) for dataset in datasets(runs)]
    return [*keys, key(NOT_CHAOTIC, marker="x")]
