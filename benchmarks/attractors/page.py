"""The tables of the manual and the README, each between `<!-- name -->` and `<!-- end -->`."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.attractors.markdown import share, table
from benchmarks.attractors.tables import bound, read_cases
from benchmarks.explanations.page import equations, explanations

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
_SHOWN_RECORDINGS = {
    "laser": "A chaotic laser",
    "circuit": "A chaotic circuit",
    "electrode": "An electrochemical oscillator",
    "geyser": "A geyser",
    "blowflies": "A population of flies",
}
_CORRUPTIONS = {
    "white": "White noise of 10%",
    "red": "Red noise of 20%, ρ = 0.9",
    "slow-red": "Red noise of 30%, ρ = 0.99",
    "low-pass": "White noise, then a low-pass filter",
    "drift": "White noise and drift",
    "hum": "White noise and hum",
    "uneven": "White noise, and steps uneven by ±75%",
    "red-and-hum": "Red noise of 10%, ρ = 0.5, and hum",
    "30-neurons": "Spikes of 30 neurons",
    "200-neurons": "Spikes of 200 neurons",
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
    measured = pd.read_csv(results / "measured.csv")
    blocks = {
        "headline": _headline(flows),
        "flows": _flows(flows),
        "variants": _variants(cases),
        "quality": _quality(cases),
        "misses": _misses(held_out),
        "chaos": _chaos(pd.read_csv(results / "chaos-summary.csv", index_col="score")),
        "measured": _measured(measured),
        "recordings": _measured_headline(measured),
        "sensor": _sensor(pd.read_csv(results / "sensor.csv")),
        "equations": equations(pd.read_csv(results / "equations.csv")),
        "explanations": explanations(pd.read_csv(results / "explanations.csv")),
    }
    pattern = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
    return pattern.sub(lambda m: f"<!-- {m[1]} -->\n\n{blocks[m[1]]}\n\n<!-- end -->", document)


def _by_method(cases: pd.DataFrame) -> Iterable[tuple[str, pd.DataFrame]]:
    groups = ((label, cases[cases["method"] == method]) for method, label in METHODS.items())
    return [(label, rows) for label, rows in groups if len(rows)]


def _headline(flows: pd.DataFrame) -> str:
    flows = flows[~flows["method"].isin(["forcing", "paper", "cloud"])]
    lines = [(label, share(rows.within), share(rows.both)) for label, rows in _by_method(flows)]
    return table(("Method", "Attractor found", "And its largest exponent within 10%"), lines)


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
    return table(("Method", *header, "Median CPU seconds"), lines)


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
    return table(header, lines)


def _quality(cases: pd.DataFrame) -> str:
    rows = cases.query("method == 'default'")
    kinds = {"Right": rows.both, "Between": ~rows.both & ~rows.wrong, "Wrong": rows.wrong}
    words = "good", "doubtful", "poor"
    lines = [
        (kind, *((rows["quality"][chosen] == word).sum() for word in words))
        for kind, chosen in kinds.items()
    ]
    good = rows["quality"] == "good"
    shares = (
        f"Of the `good` models, {share(rows.wrong[good])} are wrong. "
        f"Of the right ones, {share(good[rows.both])} are called `good`."
    )
    return table(("The model is", *(f"`{word}`" for word in words)), lines) + f"\n\n{shares}"


def _misses(held_out: pd.DataFrame) -> str:
    rows = held_out.query("method == 'default' and suite in ('flows', 'maps') and not both")
    attractor, exponent = (
        ", ".join(rows["system"][rows["within"] == met]) for met in (False, True)
    )
    return f"`fit` misses the bound on {attractor}.\nIt misses only the exponent on {exponent}."


def _chaos(summary: pd.DataFrame) -> str:
    def scored(name: str, scale: float, unit: str) -> tuple[str, int]:
        value, error, datasets = summary.loc[name, ["value", "se", "datasets"]]
        digits = int(0 < scale * error < 1.5)
        return f"{scale * value:.{digits}f} ± {scale * error:.{digits}f}{unit}", int(datasets)

    lines = [(label, *scored(name, 100, "%")) for name, label in _CHAOS.items()]
    lines.append(("CPU time, over that of `fit`", *scored("CPU time in default fits", 1, "")))
    return table(("Score", "Result", "Datasets"), lines)


def _cell(row: pd.Series) -> str:
    if row["status"] != "scored":
        return str(row["status"])
    name, unit = ("error", "") if pd.isna(row["unit"]) else ("rmse", f" {row['unit']}")
    digits = max(0, 1 - int(np.floor(np.log10(row[f"{name}_se"]))))
    return f"{row[name]:.{digits}f} ± {row[f'{name}_se']:.{digits}f}{unit}"


def _beside_peer(rows: pd.DataFrame) -> tuple[str, str, str]:
    """The errors of `fit` and of the best peer, and their ratio."""
    peer = rows["error"].drop("default").idxmin()
    name = "error" if pd.isna(rows["unit"][peer]) else "rmse"
    ratio = rows[name]["default"] / rows[name][peer]
    return _cell(rows.loc["default"]), f"{_cell(rows.loc[peer])} ({peer})", f"{ratio:.2f}"


def _measured(scores: pd.DataFrame) -> str:
    lines = []
    for recording, rows in scores.set_index("method").groupby("recording", sort=False):
        own = rows.loc["default"]
        band = f"{own['coverage']:.2f} ± {own['coverage_se']:.2f}"
        verdict = f"`{own['quality']}`, {own['dynamics']}"
        lines.append((f"`{recording}`", *_beside_peer(rows), band, verdict))
    header = "Recording", "`fit`", "The best peer", "Ratio", "The 90% band holds", "Verdict"
    seconds = scores.groupby("method")["cpu_seconds"].median()
    times = (
        f"The median CPU time is {seconds['default']:.0f} s for `fit`, and "
        f"{seconds['reservoirpy']:.0f} s for the search of reservoirpy."
    )
    return f"{table(header, lines)}\n\n{times}"


def _measured_headline(scores: pd.DataFrame) -> str:
    by_name = scores.set_index("method").groupby("recording", sort=False)
    found = {name: _beside_peer(rows) for name, rows in by_name}
    lines = [(label, *found[name]) for name, label in _SHOWN_RECORDINGS.items()]
    ratios = np.array([float(ratio) for *_, ratio in found.values()])
    better, worse = (ratios < 0.9).sum(), (~(ratios <= 1.1)).sum()
    counts = (
        f"Of all {len(ratios)} recordings, `fit` has over 10% less error than the best peer on "
        f"{better}, and over 10% more on {worse}."
    )
    return table(("Recording", "`palrnn fit`", "The best peer", "Ratio"), lines) + f"\n\n{counts}"


def _sensor(rows: pd.DataFrame) -> str:
    flows, controls = rows.query("kind == 'chaotic'"), rows.query("kind != 'chaotic'")
    lines = []
    for corruption, label in _CORRUPTIONS.items():
        own = flows[flows["corruption"] == corruption]
        holds = 100 * own["band_holds"]
        lines.append(
            (
                label,
                share((own["exponent_ratio"] - 1).abs() <= 0.1),
                f"{holds.mean():.0f} ± {holds.sem():.1f}%",
                f"{holds.median():.0f}%",
                f"{own['sensor'].notna().sum()}/{len(own)}",
                f"{own['cpu_seconds'].median():.0f}",
            )
        )
    header = "Corruption", "λ₁ within 10%", "95% bands hold", "Their median", "A part is added"
    neurons = flows[flows["corruption"].str.endswith("neurons")]
    others = (
        f"Of the controls, `lyapunov` calls {share(controls['verdict'] == 'chaotic')} chaotic.\n"
        f"Of the models of neurons, {share(neurons['d_stsp'] <= bound(neurons))} are within the "
        f"bound, and {share(neurons['gain_over_linear'] > 0)} give new counts a higher evidence "
        "than a linear model with the same sensor."
    )
    return f"{table((*header, 'Median CPU seconds'), lines)}\n\n{others}"
