"""A study of recordings ends with each one's best model, its report, and one table."""

import numpy as np
import pandas as pd
import pytest
import yaml

import palrnn
from palrnn.settings.validation import validated
from palrnn.study.config import Study
from palrnn.study.patterns import expand
from palrnn.study.sources import RecordingSettings
from palrnn.systems.simulation import simulate


def write_config(project, **config):
    (project.folder / "config/mine.yaml").write_text(yaml.safe_dump(config))
    return "mine"


@pytest.mark.study
def test_every_file_gets_a_row_and_a_bad_one_stops_no_other(project):
    (folder := project.folder / "cells").mkdir()
    values = simulate("lorenz63", 6000, 0.0, 0.1, 0)
    pd.DataFrame(values, columns=list("xyz")).to_csv(folder / "cell 1.csv", index=False)
    (folder / "cell 2.csv").write_text("x,y,z\n1,2,3\n4,5,7\n")
    config = write_config(project, grid=False, recordings=[{"each": "cells/*.csv", "dt": 0.01}])
    assert "cell_2 cannot be fitted" in project.snakemake("--dry-run", config=config)
    project.snakemake(config=config)

    good, bad = project.table("recordings", "mine").itertuples()
    assert (good.dataset, good.status, good.dynamics) == ("cell_1", "fitted", "chaotic")
    assert good.lambda_1 == pytest.approx(0.906, rel=0.1)
    assert "the best model" in (project.results("mine") / good.report).read_text()
    same = palrnn.fit(values[:4800], validation=0.15 / 0.8).model
    stored = palrnn.load_model(project.results("mine") / good.model)
    np.testing.assert_allclose(stored.theta, same.theta, rtol=1e-3, atol=1e-5)
    assert (bad.dataset, bad.status) == ("cell_2", "failed") and "too short" in bad.warnings


def test_fewer_units_than_channels_get_an_observation_matrix(project):
    rng = np.random.default_rng(0)
    wide = simulate("lorenz63", 2000, 0.0, 0.0, 0) @ rng.normal(size=(3, 12))
    np.save(project.folder / "wide.npy", rng.normal(wide))
    training = {"latent": 8, "gated": 2, "updates": 100, "steps": 20}
    grid = {"regimes": [], "taus": [8], "seeds": [0], "training": training}
    config = write_config(project, recordings=[{"files": ["wide.npy"]}], **grid)
    project.snakemake("trained", config=config)
    (path,) = project.results("mine").rglob("*_baseline.npz")
    assert palrnn.load_model(path).O.shape == (12, 3)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"training": {"latent": 2, "gated": 0}}, "lorenz63 needs at least 3"),
        ({"grid": False, "recordings": [{"files": ["a.csv"]}], "taus": [3]}, "`taus` belongs to"),
        ({"recordings": [{"files": ["a.csv"]}], "fit": {"budget": 5}}, "needs `grid: false`"),
        ({"grid": False}, "there is no data"),
    ],
)
def test_a_config_that_cannot_work_is_refused_at_once(config, cause):
    with pytest.raises(palrnn.InputError, match=cause):
        validated(Study, {"name": "mine", **config}, "mine.yaml")


def test_files_of_one_name_in_several_folders_get_distinct_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("rat10/eeg.csv", "rat2/eeg.csv", "rat2/eeg.npy"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    names = [one.name for one in expand([RecordingSettings(each="rat*/eeg.*")])]
    assert len(set(names)) == 3 and names[2] == "rat10_eeg" and names[0].startswith("rat2_eeg-")
