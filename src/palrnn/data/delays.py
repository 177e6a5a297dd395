"""Choosing an embedding: a lag from mutual information, a dimension from false neighbours."""

import numpy as np
from jaxtyping import Float

from palrnn.model.embedding import Embedding
from palrnn.support.arrays import Array, ByTime, Trials
from palrnn.support.errors import InputError

_MOST_STEPS = 20_000
_MOST_LAG = 200
_MOST_DELAYS = 8
_FEWEST_POINTS = 50


def suggest_embedding(trials: Trials, lag: int | None = None) -> Embedding:
    """A starting point for standardised trials. Validation scores should have the last word."""
    lag = lag or suggest_lag(trials)
    shares: list[float] = []
    for delays in range(1, _MOST_DELAYS + 1):
        points = _complete_rows(Embedding(delays + 1, lag), trials)
        if len(points) < _FEWEST_POINTS:
            break
        shares.append(_false_neighbours(points, trials[0].shape[1]))
        if shares[-1] < 0.01:
            break
    if not shares:
        raise InputError("the data are too short to suggest an embedding: give --delays and --lag")
    # Noise keeps the share above zero, so take the first dimension that is near the best.
    return Embedding(1 + int(np.argmax(np.array(shares) <= min(shares) + 0.02)), lag)


def suggest_lag(trials: Trials) -> int:
    """The first minimum of the mutual information between x[t] and x[t − lag] (Fraser, Swinney).

    The search ends earlier once the information has fallen to a fifth of that at lag 1.
    """
    channels = trials[0].shape[1]
    curve: list[float] = []
    for lag in range(1, _MOST_LAG + 1):
        pairs = _complete_rows(Embedding(2, lag), trials)
        if len(pairs) < _FEWEST_POINTS:
            break
        curve.append(
            sum(_information(pairs[:, n], pairs[:, channels + n]) for n in range(channels))
        )
        if len(curve) > 1 and curve[-1] >= curve[-2]:
            return lag - 1
        if curve[-1] < curve[0] / 5:
            break
    return max(len(curve), 1)


def _complete_rows(embedding: Embedding, trials: Trials) -> Float[Array, "row embedded"]:
    embedded = embedding.apply([trial[: _MOST_STEPS + embedding.span] for trial in trials])
    rows = np.concatenate(embedded) if embedded else np.empty((0, 0))
    return rows[~np.isnan(rows).any(axis=1)][:_MOST_STEPS]


def _information(first: ByTime, second: ByTime) -> float:
    bins = int(np.clip(np.sqrt(len(first) / 20), 4, 16))
    joint = np.histogram2d(first, second, bins)[0] / len(first)
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    seen = joint > 0
    return float(np.sum(joint[seen] * np.log(joint[seen] / independent[seen])))


def _false_neighbours(points: Float[Array, "row embedded"], channels: int) -> float:
    """The share of nearest neighbours that one more delay pulls apart (Kennel et al., 1992)."""
    from scipy.spatial import KDTree

    # Without repeats, since quantised data have many neighbours at distance zero.
    known, kept = np.unique(points[:, :-channels], axis=0, return_index=True)
    if len(known) < 2:
        return 1.0
    added = points[kept, -channels:]
    asked = np.arange(0, len(known), max(1, len(known) // 2000))
    distance, neighbour = (found[:, 1] for found in KDTree(known).query(known[asked], k=2))
    jump = np.linalg.norm(added[asked] - added[neighbour], axis=1)
    size = np.sqrt(added.var(axis=0).sum())
    # A jump that is small beside the attractor is noise, however close the neighbour was.
    torn = (jump > 10 * distance) & (jump > 0.1 * size)
    return float(np.mean(torn | (np.hypot(distance, jump) > 2 * size)))
