"""Whether a model's free runs are the recording's attractor, and if not, what to try.

Runs are compared with the whole recording, since the held-out part alone seldom fills the
attractor. That part decides whether the model predicts better than a linear one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Float

from palrnn.analysis.exponents import exponents, stretches
from palrnn.analysis.intervals import starts_under
from palrnn.analysis.quality import Findings, Verdict, verdict
from palrnn.analysis.resemblance import Yardstick
from palrnn.analysis.runs import draw_starts, inputs_for, run_orbit
from palrnn.analysis.scores import halves
from palrnn.analysis.spectra import default_smoothing, power_spectrum, spectral_distance
from palrnn.analysis.status import orbit_status, worst_status
from palrnn.analysis.warning import FEW_ROWS
from palrnn.data.gaps import without_glitches
from palrnn.data.inputs import Inputs, channels_of, grouped_by_condition, is_driven
from palrnn.data.preparation import Prepared
from palrnn.data.time_scale import TimeScale, first_rows, time_scale
from palrnn.data.windows import Windows
from palrnn.fitting.evidence.yardsticks import denoised_yardstick
from palrnn.inference.autoregression import autoregression
from palrnn.inference.lane_evidence import log_evidence
from palrnn.model.model import Model
from palrnn.settings.evidence import EvidenceSettings
from palrnn.support.arrays import Array, ByChannel, Trials, Values, WindowStack
from palrnn.support.seeds import derive_seed, generator

_RUNS, _STEPS, _BURN_IN = 4, 50_000, 1_000
_MOST_VALUES = 600_000
_MOST_EXPONENTS, _MOST_CONDITIONS = 20, 8
_LARGE_MODEL = 64
Spectrum = Float[Array, " exponent"]


@dataclass(frozen=True, eq=False)
class Judge:
    """Knows a recording, in model units, and judges any model of it.

    Its last `inputs` columns are inputs, which then drive the model's runs too.
    """

    train: Trials
    validation: Trials
    inputs: int = 0

    @classmethod
    def of(cls, data: Prepared) -> Self:
        """Glitches count as missing. In a map's data they cannot be told from the signal."""
        judge = cls(data.train, data.validation, data.n_inputs)
        if judge.scale.is_map:
            return judge
        N = judge.channels
        train, validation = (
            [np.c_[without_glitches(trial[:, :N]), trial[:, N:]] for trial in part]
            for part in (data.train, data.validation)
        )
        has_any = count_values(train, validation) < count_values(data.train, data.validation)
        return cls(train, validation, data.n_inputs) if has_any else judge

    @property
    def channels(self) -> int:
        return self.train[0].shape[1] - self.inputs

    @property
    def is_driven(self) -> bool:
        return is_driven([*self.train, *self.validation], self.channels)

    @cached_property
    def scale(self) -> TimeScale:
        return time_scale(channels_of(self.train, self.channels))

    @cached_property
    def trials(self) -> Trials:
        """The recording, or if it is long, the start of both its parts."""
        most = self.scale.rows(int(np.clip(_MOST_VALUES // self.train[0].shape[1], 5_000, _STEPS)))
        held_out = first_rows(self.validation, most // 4)
        return [*first_rows(self.train, most - sum(map(len, held_out))), *held_out]

    @cached_property
    def _values(self) -> Trials:
        return channels_of(self.trials, self.channels)

    @property
    def _burn_in(self) -> int:
        return self.scale.rows(_BURN_IN)

    def _inputs(self, model: Model, steps: int, run: int) -> Inputs | None:
        """Each run takes up the inputs elsewhere, or all of them would soon do the same."""
        first = run * sum(map(len, self.trials)) // _RUNS
        return inputs_for(model, self.trials, self._burn_in, steps, first)

    def yardstick_of(self, model: Model) -> Yardstick | None:
        factors = model.factors
        return denoised_yardstick(factors, self.trials, self.scale) if factors else None

    def judge(
        self, model: Model, evidence: float, seed: int, fine: Yardstick | None = None
    ) -> Verdict:
        """`evidence` is the held-out log evidence per step, in the data's units.

        `fine` is the recording as some good filter denoises it. By default that is the model's.
        """
        runs, statuses, spectra = self._runs(model, seed)
        status = worst_status(statuses)
        attractor, recording, d_stsp, rhythm = np.inf, np.inf, self._raw.farthest(), 1.0
        if status != "diverged":
            (recording, d_stsp), rhythm = self._against_recording(model, runs, seed)
            fine = fine or self.yardstick_of(model)
            ruler = fine or self._raw
            attractor = ruler.excess([ruler.cells(run, self._noise(model, fine)) for run in runs])
            attractor = max(
                [attractor, *(one._own_excess(model, seed) for one in self._conditions)]
            )
        seen = np.isfinite(self._tiles).mean(axis=(0, 1))
        gain = evidence + seen @ np.log(model.data_scale) - self._linear_evidence
        rows = sum(map(len, self.trials))
        findings = Findings(
            statuses=tuple(statuses),
            attractor=attractor,
            recording=recording,
            d_stsp=d_stsp,
            rhythm=rhythm,
            rhythm_floor=self._rhythm_floor,
            gain_per_value=float(gain / seen.sum()),
            held_out_values=int(np.isfinite(self._tiles).sum()),
            looks_gaussian=self._raw.looks_gaussian(d_stsp),
            rows=rows,
            periods=rows / self.scale.period,
            floor=self._raw.floor,
            shows_attractor=self._raw.shows_attractor,
        )
        return verdict(findings, np.mean(spectra, axis=0))

    @cached_property
    def _conditions(self) -> list["Judge"]:
        """Runs through all conditions hide a wrong attractor at one, so the longest are judged."""
        groups = grouped_by_condition([*self.train, *self.validation], self.channels)
        long = [group for group in groups if sum(map(len, group)) >= FEW_ROWS]
        long.sort(key=lambda group: -sum(map(len, group)))
        return [Judge(group, [], self.inputs) for group in long[:_MOST_CONDITIONS] if groups[1:]]

    def _own_excess(self, model: Model, seed: int) -> float:
        """0 where runs come to rest, since the data then show only the way there."""
        runs, statuses, _ = self._runs(model, seed)
        if "fixed point" in statuses or not (fine := self.yardstick_of(model)):
            return 0.0
        return fine.excess([fine.cells(run) for run in runs])

    def _runs(self, model: Model, seed: int) -> tuple[list[Values], list[str], list[Spectrum]]:
        """Noise-free runs, their statuses and their exponents per step."""
        steps = self.scale.rows(_STEPS // (1 + model.n_channels // _LARGE_MODEL))
        steps = max(sum(map(len, self.trials)), steps)
        count = min(model.factors.n_states if model.factors else 3, _MOST_EXPONENTS)
        runs, statuses, spectra = [], [], []
        starts = starts_under(model, self.trials, _RUNS, derive_seed("judge", seed))
        for n, start in enumerate(starts):
            orbit = run_orbit(
                model, start, self._burn_in + steps, inputs=self._inputs(model, steps, n)
            )
            growth = stretches(model, orbit, count)
            runs.append(orbit.values[self._burn_in :])
            statuses.append(orbit_status(model, orbit, growth[:, 0]))
            spectra.append(exponents(growth[self._burn_in :], None))
        return runs, statuses, spectra

    def _noise(self, model: Model, fine: Yardstick | None = None) -> ByChannel | None:
        """The noise that runs lack, if a yardstick does not know it. A map's data do not tell."""
        if fine or not self.scale.is_map:
            return None
        return np.minimum(model.R, self.scale.noise)

    def _against_recording(
        self, model: Model, runs: list[Values], seed: int
    ) -> tuple[tuple[float, float], float]:
        """D_stsp and D_H of runs with observation noise, or if those miss, with all the noise."""
        noise = self._noise(model)
        places = self._places(runs, noise)
        spread = np.sqrt(self.scale.noise if noise is None else noise)
        rhythm = self._rhythm(generator("judge", seed).normal(runs[0], spread))
        if places[0] < 1.5 and rhythm < self._rhythm_floor + 0.05:
            return places, rhythm
        steps = len(runs[0])
        noisy = [
            run_orbit(
                model,
                start,
                self._burn_in + steps,
                "stochastic",
                derive_seed(seed, n),
                self._inputs(model, steps, n),
            )
            for n, start in enumerate(draw_starts(model, 2, seed, self.trials))
        ]
        if any(orbit.diverged for orbit in noisy):
            return places, rhythm
        runs = [orbit.values[self._burn_in :] for orbit in noisy]
        places = min(places, self._places(runs, np.zeros(model.n_channels)))
        return places, min(rhythm, self._rhythm(runs[0]))

    def _places(self, runs: list[Values], noise: ByChannel | None) -> tuple[float, float]:
        """D_stsp over its floor, and D_stsp."""
        cells = [self._raw.cells(run, noise) for run in runs]
        return self._raw.excess(cells), float(np.mean([self._raw.distance(run) for run in cells]))

    @cached_property
    def _raw(self) -> Yardstick:
        return Yardstick(self._values, self.scale, self.scale.noise)

    @cached_property
    def _tiles(self) -> WindowStack:
        usual = EvidenceSettings()
        longest = max(map(len, self.validation))
        return Windows(self.validation, min(usual.window, longest)).tile(usual.windows)[
            ..., : self.channels
        ]

    @cached_property
    def _linear_evidence(self) -> float:
        """Per step. With many channels the filter is too slow, and nothing counts as linear."""
        if self._tiles.shape[2] > _LARGE_MODEL:
            return -np.inf
        train = channels_of(first_rows(self.train, _STEPS), self.channels)
        found = log_evidence(autoregression(train), self._tiles)
        return float(found.mean() / self._tiles.shape[1])

    def _spectrum(self, trials: Trials) -> Float[Array, "frequency channel"]:
        """From pieces of equal length, and smoothed over a twentieth of the main frequency."""
        rows = sum(map(len, self.trials))
        length = int(min(max(map(len, self.trials)), max(40 * self.scale.period, 512)))
        pieces = [trial[n : n + length] for trial in trials for n in range(0, len(trial), length)]
        smoothing = max(default_smoothing(rows) / 4, 0.05 / self.scale.period)
        return power_spectrum(pieces, length, smoothing)[1]

    @cached_property
    def _power(self) -> Float[Array, "frequency channel"]:
        return self._spectrum(self._values)

    @cached_property
    def _rhythm_floor(self) -> float:
        return spectral_distance(*map(self._spectrum, halves(self._values)))

    def _rhythm(self, values: Values) -> float:
        """D_H, after the run has been given the recording's trials and gaps."""
        joined = np.concatenate(self._values)
        values = np.where(np.isnan(joined), np.nan, values[: len(joined)])
        cuts = np.cumsum([len(trial) for trial in self.trials])[:-1]
        return spectral_distance(self._power, self._spectrum(np.split(values, cuts)))


def count_values(*parts: Trials) -> int:
    return sum(int(np.isfinite(trial).sum()) for part in parts for trial in part)
