"""What results/published must hold."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import palrnn
from palrnn.study.claims import judge_claims
from palrnn.study.config import Study
from palrnn.study.publish import MOST_BYTES, kept_bytes
from palrnn.study.tables import read_tables

CHECKOUT = Path(__file__).parents[2]
PUBLISHED = CHECKOUT / "results/published"
STUDY = Study(**yaml.safe_load((PUBLISHED / "provenance/config.yaml").read_text()))
TABLES = read_tables(list(PUBLISHED.glob("tables/*.csv")))


def runs_of(table):
    return set(table[["dataset", "tau", "seed", "arm"]].itertuples(index=False, name=None))


def test_every_run_of_the_configured_grid_is_measured():
    asked = Study(**yaml.safe_load((CHECKOUT / "config/published.yaml").read_text()))
    grid = set(product(asked.datasets, asked.taus, asked.seeds, ["calibrated"]))
    for name in ("runs", "evidence", "curvature", "dynamics"):
        assert runs_of(TABLES[name].query("arm == 'calibrated'")) == grid
    tuned = set(product(asked.datasets, asked.seeds))
    for runs in (TABLES["control"], TABLES["finetuning"].query("arm == 'evidence_fit'")):
        assert set(zip(runs["dataset"], runs["seed"], strict=True)) == tuned


def test_provenance_covers_every_model_and_measure():
    computations = pd.read_csv(PUBLISHED / "provenance/computations.csv")
    environments = json.loads((PUBLISHED / "provenance/environments.json").read_text())
    assert set(computations["environment"]) == set(environments)
    making = ["training", "calibration", "saem", "guarded", "evidence-fit"]
    measures = ("evidence", "curvature", "dynamics", "forecasts", "matrices")
    for name, kinds in {"runs": making, **{name: [name] for name in measures}}.items():
        known = computations[computations["kind"].isin(kinds)]
        assert runs_of(TABLES[name]) <= runs_of(known), name


def test_the_verdicts_follow_from_the_tables_and_the_criteria():
    again = pd.DataFrame(judge_claims(TABLES, STUDY.verdicts)).set_index("test")
    stored = TABLES["verdicts"].set_index("test")
    assert again.loc[stored.index, "verdict"].tolist() == stored["verdict"].tolist()
    np.testing.assert_allclose(again.loc[stored.index, "value"], stored["value"], atol=1e-6)


def test_the_models_load_and_run_in_lorenz_units():
    paths = list(PUBLISHED.glob("models/*.npz"))
    assert len(paths) == 3 * len(STUDY.datasets)
    for path in paths:
        assert 20 < palrnn.generate(path, 5_000, stochastic=True)[:, 2].mean() < 28


def test_it_stays_small():
    assert kept_bytes(PUBLISHED.rglob("*.*")) < MOST_BYTES
