"""The attractor benchmark's own numerics and criteria, without dysts or pysindy."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.attractors import cases, page, reservoir, scoring, tables, truth, tuning
from benchmarks.attractors.systems import HELD_OUT, LORENZ63, MAPS, System

CHECKOUT = Path(__file__).parents[2]
RESULTS = CHECKOUT / "results/benchmark"


@pytest.fixture(scope="module")
def henon():
    return truth.simulate(next(system for system in MAPS if system.name == "HenonMap"), 4_000)


def test_a_limit_cycle_has_its_exact_orbit_and_exponents():
    formulas = "x0 * (1 - x0**2 - x1**2) - x1", "x1 * (1 - x0**2 - x1**2) + x0"
    cycle = truth.simulate(System("Hopf", HELD_OUT, formulas, (1.0, 0.0), dt=0.1), 200)
    times = 0.1 * (200 // 5 + 1 + np.arange(200))
    np.testing.assert_allclose(cycle.stretches[0], np.c_[np.cos(times), np.sin(times)], atol=1e-6)
    np.testing.assert_allclose(cycle.exponents / 0.1, [0, -2], atol=0.02)
    assert not cycle.flaw


def test_the_exponents_of_chaos_match_known_values_within_their_errors(henon):
    assert abs(henon.exponents[0] - 0.41922) < 4 * henon.exponents_se[0] < 0.02
    assert henon.exponents.sum() == pytest.approx(np.log(0.3), abs=1e-3)
    lorenz = truth.simulate(LORENZ63, 4_000)
    assert abs(lorenz.exponents[0] - 0.00906) < 4 * lorenz.exponents_se[0] < 0.003
    assert lorenz.exponents.sum() == pytest.approx(-0.41 / 3, rel=1e-3)


@pytest.mark.parametrize(
    ("formula", "flaw"), [("x0**2", "escapes"), ("-0.1 * x0", "comes to rest"), ("1.0", None)]
)
def test_an_orbit_that_is_no_attractor_is_flagged(formula, flaw):
    found = truth.simulate(System("Line", HELD_OUT, (formula,), (1.0,), dt=0.1), 200).flaw
    assert found == f"its orbit {flaw or 'drifts'}"


def test_the_truth_passes_and_each_kind_of_failure_does_not(henon):
    target = scoring.make_target(henon, scalar=False)
    true = np.array([henon.stretches[0]] * scoring.RUNS)
    escaped, resting = true.copy(), true.copy()
    escaped[3, -1], resting[3, 1_000:] = np.nan, resting[3, 1_000]
    runs = {
        "truth": (true, henon.exponents),
        "slow": (true, 0.85 * henon.exponents),
        "shifted": (true + 0.2, henon.exponents),
        "escaped": (escaped, henon.exponents),
        "resting": (resting, henon.exponents),
    }
    rows = {name: scoring.score(scoring.FreeRuns(*run), target) for name, run in runs.items()}
    rows["none"] = scoring.score(scoring.FreeRuns.none(), target)
    table = tables.judged(pd.DataFrame(rows.values(), index=list(rows)))
    assert list(table.query("both").index) == ["truth"]
    assert table["within"]["slow"]
    assert list(table.query("wrong").index) == ["shifted", "escaped", "resting", "none"]
    assert list(table["status"][-3:]) == ["diverged", "at rest", "no model"]


def test_a_recording_has_the_stated_noise_and_channels(henon):
    case = cases.Case("HenonMap", HELD_OUT, True, True, 3_000, noise=0.2, process_noise=0.0)
    clean = henon.stretches[0, :, :1]
    level = (cases.record(case, henon) - clean[:3_000]).std() / clean.std()
    assert level == pytest.approx(0.2, abs=4 * 0.2 / np.sqrt(2 * 3_000))


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.permutations(range(11)), st.integers(1, 12))
def test_the_parts_of_a_suite_hold_each_case_once(order, parts):
    systems = [System(f"Flow{number}", HELD_OUT, ("0",), (0.0,), dt=1.0) for number in order]
    suite = {"systems": "flows", "parts": parts, "rows": [10], "noise": [0.0, 0.1]}
    names = [c.name for k in range(parts) for c in cases.suite_cases(systems, suite, HELD_OUT, k)]
    assert len(names) == len(set(names)) == 22


def test_tuning_passes_over_a_better_forecaster_whose_free_run_fails(henon):
    values = henon.stretches[0]
    recording = tuning.Recording(values, noise=0.01, is_map=True)

    def candidate(name, error, later):
        def run(origins, rows, _tangent):
            steps = recording.origins[origins, None] + 1 + np.arange(rows)
            runs = values[steps % len(values)]
            runs[:, :3] += error
            runs[:, 3:] *= later
            return runs, None

        return tuning.Candidate(name, run)

    options = [("rough", 0.2, 1), ("escapes", 0, np.nan), ("rests", 0, 0), ("right", 0.1, 1)]
    assert tuning.choose([candidate(*option) for option in options], recording).settings == "right"


def test_the_compiled_reservoir_is_that_of_reservoirpy(monkeypatch):
    for name in ("_sum_inputs", "_step", "drive", "run_freely"):
        monkeypatch.setattr(reservoir, name, getattr(reservoir, name).py_func)
    rng = np.random.default_rng(0)
    inputs, readout = rng.standard_normal((5, 2)), 0.1 * rng.standard_normal((2, reservoir.UNITS))
    node = reservoir.make_reservoir(inputs, leak=0.3, radius=0.9, gain=1.0, seed=0)
    weights, states = reservoir.weights_of(node), node.run(inputs)
    np.testing.assert_allclose(reservoir.drive(weights, inputs), states, atol=1e-10)

    def three_steps(state):
        node.state = {"out": state}
        for _ in range(3):
            state = node.step(readout @ state + 1)
        return state

    nudge = 1e-7 * np.full(reservoir.UNITS, reservoir.UNITS**-0.5)
    stretch = np.linalg.norm(three_steps(states[-1] + nudge) - three_steps(states[-1])) / 1e-7
    values, growth = reservoir.run_freely(weights, readout, np.ones(2), states[-1], 4, True)
    np.testing.assert_allclose(values[3], readout @ three_steps(states[-1]) + 1, atol=1e-9)
    assert growth[:3].sum() == pytest.approx(np.log(stretch), abs=1e-5)


def test_a_share_has_its_binomial_error():
    assert page.share(pd.Series([True] * 20 + [False] * 5)) == "20/25 (80 ± 8%)"


@pytest.mark.parametrize(("document", "blocks"), [("docs/benchmark.md", 9), ("README.md", 2)])
def test_the_page_shows_the_figures_of_the_tables(document, blocks):
    text = (CHECKOUT / document).read_text(encoding="utf-8")
    assert text.count("<!-- end -->") == blocks
    assert page.refreshed(text, RESULTS) == text


def test_the_table_has_a_row_for_every_planned_case():
    plan = yaml.safe_load((CHECKOUT / "benchmarks/attractors/plan.yaml").read_text())
    systems = pd.read_csv(RESULTS / "systems.csv").sort_values("system")
    planned = set()
    for run in plan["runs"]:
        suite = plan["suites"][run["suite"]]
        members = systems[(systems.family == suite["systems"]) & (systems.half == run["half"])]
        planned |= {
            (run["suite"], method, system, rows, noise, process_noise)
            for part in run.get("parts", range(suite["parts"]))
            for system in members[part :: suite["parts"]].query("excluded.isna()")["system"]
            for method in run["methods"]
            for rows in suite["rows"]
            for noise in suite["noise"]
            for process_noise in suite.get("process_noise", [0.0])
        }
    keys = ["suite", "method", "system", "rows", "noise", "process_noise"]
    table = pd.read_csv(RESULTS / "cases.csv")[keys]
    assert sorted(table.itertuples(index=False, name=None)) == sorted(planned)
    assert sum(path.stat().st_size for path in RESULTS.iterdir()) < 3_000_000
