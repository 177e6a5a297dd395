"""Studies other than the smoke study: the full grid, own data, other systems, and failures."""

import json

import numpy as np
import pandas as pd
import pytest

import palrnn
from palrnn.model.file import load_model
from palrnn.study.dataset import Dataset
from palrnn.systems.simulation import simulate

ONE_MODEL = {"seeds": [0], "taus": [16], "ablations": [], "also": []}
CHECKS = ["toy", "louis_check", "gap_sweep", "filter_comparison"]
SAEM = ["saem_calib", "saem_full", "saem_full_calibrated"]


def test_the_workflow_is_lint_clean(project):
    assert "good condition" in project.snakemake("--lint", config=None)


def test_the_paper_grid_is_planned_without_heavy_imports(project):
    config = project.configure("grid", base="paper", batching="regime")
    assert project.pending(config=config)["train"] == 9
    imports = project.snakemake("--list-rules", config="paper", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "palrnn.study.plan" in imported
    assert not {"torch", "numba", "matplotlib"} & imported


def test_a_study_without_ablations_draws_no_ablation_figure(project):
    plain = project.pending(config=project.configure("plain", ablations=[]))
    assert plain["figure"] == project.pending()["figure"] - 1


def test_redrawing_without_published_tables_says_where_they_are(project):
    output = project.snakemake("published_figures", config=None, succeeds=False)
    assert "They come with the git repository" in output


def test_a_typo_stops_the_run_before_any_job(project):
    config = project.configure("typo", training={"updtes": 5})
    output = project.snakemake(config=config, succeeds=False)
    assert "'training.updtes'. The nearest valid key is 'training.updates'" in output
    assert not (project.folder / "results").exists()


@pytest.mark.study
def test_a_recording_runs_the_same_stages_without_a_truth(project):
    files = ["day one.csv", "it's $two.csv"]
    for seed, (file, steps) in enumerate(zip(files, (3000, 1500), strict=True)):
        volts = simulate("lorenz63", steps, 0.1, 0.1, seed)[:, 0]
        volts[100:110] = np.nan
        frame = pd.DataFrame({"time": 0.01 * np.arange(steps), "volts": volts})
        frame.to_csv(project.folder / file, index=False)
    recording = {"name": "mine", "files": files, "delays": 3, "lag": 8}
    config = project.configure("own", regimes=[], recordings=[recording], **ONE_MODEL)
    planned = set(project.pending(config=config))
    assert {"gap_sweep", "matrices", "figure", "best"} <= planned
    assert not {"toy", "louis_check"} & planned
    project.configure("own", base="own", skip=CHECKS, also=["evidence_fit"])
    project.snakemake("verdicts", "recordings", "results/own/figures/figure_5.png", config=config)
    (best,) = project.table("recordings", "own").itertuples()
    assert best.status == "fitted" and (project.results("own") / best.report).exists()

    scores = project.table("dynamics", "own").set_index("rollout")
    assert np.isfinite(scores.loc["stochastic", ["d_stsp", "d_h", "d_h_floor"]]).all(axis=None)
    assert scores.loc["core", "status"].notna().all() and scores["lambda_1_error"].isna().all()
    assert project.table("finetuning", "own")["evidence_gain"].notna().all()
    assert not (project.results("own") / "tables/literature.csv").exists()
    (path,) = project.results("own").rglob("*_guarded.npz")
    meta = load_model(path).meta
    assert (meta["channels"], meta["embedding"]) == (["volts"], {"delays": 3, "lag": 8})
    assert meta["dt"] == pytest.approx(0.01)


@pytest.mark.study
def test_the_workflow_and_the_api_write_the_same_model_files(project):
    values = simulate("lorenz63", 2000, 0.1, 0.1, 0)
    np.save(project.folder / "mine.npy", values)
    recording = {"name": "mine", "files": ["mine.npy"], "validation": 0.2, "test": 0.2}
    training = {"latent": 6, "gated": 2, "updates": 200, "steps": 20}
    config = {"regimes": [], "recordings": [recording], "taus": [8], "seeds": [3]}
    config |= {"training": training, "saem": {"iterations": 2}, "guarded": {"steps": 5}}
    (project.folder / "config/same.yaml").write_text(json.dumps(config))
    targets = [f"results/same/rows/{stage}/mine/seed3.json" for stage in ("saem", "guarded")]
    project.snakemake(*targets, config="same")

    def same_as(arm):
        (theirs,) = project.results("same").rglob(f"*seed3_{arm}.npz")
        np.testing.assert_equal(dict(np.load(out)), dict(np.load(theirs)))

    out, data = project.folder / "api.npz", values[:1600]
    model = palrnn.fit(data, **training, tau=8, seed=3, validation=0.25, out=out).model
    same_as("calibrated")
    palrnn.finetune(model, data, steps=5, seed=3, out=out)
    same_as("guarded")
    palrnn.finetune(model, data, method="saem-full", steps=2, seed=3, out=out)
    same_as("saem_full_calibrated")


@pytest.mark.parametrize(("system", "channels"), [("rossler", 3), ("lorenz96", 20)])
@pytest.mark.study
def test_another_system_needs_only_a_config(project, system, channels):
    skip = [*CHECKS, *SAEM, "guarded", "curvature", "matrices", "forecasts"]
    sizes = {"latent": channels + 4, "updates": 300}
    changes = {"system": {"name": system}, "training": sizes, "skip": skip}
    project.snakemake("tables", config=project.configure("other", **changes, **ONE_MODEL))
    (path,) = project.results("other").rglob("*_calibrated.npz")
    assert load_model(path).n_channels == channels
    scores = project.table("dynamics", "other")
    assert set(scores["system"]) == {system} and np.isfinite(scores["d_stsp"]).all()
    assert scores["lambda_1_true"].notna().all() == (system == "rossler")
    assert not (project.results("other") / "tables/curvature.csv").exists()


@pytest.mark.study
def test_a_diverged_run_is_a_row_in_every_table(project):
    config = project.configure("wild", training={"first_rate": 1e6, "updates": 50}, **ONE_MODEL)
    project.snakemake("verdicts", config=config)
    for name in ("runs", "evidence", "curvature", "dynamics", "finetuning"):
        table = project.table(name, "wild")
        assert set(table["status"]) == {"diverged"} and table["arm"].nunique() == 6
    verdicts = project.table("verdicts", "wild").query("claim != 'toy'")
    assert set(verdicts["verdict"]) == {"inconclusive"} and (verdicts["left_out"] == 1).all()


def test_each_seed_can_have_data_of_its_own(project):
    own = project.configure("own", system={"per_seed": True})
    files = [f"results/own/data/p0.1_o0.1/seed{seed}.npz" for seed in (0, 1)]
    project.snakemake(*files, config=own)
    first, second = (Dataset.load(project.folder / file) for file in files)
    assert abs(first.train[0] - second.train[0]).mean() > 0.5
    rows = "results/own/rows/evidence/p0.1_o0.1/seed1.json"
    planned = project.snakemake(rows, "--dry-run", config=own)
    assert files[1] in planned and files[0] not in planned

    together = project.configure("together", system={"per_seed": True}, batching="regime")
    project.snakemake("trained", config=own)
    project.snakemake("trained", config=together)
    assert len(list(project.folder.glob("results/together/logs/train/p0.1_o0.1/*"))) == 1
    models = sorted(project.folder.glob("results/own/models/*/seed?/train/*.npz"))
    assert {file.parents[1].name for file in models} == {"seed0", "seed1"}
    for file in models:
        twin = (
            project.folder / "results/together" / file.relative_to(project.folder / "results/own")
        )
        assert (load_model(file).theta == load_model(twin).theta).all()
