"""How the files in this folder were made. They stand for what users have, so never run it again.

It ran in this folder, with tests/ and the source of commit 693883a on PYTHONPATH. The archive is
results/ after `snakemake --configfile config/smoke.yaml` at that commit, without rows, figures,
logs and benchmarks.
"""

import dataclasses
import inspect
import json
import os
import shutil
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import typer
from command_line import run, run_json
from release.public_calls import BY_HAND, COMMANDS, INTERRUPTED, READING, outputs, results

import palrnn
from palrnn.cli.main import app
from palrnn.settings.data import ReadSettings
from palrnn.study.config import Study
from palrnn.support.checkpoint import Checkpoint
from palrnn.systems.simulation import simulate


def recordings():
    rng = np.random.default_rng(0)
    lorenz = simulate("lorenz63", 4500, 0.0, 0.05, 0)[::3]
    u, x = np.repeat(rng.normal(size=60), 10), np.zeros((600, 2))
    for t in range(599):
        x[t + 1] = 0.9 * x[t, 0] + 0.3 * x[t, 1], 0.9 * x[t, 1] - 0.4 * np.tanh(x[t, 0]) + u[t] / 4
    phase = 0.3 * np.arange(400)
    wide = np.c_[np.cos(phase), np.sin(phase)] @ rng.normal(size=(2, 8))
    since = np.arange(4200)[:, None] / 140 - np.cumsum(rng.normal(1, 0.05, 32))
    beats = 3 * np.exp(-((since / 0.02) ** 2)) + np.exp(-(((since - 0.3) / 0.08) ** 2))
    timed = pd.DataFrame(lorenz, columns=list("xyz")).assign(time=0.03 * np.arange(len(lorenz)))
    return {
        "lorenz": timed,
        "short": timed[:30],
        "driven": pd.DataFrame(rng.normal(x, 0.03), columns=["x", "v"]).assign(u=u),
        "wide": pd.DataFrame(rng.normal(wide, 0.1), columns=list("abcdefgh")),
        "pulses": pd.DataFrame({"ecg": rng.normal(beats.sum(axis=1), 0.05)}),
    }


def models():
    quick = {"method": "evidence", "budget": 20}
    palrnn.fit("lorenz.csv", method="evidence", out="factors.npz")
    palrnn.fit("lorenz.csv", method="evidence", ensemble=3, out="ensemble.npz")
    palrnn.fit("driven.csv", **quick, inputs=["u"], out="inputs.npz")
    palrnn.fit("wide.csv", **quick, states=2, out="observation_matrix.npz")
    sizes = {"latent": 5, "gated": 2, "updates": 3000, "steps": 20, "tau": 4, "rate": 0.01}
    palrnn.fit("driven.csv", **sizes, inputs=["u"], out="forced_inputs.npz")
    run_json(*BY_HAND.split(), "--out", "forced.npz")
    assert palrnn.fit("pulses.csv", budget=1e-9, calibration=0, out="pulses.npz").method == "pulses"
    states = {
        name: palrnn.smooth(f"{name}.npz", file, **reading).states[100]
        for name, (file, reading) in READING.items()
    }
    np.savez("states.npz", **states)
    given = {f"{name}.{key}": value for name in READING for key, value in outputs(name).items()}
    np.savez_compressed("outputs.npz", **given)


def checkpoints():
    keeping = Checkpoint.keeping

    @contextmanager
    def keeping_briefly(checkpoint):
        with keeping(checkpoint) as offer:
            offers = count(1)

            def offer_then_stop(state):
                offer(state)
                if next(offers) == (1 if name == "forced" else 3):
                    raise KeyboardInterrupt

            yield offer_then_stop

    for name, line in INTERRUPTED.items():
        if name in ("guarded", "saem"):
            run_json(*line.split(), "--out", f"{name}.npz")
        in_loop = patch.object(Checkpoint, "keeping", keeping_briefly)
        after_attempts = patch("palrnn.fitting.search._conclude", side_effect=KeyboardInterrupt)
        with after_attempts if name == "searched" else in_loop:
            assert run(*line.split(), "--out", "out.npz").status
        shutil.move("out.npz.checkpoints", f"checkpoints/{name}")


def paths_in(value, path=""):
    """Such as `.candidates[].tau` for attributes, and `/dynamics/status` for keys."""
    yield path
    if dataclasses.is_dataclass(value) and not path.endswith((".model", ".origins[]")):
        for field in dataclasses.fields(value):
            yield from paths_in(getattr(value, field.name), f"{path}.{field.name}")
    elif isinstance(value, dict) and not path.endswith(("meta", "endings")):
        for key, item in value.items():
            yield from paths_in(item, f"{path}/{key}")
    elif isinstance(value, list | tuple) and value:
        yield from list(paths_in(value[0], f"{path}[]"))[1:]


def config_keys(settings, prefix=""):
    for name, field in settings.model_fields.items():
        yield prefix + name
        for kind in (field.annotation, *getattr(field.annotation, "__args__", ())):
            if hasattr(kind, "model_fields"):
                yield from config_keys(kind, f"{prefix}{name}.")


def names():
    public = {name: getattr(palrnn, name) for name in palrnn.__all__}
    functions = {name: one for name, one in public.items() if inspect.isfunction(one)}
    commands = typer.main.get_command(app).commands
    found = {
        "public": list(public),
        "parameters": {
            name: [p.name for p in inspect.signature(one).parameters.values() if p.kind < 4]
            for name, one in functions.items()
        },
        "model_methods": "theta with_theta to_model_units to_data_units at_inputs ensemble".split(),  # noqa: SIM905
        "reading_options": list(ReadSettings.model_fields),
        "flags": {
            name: [f for p in one.params for f in p.opts + p.secondary_opts if f.startswith("-")]
            for name, one in commands.items()
        },
        "config_keys": list(config_keys(Study)),
        "attributes": {name: list(paths_in(one))[1:] for name, one in results().items()},
        "json_keys": {line: list(paths_in(run_json(*line.split())))[1:] for line in COMMANDS},
    }
    return json.dumps(found, indent=0) + "\n"


if __name__ == "__main__":
    here = Path.cwd()
    for stem, frame in recordings().items():
        frame.to_csv(f"{stem}.csv", index=False, float_format="%.4g")
    models()
    checkpoints()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(shutil.copytree(here, f"{scratch}/copy"))
        (here / "names.json").write_text(names())
