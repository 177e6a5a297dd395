"""The smoke study through a real Slurm, judged by Slurm's own records. See with-cluster.sh."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from palrnn.model.file import load_model
from palrnn.paper.forcing.train import Run, train_itf
from palrnn.settings.itf import ITFSettings
from palrnn.study.dataset import Dataset
from palrnn.study.scaffold import init_project
from palrnn.systems.simulation import simulate

pytestmark = pytest.mark.slurm
GPU_RULES = {"train"}
CPU_RULES = {
    "calibrate",
    "evidence",
    "curvature",
    "saem",
    "guarded",
    "dynamics",
    "forecasts",
    "matrices",
}
CPU_RULES |= {"louis_check", "gap_sweep", "filter_comparison", "evidence_fit", "control"}
PATIENCE_SECONDS = 1200
SNAKEMAKE = [
    *(sys.executable, "-m", "snakemake", "verdicts", "results/smoke/figures/figure_1a.pdf"),
    *("--profile", "workflow/profiles/slurm"),
    *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
    *("--configfile", "config/smoke.yaml", "--config", "batching=regime"),
]


def slurm_records():
    command = ["scontrol", "--oneliner", "--details", "show", "job"]
    lines = subprocess.check_output(command, text=True).splitlines()
    jobs = [dict(re.findall(r"(\S+?)=(\S*)", line)) for line in lines]
    for job in jobs:
        job["rule"] = re.fullmatch(r"rule_(.+?)(_wildcards.*)?", job["Comment"])[1]
    return sorted(jobs, key=lambda job: int(job["JobId"]))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    # Never submit to, or cancel on, a cluster that others use.
    configuration = os.environ.get("SLURM_CONF")
    if not (configuration and "ClusterName=test\n" in Path(configuration).read_text()):
        pytest.fail("run this through `make test-slurm`")
    folder = tmp_path_factory.mktemp("cluster")
    init_project(folder)
    stalled, log = folder / "stalled-job", folder / "snakemake.log"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).with_name("stall"))}
    with log.open("w") as out:
        run = subprocess.Popen(SNAKEMAKE, cwd=folder, env=environment, stdout=out, stderr=out)
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not stalled.exists():
            assert run.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        subprocess.run(["scancel", stalled.read_text()], check=True)
        assert run.wait(PATIENCE_SECONDS) == 0, log.read_text()
    finally:
        run.kill()
    return SimpleNamespace(folder=folder, results=folder / "results/smoke", jobs=slurm_records())


def test_the_study_finishes_and_small_rules_stay_local(study):
    assert {job["rule"] for job in study.jobs} == GPU_RULES | CPU_RULES
    unfinished = [job["JobId"] for job in study.jobs if job["JobState"] != "COMPLETED"]
    assert unfinished == [(study.folder / "stalled-job").read_text()]
    assert list(study.results.glob("figures/*.pdf"))
    assert (study.results / "tables/verdicts.csv").exists()


def test_gpu_rules_alone_get_a_gpu_and_the_gpu_partition(study):
    for job in study.jobs:
        expected = ("gpu", "gpu:1") if job["rule"] in GPU_RULES else ("cpu", "(null)")
        assert (job["Partition"], job["JOB_GRES"]) == expected, job


def test_a_cancelled_job_is_retried_with_twice_the_memory_and_time(study):
    first, second = (job for job in study.jobs if job["rule"] == "train")
    assert (first["JobState"], second["JobState"]) == ("CANCELLED", "COMPLETED")

    def minutes(job):
        return np.dot([int(part) for part in job["TimeLimit"].split(":")], [60, 1, 0])

    assert int(second["Mem"]) == 2 * int(first["Mem"])
    assert minutes(second) == 2 * minutes(first)


def test_the_retry_resumes_and_ends_as_an_undisturbed_training_does(study):
    (log,) = study.results.glob("logs/train/*/*.log")
    assert "Resuming from the checkpoint" in log.read_text()
    config = yaml.safe_load((study.folder / "config/smoke.yaml").read_text())
    run = Run(config["taus"][0], config["seeds"][0])
    (data,) = study.results.glob("data/*.npz")
    (resumed,) = study.results.rglob(f"tau{run.tau}_seed{run.seed}_baseline.npz")
    (undisturbed,) = train_itf(Dataset.load(data).train, [run], ITFSettings(**config["training"]))
    np.testing.assert_array_equal(load_model(resumed).theta, undisturbed.model.theta)


def test_device_auto_says_that_it_fell_back(study):
    (log,) = study.results.glob("logs/train/*/*.log")
    assert "falling back to the CPU" in log.read_text()


@pytest.fixture
def at_a_site(study, tmp_path):
    """Snakemake under a profile that knows nothing of palrnn, and that lies outside the study."""
    init_project(folder := tmp_path / "study")
    profile = {"executor": "slurm", "jobs": 4, "slurm-status-command": "squeue"}
    profile["default-resources"] = {"slurm_account": "'our-lab'", "slurm_partition": "'gpu'"}
    (tmp_path / "site").mkdir()
    (tmp_path / "site/config.yaml").write_text(yaml.safe_dump(profile))

    def snakemake(*arguments):
        command = [*SNAKEMAKE[:3], *arguments, *SNAKEMAKE[7:-4]]
        environment = os.environ | {"SNAKEMAKE_PROFILE": str(tmp_path / "site")}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    return folder, snakemake


def test_a_sites_own_profile_gets_one_gpu_job_for_each_regime(at_a_site):
    _, snakemake = at_a_site
    planned = snakemake("--dry-run", "--configfile", "config/paper.yaml")
    assert planned.count("gpu=1") == 9


def test_recordings_fan_out_as_one_job_each_under_the_sites_account(at_a_site):
    folder, snakemake = at_a_site
    for seed in range(2):
        np.save(folder / f"cell{seed}.npy", simulate("lorenz63", 2500, 0.0, 0.1, seed))
    config = {"name": "cells", "grid": False, "recordings": [{"each": "cell*.npy"}]}
    (folder / "config/cells.yaml").write_text(yaml.safe_dump(config))
    snakemake("--configfile", "config/cells.yaml")
    jobs = [job for job in slurm_records() if job["WorkDir"] == str(folder)]
    found = [(job["rule"], job["JobState"], job["Account"]) for job in jobs]
    assert found == [("fit", "COMPLETED", "our-lab")] * 2
    assert (folder / "results/cells/tables/recordings.csv").read_text().count(",fitted,") == 2
