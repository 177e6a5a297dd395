from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from factories import random_factors, random_model, simulate
from scipy.stats import ks_2samp

from palrnn.data.recording import Recording
from palrnn.inference.forecast import forecast, score_forecasts
from palrnn.model.model import as_model
from palrnn.settings.evidence import ForecastSettings
from palrnn.support.errors import InputError


def test_each_model_of_an_ensemble_gives_its_share_of_the_runs():
    members = (random_factors(1, states=4), random_model(2))
    model, history = as_model(random_factors(0)), simulate(random_model(0), 20, 0)
    runs = forecast([model, *members], history, np.empty((3, 0)), 9000, 0)[:, -1, 0]
    alone = [model, as_model(members[0]), members[1]]
    for number, one in enumerate(alone):
        own = forecast([one], history, np.empty((3, 0)), 3000, 1)[:, -1, 0]
        agrees = [ks_2samp(runs[share::3], own).pvalue > 1e-3 for share in range(3)]
        assert agrees == [share == number for share in range(3)]


def test_scores_gain_the_coverage_that_one_wrong_model_lacks():
    truth = random_model(0, gated=0)
    low, high = (replace(truth, h=truth.h + shift) for shift in (-0.3, 0.3))
    data, settings = [simulate(truth, 600, 0)], ForecastSettings(history=5, horizon=5, members=60)
    alone, together = (
        score_forecasts(partial(forecast, models), Recording(data), settings, 0)
        for models in ([low], [low, truth, high])
    )
    assert alone.coverage[-1] < 0.9 - 4 * alone.coverage_se[-1]
    assert together.coverage[-1] > 0.9


def test_a_model_with_inputs_does_not_forecast_without_them():
    with pytest.raises(InputError, match="1 inputs"):
        forecast([random_factors(0, inputs=1)], np.zeros((5, 3)), np.empty((3, 0)), 10, 0)
