"""The encoder against loops over rows, and the filters that take its readings as anchors."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import palrnn
from palrnn.inference.anchors import anchors
from palrnn.inference.filter import Filter, filter_windows
from palrnn.model.encoder import Encoder
from palrnn.model.model import as_model
from palrnn.model.rounded_gates import Factors

EDGES = np.array([0.0, 1, 2, 5])


def random_encoder(rng, columns, states=3):
    axes, inner = rng.normal(0, 0.2, (4, 3 * columns + 1)), rng.normal(size=(5, 5))
    return Encoder(EDGES, axes, inner, rng.normal(0, 0.1, (states, 10)), np.full(states, 4.0))


def linear_model(rng, inputs=0):
    """Its one gate has no effect, so the Kalman filter is exact."""
    V = np.c_[np.zeros(3), rng.normal(0, 0.2, (3, 3 + inputs + 1))] - np.eye(3, 5 + inputs, 1)
    noise = np.full(3, 0.5), [0.7], np.zeros(3), np.eye(3)
    U, encoder = np.ones((1, 3 + inputs)), random_encoder(rng, 1 + inputs)
    return Factors(U, [0.0], V, *noise, encoder=encoder)


@given(st.integers(0, 999), st.integers(1, 12), st.integers(1, 3))
def test_features_are_block_means_of_the_past_with_gaps_held(seed, length, columns):
    rng = np.random.default_rng(seed)
    encoder, rows = random_encoder(rng, columns), rng.normal(size=(length, columns))
    rows[1:][rng.random((length - 1, columns)) < 0.3] = np.nan
    past, expected = [rows[0]] * 5, []
    for row in rows:
        past = [np.where(np.isnan(row), past[0], row), *past]
        means = past[0], past[1], np.mean(past[2:5], axis=0)
        expected.append(encoder.axes @ np.concatenate([*means, [1]]))
    assert_allclose(encoder.features(rows), expected, atol=1e-10)


@given(st.integers(0, 999))
def test_holding_an_input_is_reading_it_as_a_constant(seed):
    rng = np.random.default_rng(seed)
    factors, values, level = linear_model(rng, inputs=1), rng.normal(size=(9, 1)), rng.normal()
    held = factors.at_inputs(np.array([level])).encoder
    assert_allclose(held.states(values), factors.encoder.states(np.c_[values, [level] * 9]))


def test_anchors_wait_for_a_history_and_are_absent_in_a_gap():
    rows = np.ones((30, 1))
    rows[10:20] = np.nan
    found = anchors(linear_model(np.random.default_rng(0)), rows)
    assert list(np.flatnonzero(np.isnan(found[:, 0]))) == [0, 1, *range(10, 22)]


@given(st.integers(0, 999), st.integers(0, 1))
def test_both_paths_are_the_kalman_filter_that_scores_the_channels_alone(seed, inputs):
    rng = np.random.default_rng(seed)
    factors, rows = linear_model(rng, inputs), rng.normal(0, 0.5, (25, 1 + inputs))
    rows[7, 0] = np.nan
    seen = np.c_[rows[:, 0], anchors(factors, rows)]
    mean, cov, evidence, F = np.zeros(3), np.eye(3), 0.0, factors.linear[:, :3]
    for values, row in zip(seen, rows, strict=True):
        for state in np.flatnonzero(np.isfinite(values)):
            error, spread = values[state] - mean[state], cov[state, state] + (0.7, 4, 4)[state]
            evidence -= (state == 0) * (error**2 / spread + np.log(2 * np.pi * spread)) / 2
            gain = cov[state] / spread
            mean, cov = mean + gain * error, cov - spread * np.outer(gain, gain)
        mean, cov = factors.step(mean, row[1:]), F @ cov @ F.T + np.diag(factors.Q)
    (quick,) = filter_windows(factors, [rows])
    general = Filter(factors, factors.sensor, rows[:, :1], rows[:, 1:]).prediction()
    assert quick.increments.sum() == pytest.approx(evidence)
    for belief in quick.prediction, general:
        assert_allclose(belief.mean, mean, atol=1e-8)
        assert_allclose(belief.cov, cov, atol=1e-8)


@pytest.fixture
def stored(tmp_path):
    rng = np.random.default_rng(0)
    model = replace(as_model(linear_model(rng, 1)), members=(linear_model(rng, 1),))
    palrnn.save_model(model, tmp_path / "model.npz")
    return model, tmp_path / "model.npz"


def test_a_file_keeps_the_encoders_of_a_model_and_its_members(stored):
    model, path = stored
    assert np.load(path)["format_version"] == 3
    for old, new in zip(model.ensemble(), palrnn.load_model(path).ensemble(), strict=True):
        assert len(new.factors.stored()) == 14
        np.testing.assert_equal(new.factors.stored(), old.factors.stored())


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("encoder_inner", None, "lacks encoder_inner"),
        ("member0_encoder_axes", None, "member0_.*lacks encoder_axes"),
        ("encoder_edges", [0, 1, 2, 1e12], "edges"),
        ("encoder_edges", [0, 1, 2.5, 5], "edges"),
        ("encoder_edges", [0, 1, 2], "does not fit the model"),
        ("encoder_error", [1, 0, 1], "not positive"),
        ("encoder_outer", np.full((3, 10), np.nan), "NaN"),
        ("encoder_axes", 1.0, "do not fit"),
    ],
)
def test_a_damaged_encoder_is_refused_with_the_cause(stored, key, value, cause):
    arrays = dict(np.load(stored[1])) | {key: value}
    np.savez(stored[1], **{name: array for name, array in arrays.items() if array is not None})
    with pytest.raises(palrnn.InputError, match=cause):
        palrnn.load_model(stored[1])
