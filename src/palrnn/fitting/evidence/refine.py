"""Going on from a finished model, on the same data or on others."""

from dataclasses import replace

import numpy as np

from palrnn.data.recording import Recording
from palrnn.fitting.evidence.ascent import Point, ascend
from palrnn.fitting.evidence.finish import ready_to_run, tracks, with_typical_start
from palrnn.fitting.evidence.noise import NoiseLimits, fit_noise
from palrnn.fitting.evidence.prior import Prior
from palrnn.inference.anchors import anchored, with_anchors
from palrnn.model.rounded_gates import Factors
from palrnn.settings.evidence_fit import EvidenceFitSettings
from palrnn.support.arrays import Trials

_MOST_ROWS = 64_000


def refine(factors: Factors, recording: Recording, iterations: int, weights: bool) -> Factors:
    """Fit the noise, and with `weights` the weights too. If the filter fails, nothing changes."""
    windows = with_anchors(factors, recording.windows(_MOST_ROWS), only_at_start=True)
    refined = _refined(anchored(factors), windows, iterations, weights)
    return replace(refined, R=refined.R[: factors.n_channels], encoder=factors.encoder)


def _refined(factors: Factors, windows: Trials, iterations: int, weights: bool) -> Factors:
    if not weights:
        return fit_noise(factors, windows, iterations, NoiseLimits())
    if not (found := tracks(factors, windows)):
        return factors
    x = np.concatenate(found)
    point = Point(factors, Prior.around(factors, x), x[:1])
    settings = EvidenceFitSettings(iterations=iterations)
    point = ascend(point, windows, settings, lambda work: True, tolerance=0.0)
    if not (np.isfinite(point.log_evidence) and (found := tracks(point.factors, windows))):
        return factors
    return with_typical_start(ready_to_run(point.factors, np.concatenate(found)))
