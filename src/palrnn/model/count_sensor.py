"""Counts around a rate r: negative binomial with the variance r + dispersion r², or Poisson's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float

from palrnn.model.disturbance import Disturbance
from palrnn.model.links import LogLink, PowerLink
from palrnn.model.sensor import Covariances, Loadings, Rows, Summaries
from palrnn.support.arrays import Array, ByChannel, Values

_POISSON = 1e-8  # Any dispersion below this is none.
# A Gaussian filter would take one count at a lower rate for an outlier.
_LEAST_VARIANCE = 0.25
_MOST_RATE = 1e15


def log_probabilities(counts: Rows, rates: Rows, dispersion: ByChannel | float) -> Rows:
    """0 for a missing count."""
    from scipy.special import betaln  # Opening a model needs no SciPy.

    size = 1 / np.maximum(dispersion, _POISSON)
    ways = -betaln(size, counts + 1) - np.log(size + counts)
    each = ways + counts * np.log(rates / size) - (size + counts) * np.log1p(rates / size)
    return np.where(np.isnan(counts), 0.0, each)


@dataclass(frozen=True, eq=False)
class CountSensor:
    """Its rows are counts in standardised `units`. Fits take a summary's `noise` for Gaussian."""

    units: PowerLink
    population: LogLink | None
    dispersion: ByChannel
    noise: Float[Array, " observed"]
    disturbance: Disturbance | None = None

    @property
    def link(self) -> PowerLink | LogLink:
        return self.population or self.units

    @property
    def n_channels(self) -> int:
        return len(self.dispersion)

    @property
    def n_observed(self) -> int:
        return len(self.noise)

    @cached_property
    def counting_noise(self) -> Float[Array, " observed"]:
        """The variance that counting gives a summary. A fit may take some for process noise."""
        information = self.scoring(np.ones(self.n_channels), np.zeros(self.n_observed), 0.0)[1]
        return np.maximum(self.noise, np.diag(np.linalg.inv(information)))

    def rates(self, states: Summaries) -> Rows:
        return self.link.rates(states @ self.link.loadings.T)

    def scoring(
        self, counts: Rows, states: Summaries, least_variance: float
    ) -> tuple[Summaries, Covariances]:
        """The gradient of each row's log probability in the states, and Fisher's information."""
        loadings, rates, seen = self.link.loadings, self.rates(states), ~np.isnan(counts)
        slopes = self.link.slopes(rates)
        weights = seen * slopes / np.maximum(rates + self.dispersion * rates**2, least_variance)
        information = np.stack([weights * slopes * own @ loadings for own in loadings.T], axis=-1)
        pulls = weights * (np.nan_to_num(counts) - rates)
        return pulls @ loadings, information + 1e-9 * np.eye(self.n_observed)

    def summarise(self, rows: Rows) -> Summaries:
        return self.population.estimate(self.units.counts(rows)) if self.population else rows

    def rest_evidence(self, rows: Rows) -> Float[Array, "*step"]:
        """By Laplace's method. `inference.counts` has the evidence without that approximation."""
        if not self.population:
            return np.zeros(rows.shape[:-1])
        counts, summaries = self.units.counts(rows), self.summarise(rows)
        states = np.nan_to_num(summaries)
        volume = np.linalg.slogdet(self.scoring(counts, states, 0.0)[1] / (2 * np.pi))[1]
        peak = log_probabilities(counts, self.rates(states), self.dispersion).sum(axis=-1)
        standardising = ~np.isnan(rows) @ np.log(self.units.scale)
        return standardising + np.where(np.isnan(summaries[..., 0]), 0.0, peak - volume / 2)

    def expand(self, summaries: Summaries, rng: np.random.Generator | None = None) -> Rows:
        """The rates, or with `rng` counts. These hold all noise, so `summaries` must have none."""
        if rng is None:
            return self.units.estimate(self.rates(summaries)) if self.population else summaries
        rates, size = self.rates(summaries), 1 / np.maximum(self.dispersion, _POISSON)
        mixed = np.fmin(rates * rng.gamma(size, 1 / size, rates.shape), _MOST_RATE)
        return self.units.estimate(np.where(np.isnan(rates), np.nan, rng.poisson(mixed)))

    def variances(self, covariances: Covariances) -> Rows:
        """Those of the channels' drives."""
        return np.vecdot(self.link.loadings @ covariances, self.link.loadings)

    def whitened(self, rows: Values, about: Values | None = None) -> tuple[Summaries, Loadings]:
        """The summaries with their usual noise, or the likelihood expanded `about` some states."""
        if about is None:
            sd = np.sqrt(self.noise)
            return np.ascontiguousarray(self.summarise(rows) / sd), np.diag(1 / sd)[None]
        least = 0.0 if self.population else _LEAST_VARIANCE
        score, information = self.scoring(self.units.counts(rows), about, least)
        roots = np.linalg.cholesky(information)
        values = np.matvec(roots.mT, about) + np.linalg.solve(roots, score[..., None])[..., 0]
        values[np.isnan(rows).all(axis=1) if self.population else np.isnan(rows)] = np.nan
        return np.ascontiguousarray(values), np.ascontiguousarray(roots.mT)
