"""The system's limit on file size stands in for a full disk: a write fails part-way."""

import subprocess
import sys

import pytest

TRAINING = """
import resource, signal, sys
from pathlib import Path
import numpy as np
from palrnn.model.file import save_model
from palrnn.settings.itf import ITFSettings
from palrnn.support import checkpoint
from palrnn.paper.forcing import numba_backend
from palrnn.paper.forcing.train import Run, train_itf

folder, fault = Path(sys.argv[1]), sys.argv[2]
checkpoint.SECONDS_BETWEEN_SAVES = 0
advance, calls = numba_backend.radam, []

def fill_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

def advance_until_fault(*arguments):
    calls.append(None)
    if len(calls) == 3 and fault in ("checkpoint", "kill"):
        fill_disk()
        if fault == "kill":  # Then the failing write ends the process at once, like kill -9.
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    return advance(*arguments)

numba_backend.radam = advance_until_fault
trials = [np.sin(np.arange(300)[:, None] * [0.1, 0.3])]
settings = ITFSettings(latent=6, gated=2, updates=2000, batch=2, steps=10)
(trained,) = train_itf(trials, [Run(4, 0)], settings, checkpoints=checkpoint.Checkpoints(folder))
if fault == "model":
    fill_disk()
save_model(trained.model, folder / "model.npz")
print(trained.model.theta.tobytes().hex(), len(calls))
"""


def train(folder, fault="none"):
    command = [sys.executable, "-B", "-c", TRAINING, folder, fault]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    weights, calls = train(tmp_path_factory.mktemp("undisturbed")).stdout.split()
    assert calls == "4"
    return weights


@pytest.mark.parametrize("fault", ["checkpoint", "kill"])
def test_training_goes_on_from_the_last_whole_checkpoint(tmp_path, undisturbed, fault):
    assert train(tmp_path, fault).returncode != 0
    assert len(list(tmp_path.glob(".partial-*"))) == (fault == "kill")
    assert train(tmp_path).stdout.split() == [undisturbed, "2"]


def test_a_model_that_cannot_be_written_leaves_only_the_checkpoint(tmp_path):
    assert "model.npz: File too large" in train(tmp_path, "model").stderr
    assert [path.name[:4] for path in tmp_path.iterdir()] == ["itf-"]
