"""Which ingredient of guarded fine-tuning matters."""

from matplotlib.figure import Figure

from palrnn.figures.paired import draw_paired
from palrnn.figures.style import WIDTH, Tables, blank, styled


@styled
def draw(tables: Tables) -> Figure:
    runs = tables["finetuning"]
    ablated = runs[runs["arm"].astype(str).str.startswith("ablation_")]
    if ablated.empty:
        return blank("the ablation arms of finetuning")
    # Ablations may cover fewer runs than the full method; only the same runs are comparable.
    runs = runs.merge(ablated[["dataset", "seed"]].drop_duplicates())
    arms = ["guarded"] * bool((runs["arm"] == "guarded").any()) + list(ablated["arm"].unique())
    figure = Figure(figsize=(WIDTH, 0.9 + 0.32 * len(arms)))
    draw_paired(figure, runs, arms)
    return figure
