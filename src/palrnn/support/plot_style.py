"""The look that all figures share, and saving them."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from math import ceil
from pathlib import Path
from typing import Any, Literal

import numpy as np
from matplotlib import style, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.font_manager import findfont, get_font
from matplotlib.lines import Line2D
from pandas import DataFrame
from PIL import Image

from palrnn.support.errors import InputError
from palrnn.support.files import atomic_path

Tables = Mapping[str, DataFrame]

WIDTH = 7.2
"""Inches: a journal's full text width."""

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"
RED, SKY, PINK = "#D55E00", "#56B4E9", "#CC79A7"
INK, GREY, FAINT = "#222222", "#8A8A8A", "#D4D4D4"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED, INK)
WEIGHTINGS = {"process": "Λ = 1/Q", "observation": "Λ = 1/R", "residual": "Λ = 1/residual"}
"""The labels of the ITF curvature's weightings."""

_RC: dict[Any, Any] = {
    "font.family": "DejaVu Sans",
    "font.size": 7,
    "axes.titlesize": 7.5,
    "figure.titlesize": 8,
    "xtick.labelsize": 6.5,
    "ytick.labelsize": 6.5,
    "legend.fontsize": 6.5,
    "legend.frameon": False,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.3,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "lines.markeredgewidth": 0.8,
    "figure.constrained_layout.use": True,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "agg.path.chunksize": 10_000,
    **{f"{axis}tick.{kind}.width": 0.5 for axis in "xy" for kind in ("major", "minor")},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    **{f"{axis}tick.minor.size": 1.3 for axis in "xy"},
}

styled = style.context(["default", _RC])
"""A decorator: draw in the project's style, whatever the user's own matplotlib settings are."""


@styled
def save(figure: Figure, path: str | Path) -> None:
    """Write a PDF or PNG, by suffix. The same figure always gives the same bytes."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".pdf", ".png"):
        raise InputError(f"{path}: a figure's name must end in .pdf or .png")
    with atomic_path(path) as partial:
        if suffix == ".pdf":
            figure.savefig(partial, metadata={"CreationDate": None})
        else:
            figure.savefig(pixels := BytesIO(), format="png")
            image = Image.open(pixels).convert("RGB")
            # With 256 colours a figure looks the same, and takes a third of the bytes.
            image.quantize(256, Image.Quantize.MAXCOVERAGE).save(partial, dpi=image.info["dpi"])


def blank(table: str) -> Figure:
    figure = Figure(figsize=(WIDTH / 2, 0.8))
    figure.text(0.5, 0.5, f"Nothing to draw: no values in {table}.", ha="center", va="center")
    return figure


def plain(text: object) -> str:
    """A user's words, which matplotlib must not read as mathematics."""
    words = " ".join(str(text).split())
    return (words if len(words) <= 28 else words[:27] + "…").replace("$", r"\$")


def drawable(text: str) -> bool:
    """Whether the figures' font has every character."""
    glyphs = get_font(findfont(_RC["font.family"])).get_charmap()
    return all(ord(character) in glyphs for character in " ".join(text.split()))


def key(label: str, color: str = INK, marker: str = "", line: Any = "") -> Line2D:
    """An entry of a legend."""
    return Line2D([], [], label=label, color=color, marker=marker, linestyle=line)


def legend(figure: FigureBase, keys: Sequence[Line2D], columns: int = 5) -> None:
    """One legend under the figure, in as few rows of about equal length as fit its width."""
    labels = [str(entry.get_label()) for entry in keys]
    for rows in range(max(1, ceil(len(keys) / columns)), len(keys) + 1):
        box = figure.legend(keys, labels, loc="outside lower center", ncols=ceil(len(keys) / rows))
        if rows == len(keys) or box.get_window_extent().width <= figure.get_window_extent().width:
            return
        box.remove()


def rule(axes: Axes, level: float, along: str = "y") -> None:
    """A quiet reference line where the `along` axis reads `level`."""
    line = axes.axhline if along == "y" else axes.axvline
    line(level, color=GREY, linewidth=0.6, zorder=0.5)


def log_scale(axes: Axes, along: str, values: Any) -> None:
    """A logarithmic axis around `values`, with plain numbers, unless none is positive."""
    values = np.asarray(values, dtype=float)
    values = values[np.isfinite(values) & (values > 0)]
    if not values.size:
        return
    decades = np.log10(values.max() / values.min())
    room = 10 ** max(0.06 * decades, 0.1)
    axes.set(**{f"{along}lim": (values.min() / room, values.max() * room), f"{along}scale": "log"})
    axis = getattr(axes, f"{along}axis")
    if decades < 4.5:
        subs = (1,) if decades > 2 else (1, 3) if decades > 1.2 else (1, 2, 5)
        locator = ticker.LogLocator(subs=subs, numticks=12)
        axis.set_major_locator(locator if decades > 0.5 else ticker.MaxNLocator(4))
        axis.set_major_formatter(_short)
    axis.set_minor_formatter("")


def signed_log_scale(axes: Axes, along: Literal["x", "y"], values: Any, linear: float) -> None:
    """Linear within ±`linear` and logarithmic beyond, if `values` reach that far."""
    sizes = np.abs(np.asarray(values, dtype=float))
    if (largest := sizes[np.isfinite(sizes)].max(initial=0)) > 3 * linear:
        # With more than three ticks a side, the labels would touch.
        linear = max(linear, 10 ** (np.floor(np.log10(largest)) - 2))
        getattr(axes, f"set_{along}scale")("symlog", linthresh=linear)
        axes.locator_params(axis=along, numticks=7)
        getattr(axes, f"{along}axis").set_major_formatter(_short)
        axes.autoscale(axis=along)


def _short(value: float, _position: int | None) -> str:
    text = f"{value:.4g}" if abs(value) < 1e4 else f"{value:.0e}".replace("+0", "")
    return text.replace("-", "−")
