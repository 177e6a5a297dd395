import numpy as np
import pytest
from factories import random_model
from hypothesis import given
from hypothesis import strategies as st

from palrnn.data.delays import suggest_embedding, suggest_lag
from palrnn.data.pairing import standardised
from palrnn.data.preparation import prepare
from palrnn.data.series import Series
from palrnn.data.splits import split_in_time
from palrnn.model.embedding import Embedding
from palrnn.settings.data import PrepareSettings, default_sizes
from palrnn.support.errors import InputError

VALUES = np.random.default_rng(0).normal(5, 3, size=(200, 2))


@given(st.lists(st.integers(1, 50), min_size=1, max_size=6), st.floats(0, 0.4), st.floats(0, 0.4))
def test_splits_keep_order_and_boundaries(lengths, validation, test):
    total = sum(lengths)
    trials = np.split(np.arange(float(total))[:, None], np.cumsum(lengths)[:-1])
    parts = split_in_time(trials, validation, test)
    pieces = [piece for part in parts for piece in part]
    np.testing.assert_array_equal(np.concatenate(pieces), np.concatenate(trials))
    assert {trial[0, 0] for trial in trials} <= {piece[0, 0] for piece in pieces}
    assert abs(sum(map(len, parts[2])) - test * total) <= 0.5


def test_held_out_data_have_no_say_in_the_scaling():
    shifted = np.r_[VALUES[:120], VALUES[120:] + 50]
    prepared = prepare(Series((shifted,)), PrepareSettings(validation=0.2, test=0.2))
    np.testing.assert_allclose(prepared.mean, VALUES[:120].mean(axis=0))
    np.testing.assert_allclose(prepared.scale, VALUES[:120].std(axis=0))
    np.testing.assert_allclose(prepared.test[0] * prepared.scale + prepared.mean, shifted[160:])


def test_an_outlier_is_named_and_does_not_spoil_the_scale(caplog):
    spoilt = VALUES.copy()
    spoilt[41, 1] = 1e6
    prepared = prepare(Series((spoilt,), ("a", "b")), PrepareSettings())
    assert "row 42" in caplog.text and "'b'" in caplog.text
    assert np.isnan(prepared.train[0][41, 1]) and prepared.scale[1] < 4


def test_constant_channels_are_named(caplog):
    flat = np.c_[VALUES[:, 0], np.full(200, 0.1)]
    with pytest.raises(InputError, match="'b' is constant"):
        prepare(Series((flat,), ("a", "b")), PrepareSettings())
    flat[:10, 1] = VALUES[:10, 1]
    prepare(Series((flat,), ("a", "b")), PrepareSettings())
    assert "'b' is constant for 94%" in caplog.text


def test_embedding_puts_the_present_first_and_drops_short_trials():
    (embedded,) = Embedding(3, 2).apply([np.arange(6.0)[:, None], np.zeros((4, 1))])
    np.testing.assert_array_equal(embedded, [[4, 2, 0], [5, 3, 1]])


def test_later_data_are_matched_embedded_and_scaled_like_the_training_data():
    prepared = prepare(Series((VALUES,), ("a", "b")), PrepareSettings(delays=2, lag=3))
    stored = prepared.stamp(random_model(0, latent=6, channels=4))
    shuffled = Series((np.c_[VALUES[:, 1], VALUES[:, 0] ** 2, VALUES[:, 0]],), ("b", "c", "a"))
    np.testing.assert_allclose(standardised(shuffled, stored)[0][:167], prepared.train[0])
    with pytest.raises(InputError, match="lacks the channels 'a'"):
        standardised(Series((VALUES,), ("b", "c")), stored)
    with pytest.raises(InputError, match="has 1 channels, but the model has 2"):
        standardised(Series((VALUES[:, :1],)), stored)


def test_the_lag_of_a_noisy_sine_is_near_a_quarter_period():
    noise = np.random.default_rng(0).normal(0, 0.2, 10_000)
    assert 8 <= suggest_lag([(np.sin(np.arange(10_000) * 2 * np.pi / 40.3) + noise)[:, None]]) <= 11


def test_the_henon_map_needs_two_delays():
    x = [0.1, 0.1]
    for _ in range(3000):
        x.append(1 - 1.4 * x[-1] ** 2 + 0.3 * x[-2])
    assert suggest_embedding([np.array(x[100:])[:, None]], lag=1) == Embedding(2, 1)


def test_default_sizes_leave_room_for_the_channels():
    assert [default_sizes(n) for n in (1, 3, 20)] == [(30, 10), (30, 10), (100, 50)]
    assert all(n <= default_sizes(n)[0] - default_sizes(n)[1] for n in range(1, 257))
