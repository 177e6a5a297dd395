"""One attempt of the evidence fit: a start, ascents on growing shares of the data, and repairs.

The channels are smoothed, and hidden states begin as principal components of a delay window.
Levenberg–Marquardt steps alternate with steps on Q, R and the width of the prior, first on a part
of the rows and then on all. The filter's loss is Huber's, so that outliers weigh little.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from palrnn.data.inputs import with_inputs
from palrnn.data.recording import Recording
from palrnn.data.time_scale import TimeScale
from palrnn.data.windows import lane_windows
from palrnn.fitting.evidence.anchors import anchored, only_at_start, released, with_anchors
from palrnn.fitting.evidence.ascent import Point, Proceed, ascend
from palrnn.fitting.evidence.finish import States, ready_to_run, tracks
from palrnn.fitting.evidence.growth import grown
from palrnn.fitting.evidence.noise import NoiseLimits, fit_noise
from palrnn.fitting.evidence.prior import Prior
from palrnn.fitting.evidence.repairs import repaired
from palrnn.fitting.evidence.rough_states import rough_states
from palrnn.fitting.evidence.start import first_guess
from palrnn.fitting.sensor.colour import coarse_noise, filter_stride, filtered_colour, spaced
from palrnn.fitting.sensor.guess import first_disturbance, with_trend, without_trend
from palrnn.inference.filter import filter_windows
from palrnn.model.disturbance import Disturbance, Drift
from palrnn.model.rounded_gates import Factors
from palrnn.settings.evidence_fit import EvidenceFitSettings
from palrnn.settings.sensor import NO_PARTS, SensorParts
from palrnn.support.arrays import Trials, Values
from palrnn.support.seeds import generator

_FIRST_ROWS = 8_000
_GROWTH = 8
_MOST_ROWS = 400_000
_ROUGHLY, _CLOSELY = 2e-3, 3e-4
_GATES_AT_ONCE, _NOISE_STEPS = 12, 50
# With less process noise, a filter of hidden states does not find them again once it is lost.
_HIDDEN_DRIFTS = (1e-3, 1e-4)


@dataclass
class _Meter:
    """Remembers a refusal, so that all later stages end at once."""

    proceed: Proceed
    is_open: bool = True

    def __call__(self, work: float) -> bool:
        self.is_open = self.proceed(work) and self.is_open
        return self.is_open


def fit_evidence(
    recording: Recording,
    settings: EvidenceFitSettings,
    seed: int,
    *,
    scale: TimeScale | None = None,
    proceed: Proceed = lambda work: True,
    start: Factors | None = None,
    parts: SensorParts = NO_PARTS,
) -> Factors | None:
    """The result is None if the filter overflows. `scale` is by default the recording's own.

    A `start` is a model with the settings' states, whose filter then gives the rough ones.
    The sensor gets the `parts` that are asked for.
    """
    scale, recording = scale or recording.scale, recording.first(_MOST_ROWS)
    if not parts.drift:
        return _fit(recording, settings, seed, scale, _Meter(proceed), start, parts)
    # Each window's filter must find the level anew, which under a wide trend it often fails to.
    found = _fit(without_trend(recording), settings, seed, scale, _Meter(proceed), start, parts)
    if not (found and found.disturbance and (guess := first_disturbance(recording, parts)[0])):
        return None
    return replace(found, disturbance=with_trend(found.disturbance, guess))


def _fit(
    recording: Recording,
    settings: EvidenceFitSettings,
    seed: int,
    scale: TimeScale,
    meter: _Meter,
    start: Factors | None,
    parts: SensorParts,
    spacing: int = 1,
) -> Factors | None:
    """The weights are fitted to one row in every `spacing`."""
    rng = generator("evidence fit", seed)
    disturbance, cleaned = first_disturbance(recording, parts)
    scale = scale if cleaned is recording else cleaned.scale
    if parts.colour and (stride := filter_stride(cleaned)) > 1:
        # Closer rows hold so little new noise that the map's small flaws would outweigh it.
        others = parts.without("colour")
        white = _fit(recording, settings, seed, scale, meter, start, others, stride)
        return white and _with_filtered_noise(white, recording, scale, stride)
    if spacing > 1:
        scale = replace(scale, noise=coarse_noise(cleaned, spacing))
    if start:
        rough = [found.means for found in filter_windows(start, recording.rows)]
        prior = Prior.around(start, np.concatenate(with_inputs(rough, recording.inputs)))
        R = start.R if scale.is_map else scale.noise
        factors = replace(start, Q=start.Q + 0.01 * prior.speed**2, R=R, encoder=None)
    else:
        rough = rough_states(cleaned.values, scale, settings.hidden, settings.span)
        factors, speed = first_guess(with_inputs(rough, recording.inputs), scale, settings, rng)
        prior = Prior(speed, np.ones_like(speed), settings.sharpness)
    factors = replace(factors, disturbance=disturbance)
    point = Point(factors, prior, np.r_[factors.init_mean, np.zeros(factors.n_inputs)][None])
    shares = list(_shares(with_anchors(spaced(recording, spacing), rough), scale))
    if settings.hidden:
        point = replace(anchored(point, scale), least_drift=_HIDDEN_DRIFTS[0])
        point = ascend(point, shares[0], settings, meter, 2 * _ROUGHLY)
        shares = [only_at_start(share, scale, factors.n_states) for share in shares]
    for share in shares[:-1]:
        if meter.is_open:
            point = replace(ascend(point, share, settings, meter, _ROUGHLY), damping=100.0)
    if settings.hidden:
        point = replace(point, least_drift=_HIDDEN_DRIFTS[1])
    point = _grow(point, shares[-1], settings, rng, meter)
    if not (np.isfinite(point.log_evidence) and (found := tracks(point.factors, shares[-1]))):
        return None
    point = released(point, scale)
    point, states = _centred(point, np.concatenate(found), recording)
    factors = ready_to_run(point.factors, states)
    if not settings.repair:
        return factors
    return repaired(factors, point, states, cleaned, scale, rng, meter)


def _with_filtered_noise(
    factors: Factors, recording: Recording, scale: TimeScale, stride: int
) -> Factors:
    """The white noise of every nth row becomes the coloured noise of all. The weights stay."""
    others = factors.disturbance.parts if factors.disturbance else ()
    disturbance = Disturbance((filtered_colour(factors.R, stride), *others))
    factors = replace(factors, disturbance=disturbance, R=scale.noise)
    windows = recording.windows(_FIRST_ROWS, scale)
    return fit_noise(factors, windows, _NOISE_STEPS, NoiseLimits(least_Q=factors.Q))


def _centred(point: Point, states: States, recording: Recording) -> tuple[Point, States]:
    """A constant cannot be told from the system's own mean, so the baseline gets the mean 0."""
    if not ((own := point.factors.disturbance) and own.has(Drift)):
        return point, states
    N, by = recording.n_channels, np.zeros(states.shape[1])
    by[:N] = np.nanmean(np.concatenate(recording.values), axis=0) - states[:, :N].mean(axis=0)
    factors = point.factors.shifted(by[: point.factors.n_states])
    return replace(point, factors=factors), states + by


def _grow(
    point: Point,
    windows: Trials,
    settings: EvidenceFitSettings,
    rng: np.random.Generator,
    meter: _Meter,
) -> Point:
    """Ascend, and add gates for as long as they promise more evidence."""
    point, most = ascend(point, windows, settings, meter, _CLOSELY), settings.most_gates
    while meter.is_open and np.isfinite(point.log_evidence) and point.factors.n_gates < most:
        count = min(most - point.factors.n_gates, _GATES_AT_ONCE)
        if (larger := grown(point, windows, count, rng)) is None:
            break
        point = ascend(larger, windows, settings, meter, _CLOSELY)
    return point


def _shares(trials: Trials, scale: TimeScale) -> Iterator[list[Values]]:
    rows, total = int(max(_FIRST_ROWS, 20 * scale.period)), sum(map(len, trials))
    while 2 * rows < total:
        yield lane_windows(trials, scale.period, rows)
        rows *= _GROWTH
    yield lane_windows(trials, scale.period, total)
