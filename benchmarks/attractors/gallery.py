"""Each system's true attractor beside that of the default fit, on the same axes."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from palrnn.support import plot_style
from palrnn.support.arrays import Values
from palrnn.support.files import read_arrays

_COLUMNS = 6
_GAP = 1.15


@plot_style.styled
def draw(cases: pd.DataFrame, excerpts: list[Path], half: str, out: Path) -> None:
    shown = {name: pair for path in excerpts for name, pair in read_arrays(path).items()}
    rows = cases.query("half == @half and method == 'default' and suite in ('flows', 'maps')")
    lines = -(-len(rows) // _COLUMNS)
    figure = Figure(figsize=(1.9 * _COLUMNS, 1.1 * lines + 0.4))
    grid = figure.subplots(lines, _COLUMNS, squeeze=False).ravel()
    for axes in grid:
        axes.set_axis_off()
    for axes, row in zip(grid, rows.itertuples(), strict=False):
        _draw_pair(axes, row, *shown[row.system])
    labels = {
        plot_style.INK: "truth",
        plot_style.BLUE: "model: D_stsp and exponent met",
        plot_style.GREEN: "D_stsp met",
        plot_style.RED: "D_stsp missed",
    }
    plot_style.legend(
        figure, [plot_style.key(label, color, line="-") for color, label in labels.items()]
    )
    plot_style.save(figure, out)
    # A palette makes the file a third of the size.
    Image.open(out).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(out, optimize=True)


def _draw_pair(axes: Any, row: Any, truth: Values, model: Values) -> None:
    truth, model = _plane(truth), _plane(model)
    low, size = truth.min(axis=0), np.ptp(truth, axis=0)
    color = plot_style.BLUE if row.both else plot_style.GREEN if row.within else plot_style.RED
    is_map = row.suite == "maps"
    look = {"linestyle": "", "marker": ".", "ms": 0.8, "mew": 0} if is_map else {"linewidth": 0.2}
    for points, shift, ink in ((truth, 0.0, plot_style.INK), (model, _GAP, color)):
        unit = (points - low) / size
        unit[(np.abs(unit - 0.5) > 0.65).any(axis=1)] = np.nan
        axes.plot(unit[:, 0] + shift, unit[:, 1], color=ink, **look)
        if np.ptp(unit, axis=0).max() < 0.02:
            axes.plot(unit[-1, 0] + shift, unit[-1, 1], "o", color=ink)
    score = f"{row.d_stsp:.2f} ({row.bound:.2f})" if row.status == "moving" else row.status
    quality = f", {row.quality}" if isinstance(row.quality, str) else ""
    axes.set_title(f"{row.system}\n{score}{quality}", size=6.5, pad=1)
    axes.set(xlim=(-0.05, _GAP + 1.15), ylim=(-0.1, 1.1))


def _plane(values: Values) -> Values:
    """The first coordinate against the third, or the second, or its own next value."""
    if values.shape[1] == 1:
        return np.c_[values[:-1], values[1:]]
    return values[:, [0, min(2, values.shape[1] - 1)]]
