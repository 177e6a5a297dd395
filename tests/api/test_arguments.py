import numpy as np
import pytest
from factories import random_model, simulate

import palrnn


def test_a_time_column_can_be_given_by_number():
    series = palrnn.read(np.c_[np.arange(30) / 4, np.sin(np.arange(30))], time_column=1)
    assert (series.n_channels, series.dt) == (1, 0.25)


def test_functions_take_the_options_of_the_commands():
    values = simulate(random_model(0, channels=3), 600, 0)
    chosen = {"columns": [3, 1], "dt": 0.01}
    model = palrnn.fit(values, **chosen, latent=4, updates=20, steps=10).model
    assert model.meta["dt"] == 0.01
    np.testing.assert_allclose(model.data_mean, values[:510, [2, 0]].mean(axis=0))
    assert palrnn.evaluate(model, values, **chosen, steps=300, smoothing=0.1).smoothing == 0.1
    assert palrnn.forecast(model, values, **chosen, horizon=2).mean.shape == (2, 2)
    with pytest.raises(palrnn.InputError, match="no option 'lattent'"):
        palrnn.fit(values, lattent=4)


def test_fit_needs_a_whole_seed():
    with pytest.raises(palrnn.InputError, match="seed cannot be None"):
        palrnn.fit(np.sin(np.arange(30)), seed=None)
