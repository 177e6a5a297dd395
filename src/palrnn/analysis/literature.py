"""The distances as the papers on teacher forcing compute them, so that figures can be compared.

They score the noise-free run against the whole noisy recording, and have no floor.
"""

from dataclasses import dataclass

import numpy as np

from palrnn.analysis.distances import Grid, Mixture, complete_rows
from palrnn.analysis.runs import free_values
from palrnn.analysis.scores import mean_and_error
from palrnn.analysis.spectra import SMOOTHING_BINS, hellinger_distance
from palrnn.data.recording import Recording
from palrnn.model.dynamics import StateSpace
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.support.seeds import derive_seed

_BINS, _MOST_BINNED_CHANNELS = 30, 4
_MOST_RUNS = 4


@dataclass(frozen=True)
class Literature:
    """Distances of noise-free runs from the recording, by the estimators of published work.

    Each standard error is over the runs.

    Attributes:
        d_stsp_binned: D_stsp on a grid of 30 bins per axis, or NaN for more than four channels.
        d_stsp_binned_se: Its standard error.
        d_stsp_gmm: D_stsp between Gaussian mixtures whose variance is 1, on z-scores.
        d_stsp_gmm_se: Its standard error.
        d_h: The Hellinger distance between power spectra that are smoothed over 20 bins.
        d_h_se: Its standard error.
    """

    d_stsp_binned: float
    d_stsp_binned_se: float
    d_stsp_gmm: float
    d_stsp_gmm_se: float
    d_h: float
    d_h_se: float


def as_published(
    model: StateSpace, recording: Recording, settings: DynamicsSettings, seed: int
) -> Literature:
    values = np.concatenate(recording.first(settings.steps).values)
    if len(rows := complete_rows(values)) < 2:
        return Literature(*[np.nan] * 6)
    grid = Grid(rows, _BINS) if recording.n_channels <= _MOST_BINNED_CHANNELS else None
    mixture, smoothing, scores = Mixture(rows, bandwidth=1.0), SMOOTHING_BINS / len(values), []
    for number in range(min(settings.starts, _MOST_RUNS)):
        own = derive_seed("literature", seed, number)
        run = free_values(model, len(values), own, burn_in=settings.burn_in, recording=recording)
        binned = grid.divergence(run) if grid else np.nan
        rhythm = hellinger_distance(values, run, smoothing=smoothing)
        scores.append([binned, mixture.divergence(run), rhythm])
    return Literature(*np.transpose(mean_and_error(np.array(scores))).ravel().tolist())
