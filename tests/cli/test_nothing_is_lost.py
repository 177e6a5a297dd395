import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from command_line import run, run_json
from factories import random_model, simulate

import palrnn
from palrnn.api import checkpoints
from palrnn.paper.forcing import numba_backend

FIT = ["fit", "t2.csv", "--latent", 4, "--gated", 2, "--updates", 50, "--steps", 20]
WRITERS = {
    "series": ["generate", "model.npz", "--steps", 9],
    "forecast": ["forecast", "model.npz", "t2.csv", "--horizon", 3, "--members", 9],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    palrnn.save_model(random_model(0), "model.npz")
    for seed in (1, 2):
        np.savetxt(f"t{seed}.csv", simulate(random_model(0), 300, seed), delimiter=",")


@pytest.mark.parametrize(
    "line",
    [
        "fit --out t1.csv t2.csv",
        "finetune model.npz --out t1.csv t2.csv",
        "forecast model.npz --out t1.csv t2.csv",
        "report model.npz --out t1.csv t2.csv",
        "export model.npz --out t1.csv",
        "generate model.npz --steps 5 --out other.npz",
    ],
)
def test_a_file_of_another_kind_is_not_replaced(line):
    palrnn.save_model(random_model(1), "other.npz")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = run(*line.split())
    assert outcome.status == 2 and "--force" in outcome.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".npy", ".npz"])
@pytest.mark.parametrize(("first", "second"), [("series", "forecast"), ("forecast", "series")])
def test_a_command_replaces_its_own_kind_and_another_by_force(first, second, suffix):
    for _ in range(2):
        run_json(*WRITERS[first], "--out", f"out{suffix}")
    assert run(*WRITERS[second], "--out", f"out{suffix}").status == 2
    run_json(*WRITERS[second], "--out", f"out{suffix}", "--force")


@pytest.mark.parametrize("suffix", [".csv", ".txt", ".npy", ".npz"])
def test_a_recording_that_is_just_like_a_run_is_not_replaced(suffix):
    run_json(*WRITERS["series"], "--out", f"run{suffix}")
    recording = Path(shutil.copy(f"run{suffix}", f"trial{suffix}"))
    outcome = run(*WRITERS["series"], "--seed", 1, "--out", recording)
    assert outcome.status == 2 and "--force" in outcome.stderr
    assert recording.read_bytes() == Path(f"run{suffix}").read_bytes()


def test_an_output_that_was_edited_is_the_users():
    run_json(*WRITERS["series"], "--out", "run.csv")
    edited = Path("run.csv").read_text().replace("x1", "y1")
    Path("run.csv").write_text(edited)
    assert run(*WRITERS["series"], "--out", "run.csv").status == 2
    assert Path("run.csv").read_text() == edited


@pytest.mark.parametrize(
    ("line", "content"),
    [
        ("lyapunov t1.csv --out mine.png", b"\x89PNG\r\n\x1a\n"),
        ("report model.npz t1.csv --out mine.html", b"<!DOCTYPE html>\n<p>Notes"),
        ("export model.npz --out mine.pt", ["data.pkl", "byteorder"]),
        ("fit t1.csv --out mine.npz", ["format_version.npy", "W.npy"]),
    ],
)
def test_a_users_own_file_of_the_same_format_is_not_replaced(line, content):
    mine = Path(line.split()[-1])
    if isinstance(content, bytes):
        mine.write_bytes(content)
    else:
        with zipfile.ZipFile(mine, "w") as archive:
            for name in content:
                archive.writestr(name, "mine")
    before = mine.read_bytes()
    outcome = run(*line.split())
    assert outcome.status == 2 and "--force" in outcome.stderr and mine.read_bytes() == before


def test_a_figure_replaces_its_figure():
    np.save("short.npy", np.arange(5.0) % 2)
    for _ in range(2):
        run_json("lyapunov", "short.npy", "--out", "figure.png")


def test_without_a_cache_folder_a_file_is_written_and_then_kept(monkeypatch):
    run_json(*WRITERS["series"], "--out", "first.csv")
    monkeypatch.setenv("PALRNN_CACHE_DIR", "t1.csv")
    run_json(*WRITERS["series"], "--out", "run.csv")
    assert run(*WRITERS["series"], "--out", "run.csv").status == 2


def test_a_state_dict_replaces_a_state_dict():
    for _ in range(2):
        run_json("export", "model.npz", "--out", "weights.pt")


def test_the_name_of_a_new_folder_is_refused():
    outcome = run(*FIT, "--out", "new/")
    assert outcome.status == 2 and "is a folder" in outcome.stderr and not Path("new").exists()


def test_a_link_stays_and_its_target_is_written():
    Path("link.npz").symlink_to("model.npz")
    run_json(*FIT, "--out", "link.npz")
    assert Path("link.npz").is_symlink() and palrnn.load_model("model.npz").meta["tau"] == 16


def test_when_the_last_write_fails_the_training_is_kept(monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    def save_model(model, path):
        with monkeypatch.context() as patch:
            patch.setattr(np, "savez", full_disk)
            palrnn.save_model(model, path)

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "save_model", save_model)
        outcome = run(*FIT, "--out", "new.npz")
    assert outcome.status == 1 and "cannot write new.npz: No space" in outcome.stderr
    monkeypatch.setattr(numba_backend, "radam", pytest.fail)
    run_json(*FIT, "--out", "new.npz")
    assert not Path("new.npz.checkpoints").exists()


def test_a_checkpoint_that_does_not_fit_stays_and_a_line_says_so():
    Path("new.npz.checkpoints").mkdir()
    np.savez("new.npz.checkpoints/itf-0123.npz", weights=1)
    assert "kept but unused" in run(*FIT, "--out", "new.npz").stderr
    assert Path("new.npz.checkpoints/itf-0123.npz").exists()
