"""Whether a model's free runs are the recording's attractor. Every command asks this judge.

Runs are compared with the whole recording, since the held-out part alone seldom fills the
attractor. That part decides how the model's forecasts stand beside those of simple baselines.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Float

from palrnn.analysis.exponents import (
    FreeRun,
    exponent_count,
    free_run,
    tracked_exponent,
    typical_spectra,
    worst_status,
)
from palrnn.analysis.quality import Findings, Verdict, verdict
from palrnn.analysis.runs import draw_starts, inputs_for, run_orbit, starts_under
from palrnn.analysis.scores import COMPARED_RUNS, halves
from palrnn.analysis.skill import Rivals
from palrnn.analysis.spectra import (
    amplitude_spread,
    default_smoothing,
    power_spectrum,
    spectral_distance,
)
from palrnn.analysis.transients import dies_down, is_transient, transient_distance
from palrnn.analysis.warning import FEW_ROWS
from palrnn.analysis.yardstick import Yardstick, denoised_yardstick
from palrnn.data.gaps import without_glitches
from palrnn.data.preparation import Prepared
from palrnn.data.recording import Inputs, Recording
from palrnn.data.time_scale import TimeScale, time_scale
from palrnn.data.windows import Windows
from palrnn.inference.autoregression import autoregression
from palrnn.inference.filter import log_evidence
from palrnn.inference.held_out import Runs, Scorer, held_out_origins, scored_horizon
from palrnn.inference.lane_evidence import lane_evidence
from palrnn.inference.levelling import without_baseline
from palrnn.inference.origins import before, cuts_in_time
from palrnn.inference.process_noise import widened
from palrnn.model.disturbance import Colour
from palrnn.model.dynamics import StateSpace
from palrnn.model.model import Model
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.settings.evidence import EvidenceSettings
from palrnn.support.arrays import Array, ByChannel, Trials, Values, WindowStack
from palrnn.support.seeds import derive_seed, generator

_USUAL = DynamicsSettings()
_MOST_VALUES, _MOST_CONDITIONS = 600_000, 8
_MANY_CHANNELS = 64
_FORECAST_SHARE, _MOST_FORECAST_STATES, _MOST_MEMBERS = 0.25, 40, 5

# The spread of the amplitude over its mean. Noise gives a damped system Rayleigh's law, with 0.52.
_STEADY_AMPLITUDE = 0.3


@dataclass(frozen=True, eq=False)
class Judge:
    """Knows a recording, and judges any model of it. The recording's inputs drive the runs.

    `held_out` is a later part that no model was fitted to, if there is one. `earlier` holds the
    rows that lead up to each of its trials.
    """

    train: Recording
    held_out: Recording | None = None
    earlier: Sequence[Values] = ()

    @classmethod
    def of(cls, data: Prepared) -> Self:
        """Glitches count as missing. In a map's data they cannot be told from the signal."""
        train, held_out = data.recording(data.train), data.recording(data.validation)
        if train.scale.is_map:
            return cls(train, held_out, data.before_validation)
        clean = train.with_values(without_glitches), held_out.with_values(without_glitches)
        has_any = clean[0].n_values + clean[1].n_values < train.n_values + held_out.n_values
        return cls(*(clean if has_any else (train, held_out)), data.before_validation)

    @property
    def scale(self) -> TimeScale:
        return self.train.scale

    @cached_property
    def whole(self) -> Recording:
        return self.train + self.held_out if self.held_out else self.train

    @cached_property
    def _compared(self) -> Recording:
        """The recording, or if it is long, the start of both its parts."""
        most = int(np.clip(_MOST_VALUES // self.train.rows[0].shape[1], 5_000, _USUAL.steps))
        most = self.scale.rows(most)
        if not self.held_out:
            return self.train.first(most)
        held_out = self.held_out.first(most // 4)
        return self.train.first(most - held_out.length) + held_out

    @cached_property
    def _settings(self) -> DynamicsSettings:
        steps = self.scale.rows(_USUAL.steps // (1 + self.train.n_channels // _MANY_CHANNELS))
        sizes = {
            "steps": max(self._compared.length, steps),
            "burn_in": self.scale.rows(_USUAL.burn_in),
        }
        return _USUAL.model_copy(update=sizes)

    @cached_property
    def _rivals(self) -> Rivals:
        """Without a held-out part, they learn from the start and forecast the end."""
        train, held_out, earlier = self.train, self.held_out, list(self.earlier)
        if not held_out:
            cuts = cuts_in_time(train.rows, _FORECAST_SHARE)
            ends = [np.split(rows, [cut]) for rows, cut in zip(train.rows, cuts, strict=True)]
            earlier = [start for start, end in ends if len(end)]
            train, held_out = before(train, cuts), train.with_rows([e for _, e in ends if len(e)])
        earlier = earlier or [rows[:0] for rows in held_out.rows]
        origins = held_out_origins(held_out, earlier, scored_horizon(self.train))
        return Rivals(train, Scorer(origins, self.whole))

    @property
    def scorer(self) -> Scorer:
        return self._rivals.scorer

    def with_forecasts(self, judged: Verdict, forecasts: Runs) -> Verdict:
        return verdict(replace(judged.findings, comparisons=self._rivals.comparisons(forecasts)))

    def _forecasts(self, model: StateSpace) -> Runs | None:
        if model.dynamics.n_states > _MOST_FORECAST_STATES or len(self.scorer.origins) < 2:
            return None
        models = widened(model, self.train, members=True) if isinstance(model, Model) else [model]
        return np.concatenate([self.scorer.forecasts(one) for one in models[:_MOST_MEMBERS]])

    @cached_property
    def is_steady(self) -> bool:
        """Whether the recording oscillates with an amplitude that no Gaussian process keeps."""
        spread = amplitude_spread(self._compared.values) if self.scale.is_periodic else math.inf
        return spread < _STEADY_AMPLITUDE

    def _tracked(self, model: StateSpace, is_denoised: bool) -> float | None:
        """Only a filter that takes no more for noise than there is follows the true orbit."""
        if not is_denoised or self.whole.conditions():
            return None
        return tracked_exponent(model, self._compared, self.scale)

    def _pace(self, run: FreeRun) -> float:
        if not self.scale.is_periodic or self.whole.is_driven:
            return 1.0
        if run.status in ("diverged", "fixed point"):
            return 0.0
        spread = np.sqrt(self.scale.noise)
        own = time_scale([generator("pace").normal(run.values, spread)])
        return self.scale.period / own.period if own.is_periodic else 0.0

    def yardstick_of(self, model: StateSpace) -> Yardstick | None:
        return denoised_yardstick(model, self._compared, self.scale)

    def judge(
        self,
        model: StateSpace,
        seed: int,
        fine: Yardstick | None = None,
        *,
        has_noise: bool = True,
        runs: Sequence[FreeRun] | None = None,
        forecasts: Runs | None = None,
    ) -> Verdict:
        """The verdict on a model.

        Args:
            model: The model. Unless it `has_noise` that was fitted, its evidence says nothing.
            seed: The seed of its runs.
            fine: The recording as some good filter denoises it. By default that is the model's.
            runs: Its noise-free runs, if they exist already. None is shorter than the recording.
            forecasts: The scorer's forecasts by it, if they exist already.
        """
        findings = self.levelled(model)._of_runs(model, seed, fine, runs)
        if has_noise and self.held_out:
            evidence, count = self.evidence(model), self._held_out_values
            gain = (evidence * self._tiles[..., 0].size - self._linear_evidence) / count
            findings = replace(
                findings, evidence=evidence, gain_per_value=gain, held_out_values=count
            )
        if forecasts is None and has_noise:
            forecasts = self._forecasts(model)
        comparisons = () if forecasts is None else self._rivals.comparisons(forecasts)
        return verdict(replace(findings, comparisons=comparisons))

    def levelled(self, model: StateSpace) -> Self:
        """The judge of the recording without any drift and hum that the model finds in it."""
        if (train := without_baseline(model, self.train)) is self.train:
            return self
        return type(self)(train, self.held_out and without_baseline(model, self.held_out))

    def _of_runs(
        self, model: StateSpace, seed: int, fine: Yardstick | None, runs: Sequence[FreeRun] | None
    ) -> Findings:
        runs = runs or self._runs(model, seed)
        statuses, values = (
            tuple(run.status for run in runs),
            [run.values for run in runs[:COMPARED_RUNS]],
        )
        attractor, recording, d_stsp, rhythm = np.inf, np.inf, self._raw.farthest(), 1.0
        if worst_status(statuses) != "diverged":
            (recording, d_stsp), rhythm = self._against_recording(model, values, seed)
            fine = fine or self.yardstick_of(model)
            ruler, noise = fine or self._raw, None if fine else self._noise(model)
            attractor = ruler.excess([ruler.cells(run, noise) for run in values])
            attractor = max(
                [attractor, *(one._own_excess(model, seed) for one in self._conditions)]
            )
        exponents, off_zero = typical_spectra(runs).mean(axis=0), 0.0
        is_flow = not (self.scale.is_map or self.whole.is_driven)
        if is_flow and worst_status(statuses) == "chaotic" and len(exponents) > 1:
            off_zero = float(np.abs(exponents[1:]).min() / max(exponents[0], 1e-12))
        return Findings(
            statuses=statuses,
            attractor=attractor,
            recording=recording,
            d_stsp=d_stsp,
            rhythm=rhythm,
            rhythm_floor=self._rhythm_floor,
            evidence=math.nan,
            gain_per_value=math.nan,
            held_out_values=1,
            looks_gaussian=self._raw.looks_gaussian(d_stsp) and not self.is_steady,
            rows=self._compared.length,
            periods=self._compared.length / self.scale.period,
            floor=self._raw.floor,
            shows_attractor=self._raw.shows_attractor,
            has_gates=model.dynamics.n_gates > 0,
            transient=transient_distance(model, self.whole) if is_transient(self.whole) else None,
            dies_down=dies_down(self.whole),
            exponents=tuple(exponents.tolist()),
            off_zero=off_zero,
            pace=self._pace(runs[0]),
            tracked=self._tracked(model, bool(fine)),
        )

    def _runs(self, model: StateSpace, seed: int) -> list[FreeRun]:
        settings = self._settings.model_copy(update={"exponents": exponent_count(model)})
        starts = starts_under(model, self._compared, settings.starts, derive_seed("judge", seed))
        return [free_run(model, start, settings, self._inputs(n)) for n, start in enumerate(starts)]

    def _inputs(self, run: int, steps: int | None = None) -> Inputs | None:
        """Each run takes up the inputs elsewhere, or all of them would soon do the same."""
        own, first = self._settings, run * self._compared.length // self._settings.starts
        return inputs_for(self._compared, own.burn_in, steps or own.steps, first)

    @cached_property
    def _conditions(self) -> list["Judge"]:
        """Runs through all conditions hide a wrong attractor at one, so the longest are judged."""
        groups = sorted(self.whole.conditions(), key=lambda group: -group.length)
        long = [group for group in groups[:_MOST_CONDITIONS] if group.length >= FEW_ROWS]
        return list(map(Judge, long)) if groups[1:] else []

    def _own_excess(self, model: StateSpace, seed: int) -> float:
        """0 where runs come to rest, since the data then show only the way there."""
        if not (fine := self.yardstick_of(model)):
            return 0.0
        runs = self._runs(model, seed)
        if any(run.status == "fixed point" for run in runs):
            return 0.0
        return fine.excess([fine.cells(run.values) for run in runs])

    def _noise(self, model: StateSpace) -> ByChannel | None:
        """The noise that runs lack, if the data's own estimate will not do, as for a map."""
        if (own := model.sensor.disturbance) and own.has(Colour):
            return model.sensor.noise + own.variance(Colour)
        return np.minimum(model.sensor.noise, self._raw.noise) if self.scale.is_map else None

    def _against_recording(
        self, model: StateSpace, runs: list[Values], seed: int
    ) -> tuple[tuple[float, float], float]:
        """D_stsp and D_H of runs with observation noise, or if those miss, with all the noise."""
        noise, burn_in, steps = self._noise(model), self._settings.burn_in, len(runs[0])
        places = self._places(runs, noise)
        rng, spread = generator("judge", seed), np.sqrt(self._raw.noise if noise is None else noise)
        if (own := model.sensor.disturbance) and own.has(Colour):
            run, spread = runs[0] + own.coloured_noise(steps, rng), np.sqrt(model.sensor.noise)
        else:
            run = runs[0]
        rhythm = self._rhythm(rng.normal(run, spread))
        if places[0] < 1.5 and rhythm < self._rhythm_floor + 0.05:
            return places, rhythm
        noisy = [
            run_orbit(
                model,
                start,
                burn_in + steps,
                "stochastic",
                derive_seed(seed, n),
                self._inputs(n, steps),
            )
            for n, start in enumerate(draw_starts(model, 2, seed, self._compared))
        ]
        if any(orbit.diverged for orbit in noisy):
            return places, rhythm
        runs = [orbit.values[burn_in:] for orbit in noisy]
        places = min(places, self._places(runs, np.zeros(self.train.n_channels)))
        return places, min(rhythm, self._rhythm(runs[0]))

    def _places(self, runs: list[Values], noise: ByChannel | None) -> tuple[float, float]:
        """D_stsp over its floor, and D_stsp."""
        cells = [self._raw.cells(run, noise) for run in runs]
        return self._raw.excess(cells), float(np.mean([self._raw.distance(run) for run in cells]))

    @cached_property
    def _raw(self) -> Yardstick:
        return Yardstick(self._compared.values, self.scale, self.scale.noise)

    def evidence(self, model: StateSpace) -> float:
        """The filter's held-out log evidence per step, in model units."""
        return float(log_evidence(model, self._tiles).sum() / self._tiles[..., 0].size)

    @cached_property
    def _held_out_values(self) -> int:
        return int(np.isfinite(self._tiles[..., : self.train.n_channels]).sum())

    @cached_property
    def _tiles(self) -> WindowStack:
        assert self.held_out
        usual, rows = EvidenceSettings(), self.held_out.rows
        return Windows(rows, min(usual.window, max(map(len, rows)))).tile(usual.windows)

    @cached_property
    def _linear_evidence(self) -> float:
        """With many channels the filter is too slow, and nothing counts as linear."""
        if (N := self.train.n_channels) > _MANY_CHANNELS:
            return -np.inf
        linear = autoregression(Recording(self.train.first(_USUAL.steps).values))
        return float(lane_evidence(linear, self._tiles[..., :N]).sum())

    def _spectrum(self, trials: Trials) -> Float[Array, "frequency channel"]:
        """From pieces of equal length, and smoothed over a twentieth of the main frequency."""
        longest = max(map(len, self._compared.rows))
        length = int(min(longest, max(40 * self.scale.period, 512)))
        pieces = [trial[n : n + length] for trial in trials for n in range(0, len(trial), length)]
        smoothing = max(default_smoothing(self._compared.length) / 4, 0.05 / self.scale.period)
        return power_spectrum(pieces, length, smoothing)[1]

    @cached_property
    def _power(self) -> Float[Array, "frequency channel"]:
        return self._spectrum(self._compared.values)

    @cached_property
    def _rhythm_floor(self) -> float:
        return spectral_distance(*map(self._spectrum, halves(self._compared.values)))

    def _rhythm(self, values: Values) -> float:
        """D_H, after the run has been given the recording's trials and gaps."""
        joined = np.concatenate(self._compared.values)
        values = np.where(np.isnan(joined), np.nan, values[: len(joined)])
        cuts = np.cumsum([len(trial) for trial in self._compared.rows])[:-1]
        return spectral_distance(self._power, self._spectrum(np.split(values, cuts)))
