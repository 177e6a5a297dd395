from pathlib import Path
from typing import get_args

import jsonschema
import pytest
import yaml

from palrnn.settings.validation import validated
from palrnn.study.config import Study
from palrnn.study.reference import reference_files
from palrnn.study.sources import SystemSettings
from palrnn.support.errors import InputError
from palrnn.systems.simulation import SYSTEMS

CHECKOUT = Path(__file__).parents[2]


def study(**values):
    return validated(Study, {"name": "test", **values}, "test.yaml")


def shipped(name):
    return study(**yaml.safe_load((CHECKOUT / "config" / f"{name}.yaml").read_text()))


@pytest.mark.parametrize(
    ("values", "typed", "nearest"),
    [
        ({"seds": [0]}, "seds", "seeds"),
        ({"training": {"update": 5}}, "training.update", "training.updates"),
        ({"updates": 5}, "updates", "training.updates"),
        ({"recordings": [{"name": "a", "file": ["a"]}]}, "recordings.0.file", "recordings.0.files"),
        ({"ablations": [{"name": "a", "guarded": {"stepz": 1}}]}, "stepz", "steps"),
    ],
)
def test_a_typo_gets_its_name_and_the_nearest_key(values, typed, nearest):
    with pytest.raises(InputError) as raised:
        study(**values)
    assert f"unknown key '{typed}'. The nearest valid key is '{nearest}'" in str(raised.value)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"seeds": [1, 1]}, "1 is given twice"),
        ({"regimes": []}, "no data"),
        ({"regimes": [[0.1]]}, "regimes.0.1"),
        ({"finetune_tau": 5}, "5 is not among 4, 16, 64"),
        ({"showcase_dataset": "other"}, "other is not among"),
        ({"name": "published"}, "kept for the `publish` target"),
        ({"name": "../elsewhere"}, "'name' is '../elsewhere'"),
        ({"recordings": [{"name": "a", "files": ["{b}.csv"]}]}, "takes braces for a wildcard"),
        ({"skip": ["figure"]}, "skip.0"),
        ({"training": {"latent": 4}}, r"gated \(10\) cannot exceed latent \(4\)"),
    ],
)
def test_inconsistent_settings_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        study(**values)


def test_numbers_that_arrive_as_text_are_coerced():
    parsed = study(**yaml.safe_load("{training: {first_rate: 1e-2, latent: '12'}, taus: ['8']}"))
    assert (parsed.training.first_rate, parsed.training.latent, parsed.tuned_tau) == (0.01, 12, 8)


@pytest.mark.parametrize("path", sorted(CHECKOUT.glob("config/*.yaml")), ids=lambda p: p.stem)
def test_shipped_configs_fit_the_settings_and_the_schema(path):
    assert shipped(path.stem).datasets
    schema = yaml.safe_load((CHECKOUT / "config/schema.json").read_text())
    jsonschema.validate(yaml.safe_load(path.read_text()), schema)


def test_each_config_has_its_own_folder():
    names = [shipped(path.stem).name for path in CHECKOUT.glob("config/*.yaml")]
    assert len(set(names)) == len(names)


def test_the_published_study_trains_and_tunes_as_the_paper_grid_does():
    paper, published = shipped("paper"), shipped("published")
    assert (len(paper.regimes), len(paper.taus), len(paper.seeds)) == (9, 5, 20)
    differing = {key for key, value in paper if value != getattr(published, key)}
    effort = {"curvature", "evidence", "matrices", "forecasts", "control"}
    extent = {"showcase", "curvature_arms", "ablations", "ablation_datasets"}
    assert differing <= {"name", "system", "batching", *extent, *effort}
    assert published.system == paper.system.model_copy(update={"per_seed": True})


def test_every_simulated_system_can_be_named():
    assert set(get_args(SystemSettings.model_fields["name"].annotation)) == set(SYSTEMS)


@pytest.mark.parametrize("file", reference_files())
def test_generated_files_are_current(file):
    stale = (CHECKOUT / file).read_text(encoding="utf-8") != reference_files()[file]
    assert not stale, "run: python -m palrnn.study.reference"
