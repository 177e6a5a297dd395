"""Smoke studies that earlier releases finished."""

import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from palrnn.model.file import load_model
from palrnn.model.model import FIELDS

pytestmark = pytest.mark.study
RELEASE = Path(__file__).parents[1] / "release/v0_1"


def test_the_study_opens_and_keeps_its_models_and_numbers(project):
    with tarfile.open(RELEASE / "smoke_study.tar.xz") as archive:
        archive.extractall(project.folder, filter="data")
    shutil.copy(RELEASE / "smoke.yaml", project.folder / "config")
    project.configure("smoke", guarded={"hidden_noise": None})  # As that release ran.
    root = project.results()
    models = {path: load_model(path) for path in root.glob("models/**/*.npz")}
    tables = {path: pd.read_csv(path) for path in root.glob("tables/*.csv")}
    computed = pd.read_csv(root / "provenance/computations.csv")
    assert (len(models), len(tables)) == (18, 20)

    project.snakemake("verdicts", "provenance")

    for path, model in models.items():
        for name in FIELDS:
            np.testing.assert_array_equal(getattr(load_model(path), name), getattr(model, name))
    for name in ("runs", "evidence", "curvature", "dynamics", "finetuning"):
        before = tables[root / f"tables/{name}.csv"]
        pd.testing.assert_frame_equal(project.table(name)[list(before)], before)
    for path, before in tables.items():
        assert list(pd.read_csv(path))[: before.shape[1]] == list(before)
    # Work that was done again would have taken another time.
    again = pd.read_csv(root / "provenance/computations.csv")
    columns = ["kind", "dataset", "tau", "seed", "arm", "seconds"]
    made = computed.query("kind in ['training', 'saem', 'guarded']")[columns]
    assert len(made.merge(again[columns])) == len(made)


def test_the_results_of_693883a_are_found_again_but_for_the_revised_evidence_fit(project):
    release = RELEASE.with_name("693883a")
    with tarfile.open(release / "smoke_study.tar.xz") as archive:
        archive.extractall(project.folder, filter="data")
    shutil.copy(release / "smoke.yaml", project.folder / "config")
    root = project.results()
    tables = {path.stem: pd.read_csv(path) for path in root.glob("tables/*.csv")}
    stored = {path: path.read_bytes() for path in root.glob("store/*-*")}
    assert (len(tables), len([load_model(p) for p in root.glob("models/**/*.npz")])) == (21, 20)

    project.snakemake("verdicts", "provenance")

    assert {path: path.read_bytes() for path in stored} == stored
    computed = pd.read_csv(root / "provenance/computations.csv")
    is_new = [
        root / f"store/{row.kind}-{row.key}.json" not in stored for row in computed.itertuples()
    ]
    assert set(computed["arm"][is_new]) == {"evidence_fit"}
    for name in ("runs", "evidence", "curvature", "dynamics", "finetuning", "control", "toy"):
        before, after = tables[name], project.table(name)[list(tables[name])]
        assert len(before) == len(after)
        if "arm" in before:
            before, after = (table.query("arm != 'evidence_fit'") for table in (before, after))
        pd.testing.assert_frame_equal(after, before)
