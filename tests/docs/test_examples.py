"""The manual's examples, run as written.

One whose output is shown runs at full size, and must print those words and find the known truth.
The others run at small sizes.
"""

import io
import re
import shlex
import shutil
from contextlib import chdir, contextmanager, redirect_stdout
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import yaml
from command_line import run
from factories import random_model
from snakemake.cli import get_argument_parser

import palrnn
from palrnn.analysis import judge
from palrnn.analysis.runs import run_orbit
from palrnn.analysis.warning import WarningKind
from palrnn.fitting import forcing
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
    "backtest": {"members": 20, "origins": 3},
}
QUICK_REPORT = ReportSettings(
    dynamics=SHORT, evidence=FILTERS, forecast={"origins": 2}, curvature=FILTERS
)
LORENZ = 0.906, 0.0, -14.57
NUMBER = re.compile(r"(?<![\w.])[-+]?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?")


def blocks(page, *languages, section=""):
    text = PAGES[page].split(f"## {section}\n")[1].split("\n## ")[0] if section else PAGES[page]
    return re.findall(rf"```({'|'.join(languages)})\n(.*?)```", text, re.DOTALL)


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


@contextmanager
def small_sizes():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selection, "affordable_runs", lambda *_: DynamicsSettings(**SHORT))
        patch.setattr(judge, "_USUAL", DynamicsSettings(steps=2000))
        patch.setattr(forcing, "_UPDATES", 100)
        patch.setattr(palrnn, "fit", smaller_fit)
        for name, sizes in SMALLER.items():
            patch.setattr(palrnn, name, smaller(getattr(palrnn, name), sizes))
        yield


@pytest.fixture(autouse=True)
def quick_report(monkeypatch):
    monkeypatch.setattr(report_page, "ReportSettings", lambda: QUICK_REPORT)
    monkeypatch.setattr(report_page, "_embed", lambda _: "")  # tests/report draws the pictures.


def printed_by(language, code, variables):
    if language == "python":
        with redirect_stdout(io.StringIO()) as stdout:
            exec(code, variables)
        plt.close("all")
        return stdout.getvalue()
    outcomes = [run(*words[1:]) for words in commands(code) if words[0] == "palrnn"]
    assert [outcome.stderr for outcome in outcomes if outcome.status] == []
    return "".join(outcome.stdout for outcome in outcomes)


def words(text):
    """Each line without its numbers, whose last digits differ between processors."""
    return [" ".join(NUMBER.sub("#", line).split()) for line in text.splitlines()]


def numbers(text, start):
    """Those on the last line that begins so."""
    line = [line for line in text.splitlines() if line.startswith(start)][-1]
    return [float(number.replace(",", "")) for number in NUMBER.findall(line)]


def follow(page, section, variables=None):
    """Runs a section, which must print what it shows. Returns its variables and its output."""
    variables, printed = {} if variables is None else variables, ""
    for language, code in blocks(page, "python", "sh", "text", section=section):
        if language == "text":
            assert [line for line in words(code) if line not in words(printed)] == [], printed
        else:
            printed += printed_by(language, code, variables)
    return variables, printed


@pytest.fixture(scope="module")
def first_fit(tmp_path_factory):
    """The folder of a reader who has run the first example, with its variables and output."""
    with chdir(folder := tmp_path_factory.mktemp("reader")):
        held_out = simulate("lorenz63", 50_000, 0.0, 0.1, 1)
        pd.DataFrame(held_out, columns=list("xyz")).to_csv("held-out.csv", index=False)
        return folder, *follow("index.md", "A first fit")


@pytest.fixture
def reader(first_fit, monkeypatch):
    monkeypatch.chdir(first_fit[0])


def test_the_first_example_finds_the_lorenz_attractor(first_fit):
    _, variables, _ = first_fit
    result, free_run, orbit = (variables[name] for name in ("result", "run", "orbit"))
    assert (result.quality, result.dynamics, result.warnings) == ("good", "chaotic", ())
    assert result.lyapunov[:2] == pytest.approx(LORENZ[:2], abs=0.05)
    np.testing.assert_allclose(free_run.std(axis=0), np.std(orbit, axis=0), rtol=0.05)


