"""Forecasts of held-out rows, by whose CRPS models are chosen and their noise is set."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int

from palrnn.data.recording import Recording
from palrnn.data.time_scale import first_rows
from palrnn.inference.beliefs import Belief
from palrnn.inference.filter import Filter
from palrnn.inference.forecast import ensemble_crps
from palrnn.inference.origins import Origins
from palrnn.inference.plausible import plausible_range
from palrnn.kernels import forecast as kernel
from palrnn.model.disturbance import Disturbance
from palrnn.model.dynamics import Dynamics, StateSpace
from palrnn.model.rounded_gates import Factors
from palrnn.model.sensor import of_summaries
from palrnn.support.arrays import Array, Values
from palrnn.support.seeds import generator

Runs = Float[Array, "member origin lead channel"]
# The fewest and the most origins, and the steps of all their forecasts in between.
_ORIGINS, _STEPS = (32, 96), 16_000
_LEADS, _DRAWS = 24, 1_009
# The filter reads this many rows and horizons before a trial's first origin.
_HISTORY, _HORIZONS_READ = 200, 2
# Origins lie within this many rows, or horizons if that is more.
_MOST_ROWS, _MOST_HORIZONS = 5_000, 40
_PERIODS, _DRIVEN_PERIODS, _LONGEST = 2, 8, 2_000
_STUCK = 4  # Fewer equal values in a row may well be chance.


def scored_horizon(train: Recording) -> int:
    """A driven model is wanted for its long runs, in which small errors add up."""
    periods = _DRIVEN_PERIODS if train.is_driven else _PERIODS
    return min(round(periods * train.scale.period), _LONGEST)


def held_out_origins(held_out: Recording, earlier: list[Values], horizon: int) -> Origins:
    """`earlier` holds the training rows before each trial. The horizon is cut to what fits.

    Where a stuck sensor or a filled gap makes the future constant, there is nothing to forecast.
    """
    horizon = max(1, min(horizon, max(map(len, held_out.rows)) // 2))
    share = min(1, max(_MOST_ROWS, _MOST_HORIZONS * horizon) / held_out.length)
    kept = [rows[: max(round(share * len(rows)), 3 * horizon)] for rows in held_out.rows]
    kept = list(first_rows(kept, max(_MOST_ROWS, _MOST_HORIZONS * horizon) + len(kept)))
    earlier = [rows[-max(_HISTORY, _HORIZONS_READ * horizon) :] for rows in earlier[: len(kept)]]
    trials = [np.r_[before, rows] for before, rows in zip(earlier, kept, strict=True)]
    most = int(np.clip(_STEPS // horizon, *_ORIGINS))
    found = Origins.after(held_out.with_rows(trials), list(map(len, earlier)), horizon, most)
    if not len(found) or horizon < _STUCK:
        return found
    moves = np.ma.masked_invalid(found.truth).ptp(axis=1).filled(0).any(axis=1)
    return replace(found, trials=found.trials[moves], rows=found.rows[moves])


@dataclass(frozen=True, eq=False)
class Scorer:
    """All calls draw the same numbers, so that only the models differ.

    `known` is the recording that sets the plausible range, within which runs are held.
    """

    origins: Origins
    known: Recording

    def forecasts(self, model: StateSpace) -> Runs:
        rng, noise = generator("held-out forecasts"), model.sensor.noise
        # The runs begin a row early, and a filter that overflows must spoil their score.
        states = np.array([one.draw(kernel.WINDOWS, rng) for one in self._beliefs(model)])
        states = np.clip(np.nan_to_num(states, nan=np.inf), -kernel.FARTHEST, kernel.FARTHEST)
        own = model.dynamics
        states, disturbances = np.split(states, [own.n_states], axis=-1)
        if isinstance(own, Factors):
            runs = self._in_kernel(own, states, rng)
        else:
            runs = self._by_steps(own, states, rng)
        runs = np.clip(runs, *self._range) + np.sqrt(noise) * rng.standard_normal(runs.shape)
        if disturbance := model.sensor.disturbance:
            runs += self._added(disturbance, disturbances, rng)
        return runs

    def _added(
        self,
        own: Disturbance,
        states: Float[Array, "origin member state"],
        rng: np.random.Generator,
    ) -> Runs:
        kept = []
        for lead in range(self.leads[-1] + 1):
            states = own.step(states, rng)
            if lead in self.leads:
                kept.append(own.added(states))
        return np.transpose(kept, (2, 1, 0, 3))

    def crps(self, runs: Runs) -> Float[Array, " lead"]:
        by_value = ensemble_crps(runs, self.truth)
        return np.ma.masked_invalid(by_value).mean(axis=(0, 2)).compressed()

    def errors(self, expected: Float[Array, "origin lead channel"]) -> Float[Array, " origin"]:
        """Each forecast's mean square."""
        return np.ma.masked_invalid((expected - self.truth) ** 2).mean(axis=(1, 2)).filled(0)

    @cached_property
    def leads(self) -> Int[Array, " lead"]:
        """Spread over those at which some value is known, and counted from 0."""
        known = np.flatnonzero(np.isfinite(self.origins.truth).any(axis=(0, 2)))
        return np.unique(known[np.linspace(0, len(known) - 1, _LEADS).astype(int)])

    @cached_property
    def truth(self) -> Float[Array, "origin lead channel"]:
        return self.origins.truth[:, self.leads]

    @cached_property
    def _range(self) -> Float[Array, "2 channel"]:
        return plausible_range(np.concatenate(self.known.values))

    @cached_property
    def _inputs(self) -> Float[Array, "origin time input"]:
        """From the row before each origin on."""
        N = self.known.n_channels
        return np.concatenate(
            [[past[-1:, N:] for past in self.origins.pasts], self.origins.inputs], 1
        )

    def _beliefs(self, model: StateSpace) -> Iterator[Belief]:
        """About the row before each origin, from one pass of the filter over each trial."""
        origins, sensor = self.origins, of_summaries(model.sensor)
        for trial in np.unique(origins.trials):
            rows = origins.rows[origins.trials == trial] - 1
            read = origins.recording.rows[trial][: rows[-1] + 1]
            values, inputs = np.hsplit(read, [sensor.n_observed])
            for piece, tape in Filter(model.dynamics, sensor, values, inputs).pieces():
                for row in rows[(piece.rows.start <= rows) & (rows < piece.rows.stop)]:
                    assert tape  # No origin follows a gap.
                    at = row - piece.rows.start
                    yield Belief(
                        tape.means[at], np.nan_to_num(tape.covariances[at], posinf=0, neginf=0)
                    )

    def _in_kernel(
        self, model: Factors, states: Float[Array, "origin member state"], rng: np.random.Generator
    ) -> Runs:
        horizon, d = self.origins.horizon, model.n_states
        step = kernel.layer(model.inner.astype(np.float32), model.V.astype(np.float32), horizon)
        noise = rng.standard_normal((_DRAWS + 1, d, kernel.WINDOWS), np.float32)
        noise *= np.sqrt(model.Q)[:, None]
        runs = np.empty((len(states), len(self.leads), model.n_channels, kernel.WINDOWS))
        for origin, first in enumerate(states):
            step.sources[0, :d] = first.T
            step.sources[:, d:-1] = self._inputs[origin, ..., None]
            kernel.noisy_run(step, noise[1:], origin * horizon, noise[0])
            runs[origin] = step.sources[self.leads + 1, : model.n_channels]
        return np.moveaxis(runs, -1, 0)

    def _by_steps(
        self, model: Dynamics, states: Float[Array, "origin member state"], rng: np.random.Generator
    ) -> Runs:
        x, kept = states.reshape(-1, model.n_states), []
        for lead in range(self.origins.horizon):
            inputs = np.repeat(self._inputs[:, lead], kernel.WINDOWS, axis=0)
            x = np.clip(
                model.noisy_step(x, inputs, rng)[0], -(kernel.FARTHEST**2), kernel.FARTHEST**2
            )
            if lead in self.leads:
                kept.append(x.reshape(states.shape)[..., : self.known.n_channels])
        return np.transpose(kept, (2, 1, 0, 3))
