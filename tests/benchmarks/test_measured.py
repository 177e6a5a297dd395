"""The measured benchmark, on made-up recordings. Its downloads go to a server of the test's own."""

import hashlib
import json
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.signal import lfilter
from typer.testing import CliRunner

from benchmarks.measured import peers, recordings, scoring
from benchmarks.measured.__main__ import app
from palrnn.data.recording import Recording

PLAN = yaml.safe_load(Path(recordings.__file__).with_name("plan.yaml").read_text("utf-8"))
WAVE = np.sin(0.3 * np.arange(400)) + np.random.default_rng(0).normal(0, 0.1, 400)
NO_INPUTS = np.empty((1, 3, 0))


def test_the_plan_names_every_recording_and_peer():
    assert PLAN["recordings"] == list(recordings.RECORDINGS) and PLAN["peers"] == list(peers.PEERS)


def test_a_file_is_downloaded_once_and_must_have_its_hash(tmp_path, monkeypatch):
    pytest.importorskip("pooch")
    from benchmarks.measured import sources

    (tmp_path / "served.csv").write_bytes(b"1\n2\n")
    right = "served.csv", hashlib.sha256(b"1\n2\n").hexdigest()
    monkeypatch.setattr(sources, "FILES", {"a/x.csv": right, "a/y.csv": ("served.csv", "0" * 64)})
    monkeypatch.setattr(sources.pooch, "os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        monkeypatch.setattr(sources, "HOST", f"http://127.0.0.1:{server.server_port}")
        Thread(target=server.serve_forever, daemon=True).start()
        file = sources.fetch("a/x.csv", None)
        assert file.read_bytes() == b"1\n2\n"
        with pytest.raises(ValueError, match="does not match"):
            sources.fetch("a/y.csv", None)
        server.shutdown()
    assert sources.fetch("a/x.csv", None) == sources.fetch("a/x.csv", file.parents[1]) == file
    file.write_bytes(b"changed")
    with pytest.raises(ValueError, match="differs"):
        sources.fetch("a/x.csv", file.parents[1])
    assert file.read_bytes() == b"changed"


def test_the_simplex_projection_is_that_of_pyedm():
    pyedm = pytest.importorskip("pyEDM")
    own = peers.Simplex(Recording([WAVE[:300, None]]), horizon=3, E=3, lag=2, knn=0)
    table, parts = pd.DataFrame({"x": WAVE}), {"lib": [1, 300], "pred": [349, 350]}
    found = pyedm.Simplex(table, "x", "x", **parts, E=3, tau=-2, Tp=3, noTime=True)
    expected = found["Predictions"].iloc[-1]
    assert own([WAVE[:350, None]], NO_INPUTS)[0, -1, 0] == pytest.approx(expected)


def test_the_echo_state_network_runs_as_in_reservoirpy():
    own = peers.EchoState(Recording([WAVE[:300, None]]), 0.4, 0.9, 0.5, 1e-2)
    node = peers.make_reservoir(np.zeros((1, 1)), 0.4, 0.9, 0.5, seed=0)
    state, expected = node.run(WAVE[:350, None])[-1], []
    for _ in range(3):
        expected.append(own.readout.step(state))
        state = node.step(expected[-1])
    np.testing.assert_allclose(own([WAVE[:350, None]], NO_INPUTS)[0], expected, atol=1e-6)


def test_a_free_run_is_scored_in_the_outputs_unit():
    inputs, noise = np.random.default_rng(1).normal(size=(2, 2000))
    rows = np.c_[lfilter([0, 5], [1, -0.5], inputs) + 0.2 * noise, inputs]
    case = recordings.apart([rows[:1200]], [rows[1200:]], 50, given=10, unit="V")
    row = scoring.score_peer("linear", case)
    assert row["rmse"] == pytest.approx(0.2, rel=0.15)
    assert row["coverage"] == pytest.approx(0.9, abs=0.06)


def test_a_failed_fit_stays_in_the_table_and_the_gallery(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recordings.in_time(WAVE, 10).save("wave.npz")
    fits = {"small": {"latent": 4, "gated": 2, "updates": 50, "steps": 20, "calibration": 0}}
    fits["wrong"] = {"latent": -1}
    lines = [["peer", "linear", "wave.npz", "linear.json"]]
    for name, options in fits.items():
        Path(name).mkdir()
        files = "wave.npz", f"{name}/wave.json", f"{name}/wave.runs.npz"
        lines.append(["fit", name, json.dumps(options), *files])
    lines.append(["gather", "linear.json", "small/wave.json", "wrong/wave.json", "table.csv"])
    lines.append(["draw", "table.csv", ".", *(f"{name}/wave.runs.npz" for name in fits), "all.png"])
    for line in lines:
        assert CliRunner().invoke(app, line, catch_exceptions=False).exit_code == 0
    table = pd.read_csv("table.csv", index_col="method")
    assert table["status"].to_dict() == {"linear": "scored", "small": "scored", "wrong": "failed"}
    assert table["error"]["linear"] == pytest.approx(0.1**2 / 0.51, rel=0.5)
    assert Path("all.png").stat().st_size
