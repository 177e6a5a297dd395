"""Signs that numbers are not what they seem: a transposed table, a counter, a code for a gap."""

import logging
import re
import warnings

import numpy as np
from jaxtyping import Shaped

from palrnn.recordings.series import Series, listed
from palrnn.settings.base import MAX_CHANNELS
from palrnn.support.arrays import AnyArray, Array, Values
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
_FEWEST_STEPS = 20
_USUAL_STEPS = 100
_MOST_ELECTRODES = 256
_CODE = re.compile(r"-?9{2,}(?:\.9+)?|-9\.99+|-?1e\+[23]\d|9\.9+6*\d*e\+3\d")


def check_orientation(
    values: Shaped[Array, "row column"], source: str, named: bool = False
) -> None:
    """Refuse a table far wider than long, unless its names or values show time down the rows."""
    rows, columns = values.shape
    if columns <= 2 * rows or (named and rows >= _FEWEST_STEPS):
        return
    size = f"{source} has {rows:,} rows and {columns:,} columns"
    if rows >= _FEWEST_STEPS and columns <= MAX_CHANNELS:
        corner = np.ma.filled(values[:1000, :1000].astype(np.float64), np.nan)
        down, across = _roughness(corner), _roughness(corner.T)
        if down < 0.7 * min(across, 1) or (rows >= _USUAL_STEPS and across > 0.7 * down):
            return
        # Neighbouring voxels can be more alike than successive scans.
        if rows > _MOST_ELECTRODES and down < 0.9:
            logger.warning("%s. If time runs along the columns, pass --transpose.", size)
            return
    raise InputError(
        f"{size}, so it looks transposed: time must run down the rows. "
        "Pass --transpose, or --no-transpose if it is right as it is."
    )


def runs_along_trials(array: AnyArray) -> bool:
    """Whether the first of three axes is far longer and smoother than the second."""
    if array.ndim < 3 or len(array) <= max(2 * array.shape[1], _FEWEST_STEPS):
        return False
    corner = np.ma.filled(array[:1000, :100, :10].astype(np.float64), np.nan)
    first, second = (
        _roughness(values.reshape(len(values), -1)) for values in (corner, corner.swapaxes(0, 1))
    )
    return first < 0.5 * second


def _roughness(values: Values) -> float:
    """About one minus the correlation of successive rows: 1 for white noise, 0 for a smooth run.

    The level of each row is taken out, or it would pass for a signal that all columns share.
    """
    with warnings.catch_warnings(action="ignore"):  # Columns may be constant or empty.
        values = values - np.nanmean(values, axis=0)
        values = values - np.nanmean(values, axis=1, keepdims=True)
        steps = np.nanmean(np.diff(values, axis=0) ** 2, axis=0)
        return float(np.nan_to_num(np.nanmedian(steps / np.nanvar(values, axis=0) / 2), nan=1))


def report_counters(series: Series, source: str) -> None:
    values = series.trials[0][:200]
    if len(values) < _FEWEST_STEPS:
        return
    steps = np.diff(values, axis=0)
    step = np.median(steps, axis=0)
    counts = (step > 0) & (np.mean(np.abs(steps - step) <= 1e-3 * step, axis=0) > 0.8)
    if counts.any():
        logger.warning(
            "%s: %s rises evenly, like a counter or a clock, but is read as a channel. If it is "
            "none, pass --time-column, --inputs or --columns.",
            source,
            listed([series.labels[n] for n in np.flatnonzero(counts)[:13]]),
        )


def report_missing_codes(series: Series, source: str) -> None:
    """Name a value such as -99.99 that comes again and lies far from the rest of its channel."""
    values = np.concatenate(series.trials) if len(series.trials) > 1 else series.trials[0]
    said = set()
    for extremes in (np.fmin.reduce(values), np.fmax.reduce(values)):
        for n, code in enumerate(f"{extreme:g}" for extreme in extremes):
            if code in said or not _CODE.fullmatch(code):
                continue
            hits = values[:, n] == extremes[n]
            rest = values[~hits & ~np.isnan(values[:, n]), n]
            if hits.sum() > 1 and rest.size and np.abs(rest - extremes[n]).min() > np.std(rest):
                said.add(code)
                logger.warning(
                    "%s: %s comes %d times in %r, and is likely a code for a missing value. "
                    "If so, pass --missing %s.",
                    *(source, code, hits.sum(), series.labels[n], code),
                )
