from dataclasses import dataclass, replace

import numpy as np
import pytest
from factories import random_model

from palrnn.settings.evidence import EvidenceSettings
from palrnn.stages.store import Computation


@dataclass
class Result:
    model: object
    curve: np.ndarray


@pytest.fixture
def computation(tmp_path):
    return Computation(tmp_path, "test", ("palrnn.models.toy",), EvidenceSettings(), [np.ones(3)])


def computed(computation, cases):
    """The groups of cases that had to be computed."""
    groups = []
    computation.many(cases, lambda todo: groups.append(todo) or [1.0] * len(todo))
    return groups


def test_only_missing_cases_are_computed_and_a_card_gets_them_at_once(computation):
    assert computed(computation, [(1,), (2,)]) == [[(1,)], [(2,)]]
    assert computed(computation, [(3,), (2,), (1,)]) == [[(3,)]]
    assert computed(replace(computation, device="cuda"), [(1,), (2,)]) == [[(1,), (2,)]]


@pytest.mark.parametrize(
    "change",
    [
        {"modules": ("palrnn.data.windows",)},
        {"settings": EvidenceSettings(particles=7)},
        {"data": [np.array([1.0, 1.0, 2.0])]},
        {"data": [np.ones(2), np.ones(1)]},
    ],
)
def test_code_settings_and_data_are_in_the_key(computation, change):
    computed(computation, [(1,)])
    assert computed(replace(computation, **change), [(1,)]) == [[(1,)]]


def test_a_model_counts_by_its_numbers_and_not_its_meta(computation):
    model = random_model(0)
    computed(computation, [(model,)])
    assert not computed(computation, [(replace(model, meta={"note": "new"}),)])
    assert computed(computation, [(replace(model, gate_noise=0.77),)])


def test_a_stored_result_equals_the_fresh_one(computation):
    result = Result(random_model(1), np.array([0.1, np.pi, np.inf]))
    fresh = computation.one((5,), lambda seed: result)
    stored = computation.one((5,), lambda seed: pytest.fail("computed twice"))
    assert stored.result == fresh.result == {"curve": [0.1, np.pi, np.inf]}
    np.testing.assert_array_equal(stored.model.theta, result.model.theta)
    assert stored.record["case"] == [5]
    assert stored.record["settings"] == EvidenceSettings().model_dump()
    assert stored.record["versions"]["numpy"] == np.__version__


def test_work_before_a_failure_is_kept(computation):
    with pytest.raises(ZeroDivisionError):
        computation.many([(1,), (0,)], lambda todo: [1 / todo[0][0]])
    assert computed(computation, [(1,), (0,)]) == [[(0,)]]


@pytest.mark.parametrize("suffix", [".json", ".npz"])
def test_a_cut_off_entry_is_computed_again(computation, tmp_path, suffix):
    computation.one((1,), lambda _: Result(random_model(1), np.ones(1)))
    (path,) = tmp_path.glob(f"test/*{suffix}")
    path.write_bytes(path.read_bytes()[:40])
    assert computed(computation, [(1,)]) == [[(1,)]]
