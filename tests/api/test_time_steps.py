import numpy as np
import pytest
from factories import random_model, simulate

import palrnn


def recording(dt, unit):
    return palrnn.Series((simulate(random_model(0), 700, 0),), dt=dt, time_unit=unit)


def exponents(model, data):
    return palrnn.evaluate(model, data, steps=700, starts=2).lyapunov


def test_the_same_step_in_another_unit_gives_the_same_exponents():
    per_step = exponents(random_model(0), recording(None, ""))
    model = random_model(0).with_meta(dt=2.0, time_unit="ms")
    for step in ((0.002, "s"), (2.0, "ms"), (2.0, ""), (None, "")):
        np.testing.assert_allclose(exponents(model, recording(*step)), np.divide(per_step, 2))


@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        ((2.0, "ms"), (2.0, "s"), "dt = 2 s, but the model was trained at dt = 2 ms"),
        ((1.0, "yr"), (1.0, "d"), "dt = 1 d, but the model was trained at dt = 1 yr"),
        ((0.01, ""), (10.0, "ms"), "say so with --dt 0.01"),
    ],
)
def test_another_step_is_refused(trained, given, message):
    model = random_model(0).with_meta(dt=trained[0], time_unit=trained[1])
    with pytest.raises(palrnn.InputError, match=message):
        palrnn.forecast(model, recording(*given))


def test_a_week_is_seven_days():
    model = random_model(0).with_meta(dt=7.0, time_unit="d")
    assert palrnn.forecast(model, recording(1.0, "week"), horizon=2).series.times[0][0] == 700
