"""Whether the gap vanishes when gate paths are unambiguous, and how it depends on Q."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas import DataFrame

from palrnn.figures.labels import GATE_NOISE, WEIGHTINGS
from palrnn.figures.style import (
    BLUE,
    GREEN,
    INK,
    ORANGE,
    Tables,
    blank,
    grid,
    key,
    legend,
    log_scale,
    note,
    rule,
    styled,
)

_SWEEPS = {
    "gate_noise": GATE_NOISE,
    "no_gates": "Trained\nwith P = 0",
    "q_scale": "Factor on the observed units' Q",
}
_ROWS = {
    "gap": "Gap\n(decades)",
    "conditional_gap": "Conditional part\n(decades)",
    "switching_gap": "Switching part\n(decades)",
    "gate_entropy": "Gate entropy\n(bits)",
    "evidence_change": "Evidence − best\n(nats a step)",
}
_LOOKS = {"process": (BLUE, "o"), "observation": (ORANGE, "s"), "residual": (GREEN, "^")}


@styled
def draw(tables: Tables) -> Figure:
    table = tables["gap_sweep"].sort_values("value")
    sweeps = [sweep for sweep in _SWEEPS if (table["sweep"] == sweep).any()]
    if not sweeps:
        return blank("gap_sweep")
    best = table.groupby(["dataset", "seed"])["log_evidence_per_step"].transform("max")
    # The control is another model, and its far lower evidence would flatten the sweeps.
    change = (table["log_evidence_per_step"] - best).where(table["sweep"] != "no_gates")
    table = table.assign(evidence_change=change)
    ratios = [0.3 if sweep == "no_gates" else 1.0 for sweep in sweeps]
    figure, axes = grid(
        len(_ROWS), len(sweeps), 1.1, sharex="col", sharey="row", width_ratios=ratios
    )
    for panels, sweep in zip(axes.T, sweeps, strict=True):
        rows = table[table["sweep"] == sweep]
        for panel, column in zip(panels, _ROWS, strict=True):
            _panel(panel, rows.fillna({"value": 0.0}), column)
        panels[-1].set_xlabel(_SWEEPS[sweep])
        if sweep == "no_gates":
            panels[-1].set_xticks([])
        else:
            log_scale(panels[-1], "x", rows["value"])
    for panel, label in zip(axes[:, 0], _ROWS.values(), strict=True):
        panel.set_ylabel(label)
    keys = [key(WEIGHTINGS[name], *look, "-") for name, look in _LOOKS.items()]
    legend(figure, [*keys, key("the same for every Λ", INK, "o", "-")])
    figure.align_ylabels()
    return figure


def _panel(axes: Axes, rows: DataFrame, column: str) -> None:
    looks = _LOOKS if column in ("gap", "conditional_gap") else {"process": (INK, "o")}
    for weighting, (color, marker) in looks.items():
        shown = rows[rows["weighting"] == weighting]
        for _, run in shown.groupby(["dataset", "seed"]):
            error = run.get(f"{column}_se")
            error = None if error is None else np.nan_to_num(error.to_numpy(float))
            axes.errorbar(
                run["value"], run[column], error, fmt=f"{marker}-", c=color, ms=2.8, lw=0.8
            )
    rule(axes, 0)
    if column == "gap" and (missing := rows["gap"].isna().sum()):
        note(axes, f"{missing} with no value")
