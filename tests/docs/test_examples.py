"""The manual's examples, run as written but at small sizes.

A block marked `python` is run. One marked `py` is an excerpt of the source.
"""

import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from command_line import run_json
from factories import random_model
from snakemake.cli import get_argument_parser

import palrnn
from palrnn.analysis import judge
from palrnn.analysis.runs import run_orbit
from palrnn.fitting import recipes
from palrnn.paper import selection
from palrnn.report import page as report_page
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.settings.report import ReportSettings
from palrnn.study.config import Study
from palrnn.systems.simulation import simulate

CHECKOUT = Path(__file__).parents[2]
PAGES = {path.name: path.read_text("utf-8") for path in sorted(CHECKOUT.glob("docs/*.md"))}
PAGES["README.md"] = (CHECKOUT / "README.md").read_text("utf-8")
SHORT = {"steps": 500, "burn_in": 100, "starts": 2}
FILTERS = {"windows": 1, "window": 30, "particles": 4}
BY_HAND = {"updates": 200, "steps": 20, "latent": 13, "gated": 10, "seeds": 1}
SMALLER = {
    "finetune": {"steps": 2},
    "evaluate": SHORT,
    "evidence": FILTERS,
    "curvature": FILTERS | {"paths": 4, "probes": 1},
    "regions": {"steps": 500},
    "forecast": {"members": 20},
}
QUICK_REPORT = ReportSettings(
    dynamics=SHORT, evidence=FILTERS, forecast={"origins": 2}, curvature=FILTERS
)


def blocks(page, *languages):
    return re.findall(rf"```({'|'.join(languages)})\n(.*?)```", PAGES[page], re.DOTALL)


def commands(code):
    lines = re.split(r"\n| && ", code.replace("\\\n", ""))
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def calls_of(program):
    """Its arguments in any block of any page, or in code within a sentence."""
    code = [code for page in PAGES for _, code in blocks(page, "sh")]
    code += re.findall(rf" `({program} [^`]+)`", " ".join(PAGES.values()).replace("\n", " "))
    found = [words[1:] for text in code for words in commands(text) if words[0] == program]
    assert found
    return found


def smaller(function, sizes):
    return lambda *arguments, **options: function(*arguments, **options | sizes)


def smaller_fit(data, fit=palrnn.fit, **options):
    options["calibration"] = 1
    if any(options.get(name) for name in ("tau", "share", *BY_HAND)):
        return fit(data, **options | BY_HAND)
    return fit(data, **options | {"budget": 1e-9})  # One attempt, cut short.


@pytest.fixture(scope="module")
def short_runs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report_page, "ReportSettings", lambda: QUICK_REPORT)
        patch.setattr(report_page, "_embed", lambda _: "")  # tests/report draws the pictures.
        patch.setattr(selection, "affordable_runs", lambda *_: DynamicsSettings(**SHORT))
        patch.setattr(judge, "_USUAL", DynamicsSettings(steps=2000))
        patch.setattr(recipes, "_UPDATES", 100)
        patch.setattr(palrnn, "fit", smaller_fit)
        for name, sizes in SMALLER.items():
            patch.setattr(palrnn, name, smaller(getattr(palrnn, name), sizes))
        yield


@pytest.fixture(scope="module")
def given(short_runs, tmp_path_factory):
    """The files that pages take for granted."""
    folder = tmp_path_factory.mktemp("given")
    for seed, name in enumerate(["recording.csv", "held-out.csv"]):
        values = simulate("lorenz63", 1500, 0.1, 0.1, seed)
        pd.DataFrame(values, columns=list("xyz")).to_csv(folder / name, index=False)
    palrnn.fit(folder / "recording.csv", out=folder / "model.npz")
    palrnn.fit(folder / "recording.csv", tau=16, out=folder / "forced.npz")
    shutil.copytree(CHECKOUT / "results/published/models", folder / "results/published/models")
    return folder


@pytest.fixture
def follow(given, tmp_path, monkeypatch):
    """Runs a page, and returns its variables and the last result of each command."""
    monkeypatch.chdir(shutil.copytree(given, tmp_path / "reader"))
    for name in ("model.npz", "forced.npz"):  # As if they had been fitted in this folder.
        palrnn.save_model(palrnn.load_model(name), name)

    def run(page):
        variables, results = {}, {}
        for language, code in blocks(page, "python", "sh"):
            if language == "python":
                exec(code, variables)
                continue
            for program, *arguments in commands(code):
                if program == "cd":
                    monkeypatch.chdir(*arguments)
                elif program == "palrnn":
                    results[arguments[0]] = run_json(*arguments)
        return variables, results

    return run


def has_examples(page):
    code = blocks(page, "python", "sh")
    return any(language == "python" or "palrnn " in text for language, text in code)


@pytest.mark.parametrize("page", sorted({*filter(has_examples, PAGES)} - {"tutorial.md"}))
def test_the_examples_of_a_page_run(follow, page):
    assert any(follow(page))


def test_the_tutorial_gives_what_it_describes(follow, monkeypatch):
    # The first attempt at the laser diverges, and the page's own model is from teacher forcing.
    monkeypatch.setattr(palrnn, "fit", smaller(smaller_fit, {"method": "itf"}))
    variables, results = follow("tutorial.md")
    assert results["inspect"]["suggested_embedding"] == {"delays": 3, "lag": 2}
    assert pd.read_csv("forecast.csv").shape == (100, 3)
    assert variables["ahead"].mean.shape == (100, 1)


def test_the_recipe_for_numpy_alone_gives_the_models_orbit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, variables = random_model(0), {}
    palrnn.save_model(model, "model.npz")
    exec(blocks("file-formats.md", "python")[0][1], variables)
    np.testing.assert_allclose(variables["x"], run_orbit(model, model.init_mean, 100).values[-1])


def test_snakemake_lines_name_rules_and_files_that_exist():
    files = [CHECKOUT / "Snakefile", *CHECKOUT.glob("workflow/rules/*.smk")]
    files += CHECKOUT.glob("benchmarks/*/Snakefile")
    rules = {name for file in files for name in re.findall(r"rule (\w+):", file.read_text("utf-8"))}
    parser = get_argument_parser()
    for arguments in calls_of("snakemake"):
        options = parser.parse_args(arguments)
        assert {*options.targets, *(options.forcerun or [])} <= rules
        assert {pair.partition("=")[0] for pair in options.config or []} <= {*Study.model_fields}
        # A config value may name the results of an earlier command.
        for word in {*arguments} - {*(options.config or [])}:
            assert "/" not in word or (CHECKOUT / word).exists()


def test_other_commands_and_paths_exist():
    targets = re.findall(r"^([a-z-]+):", (CHECKOUT / "Makefile").read_text("utf-8"), re.MULTILINE)
    assert {arguments[0] for arguments in calls_of("make")} <= set(targets)
    for first, *others in calls_of("python"):
        assert find_spec(others[0]) if first == "-m" else (CHECKOUT / first).exists(), first
    paths = re.findall(r"`((?:src|tests|workflow|config|envs)/[\w./-]*)`", "".join(PAGES.values()))
    assert paths and [path for path in paths if not (CHECKOUT / path).exists()] == []


def test_the_configs_are_valid():
    configs = [yaml.safe_load(code) for page in PAGES for _, code in blocks(page, "yaml")]
    assert len([Study(**{"name": "example"} | config) for config in configs]) >= 2
