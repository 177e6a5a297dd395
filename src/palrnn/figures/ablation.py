"""Which ingredient of guarded fine-tuning matters."""

from matplotlib.figure import Figure

from palrnn.arms import ABLATION_PREFIX
from palrnn.figures import labels, style
from palrnn.figures.paired import draw_paired


@style.styled
def draw(tables: style.Tables) -> Figure:
    table = tables["finetuning"]
    ablated = table[table["arm"].astype(str).str.startswith(ABLATION_PREFIX)]
    if ablated.empty:
        return style.blank("the ablation arms of finetuning")
    # Ablations may cover fewer runs than the full method; only the same runs are comparable.
    table = table.merge(ablated[["dataset", "seed"]].drop_duplicates())
    arms = dict(labels.arms(table[table["arm"] == "guarded"]))
    for arm in ablated["arm"].unique():
        name = arm.removeprefix(ABLATION_PREFIX).replace("_", " ")
        arms[arm] = labels.Look(style.plain(name), style.PINK)
    figure = Figure(figsize=(style.WIDTH, 0.9 + 0.32 * len(arms)))
    draw_paired(figure, table, arms)
    return figure
