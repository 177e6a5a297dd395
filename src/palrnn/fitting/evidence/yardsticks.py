"""The denoised recording, against which a noise-free run can be measured finely."""

import numpy as np

from palrnn.analysis.resemblance import Yardstick
from palrnn.data.time_scale import TimeScale
from palrnn.inference.lane_evidence import filter_windows
from palrnn.inference.windowing import windows_of
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Trials

_MOST_ROWS = 60_000
_LOST = 2.0
_SLACK = 1.25, 5e-4
_MUCH_WANDER = 0.2


def is_noisy(factors: Factors, scale: TimeScale) -> bool:
    """Whether the process noise of one correlation time matters beside the observation noise."""
    wander = factors.Q[: factors.n_channels] * scale.correlation_time
    return bool(wander.mean() > _MUCH_WANDER * factors.R.mean())


def denoised_yardstick(factors: Factors, trials: Trials, scale: TimeScale) -> Yardstick | None:
    """None if the model takes more for noise than the data show, or if its filter is mostly lost.

    The filter would then draw the data onto its own attractor, whatever that is.
    """
    if (_SLACK[0] * scale.noise + _SLACK[1] < factors.R).any():
        return None
    N, windows = factors.n_channels, windows_of(trials, scale.period, _MOST_ROWS)
    means, variances = [], []
    for part, window in zip(filter_windows(factors, windows), windows, strict=True):
        settled = min(len(window) // 8, 100)
        surprise = (part.innovations**2 / part.innovation_variances)[settled:]
        if factors.n_states > N and not np.nansum(surprise) <= _LOST * np.isfinite(surprise).sum():
            continue
        means.append(np.where(np.isnan(window[:, :N]), np.nan, part.means[:, :N])[settled:])
        variances.append(part.variances[settled:, :N])
    if 2 * len(means) < len(windows):
        return None
    error = np.median(np.concatenate(variances), axis=0)
    if not np.isfinite(error).all():
        return None
    # Process noise thickens the attractor by about what it adds in one correlation time.
    wander = np.minimum(factors.Q[:N] * scale.correlation_time, 0.02)
    return Yardstick(means, scale, noise=error + wander, blur=error + wander)
