"""Standardising, and the values that would spoil it."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from palrnn.data.series import Series
from palrnn.support.arrays import ByChannel, ByTime, Trials, Values
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
OUTLIER_RANGES = 100
_MOSTLY = 0.8
_BLOCK = 16


def fit_scaling(
    train: Trials, channels: Sequence[str], may_be_silent: bool = False
) -> tuple[ByChannel, ByChannel]:
    """Mean and standard deviation of each channel. A constant channel is an error.

    The neurons of a population `may_be_silent`, mostly or throughout.
    """
    means, scales = [], []
    for name, column in zip(channels, _columns(train), strict=True):
        values = column[~np.isnan(column)]
        if may_be_silent and not values.any():
            values = np.r_[values, 0, 1]
        if not values.size or np.ptp(values) <= 4 * np.spacing(np.abs(values).max()):
            state = "constant" if values.size else "missing"
            raise InputError(
                f"channel {name!r} is {state} throughout the training part of the data. "
                "Leave it out with --columns."
            )
        if not may_be_silent and (share := _share_of_commonest(values)) > _MOSTLY:
            logger.warning(
                "Channel %r is constant for %.0f%% of the training data, so its noise may end at "
                "the variance floor, and its evidence will be flattering",
                name,
                100 * share,
            )
        size = np.abs(values).max()  # Squares of very large or small values would leave float64.
        means.append(np.mean(values / size) * size)
        scales.append(np.std(values / size) * size)
    return np.array(means), np.array(scales)


def _columns(trials: Trials) -> Iterator[ByTime]:
    """Copied in blocks, since a wide table is slow to read down its columns."""
    for first in range(0, trials[0].shape[1], _BLOCK):
        yield from np.concatenate([trial[:, first : first + _BLOCK] for trial in trials]).T.copy()


def _share_of_commonest(values: ByTime) -> float:
    """Exact above three quarters, where most neighbours are equal and that value is the median."""
    if np.mean(values[1:] == values[:-1]) < 0.4:
        return 0.0
    return float(np.mean(values == np.median(values)))


def outlier_bounds(trials: Trials) -> tuple[ByChannel, ByChannel]:
    """For each channel, OUTLIER_RANGES times its central 98% range below and above that range."""
    bounds = []
    for column in _columns(trials):
        values = np.sort(column[~np.isnan(column)])
        trim = max(1, len(values) // 100)
        low, high = (values[trim], values[-1 - trim]) if len(values) >= 5 else (0, 0)
        margin = OUTLIER_RANGES * (high - low) or np.inf
        bounds.append((low - margin, high + margin))
    lower, upper = np.array(bounds).T
    return lower, upper


def report_outliers(series: Series, bounds: tuple[ByChannel, ByChannel], consequence: str) -> None:
    masks = [(trial < bounds[0]) | (trial > bounds[1]) for trial in series.trials]
    if count := sum(int(mask.sum()) for mask in masks):
        trial = next(n for n, mask in enumerate(masks) if mask.any())
        step, channel = np.argwhere(masks[trial])[0]
        logger.warning(
            "%s, channel %r: %g is an outlier, far outside the other values%s. %s",
            series.locate(trial, step),
            series.labels[channel],
            series.trials[trial][step, channel],
            f" (the first of {count})" if count > 1 else "",
            consequence,
        )


def without_outliers(trials: Trials, bounds: tuple[ByChannel, ByChannel]) -> list[Values]:
    return [np.where((trial < bounds[0]) | (trial > bounds[1]), np.nan, trial) for trial in trials]
