"""Many channels with few states behind them: y = O x + N(0, diag R).

A row's summary is its weighted least-squares estimate of x, its *components* (Jungbacker and
Koopman, 2015).
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from palrnn.model.disturbance import Disturbance
from palrnn.model.sensor import Covariances, Loadings, Rows, Summaries
from palrnn.support.arrays import Array, ByChannel, Values

# A row whose gaps make its estimate this many times as uncertain as usual counts as missing.
_MOST_UNCERTAIN = 4.0


@dataclass(frozen=True, eq=False)
class MatrixSensor:
    """`fitted_noise` is that of the components, once a fit has found it."""

    O: Float[Array, "channel observed"]  # noqa: E741
    R: ByChannel
    fitted_noise: Float[Array, " observed"] | None = None
    disturbance: Disturbance | None = None

    @property
    def n_channels(self) -> int:
        return len(self.O)

    @property
    def n_observed(self) -> int:
        return self.O.shape[1]

    @property
    def noise(self) -> Float[Array, " observed"]:
        if self.fitted_noise is None:
            return np.diag(np.linalg.inv(self.O.T @ self._weighted))
        return self.fitted_noise

    @property
    def _weighted(self) -> Float[Array, "channel observed"]:
        return self.O / self.R[:, None]

    def summarise(self, rows: Rows) -> Summaries:
        return self._estimated(rows)[0]

    def rest_evidence(self, rows: Rows) -> Float[Array, "*step"]:
        estimates, log_volume = self._estimated(rows)
        each = (rows - estimates @ self.O.T) ** 2 / self.R + np.log(2 * np.pi * self.R)
        rest = np.nansum(each, axis=-1) + log_volume - self.n_observed * np.log(2 * np.pi)
        return np.where(np.isnan(estimates[..., 0]), 0.0, -rest / 2)

    def expand(self, summaries: Summaries, rng: np.random.Generator | None = None) -> Rows:
        if rng is None:
            return summaries @ self.O.T
        noise = rng.standard_normal((*summaries.shape[:-1], self.n_channels))
        noise *= np.sqrt(self.R)
        noise += (summaries - self.summarise(noise)) @ self.O.T
        return noise

    def variances(self, covariances: Covariances) -> Rows:
        return np.vecdot(self.O @ covariances, self.O)

    def whitened(self, rows: Values, about: Values | None = None) -> tuple[Summaries, Loadings]:
        """Gaps add to a whole row's noise what they add to the error of its estimate."""
        k, seen, weighted = self.n_observed, ~np.isnan(rows), self._weighted
        whole, sums = self.O.T @ weighted, np.where(seen, rows, 0) @ weighted
        if seen.all():
            own = whole[None]
        else:
            own = np.stack([seen @ (self.O * weighted[:, [i]]) for i in range(k)], axis=1)
        correction = np.linalg.inv(np.eye(k) + own @ (np.diag(self.noise) - np.linalg.inv(whole)))
        # The little that is added lets a row have fewer values than there are components.
        roots = np.linalg.cholesky(correction @ own + np.diag(1e-11 / self.noise))
        values = np.matvec(np.linalg.solve(roots, correction), sums)
        values[~seen.any(axis=1)] = np.nan
        return np.ascontiguousarray(values), np.ascontiguousarray(roots.mT)

    def _estimated(self, rows: Rows) -> tuple[Summaries, Float[Array, "*step"]]:
        """The estimates, and the log determinants of their precisions."""
        flat, k = rows.reshape(-1, self.n_channels), self.n_observed
        weighted, missing = self._weighted, np.isnan(flat)
        whole, gaps = self.O.T @ weighted, np.flatnonzero(missing.any(axis=1))
        sums = (np.where(missing, 0.0, flat) if gaps.size else flat) @ weighted
        estimates = np.linalg.solve(whole, sums.T).T
        volumes = np.full(len(flat), np.linalg.slogdet(whole)[1])
        products = (self.O[:, :, None] * weighted[:, None]).reshape(-1, k * k) if gaps.size else 0
        for part in np.array_split(gaps, -(-gaps.size // 2_000)) if gaps.size else ():
            own = (~missing[part] @ products).reshape(-1, k, k) + 1e-9 * whole
            spreads = np.linalg.inv(own)
            usable = np.einsum("tij,ij->t", spreads, whole) < _MOST_UNCERTAIN * k
            estimates[part] = np.where(usable[:, None], np.matvec(spreads, sums[part]), np.nan)
            volumes[part] = np.linalg.slogdet(own)[1]
        return estimates.reshape(*rows.shape[:-1], k), volumes.reshape(rows.shape[:-1])
