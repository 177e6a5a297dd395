"""Tables with the study's columns and random values, for testing figures without a study."""

import importlib
import io
import itertools

import numpy as np
import pandas as pd

from palrnn.study.arms import ARMS
from palrnn.study.columns import TABLES, WEIGHTINGS
from palrnn.study.figures.catalog import FIGURES

DATASET = ["dataset", "system", "process_noise", "observation_noise"]
STATUSES = ["chaotic"] * 6 + ["fixed point", "diverged"]


def regimes(levels):
    return [(f"p{p}_o{o}", "lorenz63", p, o) for p, o in itertools.product(levels, repeat=2)]


def recording(name):
    return (name, "recording", np.nan, np.nan)


def cross(table, **levels):
    for column, values in levels.items():
        table = table.merge(pd.DataFrame({column: list(values)}), how="cross")
    return table


def sample_tables(datasets, seeds=2, taus=(16,), holes=0.0):
    """`holes` is the share of measured values that are missing."""
    rng = np.random.default_rng(0)
    models = cross(pd.DataFrame(datasets, columns=DATASET), seed=range(seeds))
    calibrated = cross(models, tau=[16], arm=["calibrated"])
    tuned = cross(models, tau=[16], arm=[*ARMS, "ablation_no_guard", "ablation_$x^$"])
    runs = pd.concat([tuned, cross(models, tau=set(taus) - {16}, arm=["calibrated"])])
    one = calibrated.head(1)
    rollouts, nothing = ["core", "stochastic"], pd.DataFrame(index=[0])
    sweeps = [("gate_noise", [0.01, 0.1, 1]), ("q_scale", [0.1, 1]), ("no_gates", [np.nan])]
    sizes = {"particles": [4, 16], "paths": [8, 32], "repeat": range(3)}
    louis = cross(nothing, estimator=["louis", "sampled_states"], **sizes)
    hessian = cross(nothing, estimator=["exact_hessian"], particles=[0], paths=[0], repeat=[0])
    filters = cross(one, filter=["gate_conditioned", "utility"], particles=[8, 32, 128])
    keys = {
        "toy": cross(nothing, gate_noise=[0.03, 0.3, 1], seed=range(seeds)),
        "curvature": cross(runs, weighting=WEIGHTINGS),
        "dynamics": cross(runs, rollout=rollouts),
        "finetuning": tuned.assign(varies=np.where(tuned["arm"].isin([*ARMS]), None, "guarded")),
        "traces": cross(
            tuned[~tuned["arm"].isin(["baseline", "calibrated", "evidence_fit"])], step=range(4)
        ),
        "forecasts": cross(tuned, horizon=[1, 10, 100], level=[0.9]),
        "matrices": calibrated,
        "spectra": cross(calibrated, index=range(1, 6)),
        "filter_states": cross(one, step=range(20), channel=range(1, 5)),
        "filter_steps": cross(one, step=range(20), particles=[2], resampled=[False]),
        "filter_gates": cross(one, step=range(19), gate=[1, 2]),
        "attractors": cross(
            one[["dataset", "seed"]], arm=["truth", *ARMS], rollout=rollouts, step=range(9)
        ),
        "louis_check": cross(pd.concat([louis, hessian]), case=["tiny", "full"], direction=[0, 1]),
        "gap_sweep": pd.concat(
            [cross(one, sweep=[name], value=at, weighting=WEIGHTINGS) for name, at in sweeps]
        ),
        "filter_comparison": pd.concat([filters, cross(one, filter=["moment"], particles=[0])]),
    }
    return {name: _fill(name, table, holes, rng) for name, table in keys.items()}


def draw(name, tables):
    spec = FIGURES[name]
    return importlib.import_module(spec.module).draw({key: tables[key] for key in spec.tables})


def through_csv(table):
    return pd.read_csv(io.StringIO(table.to_csv(index=False)))


def _fill(name, table, holes, rng):
    table = table.reset_index(drop=True)
    for column in TABLES[name].columns:
        if column in table:
            continue
        if column.startswith("status"):
            table[column] = rng.choice(STATUSES, len(table))
            continue
        values = rng.lognormal(-1, 0.8, len(table)) * (0.05 if column.endswith("_se") else 1)
        if column in ("evidence_gain", "observed", "generalized", "lambda_1_error_change"):
            values -= 0.15
        missing = rng.random(len(table)) < holes
        if column.startswith("lambda_1_error"):
            missing |= table["system"] == "recording"
        table[column] = np.where(missing, np.nan, values)
    return through_csv(table[list(TABLES[name].columns)])