def test_the_intervals_hold_the_true_exponents(reader):
    _, printed = follow("trust.md", "Is it chaotic?")
    _, lows, highs = np.reshape(numbers(printed, "Lyapunov exponents")[1:], (3, 3)).T
    margin = (highs - lows) / 2  # Another processor's fits are another draw of a 95% interval.
    assert (lows - margin < LORENZ).all() and (highs + margin > LORENZ).all()
    assert highs[0] - lows[0] < 0.2


def test_held_out_scores_lie_near_their_floors(reader):
    _, printed = follow("trust.md", "Scores of free runs")
    d_stsp, _, floor, d_h, _, d_h_floor = numbers(printed, "Distance")
    assert d_stsp < 1.5 * floor and d_h < d_h_floor + 0.05
    _, error, linear_error = numbers(printed, "Squared error")
    assert error < 0.1 * linear_error


def test_the_fixed_points_are_those_of_the_lorenz_system(reader):
    command, (_, shown) = blocks("running.md", "sh", "text", section="Regions and fixed points")
    printed = printed_by(*command, {})
    # The points' order and the foci's stability may differ between processors.
    assert words(printed)[1::4] == words(shown)[1::4]
    places = sorted(numbers(printed, f"  F{number}")[:3] for number in (1, 2, 3))
    np.testing.assert_allclose(places[::2], [[-8.49, -8.49, 27], [8.49, 8.49, 27]], atol=0.5)
    assert np.abs(places[1]).max() < 4  # The orbit seldom comes near the origin.


def test_the_rossler_system_is_explained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables, printed = follow("explaining.md", "From a recording to its equations")
    assert numbers(printed, "  dz/dt") == pytest.approx([0.2, 5.7, 1], rel=0.02)
    (command, _) = blocks(
        "explaining.md", "sh", "text", section="Attractors, fixed points and cycles"
    )
    assert numbers(printed_by(*command, {}), "  C1")[0] == pytest.approx(5.881, rel=0.005)
    follow("explaining.md", "Conditions", variables)
    low, high = variables["result"].conditions[1].difference_interval
    assert 0.02 < low < 0.08 and 0.06 < high < 0.15


@pytest.mark.slow
def test_the_rossler_system_needs_few_relus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow("explaining.md", "From a recording to its equations")
    monkeypatch.setattr(palrnn, "simplify", smaller(palrnn.simplify, {"gates": 3}))
    _, printed = follow("explaining.md", "The smallest network")
    d_stsp, _, exponent, _ = numbers(printed, "  3 ")[1:]
    assert d_stsp < 0.8 and exponent == pytest.approx(0.071, rel=0.25)


def test_the_shortest_cycle_of_the_lorenz_system(reader):
    shortest = palrnn.attractors("model.npz").cycles[0]
    assert shortest.period == pytest.approx(1.5587, rel=0.005)
    assert shortest.multipliers[0] == pytest.approx(4.713, rel=0.15)


def test_many_channels_show_three_states(reader):
    variables, printed = follow("fitting.md", "Many channels")
    assert printed == blocks("fitting.md", "text", section="Many channels")[0][1]
    assert variables["result"].lyapunov[0] / 0.01 == pytest.approx(LORENZ[0], abs=0.05)


@pytest.mark.slow
def test_the_lasers_model_is_chaotic_and_beats_a_linear_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _, printed = follow("tutorial.md", "A chaotic laser")
    assert 0.005 < numbers(printed, "Lyapunov exponents")[0] < 0.04
    assert numbers(printed, "  model")[0] < 0.25 * numbers(printed, "  linear")[0]


