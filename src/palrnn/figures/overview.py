"""Figure 1: the three claims on one page."""

from matplotlib.figure import Figure

from palrnn.figures import gap, labels
from palrnn.figures.paired import draw_paired
from palrnn.figures.style import WIDTH, Tables, blank, legend, styled
from palrnn.figures.toy import draw_toy

_TITLES = {
    "a": "Switching AR(1): information against gate noise",
    "b": "ITF curvature against the marginal likelihood's",
    "c": "Fine-tuning, against the calibrated ITF model of the same seed",
}


@styled
def draw(tables: Tables) -> Figure:
    gaps = gap.calibrated_runs(tables)
    arms = [arm for arm in labels.arms(tables["finetuning"]) if arm != "calibrated"]
    heights = {
        "a": 1.9 * (not tables["toy"].empty),
        "b": 2.5 * (not gaps.empty),
        "c": (1.1 + 0.3 * len(arms)) * bool(arms),
    }
    heights = {part: height for part, height in heights.items() if height}
    if not heights:
        return blank("toy, curvature or finetuning")
    figure = Figure(figsize=(WIDTH, sum(heights.values())))
    rows = figure.subfigures(len(heights), 1, squeeze=False, height_ratios=[*heights.values()])
    parts = dict(zip(heights, rows[:, 0], strict=True))
    for letter, part in parts.items():
        part.suptitle(f"{letter}   {_TITLES[letter]}", x=0.005, ha="left", weight="bold")
    if "a" in parts:
        draw_toy(parts["a"].subplots(1, 3), tables["toy"])
    if "b" in parts:
        count = gaps["tau"].nunique()
        panels = parts["b"].subplots(1, count, sharex=True, sharey=True, squeeze=False)[0]
        gap.draw_row(panels, gaps, "process", "gap")
        panels[0].set_ylabel("Gap $g_Q$ (decades)")
        for panel in panels:
            panel.set_xlabel(labels.ENTROPY)
        legend(parts["b"], gap.dataset_keys(gaps), 4)
    if "c" in parts:
        draw_paired(parts["c"], tables["finetuning"], arms)
    return figure
