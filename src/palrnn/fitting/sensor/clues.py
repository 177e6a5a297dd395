"""Which parts of a sensor are worth an attempt. The held-out score then keeps or drops them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from palrnn.analysis.transients import is_transient
from palrnn.data.recording import Recording
from palrnn.data.time_scale import TimeScale, time_scale
from palrnn.fitting.sensor.colour import coarse_noise
from palrnn.fitting.sensor.drift import SlowSpectrum, shortest_wave
from palrnn.fitting.sensor.hum import lines, sharpened, sinusoid
from palrnn.settings.sensor import MOST_HUMS, SensorChoice, SensorParts
from palrnn.support.arrays import Trials

# Each channel adds states to every filter, and parameters to the fit of the noise.
_MOST_CHANNELS, _MOST_ROWS = 6, 100_000
_CLEAR_DRIFT, _SURE_DRIFT = 8.0, 25.0  # Nats.
_CLEAR_COLOUR, _LEAST_NOISE = 1.5, 2e-4
# A line with this share of the variance is the system's rhythm, and so are its overtones.
_MAIN_LINE, _LEAST_LINE = 0.25, 2e-4


@dataclass(frozen=True, eq=False)
class Clues:
    train: Recording
    choice: SensorChoice

    def wanted(self, parts: SensorParts, errors: Trials, is_deterministic: bool) -> SensorParts:
        """`parts`, and any more that a fit with them calls for, by its standardised `errors`."""
        if not self._is_small:
            return parts
        more = SensorParts(hum=() if "hum" in self.choice.forbidden else self._hum(parts, errors))
        more |= SensorParts(drift=self.surely_drifts)
        if not is_deterministic:
            more |= SensorParts(colour=self._is_coloured, drift=self._drifts)
        return parts | more.without(*self.choice.forbidden)

    @cached_property
    def scale(self) -> TimeScale:
        """That of the recording without its drift, if a faster smooth signal then remains."""
        if not (self.choice.forced.drift or self.surely_drifts):
            return self.train.scale
        own, rows = time_scale(self._without_drift), max(map(len, self._start.rows))
        is_fast = not own.is_map and own.period < shortest_wave(rows) / 2
        return own if is_fast or self.choice.forced.drift else self.train.scale

    @property
    def _is_small(self) -> bool:
        return self.train.n_channels <= _MOST_CHANNELS

    @cached_property
    def _start(self) -> Recording:
        return self.train.first(_MOST_ROWS)

    @cached_property
    def _spectrum(self) -> SlowSpectrum:
        return SlowSpectrum.of(self._start.values)

    @cached_property
    def _drifts(self) -> bool:
        """Inputs may rightly move the level, and so may the start of each transient."""
        is_free = not (self.train.n_inputs or is_transient(self.train))
        return is_free and self._spectrum.gain > _CLEAR_DRIFT

    @property
    def surely_drifts(self) -> bool:
        is_allowed = "drift" not in self.choice.forbidden and self._is_small
        return is_allowed and self._drifts and self._spectrum.gain > _SURE_DRIFT

    @cached_property
    def _is_coloured(self) -> bool:
        """A map's signal is as rough as any noise, so there this cannot be told."""
        scale = self.train.scale
        least = np.maximum(_CLEAR_COLOUR * scale.noise, _LEAST_NOISE)
        return not scale.is_map and bool((coarse_noise(self._start) > least).any())

    @cached_property
    def _without_drift(self) -> Trials:
        return [one - self._spectrum.baseline(one) for one in self._start.values]

    @property
    def _level(self) -> Trials:
        return self._without_drift if self._drifts else self._start.values

    @cached_property
    def _lines(self) -> dict[float, float]:
        """The frequency of each sharp line of the recording, with its share of the variance."""
        trials, found = self._level, {}
        variance = np.nanvar(np.concatenate(trials), axis=0) + 1e-300
        for frequency, width in lines([max(trials, key=len)])[: 8 * MOST_HUMS]:
            own = sharpened(trials, frequency, width)
            waves = np.concatenate([sinusoid(trial, 1 / own) for trial in trials])
            found[own] = float(np.max(np.mean(waves**2, axis=0) / variance))
        return found

    def _hum(self, parts: SensorParts, errors: Trials) -> tuple[float, ...]:
        """Lines of the recording that the model leaves in its errors."""
        if not (left := lines(errors)) or self.train.is_driven:
            return ()
        width = 2 / max(map(len, self._level))
        main = [frequency for frequency, share in self._lines.items() if share > _MAIN_LINE]
        return tuple(
            1 / frequency
            for frequency, share in self._lines.items()
            if share > _LEAST_LINE
            and any(abs(frequency - own) <= 2 * spread for own, spread in left)
            and not any(abs(frequency - 1 / period) < 2 * width for period in parts.hum)
            and not any(_is_overtone(frequency, own, width) for own in main)
        )


def _is_overtone(frequency: float, main: float, width: float) -> bool:
    return abs(frequency - main * round(frequency / main)) < width
