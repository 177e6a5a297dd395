"""Runs drawn with seaborn so that none is hidden. Rows are in the long form of `runs.stack`.

Seaborn averages on the axis' scale, so make an axis logarithmic only after drawing on it.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from pandas import DataFrame

from palrnn.study.figures.labels import Looks
from palrnn.study.figures.runs import RUN
from palrnn.support.plot_style import GREY, INK, WIDTH, key

CROSS = r"$\times$"  # Unlike "x" it is a filled marker, which seaborn can mix with the others.
FAINT_LINES = {"linewidth": 0.4, "alpha": 0.25}
MEANS = {"errorbar": "se", "err_style": "bars", "markersize": 3, "markeredgewidth": 0, "zorder": 4}
NOT_CHAOTIC = ("not chaotic without noise", INK, "x")
STRIP_KEYS = [("median", INK, "", "-"), NOT_CHAOTIC, ("runs with no value", INK, "$n$")]


class Facets(sns.FacetGrid):
    """A column for each level of `by` in `titles`, and a row for each measure in `ylabels`."""

    def __init__(
        self, rows: DataFrame, by: str, titles: Looks, ylabels: Mapping[str, str], **options: Any
    ) -> None:
        wrapped = "col_wrap" in options
        layout = {"sharex": False} if wrapped else {"row": "measure", "row_order": [*ylabels]}
        options = {"sharey": False if wrapped else "row", "height": 1.25, **layout, **options}
        super().__init__(rows, col=by, col_order=[*titles], despine=False, **options)
        pyplot.close(self.figure)  # Otherwise pyplot keeps the figure alive.
        for index, axes in enumerate(self.axes.flat):
            row, column = divmod(index, len(titles))
            spot = axes.get_subplotspec()
            axes.set_title("" if row else [*titles.values()][column].label, pad=8)
            axes.set_xlabel(" ", visible=wrapped or spot.is_last_row())
            axes.set_ylabel([*ylabels.values()][row], visible=spot.is_first_col())
        down, across = spot.get_geometry()[:2]
        width = min(max(WIDTH, 0.8 * across), 1.2 + 3 * across)
        self.figure.set_size_inches(width, 0.9 + down * options["height"])
        self.figure.align_ylabels()

    def tight_layout(self) -> None:
        """The figure's constrained layout does this, once, when it is saved."""

    def panels(self) -> Iterator[tuple[Axes, DataFrame]]:
        return zip(self.axes.flat, (rows for _, rows in self.facet_data()), strict=True)


def hues(by: str, looks: Looks) -> dict[str, Any]:
    palette = {name: look.color for name, look in looks.items()}
    return {"hue": by, "hue_order": [*looks], "palette": palette, "legend": False}


def keys(looks: Looks, *others: tuple[str, ...], line: str = "") -> list[Line2D]:
    return [key(*look, line) for look in looks.values()] + [key(*other) for other in others]


def count_missing(axes: Axes, present: Any, what: str = "with no value") -> None:
    if count := (~present).sum():
        axes.text(1, 1, f"{count} {what}", transform=axes.transAxes, ha="right", size=6, c=GREY)


def _thinning(marks: int, room: int) -> float:
    """A factor on the ink of each mark, where a panel has more than it has `room` for."""
    return max(0.35, math.sqrt(room / max(marks, room)))


def curves(axes: Axes, rows: DataFrame, x: str, by: str, looks: Looks, **look: Any) -> None:
    """A line a run. Seaborn draws across a missing value, so runs that have one are counted."""
    if rows.empty:
        return
    run = rows.groupby([name for name in rows if name in (*RUN, by)]).ngroup()
    options = {"linewidth": 0.8, **hues(by, looks), **look}
    options["linewidth"] *= _thinning(run.nunique(), 20)
    sns.lineplot(rows, x=x, y="y", units=run, estimator=None, ax=axes, **options)
    count_missing(axes, np.isfinite(rows["y"]).groupby(run).all(), "incomplete")


def points(axes: Axes, rows: DataFrame, x: str, by: str, looks: Looks, y: str = "y") -> None:
    """A point a run, with its standard errors, and a cross if its core is not chaotic."""
    rows = rows[np.isfinite(rows[x] + rows[y])]
    if rows.empty:
        return
    shape = rows[by].map({name: look.marker for name, look in looks.items()})
    if "core_status" in rows:
        shape = shape.where(rows["core_status"].isna() | (rows["core_status"] == "chaotic"), CROSS)
    ink = _thinning(len(rows), 35)
    look = {"s": ink * np.where(shape == CROSS, 16, 9), "linewidth": ink * 0.25, "zorder": 3}
    look |= {"edgecolor": "face", "alpha": 0.85, **hues(by, looks)}
    sns.scatterplot(rows, x=x, y=y, style=shape, markers={s: s for s in shape}, ax=axes, **look)
    heights = axes.dataLim.intervaly.copy()
    for name, part in rows.dropna(subset="y_se").groupby(by):
        bars: dict[str, Any] = {"color": looks[name].color, "linewidth": ink / 2, "alpha": 0.65}
        axes.errorbar(part[x], part[y], part["y_se"], part.get(f"{x}_se"), fmt="none", **bars)
    # A rare huge error runs off the panel, where it would otherwise flatten all other runs.
    reach = rows["y_se"].clip(upper=10 * rows["y_se"].median()).fillna(0)
    ends = np.concatenate([heights, rows[y] - reach, rows[y] + reach])
    axes.dataLim.intervaly = ends.min(), ends.max()


def strips(axes: Axes, rows: DataFrame, by: str, looks: Looks, along: str = "y") -> None:
    """Rows from `side_by_side`, with a bar at each median and a count of runs with no value."""
    turn = 1 if along == "y" else -1
    x, y = ("place", "y")[::turn]
    points(axes, rows, x, by, looks, y)
    x, y = ("level", "y")[::turn]
    bar: dict[str, Any] = {"marker": "_|"[along == "x"], "ms": 6 if along == "y" else 15}
    bar |= {"mec": INK, "mew": 0.9}
    bar |= {"linestyle": "", "estimator": "median", "errorbar": None, "zorder": 4}
    sns.lineplot(rows, x=x, y=y, orient="xy"[along == "x"], ax=axes, **bar)
    edge = axes.get_xaxis_transform() if along == "y" else axes.get_yaxis_transform()
    for level, count in rows.loc[~np.isfinite(rows["y"]), "level"].value_counts().items():
        across, up = (level, 1)[::turn]
        axes.text(across, up, str(count), transform=edge, size=5.5, ha="center")
