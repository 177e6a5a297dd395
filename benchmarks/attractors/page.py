"""The tables of the manual and the README, each between `<!-- name -->` and `<!-- end -->`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.attractors.tables import NEUTRAL, read_cases

METHODS = {
    "default": "`palrnn fit`",
    "forcing": "Teacher forcing, fine-tuned",
    "paper": "The paper's recipe, fine-tuned",
    "reservoir": "reservoirpy",
    "weak-sindy": "pysindy, weak form",
    "sindy": "pysindy",
    "cloud": "Gaussian cloud (control)",
}
_PEERS = ("forcing", "reservoir", "weak-sindy", "sindy")


def refreshed(document: str, results: Path) -> str:
    cases, systems = read_cases(results / "cases.csv"), pd.read_csv(results / "systems.csv")
    three = cases[cases["system"].isin(systems.query("dimension == 3")["system"])]
    blocks = {
        "targets": _targets(cases, three),
        "headline": _headline(cases),
        "flows": _flows(cases),
        "variants": _variants(cases),
        "quality": _quality(cases),
        "misses": _misses(cases),
        "lorenz": _lorenz(cases),
        "times": _times(three),
        "systems": _systems(systems),
    }
    pattern = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
    return pattern.sub(lambda m: f"<!-- {m[1]} -->\n\n{blocks[m[1]]}\n\n<!-- end -->", document)


def share(hits: pd.Series) -> str:
    """With its binomial standard error."""
    count, total = int(hits.sum()), len(hits)
    if not total:
        return "not run"
    error = np.sqrt(count * (total - count) / total**3)
    return f"{count}/{total} ({100 * count / total:.0f} ± {100 * error:.0f}%)"


def _targets(cases: pd.DataFrame, three: pd.DataFrame) -> str:
    """`three` holds the cases of 3 dimensions."""
    default = cases.query("method == 'default'")
    flows = default.query("suite == 'flows' and half == 'held-out'")
    scalar = default.query("suite == 'scalar' and half == 'held-out'")
    false_good = (flows["quality"] == "good") & flows["wrong"]
    true_good = flows.query("within")["quality"] == "good"
    leads = [(peer, lead) for peer in _PEERS if len(lead := _lead(cases, peer))]
    regimes = default.query("suite == 'regimes'")
    close = int((regimes["d_stsp"] <= 2 * regimes["floor"]).sum())
    stopped = int((regimes["status"] != "moving").sum())
    (wide,) = default.query("suite == 'lorenz96'").itertuples()
    errors = wide.exponent_1 / wide.true_exponent_1 - 1, wide.exponent_2 / wide.true_exponent_2 - 1
    ratios = _time_ratios(three, "forcing")
    usual, long = default.query("suite == 'long'").sort_values("rows").itertuples()
    growth = long.cpu_seconds / usual.cpu_seconds
    rows = [
        _at_least("D_stsp within the bound", flows["within"], 0.9),
        *(
            (
                f"Lead over: {METHODS[peer]}",
                "above 0",
                f"{100 * lead.mean():.0f} ± {100 * lead.sem():.0f} points on {len(lead)} flows",
                lead.mean() > 0,
            )
            for peer, lead in leads
        ),
        _at_least("Also the largest exponent within 10%", flows["both"], 0.8),
        ("Wrong but called `good`", "at most 2%", share(false_good), false_good.mean() <= 0.02),
        _at_least("Called `good`, of the fits within the bound", true_good, 0.9),
        _at_least("One channel only: within the bound", scalar["within"], 0.7),
        ("The paper's regimes: at most twice the floor", "7 of 9", f"{close}", close >= 7),
        ("The paper's regimes: trapped or diverged", "none", f"{stopped}", not stopped),
        (
            "Lorenz-96: errors of the two largest exponents",
            "within 10%",
            f"{errors[0]:+.1%} and {errors[1]:+.1%}",
            (np.abs(errors) <= 0.1).all(),
        ),
        (
            "CPU time over that of teacher forcing, median",
            "at most 0.1",
            f"{ratios.median():.3f} on {len(ratios)} flows",
            ratios.median() <= 0.1,
        ),
        (
            "Ten times the rows",
            "at most 10 times the time, under 1 GB",
            f"{growth:.1f} times, {long.peak_mb:.0f} MB",
            growth <= 10 and long.peak_mb < 1000,
        ),
    ]
    lines = [(*row[:3], "met" if row[3] else "**not met**") for row in rows if row[2] != "not run"]
    return _table(("Measure", "Target", "Result", ""), lines)


def _at_least(label: str, hits: pd.Series, least: float) -> tuple[str, str, str, bool]:
    return label, f"{least:.0%}", share(hits), hits.mean() >= least


def _by_flow(cases: pd.DataFrame, column: str, method: str) -> pd.DataFrame:
    """One column of the default fit and of `method`, on the held-out flows that both ran on."""
    flows = cases.query("suite == 'flows' and half == 'held-out'")
    wide = flows.pivot(index="system", columns="method", values=column)
    return wide.reindex(columns=["default", method]).dropna().astype(float)


def _lead(cases: pd.DataFrame, method: str) -> pd.Series:
    within = _by_flow(cases, "within", method)
    return within["default"] - within[method]


def _time_ratios(cases: pd.DataFrame, method: str) -> pd.Series:
    seconds = _by_flow(cases, "cpu_seconds", method)
    return seconds["default"] / seconds[method]


def _by_method(cases: pd.DataFrame) -> Iterable[tuple[str, pd.DataFrame]]:
    groups = ((label, cases[cases["method"] == method]) for method, label in METHODS.items())
    return [(label, rows) for label, rows in groups if len(rows)]


def _headline(cases: pd.DataFrame) -> str:
    flows = cases.query("suite == 'flows' and half == 'held-out'")
    flows = flows[~flows["method"].isin(["forcing", "paper", "cloud"])]
    lines = [(label, share(rows.within), share(rows.both)) for label, rows in _by_method(flows)]
    return _table(("Method", "Attractor found", "And its largest exponent within 10%"), lines)


def _flows(cases: pd.DataFrame) -> str:
    lines = [
        (
            label,
            half,
            *(share(rows[column]) for column in ("within", "both", "within_lenient")),
            *((rows["status"] == status).sum() for status in ("diverged", "at rest", "no model")),
        )
        for half in ("held-out", "development")
        for label, rows in _by_method(cases.query("suite == 'flows' and half == @half"))
    ]
    header = "Within the bound", "And the exponent", "Within, lenient"
    return _table(("Method", "Half", *header, "Diverged", "At rest", "No model"), lines)


def _variants(cases: pd.DataFrame) -> str:
    titles = {"maps": "Maps", "scalar": "One channel", "short": "Short", "noise": "Noise"}
    lines = [
        (f"{title}, {half}", f"{length:,}", f"{noise:.0%}", label, *map(share, (r.within, r.both)))
        for suite, title in titles.items()
        for (half, length, noise), group in cases[cases["suite"] == suite].groupby(
            ["half", "rows", "noise"]
        )
        for label, r in _by_method(group)
    ]
    header = "Cases", "Rows", "Noise", "Method", "Within the bound", "And the exponent"
    return _table(header, lines)


def _quality(cases: pd.DataFrame) -> str:
    rows = cases.query("method == 'default' and half == 'held-out'")
    right = rows["within"] & ~rows["wrong"]
    kinds = {"Within the bound": right, "Between": ~right & ~rows["wrong"], "Wrong": rows["wrong"]}
    words = "good", "doubtful", "poor"
    lines = [
        (name, kind, *((rows["quality"][chosen & among] == word).sum() for word in words))
        for name, among in (("Flows", rows.suite == "flows"), ("Others", rows.suite != "flows"))
        for kind, chosen in kinds.items()
    ]
    return _table(("Held-out cases", "The model is", *(f"`{word}`" for word in words)), lines)


def _misses(cases: pd.DataFrame) -> str:
    rows = cases.query("method == 'default' and half == 'held-out' and suite in ('flows', 'maps')")
    lines = [
        (
            row.system,
            *_scores(row),
            f"{row.bound:.2f}",
            _number(row.d_stsp_lenient, ".2f"),
            row.quality,
        )
        for row in rows.query("not both").itertuples()
    ]
    header = "System", "Exponent per 100 rows (true)", "D_stsp", "Bound", "Lenient", "`quality`"
    return _table(header, lines)


def _lorenz(cases: pd.DataFrame) -> str:
    rows = cases.query("suite in ('regimes', 'lorenz96', 'long', 'recipe')")
    lines = [
        (
            METHODS[row.method],
            row.system,
            f"{row.rows:,}",
            f"{row.process_noise:g}, {row.noise:g}",
            *_scores(row),
            f"{row.floor:.2f}",
            row.quality if isinstance(row.quality, str) else "–",
            f"{row.cpu_seconds:.0f}",
        )
        for row in rows.sort_values(["system", "rows", "process_noise", "noise"]).itertuples()
    ]
    header = "System", "Rows", "Process and observation noise", "Exponent per 100 rows (true)"
    return _table(("Method", *header, "D_stsp", "Floor", "`quality`", "CPU s"), lines)


def _scores(row: Any) -> tuple[str, str]:
    exponent = f"{_number(100 * row.exponent_1, '.3f')} ({100 * row.true_exponent_1:.3f})"
    moving = row.status == "moving"
    return exponent, f"{row.d_stsp:.2f} ± {row.d_stsp_se:.2f}" if moving else row.status


def _times(cases: pd.DataFrame) -> str:
    flows = cases.query("suite == 'flows' and half == 'held-out' and method != 'cloud'")
    lines = [
        (
            label,
            len(rows),
            "{1:.1f} ({0:.1f} to {2:.1f})".format(*rows["cpu_seconds"].quantile([0.25, 0.5, 0.75])),
            _number(rows["peak_mb"].max(), ".0f"),
        )
        for label, rows in _by_method(flows)
    ]
    return _table(("Method", "Flows", "CPU seconds: median (quartiles)", "Most memory, MB"), lines)


def _systems(systems: pd.DataFrame) -> str:
    flows = systems.query("family == 'flows'")
    kept = flows[flows["excluded"].isna()]
    groups = [(f"Used: {half}", rows, False) for half, rows in kept.groupby("half")]
    groups.append(("Of those, not chaotic", kept[kept["exponent_1"] < NEUTRAL], True))
    groups += [(f"Left out: {why}", rows, True) for why, rows in flows.groupby("excluded")]
    lines = [
        (label, len(rows), ", ".join(rows["system"]) if named else "")
        for label, rows, named in groups
    ]
    return _table(("Flows", "Count", "Names"), lines)


def _number(value: float, form: str) -> str:
    return format(value, form) if np.isfinite(value) else "–"


def _table(header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    rows = [header, ["---"] * len(header), *lines]
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows)
