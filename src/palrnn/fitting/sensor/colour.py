"""A first guess of coloured noise, which is more like white between rows that lie further apart."""

import numpy as np

from palrnn.data.recording import Recording
from palrnn.data.time_scale import time_scale
from palrnn.model.disturbance import Colour
from palrnn.support.arrays import ByChannel

_SAMPLES_IN_A_PERIOD, _FIRST_PARTIAL = 20, 0.8
# Red noise keeps more of its power than this at the highest frequencies, and filtered noise less.
_FILTERED, _ORDER_OF_A_FILTER = 0.02, 4


def coarse_noise(recording: Recording) -> ByChannel:
    """The noise's variance, as rows show it that are as far apart as the signal allows."""
    stride = max(2, round(recording.scale.period / _SAMPLES_IN_A_PERIOD))
    return time_scale([trial[::stride] for trial in recording.values]).noise


def first_colour(recording: Recording) -> Colour:
    """More terms than the noise needs would let the fit take it for process noise."""
    fine, coarse = recording.scale.noise, coarse_noise(recording)
    order = _ORDER_OF_A_FILTER if np.median(fine / coarse) < _FILTERED else 1
    return Colour(_FIRST_PARTIAL * np.eye(order)[0], np.maximum(coarse, fine))
