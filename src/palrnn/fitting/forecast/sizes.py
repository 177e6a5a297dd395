"""The settings of a forecast fit, from the recording's period and the size that is asked for."""

from typing import NamedTuple

import numpy as np

from palrnn.data.recording import Recording
from palrnn.settings.evidence_fit import MAX_STATES
from palrnn.settings.forecast_fit import ForecastFitSettings

_LONGEST, _SHORTEST, _HORIZONS_IN_A_TRIAL = 1_000, 2, 4
_FEWEST_UPDATES, _USUAL_HORIZON = 1_000, 150
_USUAL_HISTORY, _HISTORIES = 16, 40
_TURN, _LARGEST_STEP = 6.0, 0.5


class Size(NamedTuple):
    """A model has at least half of these states beside its channels. `history` is in periods."""

    gates: int
    states: int
    updates: int = 3_000
    history: float = 1.0
    softness: float = 0.1


SMALL, USUAL, LARGE = Size(32, 5), Size(64, 8), Size(96, 12, 10_000)
# These two are slow to overfit a short or noisy recording.
BRIEF, MYOPIC = Size(64, 8, 700), Size(24, 4, history=0.25)
# For very short runs. Their squared error keeps the mean flow through a state where the data wait,
# as a heart does between beats, while the usual loss follows the median, and waits for ever.
BRISK = Size(64, 8, 4_000, softness=3.0)


def forecast_settings(
    train: Recording, periods: float, size: Size, states: int | None = None
) -> ForecastFitSettings:
    """For runs of so many `periods`. Long runs get fewer updates."""
    longest = min(_LONGEST, max(_SHORTEST, max(map(len, train.rows)) // _HORIZONS_IN_A_TRIAL))
    period = min(train.scale.period, longest / 2)
    horizon = int(np.clip(round(periods * period), _SHORTEST, longest))
    usual = min(max(size.states, train.n_channels + size.states // 2), MAX_STATES)
    affordable = max(size.updates * _USUAL_HORIZON // horizon, _FEWEST_UPDATES)
    history = size.history * max(period, horizon * (size.history >= 1))
    if train.is_driven:  # An encoder that reads much of a recording learns its rows by heart.
        history = min(history, max(_USUAL_HISTORY, train.length / _HISTORIES))
    return ForecastFitSettings(
        horizon=horizon,
        history=max(_SHORTEST, round(history)),
        softness=size.softness,
        gates=size.gates,
        states=max(states or usual, train.n_channels),
        step=min(_TURN / horizon, _LARGEST_STEP),
        updates=min(size.updates, affordable),
    )
