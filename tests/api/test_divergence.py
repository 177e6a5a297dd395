"""A run that leaves the data is an error that names its row, and never a result."""

import json
from dataclasses import replace

import numpy as np
import pytest
from command_line import run
from known_maps import map_model, tent

import palrnn


def growth(rate):
    """x' = rate × x, whose data have a standard deviation of 2."""
    return replace(map_model([[0.0]], [0.0], 0, A=[rate], noise=1e-12), data_scale=[2.0])


def test_a_run_diverges_at_its_first_row_beyond_fifty_deviations():
    assert palrnn.generate(growth(2.0), 7, start=[1.0])[-1, 0] == pytest.approx(64)
    for steps in (8, 5000):  # Finite, and NaN at the end.
        with pytest.raises(palrnn.Diverged, match="at row 8:") as caught:
            palrnn.generate(growth(2.0), steps, start=[1.0])
        assert caught.value.row == 8


def test_a_run_that_is_lost_in_its_burn_in_says_so():
    with pytest.raises(palrnn.Diverged, match="before row 1, at step 8 of its burn-in"):
        palrnn.generate(growth(2.0), 5, start=[1.0], burn_in=20)


def test_a_run_may_come_in_from_a_far_start():
    assert palrnn.generate(growth(0.5), 3, start=[4000.0])[:, 0] == pytest.approx([4e3, 2e3, 1e3])


@pytest.mark.parametrize("command", ["generate --steps 50 --after", "forecast --horizon 50"])
def test_a_command_that_diverges_fails_and_writes_nothing(command, tmp_path):
    palrnn.save_model(growth(2.0), model := tmp_path / "model.npz")
    np.save(data := tmp_path / "data.npy", 2.0 ** np.arange(-20, 1))
    name, *options = command.split()
    outcome = run(name, model, *options, data, "--out", tmp_path / "out.csv", "--json")
    assert outcome.status == 1 and "diverged at row 7" in outcome.stderr
    assert json.loads(outcome.stdout)["row"] == 7 and not (tmp_path / "out.csv").exists()


def test_a_few_lost_members_are_left_out_of_a_forecast_and_many_end_it(caplog):
    model, past = replace(tent(1.9), Q=np.array([2.5e-3])), palrnn.generate(tent(1.9), 100)
    with pytest.raises(palrnn.Diverged) as caught:
        palrnn.forecast(model, past, horizon=3000)
    found = palrnn.forecast(model, past, horizon=caught.value.row - 1)
    assert 0 < found.diverged <= 50 and len(found.ensemble) == 1000 - found.diverged
    assert f"{found.diverged} of 1000 members diverged" in caplog.text
    assert np.abs(found.mean).max() < 2
    inside = (found.lower <= found.ensemble) & (found.ensemble <= found.upper)
    assert inside.sum(axis=0).mean() == pytest.approx(900, abs=3)
