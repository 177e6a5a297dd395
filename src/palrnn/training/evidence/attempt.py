"""One attempt of the evidence fit: a start, ascents on growing shares of the data, and repairs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from palrnn.inference.windowing import windows_of
from palrnn.models.factors import Factors
from palrnn.recordings.time_scale import TimeScale, time_scale
from palrnn.settings.evidence_fit import EvidenceFitSettings
from palrnn.support.arrays import Trials, Values
from palrnn.support.seeds import generator
from palrnn.training.evidence.ascent import Point, Proceed, ascend
from palrnn.training.evidence.finish import ready_to_run, tracks
from palrnn.training.evidence.growth import grown
from palrnn.training.evidence.prior import Prior
from palrnn.training.evidence.repairs import repaired
from palrnn.training.evidence.start import first_guess

_FIRST_ROWS = 8_000
_GROWTH = 8
_MOST_ROWS = 400_000
_ROUGHLY, _CLOSELY = 2e-3, 3e-4
_GATES_AT_ONCE = 10


@dataclass
class _Meter:
    """Remembers a refusal, so that all later stages end at once."""

    proceed: Proceed
    is_open: bool = True

    def __call__(self, work: float) -> bool:
        self.is_open = self.proceed(work) and self.is_open
        return self.is_open


def fit_evidence(
    trials: Trials,
    settings: EvidenceFitSettings,
    seed: int,
    *,
    scale: TimeScale | None = None,
    proceed: Proceed = lambda work: True,
) -> Factors | None:
    """Fit standardised trials. The result is None if the filter overflows."""
    scale, meter = scale or time_scale(trials), _Meter(proceed)
    rng = generator("evidence fit", seed)
    factors, speed = first_guess(trials, scale, settings, rng)
    prior = Prior(speed, np.ones_like(speed), settings.sharpness)
    point = Point(factors, prior, factors.init_mean[None])
    *early, windows = _shares(trials, scale)
    for share in early:
        if meter.is_open:
            point = ascend(point, share, settings, meter, _ROUGHLY)
    point = ascend(point, windows, settings, meter, _CLOSELY)
    most = settings.gates + settings.added_gates
    while meter.is_open and np.isfinite(point.log_evidence) and point.factors.n_gates < most:
        count = min(most - point.factors.n_gates, _GATES_AT_ONCE)
        if (larger := grown(point, windows, count, rng)) is None:
            break
        point = ascend(larger, windows, settings, meter, _CLOSELY)
    if not (np.isfinite(point.log_evidence) and (found := tracks(point.factors, windows))):
        return None
    factors = ready_to_run(point.factors, np.concatenate(found))
    if not settings.repair:
        return factors
    return repaired(factors, point, trials, scale, rng, meter)


def _shares(trials: Trials, scale: TimeScale) -> Iterator[list[Values]]:
    rows, total = int(max(_FIRST_ROWS, 20 * scale.period)), min(sum(map(len, trials)), _MOST_ROWS)
    while 2 * rows < total:
        yield windows_of(trials, scale.period, rows)
        rows *= _GROWTH
    yield windows_of(trials, scale.period, total)
