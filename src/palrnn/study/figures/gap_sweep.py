"""Whether the gap vanishes when gate paths are unambiguous, and how it depends on Q."""

from matplotlib.figure import Figure

from palrnn.study.figures import marks, runs
from palrnn.study.figures.labels import GATE_NOISE, Look
from palrnn.support import plot_style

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
    "evidence_change": "Evidence − best\n(nats per step)",
}
_LOOKS = {
    name: Look(label, color, marker)
    for (name, label), color, marker in zip(
        plot_style.WEIGHTINGS.items(), plot_style.PALETTE, "os^", strict=False
    )
} | {"any": Look("the same for every Λ")}


@plot_style.styled
def draw(tables: plot_style.Tables) -> Figure:
    table = tables["gap_sweep"]
    if not (sweeps := {name: Look("") for name in _SWEEPS if (table["sweep"] == name).any()}):
        return plot_style.blank("gap_sweep")
    best = table.groupby(["dataset", "seed"])["log_evidence_per_step"].transform("max")
    table = table.assign(evidence_change=table["log_evidence_per_step"] - best)
    rows = runs.stack(table.fillna({"value": 0.0}), _ROWS)
    weighted = rows["measure"].isin(["gap", "conditional_gap"])
    rows = rows.assign(line=rows["weighting"].where(weighted, "any"))
    rows = rows[weighted | (rows["weighting"] == "process")]
    # The control is another model, and its far lower evidence would flatten the sweeps.
    rows = rows.query("sweep != 'no_gates' or measure != 'evidence_change'")
    widths = {"width_ratios": [0.3 if sweep == "no_gates" else 1.0 for sweep in sweeps]}
    grid = marks.Facets(rows, "sweep", sweeps, _ROWS, sharex="col", gridspec_kws=widths, height=1.1)
    for axes, rows in grid.panels():
        marks.curves(axes, rows, "value", "line", _LOOKS)
        marks.points(axes, rows, "value", "line", _LOOKS)
        plot_style.rule(axes, 0)
    for axes, sweep in zip(grid.axes[-1], sweeps, strict=True):
        axes.set(xlabel=_SWEEPS[sweep], xticks=[])
        plot_style.log_scale(axes, "x", table.loc[table["sweep"] == sweep, "value"])
    plot_style.legend(grid.figure, marks.keys(_LOOKS, line="-"))
    return grid.figure
