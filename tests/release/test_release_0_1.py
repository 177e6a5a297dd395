"""What users of release 0.1.0 (c0a8b4f) stored. That release made every file in v0_1."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from command_line import run

import palrnn
from palrnn.study.config import Study

RELEASE = Path(__file__).with_name("v0_1")
FIT = "fit recording.csv --latent 5 --gated 2 --updates 1500 --steps 20 --tau 4"
FINETUNE = "finetune fitted.npz recording.csv"


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_every_config_key_is_still_read():
    def within(given, read):
        if isinstance(given, dict):
            return all(within(value, read[key]) for key, value in given.items())
        if isinstance(given, list):
            return all(within(*pair) for pair in zip(given, read, strict=True))
        return given == read

    config = yaml.safe_load(Path("every_key.yaml").read_text())
    assert within(config, Study(**config).model_dump(mode="json"))


@pytest.mark.parametrize("name", ["fitted", "embedded", "guarded", "saem"])
def test_a_model_file_opens_whole_and_is_written_back_the_same(name):
    model = palrnn.load_model(f"{name}.npz")
    palrnn.save_model(model, "again.npz")
    np.testing.assert_equal(dict(np.load("again.npz")), dict(np.load(f"{name}.npz")))
    assert 40 < palrnn.forecast(model, "recording.csv", horizon=1).mean[0, 0] < 60


@pytest.mark.parametrize(
    ("checkpoint", "line", "finished"),
    [
        ("training", FIT, "fitted"),
        ("trained", FIT, "fitted"),
        ("guarded", f"{FINETUNE} --steps 20", "guarded"),
        ("saem", f"{FINETUNE} --method saem-full --steps 6", "saem"),
    ],
)
def test_an_interrupted_command_resumes(checkpoint, line, finished):
    shutil.copytree(f"checkpoints/{checkpoint}", "out.npz.checkpoints")
    outcome = run(*line.split(), "--out", "out.npz")
    assert outcome.status == 0 and "Resuming from the checkpoint" in outcome.stderr
    # Another processor rounds differently.
    np.testing.assert_allclose(np.load("out.npz")["W"], np.load(f"{finished}.npz")["W"], atol=2e-3)
    assert not Path("out.npz.checkpoints").exists()
