"""What the judge finds in a recording, whatever the model."""

import numpy as np
import pytest
from scipy.signal import lfilter

from palrnn.analysis.judge import Judge
from palrnn.data.recording import Recording
from palrnn.inference.autoregression import autoregression


@pytest.mark.parametrize("is_cycle", [True, False])
def test_a_noisy_cycle_is_told_from_a_damped_oscillation_that_noise_drives(is_cycle):
    rng = np.random.default_rng(0)
    driven = lfilter([1], [1, -np.exp(0.2j - 0.02)], rng.standard_normal((3000, 2)) @ [1, 1j])
    state = np.exp(0.2j * np.arange(3000)) if is_cycle else driven
    values = rng.normal(np.c_[state.real, state.imag] / state.real.std(), 0.7)
    recording = Recording([values / values.std(axis=0)])
    verdict = Judge(recording).judge(autoregression(recording), 0, has_noise=False)
    assert verdict.findings.looks_gaussian != is_cycle
