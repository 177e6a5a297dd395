import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from palrnn.data.windows import Windows
from palrnn.support.errors import InputError


def numbered(lengths):
    return [1000.0 * trial + np.arange(length)[:, None] for trial, length in enumerate(lengths)]


@given(st.lists(st.integers(2, 400), min_size=1, max_size=5), st.integers(2, 300))
def test_no_window_crosses_a_boundary_and_tiles_do_not_overlap(lengths, wanted):
    windows = Windows(numbered(lengths), wanted)
    assert (np.diff(windows.at(windows.starts), axis=1) == 1).all()
    tiles = windows.tile()
    assert len(np.unique(tiles)) == tiles.size
    assert len(tiles) == sum(length // windows.length for length in lengths)


def test_short_trials_and_shortened_windows_are_reported(caplog):
    assert Windows(numbered([50, 173, 400]), 200).length == 200
    assert "not used: 2, with lengths 50, 173" in caplog.text
    assert Windows(numbered([80]), 200).length == 80
    assert "using 80" in caplog.text


def test_empty_windows_are_left_out():
    data = np.r_[np.full(10, np.nan), np.ones(10)][:, None]
    assert Windows([data], 5).tile_starts().tolist() == [10, 15]
    with pytest.raises(InputError, match="observed value"):
        Windows([data[:10]], 5)
