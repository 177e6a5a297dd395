import io
import json
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from command_line import run, run_json
from factories import random_model, simulate
from known_maps import lozi, spiral

import palrnn
from palrnn.cli.main import main

SMALL = ("--latent", 4, "--gated", 2, "--updates", 200, "--steps", 20)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    values = simulate(random_model(0), 1000, seed=0) * [10, 0.1] + [500, -3]
    frame = pd.DataFrame(values, pd.Index(np.arange(1000) / 2, name="time"), ["big", "small"])
    frame.to_csv(folder / "data.csv")
    frame[["small", "big"]].to_csv(folder / "swapped.csv")
    np.save(folder / "data.npy", values)
    np.save(folder / "one.npy", values[:, 0])
    np.save(folder / "wide.npy", values.T)
    result = run_json("fit", folder / "data.csv", "--out", folder / "model.npz", *SMALL)
    assert result["status"] == "trained" and 0 < result["loss"] < 2
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_fit_records_what_later_commands_need(folder):
    meta = json.loads(np.load("model.npz")["meta"].item())
    assert (meta["tau"], meta["seed"], meta["dt"]) == (16, 0, 0.5)
    assert meta["channels"] == ["big", "small"] and "numpy" in meta["versions"]
    assert not list(folder.glob("*.checkpoints"))


def test_channels_are_matched_by_name():
    results = [
        run_json("evidence", "model.npz", *data, "--particles", 8, "--repeats", 2)
        for data in (["data.csv"], ["swapped.csv"], ["data.npy"], ["wide.npy", "--transpose"])
    ]
    # Compiled sums may be reordered, so the last digits can differ.
    flat = [pd.json_normalize(result) for result in results]
    for other in flat[1:]:
        pd.testing.assert_frame_equal(other, flat[0], rtol=1e-9, atol=0)
    assert results[0]["windows"] == 5


def test_a_forecast_is_printed_with_a_column_for_each_channel():
    lines = run("forecast", "model.npz", "data.csv", "--horizon", 3).stdout.splitlines()
    header, *rows = (line.split() for line in lines[-4:])
    bands = [f"{name}_{band}" for name in ("big", "small") for band in ("mean", "lower", "upper")]
    assert header == ["time", *bands]
    expected = palrnn.forecast("model.npz", "data.csv", horizon=3).to_frame()[bands].reset_index()
    np.testing.assert_allclose(np.array(rows, float), expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("line", "columns"),
    [
        ("forecast model.npz data.csv --horizon 300 --members 9", 7),
        ("smooth model.npz data.csv", 5),
        ("generate model.npz --steps 300", 3),
    ],
)
def test_a_series_is_printed_as_a_table_unless_it_is_written(line, columns):
    def rows(*options):
        lines = run(*line.split(), *options).stdout.splitlines()
        return [cells for text in lines if (cells := text.split())[0][0].isdigit()]

    assert np.shape(rows()) == (10, columns)
    assert np.shape(rows("--verbose")) == (1000 if "smooth" in line else 300, columns)
    written = run(*line.split(), "--out", "printed.csv", "--force").stdout.splitlines()
    assert len(written) <= 4 and written[-1].endswith("to printed.csv.")
    printed = run_json(*line.split())
    assert np.shape(printed.get("mean") or printed["data"]) == (len(rows("--verbose")), 2)


def test_fit_leads_with_its_answer_and_keeps_the_details_for_verbose():
    line = "fit", "data.csv", "--out", "again.npz", *SMALL, "--calibration", 0
    brief, whole = run(*line).stdout.splitlines(), run(*line, "--verbose").stdout.splitlines()
    topics = ["Quality", "Dynamics", "Lyapunov exponents per unit time", "Why"]
    assert [text.split(":")[0] for text in brief[:4]] == topics and len(brief) <= 7
    assert whole[:4] == brief[:4] and "latent" in "".join(whole) and "latent" not in "".join(brief)


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_each_warning_is_printed_once_and_after_the_answer(options, monkeypatch):
    line = ["evaluate", "model.npz", "data.csv", "--steps", "1000"]
    warnings = run_json(*line)["warnings"]
    outcome = run(*line, *options)
    assert warnings and [outcome.stderr.count(text) for text in warnings] == [1] * len(warnings)
    assert "warning:" not in outcome.stdout
    monkeypatch.setattr(sys, "stdout", both := io.StringIO())
    monkeypatch.setattr(sys, "stderr", both)
    with pytest.raises(SystemExit):
        main([*line, *options])
    assert both.getvalue().splitlines()[-len(warnings) :] == [f"warning: {w}" for w in warnings]


