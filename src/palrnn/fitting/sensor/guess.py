"""The disturbance that a fit starts from, and the recording without it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from palrnn.data.recording import Recording
from palrnn.fitting.sensor.colour import first_colour
from palrnn.fitting.sensor.drift import SlowSpectrum
from palrnn.fitting.sensor.hum import first_hum, sinusoid
from palrnn.model.disturbance import Disturbance, Drift, Part
from palrnn.settings.sensor import SensorParts

_PERIODS_FOR_A_LEVEL = 4


class Guess(NamedTuple):
    """The `cleaned` recording has lost its baseline and hum, but none of its noise."""

    disturbance: Disturbance | None
    cleaned: Recording


def first_disturbance(recording: Recording, wanted: SensorParts) -> Guess:
    cleaned, parts = recording, list[Part]()
    if wanted.drift:
        spectrum = SlowSpectrum.of(recording.values)
        cleaned = recording.with_values(lambda trial: trial - spectrum.baseline(trial))
    for period in wanted.hum:
        parts.append(first_hum(cleaned.values, period))
        cleaned = _without_hum(cleaned, period)
    if wanted.drift:
        span = round(_PERIODS_FOR_A_LEVEL * cleaned.scale.period)
        parts.insert(0, spectrum.drift(recording.values, span))
    if wanted.colour:
        parts.insert(0, first_colour(cleaned))
    return Guess(Disturbance(tuple(parts)) if parts else None, cleaned)


def without_trend(recording: Recording) -> Recording:
    spectrum = SlowSpectrum.of(recording.values)
    return recording.with_values(lambda trial: trial - spectrum.baseline(trial, only_trend=True))


def with_trend(fitted: Disturbance, guess: Disturbance) -> Disturbance:
    """The drift of a fit `without_trend` gets back what the recording's own guess has more."""

    def restored(own: Part, first: Part) -> Part:
        if not (isinstance(own, Drift) and isinstance(first, Drift)):
            return own
        bends = np.maximum(own.steps[:, 1], first.steps[:, 1])
        return replace(first, steps=np.c_[own.steps[:, 0], bends])

    return Disturbance(tuple(map(restored, fitted.parts, guess.parts)))


def _without_hum(recording: Recording, period: float) -> Recording:
    return recording.with_values(lambda trial: trial - sinusoid(trial, period))
