import re
import shlex
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from command_line import run_json
from factories import random_model

import palrnn
from palrnn.api import measuring
from palrnn.dynamics.rollouts import run_orbit
from palrnn.dynamics.scores import score_against_data
from palrnn.report import page
from palrnn.settings.report import ReportSettings

DOCS = Path(__file__).parents[2] / "docs"
SMALLER = {"updates": 300, "latent": 9, "gated": 1, "seeds": 1}
SHORT = {"steps": 500, "starts": 2}
QUICK_REPORT = ReportSettings(
    dynamics=SHORT, evidence={"windows": 2}, forecast={"origins": 2}, curvature={"windows": 1}
)


def blocks(name):
    return re.findall(r"```(python|sh)\n(.*?)```", (DOCS / name).read_text("utf-8"), re.DOTALL)


def shorter_rollouts(model, trials, settings, **options):
    return score_against_data(model, trials, settings.model_copy(update=SHORT), **options)


def test_the_tutorial_runs_as_written_with_smaller_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(palrnn, "fit", partial(palrnn.fit, **SMALLER))
    monkeypatch.setattr(page, "ReportSettings", lambda: QUICK_REPORT)
    monkeypatch.setattr(measuring, "score_against_data", shorter_rollouts)
    smaller = [f"--{name}={value}" for name, value in SMALLER.items()]
    variables, results = {}, {}
    for language, code in blocks("tutorial.md"):
        if language == "python":
            exec(code, variables)
            continue
        for line in code.replace("\\\n", "").splitlines():
            _, command, *arguments = shlex.split(line)
            results[command] = run_json(command, *arguments, *(smaller if command == "fit" else []))
    assert results["inspect"]["suggested_embedding"] == {"delays": 3, "lag": 2}
    assert [candidate["tau"] for candidate in results["fit"]["candidates"]] == [8, 12]
    assert "x1[t−7]" in Path("laser.html").read_text("utf-8")
    assert pd.read_csv("forecast.csv").shape == (100, 3)
    assert variables["ahead"].mean.shape == (100, 1)


def test_the_recipe_for_numpy_alone_gives_the_models_orbit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, variables = random_model(0), {}
    palrnn.save_model(model, "model.npz")
    exec(dict(blocks("file-formats.md"))["python"], variables)
    np.testing.assert_allclose(variables["x"], run_orbit(model, model.init_mean, 100).values[-1])
