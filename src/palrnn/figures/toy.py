"""Figure 1a: information in the switching AR(1)."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas import DataFrame

from palrnn.figures.labels import ENTROPY, GATE_NOISE
from palrnn.figures.runs import mean_and_error
from palrnn.figures.style import BLUE, ORANGE, Tables, blank, grid, log_scale, note, styled


@styled
def draw(tables: Tables) -> Figure:
    if tables["toy"].empty:
        return blank("toy")
    figure, axes = grid(1, 3, 1.3)
    draw_toy(axes[0], tables["toy"])
    return figure


def draw_toy(panels: Sequence[Axes], toy: DataFrame) -> None:
    toy = toy.sort_values("gate_noise").assign(
        log_path=np.log10(toy["trace_path"].where(toy["trace_path"] > 0)),
        log_observed=np.log10(toy["trace_observed"].where(toy["trace_observed"] > 0)),
    )
    _curves(panels[0], toy, "gate_entropy", BLUE)
    _curves(panels[1], toy, "mir", BLUE)
    _curves(panels[2], toy, "log_path", ORANGE, r"$I_\mathrm{path}$, gates known", "s--")
    _curves(panels[2], toy, "log_observed", BLUE, r"$I_\mathrm{obs}$, gates unknown")
    panels[2].legend(loc="lower left")
    if missing := toy["log_observed"].isna().sum():
        note(panels[2], f"{missing} not positive")
    labels = (ENTROPY, "Missing-information ratio", r"$\log_{10}\,\mathrm{tr}\,I$ a step")
    for axes, label in zip(panels, labels, strict=True):
        axes.set(xlabel=GATE_NOISE, ylabel=label)
        log_scale(axes, "x", toy["gate_noise"])


def _curves(
    axes: Axes, toy: DataFrame, column: str, color: str, label: str = "", shape: str = "o-"
) -> None:
    for _, run in toy.groupby("seed"):
        axes.plot(run["gate_noise"], run[column], color=color, alpha=0.18, linewidth=0.5)
    noise, mean, error = mean_and_error(toy, "gate_noise", column)
    axes.errorbar(noise, mean, error, fmt=shape, color=color, label=label, ms=2.8, zorder=3)
