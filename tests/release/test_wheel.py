"""A wheel, installed outside the checkout, lays out the workflow and runs the smoke study."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.wheel
CHECKOUT = Path(__file__).parents[2]


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def test_the_installed_wheel_runs_the_study(tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=CHECKOUT)
    (wheel,) = tmp_path.glob("*.whl")
    environment, study = tmp_path / "venv", tmp_path / "my study"
    venv.create(environment, symlinks=True)
    python = environment / "bin/python"
    pip = (sys.executable, "-m", "pip", "--python", python)
    run(*pip, "install", "--no-index", "--no-deps", wheel, cwd=tmp_path)
    # Borrow the dependencies. A folder named this way does not bring its editable installs.
    (site,) = environment.glob("lib/python*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    found = run(python, "-c", "import palrnn; print(palrnn.__file__)", cwd=tmp_path)
    assert Path(found).is_relative_to(site)
    # Templates and style files too, which the study would not miss.
    source = CHECKOUT / "src"
    files = {path.relative_to(source) for path in source.rglob("*.*") if path.suffix != ".pyc"}
    assert not {file for file in files if not (site / file).exists()}

    run(environment / "bin/palrnn", "init", study, cwd=tmp_path)
    targets = ("verdicts", "results/smoke/figures/figure_1a.pdf")
    options = ("--cores", "2", "--configfile", "config/smoke.yaml")
    run(python, "-m", "snakemake", *targets, *options, cwd=study)
    assert list(study.glob("results/smoke/figures/*.pdf"))
    assert (study / "results/smoke/tables/verdicts.csv").exists()
    assert (study / "workflow/profiles/slurm/config.yaml").exists()
