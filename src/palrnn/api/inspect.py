"""What `palrnn inspect` shows: a first look at a recording, before any training."""

import logging
from typing import Any

import numpy as np

from palrnn.data.preparation import prepare
from palrnn.data.series import Series
from palrnn.settings.data import PrepareSettings
from palrnn.support.arrays import ByTime
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
# With more channels than this, a recording seldom needs delays to unfold its attractor.
_MOST_CHANNELS_EMBEDDED = 2


def describe(series: Series) -> dict[str, Any]:
    """Sizes, each channel's range, and the embedding that `fit(delays="auto")` would take."""
    embedding = None
    try:
        few = series.n_channels <= _MOST_CHANNELS_EMBEDDED
        prepared = prepare(series, PrepareSettings(delays="auto" if few else 1))
        embedding = prepared.meta["embedding"] if few else None
    except InputError as error:
        logger.warning("%s", error)
    return {
        "trials": len(series.trials),
        "steps": [len(trial) for trial in series.trials],
        "dt": series.dt,
        **({"time_unit": series.time_unit} if series.time_unit else {}),
        "channels": _channels(series),
        **({"inputs": _channels(series.inputs)} if series.inputs else {}),
        "suggested_embedding": embedding,
    }


def _channels(series: Series) -> list[dict[str, Any]]:
    rows = list(map(_channel, series.labels, np.concatenate(series.trials).T))
    for row, unit in zip(rows, series.units, strict=False):
        row["unit"] = unit
    return rows


def _channel(name: str, column: ByTime) -> dict[str, Any]:
    seen = column[~np.isnan(column)]
    low, mean, high = (seen.min(), seen.mean(), seen.max()) if seen.size else (np.nan,) * 3
    return {"name": name, "missing": len(column) - len(seen), "min": low, "mean": mean, "max": high}
