"""D_H: the Hellinger distance between smoothed power spectra, averaged over channels.

Up to 50,000 steps, the smoothing equals the 20 bins of the group behind the paper. The periodograms
of trials are added, and gaps are bridged by straight lines. A channel at rest has all its power at
frequency zero.
"""

import numpy as np
from jaxtyping import Float
from scipy.fft import fft, fftfreq, ifft, next_fast_len, rfft, rfftfreq
from scipy.ndimage import gaussian_filter1d

from palrnn.support.arrays import Array, Trials, Values
from palrnn.support.errors import InputError

SMOOTHING_BINS = 20
SMOOTHING_LENGTH = 50_000
# The width of the band around a peak, over its frequency, and the cycles that tell it from a drift.
_BAND, _FEWEST_CYCLES = 0.3, 3
Power = Float[Array, "frequency channel"]


def hellinger_distance(
    reference: Values | Trials, generated: Values | Trials, *, smoothing: float | None = None
) -> float:
    """From 0 to 1. Each is (steps, N) or a list of trials; `smoothing` is in cycles a step.

    NaN means missing in `reference`, and diverged, at distance 1, in `generated`. Values that
    both lack at the same place are missing in both.
    """
    sides = [as_trials(reference), as_trials(generated)]
    known, produced = (np.isfinite(np.concatenate(side)) for side in sides)
    if known.shape[1:] != produced.shape[1:] or not (known.size and produced.size):
        raise InputError(f"cannot compare shapes {known.shape} and {produced.shape}")
    if not (produced.all() or np.array_equal(known, produced)):
        return 1.0
    smoothing = smoothing or default_smoothing(min(len(known), len(produced)))
    length = max(len(trial) for side in sides for trial in side)
    return spectral_distance(*(power_spectrum(side, length, smoothing)[1] for side in sides))


def as_trials(values: Values | Trials) -> Trials:
    return [values] if isinstance(values, np.ndarray) and values.ndim == 2 else list(values)


def default_smoothing(steps: int) -> float:
    """Wide enough to average about 70 periodogram bins, and fixed from 50,000 steps on."""
    return SMOOTHING_BINS / min(steps, SMOOTHING_LENGTH)


def spectral_distance(first: Power, second: Power) -> float:
    """‖√p − √q‖/√2, which unlike √(1 − Σ√(pq)) cannot round to NaN."""
    return float(np.linalg.norm(np.sqrt(first) - np.sqrt(second), axis=0).mean() / np.sqrt(2))


def power_spectrum(
    trials: Trials, length: int, smoothing: float
) -> tuple[Float[Array, " frequency"], Power]:
    """Frequencies in cycles a step, and each channel's share of power (frequencies, N) at them.

    Trials are padded to `length` and their periodograms added. Gaps are bridged by straight
    lines, since zeros would add white noise. A constant channel has all its power at zero.
    """
    joined = np.ma.masked_invalid(np.concatenate(trials))
    mean = joined.mean(axis=0).filled(0.0)
    # An orbit at rest can still flicker in its last bits.
    constant = (joined.max(axis=0) - joined.min(axis=0) <= 1e-12 * np.abs(mean)).filled(True)
    size = next_fast_len(length, real=True)
    frequencies = rfftfreq(size)
    power = np.zeros((len(frequencies), joined.shape[1]))
    for trial in trials:
        power += np.abs(rfft(_bridge_gaps(trial - mean), size, axis=0)) ** 2
    constant |= power.sum(axis=0) == 0
    power[:, constant] = (frequencies == 0)[:, None]
    power = gaussian_filter1d(power, smoothing * size, axis=0)
    return frequencies, power / power.sum(axis=0)


def amplitude_spread(trials: Trials) -> float:
    """The standard deviation of the main oscillation's amplitude, over its mean.

    The amplitude is that of the analytic signal in a band around the highest peak of the spectra.
    """
    length = max(map(len, trials))
    frequencies, power = power_spectrum(trials, length, smoothing=1 / length)
    power[frequencies < _FEWEST_CYCLES / length] = 0
    peak, channel = np.unravel_index(power.argmax(), power.shape)
    amplitudes, centre = [], max(frequencies[peak], 1 / length)
    for trial in trials:
        values = _bridge_gaps(trial[:, [channel]].copy())[:, 0]
        size, edge = next_fast_len(2 * len(values)), round(1 / centre)
        band = np.exp(-(((fftfreq(size) / centre - 1) / _BAND) ** 2) / 2)
        analytic = ifft(fft(values - values.mean(), size) * band)[: len(values)]
        amplitudes.append(np.abs(analytic[edge : len(values) - edge]))
    joined = np.concatenate(amplitudes)
    return float(joined.std() / joined.mean()) if joined.any() else np.inf


def _bridge_gaps(trial: Values) -> Values:
    times = np.arange(len(trial))
    for channel in trial.T:
        seen = np.isfinite(channel)
        if not seen.all():
            channel[:] = np.interp(times, times[seen], channel[seen]) if seen.any() else 0.0
    return trial
