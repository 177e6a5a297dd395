"""Fine-tuned models against the calibrated model of their seed, pooled over datasets."""

from matplotlib.figure import FigureBase
from pandas import DataFrame

from palrnn.study.figures import labels, marks, runs
from palrnn.support import plot_style

_CHANGES = {
    "evidence_gain": "Evidence gain (nats per step)\nhigher is better",
    "d_stsp_ratio": f"{labels.D_STSP} over calibrated\nlower is better",
    "lambda_1_error_change": "Change in error of λ₁\nlower is better",
}
_LINEAR_UP_TO = {"evidence_gain": 0.01, "lambda_1_error_change": 0.1}


def draw_paired(
    figure: FigureBase, table: DataFrame, arms: labels.Looks, legend: bool = True
) -> None:
    """A row an arm and a panel a measure, then how many chaotic cores each arm lost."""
    table = table[table["arm"].isin(arms)].sort_values(["dataset", "seed"])
    table = runs.side_by_side(table, "arm", arms).rename(columns={"status": "core_status"})
    columns = [column for column in _CHANGES if table[column].notna().any()]
    ratios = [1.0] * len(columns) + [0.3]
    panels = figure.subplots(1, len(ratios), sharey=True, squeeze=False, width_ratios=ratios)[0]
    for axes, column in zip(panels, columns, strict=False):
        shown = table[table["system"] != "recording"] if column.startswith("lambda") else table
        marks.strips(axes, runs.stack(shown, [column]), "arm", arms, "x")
        plot_style.rule(axes, 1 if column == "d_stsp_ratio" else 0, "x")
        axes.set(xlabel=_CHANGES[column], ylabel="")
        axes.locator_params(axis="x", nbins=4)
        if column == "d_stsp_ratio":
            plot_style.log_scale(axes, "x", [1.0, *table[column]])
        else:
            plot_style.signed_log_scale(axes, "x", table[column], _LINEAR_UP_TO[column])
    for level, rows in table.groupby("level"):
        lost = rows.loc[rows["status_before"] == "chaotic", "core_status"] != "chaotic"
        text, color = (
            f"{lost.sum()} of {len(lost)}",
            plot_style.INK if lost.any() else plot_style.GREY,
        )
        panels[-1].text(0.5, level, text, ha="center", va="center", c=color)
    panels[-1].set(xticks=[], xlabel="Chaos\nlost", frame_on=False)
    for axes in panels[1:]:
        axes.tick_params(left=False)
    panels[0].set_yticks(range(len(arms)), [look.label for look in arms.values()])
    panels[0].set_ylim(len(arms) - 0.4, -0.6)
    figure.align_xlabels(panels)
    if legend:
        plot_style.legend(figure, marks.keys({}, *marks.STRIP_KEYS))
