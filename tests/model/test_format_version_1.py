"""The fixture stands for files that users already have. Never write it again."""

from pathlib import Path

import numpy as np

import palrnn

FIXTURE = Path(__file__).with_name("format_version_1.npz")


def test_it_still_loads_and_means_the_same():
    model = palrnn.load_model(FIXTURE)
    assert (model.n_latent, model.n_gated, model.gate_noise) == (3, 1, 0.05)
    np.testing.assert_array_equal(model.W[0], [0.1, -0.2, 0.3])
    np.testing.assert_array_equal(np.r_[model.Q, model.R], [0.01, 0.02, 0.03, 0.04, 0.05])
    # With the gate shut, the fixed point solves 0.4 a + 0.2 b = 0.1 and 0.5 b = 0.2 a.
    np.testing.assert_allclose(palrnn.generate(model, 1), [[10 + 2 * 0.1 / 0.48]])
    assert palrnn.evidence(model, np.linspace(9, 11, 13), particles=4).window == 13 - 3
