"""Joining the tables of single runs, and drawing runs so that none is hidden."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from pandas import DataFrame

from palrnn.figures.labels import NOT_CHAOTIC
from palrnn.figures.style import INK, key

RUN = ["dataset", "tau", "seed", "arm"]


def with_dynamics(table: DataFrame, dynamics: DataFrame) -> DataFrame:
    """`table` with each run's dynamics, in columns such as `core_status` or `stochastic_d_stsp`."""
    columns = ["status", "d_stsp", "d_stsp_floor", "lambda_1_error"]
    for rollout in ("core", "stochastic"):
        part = dynamics.loc[dynamics["rollout"] == rollout, RUN + columns]
        part = part.rename(columns={column: f"{rollout}_{column}" for column in columns})
        if part.empty:
            table = table.assign(**{f"{rollout}_{column}": np.nan for column in columns})
        else:
            table = table.merge(part, on=RUN, how="left")
    return table


def not_chaotic(status: Any) -> Any:
    return (status.notna() & (status != "chaotic")).to_numpy()


def points(axes: Axes, x: Any, y: Any, failed: Any, color: str, marker: str = "o") -> None:
    """A point a run, and a cross where `failed`."""
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    axes.plot(x[~failed], y[~failed], marker, color=color, ms=3, mew=0, alpha=0.8, zorder=3)
    axes.plot(x[failed], y[failed], "x", color=color, ms=3.6, zorder=3)


def strip(axes: Axes, place: float, values: Any, failed: Any, color: str, along: str) -> None:
    """Runs side by side at `place`, with values along the `along` axis and a bar at the median.

    Runs with no value are counted at the axis' far end.
    """
    values = np.asarray(values, dtype=float)
    spread = min(0.26, 0.05 * (len(values) - 1))
    places = place + np.linspace(-spread, spread, len(values))

    def xy(across: Any, value: Any) -> tuple[Any, Any]:
        return (across, value) if along == "y" else (value, across)

    points(axes, *xy(places, values), failed, color)
    known = np.isfinite(values)
    if known.any():
        bar = xy([place - 0.38, place + 0.38], [np.median(values[known])] * 2)
        axes.plot(*bar, color=INK, linewidth=0.9, zorder=4)
    if not known.all():
        transform = axes.get_xaxis_transform() if along == "y" else axes.get_yaxis_transform()
        count = axes.text(*xy(place, 1.0), f"{(~known).sum()}", transform=transform, color=color)
        count.set(size=5.5, ha="center", va="bottom" if along == "y" else "center")


def strip_keys() -> list[Line2D]:
    return [
        key("median", line="-"),
        key(NOT_CHAOTIC, marker="x"),
        key("runs with no value", marker="$n$"),
    ]


def mean_and_error(table: DataFrame, by: str, column: str) -> tuple[Any, Any, Any]:
    """The levels of `by`, and the mean of `column` with its standard error at each."""
    groups = table.groupby(by)[column]
    mean = groups.mean()
    return mean.index.to_numpy(), mean.to_numpy(), groups.sem().fillna(0).to_numpy()
