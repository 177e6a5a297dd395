"""Figure 1c: evidence and dynamics under each kind of fine-tuning, regime by regime."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas import DataFrame

from palrnn.study.figures import labels, marks, runs
from palrnn.support import plot_style

_ROWS = {
    "evidence_gain": "Evidence − calibrated\n(nats per step)",
    "log_evidence_per_step": "Held-out evidence\n(nats per step)",
    "core_d_stsp": f"{labels.D_STSP}\nnoise-free",
    "stochastic_d_stsp": f"{labels.D_STSP}\nstochastic",
    "core_lambda_1_error": "Error of λ₁\nnoise-free",
    "stochastic_lambda_1_error": "Error of λ₁\nstochastic",
}


@plot_style.styled
def draw(tables: plot_style.Tables) -> Figure:
    if not (arms := labels.arms(tables["finetuning"])):
        return plot_style.blank("finetuning")
    table = runs.with_dynamics(tables["finetuning"], tables["dynamics"]).sort_values("seed")
    table = table[table["arm"].isin(arms)].assign(core_status=table["status"])
    names = ["evidence_gain" if table["evidence_gain"].notna().any() else "log_evidence_per_step"]
    names += [name for name in list(_ROWS)[2:] if table[name].notna().any()]
    datasets, shown = labels.datasets(table, "\n"), {name: _ROWS[name] for name in names}
    grid = marks.Facets(runs.stack(table, shown), "dataset", datasets, shown)
    for axes, rows in grid.panels():
        _panel(axes, runs.side_by_side(rows, "arm", arms), arms)
    for axes, name in zip(grid.axes[:, 0], shown, strict=True):
        if name == "evidence_gain":
            plot_style.signed_log_scale(axes, "y", table[name], 0.01)
        elif name.endswith("d_stsp"):
            plot_style.log_scale(axes, "y", table[[name, f"{name}_floor"]])
        elif name == "core_lambda_1_error":  # A collapsed model's error dwarfs the others.
            plot_style.log_scale(axes, "y", table[name])
    if len(datasets) <= 3:
        grid.set(xticks=range(len(arms)))
        grid.set_xticklabels([look.label for look in arms.values()], rotation=30, ha="right")
    plot_style.legend(
        grid.figure, marks.keys(arms, ("floor", plot_style.INK, "", ":"), *marks.STRIP_KEYS)
    )
    return grid.figure


def _panel(axes: Axes, rows: DataFrame, arms: labels.Looks) -> None:
    axes.set(xticks=[], xlim=(-0.7, len(arms) - 0.3))
    axes.grid(axis="y", color="#EEEEEE", linewidth=0.5)
    if rows["y"].isna().all() and (rows["system"] == "recording").all():
        axes.text(0.5, 0.5, "no known\ntruth", transform=axes.transAxes, ha="center", size=6)
        return
    for _, seed in rows.sort_values("level").groupby("seed"):
        axes.plot(seed["place"], seed["y"], color=plot_style.FAINT, linewidth=0.4)
    marks.strips(axes, rows.assign(y_se=None), "arm", arms)
    floor = rows.get(f"{rows['measure'].iloc[0]}_floor")
    if floor is not None and floor.notna().any():
        axes.axhline(floor.median(), color=plot_style.INK, linestyle=":", linewidth=0.8)
