"""The manual's tables of this benchmark."""

import numpy as np
import pandas as pd

from benchmarks.attractors.markdown import share, table

_METHODS = {
    "palrnn": "`palrnn equations`",
    "weak-sindy": "pysindy, weak form, at its best settings",
}
_FLOWS = {"lorenz": "Lorenz-63", "rossler": "Rössler"}


def equations(rows: pd.DataFrame) -> str:
    rows, lines = rows.assign(exact=rows["missed"] + rows["extra"] == 0), []
    for (noise, method), own in rows.groupby(["noise", "method"]):
        # Coefficients of one flow err together, so the error is taken over flows.
        held = own["held"] / (own["true_terms"] - own["missed"]).clip(lower=1)
        holds = f"{100 * held.mean():.0f} ± {100 * held.sem():.0f}%" if method == "palrnn" else ""
        error = f"{100 * own['median_error'].median():.2g}%"
        lines.append((_METHODS[method], f"{noise:.0%}", share(own["exact"]), error, holds))
    ours = rows.query("method == 'palrnn'")
    fits, times = ours["verdict"] == "fits", []
    for name, column in ("equations", "seconds"), ("attractors", "attractor_seconds"):
        ratios = ours[column] / ours["fit_seconds"]
        times.append(f"`{name}` takes is {ratios.median():.1f} (at most {ratios.max():.1f})")
    header = "Method", "Noise", "Exactly the true terms", "Median error", "95% intervals hold"
    return (
        f"{table(header, lines)}\n\nOf the laws with the verdict `fits`, "
        f"{share(ours.loc[fits, 'exact'])} are exact. Counted in default fits of the same "
        f"recording, the median CPU time that {times[0]}, and that {times[1]}."
    )


def explanations(rows: pd.DataFrame) -> str:
    def spread(values: pd.Series, form: str) -> str:
        return ", ".join(f"{value:{form}}" for value in values)

    own = dict(list(rows.groupby("example")))
    networks = [
        (
            label,
            spread(own[name]["gates"], ".0f"),
            spread(own[name]["d_stsp"], ".2f"),
            spread(own[name]["exponent_ratio"], ".2f"),
            spread(own[name]["seconds"] / own[name]["fit_seconds"], ".0f"),
        )
        for name, label in _FLOWS.items()
    ]
    periods, labelled, (swing,) = (
        own["lorenz"]["period"],
        own["conditions"],
        own["pendulum"].itertuples(),
    )
    low, high = labelled["low"].fillna(-np.inf), labelled["high"].fillna(np.inf)
    holds, differs = (
        labelled["true_difference"].between(low, high),
        labelled["true_difference"] != 0,
    )
    header = "`simplify`", "ReLUs", "D_stsp", "λ₁ over the true one", "CPU time, in default fits"
    return (
        f"{table(header, networks)}\n\n"
        f"- The shortest cycle of Lorenz-63 gets the period "
        f"{periods.mean():.4f} ± {periods.sem():.4f}.\n"
        f"- The two wells come out right in {share(own['two-wells']['right'].astype(bool))}.\n"
        f"- The interval on the difference in λ₁ holds the true one in {share(holds)}. "
        f"Where that is {labelled['true_difference'].max():.2f}, "
        f"it leaves out 0 in {share(low[differs] > 0)}.\n"
        f"- The pendulum gets `{swing.found}`. "
        f"Its small swings then take {swing.period:.4f} s, "
        f"and the smallest recorded ones {swing.true_period:.4f} s."
    )
