"""Recordings that settle or start up, whose trials are judged from their own starts.

A run from a trial's start must take the same values as the trial does in each quarter of it. The
measure is the Wasserstein distance between the two, so that a slip of phase does not count.
"""

import numpy as np
from jaxtyping import Float

from palrnn.analysis.runs import run_orbit
from palrnn.data.recording import Recording
from palrnn.inference.filter import filter_windows
from palrnn.model.dynamics import StateSpace
from palrnn.support.arrays import Array, Trials, Values
from palrnn.support.seeds import generator

_PARTS, _SHORTEST, _MOST_TRIALS = 4, 40, 24
_CHANGE, _MOSTLY, _FEWEST_ALIKE = 2.5, 0.8, 3
_LEAST_SPREAD = 0.1
_START = 8  # The filter reads one part in this many of a trial.


def _spreads(trials: Trials, count: int = _PARTS) -> Float[Array, "trial part"]:
    parts = [np.array_split(trial, count) for trial in trials if len(trial) >= _SHORTEST]
    return np.reshape([[_spread(part) for part in own] for own in parts], (-1, count))


def _spread(values: Values) -> float:
    return float(np.ma.masked_invalid(values).std(axis=0).filled(np.nan).mean())


def dies_down(recording: Recording) -> bool:
    """Whether the usual trial ends far calmer than it begins, or nearly all grow ever calmer."""
    if recording.is_driven or not len(spreads := _spreads(recording.values)):
        return False
    first, _, *late = np.median(spreads, axis=0)
    falling = (np.diff(spreads) < 0).all(axis=1)
    is_steady = len(spreads) >= _FEWEST_ALIKE and falling.mean() >= _MOSTLY
    return bool(is_steady or _CHANGE * max(late) < first)


def is_transient(recording: Recording) -> bool:
    """Whether it dies down, or several trials start up from rest."""
    spreads = _spreads(recording.values, _START)
    if recording.is_driven or len(spreads) < _FEWEST_ALIKE:
        return dies_down(recording)
    grows = spreads[:, _START // 2 :].min(axis=1) > _CHANGE * spreads[:, 0]
    return bool(grows.mean() > 0.5) or dies_down(recording)


def transient_distance(model: StateSpace, recording: Recording) -> float:
    """In the usual trial, and in units of the spread of each quarter."""
    trials = [trial for trial in recording.rows if len(trial) >= _SHORTEST]
    trials, N = trials[:: -(-len(trials) // _MOST_TRIALS)], recording.n_channels
    starts = filter_windows(model, [trial[: len(trial) // _START] for trial in trials])
    noise, distances = np.minimum(model.sensor.noise, recording.scale.noise), []
    for trial, found in zip(trials, starts, strict=True):
        values, inputs = np.hsplit(trial[len(found.means) :], [N])
        run = run_orbit(model, found.means[-1], len(values), inputs=inputs).values
        run = generator("transients").normal(np.nan_to_num(run, nan=1e6), np.sqrt(noise))
        pairs = zip(np.array_split(values, _PARTS), np.array_split(run, _PARTS), strict=True)
        distances.append(np.mean([_distance(*pair) for pair in pairs]))
    return float(np.median(distances))


def _distance(values: Values, run: Values) -> float:
    apart = np.sort(values, axis=0) - np.sort(np.where(np.isnan(values), np.nan, run), axis=0)
    if np.isnan(apart).all():
        return 0.0
    return float(np.nanmean(np.abs(apart)) / (np.nan_to_num(_spread(values)) + _LEAST_SPREAD))
