import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from palrnn.data.surrogates import phase_randomised

quick = settings(max_examples=25, deadline=None, derandomize=True)


def cross_spectra(values):
    spectrum = np.fft.rfft(values, axis=0)
    return spectrum[:, :, None] * spectrum[:, None].conj()


@quick
@given(st.integers(1, 60), st.integers(1, 3), st.integers(0, 99))
def test_random_phases_keep_every_cross_spectrum(rows, channels, seed):
    rng = np.random.default_rng(seed)
    values = rng.exponential(size=(rows, channels))
    found = phase_randomised(values, rng)
    np.testing.assert_allclose(cross_spectra(found), cross_spectra(values), atol=1e-9)


@quick
@given(st.integers(1, 60), st.integers(1, 3), st.floats(0, 1), st.integers(0, 99))
def test_gaps_stay_where_they_are(rows, channels, missing, seed):
    rng = np.random.default_rng(seed)
    values = rng.exponential(size=(rows, channels))
    values[rng.random(values.shape) < missing] = np.nan
    np.testing.assert_array_equal(np.isnan(phase_randomised(values, rng)), np.isnan(values))


def test_a_nonlinear_law_is_lost():
    x = [0.3]
    for _ in range(2000):
        x.append(4 * x[-1] * (1 - x[-1]))
    found = phase_randomised(np.array(x)[:, None], np.random.default_rng(0))[:, 0]
    assert abs(np.corrcoef(found[1:], found[:-1] * (1 - found[:-1]))[0, 1]) < 4 / np.sqrt(2000)
