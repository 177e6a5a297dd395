"""A first guess of coloured noise, which is more like white between rows that lie further apart."""

import numpy as np
from scipy.linalg import solve_toeplitz

from palrnn.data.recording import Recording
from palrnn.data.time_scale import white_noise
from palrnn.model.disturbance import Colour
from palrnn.support.arrays import ByChannel, Values

_SAMPLES_IN_A_PERIOD, _FIRST_PARTIAL = 20, 0.8
# Red noise keeps more of its power than this at the highest frequencies, and filtered noise less.
_FILTERED, _ORDER_OF_A_FILTER = 0.02, 4
# A fast signal passes for coarse noise, but no filter leaves this share of the whole variance.
_FILTERED_POWER = 3e-5
# Beyond the filter's band, the noise grows faster than this power of the stride.
_LEVELLING_OFF, _USUAL_STRIDES = 5, 8
_BEYOND_THE_BAND, _MOST_ROWS = 1e-4, 100_000


def coarse_noise(recording: Recording, stride: int | None = None) -> ByChannel:
    """The noise's variance in rows `stride` apart, or else as far apart as the signal allows."""
    rows = [trial[:: stride or _widest(recording)] for trial in recording.first(_MOST_ROWS).values]
    return white_noise(rows)


def first_colour(recording: Recording) -> Colour:
    """More terms than the noise needs would let the fit take it for process noise."""
    variance = np.maximum(coarse_noise(recording), recording.scale.noise)
    return Colour(np.array([_FIRST_PARTIAL]), variance)


def filter_stride(recording: Recording) -> int:
    """The n for which a low-pass filter has left every nth row's noise independent, or else 1."""
    fine, coarse = recording.scale.noise, coarse_noise(recording)
    if np.median(fine / coarse) > _FILTERED or np.median(fine) > _FILTERED_POWER:
        return 1
    for stride in range(2, most := max(_widest(recording), _USUAL_STRIDES)):
        finer, fine = fine, coarse_noise(recording, stride)
        if np.median(fine / finer) < (stride / (stride - 1)) ** _LEVELLING_OFF:
            return stride
    return most


def filtered_colour(variance: ByChannel, stride: int) -> Colour:
    """Noise that fills a share 1 / `stride` of the band."""
    correlations = np.sinc(np.arange(_ORDER_OF_A_FILTER + 1) / stride) / (1 + _BEYOND_THE_BAND)
    correlations[0] = 1
    orders = range(1, _ORDER_OF_A_FILTER + 1)
    partials = np.array(
        [solve_toeplitz(correlations[:n], correlations[1 : n + 1])[-1] for n in orders]
    )
    return Colour(partials, variance * np.prod(1 - partials**2))


def spaced(recording: Recording, stride: int) -> Recording:
    """With only each channel's first value in every `stride` rows. The others are missing."""

    def thinned(values: Values) -> Values:
        earlier = np.cumsum(seen := np.isfinite(values), axis=0) - seen
        firsts = np.arange(len(values)) // stride * stride
        return np.where(earlier == earlier[firsts], values, np.nan)

    return recording.with_values(thinned)


def _widest(recording: Recording) -> int:
    return max(2, round(recording.scale.period / _SAMPLES_IN_A_PERIOD))
