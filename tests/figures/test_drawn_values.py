"""Each figure's marks against its tables, whose columns are independent random numbers."""

import numpy as np
import pytest
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from sample_tables import draw, recording, regimes, sample_tables

from palrnn.study.arms import ARMS
from palrnn.study.figures.catalog import FIGURES
from palrnn.study.figures.louis_check import relative_errors

pytestmark = pytest.mark.filterwarnings("error")
REGIME = "dataset == 'p0.1_o0.1'"


def study():
    return sample_tables([*regimes([0.1]), recording(r"_a $\b{$ 5%")], seeds=3, holes=0.08)


def of_kind(axes, kind):
    return [marks for marks in axes.collections if isinstance(marks, kind)]


def dots(axes):
    return np.vstack([marks.get_offsets() for marks in of_kind(axes, PathCollection)])


def vertices(axes):
    return np.vstack([line.get_xydata() for line in axes.lines])


def bars(axes, along=1):
    """The centre and half length of each error bar."""
    segments = [s for marks in of_kind(axes, LineCollection) for s in marks.get_segments()]
    ends = np.array([s[:, along] for s in segments if len(s) == 2])
    return np.c_[ends.mean(axis=1), np.ptp(ends, axis=1) / 2]


def assert_among(drawn, *columns):
    wanted = np.column_stack(columns).astype(float)
    wanted = wanted[np.isfinite(wanted).all(axis=1)]
    assert len(wanted)
    drawn = np.asarray(drawn).reshape(len(drawn), -1)
    assert np.isclose(wanted[:, None], drawn, rtol=1e-7).all(axis=2).any(axis=1).all()


def notes(axes):
    return [text.get_text() for text in axes.texts]


def check_toy(panels, tables):
    toy = tables["toy"]
    traces = np.log10(toy[["trace_path", "trace_observed"]])
    shown = [toy["gate_entropy"], toy["mir"], traces["trace_path"], traces["trace_observed"]]
    for axes, values in zip([*panels[:3], panels[2]], shown, strict=True):
        groups = values.groupby(toy["gate_noise"])
        assert_among(vertices(axes), toy["gate_noise"], values)
        assert_among(vertices(axes), groups.mean().index, groups.mean())
        assert_among(bars(axes), groups.mean(), groups.sem())


def check_gap(axes, tables, weighting, column):
    rows = tables["curvature"].query("arm == 'calibrated' and weighting == @weighting")
    known = rows.dropna(subset=["gate_entropy", column])
    assert len(dots(axes)) == len(known)
    assert_among(dots(axes), known["gate_entropy"], known[column])
    assert_among(bars(axes), known[column], known[f"{column}_se"])
    assert_among(bars(axes, 0), known["gate_entropy"], known["gate_entropy_se"])
    assert notes(axes) == [f"{len(rows) - len(known)} with no value"] * (len(known) < len(rows))


def check_strips(axes, rows, column, arms, along):
    level = rows["arm"].map({arm: place for place, arm in enumerate(arms)})
    rows, level = rows[level.notna()], level.dropna()
    places, values = dots(axes)[:, 1 - along].round(), dots(axes)[:, along]
    assert len(values) == rows[column].count()
    assert_among(np.c_[places, values], level, rows[column])
    medians = rows[column].groupby(level).median()
    assert_among(vertices(axes)[:, [1 - along, along]], medians.index, medians)
    assert sum(map(int, notes(axes))) == rows[column].isna().sum()
    sizes = of_kind(axes, PathCollection)[0].get_sizes()
    failed = rows.loc[rows["status"] != "chaotic", column].dropna()
    np.testing.assert_allclose(np.sort(values[sizes > 9]), np.sort(failed))


def check_paired(panels, rows, arms):
    check_strips(panels[0], rows, "evidence_gain", arms, 0)
    check_strips(panels[1], rows, "d_stsp_ratio", arms, 0)
    check_strips(panels[2], rows.query(REGIME), "lambda_1_error_change", arms, 0)


def figure_1(panels, tables):
    check_toy(panels, tables)
    check_gap(panels[4], tables, "process", "gap")
    assert_among(dots(panels[3])[:, 1], dots(panels[4])[:, 1])
    check_paired(panels[5:], tables["finetuning"], [arm for arm in ARMS if arm != "calibrated"])


