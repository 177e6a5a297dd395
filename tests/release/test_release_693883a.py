"""What users of the release 693883a stored, and the names that its manual showed them."""

import inspect
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import typer
from command_line import run, run_json
from release.public_calls import COMMANDS, INTERRUPTED, READING, outputs, results

import palrnn
from palrnn.cli.main import app
from palrnn.settings.data import ReadSettings
from palrnn.study.config import Study

RELEASE = Path(__file__).with_name("693883a")
NAMES = json.loads((RELEASE / "names.json").read_text())


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", READING)
def test_a_model_keeps_every_array_and_meta_key_through_a_save(name):
    palrnn.save_model(palrnn.load_model(f"{name}.npz"), "again.npz")
    stored, again = dict(np.load(f"{name}.npz")), dict(np.load("again.npz"))
    assert stored.pop("format_version") == 2 or name == "forced"
    meta = json.loads(stored.pop("meta").item())
    np.testing.assert_equal({key: again[key] for key in stored}, stored)
    assert meta.items() <= dict(palrnn.load_model("again.npz").meta).items()


def test_each_model_is_of_the_kind_that_it_stands_for():
    models = {name: palrnn.load_model(f"{name}.npz") for name in READING}
    assert {name for name, model in models.items() if not model.factors} == {
        "forced",
        "forced_inputs",
    }
    assert models["inputs"].C is not None and models["forced_inputs"].C is not None
    assert models["observation_matrix"].O.shape == (8, 2)
    assert len(models["ensemble"].members) == 2
    assert models["pulses"].meta["beat"] == pytest.approx(140, rel=0.05)


@pytest.mark.parametrize("name", READING)
def test_a_model_gives_what_it_gave(name):
    stored, given = np.load("outputs.npz"), outputs(name)
    scale = palrnn.load_model(f"{name}.npz").data_scale
    for key in ("generate", "smooth_mean"):
        np.testing.assert_allclose(given[key] / scale, stored[f"{name}.{key}"] / scale, atol=1e-3)
    # That release's bands left out the error of an evidence fit's map.
    sd, earlier = given["smooth_sd"] / scale, stored[f"{name}.smooth_sd"] / scale
    widest = 3**0.5 if palrnn.load_model(f"{name}.npz").factors else 1
    assert (earlier - 1e-3 < sd).all() and (sd < widest * earlier + 1e-3).all()
    evidence, monte_carlo_error = stored[f"{name}.evidence"]
    if name == "pulses":  # That release's filter lost these data, and did not find them again.
        assert given["evidence"][0] > evidence
        return
    assert given["evidence"][0] == pytest.approx(evidence, abs=1e-3 + 6 * monte_carlo_error)


@pytest.mark.parametrize("checkpoint", INTERRUPTED)
def test_an_interrupted_command_resumes(checkpoint):
    shutil.copytree(f"checkpoints/{checkpoint}", "out.npz.checkpoints")
    outcome = run(*INTERRUPTED[checkpoint].split(), "--out", "out.npz")
    assert outcome.status == 0 and "Resuming from the checkpoint" in outcome.stderr
    finished = palrnn.load_model("factors.npz" if checkpoint == "searched" else f"{checkpoint}.npz")
    # Another processor rounds differently.
    np.testing.assert_allclose(palrnn.load_model("out.npz").theta, finished.theta, atol=2e-3)
    assert not Path("out.npz.checkpoints").exists()


def is_missing(value, path):
    """`path` is such as `.candidates[].tau` for attributes, or `/dynamics/status` for keys."""
    try:
        for kind, name in re.findall(r"([./]|\[\])(\w*)", path):
            value = getattr(value, name) if kind == "." else value[name or 0]
    except (AttributeError, LookupError, TypeError):
        return True
    return False


def test_every_function_and_parameter_is_still_there():
    assert set(NAMES["public"]) <= set(palrnn.__all__)
    for name, parameters in NAMES["parameters"].items():
        assert set(parameters) <= set(inspect.signature(getattr(palrnn, name)).parameters), name
    assert set(NAMES["reading_options"]) <= set(ReadSettings.model_fields)
    assert set(NAMES["model_methods"]) <= set(dir(palrnn.load_model("inputs.npz")))


def test_every_attribute_of_a_result_is_still_there():
    given = results()
    lost = [
        name + path
        for name, paths in NAMES["attributes"].items()
        for path in paths
        if is_missing(given[name], path)
    ]
    assert lost == []


def test_every_command_and_flag_is_still_there():
    commands = typer.main.get_command(app).commands
    for name, flags in NAMES["flags"].items():
        offered = {flag for p in commands[name].params for flag in p.opts + p.secondary_opts}
        assert not set(flags) - offered, name


def test_every_json_key_is_still_printed():
    printed = {line: run_json(*line.split()) for line in COMMANDS}
    lost = [
        line.split()[0] + path
        for line, paths in NAMES["json_keys"].items()
        for path in paths
        if is_missing(printed[line], path)
    ]
    assert lost == []


def test_every_config_key_is_still_there():
    def has_key(settings, key):
        name, _, rest = key.partition(".")
        if name not in getattr(settings, "model_fields", ()):
            return False
        kind = settings.model_fields[name].annotation
        return not rest or any(has_key(one, rest) for one in (kind, *getattr(kind, "__args__", ())))

    assert [key for key in NAMES["config_keys"] if not has_key(Study, key)] == []
