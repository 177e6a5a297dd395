"""Many channels with few states behind them: fit their principal components, and map back."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Float
from scipy.linalg import block_diag

from palrnn.models.factors import Factors
from palrnn.recordings.gaps import bridged
from palrnn.recordings.time_scale import TimeScale, first_rows
from palrnn.settings.evidence_fit import MAX_STATES
from palrnn.support.arrays import Array, Trials

_FEW_CHANNELS = 6
_MOST_COMPONENTS = 12
_LEAST_SHARE = 1e-3
_MOST_OF_IT = 0.8
_MOST_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Components:
    """Channels are `loadings` times standardised components, plus noise of variance `rest`.

    `lost` is the share of the channels' variance that is neither noise nor in a component.
    """

    loadings: Float[Array, "channel component"]
    rest: Float[Array, " channel"]
    lost: float

    @classmethod
    def of(cls, trials: Trials, scale: TimeScale) -> Self | None:
        """None if the channels are few, or if there is little to gain."""
        if (N := trials[0].shape[1]) <= _FEW_CHANNELS:
            return None
        rows = np.concatenate([bridged(trial) for trial in first_rows(trials, _MOST_ROWS)])
        cov = rows.T @ rows / len(rows)
        variances, axes = (part[..., ::-1] for part in np.linalg.eigh(cov))
        # The weaker half of a map's components is the only guide to its noise.
        noise = np.full(N, np.median(variances)) if scale.is_map else scale.noise @ axes**2
        # Marchenko and Pastur's bound on what noise alone gives, with room to spare.
        chance = 1.5 * noise * (1 + np.sqrt(N / len(rows))) ** 2
        clear = (variances > chance) & (variances > _LEAST_SHARE * variances.sum())
        count = int(np.argmin(np.r_[clear, False]))
        is_sure = not scale.is_map or variances[:count].sum() > _MOST_OF_IT * variances.sum()
        if N <= MAX_STATES and not (0 < count <= N // 2 and is_sure):
            return None
        kept = int(np.clip(count, 1, _MOST_COMPONENTS))
        loadings = axes[:, :kept] * np.sqrt(variances[:kept])
        rest = np.maximum(np.diag(cov) - np.sum(loadings**2, axis=1), 1e-6)
        return cls(loadings, rest, float((variances - noise)[kept:count].sum() / variances.sum()))

    def project(self, trials: Trials) -> Trials:
        """A row is missing if most of its channels are."""
        inverse = np.linalg.pinv(self.loadings).T
        return [
            np.where(np.isnan(trial).mean(axis=1)[:, None] > 0.5, np.nan, bridged(trial) @ inverse)
            for trial in trials
        ]

    def lift(self, factors: Factors) -> Factors:
        """The same dynamics as hidden states, from which each step computes the channels."""
        (N, k), (d, P) = self.loadings.shape, (factors.n_states, factors.n_gates)
        out = np.r_[self.loadings @ np.eye(k, d), np.eye(d)]
        step = out @ np.c_[factors.outer, np.zeros((d, N)), factors.linear]
        return replace(
            factors,
            U=np.c_[np.zeros((P, N)), factors.U],
            V=step - np.eye(N + d, step.shape[1], P),
            Q=np.r_[self.loadings**2 @ factors.Q[:k], factors.Q],
            R=self.rest + self.loadings**2 @ factors.R,
            init_mean=out @ factors.init_mean,
            init_cov=out @ factors.init_cov @ out.T
            + block_diag(1e-6 * np.eye(N), np.zeros((d, d))),
            starts=factors.starts @ out.T,
        )

    def evidence_shift(self, trials: Trials) -> float:
        """What turns the components' log evidence per step into the channels'.

        It takes all that lies beside the components for white noise of one variance.
        """
        N, k = self.loadings.shape
        rows = np.concatenate([bridged(trial) for trial in first_rows(trials, _MOST_ROWS)])
        beside = rows - rows @ (self.loadings @ np.linalg.pinv(self.loadings))
        variance = self.rest.sum() / (N - k)
        squares = np.sum(beside**2, axis=1).mean() / variance
        volume = np.linalg.slogdet(self.loadings.T @ self.loadings)[1]
        return -float(squares + (N - k) * np.log(2 * np.pi * variance) + volume) / 2
