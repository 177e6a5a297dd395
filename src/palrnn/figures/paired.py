"""Fine-tuned models against the calibrated model of their seed, pooled over datasets."""

from matplotlib.figure import FigureBase
from pandas import DataFrame

from palrnn.figures.labels import D_STSP, arm_color, arm_label
from palrnn.figures.runs import not_chaotic, strip, strip_keys
from palrnn.figures.style import GREY, INK, legend, log_scale, rule, signed_log_scale

_CHANGES = {
    "evidence_gain": ("Evidence gain (nats a step)\nhigher is better", 0),
    "d_stsp_ratio": (f"{D_STSP} over calibrated\nlower is better", 1),
    "lambda_1_error_change": ("Change in error of λ₁\nlower is better", 0),
}


def draw_paired(figure: FigureBase, runs: DataFrame, arms: list[str]) -> None:
    """A row an arm and a panel a measure, then how many chaotic cores each arm lost."""
    runs = runs[runs["arm"].isin(arms)].sort_values(["dataset", "seed"])
    columns = [column for column in _CHANGES if runs[column].notna().any()]
    ratios = [1.0] * len(columns) + [0.42]
    panels = figure.subplots(1, len(ratios), sharey=True, squeeze=False, width_ratios=ratios)[0]
    for axes, column in zip(panels, columns, strict=False):
        label, unchanged = _CHANGES[column]
        shown = runs[runs["system"] != "recording"] if column.startswith("lambda") else runs
        for place, arm in enumerate(arms):
            rows = shown[shown["arm"] == arm]
            strip(axes, place, rows[column], not_chaotic(rows["status"]), arm_color(arm), "x")
        rule(axes, unchanged, "x")
        axes.set_xlabel(label)
        axes.locator_params(axis="x", nbins=4)
        if column == "d_stsp_ratio":
            log_scale(axes, "x", [1.0, *runs[column]])
        elif column == "evidence_gain":
            signed_log_scale(axes, "x", runs[column], 0.01)
    for place, arm in enumerate(arms):
        after = runs.loc[(runs["arm"] == arm) & (runs["status_before"] == "chaotic"), "status"]
        lost = (after != "chaotic").sum()
        color = INK if lost else GREY
        panels[-1].text(0.5, place, f"{lost} of {len(after)}", ha="center", va="center", c=color)
    panels[-1].set(xticks=[], xlabel="Chaotic\ncores lost")
    panels[-1].spines[:].set_visible(False)
    for axes in panels[1:]:
        axes.tick_params(left=False)
    panels[0].set_yticks(range(len(arms)), [arm_label(arm) for arm in arms])
    panels[0].set_ylim(len(arms) - 0.4, -0.6)
    figure.align_xlabels(panels)
    legend(figure, strip_keys())
