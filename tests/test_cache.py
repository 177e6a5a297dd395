import time
from dataclasses import dataclass, replace

import numpy as np
import pytest
from factories import random_model

from palrnn.cache import Workspace
from palrnn.settings.evidence import EvidenceSettings
from palrnn.support import revisions
from palrnn.support.checkpoint import Checkpoints

USUAL = {"kind": "test", "settings": EvidenceSettings(), "data": [np.ones(3)]}


@dataclass
class Result:
    model: object
    curve: np.ndarray


@pytest.fixture
def work(tmp_path):
    return Workspace("cpu", tmp_path)


def computed(work, values, **changes):
    """The groups of values that had to be computed."""
    groups = []

    def function(todo):
        groups.append(todo)
        return [1.0] * len(todo)

    work.compute(**USUAL | changes, cases=[(value,) for value in values], function=function)
    return groups


def test_only_missing_cases_are_computed_and_a_gpu_gets_them_at_once(work):
    assert computed(work, [1, 2]) == [[1], [2]]
    assert computed(work, [3, 2, 1]) == [[3]]
    assert computed(replace(work, device="cuda"), [1, 2]) == [[1, 2]]


@pytest.mark.parametrize(
    "change",
    [
        {"kind": "other"},
        {"settings": EvidenceSettings(particles=7)},
        {"data": [np.array([1.0, 1.0, 2.0])]},
        {"data": [np.ones(2), np.ones(1)]},
    ],
)
def test_kind_settings_and_data_are_in_the_key(work, change):
    computed(work, [1])
    assert computed(work, [1], **change) == [[1]]


def test_a_new_revision_or_a_forced_run_computes_again(work, monkeypatch):
    computed(work, [1])
    assert computed(replace(work, checkpoints=Checkpoints(not_before=time.time() + 1)), [1])
    assert not computed(work, [1])
    monkeypatch.setitem(revisions.REVISED, "test", revisions.Revision(2, "it was wrong"))
    assert computed(work, [1])


def test_a_model_counts_by_its_numbers_and_not_its_meta(work):
    model = random_model(0)
    computed(work, [model])
    assert not computed(work, [model.with_meta(note="new")])
    assert computed(work, [replace(model, gate_noise=0.77)])


def test_a_stored_result_equals_the_fresh_one(work):
    result = Result(random_model(1), np.array([0.1, np.pi, np.inf]))
    (fresh,) = work.compute(**USUAL, cases=[(5,)], function=lambda _: [result])
    (stored,) = work.compute(**USUAL, cases=[(5,)], function=pytest.fail)
    assert stored.result == fresh.result == {"curve": [0.1, np.pi, np.inf]}
    np.testing.assert_array_equal(stored.model.theta, result.model.theta)
    assert stored.record["versions"]["numpy"] == np.__version__


def test_work_before_a_failure_is_kept(work):
    with pytest.raises(ZeroDivisionError):
        work.compute(**USUAL, cases=[(1,), (0,)], function=lambda todo: [1 / todo[0]])
    assert computed(work, [1, 0]) == [[0]]


@pytest.mark.parametrize("suffix", [".json", ".npz"])
def test_a_cut_off_entry_is_computed_again(work, tmp_path, suffix):
    work.compute(**USUAL, cases=[(1,)], function=lambda _: [Result(random_model(1), np.ones(1))])
    (path,) = tmp_path.glob(f"*{suffix}")
    path.write_bytes(path.read_bytes()[:40])
    assert computed(work, [1]) == [[1]]


def test_a_checkpoint_of_an_earlier_revision_stays_and_a_line_says_why(
    tmp_path, monkeypatch, caplog
):
    np.savez(tmp_path / "test 1.npz", step=3)
    assert Checkpoints(tmp_path).open("test", str).saved["step"] == 3
    monkeypatch.setitem(revisions.REVISED, "test", revisions.Revision(2, "it was wrong"))
    checkpoints = Checkpoints(tmp_path)
    assert checkpoints.open("test", str).saved is None
    checkpoints.clear()
    assert (tmp_path / "test 1.npz").exists() and "unused: it was wrong" in caplog.text
