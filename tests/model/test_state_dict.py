import numpy as np
import pytest
import torch
from factories import random_model

from palrnn.model.state_dict import KEYS, load_state_dict, save_state_dict
from palrnn.support.errors import InputError


def weights(**changed):
    shapes = {"A": (5,), "W": (5, 5), "h": (5,), "B": (2, 5)}
    return {key: torch.ones(shape) for key, shape in shapes.items()} | changed


def test_round_trip(tmp_path):
    model = random_model(0, 5, 2, 2)
    save_state_dict(model, tmp_path / "lab.pt")
    assert set(torch.load(tmp_path / "lab.pt", weights_only=True)) == set(KEYS)
    loaded = load_state_dict(tmp_path / "lab.pt", n_gated=2)
    for key in KEYS:
        np.testing.assert_array_equal(getattr(loaded, key), getattr(model, key).astype("f4"))


def test_wrapped_and_prefixed_weights(tmp_path):
    inner = {f"module.{key}": value for key, value in weights().items()}
    torch.save({"epoch": 3, "state_dict": inner}, tmp_path / "lab.pt")
    assert load_state_dict(tmp_path / "lab.pt", n_gated=1).n_channels == 2


@pytest.mark.parametrize(
    ("stored", "gated", "message"),
    [
        (weights(W=torch.ones(4, 5)), 1, "W has shape"),
        (weights(B=torch.ones(5, 2)), 1, r"B \(N, M\)"),
        (weights(h=None), 1, "lacks h"),
        (weights(), 6, "n_gated is 6"),
        (torch.ones(3), 1, "no state dict"),
        (torch.nn.Linear(2, 2), 1, "never run"),
    ],
)
def test_refusals(tmp_path, stored, gated, message):
    torch.save(stored, tmp_path / "lab.pt")
    with pytest.raises(InputError, match=message):
        load_state_dict(tmp_path / "lab.pt", gated)
