"""Which ingredient of each method matters."""

from matplotlib.figure import Figure

from palrnn.study.arms import ABLATION_PREFIX, ARMS, varied_arms
from palrnn.study.figures import labels, marks
from palrnn.study.figures.paired import draw_paired
from palrnn.support import plot_style


@plot_style.styled
def draw(tables: plot_style.Tables) -> Figure:
    table = tables["finetuning"]
    if not (varied := varied_arms(table)):
        return plot_style.blank("the ablation arms of finetuning")
    groups = {
        base: [arm for arm in varied if varied[arm] == base]
        for base in ARMS
        if base in varied.values()
    }
    heights = [0.9 + 0.26 * len(ablations) for ablations in groups.values()]
    figure = Figure(figsize=(plot_style.WIDTH, 0.3 + sum(heights)))
    bands = figure.subfigures(len(groups), squeeze=False, height_ratios=heights)
    for band, (base, ablations) in zip(bands.flat, groups.items(), strict=True):
        # Ablations may cover fewer runs than the full method; only the same runs are comparable.
        runs = table.loc[table["arm"].isin(ablations), ["dataset", "seed"]].drop_duplicates()
        rows = table.merge(runs)
        arms = dict(labels.arms(rows[rows["arm"] == base]))
        for arm in ablations:
            name = arm.removeprefix(ABLATION_PREFIX).replace("_", " ")
            arms[arm] = labels.Look(plot_style.plain(name), plot_style.PINK)
        draw_paired(band, rows, arms, legend=False)
    plot_style.legend(figure, marks.keys({}, *marks.STRIP_KEYS))
    return figure