def figure_1b(panels, tables):
    for axes, weighting in zip(panels, ["process", "observation", "residual"], strict=False):
        check_gap(axes, tables, weighting, "gap")
    check_gap(panels[3], tables, "process", "switching_gap")


def figure_1c(panels, tables):
    tuned = tables["finetuning"].query(REGIME)
    check_strips(panels[0], tuned, "evidence_gain", ARMS, 1)
    shown = [(c, r) for c in ("d_stsp", "lambda_1_error") for r in ("core", "stochastic")]
    for axes, (column, rollout) in zip(panels[2::2], shown, strict=True):
        rows = tables["dynamics"].query(f"{REGIME} and rollout == '{rollout}' and arm in @ARMS")
        rows = rows.drop(columns="status").merge(tuned[["seed", "arm", "status"]])
        check_strips(axes, rows, column, ARMS, 1)
        if column == "d_stsp":
            assert_among(vertices(axes)[:, 1], [rows["d_stsp_floor"].median()])
    assert notes(panels[-1]) == ["no known\ntruth"]


def figure_2(panels, _):
    assert {"$z_{t}$", "$x_{t}$", "$c_{t}$"} <= set(notes(panels[0]))


def figure_3(panels, tables):
    for channel, axes in enumerate(panels[:3], 1):
        rows = tables["filter_states"].query(f"channel == {channel}")
        assert_among(axes.lines[0].get_xydata(), rows["step"], rows["mean"])
        assert_among(axes.lines[1].get_xydata(), rows["step"], rows["observed"])
        band = np.vstack([path.vertices for path in of_kind(axes, PolyCollection)[0].get_paths()])
        assert_among(band, rows["step"], rows["mean"] + 2 * rows["sd"])
    steps = tables["filter_steps"]
    assert_among(vertices(panels[3]), steps["step"], steps["ess"] / steps["particles"])
    gates = panels[4].images[0].get_array().filled(np.nan).T.ravel()
    np.testing.assert_allclose(gates, tables["filter_gates"]["probability"])
    assert_among(vertices(panels[5]), steps["step"], steps["increment"])


def figure_4(panels, tables):
    spectra, matrices = tables["spectra"], tables["matrices"]
    for axes, column in zip(panels, ["itf", "observed", "generalized"], strict=False):
        values = spectra[column]
        assert_among(vertices(axes), spectra["index"], values.where(values > 0))
        if column != "itf":
            assert_among(dots(axes), spectra["index"], -values.where(values < 0))
    summaries = ["mean_log_mismatch", "share_not_positive", "overlap"]
    for axes, column in zip(panels[3:], summaries, strict=True):
        assert_among(dots(axes)[:, 1], matrices[column])
        assert_among(bars(axes), matrices[column], matrices[f"{column}_se"])
    assert_among(bars(panels[5])[:, 0], matrices.groupby("dataset")["chance_overlap"].mean())


def figure_5(panels, tables):
    shown = [(rollout, arm) for rollout in ("core", "stochastic") for arm in ["truth", *ARMS]]
    for axes, (rollout, arm) in zip(panels, shown, strict=True):
        chosen = f"{REGIME} and seed == 0 and rollout == '{rollout}' and arm == '{arm}'"
        orbit = tables["attractors"].query(chosen)
        assert_among(vertices(axes), orbit["x1"], orbit["x3"])
        for score in tables["dynamics"].query(chosen)["d_stsp"].dropna():
            assert f"{score:.2f}" in notes(axes)[0]


def convergence(panels, tables):
    for axes, prefix in zip(panels, ["saem", "guarded"], strict=False):
        rows = tables["traces"].query(REGIME)
        rows = rows[rows["arm"].str.startswith(prefix)]
        assert len(vertices(axes)) == rows["validation_evidence"].count()
        assert_among(vertices(axes), rows["step"], rows["validation_evidence"])
        gaps = rows[rows["validation_evidence"].isna()].groupby(["arm", "seed"]).ngroups
        assert notes(axes) == [f"{gaps} incomplete"] * bool(gaps)


