"""Forecasts stay within the plausible range, and their bands are set from held-out errors."""

import numpy as np
import pytest
from factories import random_factors
from hypothesis import given
from hypothesis import strategies as st

from palrnn.data.column_order import ColumnOrder
from palrnn.data.recording import Recording
from palrnn.inference.conformal import band_factors, stretched
from palrnn.inference.held_out import Scorer
from palrnn.inference.origins import Origins
from palrnn.inference.plausible import Fence, range_by_step


@pytest.mark.parametrize("spread", [0.4, 1.0, 2.5])
def test_a_band_is_stretched_by_the_ratio_of_the_true_spread_to_its_own(spread):
    rng = np.random.default_rng(0)
    recording = Recording([rng.normal(size=(30_000, 1))])
    scorer = Scorer(Origins.after(recording, [10], 24, 600), recording)
    runs = spread * rng.normal(size=(200, *scorer.truth.shape))
    factors = np.array(band_factors(scorer, runs))
    np.testing.assert_allclose(factors[:, 1], 1 / spread, rtol=0.1)
    assert stretched(runs[:, 0], factors).std() == pytest.approx(1, rel=0.1)


@given(st.integers(0, 999), st.floats(0.1, 100))
def test_no_run_passes_the_fence_and_those_inside_go_on_untouched(seed, size):
    rng, fence = np.random.default_rng(seed), Fence(np.array([[[-1.0], [1.0]]]))
    before, after = rng.uniform(-1, 1, (20, 2)), size * rng.normal(size=(20, 2))
    inside, kept = np.abs(after[:, 0]) <= 1, fence.kept(before, after.copy(), 0, rng)
    assert (np.abs(kept[:, 0]) <= 1).all() and fence.turned_back == (~inside).sum()
    np.testing.assert_array_equal(kept[inside], after[inside])


def test_the_range_widens_with_inputs_beyond_those_of_training():
    trained, history = np.array([[-1.0, -2.0], [1.0, 2.0]]), np.zeros((1, 2))
    ranges = range_by_step(trained, history, np.array([[1.0], [6.0], [0.0]]))
    assert ranges[..., 0].tolist() == [[-2, 2], [-6, 6], [-6, 6]]


@given(st.permutations(range(2)), st.integers(0, 99))
def test_a_model_of_sorted_columns_steps_alike_in_the_files_order(columns, seed):
    own = random_factors(seed)
    N, d = own.n_channels, own.n_states
    columns = np.r_[columns, 2:N]
    x, states = np.random.default_rng(seed).normal(size=(5, d)), np.r_[columns, N:d]
    restored = ColumnOrder(columns, N).restored(own)
    np.testing.assert_allclose(restored.step(x)[:, states], own.step(x[:, states]), atol=1e-12)
