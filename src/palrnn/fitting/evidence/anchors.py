"""Rough values of the hidden states, given to the filter as further channels.

With a poor model and nothing to hold its hidden states, a filter loses the data, and the evidence
becomes too rough to climb. So anchors hold them everywhere at first. Later they hold them only
where a window begins, and the evidence alone decides what the hidden states mean.
"""

from dataclasses import replace

import numpy as np

from palrnn.data.recording import Recording
from palrnn.data.time_scale import TimeScale
from palrnn.fitting.evidence.ascent import Point
from palrnn.support.arrays import Trials, Values


def with_anchors(recording: Recording, rough: Trials) -> list[Values]:
    """The channels, the rough hidden states, and any inputs."""
    parts = zip(recording.values, rough, recording.inputs, strict=True)
    return [np.c_[y, x[:, recording.n_channels :], u] for y, x, u in parts]


def only_at_start(windows: Trials, scale: TimeScale, states: int) -> list[Values]:
    result = [window.copy() for window in windows]
    for window in result:
        first = int(np.argmax(np.isfinite(window[:, states - 1])))
        window[first + 1 + int(scale.correlation_time) :, len(scale.noise) : states] = np.nan
    return result


def anchored(point: Point, scale: TimeScale) -> Point:
    # Rough values err alike for a correlation time, so each of them must count for less.
    anchor, factors = 0.02 + 0.01 * scale.correlation_time, point.factors
    R = np.r_[factors.R, np.full(factors.n_states - factors.n_channels, anchor)]
    return replace(point, factors=replace(factors, R=R), anchor=anchor)


def released(point: Point, scale: TimeScale) -> Point:
    factors = replace(point.factors, R=point.factors.R[: len(scale.noise)])
    return replace(point, factors=factors, anchor=0.0)
