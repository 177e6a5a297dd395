"""Forecast quality against horizon."""

import seaborn as sns
from matplotlib.figure import Figure

from palrnn.study.figures import labels, marks, runs
from palrnn.support import plot_style

_ROWS = {"crps": "CRPS", "crps_ratio": "CRPS over\ncalibrated", "coverage": "Coverage"}


@plot_style.styled
def draw(tables: plot_style.Tables) -> Figure:
    table = tables["forecasts"]
    if not (arms := labels.arms(table)) or table["crps"].isna().all():
        return plot_style.blank("forecasts")
    table = table[table["arm"].isin(arms) & (table["tau"] == table["tau"].mode()[0])]
    calibrated = table["crps"].where(table["arm"] == "calibrated")
    pairs = calibrated.groupby([table["dataset"], table["seed"], table["horizon"]])
    table = table.assign(crps_ratio=table["crps"] / pairs.transform("max"))
    grid = marks.Facets(runs.stack(table, _ROWS), "dataset", labels.datasets(table, "\n"), _ROWS)
    bold = {"estimator": None, "linewidth": 1, "zorder": 3, **marks.hues("arm", arms)}
    # Many seeds' lines would otherwise blend into a grey that hides the medians.
    faint = marks.FAINT_LINES | {"alpha": min(0.25, 2 / table["seed"].nunique())}
    for axes, rows in grid.panels():
        marks.curves(axes, rows, "horizon", "arm", arms, **faint)
        # Seaborn's own estimator is slow over this many groups.
        medians = rows.groupby(["arm", "horizon"], as_index=False, dropna=False)["y"].median()
        sns.lineplot(medians, x="horizon", y="y", ax=axes, **bold)
    for axes in grid.axes[2]:
        axes.axhline(table["level"].median(), color=plot_style.INK, linestyle=":", linewidth=0.8)
    plot_style.log_scale(grid.axes[0, 0], "x", table["horizon"])
    if table["horizon"].max() >= 10:
        grid.axes[0, 0].locator_params(axis="x", subs=[1])
    plot_style.log_scale(grid.axes[0, 0], "y", table["crps"])
    grid.axes[2, len(grid.col_names) // 2].set_xlabel("Horizon (steps)")
    nominal = ("nominal coverage", plot_style.INK, "", ":")
    plot_style.legend(grid.figure, marks.keys(arms, nominal, line="-"))
    return grid.figure
