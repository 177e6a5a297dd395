"""Forecast quality against horizon."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from pandas import DataFrame

from palrnn.figures.labels import arm_color, arm_label, arms, datasets
from palrnn.figures.style import INK, Tables, blank, grid, key, legend, log_scale, styled

_ROWS = {"crps": "CRPS", "crps_ratio": "CRPS over\ncalibrated", "coverage": "Coverage"}


@styled
def draw(tables: Tables) -> Figure:
    table = tables["forecasts"]
    shown = arms(table)
    if not shown or table["crps"].isna().all():
        return blank("forecasts")
    table = table[table["arm"].isin(shown) & (table["tau"] == table["tau"].mode()[0])]
    pair = ["dataset", "seed", "horizon"]
    calibrated = table.loc[table["arm"] == "calibrated", [*pair, "crps"]]
    table = table.merge(calibrated, on=pair, how="left", suffixes=("", "_calibrated"))
    table["crps_ratio"] = table["crps"] / table["crps_calibrated"]
    everything = datasets(table)
    figure, axes = grid(3, len(everything), 1.35, sharex=True, sharey="row")
    figure.set_figwidth(max(min(figure.get_figwidth(), 7.2), 0.8 * len(everything)))
    for panels, dataset in zip(axes.T, everything, strict=True):
        rows = dataset.rows(table)
        for panel, column in zip(panels, _ROWS, strict=True):
            for arm in shown:
                _curves(panel, rows[rows["arm"] == arm], column, arm_color(arm))
        panels[2].axhline(table["level"].median(), color=INK, linestyle=":", linewidth=0.8)
        panels[0].set_title(dataset.label)
    log_scale(axes[0, 0], "x", table["horizon"])
    if table["horizon"].max() >= 10:
        axes[0, 0].xaxis.set_major_locator(LogLocator(numticks=9))
    log_scale(axes[0, 0], "y", table["crps"])
    axes[2, len(everything) // 2].set_xlabel("Horizon (steps)")
    for panel, label in zip(axes[:, 0], _ROWS.values(), strict=True):
        panel.set_ylabel(label)
    keys = [key(arm_label(arm), arm_color(arm), line="-") for arm in shown]
    legend(figure, [*keys, key("nominal coverage", line=":")], 4 if len(everything) > 1 else 3)
    figure.align_ylabels()
    return figure


def _curves(axes: Axes, rows: DataFrame, column: str, color: str) -> None:
    runs = rows.dropna(subset="horizon").pivot(index="horizon", columns="seed", values=column)
    if runs.size:
        axes.plot(runs.index, runs.to_numpy(float), color=color, linewidth=0.4, alpha=0.25)
        axes.plot(runs.index, runs.median(axis=1), color=color, linewidth=1.0, zorder=3)
