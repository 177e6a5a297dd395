"""Many channels with few states behind them: y = O x + noise(R), with R diagonal.

All that a row says about x is in its weighted least-squares estimate of x, which has as few entries
as x (Jungbacker and Koopman, 2015). So fits and filters work on those estimates, the components,
and only the steps in this module grow with the channels.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from palrnn.data.gaps import bridged
from palrnn.data.time_scale import first_rows, time_scale
from palrnn.settings.evidence_fit import MAX_STATES
from palrnn.support.arrays import Array, ByChannel, Trials, Values
from palrnn.support.seeds import generator

MOST_COMPONENTS = 12
_FEW_CHANNELS, _SAMPLED = 6, 32
_MOST_VALUES, _FEWEST_ROWS = 600_000, 2_000
_LEAST_SHARE, _LEAST_NOISE = 1e-3, 1e-6
_OVER_CHANCE = 1.3
_LITTLE_LOST, _MOST_OF_IT = 0.02, 0.8
# A row whose gaps make its estimate this many times as uncertain as usual counts as missing.
_MOST_UNCERTAIN = 4.0
_SPARE_AXES, _SWEEPS = 6, 3
Rows = Float[Array, "*step channel"]
Estimates = Float[Array, "*step component"]


@dataclass(frozen=True, eq=False)
class Components:
    """`lost` is the share of the channels' variance that is neither white noise nor in O x."""

    O: Float[Array, "channel component"]  # noqa: E741
    R: ByChannel
    lost: float = 0.0

    @classmethod
    def of(
        cls, trials: Trials, most: int | None = None, needed: bool = False
    ) -> "Components | None":
        """By factor analysis of standardised trials, with a variance of 1 for each component.

        With `most` there are that many, unless fewer explain the channels as well. Otherwise the
        result is None if the channels are few, or if there is little to gain and none are `needed`.
        """
        N = trials[0].shape[1]
        needed = needed or N > MAX_STATES
        if most is None and N <= _FEW_CHANNELS and not needed:
            return None
        trials = first_rows(trials, max(_FEWEST_ROWS, _MOST_VALUES // N))
        rows = np.concatenate([bridged(trial) for trial in trials])
        is_map = time_scale([trial[:, :: -(-N // _SAMPLED)] for trial in trials]).is_map
        variances = np.maximum(np.mean(rows**2, axis=0), _LEAST_NOISE)
        # A map is as rough as noise, so its differences say nothing of the noise.
        white = np.zeros(N) if is_map else np.minimum(_white_noise(trials), variances)

        def fitted(count: int) -> Components:
            O, R = _factors(rows, count, variances, white)  # noqa: E741
            lost = R.sum() - (R.sum() if is_map else white.sum())
            return cls(O, R, max(0.0, float(lost / variances.sum())))

        found = fitted(1)
        limit = min(most or MOST_COMPONENTS, N - 1, len(rows) - 1)
        while found.count < limit and found._misses_more(rows):
            found = fitted(found.count + 1)
        explains = found.lost < _LITTLE_LOST
        if is_map:
            explains = found.R.sum() < (1 - _MOST_OF_IT) * variances.sum()
        if most is not None:
            return found if explains or found.count == limit else fitted(limit)
        return found if needed or (explains and found.count <= N // 2) else None

    @property
    def count(self) -> int:
        return self.O.shape[1]

    def project(self, rows: Rows) -> Estimates:
        """Each row's estimate from the channels that it has, or NaN if those are too few."""
        return self._estimated(rows)[0]

    def lift(self, estimates: Estimates, rng: np.random.Generator | None = None) -> Rows:
        """The channels. With `rng` they get that part of their noise which estimates leave out."""
        if rng is None:
            return estimates @ self.O.T
        noise = rng.standard_normal((*estimates.shape[:-1], len(self.R)))
        noise *= np.sqrt(self.R)
        noise += (estimates - self.project(noise)) @ self.O.T
        return noise

    def rest_evidence(self, rows: Rows) -> Float[Array, "*step"]:
        """log p(row) − log p(its estimate), which does not depend on the dynamics."""
        estimates, log_volume = self._estimated(rows)
        each = (rows - estimates @ self.O.T) ** 2 / self.R + np.log(2 * np.pi * self.R)
        rest = np.nansum(each, axis=-1) + log_volume - self.count * np.log(2 * np.pi)
        return np.where(np.isnan(estimates[..., 0]), 0.0, -rest / 2)

    def _estimated(self, rows: Rows) -> tuple[Estimates, Float[Array, "*step"]]:
        """The estimates, and the log determinants of their precisions."""
        flat, k = rows.reshape(-1, len(self.R)), self.count
        weighted, missing = self.O / self.R[:, None], np.isnan(flat)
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

    def _misses_more(self, rows: Values) -> bool:
        """Whether what is left moves together more than it does with each channel shifted in time.

        Shifting keeps each channel's own rhythm, so slow noise is not taken for a component.
        """
        left = rows - self.lift(self.project(rows))
        spread = np.sqrt(np.mean(left**2, axis=0) + _LEAST_NOISE)
        left /= spread
        shifts = generator("components").integers(len(left), size=len(spread))
        shifted = np.array(list(map(np.roll, left.T, shifts))).T
        (together,), axis = _leading(left, 1)
        # Taking out the components ties what is left together a little.
        chance = _leading(shifted, 1)[0][0] * len(spread) / (len(spread) - self.count)
        share = together * np.mean((axis[:, 0] * spread) ** 2)
        return bool(together > _OVER_CHANCE * chance and share > _LEAST_SHARE)


def _white_noise(trials: Trials) -> ByChannel:
    """From third differences, which hold little of a smooth signal and 20 times the noise."""
    squares = np.concatenate([np.diff(trial, 3, axis=0) for trial in trials]) ** 2
    return np.nansum(squares, axis=0) / (20 * np.maximum(np.isfinite(squares).sum(axis=0), 1))


def _factors(
    rows: Values, count: int, variances: ByChannel, white: ByChannel
) -> tuple[Float[Array, "channel component"], ByChannel]:
    """Principal axes of the rows in units of their noise, in turn with that noise."""
    R = np.maximum(white, 0.05 * variances) if white.any() else variances
    for _ in range(_SWEEPS):
        used, (values, axes) = R, _leading(rows / np.sqrt(R), count)
        O = axes * np.sqrt(values * used[:, None])  # noqa: E741
        # An estimate takes in a share of each channel's noise, which the residual then lacks.
        kept = np.maximum(1 - np.sum(axes**2, axis=1), 0.2)
        R = np.maximum(
            (variances - np.sum(O**2, axis=1)) / kept, np.maximum(white / 2, _LEAST_NOISE)
        )
    return O * np.sign(O[np.abs(O).argmax(axis=0), np.arange(count)]), R


def _leading(
    rows: Values, count: int
) -> tuple[Float[Array, " component"], Float[Array, "channel component"]]:
    """The largest variances and their axes, by subspace iteration: no matrix is channels²."""
    basis = generator("axes").standard_normal((rows.shape[1], count + _SPARE_AXES))
    for _ in range(_SWEEPS - 1):
        basis = np.linalg.qr(((basis.T @ rows.T) @ rows).T)[0]
    scores = (basis.T @ rows.T).T
    values, turn = np.linalg.eigh(scores.T @ scores / len(rows))
    return np.maximum(values[::-1][:count], 1e-12), basis @ turn[:, ::-1][:, :count]