def test_models_with_inputs_answer_as_their_systems_do(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables, _ = follow("tutorial.md", "A driven oscillator", {"np": np})
    truth = variables["oscillator"](variables["bursts"])
    assert np.sqrt(np.mean((variables["response"][:, 0] - truth) ** 2)) < 0.05 * truth.std()

    follow("tutorial.md", "A bifurcation diagram from five recordings", variables)
    family = variables["family"]
    assert family.conditions[-1].lyapunov[0] == pytest.approx(0.495, abs=0.05)
    cycle = np.sort(palrnn.generate(family.model, 2, inputs=3.3)[:, 0])
    np.testing.assert_allclose(cycle, np.sort(variables["logistic"](3.3, 999)[-2:]), atol=0.02)


def test_the_examples_of_heartbeats_and_baselines_draw_each_recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with small_sizes():
        given = {"np": np, "plt": plt, "palrnn": palrnn}
        variables, _ = follow("tutorial.md", "Heartbeats and sunspots", given)
    assert [fit.model.n_channels for fit in variables["fits"]] == [1, 1, 1]
    assert Path("real-recordings.png").read_bytes().startswith(b"\x89PNG")

    counts = np.random.default_rng(0).poisson(100 * np.exp(np.sin(np.arange(300) / 6)))
    pd.DataFrame({"count": counts, "set": 1}).to_csv("blowflies.csv", sep=";")
    with small_sizes():
        _, printed = follow("tutorial.md", "Baselines and counts", variables | {"pd": pd})
    assert printed.startswith("ECG in mV: a drifting baseline") and Path("sensors.png").exists()


def unshown(page):
    """The examples whose output the page does not show."""
    found = [*blocks(page, "python", "sh", "text"), ("", "")]
    return [
        (language, code)
        for (language, code), (following, _) in pairwise(found)
        if following != "text" and (language == "python" or re.search("^palrnn ", code, re.M))
    ]


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    """The files that pages take for granted."""
    folder = tmp_path_factory.mktemp("given")
    for seed, name in enumerate(["recording.csv", "held-out.csv"]):
        values = simulate("lorenz63", 1500, 0.1, 0.1, seed)
        pd.DataFrame(values, columns=list("xyz")).to_csv(folder / name, index=False)
    with small_sizes():
        palrnn.fit(folder / "recording.csv", out=folder / "model.npz")
        palrnn.fit(folder / "recording.csv", tau=16, out=folder / "forced.npz")
    shutil.copytree(CHECKOUT / "results/published/models", folder / "results/published/models")
    return folder


@pytest.mark.parametrize(
    "page", sorted({*filter(unshown, PAGES)} - {"tutorial.md", "explaining.md"})
)
def test_the_other_examples_run_and_write_their_files(given, tmp_path, monkeypatch, page):
    monkeypatch.chdir(shutil.copytree(given, tmp_path / "reader"))
    for name in ("model.npz", "forced.npz"):  # As if they had been fitted in this folder.
        palrnn.save_model(palrnn.load_model(name), name)
    variables = {}
    with small_sizes():
        for language, code in unshown(page):
            assert printed_by(language, code, variables) or language == "python"
            assert all(Path(name).stat().st_size for name in re.findall(r"--out (\S+)", code))


def test_the_table_of_warnings_has_every_kind():
    rows = re.findall(r"^\| (`.*?`) \|", PAGES["trust.md"].split("## Warnings")[1], re.M)
    assert set(re.findall(r"\w+", " ".join(rows))) - {"kind"} == set(WarningKind)


def test_the_recipe_for_numpy_alone_gives_the_models_orbit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, variables = random_model(0), {}
    palrnn.save_model(model, "model.npz")
    exec(blocks("file-formats.md", "python")[0][1], variables)
    np.testing.assert_allclose(variables["x"], run_orbit(model, model.init_mean, 100).values[-1])


def test_snakemake_lines_name_rules_and_files_that_exist():
    files = [CHECKOUT / "Snakefile", *CHECKOUT.glob("workflow/rules/*.smk")]
    files += CHECKOUT.glob("benchmarks/Snakefile")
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
    modules = re.findall(r"`([a-z]+/[\w/]*(?:\.py)?)`", PAGES["architecture.md"])
    homes = CHECKOUT, CHECKOUT / "src/palrnn"
    assert [path for path in modules if not any((home / path).exists() for home in homes)] == []


def test_the_configs_are_valid():
    configs = [yaml.safe_load(code) for page in PAGES for _, code in blocks(page, "yaml")]
    assert len([Study(**{"name": "example"} | config) for config in configs]) >= 2
