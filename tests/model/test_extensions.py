"""Inputs, the observation matrix and ensembles, in a model and in its file."""

from dataclasses import replace

import numpy as np
import pytest
from factories import random_factors, random_model
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from palrnn import InputError, load_model, save_model
from palrnn.analysis.runs import run_orbit
from palrnn.model.model import as_model


def extended(seed, factored):
    """Two inputs, seven channels behind two components, and two more members."""
    rng = np.random.default_rng(seed)
    if factored:
        own, *members = (random_factors(seed + n, gates=3 + n, inputs=2) for n in range(3))
        model = as_model(own)
    else:
        model, *members = (
            replace(random_model(seed + n), C=rng.normal(size=(4, 2))) for n in range(3)
        )
    return replace(
        model,
        O=rng.normal(size=(7, 2)),
        component_R=model.R,
        R=rng.uniform(0.1, 0.2, 7),
        data_mean=rng.normal(size=7),
        data_scale=rng.uniform(1, 2, 7),
        input_mean=np.array([3.0, -1.0]),
        input_scale=np.array([2.0, 0.5]),
        members=tuple(members),
    )


@pytest.mark.parametrize("factored", [False, True])
def test_the_file_holds_every_member_whole(tmp_path, factored):
    model = extended(0, factored)
    save_model(model, tmp_path / "m.npz")
    assert np.load(tmp_path / "m.npz")["format_version"] == 2
    pairs = list(zip(model.ensemble(), load_model(tmp_path / "m.npz").ensemble(), strict=True))
    assert len({one.theta.tobytes() for one, _ in pairs}) == 3
    for before, after in pairs:
        assert after.n_channels == 7 and not after.members
        assert_array_equal(after.input_mean, [3, -1])
        for first, second in zip(before.content(), after.content(), strict=True):
            assert_array_equal(first, second)


@pytest.mark.parametrize("lost", ["input_scale", "component_R", "member1_V"])
def test_a_file_with_a_part_missing_is_refused(tmp_path, lost):
    save_model(extended(0, True), tmp_path / "m.npz")
    np.savez(
        tmp_path / "cut.npz", **{k: v for k, v in np.load(tmp_path / "m.npz").items() if k != lost}
    )
    with pytest.raises(InputError, match=r"cut\.npz"):
        load_model(tmp_path / "cut.npz")


@given(st.integers(0, 1000), st.integers(1, 3))
def test_the_twin_with_its_C_runs_exactly_as_the_factors_do(seed, count):
    model = as_model(random_factors(seed, inputs=count))
    u = np.random.default_rng(seed).normal(size=(11, count))
    z = model.factors.latent(np.r_[model.factors.init_mean, u[0]])
    for t, expected in enumerate(
        run_orbit(model, model.factors.init_mean, 10, inputs=u[:10]).values
    ):
        units = np.r_[z[:3], np.maximum(z[3:], 0)]
        z = model.A * z + model.W @ units + model.h + model.C @ np.r_[u[t], u[t + 1]]
        assert_allclose(z[:2], expected, atol=1e-9)


@pytest.mark.parametrize("factored", [False, True])
def test_held_inputs_give_the_run_that_constant_inputs_give(factored):
    model = extended(1, factored)
    held = model.at_inputs([5.0, 0.0])
    assert held.n_inputs == 0 and held.n_channels == 7
    for driven, alone in zip(model.ensemble(), held.ensemble(), strict=True):
        inputs = np.tile([1.0, 2.0], (9, 1))
        expected = run_orbit(driven.reduced(), driven.dynamics.init_mean, 9, inputs=inputs).values
        assert_allclose(
            run_orbit(alone.reduced(), driven.dynamics.init_mean, 9).values, expected, atol=1e-9
        )
    with pytest.raises(InputError, match="2 inputs"):
        model.at_inputs([1.0])
