import subprocess
import sys

import matplotlib as mpl
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from sample_tables import draw, recording, regimes, sample_tables, through_csv

from palrnn.study.arms import ARMS
from palrnn.study.columns import TABLES
from palrnn.study.figures.catalog import FIGURES
from palrnn.study.figures.louis_check import relative_errors
from palrnn.support.errors import InputError
from palrnn.support.plot_style import save, styled

pytestmark = pytest.mark.filterwarnings("error")
AWKWARD_NAME = r"_a $\b{$ 5%"


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


@pytest.fixture(scope="module")
def mixed():
    datasets = [*regimes([0.1]), ("r", "rossler", 0.3, 0.1), recording(AWKWARD_NAME)]
    return sample_tables(datasets, seeds=2, holes=0.1)


@pytest.fixture(scope="module")
def single():
    return sample_tables(regimes([0.1]), seeds=1)


@pytest.fixture(scope="module")
def failed():
    return sample_tables([recording("2020")], seeds=1, holes=1.0)


def test_the_catalog_is_light_and_names_real_tables():
    code = "import sys, palrnn.study.figures.catalog\n"
    code += "assert not {'matplotlib', 'pandas'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert {table for spec in FIGURES.values() for table in spec.tables} <= set(TABLES)


@pytest.mark.parametrize("name", FIGURES)
def test_a_study_with_no_values_still_gives_a_figure(name, failed):
    assert any(texts(draw(name, failed)))


@pytest.mark.parametrize("name", [name for name in FIGURES if FIGURES[name].tables])
def test_empty_tables_are_announced(name):
    empty = {key: through_csv(pd.DataFrame(columns=[*t.columns])) for key, t in TABLES.items()}
    assert any("Nothing to draw" in text for text in texts(draw(name, empty)))


def test_systems_are_named_and_a_users_name_stays_text(mixed, tmp_path):
    figure = draw("figure_4", mixed)
    save(figure, tmp_path / "figure.pdf")
    assert AWKWARD_NAME.replace("$", r"\$") in texts(figure)
    assert any(text.startswith("Lorenz") for text in texts(figure))


def test_a_new_arm_reaches_the_legend_and_pyplot_keeps_nothing(single, monkeypatch):
    pyplot.close("all")  # The manual's examples leave theirs open.
    monkeypatch.setitem(ARMS, "new", ARMS["guarded"]._replace(label="New", color="#123456"))
    figure = draw("convergence", {"traces": single["traces"].replace({"arm": {"guarded": "new"}})})
    assert "New" in texts(figure.legends[0])
    assert [line.get_color() for line in figure.axes[1].lines] == ["#123456"]
    assert not pyplot.get_fignums()


def test_lost_cores_are_counted_among_those_that_were_chaotic(mixed):
    runs = mixed["finetuning"].assign(status="chaotic", status_before="chaotic")
    guarded = runs.index[runs["arm"] == "guarded"]
    runs.loc[guarded[:3], "status"] = "fixed point"
    runs.loc[guarded[0], "status_before"] = "periodic"
    assert "2 of 5" in texts(draw("ablation", {"finetuning": runs}))


def test_ordinary_error_bars_fit_and_a_huge_one_does_not_flatten_the_panel():
    tables = sample_tables(regimes([0.1]), seeds=5)
    gaps = tables["curvature"].assign(gap=2.0, gap_se=0.1)
    gaps.loc[gaps["seed"] == 0, "gap_se"] = 100.0
    top = draw("figure_1b", tables | {"curvature": gaps}).axes[0].get_ylim()[1]
    assert 2.1 < top < 4


def test_louis_errors_are_relative_to_the_typical_hessian():
    estimators = ["exact_hessian", "exact_hessian", "louis"]
    table = {"case": "tiny", "estimator": estimators, "direction": [0, 1, 0], "value": [1, 7, 2]}
    assert relative_errors(pd.DataFrame(table))["error"].tolist() == [20]


@pytest.mark.parametrize("suffix", [".pdf", ".png"])
def test_files_are_the_same_whatever_the_users_settings(single, tmp_path, suffix):
    save(draw("filter_comparison", single), tmp_path / f"first{suffix}")
    with mpl.rc_context({"axes.grid": True, "savefig.bbox": "tight"}):
        save(draw("filter_comparison", single), tmp_path / f"second{suffix}")
        assert mpl.rcParams["axes.grid"]
    first, second = sorted(tmp_path.iterdir())
    assert first.read_bytes() == second.read_bytes()
    assert b"CreationDate" not in first.read_bytes()


def test_a_png_keeps_its_colours_in_fewer_bytes(mixed, tmp_path):
    full, saved = tmp_path / "full.png", tmp_path / "saved.png"
    styled(draw("figure_4", mixed).savefig)(full)
    save(draw("figure_4", mixed), saved)
    before, after = (pyplot.imread(path)[..., :3] for path in (full, saved))
    assert abs(after - before).max() < 0.1 and (after[0, 0] == 1).all()
    assert saved.stat().st_size < 0.6 * full.stat().st_size


def test_other_formats_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.pdf or \.png"):
        save(draw("figure_2", {}), tmp_path / "figure.jpg")
