import os
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from factories import random_factors, simulate_factors
from known_maps import lozi, spiral, tent
from scipy.spatial.distance import pdist

import palrnn
from palrnn.analysis.runs import free_values
from palrnn.api.attractors import attractors_of
from palrnn.api.backtest import backtested
from palrnn.api.equations import equations_of
from palrnn.data.pairing import Pairing
from palrnn.data.recording import Recording
from palrnn.fitting.equations.library import Wishes
from palrnn.model.model import as_model
from palrnn.report import findings as report_findings
from palrnn.report import page as report_page
from palrnn.report import plots
from palrnn.report.page import number
from palrnn.report.region_plots import spaced
from palrnn.report.warnings import warnings_of
from palrnn.settings.evidence import BacktestSettings
from palrnn.settings.report import ReportSettings
from palrnn.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")
QUICK = ReportSettings(
    dynamics={"steps": 3_000, "burn_in": 100, "starts": 2},
    evidence={"window": 40, "windows": 2},
    forecast={"history": 20, "horizon": 5, "origins": 16, "members": 40},
    curvature={"window": 20, "windows": 2, "paths": 4, "particles": 4},
)
TRUTH = replace(lozi(), meta={"tau": 2})
DATA = free_values(TRUTH, 4_000, 0, "stochastic")
TITLE = "<script>document.title = 'ran'</script> {{ 7 * 7 }}"


def pair(model, *trials, names=("x", "y"), **known):
    return Pairing(model, Recording(trials), names[: model.n_channels], **known)


def backtest_of(own):
    series = palrnn.read([own.model.to_data_units(trial) for trial in own.recording.values])
    return lambda: backtested(own.model, series, BacktestSettings(origins=16, members=40), 0)


def examine(own, *rest):
    return report_findings.examine(own, backtest_of(own), *rest, {})


def write_report(own, path, **options):
    parts = {
        "equations": lambda: equations_of(own, Wishes()),
        "attractors": lambda: attractors_of(own.model, own),
    }
    return report_page.write_report(own, backtest_of(own), path, parts=parts, **options)


def headlines(model, data):
    found = examine(pair(model, data), QUICK, 0)
    return [one.headline for one in warnings_of(found)]


def as_a_browser_has_it(path, profile):
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        "--window-size=1000,800",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags, f"--user-data-dir={profile}", "--dump-dom", path.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    model = replace(TRUTH, data_scale=[10.0, 10.0])
    names = ["<b>y</b>", r"cost $\x{$"]
    shown = write_report(pair(model, DATA, names=names, dt=0.5), path, title=TITLE, settings=QUICK)
    return path, shown


@pytest.fixture(scope="module")
def findings():
    return examine(pair(TRUTH, DATA), QUICK, 0)


def test_the_true_model_gets_a_whole_page_and_no_warning(page):
    html = page[0].read_text()
    assert page[1] == []
    assert html.count("<img") == 9
    assert all(link.startswith(("data:", "#")) for link in re.findall('(?:src|href)="(.*?)"', html))
    assert "recorded states lead to 1 attractor" in html and "next &lt;b&gt;y&lt;/b&gt; = " in html
    exponent = re.search(r"λ<sub>1</sub><td class=\"value\">([\d.]+)", html)[1]
    assert float(exponent) == pytest.approx(0.47 / 0.5, abs=0.03)


def test_evidence_is_in_the_units_of_the_data(page, findings):
    shown = re.search(r"Log evidence<td class=\"value\">([−\d.]+)", page[0].read_text())[1]
    unscaled = findings.evidence.log_evidence_per_step
    assert float(shown.replace("−", "-")) == pytest.approx(unscaled - 2 * np.log(10), abs=0.01)


def test_the_users_words_stay_text(page):
    html = page[0].read_text()
    assert "<script" not in html
    assert "&lt;b&gt;y&lt;/b&gt;" in html
    assert "{{ 7 * 7 }}" in html


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_reads_the_page(page, tmp_path):
    dom = as_a_browser_has_it(page[0], tmp_path)
    assert "<title>&lt;script&gt;" in dom
    assert (dom.count("<h2"), dom.count("</figure>")) == (8, 9)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_no_table_is_wider_than_the_page(tmp_path, monkeypatch):
    monkeypatch.setattr("palrnn.report.page._embed", lambda _: "")
    model, path = as_model(random_factors(0, gates=160, pieces=1)), tmp_path / "report.html"
    write_report(pair(model, simulate_factors(model.factors, 700, 0)), path, settings=QUICK)
    html = path.read_text()
    assert "too many gates to read" in html and "eigenvalues" in html
    measure = """<script>document.title = Math.max(...[...document.querySelectorAll(".scroll")].map(
        box => box.scrollWidth - box.clientWidth))</script>"""
    path.write_text(re.sub("<meta http-equiv.*", "", html) + measure)
    assert "<title>0</title>" in as_a_browser_has_it(path, tmp_path)