def louis_check(panels, tables):
    errors = relative_errors(tables["louis_check"])
    for first, case in [(0, "tiny"), (3, "full")]:
        sweeps = [("particles", "paths == 32"), ("paths", "particles == 16")]
        for axes, (varied, held) in zip(panels[first:], sweeps, strict=False):
            rows = errors.query(f"case == '{case}' and estimator == 'louis' and {held}")
            assert_among(dots(axes)[:, 1], rows["error"])
            repeats = rows.groupby([varied, "repeat"])["error"].mean().groupby(varied)
            for sign in (-1, 0, 1):
                assert_among(vertices(axes), [0, 1], repeats.mean() + sign * repeats.sem())
        rows = errors.query(f"case == '{case}' and particles == 16 and paths == 32")
        x, y = dots(panels[first + 2]).T
        assert_among(np.c_[x.round(), y], rows["estimator"] != "louis", rows["error"])


def gap_sweep(panels, tables):
    table = tables["gap_sweep"].fillna({"value": 0})
    table["change"] = table["log_evidence_per_step"] - table["log_evidence_per_step"].max()
    columns = ["gap", "conditional_gap", "switching_gap", "gate_entropy", "change"]
    for place, sweep in [(0, "gate_noise"), (2, "q_scale")]:
        for axes, column in zip(panels[place::3], columns, strict=True):
            rows = table[table["sweep"] == sweep]
            rows = rows if column in columns[:2] else rows.query("weighting == 'process'")
            assert_among(dots(axes), rows["value"], rows[column])
            assert_among(vertices(axes), rows["value"], rows[column])
            if f"{column}_se" in rows:
                assert_among(bars(axes), rows[column], rows[f"{column}_se"])
    assert_among(dots(panels[1])[:, 1], table.query("sweep == 'no_gates'")["gap"])


def filter_comparison(panels, tables):
    table = tables["filter_comparison"].dropna(subset="log_evidence_per_step")
    evidence = table["log_evidence_per_step"]
    change = evidence - evidence[table.query("filter == 'utility'")["particles"].idxmax()]
    sampled = change.where(table["filter"] != "moment")
    assert_among(dots(panels[0]), table["particles"], sampled)
    assert_among(bars(panels[0]), sampled, table["standard_error"])
    assert_among(vertices(panels[0])[:, 1], change)


def forecasts(panels, tables):
    rows = tables["forecasts"].query(f"{REGIME} and arm in @ARMS")
    calibrated = rows.query("arm == 'calibrated'")[["seed", "horizon", "crps"]]
    rows = rows.merge(calibrated, on=["seed", "horizon"], suffixes=("", "_calibrated"))
    rows["ratio"] = rows["crps"] / rows["crps_calibrated"]
    for axes, column in zip(panels[::2], ["crps", "ratio", "coverage"], strict=True):
        assert_among(vertices(axes), rows["horizon"], rows[column])
        for arm, part in rows.groupby("arm"):
            medians = part.groupby("horizon")[column].median()
            bold = [line for line in axes.lines if line.get_linewidth() == 1]
            (line,) = [line for line in bold if line.get_color() == ARMS[arm].color]
            assert_among(line.get_xydata(), medians.index, medians)


def ablation(panels, tables):
    check_paired(panels, tables["finetuning"], ["guarded", "ablation_no_guard", "ablation_$x^$"])


figure_1a = check_toy


@pytest.fixture(scope="module")
def tables():
    return study()


@pytest.mark.parametrize("name", FIGURES)
def test_the_marks_are_the_tables_values(name, tables):
    figure = draw(name, tables)
    globals()[name](figure.axes, tables)
    # Unescaped, the recording's name would be read as mathematics when the figure is saved.
    words = [axes.get_title() for axes in figure.axes]
    boxes = [box for part in [figure, *figure.subfigs] for box in part.legends]
    words += [text.get_text() for box in boxes for text in box.get_texts()]
    assert not any("_a $" in text for text in words)


def test_an_orbit_that_stops_is_marked_though_the_scored_runs_were_chaotic():
    tables = sample_tables(regimes([0.1]), seeds=1)
    tables["dynamics"]["status"] = "chaotic"
    orbits = tables["attractors"]
    orbits.loc[(orbits["arm"] == "baseline") & (orbits["rollout"] == "core"), ["x1", "x3"]] = 0.5
    panels = draw("figure_5", tables).axes
    stopped = [axes for axes in panels if any("stops" in note for note in notes(axes))]
    assert stopped == [panels[1]]
    assert stopped[0].lines[-1].get_marker() == "o"
