"""The score that chooses among models and sets their noise: the CRPS of held-out forecasts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int

from palrnn.data.recording import Recording
from palrnn.inference.anchors import anchored, with_anchors
from palrnn.inference.forecast import ensemble_crps, forecast_band
from palrnn.inference.lane_evidence import filter_in_lanes
from palrnn.inference.origins import Origins
from palrnn.kernels import forecast as kernel
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array, Values
from palrnn.support.seeds import generator

Runs = Float[Array, "member origin lead channel"]
# The fewest and the most origins, and the steps of all their forecasts in between.
_ORIGINS, _STEPS = (32, 96), 16_000
_LEADS, _DRAWS = 24, 1_009
_HISTORY, _SPANS = 200, 3
_STUCK = 4  # Fewer equal values in a row may well be chance.


def held_out_origins(held_out: Recording, earlier: list[Values], horizon: int) -> Origins:
    """`earlier` holds the training rows before each trial. The horizon is cut to what fits.

    Where a stuck sensor or a filled gap makes the future constant, there is nothing to forecast.
    """
    trials = [np.r_[before, rows] for before, rows in zip(earlier, held_out.rows, strict=True)]
    horizon = max(1, min(horizon, max(map(len, held_out.rows)) // 2))
    most = int(np.clip(_STEPS // horizon, *_ORIGINS))
    found = Origins.after(held_out.with_rows(trials), list(map(len, earlier)), horizon, most)
    if not len(found) or horizon < _STUCK:
        return found
    moves = np.ma.masked_invalid(found.truth).ptp(axis=1).filled(0).any(axis=1)
    return replace(found, trials=found.trials[moves], rows=found.rows[moves])


@dataclass(frozen=True, eq=False)
class Scorer:
    """For `model` with any noise. All calls draw the same numbers, so that only models differ."""

    model: Factors
    origins: Origins

    def forecasts(self, factors: Factors) -> Runs:
        rng, N, d = generator("held-out forecasts"), factors.n_channels, factors.n_states
        weights, horizon = (factors.inner, factors.V), self.origins.horizon
        step = kernel.layer(
            weights[0].astype(np.float32), weights[1].astype(np.float32), horizon - 1
        )
        noise = rng.standard_normal((_DRAWS + 1, d, kernel.WINDOWS), np.float32)
        noise *= np.sqrt(factors.Q)[:, None]
        # A filter that overflows must spoil the score, and not drop out of it.
        runs = np.full((len(self.origins), len(self._leads), N, kernel.WINDOWS), kernel.FARTHEST)
        for origin, found in enumerate(filter_in_lanes(anchored(factors), self._histories)):
            if np.isfinite(found.prediction.cov + found.prediction.mean).all():
                first = found.prediction.draw(kernel.WINDOWS, rng).T
                step.sources[0, :d] = np.clip(first, -kernel.FARTHEST, kernel.FARTHEST)
                step.sources[:, d:-1] = self.origins.inputs[origin, ..., None]
                kernel.noisy_run(step, noise[1:], origin * horizon, noise[0])
                runs[origin] = step.sources[self._leads, :N]
        runs += np.sqrt(factors.R)[:, None] * rng.standard_normal(runs.shape)
        return np.moveaxis(runs, -1, 0)

    def crps(self, runs: Runs) -> Float[Array, " lead"]:
        by_value = ensemble_crps(runs, self.origins.truth[:, self._leads])
        return np.ma.masked_invalid(by_value).mean(axis=(0, 2)).compressed()

    def coverage(self, runs: Runs, level: float) -> float:
        (low, _, high), truth = forecast_band(runs, level), self.origins.truth[:, self._leads]
        return float(((low <= truth) & (truth <= high))[np.isfinite(truth)].mean())

    @cached_property
    def _leads(self) -> Int[Array, " lead"]:
        """Spread over those at which some value is known."""
        known = np.flatnonzero(np.isfinite(self.origins.truth).any(axis=(0, 2)))
        return np.unique(known[np.linspace(0, len(known) - 1, _LEADS).astype(int)])

    @cached_property
    def _histories(self) -> list[Values]:
        length = max(_HISTORY, _SPANS * self.model.encoder.span if self.model.encoder else 0)
        return with_anchors(self.model, [past[-length:] for past in self.origins.pasts])