@pytest.mark.parametrize(
    "command",
    [
        *(f"{name} model.npz" for name in ("evidence", "curvature", "evaluate", "forecast")),
        "backtest model.npz",
        "smooth model.npz -o refused.csv",
        "report model.npz -o refused.html",
        "finetune model.npz -o refused.npz",
        "generate model.npz --steps 5 -o refused.csv --after",
    ],
)
def test_another_time_step_is_refused(folder, command):
    pd.read_csv("data.csv").iloc[::4].to_csv("coarse.csv", index=False)
    outcome = run(*command.split(), "coarse.csv")
    assert outcome.status == 2 and not list(folder.glob("refused*"))
    assert "dt = 2, but the model was trained at dt = 0.5" in outcome.stderr
    assert "--dt 0.5" in outcome.stderr


def test_a_hand_written_model_gives_the_exact_values():
    """The expected values are sums over all 4,096 gate paths."""
    np.savez(
        "tiny.npz",
        format_version=1,
        A=[0.5, 0.68, 0.36],
        W=[[-0.46, 0.32, 0.16], [-0.19, 0.2, 0.13], [0.1, 0.01, 0.19]],
        h=[-0.07, -0.02, -0.05],
        B=[[0.3, 0.02, -0.15]],
        n_gated=2,
        Q=[0.028, 0.03, 0.05],
        R=[0.044],
        gate_noise=0.3,
        init_mean=[0.26, 0.2, -0.54],
        init_cov=0.1 + 0.4 * np.eye(3),
        data_mean=[0],
        data_scale=[1],
    )
    np.save("tiny.npy", [0.999, 1.231, 0.187, -0.026, -0.137, 0.081, -0.261])
    found = run_json("evidence", "tiny.npz", "tiny.npy", "--window", 7)
    assert abs(found["log_evidence_per_step"] + 0.9053409569) < 4 * found["standard_error"] < 0.004
    assert found["window_standard_error"] is None
    found = run_json("curvature", "tiny.npz", "tiny.npy", "--window", 7, "--tau", 2)
    exact = {
        "trace_path": 43.95292,
        "trace_observed": 21.704,
        "mir": 0.5062,
        "gate_entropy": 0.7732,
    }
    for key, value in exact.items():
        assert abs(found[key] - value) < 4 * found["standard_errors"][key] < 0.2 * value
    itf = {"process": 42.69580588, "observation": 27.17005829, "residual": 4.204534728}
    assert found["trace_itf"] == pytest.approx(itf) and set(found["gap"]) == set(itf)


def test_exponents_follow_the_time_step():
    stored = run_json("evaluate", "model.npz", "data.npy", "--steps", 1000)
    palrnn.save_model(palrnn.load_model("model.npz").with_meta(dt=None), "untimed.npz")
    given = run_json("evaluate", "untimed.npz", "data.npy", "--steps", 1000, "--dt", 0.05)
    np.testing.assert_allclose(given["lyapunov"], np.multiply(stored["lyapunov"], 10))
    assert {"d_stsp", "d_stsp_floor", "d_h", "status"} <= set(given)


def test_generate_writes_the_datas_units_in_any_format():
    for name in ("run.npy", "run.csv", "run.npz"):
        run_json("generate", "model.npz", "--steps", 2000, "--stochastic", "--out", name)
        np.testing.assert_array_equal(palrnn.read(name).trials[0], np.load("run.npy"))
    data, generated = np.load("data.npy"), np.load("run.npy")
    assert np.all(np.abs(generated.mean(axis=0) - data.mean(axis=0)) < data.std(axis=0))
    np.testing.assert_allclose(generated.std(axis=0), data.std(axis=0), rtol=0.5)


def test_forecast_writes_what_it_prints():
    printed = run_json("forecast", "model.npz", "data.csv", "--horizon", 5, "--out", "next.csv")
    written = pd.read_csv("next.csv")
    for band in ("mean", "lower", "upper"):
        np.testing.assert_allclose(written[[f"big_{band}", f"small_{band}"]], printed[band])


