"""Figure 1: the three claims on one page."""

from matplotlib.figure import Figure, FigureBase
from pandas import DataFrame

from palrnn.study.figures import gap, labels, marks, runs
from palrnn.study.figures.paired import draw_paired
from palrnn.study.figures.toy import draw_toy
from palrnn.support import plot_style

_TUNED = "c   Optimising the evidence, against the calibrated ITF model of the same seed"


@plot_style.styled
def draw(tables: plot_style.Tables) -> Figure:
    gaps = gap.calibrated_runs(tables).query("weighting == 'process'")
    tuned = tables["finetuning"].query("arm != 'calibrated'")
    tuned = tuned[tuned["arm"].isin(arms := labels.arms(tuned))]
    toy = tables.get("toy", DataFrame())
    parts = [
        ("a   Switching AR(1): information against gate noise", 1.8, draw_toy, toy),
        ("b   ITF curvature against the marginal likelihood's", 2.3, _draw_gaps, gaps),
        (_TUNED, 1.1 + 0.3 * len(arms), lambda part, rows: draw_paired(part, rows, arms), tuned),
    ]
    parts = [part for part in parts if not part[-1].empty]
    if not parts:
        return plot_style.blank("toy, curvature or finetuning")
    heights = [part[1] for part in parts]
    figure = Figure(figsize=(plot_style.WIDTH, sum(heights)))
    bands = figure.subfigures(len(parts), squeeze=False, height_ratios=heights)
    for band, (title, _, draw_part, rows) in zip(bands.flat, parts, strict=True):
        band.suptitle(title, x=0.005, ha="left", weight="bold")
        draw_part(band, rows)
    return figure


def _draw_gaps(figure: FigureBase, models: DataFrame) -> None:
    """All gaps on one scale that includes zero, then each forcing interval close up."""
    taus, datasets = sorted(set(models["tau"])), labels.datasets(models)
    rows = runs.side_by_side(runs.stack(models, ["gap"]), "tau", taus)
    pooled, *panels = figure.subplots(1, 1 + len(taus))
    for axes, tau in zip(panels, taus, strict=True):
        gap.against_entropy(axes, rows[rows["tau"] == tau], datasets)
        axes.set(title=f"τ = {tau:g}", ylabel="")
    marks.points(pooled, rows, "place", "dataset", datasets)
    pooled.set(xlabel="Forcing interval τ", ylabel="Gap $g_Q$ (decades)")
    pooled.set_xticks(range(len(taus)), [f"{tau:g}" for tau in taus])
    plot_style.rule(pooled, 0)
    plot_style.legend(figure, marks.keys(datasets, marks.NOT_CHAOTIC))
