"""From the observed states to the rates of counts, and from a row of counts back to the states."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float

from palrnn.model.sensor import Covariances, Rows, Summaries
from palrnn.model.transform import Transform
from palrnn.support.arrays import Array, ByChannel

Loadings = Float[Array, "channel observed"]
# No rate is under this share of the channel's usual one, or a stray count would be impossible.
_LEAST_SHARE = 0.02
_MOST_DRIVE = 12.0
_MOST_STEPS, _LONGEST_STEP, _SETTLED = 30, 1.5, 1e-3
_ENOUGH_COUNTS = 2.5
_FEWEST_SEEN, _BLOCK_VALUES = 0.25, 100_000


@dataclass(frozen=True, eq=False)
class PowerLink:
    """Each state is one channel's rate, transformed and standardised as its counts are."""

    transform: Transform
    mean: ByChannel
    scale: ByChannel

    @property
    def loadings(self) -> Loadings:
        return np.eye(len(self.mean))

    def rates(self, drives: Rows) -> Rows:
        """A channel's *drive* is the states times its loadings."""
        return np.maximum(self.counts(drives), _LEAST_SHARE * self.transform.undone(self.mean))

    def slopes(self, rates: Rows) -> Rows:
        """The derivatives of the rates in their drives, as if they had no floor."""
        return self.scale / self.transform.slopes(rates)

    def estimate(self, counts: Rows) -> Summaries:
        return (self.transform(counts) - self.mean) / self.scale

    def counts(self, rows: Rows) -> Rows:
        return self.transform.undone(rows * self.scale + self.mean)


@dataclass(frozen=True, eq=False)
class LogLink:
    """Many channels with few states behind them: the rates are exp(bias + loadings x)."""

    loadings: Loadings
    bias: ByChannel

    def rates(self, drives: Rows) -> Rows:
        return np.exp(self.bias + np.clip(drives, -_MOST_DRIVE, _MOST_DRIVE))

    def slopes(self, rates: Rows) -> Rows:
        return rates

    def information(self, rates: Rows) -> Covariances:
        """Fisher's, in the states. The little that is added allows for rows with few values."""
        k = self.loadings.shape[1]
        return (rates @ self._products).reshape(*rates.shape[:-1], k, k) + 1e-6 * np.eye(k)

    def leverages(self, covariances: Covariances) -> Rows:
        """The variance of each drive."""
        return covariances.reshape(*covariances.shape[:-2], -1) @ self._products.T

    def estimate(self, counts: Rows) -> Summaries:
        """By Firth's (1993) likelihood, which has little bias and a maximum even without counts.

        Few counts also need a prior, whose shrinkage at the usual rates is then undone.
        """
        flat = counts.reshape(-1, len(self.bias))
        blocks = np.array_split(flat, 1 + flat.size // _BLOCK_VALUES)
        found = np.concatenate([self._estimate(block) for block in blocks])
        found += self._prior * found @ np.linalg.inv(self.information(np.exp(self.bias)))
        return found.reshape(*counts.shape[:-1], self.loadings.shape[1])

    def _estimate(self, counts: Rows) -> Summaries:
        seen, counts = ~np.isnan(counts), np.nan_to_num(counts)
        x = np.full((len(counts), self.loadings.shape[1]), np.nan)
        x[(rows := np.flatnonzero(seen.mean(axis=1) > _FEWEST_SEEN))] = 0
        for _ in range(_MOST_STEPS):
            if not rows.size:
                break
            rates = seen[rows] * self.rates(x[rows] @ self.loadings.T)
            spread = np.linalg.inv(self.information(rates) + self._prior * np.eye(x.shape[1]))
            expected = rates * (1 - self.leverages(spread) / 2)
            step = np.matvec(
                spread, (counts[rows] - expected) @ self.loadings - self._prior * x[rows]
            )
            length = np.abs(step @ self.loadings.T).max(axis=1, keepdims=True)
            x[rows] += step / np.maximum(1, length / _LONGEST_STEP)
            rows = rows[length[:, 0] > _SETTLED]
        return x

    @cached_property
    def _prior(self) -> float:
        """The precision of each state, which is 0 if a row has enough counts for each."""
        return max(0.0, _ENOUGH_COUNTS * self.loadings.shape[1] / np.exp(self.bias).sum() - 1)

    @cached_property
    def _products(self) -> Float[Array, "channel observed*observed"]:
        return (self.loadings[:, :, None] * self.loadings[:, None]).reshape(len(self.bias), -1)