def test_collapse_and_regular_motion_are_named():
    assert headlines(lozi(0.2), DATA)[0] == "The model collapses to a fixed point."
    assert "Free runs miss places that the data visit." in headlines(lozi(0.9), DATA)


def test_a_divergence_in_the_drawn_rollout_alone_is_named(findings):
    found = replace(findings, generated=findings.generated.copy())
    found.generated[-100:] = np.nan
    assert [one.headline for one in warnings_of(found)] == ["The model sometimes diverges."]


def test_a_chaotic_model_of_another_system_is_not_passed():
    found = headlines(lozi(1.5), DATA)
    assert "Free runs miss places that the data visit." in found
    assert "Forecasts are overconfident." in found


def test_data_in_other_units_are_noticed():
    assert "The data seem to be in other units than the model's." in headlines(TRUTH, DATA + 5)


def test_a_drifting_recording_is_noticed():
    drifting = DATA + np.linspace(-2, 2, len(DATA))[:, None]
    assert "The recording drifts." in headlines(TRUTH, drifting)


def test_a_recording_of_few_cycles_is_noticed():
    slow = 0.5 * np.sin(0.05 * np.arange(1500)[:, None] + [0, 1])
    assert "Too little data to judge the spectrum." in headlines(TRUTH, slow)


def test_a_diverged_model_of_one_channel_with_trials_and_gaps_gets_a_page(tmp_path):
    trials = [free_values(tent(1.8), steps, steps, "stochastic") for steps in (50, 173, 400)]
    for trial in trials:
        trial[::3] = np.nan
    shown = write_report(pair(tent(3.0), *trials), tmp_path / "report.html", settings=QUICK)
    for expected in ("model diverges.", "Too little data.", "Many values are missing."):
        assert any(expected in warning for warning in shown)
        assert expected in (tmp_path / "report.html").read_text()


def test_a_linear_model_on_a_dozen_steps_gets_a_page(tmp_path):
    path, names = tmp_path / "report.html", ["温度", "σ"]
    shown = write_report(pair(spiral(0.9), DATA[:12], names=names), path, settings=QUICK)
    assert "温度" in path.read_text()
    assert any(warning.startswith("No long-run scores. D_stsp needs") for warning in shown)
    assert "visits 1 of the" in (tmp_path / "report.html").read_text()


def test_the_page_shows_the_scores_of_backtest(tmp_path):
    palrnn.write_report(TRUTH, DATA[:600], tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text()
    for name, skill in palrnn.backtest(TRUTH, DATA[:600]).methods.items():
        shown = number(skill.overall["error"], skill.overall["error_se"])
        assert f'<td>{name}<td class="value">{shown}' in html


def test_wrong_channels_are_refused(tmp_path):
    with pytest.raises(InputError, match="the model has 2"):
        palrnn.write_report(TRUTH, DATA[:, :1], tmp_path / "report.html")


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((0.12345,), "0.123"),
        ((-2.34567, 0.0123), "−2.346 ± 0.012"),
        ((12345.6, 321.0), "12,346 ± 321"),
        ((1.0, 0.0), "1"),
        ((np.nan, 1.0), "–"),
    ],
)
def test_numbers_show_only_meaningful_digits(arguments, text):
    assert number(*arguments) == text


def test_small_numbers_share_an_exponent_with_their_error():
    assert number(-2.96661e-4, 7.4e-8) == "(−2.96661 ± 0.00074)e−4"


def test_series_show_some_periods_of_every_channel_in_the_datas_time():
    turn = 2 * np.pi * np.arange(6_000)[:, None] / 300
    slow = pair(TRUTH, 0.5 * np.sin(turn + np.array([0, 1])), dt=0.01, time_unit="s")
    panels = plots.series(examine(slow, QUICK, 0), slow.labels).axes
    assert [axes.get_ylabel() for axes in panels[::3]] == ["x", "y"]
    assert panels[-1].get_xlabel() == "Time (s)"
    assert panels[0].lines[0].get_xdata().max() == pytest.approx(8 * 3, rel=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_the_nodes_of_the_graph_never_overlap(seed):
    crowded = np.random.default_rng(seed).normal(0, 0.1, (30, 2)).round(1)
    assert pdist(spaced(crowded, 0.235)).min() > 0.23


def test_the_smallest_network_is_added_on_request(tmp_path, monkeypatch):
    monkeypatch.setattr(report_page, "ReportSettings", lambda: QUICK)
    monkeypatch.setattr(report_page, "_embed", lambda _: "")
    palrnn.write_report(TRUTH, DATA, tmp_path / "page.html", simplify=True)
    assert "A network with 1 ReLU " in (tmp_path / "page.html").read_text("utf-8")
