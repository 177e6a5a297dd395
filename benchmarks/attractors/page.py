"""The tables of the manual and the README, each between `<!-- name -->` and `<!-- end -->`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.attractors.tables import read_cases

METHODS = {
    "default": "`palrnn fit`",
    "forcing": "Teacher forcing, fine-tuned",
    "paper": "The paper's recipe, fine-tuned",
    "reservoir": "reservoirpy",
    "weak-sindy": "pysindy, weak form",
    "sindy": "pysindy",
    "cloud": "Gaussian cloud (control)",
}
_SUITES = {
    "maps": "Maps",
    "scalar": "One channel",
    "short": "Short",
    "noise": "Other noise",
    "regimes": "Lorenz-63 with process noise",
    "long": "Lorenz-63",
    "lorenz96": "Lorenz-96, ten variables",
}
# The scores of chaos-summary.csv, in the page's words.
_CHAOS = {
    "chaotic, and called so": "Chaotic, and called so",
    "chaotic, and called undecided": "Chaotic, but `undecided`",
    "not chaotic, but called so": "Not chaotic, but called so",
    "not chaotic, and named rightly": "Not chaotic, and named rightly",
    "largest exponent: interval holds": "The interval holds the true λ₁",
    "largest exponent: median half-width": "Its median half-width, over λ₁",
    "largest exponent: median half-width, all channels, noise to 10%": (
        "… with all channels and up to 10% noise"
    ),
    "other exponents: interval holds": "The intervals of later exponents hold",
    "other exponents: one end is open": "They have an open end",
    "median error: palrnn": "Median error of λ₁",
    "median error, one channel: palrnn": "… from one channel",
    "median error, one channel: nolds, Rosenstein": "… from one channel by nolds (Rosenstein)",
    "median error, one channel: nolds, Eckmann": "… from one channel by nolds (Eckmann)",
    "forecast bands hold": "95% forecast intervals hold, up to two Lyapunov times",
}


def refreshed(document: str, results: Path) -> str:
    cases = read_cases(results / "cases.csv")
    held_out = cases.query("half == 'held-out'")
    flows = held_out.query("suite == 'flows'")
    blocks = {
        "headline": _headline(flows),
        "flows": _flows(flows),
        "variants": _variants(cases),
        "quality": _quality(held_out),
        "misses": _misses(held_out),
        "chaos": _chaos(pd.read_csv(results / "chaos-summary.csv", index_col="score")),
        "measured": _measured(pd.read_csv(results / "measured.csv")),
    }
    pattern = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
    return pattern.sub(lambda m: f"<!-- {m[1]} -->\n\n{blocks[m[1]]}\n\n<!-- end -->", document)


def share(hits: pd.Series) -> str:
    """With its binomial standard error."""
    count, total = int(hits.sum()), len(hits)
    error = np.sqrt(count * (total - count) / total**3)
    return f"{count}/{total} ({100 * count / total:.0f} ± {100 * error:.0f}%)"


def _by_method(cases: pd.DataFrame) -> Iterable[tuple[str, pd.DataFrame]]:
    groups = ((label, cases[cases["method"] == method]) for method, label in METHODS.items())
    return [(label, rows) for label, rows in groups if len(rows)]


def _headline(flows: pd.DataFrame) -> str:
    flows = flows[~flows["method"].isin(["forcing", "paper", "cloud"])]
    lines = [(label, share(rows.within), share(rows.both)) for label, rows in _by_method(flows)]
    return _table(("Method", "Attractor found", "And its largest exponent within 10%"), lines)


def _flows(flows: pd.DataFrame) -> str:
    default = flows.query("method == 'default'").set_index("system")["within"].astype(float)
    lines = []
    for label, rows in _by_method(flows):
        lead = 100 * (default - rows.set_index("system")["within"].astype(float)).dropna()
        lines.append(
            (
                label,
                share(rows.within),
                share(rows.both),
                "" if label == METHODS["default"] else f"{lead.mean():.0f} ± {lead.sem():.0f}",
                (rows["status"] != "moving").sum(),
                f"{rows['cpu_seconds'].median():.0f}" if rows["cpu_seconds"].any() else "",
            )
        )
    header = "Within the bound", "And the exponent", "Lead of `fit`, points", "Diverged or at rest"
    return _table(("Method", *header, "Median CPU seconds"), lines)


def _variants(cases: pd.DataFrame) -> str:
    lines = []
    for suite, title in _SUITES.items():
        own = cases[(cases["suite"] == suite) & (cases["method"] == "default")]
        if own["half"].nunique() > 1:
            own = own.query("half == 'held-out'")
        for (length, noise), rows in own.groupby(["rows", "noise"]):
            counts = (f"{rows[column].sum()}/{len(rows)}" for column in ("within", "both"))
            seconds = f"{rows['cpu_seconds'].median():.0f}"
            lines.append((title, f"{length:,}", f"{noise:.0%}", *counts, seconds))
    header = "Cases", "Rows", "Noise", "Within the bound", "And the exponent", "Median CPU seconds"
    return _table(header, lines)


def _quality(held_out: pd.DataFrame) -> str:
    rows = held_out.query("method == 'default'")
    right = rows["within"] & ~rows["wrong"]
    kinds = {"Within the bound": right, "Between": ~right & ~rows["wrong"], "Wrong": rows["wrong"]}
    words = "good", "doubtful", "poor"
    lines = [
        (kind, *((rows["quality"][chosen] == word).sum() for word in words))
        for kind, chosen in kinds.items()
    ]
    return _table(("The model is", *(f"`{word}`" for word in words)), lines)


def _misses(held_out: pd.DataFrame) -> str:
    rows = held_out.query("method == 'default' and suite in ('flows', 'maps') and not both")
    bound, exponent = (", ".join(rows["system"][rows["within"] == met]) for met in (False, True))
    return f"`fit` misses the bound on {bound}.\nIt misses only the exponent on {exponent}."


def _chaos(summary: pd.DataFrame) -> str:
    def scored(name: str, scale: float, unit: str) -> tuple[str, int]:
        value, error, datasets = summary.loc[name, ["value", "se", "datasets"]]
        digits = int(0 < scale * error < 1.5)
        return f"{scale * value:.{digits}f} ± {scale * error:.{digits}f}{unit}", int(datasets)

    lines = [(label, *scored(name, 100, "%")) for name, label in _CHAOS.items()]
    lines.append(("CPU time, over that of `fit`", *scored("CPU time in default fits", 1, "")))
    return _table(("Score", "Result", "Datasets"), lines)


def _measured(scores: pd.DataFrame) -> str:
    def cell(row: pd.Series) -> str:
        if row["status"] != "scored":
            return str(row["status"])
        name, unit = ("error", "") if pd.isna(row["unit"]) else ("rmse", f" {row['unit']}")
        digits = max(0, 1 - int(np.floor(np.log10(row[f"{name}_se"]))))
        return f"{row[name]:.{digits}f} ± {row[f'{name}_se']:.{digits}f}{unit}"

    lines = []
    for recording, rows in scores.set_index("method").groupby("recording", sort=False):
        default, own = rows.loc["default"], rows.loc["forecast"]
        peer = rows["error"].drop(["default", "forecast"]).idxmin()
        band = f"{own['coverage']:.2f} ± {own['coverage_se']:.2f}"
        best = f"{cell(rows.loc[peer])} ({peer})"
        lines.append((f"`{recording}`", cell(default), cell(own), best, band))
    methods = "`fit`", "`fit --method forecast`", "The best peer"
    return _table(("Recording", *methods, "The forecast fit's 90% band holds"), lines)


def _table(header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    rows = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *lines)]
    return "\n".join([rows[0], "|---" * len(header) + "|", *rows[1:]])