def test_a_stored_embedding_is_applied_by_later_commands():
    fitted = run_json("fit", "one.npy", "-o", "delay.npz", *SMALL, "--delays", 2, "--lag", 3)
    assert fitted["channels"] == ["x1", "x1[t−3]"]
    assert run_json("evidence", "delay.npz", "one.npy", "--particles", 4)["windows"] == 997 // 200
    assert np.shape(run_json("forecast", "delay.npz", "one.npy", "--horizon", 4)["mean"]) == (4, 1)
    run_json("generate", "delay.npz", "--steps", 9, "--out", "delay.npy")
    assert np.load("delay.npy").shape == (9, 1)


@pytest.mark.parametrize("method", ["guarded", "saem-full", "saem-calib", "calibrate"])
def test_finetune(method):
    chosen = () if method == "guarded" else ("--method", method)
    result = run_json("finetune", "model.npz", "data.csv", "-o", "tuned.npz", "--steps", 4, *chosen)
    before, after = palrnn.load_model("model.npz"), palrnn.load_model("tuned.npz")
    assert result["method"] == after.meta["finetuning"]["method"] == method
    assert after.meta["channels"] == before.meta["channels"]
    np.testing.assert_array_equal(after.data_scale, before.data_scale)
    if method != "guarded":
        assert np.array_equal(after.W, before.W) == (method != "saem-full")
    for side in ("before", "after"):
        assert np.isfinite([result[side][key] for key in ("log_evidence_per_step", "d_h")]).all()


def test_export_and_import():
    run_json("export", "model.npz", "--out", "lab.pt")
    run_json("import", "lab.pt", "--gated", 2, "-o", "bare.npz")
    assert "placeholder" in run("evidence", "bare.npz", "data.npy", "--particles", 2).stderr
    run_json(
        "import", "lab.pt", "--gated", 2, "-o", "back.npz", "--data", "data.csv", "--standardize"
    )
    first, back = (
        run_json("evidence", name, "data.csv", "--particles", 16)["log_evidence_per_step"]
        for name in ("model.npz", "back.npz")
    )
    assert back == pytest.approx(first, abs=0.02)


def test_regions_of_the_lozi_map():
    model = lozi()
    palrnn.save_model(model, "lozi.npz")
    found = run_json("regions", "lozi.npz", "--steps", 2000)
    assert sum(region["share"] for region in found["regions"]) == pytest.approx(1)
    assert len(found["fixed_points"]) == 2
    for point in found["fixed_points"]:
        gates = np.array([int(gate) for gate in point["gates"]])
        np.testing.assert_allclose(model.jacobian(gates) @ point["state"] + model.h, point["state"])
        assert point["kind"] in run("regions", "lozi.npz", "--steps", 2000).stdout


def test_complex_eigenvalues_are_shown_as_complex_numbers():
    model = spiral(0.9)
    palrnn.save_model(model, "spiral.npz")
    (point,) = run_json("regions", "spiral.npz", "--steps", 200)["fixed_points"]
    found = [complex(*pair) for pair in point["eigenvalues"]]
    exact = np.linalg.eigvals(model.jacobian(np.ones(model.n_gated)))
    np.testing.assert_allclose(np.sort(found), np.sort(exact))
    text = run("regions", "spiral.npz", "--steps", 200).stdout
    printed = [complex(word.replace("i", "j")) for word in re.findall(r"[\d.]+[+-][\d.]+i", text)]
    np.testing.assert_allclose(np.sort(printed), np.sort(exact), atol=1e-3)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
@pytest.mark.parametrize(
    ("line", "status"), [("fit --help", 0), ("inspect greek.csv", 0), ("inspect λ.csv", 2)]
)
def test_output_survives_a_narrow_encoding(encoding, line, status, monkeypatch):
    pd.read_csv("data.csv").rename(columns={"big": "λ₁"}).to_csv("greek.csv", index=False)
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    monkeypatch.setattr(sys, "stdout", stream)
    monkeypatch.setattr(sys, "stderr", stream)
    with pytest.raises(SystemExit) as stop:
        main(line.split())
    stream.seek(0)
    assert stop.value.code == status
    assert ("--latent" if "help" in line else "\\u03bb") in stream.read()


