"""Figure 5: the orbits of one model under each kind of fine-tuning."""

import textwrap

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas import DataFrame

from palrnn.study.figures.labels import D_STSP, arms
from palrnn.support.plot_style import INK, WIDTH, Tables, blank, styled

_ROWS = {"core": "Noise-free", "stochastic": "Stochastic"}


@styled
def draw(tables: Tables) -> Figure:
    orbits = tables["attractors"].sort_values("step")
    columns = arms(orbits)
    if not columns or orbits["x1"].isna().all():
        return blank("attractors")
    rows = [rollout for rollout in _ROWS if (orbits["rollout"] == rollout).any()]
    side = min(1.8, (WIDTH - 0.5) / len(columns))
    figure = Figure(figsize=(0.5 + side * len(columns), 0.65 + 1.2 * side * len(rows)))
    axes = figure.subplots(len(rows), len(columns), sharex=True, sharey=True, squeeze=False)
    scores = _scores_of(orbits, tables["dynamics"])
    for panels, rollout in zip(axes, rows, strict=True):
        for panel, (arm, look) in zip(panels, columns.items(), strict=True):
            chosen = "arm == @arm and rollout == @rollout"
            _orbit(panel, orbits.query(chosen), scores.query(chosen), arm, look.color)
        panels[0].set_ylabel(f"{_ROWS[rollout]}\n$x_3$")
    for top, bottom, look in zip(axes[0], axes[-1], columns.values(), strict=True):
        top.set_title(textwrap.fill(look.label, 16), pad=4)
        bottom.set_xlabel("$x_1$")
    _frame(axes[0, 0], orbits)
    return figure


def _scores_of(orbits: DataFrame, dynamics: DataFrame) -> DataFrame:
    """The dynamics of the drawn model, at the interval where the other arms were measured."""
    model = orbits.loc[orbits["arm"] != "truth", ["dataset", "seed"]]
    rows = dynamics[dynamics[[*model]].isin(model.head(1).to_dict("list")).all(axis=1)]
    return rows if rows.empty else rows[rows["tau"] == rows["tau"].mode()[0]]


def _orbit(axes: Axes, orbit: DataFrame, score: DataFrame, arm: str, color: str) -> None:
    axes.plot(orbit["x1"], orbit["x3"], color=color, lw=0.2, alpha=0.8, rasterized=True)
    lines = ["not known"] if orbit.empty and arm == "truth" else []
    # The scores come from other starts, which may have stayed chaotic.
    is_still = len(orbit) > 1 and len(orbit[["x1", "x3"]].dropna().drop_duplicates()) == 1
    ending = "this run stops" if is_still else None
    for row in score.head(1).itertuples():
        if row.d_stsp >= 0:
            lines.append(f"{D_STSP} {row.d_stsp:.2f}")
        if row.status != "chaotic" and isinstance(row.status, str):
            driven = row.rollout == "stochastic" and row.status != "diverged"
            ending = "not chaotic" if driven else row.status
    if ending:
        lines.append(ending)
        axes.plot(orbit["x1"].tail(1), orbit["x3"].tail(1), "o", color=INK, ms=2.5)
    axes.text(0.5, 1, "\n".join(lines), transform=axes.transAxes, ha="center", va="top", size=6)


def _frame(axes: Axes, orbits: DataFrame) -> None:
    """Limits from the truth, so that one runaway orbit cannot shrink all others to a dot."""
    truth = orbits[orbits["arm"] == "truth"]
    basis = orbits if truth["x1"].isna().all() else truth
    for column, set_limits, headroom in (("x1", axes.set_xlim, 0.1), ("x3", axes.set_ylim, 0.3)):
        low, high = basis[column].min(), basis[column].max()
        if high > low:
            set_limits(low - 0.1 * (high - low), high + headroom * (high - low))
