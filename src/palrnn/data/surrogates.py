"""Series that share a recording's linear properties and nothing else.

The methods are those of Theiler et al. (1992), Prichard and Theiler (1994), and Schreiber and
Schmitz (1996, 2000). Each takes one trial, and gives its gaps back where they were.
"""

import numpy as np

from palrnn.data.gaps import bridged
from palrnn.support.arrays import Values


def phase_randomised(values: Values, rng: np.random.Generator) -> Values:
    """A linear Gaussian series with the same means, power spectra and cross-spectra."""
    return np.where(np.isnan(values), np.nan, _turned(bridged(values), rng))


def amplitude_adjusted(values: Values, rng: np.random.Generator, iterations: int = 20) -> Values:
    """The same values in another order, with nearly the same power spectra and cross-spectra.

    It stands for a linear Gaussian process, seen through a rising function of each channel.
    """
    whole = bridged(values)
    mean, spread = whole.mean(axis=0), np.where(np.ptp(whole, axis=0) > 0, whole.std(axis=0), 1)
    whole = (whole - mean) / spread
    wanted, ordered = np.fft.rfft(whole, axis=0), np.sort(whole, axis=0)
    series = _turned(whole, rng)
    for _ in range(iterations):
        np.put_along_axis(series, np.argsort(series, axis=0), ordered, axis=0)
        # One turn for all channels at each frequency keeps the phases between them.
        turns = np.angle(np.sum(np.fft.rfft(series, axis=0) * wanted.conj(), axis=1))
        series = np.fft.irfft(wanted * np.exp(1j * turns)[:, None], len(whole), axis=0)
    # NaN sorts last, so the gaps stay in place.
    order = np.argsort(np.where(np.isnan(values), np.nan, series), axis=0)
    np.put_along_axis(series, order, np.sort(values, axis=0), axis=0)
    return series


def _turned(values: Values, rng: np.random.Generator) -> Values:
    spectrum = np.fft.rfft(values, axis=0)
    turns = np.exp(2j * np.pi * rng.random(len(spectrum)))
    turns[0] = 1
    if len(values) % 2 == 0:  # The highest frequency has a sign, but no phase.
        turns[-1] = rng.choice([-1, 1])
    return np.fft.irfft(spectrum * turns[:, None], len(values), axis=0)
