"""Validation evidence while fine-tuning."""

from matplotlib.figure import Figure

from palrnn.figures.labels import arm_color, arm_label, arms, datasets
from palrnn.figures.style import Tables, blank, grid, key, legend, styled


@styled
def draw(tables: Tables) -> Figure:
    traces = tables["traces"].dropna(subset="validation_evidence").sort_values("step")
    shown = arms(traces)
    if not shown:
        return blank("traces")
    everything = datasets(traces)
    # The two methods count different steps and may estimate evidence differently: a row each.
    methods = {
        "SAEM iteration": [arm for arm in shown if arm.startswith("saem")],
        "Gradient step": [arm for arm in shown if not arm.startswith("saem")],
    }
    methods = {label: members for label, members in methods.items() if members}
    columns = len(everything) if len(everything) <= 5 else -(-len(everything) // 2)
    columns = min(columns, 5)
    bands = -(-len(everything) // columns)
    figure, axes = grid(bands * len(methods), columns, 1.45)
    for row, (label, members) in enumerate(methods.items()):
        panels = axes[row * bands : (row + 1) * bands]
        for panel, dataset in zip(panels.flat, everything, strict=False):
            for arm in members:
                for _, run in dataset.rows(traces[traces["arm"] == arm]).groupby("seed"):
                    look = {"color": arm_color(arm), "marker": "." if len(run) == 1 else ""}
                    panel.plot(run["step"], run["validation_evidence"], lw=0.7, alpha=0.8, **look)
            panel.set_title(dataset.one_line, size=6.5, wrap=True)
            panel.set_xlabel(label)
            panel.locator_params(nbins=4)
            panel.locator_params(axis="x", integer=True)
        for panel in panels.flat[len(everything) :]:
            panel.set_axis_off()
        for panel in panels[:, 0]:
            panel.set_ylabel("Validation evidence\n(nats a step)")
    legend(
        figure,
        [key(arm_label(arm), arm_color(arm), line="-") for arm in shown],
        max(3, 2 * columns),
    )
    return figure
