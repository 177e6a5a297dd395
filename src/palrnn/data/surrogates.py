"""Series that share a recording's linear properties and nothing else.

The method is that of Theiler et al. (1992), and of Prichard and Theiler (1994). It takes one trial,
and gives its gaps back where they were.
"""

import numpy as np

from palrnn.data.gaps import bridged
from palrnn.support.arrays import Values


def phase_randomised(values: Values, rng: np.random.Generator) -> Values:
    """A linear Gaussian series with the same means, power spectra and cross-spectra."""
    return np.where(np.isnan(values), np.nan, _turned(bridged(values), rng))


def _turned(values: Values, rng: np.random.Generator) -> Values:
    spectrum = np.fft.rfft(values, axis=0)
    turns = np.exp(2j * np.pi * rng.random(len(spectrum)))
    turns[0] = 1
    if len(values) % 2 == 0:  # The highest frequency has a sign, but no phase.
        turns[-1] = rng.choice([-1, 1])
    return np.fft.irfft(spectrum * turns[:, None], len(values), axis=0)
