"""Louis' identity against a direct Hessian."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas import DataFrame

from palrnn.figures.runs import mean_and_error
from palrnn.figures.style import (
    BLUE,
    RED,
    Tables,
    blank,
    grid,
    key,
    legend,
    rule,
    signed_log_scale,
    styled,
)
from palrnn.support.arrays import Array

_CASES = {"tiny": "Tiny model, exact Hessian", "full": "Trained model, moment filter's Hessian"}
_ESTIMATORS = {"louis": ("gates only (ours)", BLUE), "sampled_states": ("gates and states", RED)}


@styled
def draw(tables: Tables) -> Figure:
    errors = relative_errors(tables["louis_check"])
    cases = [case for case in _CASES if (errors["case"] == case).any()]
    if not cases:
        return blank("louis_check")
    figure, axes = grid(len(cases), 3, 1.65)
    for panels, case in zip(axes, cases, strict=True):
        rows = errors[errors["case"] == case]
        louis = rows[rows["estimator"] == "louis"]
        panels[1].sharey(panels[0])
        _sweep(panels[0], louis, "particles", "paths")
        _sweep(panels[1], louis, "paths", "particles")
        _estimators(panels[2], rows)
        panels[0].set_title(_CASES[case], loc="left")
        panels[0].set_ylabel(r"Error of $v^\top I_\mathrm{obs}\,v$ (%)")
    legend(
        figure, [key(f"missing data: {name}", color, "o") for name, color in _ESTIMATORS.values()]
    )
    figure.align_ylabels()
    return figure


def relative_errors(table: DataFrame) -> DataFrame:
    """Each estimate's `error`, in percent of the Hessian's root mean square over directions.

    A single direction's value can be near zero, which would make its own relative error huge.
    """
    direct = table["estimator"].astype(str).str.endswith("hessian")
    hessian = table[direct].groupby(["case", "direction"], as_index=False)["value"].mean()
    hessian["size"] = np.sqrt(
        (hessian["value"].astype(float) ** 2).groupby(hessian["case"]).transform("mean")
    )
    rows = table[~direct].merge(hessian, on=["case", "direction"], suffixes=("", "_direct"))
    return rows.assign(error=100 * (rows["value"] - rows["value_direct"]) / rows["size"])


def _sweep(axes: Axes, rows: DataFrame, varied: str, held: str) -> None:
    """The error against `varied`, at the value of `held` where most levels of it were run."""
    if rows.empty:
        return
    levels = rows.groupby(held)[varied].nunique()
    fixed = levels[levels == levels.max()].index.max()
    rows = rows[rows[held] == fixed]
    place = np.log2(rows[varied].astype(float))
    axes.plot(place + _offsets(rows), rows["error"], "o", color=BLUE, ms=2, mew=0, alpha=0.35)
    # Directions of one repeat share their paths, so only repeats are independent.
    repeats = rows.groupby([varied, "repeat"], as_index=False)["error"].mean()
    counts, mean, error = mean_and_error(repeats, varied, "error")
    axes.errorbar(np.log2(counts), mean, error, fmt="o-", color=BLUE, ms=3)
    axes.set_xticks(np.log2(counts), [f"{count:g}" for count in counts])
    axes.set_xlabel(f"{varied.capitalize()} (at {fixed:g} {held})")
    rule(axes, 0)


def _estimators(axes: Axes, rows: DataFrame) -> None:
    size = ["particles", "paths"]
    sampled = rows[rows["estimator"] == "sampled_states"]
    particles, paths = (rows if sampled.empty else sampled).sort_values(size)[size].iloc[-1]
    rows = rows[(rows["particles"] == particles) & (rows["paths"] == paths)]
    for place, (estimator, (_, color)) in enumerate(_ESTIMATORS.items()):
        shown = rows[rows["estimator"] == estimator]
        axes.plot(place + _offsets(shown), shown["error"], "o", c=color, ms=2.5, mew=0, alpha=0.6)
    axes.set_xticks([0, 1], [name for name, _ in _ESTIMATORS.values()])
    axes.set(xlim=(-0.6, 1.6), xlabel=f"At {particles:g} particles, {paths:g} paths")
    axes.set_ylabel("Error (%)")
    signed_log_scale(axes, "y", rows["error"], 100)
    rule(axes, 0)


def _offsets(rows: DataFrame) -> Array:
    direction = rows["direction"].to_numpy(float)
    return 0.3 * ((direction + 0.5) / (direction.max(initial=0) + 1) - 0.5)