def test_init_keeps_every_edited_version(folder):
    run_json("init", "edited")
    for text in ("first", "second"):
        (folder / "edited/Snakefile").write_text(text)
        assert run("init", "edited").status == 2
        run_json("init", "edited", "--upgrade")
    kept = sorted(path.read_text() for path in folder.glob("edited/Snakefile.old*"))
    assert kept == ["first", "second"]


def test_init(folder):
    run_json("init", "study")
    assert (folder / "study" / "Snakefile").is_file()


def test_a_fit_that_diverges_says_so_and_writes_nothing(folder):
    outcome = run("fit", "data.npy", "-o", "lost.npz", *SMALL, "--rate", 1e12, "--json")
    assert (outcome.status, json.loads(outcome.stdout)["status"]) == (1, "diverged")
    assert not list(folder.glob("lost*"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv -o m.npz", "absent.csv: No such file"),
        ("fit wide.npy -o m.npz", "--transpose"),
        ("fit data.npy -o data.csv/m.npz", "cannot write"),
        ("fit data.npy -o .", "is a folder"),
        ("fit data.npy -o data.npy", "overwrite the data"),
        ("export model.npz -o model.npz", "overwrite the model"),
        ("generate model.npz --steps 5 -o ./model.npz", "overwrite the model"),
        ("import weights.pt --gated 1 -o weights.pt", "overwrite the state dict"),
        ("fit data.npy -o m.npz --latent 100000", "the limit is 512"),
        ("fit data.npy -o m.npz --latent 4 --gated 5", "cannot exceed"),
        ("fit data.npy -o m.npz --tau 0", "tau cannot be 0"),
        ("fit data.npy -o m.npz --tau 4,x", "whole numbers"),
        ("fit data.npy -o m.npz --delays 3 --lag 900", "too short"),
        ("fit data.npy -o m.npz --device tpu", "auto, cpu or cuda"),
        ("evidence model.npz one.npy", "has 1 channels, but the model has 2"),
        ("evidence data.npy model.npz", "The model comes first"),
        ("evidence data.csv data.csv", "not an .npz file"),
        ("evidence model.npz data.npy --particles 1000000000", "the limit is 100,000"),
        ("curvature model.npz data.npy --paths 0", "paths cannot be 0"),
        ("curvature model.npz data.npy --paths 100000", "the limit is"),
        ("evaluate model.npz data.npy --steps 10000000 --starts 1000", "the limit is"),
        ("evaluate model.npz data.npy --dt nan", "dt cannot be nan"),
        ("finetune model.npz data.npy -o m.npz --method best", "guarded, saem-full"),
        ("generate model.npz --steps 1000000000000 -o g.npy", "the limit is"),
        ("generate model.npz --steps 5 -o g.xlsx", "must end in"),
        ("forecast model.npz data.npy --horizon 100000000", "the limit is"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(line, message):
    outcome = run(*line.split(), "--json")
    assert (outcome.status, outcome.stdout) == (2, "")
    assert message in outcome.stderr.splitlines()[-1] and outcome.stderr.count("error:") == 1


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "palrnn", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "--latent" in done.stdout and "typer" in imported
    assert not imported & {"numpy", "numba", "pandas", "scipy", "torch", "matplotlib"}


def test_ctrl_c_keeps_a_checkpoint_and_the_same_command_resumes(folder):
    line = ["fit", "data.npy", "--latent", "4", "--steps", "40", "--updates", "15000", "--out"]
    # The only change is that checkpoints come sooner, so that the test can see training start.
    script = (
        "import signal, palrnn.support.checkpoint as c; c.SECONDS_BETWEEN_SAVES = 0;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from palrnn.cli.main import main; main()"
    )
    command = [sys.executable, "-c", script, *line, "resumed.npz"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not list(folder.glob("resumed.npz.checkpoints/itf-*")):
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
    assert process.returncode == 130 and "same command resumes" in said and "Traceback" not in said
    assert "Resuming" in run(*line, "resumed.npz").stderr
    run_json(*line, "undisturbed.npz")
    np.testing.assert_equal(dict(np.load("resumed.npz")), dict(np.load("undisturbed.npz")))
    assert not (folder / "resumed.npz.checkpoints").exists()
