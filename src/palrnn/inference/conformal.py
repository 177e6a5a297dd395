"""Forecast bands that are set from held-out errors, as in split conformal prediction.

For each group of leads, an ensemble is stretched about its mean by the factor with which its 90%
band would have held the held-out rows.
"""

import numpy as np
from jaxtyping import Float

from palrnn.inference.forecast import Ensemble, forecast_band, mean_over_origins
from palrnn.inference.held_out import Runs, Scorer
from palrnn.inference.origins import Origins
from palrnn.support.arrays import Array

_LEVEL, _HIGHEST_LEVEL = 0.9, 0.97
_GROUP_EDGES = (2, 8, 16)
_FACTORS = (0.3, 5.0)
# With this many independent forecasts, a band is narrowed by half of what they ask for.
_ENOUGH_TO_NARROW = 20
_MOST_GAIN = 5


def band_factors(scorer: Scorer, runs: Runs) -> list[tuple[float, float]]:
    """Pairs of a lead, counted from 0, and its factor."""
    (low, _, high), mean = forecast_band(runs, _LEVEL), runs.mean(axis=0)
    reach = np.where(scorer.truth > mean, high - mean, mean - low)
    needed = np.abs(scorer.truth - mean) / np.maximum(reach, 1e-12)
    pairs = []
    for group in filter(len, np.split(np.arange(len(scorer.leads)), _GROUP_EDGES)):
        count = _effective_count(needed[:, group], scorer.origins)
        level = min(_LEVEL * (1 + 0.5 / count), _HIGHEST_LEVEL)
        factor = float(np.clip(np.nanquantile(needed[:, group], level), *_FACTORS))
        factor **= 1 if factor > 1 else count / (count + _ENOUGH_TO_NARROW)
        pairs.append((float(scorer.leads[group].mean()), factor))
    return pairs


def _effective_count(needed: Float[Array, "origin lead channel"], origins: Origins) -> float:
    """How many independent values would tell a band's coverage as well as these do.

    That is more than the number of independent forecasts where their errors are mostly white.
    """
    held = np.ma.masked_array(needed <= np.nanquantile(needed, _LEVEL), np.isnan(needed))
    error = mean_over_origins(held.mean(axis=(1, 2)), origins.dependence)[1]
    count = _LEVEL * (1 - _LEVEL) / max(np.nan_to_num(error, nan=1.0) ** 2, 1e-12)
    return float(np.clip(count, origins.independent, _MOST_GAIN * origins.independent))


def stretched(ensemble: Ensemble, factors: Float[Array, "group 2"]) -> Ensemble:
    by_lead, mean = np.interp(np.arange(ensemble.shape[1]), *factors.T), ensemble.mean(axis=0)
    return mean + by_lead[:, None] * (ensemble - mean)


def stretched_states(
    ensemble: Ensemble,
    factors: Float[Array, "group 2"],
    noise: Float[Array, " observed"],
    later_noise: Float[Array, " observed"],
) -> Ensemble:
    """Runs that lack their `noise`, as wide with the `later_noise` as `stretched` makes them."""
    by_lead, mean = np.interp(np.arange(ensemble.shape[1]), *factors.T), ensemble.mean(axis=0)
    variance = ensemble.var(axis=0) + 1e-300
    wanted = by_lead[:, None] ** 2 * (variance + noise) - later_noise
    return mean + np.sqrt(np.maximum(wanted / variance, _FACTORS[0] ** 2)) * (ensemble - mean)
