"""Louis' identity against a direct Hessian."""

import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas import DataFrame

from palrnn.study.figures import marks
from palrnn.support import plot_style

_CASES = {"tiny": "Tiny model, exact Hessian", "full": "Trained model, moment filter's Hessian"}
_ESTIMATORS = {
    "louis": "gates only\n(ours)",
    "sampled_states": "and states,\nmatched",
    "exact_states": "and states,\nexact",
}


@plot_style.styled
def draw(tables: plot_style.Tables) -> Figure:
    errors = relative_errors(tables["louis_check"])
    if not (cases := [case for case in _CASES if (errors["case"] == case).any()]):
        return plot_style.blank("louis_check")
    figure = Figure(figsize=(plot_style.WIDTH, 0.4 + 1.85 * len(cases)))
    for panels, case in zip(figure.subplots(len(cases), 3, squeeze=False), cases, strict=True):
        rows = errors[errors["case"] == case]
        panels[1].sharey(panels[0])
        if not (louis := rows[rows["estimator"] == "louis"]).empty:
            _sweep(panels[0], louis, "particles", "paths")
            _sweep(panels[1], louis, "paths", "particles")
        _estimators(panels[2], rows)
        panels[0].set_title(_CASES[case], loc="left")
    figure.align_ylabels()
    return figure


def relative_errors(table: DataFrame) -> DataFrame:
    """Each estimate's `error`, in percent of the Hessian's root mean square over directions.

    A single direction's value can be near zero, which would make its own relative error huge.
    """
    direct = table["estimator"].astype(str).str.endswith("hessian")
    hessian = table[direct].groupby(["case", "direction"], as_index=False)["value"].mean()
    hessian["size"] = (hessian["value"] ** 2).groupby(hessian["case"]).transform("mean") ** 0.5
    rows = table[~direct].merge(hessian, on=["case", "direction"], suffixes=("", "_direct"))
    return rows.assign(error=100 * (rows["value"] - rows["value_direct"]) / rows["size"])


def _sweep(axes: Axes, rows: DataFrame, varied: str, held: str) -> None:
    """The error against `varied`, at the value of `held` where most levels of it were run."""
    levels = rows.groupby(held)[varied].nunique()
    fixed = levels[levels == levels.max()].index.max()
    rows = rows[rows[held] == fixed]
    _repeats(axes, rows, varied, sorted(set(rows[varied])))
    # Directions of one repeat share their paths, so only repeats are independent.
    repeats = rows.groupby([varied, "repeat"], as_index=False)["error"].mean()
    sns.pointplot(repeats, x=varied, y="error", errorbar="se", color=plot_style.INK, lw=1, ax=axes)
    axes.set_xlabel(f"{varied.capitalize()} (at {fixed:g} {held})")


def _estimators(axes: Axes, rows: DataFrame) -> None:
    """The estimators, at the largest size at which the states were sampled."""
    last = rows.sort_values(["estimator", "particles", "paths"]).iloc[-1]
    rows = rows[(rows["particles"] == last["particles"]) & (rows["paths"] == last["paths"])]
    present = set(rows["estimator"])
    order: list[object] = [label for name, label in _ESTIMATORS.items() if name in present]
    _repeats(axes, rows.replace({"estimator": _ESTIMATORS}), "estimator", order)
    axes.set_xlabel(f"Missing data\n(at {last['particles']:g} particles, {last['paths']:g} paths)")
    plot_style.signed_log_scale(axes, "y", rows["error"], 100)


def _repeats(axes: Axes, rows: DataFrame, x: str, order: list[object]) -> None:
    """A point a repeat, in a strip for each direction."""
    look = {
        "palette": dict.fromkeys(rows["direction"], plot_style.BLUE),
        "size": 2.2,
        "alpha": 0.45,
    }
    look |= {"hue": "direction", "dodge": True, "jitter": False, "legend": False, "zorder": 1}
    sns.stripplot(rows, x=x, y="error", order=order, ax=axes, **look)
    for place in range(1, len(order)):
        axes.axvline(place - 0.5, color=plot_style.FAINT, linewidth=0.5)
    marks.count_missing(axes, rows["error"].notna())
    axes.set_ylabel(r"Error of $v^\top I_\mathrm{obs}\,v$ (%)")
    plot_style.rule(axes, 0)
