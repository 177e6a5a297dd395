"""Finding the beats of a recording, such as heartbeats, breaths or spikes, and their usual shape.

Peaks are sought at every width and in both directions. The set of peaks that wins is the one whose
mean beat shortens the recording's description most. A beat explains a broad band of frequencies,
and so wins against mains hum and baseline wander even where those are larger.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Complex, Float
from scipy import fft, ndimage, signal

from palrnn.data.gaps import bridged
from palrnn.support.arrays import Array, ByChannel, ByTime, Trials, Values

Times = Float[Array, " beat"]
Shape = Float[Array, "phase channel"]

FEWEST_BEATS, SHORTEST_BEAT = 8, 8
_WIDTHS = 0.7 * 2.0 ** np.arange(10)
_SURROUNDINGS = 4
_FIRST_WINDOW = 200
_OF_THE_USUAL_HEIGHT = 0.45
_RIGID = 0.25
_MOST_BEATS_IN_A_SHAPE = 200
_CLEAR = 4.0
_SEGMENT, _SPECTRAL_FLOOR = 1024, 1e-3


@dataclass(frozen=True, eq=False)
class Detector:
    """Finds peaks along `direction` that are about `width` steps wide."""

    width: float
    direction: ByChannel

    def band(self, values: Values) -> ByTime:
        return _band(values @ self.direction[:, None], self.width)[:, 0]

    def beats(self, trials: Trials) -> "Beats | None":
        """None if there are too few."""
        values, broken = _joined(trials)
        return _beats(self, values, broken, self.band(values))


@dataclass(frozen=True, eq=False)
class Beats:
    """`values` are the trials end to end, with gaps bridged. Times and intervals are in steps.

    An interval is `whole` if it was recorded, and `usual` if no beat seems to be missing or extra.
    """

    detector: Detector
    values: Values
    times: Times
    whole: Bool[Array, " interval"]

    @cached_property
    def usual(self) -> Bool[Array, " interval"]:
        logs = np.log(np.diff(self.times))
        # Below the median, since up to half of the intervals may span a beat that was missed.
        away = np.abs(logs - np.quantile(logs[self.whole], 0.35))
        return self.whole & (away <= max(np.log(1.65), 8 * np.quantile(away[self.whole], 0.3)))

    @cached_property
    def intervals(self) -> Times:
        return np.diff(self.times)[self.usual]

    @property
    def period(self) -> float:
        return float(self.intervals.mean())

    @property
    def jitter(self) -> float:
        """The intervals' standard deviation over their mean."""
        return float(self.intervals.std() / self.period)

    @property
    def mean_interval(self) -> float:
        """Over all the time recorded. A long interval counts for the beats that it hides."""
        spans = np.diff(self.times)[self.whole]
        return float(spans.sum() / np.rint(spans / self.period).sum())

    @cached_property
    def phase(self) -> ByTime:
        """Counts beats. Near a beat it runs at the mean rate, since a pulse keeps its width."""
        return np.interp(np.arange(len(self.values)), *self._knots)

    @cached_property
    def _knots(self) -> tuple[Times, Times]:
        rigid = _RIGID * np.minimum(np.diff(self.times), self.period)
        count = np.arange(len(rigid))
        times = np.c_[self.times[:-1], self.times[:-1] + rigid, self.times[1:] - rigid]
        phases = np.c_[count, count + rigid / self.period, count + 1 - rigid / self.period]
        return np.r_[times.ravel(), self.times[-1]], np.r_[phases.ravel(), len(rigid)]

    @cached_property
    def cycles(self) -> Float[Array, "beat phase channel"]:
        """Usual intervals on one grid of phases, less the baseline."""
        points = fft.next_fast_len(int(np.clip(1.5 * self.period, 64, 4_000)), real=True)
        numbers = np.flatnonzero(self.usual)
        numbers = numbers[:: -(-len(numbers) // _MOST_BEATS_IN_A_SHAPE)]
        times = np.interp(numbers[:, None] + np.arange(points) / points, *self._knots[::-1])
        level = ndimage.uniform_filter1d(self.values, round(self.period), axis=0)
        level = ndimage.uniform_filter1d(level, round(self.period), axis=0)
        order = 3 if self.period < 200 else 1
        columns = (self.values - level).T
        return np.dstack([ndimage.map_coordinates(one, [times], order=order) for one in columns])

    @cached_property
    def shape(self) -> Shape:
        """The mean beat, from one peak to the next."""
        mean, trust = self._harmonics
        return np.fft.irfft(mean * trust, self.cycles.shape[1], axis=0)

    @cached_property
    def _harmonics(self) -> tuple[Complex[Array, "harmonic channel"], Shape]:
        """Their means without ectopic beats and artefacts, and how far each stands above chance."""
        cycles = self.cycles - self.cycles.mean(axis=1, keepdims=True)
        away = np.sum((cycles - np.median(cycles[:: 1 + len(cycles) // 40], axis=0)) ** 2, (1, 2))
        waves = np.fft.rfft(cycles[away <= 2 * np.median(away)], axis=1)
        mean, chance = waves.mean(axis=0), waves.var(axis=0) / len(waves)
        clarity = ndimage.uniform_filter1d(np.abs(mean) ** 2 / (chance + 1e-20), 3, axis=0)
        return mean, 1 - _CLEAR / np.maximum(clarity, _CLEAR)

    @cached_property
    def residuals(self) -> Values:
        """What the beats leave: drift and noise."""
        return self.values - at_phases(self.shape, self.phase)

    @cached_property
    def saving(self) -> float:
        """Nats that the beats save over a linear model, by Whittle's likelihood in each segment.

        Stating their times costs some, so this is positive for sharp pulses alone.
        """
        size = min(_SEGMENT, len(self.values) // 2)
        along = np.array([self.values, self.residuals]) @ self.detector.direction
        pieces = along[:, : len(self.values) // size * size].reshape(2, -1, size)
        taper = signal.windows.hann(size)
        power = np.abs(np.fft.rfft((pieces - pieces.mean(axis=2, keepdims=True)) * taper)) ** 2
        floor = _SPECTRAL_FLOOR * taper @ taper
        before, after = np.log(ndimage.uniform_filter1d(power, 3) + floor).sum(axis=(1, 2))
        spread = np.diff(self.times)[self.whole].std()
        return float(before - after - len(self.times) * np.log(2 + 4 * spread))

    def likeness(self, shape: Shape) -> Times:
        """The share of each cycle's variance that `shape` explains, in the beat's frequencies."""
        points, weights = self.cycles.shape[1], self._harmonics[1] ** 2
        errors = self.cycles - at_phases(shape, np.arange(points) / points)
        left, whole = (
            np.sum(weights * np.abs(np.fft.rfft(part, axis=1)) ** 2, axis=(1, 2))
            for part in (errors, self.cycles)
        )
        return 1 - (left + 1e-12) / (whole + 1e-12)


def at_phases(shape: Shape, phases: ByTime) -> Values:
    places = np.arange(len(shape) + 1) / len(shape)
    return np.transpose([np.interp(phases % 1, places, np.r_[one, one[0]]) for one in shape.T])


def find_beats(trials: Trials) -> Beats | None:
    """From standardised trials. Any recording has peaks, so they may be no beats at all."""
    return max(_candidates(*_joined(trials)), key=lambda beats: beats.saving, default=None)


def _joined(trials: Trials) -> tuple[Values, ByTime]:
    """Also how far each row spoils an interval: a trial's first row does so entirely."""
    values = np.concatenate(trials)
    broken = np.isnan(values).mean(axis=1)
    broken[np.cumsum([len(trial) for trial in trials])[:-1]] = len(values)
    return bridged(values), broken


def _candidates(values: Values, broken: ByTime) -> Iterator[Beats]:
    for width in _WIDTHS[len(values) > _SURROUNDINGS * FEWEST_BEATS * _WIDTHS]:
        band = _band(values, width)
        main = np.linalg.eigh(band.T @ band)[1][:, -1]
        for direction in (main, -main):
            if beats := _beats(Detector(width, direction), values, broken, band @ direction):
                yield beats


def _band(values: Values, width: float) -> Values:
    """Smoothed over `width`, less the surroundings."""
    reach = int(4 * _SURROUNDINGS * width)
    near, far = (signal.windows.gaussian(2 * reach + 1, n * width) for n in (1, _SURROUNDINGS))
    padded = np.pad(values, [(reach, reach), (0, 0)], "edge")
    return signal.oaconvolve(padded, (near / near.sum() - far / far.sum())[:, None], "valid", 0)


def _beats(detector: Detector, values: Values, broken: ByTime, band: ByTime) -> Beats | None:
    window, apart = min(_FIRST_WINDOW * detector.width, len(band) / FEWEST_BEATS), 1.0
    for _ in range(3):
        peaks = signal.find_peaks(band, _least_heights(band, round(window)), distance=apart)[0]
        if len(peaks) <= FEWEST_BEATS:
            return None
        window = min(2 * np.quantile(np.diff(peaks), 0.75), len(band) / 4)
        apart = max(1.0, 0.3 * np.median(np.diff(peaks)))
    before, top, after = band[peaks - 1], band[peaks], band[peaks + 1]
    times = peaks + (after - before) / np.maximum(4 * top - 2 * (before + after), 1e-12)
    whole = np.diff(np.cumsum(broken)[peaks]) < 0.4 * np.diff(peaks)
    if whole.sum() < FEWEST_BEATS:
        return None
    beats = Beats(detector, values, times, whole)
    return beats if len(beats.intervals) >= FEWEST_BEATS and beats.period >= SHORTEST_BEAT else None


def _least_heights(band: ByTime, window: int) -> ByTime:
    """They follow the size of the beats, but not down to that of a pause's noise."""
    starts = np.arange(0, len(band), window)
    tops = np.maximum.reduceat(band, starts)
    usual = np.maximum(ndimage.median_filter(tops, 7, mode="mirror"), np.median(tops) / 2)
    return _OF_THE_USUAL_HEIGHT * np.repeat(usual, window)[: len(band)]
