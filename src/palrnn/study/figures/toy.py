"""Figure 1a: information in the switching AR(1)."""

import numpy as np
import seaborn as sns
from matplotlib.figure import Figure, FigureBase
from pandas import DataFrame

from palrnn.study.figures import marks, runs
from palrnn.study.figures.labels import ENTROPY, GATE_NOISE, Look
from palrnn.support import plot_style

_TRACES = {
    "trace_path": Look(r"$I_\mathrm{path}$, gates known", plot_style.ORANGE, "s"),
    "trace_observed": Look(r"$I_\mathrm{obs}$, gates unknown", plot_style.BLUE),
}
_PANELS = {
    ENTROPY: {"gate_entropy": Look("", plot_style.BLUE)},
    "Missing-information ratio": {"mir": Look("", plot_style.BLUE)},
    r"$\log_{10}\,\mathrm{tr}\,I$ per step": _TRACES,
}


@plot_style.styled
def draw(tables: plot_style.Tables) -> Figure:
    if tables["toy"].empty:
        return plot_style.blank("toy")
    figure = Figure(figsize=(plot_style.WIDTH, 2.05))
    draw_toy(figure, tables["toy"])
    return figure


def draw_toy(figure: FigureBase, toy: DataFrame) -> None:
    toy = toy.assign(**{name: np.log10(toy[name].where(toy[name] > 0)) for name in _TRACES})
    for axes, (label, looks) in zip(figure.subplots(1, 3), _PANELS.items(), strict=True):
        rows = runs.stack(toy, looks)
        marks.curves(axes, rows, "gate_noise", "measure", looks, **marks.FAINT_LINES)
        for name, look in looks.items():
            line = {"color": look.color, "marker": look.marker, **marks.MEANS}
            sns.lineplot(toy, x="gate_noise", y=name, ax=axes, **line)
        axes.set(xlabel=GATE_NOISE, ylabel=label)
        plot_style.log_scale(axes, "x", toy["gate_noise"])
    axes.legend(handles=marks.keys(_TRACES, line="-"), loc="lower left")
