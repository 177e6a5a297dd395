"""A recording without the drift and hum that a model's filter finds in it."""

import numpy as np

from palrnn.data.recording import Recording
from palrnn.inference.filter import filter_windows
from palrnn.model.disturbance import Drift, Hum
from palrnn.model.dynamics import StateSpace


def without_baseline(model: StateSpace, recording: Recording) -> Recording:
    """It keeps its noise. If the sensor adds neither, this is the very same recording."""
    if not ((own := model.sensor.disturbance) and (own.has(Drift) or own.has(Hum))):
        return recording
    rows = [trial.copy() for trial in recording.rows]
    for trial, found in zip(rows, filter_windows(model, recording.rows), strict=True):
        trial[:, : own.n_channels] -= np.nan_to_num(own.added(found.disturbances, Drift, Hum))
    return recording.with_rows(rows)
