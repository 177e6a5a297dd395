"""Which ingredient of each method matters."""

from matplotlib.figure import Figure

from palrnn.arms import ABLATION_PREFIX, ARMS, varied_arms
from palrnn.figures import labels, marks, style
from palrnn.figures.paired import draw_paired


@style.styled
def draw(tables: style.Tables) -> Figure:
    table = tables["finetuning"]
    if not (varied := varied_arms(table)):
        return style.blank("the ablation arms of finetuning")
    groups = {
        base: [arm for arm in varied if varied[arm] == base]
        for base in ARMS
        if base in varied.values()
    }
    heights = [0.9 + 0.26 * len(ablations) for ablations in groups.values()]
    figure = Figure(figsize=(style.WIDTH, 0.3 + sum(heights)))
    bands = figure.subfigures(len(groups), squeeze=False, height_ratios=heights)
    for band, (base, ablations) in zip(bands.flat, groups.items(), strict=True):
        # Ablations may cover fewer runs than the full method; only the same runs are comparable.
        runs = table.loc[table["arm"].isin(ablations), ["dataset", "seed"]].drop_duplicates()
        rows = table.merge(runs)
        arms = dict(labels.arms(rows[rows["arm"] == base]))
        for arm in ablations:
            name = arm.removeprefix(ABLATION_PREFIX).replace("_", " ")
            arms[arm] = labels.Look(style.plain(name), style.PINK)
        draw_paired(band, rows, arms, legend=False)
    style.legend(figure, marks.keys({}, *marks.STRIP_KEYS))
    return figure
