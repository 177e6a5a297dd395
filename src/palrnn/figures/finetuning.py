"""Figure 1c: evidence and dynamics under each kind of fine-tuning, regime by regime."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas import DataFrame

from palrnn.figures import labels
from palrnn.figures.runs import not_chaotic, strip, strip_keys, with_dynamics
from palrnn.figures.style import (
    FAINT,
    INK,
    WIDTH,
    Tables,
    blank,
    key,
    legend,
    log_scale,
    signed_log_scale,
    styled,
)

_ROWS = {
    "evidence_gain": "Evidence − calibrated\n(nats a step)",
    "log_evidence_per_step": "Held-out evidence\n(nats a step)",
    "core_d_stsp": f"{labels.D_STSP}\ncore",
    "stochastic_d_stsp": f"{labels.D_STSP}\nstochastic",
    "core_lambda_1_error": "Error of λ₁\ncore",
    "stochastic_lambda_1_error": "Error of λ₁\nstochastic",
}


@styled
def draw(tables: Tables) -> Figure:
    arms = labels.arms(tables["finetuning"])
    if not arms:
        return blank("finetuning")
    runs = with_dynamics(tables["finetuning"], tables["dynamics"])
    runs = runs[runs["arm"].isin(arms)].sort_values("seed")
    paired = runs["evidence_gain"].notna().any()
    columns = ["evidence_gain" if paired else "log_evidence_per_step"]
    columns += [column for column in list(_ROWS)[2:] if runs[column].notna().any()]
    datasets = labels.datasets(runs)
    figure = Figure(figsize=(max(WIDTH, 0.8 * len(datasets)), 1.0 + 1.25 * len(columns)))
    axes = figure.subplots(len(columns), len(datasets), sharex=True, sharey="row", squeeze=False)
    for panels, column in zip(axes, columns, strict=True):
        for panel, dataset in zip(panels, datasets, strict=True):
            _panel(panel, dataset.rows(runs), arms, column)
        if column == "evidence_gain":
            signed_log_scale(panels[0], "y", runs[column], 0.01)
        elif column.endswith("d_stsp"):
            log_scale(panels[0], "y", runs[[column, f"{column}_floor"]])
        panels[0].set_ylabel(_ROWS[column])
        for panel in panels[1:]:
            panel.tick_params(axis="y", which="both", left=False)
            panel.spines["left"].set_visible(False)
    for panel, dataset in zip(axes[0], datasets, strict=True):
        panel.set_title(dataset.label, pad=9)
    if len(datasets) <= 3:
        names = [labels.arm_label(arm) for arm in arms]
        for panel in axes[-1]:
            panel.set_xticks(range(len(arms)), names, rotation=30, ha="right")
    figure.align_ylabels()
    keys = [key(labels.arm_label(arm), labels.arm_color(arm), "o") for arm in arms]
    legend(figure, [*keys, key("floor", line=":"), *strip_keys()])
    return figure


def _panel(axes: Axes, runs: DataFrame, arms: list[str], column: str) -> None:
    axes.set(xticks=[], xlim=(-0.7, len(arms) - 0.3))
    axes.grid(axis="y", color="#EEEEEE", linewidth=0.5)
    if runs[column].isna().all() and (runs["system"] == "recording").all():
        axes.text(0.5, 0.5, "no known\ntruth", transform=axes.transAxes, ha="center", size=6)
        return
    by_seed = runs.pivot(index="arm", columns="seed", values=column).reindex(arms)
    axes.plot(np.arange(len(arms)), by_seed.to_numpy(float), color=FAINT, linewidth=0.4)
    for place, arm in enumerate(arms):
        rows = runs[runs["arm"] == arm]
        strip(axes, place, rows[column], not_chaotic(rows["status"]), labels.arm_color(arm), "y")
    if f"{column}_floor" in runs and runs[f"{column}_floor"].notna().any():
        axes.axhline(runs[f"{column}_floor"].median(), color=INK, linestyle=":", linewidth=0.8)
