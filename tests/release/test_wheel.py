"""Installed outside the checkout, palrnn fits a recording and runs the smoke study."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import numpy as np
import pytest

from palrnn.systems.simulation import simulate

pytestmark = pytest.mark.wheel
CHECKOUT = Path(__file__).parents[2]


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(_):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("this copy is no git repository")
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source_of", [wheel, git_url])
def test_the_installed_package_fits_a_recording_and_runs_the_study(tmp_path, source_of):
    environment, study = tmp_path / "venv", tmp_path / "my study"
    venv.create(environment, symlinks=True)
    python = environment / "bin/python"
    pip = (sys.executable, "-m", "pip", "--python", python)
    # Borrow the dependencies. A folder named this way does not bring its editable installs.
    (site,) = environment.glob("lib/python*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    flags = "--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"
    run(*pip, "install", *flags, source_of(tmp_path), cwd=tmp_path)
    found = run(python, "-c", "import palrnn; print(palrnn.__file__)", cwd=tmp_path)
    assert Path(found).is_relative_to(site)
    # Templates and style files too, which the study would not miss.
    source = CHECKOUT / "src"
    files = {path.relative_to(source) for path in source.rglob("*.*") if path.suffix != ".pyc"}
    assert source_of is git_url or not {file for file in files if not (site / file).exists()}

    np.save(tmp_path / "recording.npy", simulate("lorenz63", 4000, 0.0, 0.1, 0))
    fit = "fit", "recording.npy", "--out", "model.npz", "--json"
    assert json.loads(run(environment / "bin/palrnn", *fit, cwd=tmp_path))["quality"] == "good"

    run(environment / "bin/palrnn", "init", study, cwd=tmp_path)
    targets = ("verdicts", "results/smoke/figures/figure_1a.pdf")
    options = ("--cores", "2", "--configfile", "config/smoke.yaml", "--config", "seeds=[0]")
    if source_of is git_url:  # The same files as in the wheel, so planning the study is enough.
        assert "verdicts" in run(python, "-m", "snakemake", "--dry-run", *options, cwd=study)
        return
    run(python, "-m", "snakemake", *targets, *options, cwd=study)
    assert list(study.glob("results/smoke/figures/*.pdf"))
    assert (study / "results/smoke/tables/verdicts.csv").exists()
    assert (study / "workflow/profiles/slurm/config.yaml").exists()
