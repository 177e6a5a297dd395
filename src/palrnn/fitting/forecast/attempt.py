"""One attempt of the forecast fit: training, the twin, and the noise."""

from dataclasses import replace

import numpy as np

from palrnn.data.recording import Recording
from palrnn.fitting.evidence.ascent import Proceed
from palrnn.fitting.evidence.finish import ready_to_run, with_first_state, with_typical_start
from palrnn.fitting.forecast.noise import with_fitted_noise
from palrnn.fitting.forecast.training import trained
from palrnn.fitting.sensor.guess import first_disturbance
from palrnn.inference.held_out import Scorer
from palrnn.model.rounded_gates import Factors
from palrnn.settings.forecast_fit import ForecastFitSettings
from palrnn.settings.sensor import NO_PARTS, SensorParts

_MOST_ROWS, _ROWS_FOR_STATES = 400_000, 50_000


def fit_forecast(
    recording: Recording,
    scorer: Scorer,
    settings: ForecastFitSettings,
    seed: int,
    proceed: Proceed = lambda work: True,
    start: Factors | None = None,
    parts: SensorParts = NO_PARTS,
) -> Factors | None:
    """The model with its noise, or None if no trial is longer than the horizon."""
    recording = recording.first(_MOST_ROWS)
    disturbance, cleaned = first_disturbance(recording, parts)
    read = (
        recording.with_rows(list(map(disturbance.levelled, recording.rows)))
        if disturbance
        else None
    )
    if not (factors := trained(cleaned, settings, seed, proceed, start, read)):
        return None
    factors = replace(factors, disturbance=disturbance)
    tracks, misses, N = [], [], recording.n_channels
    for rows in recording.first(_ROWS_FOR_STATES).rows:
        states, settled = factors.encoded(rows), min(settings.history, len(rows) // 4)
        seen = np.isfinite(rows[:, :N]).sum(axis=1) > 0
        tracks.append(np.c_[states, rows[:, N:]][settled:][seen[settled:]])
        missed = states[1:] - factors.step(states[:-1], rows[:-1, N:])
        misses.append(missed[settled:][seen[1:][settled:]])
    visited, missed = np.concatenate(tracks), np.concatenate(misses)
    if not len(missed):
        return None
    factors = with_typical_start(ready_to_run(with_first_state(factors, visited), visited))
    return with_fitted_noise(factors, scorer, np.mean(missed**2, axis=0))
