import numpy as np
import pytest

import palrnn


def test_a_time_column_can_be_given_by_number():
    series = palrnn.read(np.c_[np.arange(30) / 4, np.sin(np.arange(30))], time_column=1)
    assert (series.n_channels, series.dt) == (1, 0.25)


def test_fit_needs_a_whole_seed():
    with pytest.raises(palrnn.InputError, match="seed cannot be None"):
        palrnn.fit(np.sin(np.arange(30)), seed=None)
