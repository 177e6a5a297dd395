"""The same study results by every route into Snakemake, and one study has one Snakemake."""

import json
import os
import re
import signal
import subprocess
import sys
import tomllib
from importlib.metadata import requires
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.version import Version

CHECKOUT = Path(__file__).parents[2]
TOY = "results/mine/rows/toy.json"
BY_API = f"""
from pathlib import Path
from snakemake import api

with api.SnakemakeApi(api.OutputSettings()) as snakemake:
    workflow = snakemake.workflow(
        snakefile=Path("Snakefile"),
        resource_settings=api.ResourceSettings(cores=1),
        config_settings=api.ConfigSettings(configfiles=[Path("config/mine.yaml")]),
    )
    workflow.dag(api.DAGSettings(targets=["{TOY}"])).execute_workflow()
"""


@pytest.fixture
def mine(project):
    """A config without a name, which differs from config.yaml by what it leaves out."""
    toy = {"gate_noises": [0.1, 1.0], "seeds": 2, "steps": 100}
    (project.folder / "config/mine.yaml").write_text(yaml.safe_dump({"seeds": [7], "toy": toy}))
    return project


def as_a_module(project, folder):
    folder.mkdir()
    (folder / "Snakefile").write_text(
        f'configfile: "{project.folder}/config/mine.yaml"\n'
        f'module palrnn:\n    snakefile: "{project.folder}/Snakefile"\n    config: config\n'
        "use rule * from palrnn as paper_*\n"
    )
    return type(project)(folder)


@pytest.mark.study
def test_the_command_the_api_and_a_module_run_the_same_study(mine, tmp_path):
    def outcome(project):
        (frozen,) = project.folder.glob(".snakemake/palrnn/*.json")
        study = json.loads(frozen.read_text())["study"]
        rows = json.loads((project.folder / TOY).read_text())["tables"]
        frozen.unlink()
        (project.folder / "results").rename(project.folder / f"results of {frozen.stem}")
        return study, rows

    mine.snakemake(TOY, config="mine")
    study, rows = outcome(mine)
    assert (study["name"], study["seeds"], study.get("also")) == ("mine", [7], None)
    subprocess.run([sys.executable, "-c", BY_API], cwd=mine.folder, check=True)
    assert outcome(mine) == (study, rows)
    parent = as_a_module(mine, tmp_path / "parent")
    parent.snakemake(TOY, config=None)
    assert outcome(parent) == (study, rows)


def test_a_module_plans_the_whole_study_with_a_conda_environment_of_the_pins(mine, tmp_path):
    # Planning asks conda only about itself.
    facts = {"conda_prefix": "/none", "platform": "linux-64", "get": {}}
    (conda := tmp_path / "conda").write_text(
        f"#!/bin/sh\n[ $1 = --version ] && echo conda 25.1.0 || echo '{json.dumps(facts)}'\n"
    )
    conda.chmod(0o755)
    parent, path = as_a_module(mine, tmp_path / "parent"), f"{tmp_path}:{os.environ['PATH']}"
    planned = parent.pending("--sdm", "conda", config=None, PATH=path)
    assert planned == {f"paper_{rule}": n for rule, n in mine.pending(config="mine").items()}
    environment = (parent.folder / ".snakemake/palrnn/environment.yaml").read_text()
    assert "snakemake==" in environment and "requirements.txt" not in environment


def test_hundreds_of_listed_recordings_reach_the_jobs(project):
    recordings = [{"name": f"cell{n}", "files": [f"cell{n}.csv"]} for n in range(600)]
    (project.folder / "cell0.csv").write_text("x\n1\n2\n")
    config = {"grid": False, "recordings": recordings}
    (project.folder / "config/many.yaml").write_text(json.dumps(config))
    command = [sys.executable, "-m", "snakemake", "results/many/data/cell0.npz", "--cores", "1"]
    subprocess.run([*command, "--configfile", "config/many.yaml"], cwd=project.folder, check=True)
    (frozen,) = project.folder.glob(".snakemake/palrnn/*.json")
    assert frozen.stat().st_size > 2**17  # The most that Linux takes in one variable.


@pytest.mark.study
def test_a_running_study_is_locked_even_without_hooks_and_a_kill_frees_it(mine):
    script = mine.folder / "workflow/scripts/toy.py"
    usual = script.read_text()
    script.write_text("import time\nprint('working', flush=True)\ntime.sleep(600)\n")
    command = mine.command(TOY, "--no-hooks", config="mine")
    with subprocess.Popen(command, cwd=mine.folder, stdout=subprocess.PIPE, process_group=0) as run:
        try:
            assert b"working\n" in run.stdout
            refusal = mine.snakemake(TOY, "--no-hooks", config="mine", succeeds=False)
            assert "cannot be locked" in refusal
        finally:
            os.killpg(run.pid, signal.SIGKILL)
    script.write_text(usual)
    mine.snakemake(TOY, "--no-hooks", config="mine")
    assert (mine.folder / TOY).exists()


def test_the_benchmarks_have_a_workflow_of_their_own(project):
    (project.folder / "benchmarks").symlink_to(CHECKOUT / "benchmarks")
    assert "benchmark" not in project.snakemake("--list-rules")
    own = "--snakefile", "benchmarks/Snakefile"
    planned = project.pending("benchmark", "chaos_benchmark", *own, config=None)
    assert {"benchmark_score", "chaos_answers"} <= set(planned) and "train" not in planned


def test_the_workflow_asks_snakemake_only_for_its_config_files_cores_and_sources():
    rules = [CHECKOUT / "Snakefile", *CHECKOUT.glob("workflow/rules/*.smk")]
    asked = {name for file in rules for name in re.findall(r"\bworkflow\.(\w+)", file.read_text())}
    assert asked == {"configfiles", "cores", "source_path"}
    for file in CHECKOUT.glob("src/**/*.py"):
        assert not re.search(r"(from|import) snakemake", file.read_text("utf-8")), file


def test_no_floor_is_below_that_of_snakemake_or_its_slurm_plugin():
    def floors(lines):
        return {
            needed.name.lower(): Version(bound.version)
            for needed in map(Requirement, lines)
            for bound in needed.specifier
            if bound.operator == ">="
        }

    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    ours = floors(project["dependencies"])
    theirs = floors([*requires("snakemake"), *requires("snakemake-executor-plugin-slurm")])
    assert "numpy" in theirs
    assert [name for name in ours.keys() & theirs if ours[name] < theirs[name]] == []
