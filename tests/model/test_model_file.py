import numpy as np
import pytest
from factories import random_model

from palrnn.model.file import load_model, save_model
from palrnn.model.model import ARRAY_SHAPES
from palrnn.support.errors import InputError

MODEL = random_model(0)
FIELDS = {name: getattr(MODEL, name) for name in (*ARRAY_SHAPES, "n_gated", "gate_noise")}


def test_numpy_alone_reads_and_writes_the_file(tmp_path):
    save_model(MODEL, tmp_path / "ours.model")
    np.savez(tmp_path / "theirs.npz", format_version=1, **FIELDS)
    with np.load(tmp_path / "ours.model") as ours:
        for name, value in FIELDS.items():
            assert np.array_equal(ours[name], value)
            assert np.array_equal(getattr(load_model(tmp_path / "theirs.npz"), name), value)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 4}, "newer palrnn"),
        ({"W": np.zeros((4, 3))}, r"W has shape \(4, 3\)"),
        ({"h": np.full(4, np.nan)}, "h holds NaN"),
        ({"Q": np.zeros(4)}, "Q must be positive"),
        ({"n_gated": 5}, "n_gated is 5"),
        ({"n_gated": 1.5}, "whole number"),
        ({"init_cov": -np.eye(4)}, "semi-definite"),
        ({"A": np.array([{}], object)}, "pickles are never loaded"),
        ({"meta": "[1]"}, "JSON object"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, change, message):
    np.savez(tmp_path / "bad.npz", **{"format_version": 1, **FIELDS, **change})
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "bad.npz")


def test_a_cut_off_file_is_refused(tmp_path):
    path = tmp_path / "model.npz"
    save_model(MODEL, path)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match="cut off"):
        load_model(path)
