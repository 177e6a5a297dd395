"""The smoke study in the environment that Snakemake builds with conda."""

import json
import subprocess
import sys

import pytest

from palrnn.study.scaffold import init_project


@pytest.mark.conda
def test_the_smoke_study_runs_in_its_conda_environment(tmp_path):
    init_project(tmp_path)
    options = "--cores", "2", "--sdm", "conda", "--configfile", "config/smoke.yaml"
    command = [sys.executable, "-m", "snakemake", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (python,) = tmp_path.glob(".snakemake/conda/*/bin/python")
    version = subprocess.check_output([python, "--version"], text=True).split()[1]
    used = json.loads((tmp_path / "results/smoke/provenance/environments.json").read_text())
    assert {versions["python"] for versions in used.values()} == {version}
