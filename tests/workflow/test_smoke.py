"""The smoke study, run once, and what happens when it is run again."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import palrnn
from palrnn.model.file import load_model
from palrnn.study import verification
from palrnn.study.arms import ARMS
from palrnn.study.columns import TABLES
from palrnn.study.config import Study
from palrnn.study.dataset import Dataset
from palrnn.study.figures.catalog import FIGURES
from palrnn.study.merging import SEED_TABLES
from palrnn.study.plan import Plan
from palrnn.study.provenance import write_provenance
from palrnn.study.tables import write_table, write_tables

pytestmark = pytest.mark.study
# A copy of the package has other paths, which alone would redraw the figures.
MOVED = ("--rerun-triggers", "mtime", "params", "code")


def contents(folder, pattern="[!.]*"):
    return {path.name: path.read_bytes() for path in folder.glob(pattern)}


def edited_package(folder, module, statement="EDITED = True"):
    """A PYTHONPATH with a copy of palrnn in which one module has a further statement."""
    source = Path(palrnn.__file__).parent
    shutil.copytree(source, folder / "palrnn", dirs_exist_ok=True)
    with (folder / "palrnn" / module).open("a") as code:
        code.write(f"\n{statement}\n")
    return str(folder)


@pytest.mark.parametrize("name", sorted({*TABLES} - {"recordings"}))
def test_every_documented_column_holds_values(smoke, name):
    table = smoke.table(name)
    assert list(table) == list(TABLES[name].columns)
    assert [column for column in table if table[column].isna().all()] == []


def test_every_figure_is_drawn_and_every_job_has_a_log_and_a_benchmark(smoke):
    root = smoke.results()
    assert set(contents(root / "figures")) == {f"{f}.{k}" for f in FIGURES for k in ("pdf", "png")}
    logs, benchmarks = (
        {path.relative_to(root / kind).with_suffix("") for path in (root / kind).rglob(pattern)}
        for kind, pattern in (("logs", "*.log"), ("benchmarks", "*.tsv"))
    )
    assert logs == benchmarks
    assert len(logs) == sum(smoke.pending("--forceall").values()) - 1


def test_arms_are_paired_and_share_what_they_should(smoke):
    arms = smoke.table("finetuning").set_index(["arm", "seed"])
    assert set(arms.index.levels[0]) == {*ARMS, "ablation_no_guard"}
    # These three differ in their noise alone, so their cores are the same.
    for arm in ("baseline", "saem_calib"):
        assert list(arms.loc[arm, "d_stsp_ratio"]) == [1, 1]
    assert (arms.loc["baseline", "evidence_gain"] < 0).all()


def test_a_saved_model_has_the_datas_units_and_its_origin(smoke):
    root = smoke.results()
    data = Dataset.load(root / "data/p0.1_o0.1.npz")
    model = load_model(root / "models/p0.1_o0.1/seed1/train/tau4_seed1_baseline.npz")
    np.testing.assert_allclose(data.train[0].std(axis=0), 1)
    assert model.to_data_units(data.test[0])[:, 2].mean() == pytest.approx(23.5, abs=2)
    assert (model.meta["tau"], model.meta["seed"], model.meta["dt"]) == (4, 1, 0.01)
    assert model.meta["training"]["latent"] == 8
    assert model.meta["noise"] == "baseline"
    assert model.meta["backend"] and model.meta["versions"]["source"]


def test_a_second_run_has_nothing_to_do(smoke):
    assert "Nothing to be done" in smoke.snakemake("--dry-run")


def test_figure_code_redraws_that_figure_alone(smoke, tmp_path):
    edited = edited_package(tmp_path, "study/figures/filtering.py")
    assert smoke.pending(*MOVED, PYTHONPATH=edited) == {"figure": 1, "all": 1}


def test_a_new_revision_or_setting_retrains_and_other_edits_do_not(smoke, tmp_path):
    edited = edited_package(tmp_path / "edit", "paper/forcing/train.py")
    assert not smoke.pending(*MOVED, PYTHONPATH=edited)
    raised = 'REVISED["training"] = Revision(99, "why")'
    revised = edited_package(tmp_path / "revision", "support/revisions.py", raised)
    assert smoke.pending(PYTHONPATH=revised)["train"] == 2
    longer = smoke.configure("longer", name="smoke", training={"updates": 1501})
    assert smoke.pending(config=longer)["train"] == 2


def test_a_new_seed_or_regime_adds_only_its_own_jobs(smoke):
    regimes = [[0.1, 0.1], [0.3, 0.3]]
    wider = smoke.configure("wider", name="smoke", seeds=[0, 1, 2], regimes=regimes)
    pending = smoke.pending(config=wider)
    assert (pending["simulate"], pending["train"], pending["curvature"]) == (1, 4, 4)
    assert not {"toy", "louis_check", "gap_sweep"} & set(pending)


def test_seeds_that_ran_apart_merge_into_the_tables_of_one_run(smoke, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    shutil.copytree(smoke.results() / "provenance", elsewhere / "provenance")
    for name in SEED_TABLES:
        table = smoke.table(name)
        # Seed 0 is there too, with rows that must give way to the study's own.
        table.loc[table["seed"] == 0, "tau"] = 99
        write_table(elsewhere / f"tables/{name}.csv", table)
    config = yaml.safe_load((elsewhere / "provenance/config.yaml").read_text())
    plan = Plan(Study(**config | {"seeds": [0], "merge": [str(elsewhere)]}))
    rows = [smoke.folder / file for file in plan.grid_rows()]
    files = [tmp_path / f"{name}.csv" for name in (*SEED_TABLES, "finetuning", "literature")]
    write_tables(rows, plan.merged_tables(), [0], files, 16, {"ablation_no_guard": "guarded"})
    for file in files:
        pd.testing.assert_frame_equal(pd.read_csv(file), smoke.table(file.stem), atol=1e-6)

    names = {name: tmp_path / name for name in ("config", "environments", "computations", "costs")}
    theirs = elsewhere / "provenance/computations.csv"
    write_provenance(rows, [theirs], config | {"seeds": [0]}, names)
    lines = [sorted(file.read_text().splitlines()) for file in (names["computations"], theirs)]
    assert lines[0] == lines[1]
    assert names["environments"].read_text() == theirs.with_name("environments.json").read_text()


def test_after_a_kill_the_same_command_ends_with_identical_tables(smoke, project):
    """Batched by regime, unlike the undisturbed run: that must not matter either."""
    config = project.configure("killed", batching="regime")
    root = project.results(config)
    with (project.folder / "output.txt").open("w") as output:
        command = project.command("verdicts", config=config)
        running = subprocess.Popen(
            command, cwd=project.folder, stdout=output, stderr=output, start_new_session=True
        )
    while running.poll() is None and not list(root.glob("store/saem-*.json")):
        time.sleep(0.01)
    os.killpg(running.pid, signal.SIGKILL)
    assert running.wait() == -signal.SIGKILL
    finished = {path: path.stat().st_mtime_ns for path in root.glob("store/*-*.json")}
    assert not (root / "tables").exists()
    project.snakemake("verdicts", config=config)
    assert contents(root / "tables") == contents(smoke.results() / "tables")
    assert {path: path.stat().st_mtime_ns for path in finished} == finished


def test_forcing_a_job_computes_it_again(project, tmp_path):
    def entropy(*flags, **environment):
        project.snakemake("results/smoke/rows/toy.json", *flags, **environment)
        rows = json.loads((project.results() / "rows/toy.json").read_text())["tables"]["toy"]
        return rows[0]["gate_entropy"]

    edit = "_run = run_toy\nrun_toy = lambda noise, *rest: _run(9 * noise, *rest)"
    edited = edited_package(tmp_path, "paper/toy.py", edit)
    assert entropy() < entropy("--forceall", PYTHONPATH=edited)


def test_the_report_has_the_captions(smoke):
    smoke.snakemake("--report", "report.html")
    page = (smoke.folder / "report.html").read_text(encoding="utf-8")
    assert "Shaded nodes are observed" in page and "verdicts.csv" in page


def test_published_figures_are_redrawn_from_published_tables_alone(smoke, project):
    smoke.snakemake("publish")
    published = project.results("published")
    shutil.copytree(smoke.results("published"), published)
    assert contents(published / "tables") == contents(smoke.results() / "tables")
    assert load_model(published / "models/p0.1_o0.1_tau16_seed0_guarded.npz").n_latent == 8
    assert "name: smoke" in (published / "provenance/config.yaml").read_text()
    everything = {"published_figure": len(FIGURES), "published_figures": 1}
    assert project.pending("published_figures", config=None) == everything

    other = smoke.configure("other")
    assert "replace_published" in smoke.snakemake("publish", config=other, succeeds=False)
    assert smoke.pending("publish", "--config", "replace_published=true", config=other)

    before = contents(published / "figures", "figure_1a.*")
    toy = pd.read_csv(published / "tables/toy.csv")
    toy.assign(mir=toy["mir"] / 2).to_csv(published / "tables/toy.csv", index=False)
    project.snakemake("results/published/figures/figure_1a.png", config=None)
    after = contents(published / "figures", "figure_1a.*")
    assert [name for name in before if before[name] == after[name]] == []
    assert not project.results("default").exists()
    assert project.pending("published_figures", config=None) == everything


def test_verify_recomputes_from_nothing_and_finds_a_changed_number(smoke, project, monkeypatch):
    published = project.results("published")
    for part in ("tables", "provenance"):
        shutil.copytree(smoke.results() / part, published / part)
    scores = smoke.table("dynamics")
    scores.loc[scores.query("seed == 1 and tau == 4").index[0], "d_h"] *= 1.001
    write_table(published / "tables/dynamics.csv", scores)
    choice = "--config", "verify={seed: 1, taus: [4]}"
    output = project.snakemake("verify", *choice, config=None, succeeds=False)
    work = project.results("_verify") / "study"
    rows = pd.read_csv(work / "comparison.csv")
    (wrong,) = rows.query("outcome != 'exact'").itertuples()
    assert (wrong.table, wrong.tau, wrong.columns) == ("dynamics", 4, "d_h")
    names = [*SEED_TABLES, "finetuning"]
    assert len(rows) == sum(len(smoke.table(name).query("seed == 1")) for name in names)
    assert f"1 of {len(rows)} rows differ" in output

    shutil.copy(smoke.results() / "tables/dynamics.csv", published / "tables")
    monkeypatch.setattr(verification, "_compute", lambda *_: None)  # It has just been computed.
    verification.verify(published, work, {"seed": 1, "taus": [4]}, 1)
    assert set(pd.read_csv(work / "comparison.csv")["outcome"]) == {"exact"}
