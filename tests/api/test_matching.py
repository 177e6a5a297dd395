import numpy as np
from factories import random_model

import palrnn
from palrnn.api.matching import read_for


def test_the_same_step_in_another_unit_draws_no_warning(caplog):
    model = random_model(0).with_meta(dt=2.0, time_unit="ms")
    for dt, warns in ((0.002, False), (2.0, True)):
        read_for(model, palrnn.Series((np.ones((9, 2)),), dt=dt, time_unit="s"))
        assert ("trained at 2 ms" in caplog.text) == warns
