"""Lyapunov exponents with 95% intervals, from an ensemble. Everything here is per step.

An interval is a coverage factor times a combined standard error, as in the uncertainty budget of a
measurement. That error is the root of the sum of three variances, each with the weight 1:

- the delete-d jackknife's, from members that each leave out a third of the recording;
- the square of a flow's exponent that should be zero, which shows a bias that all members share;
- |λ| Q, for process noise that stands in for dynamics.

The factors come from split conformal prediction: each is the quantile of the errors, over their
standard errors, at which 95% of the intervals held on the development half of the chaos benchmark,
of which they used one dataset of each flow and two of each map. The interval of a positive largest
exponent is taken on a logarithmic scale.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float

from palrnn.analysis.exponents import (
    Spectrum,
    exponent_count,
    free_runs,
    tracked_exponent,
)
from palrnn.analysis.runs import inputs_for, starts_under
from palrnn.data.recording import Recording
from palrnn.data.time_scale import TimeScale
from palrnn.model.metadata import EnsembleBasis
from palrnn.model.model import Model
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.support.arrays import Array

Interval = tuple[float | None, float | None]

FEWEST_MODELS, MAJORITY = 4, 2 / 3
_RUNS = 2
_NEUTRAL_IN_A_PERIOD = 0.05

_FACTOR_OF_LARGEST, _FACTOR_OF_LATER = 2.4, 1.9
_KEPT_OVER_LEFT_OUT = 2  # The jackknife's (n − d) / d.
# Beyond this error, as a share of the exponent, the data give it no end away from zero.
_OPEN_ABOVE, _OPEN_BELOW = 1.5, 0.3


def basis_of(model: Model, recording: Recording, scale: TimeScale) -> EnsembleBasis:
    found = [tracked_exponent(one, recording, scale) for one in (model, *model.members)]
    is_flow = (not scale.is_map or scale.is_coarse_flow) and not recording.is_driven
    return EnsembleBasis(rows=recording.n_seen, is_flow=is_flow, tracked=np.median(found))


@dataclass(frozen=True)
class Survey:
    """What each model of an ensemble does without noise. Those that diverge count as `lost`.

    `drift` is the usual variance that process noise adds to a channel in one step.
    """

    spectra: Float[Array, "model exponent"]
    statuses: tuple[str, ...]
    drift: float
    has_hidden_states: bool
    lost: int = 0

    @classmethod
    def of(cls, model: Model, recording: Recording, seed: int, lost: int = 0) -> Self:
        """The recording gives starts and inputs. `lost` refits were left out already."""
        settings = DynamicsSettings(exponents=exponent_count(model))
        settings = settings.oversampled(model.metadata.oversampling)
        inputs, k = inputs_for(recording, settings.burn_in, settings.steps), model.n_observed
        spectra, statuses, drifts = [], [], []
        for one in (model, *model.members):
            runs = free_runs(one, starts_under(one, recording, _RUNS, seed), settings, inputs)
            bounded = [run for run in runs if np.isfinite(run.exponents).all()]
            if bounded and (status := bounded[0].status) != "diverged":
                spectra.append(
                    np.mean([r.exponents for r in bounded if r.status == status], axis=0)
                )
                statuses.append(status)
            drifts.append(one.dynamics.Q[:k].mean())
        drift, lost = float(np.median(drifts)), lost + len(drifts) - len(statuses)
        shared = min(map(len, spectra), default=0)  # Linear models differ in their states.
        spectra = [spectrum[:shared] for spectrum in spectra]
        return cls(np.array(spectra), tuple(statuses), drift, model.dynamics.n_states > k, lost)

    def share(self, *statuses: str) -> float:
        return float(np.isin(self.statuses, statuses).mean()) if self.statuses else 0.0

    @property
    def is_chaotic(self) -> bool:
        return self.share("chaotic") >= MAJORITY

    @property
    def typical(self) -> Float[Array, "model exponent"]:
        """Chaotic systems lie near periodic windows, and a model within one says little."""
        return self.spectra[np.isin(self.statuses, "chaotic")] if self.is_chaotic else self.spectra

    @property
    def exponents(self) -> Spectrum:
        return np.median(self.typical, axis=0)


def standard_errors(survey: Survey, basis: EnsembleBasis) -> Spectrum:
    """None is under one over the rows, which is the least growth that a recording can show."""
    centre, neutral = survey.exponents, _neutral(survey, basis)
    jackknife = _KEPT_OVER_LEFT_OUT * survey.typical.var(axis=0, ddof=1)
    bias = 0.0 if neutral is None else centre[neutral]
    wander = survey.drift * np.maximum(centre[0], np.abs(centre))
    return np.maximum(np.sqrt(jackknife + bias**2 + wander), 1 / basis.rows)


def _neutral(survey: Survey, basis: EnsembleBasis) -> int | None:
    """The place of the exponent that should be zero, if there is one."""
    if not basis.is_flow or len(survey.exponents) < 2 or survey.share("fixed point") >= MAJORITY:
        return None
    first = int(survey.is_chaotic)
    return first + int(np.abs(survey.exponents[first:]).argmin())


def bounds(survey: Survey, basis: EnsembleBasis) -> tuple[Spectrum, Spectrum]:
    """The lower and the upper ends, which are infinite where the data give none."""
    spectra, centre = survey.typical, survey.exponents
    factors = np.r_[_FACTOR_OF_LARGEST, np.full(len(centre) - 1, _FACTOR_OF_LATER)]
    largest, width = max(centre[0], 0.0), factors * standard_errors(survey, basis)
    low, high, neutral = centre - width, centre + width, _neutral(survey, basis) or 0
    if survey.is_chaotic:
        low[0] = largest * np.exp(-(ratio := width[0] / largest))
        high[0] = largest * np.exp(ratio) if ratio < _OPEN_ABOVE else np.inf
    elif survey.share("chaotic") > 1 - MAJORITY:
        low[0], high[0] = min(low[0], spectra[:, 0].min()), max(high[0], spectra[:, 0].max())
    # Hidden states add exponents of their own among the system's, and so push its own ones back.
    is_open = survey.has_hidden_states | (width > _OPEN_BELOW * np.abs(centre))
    is_contracting = (centre < 0) & (np.arange(len(centre)) > neutral)
    low[is_open & is_contracting & ((high < 0) | (centre < -largest))] = -np.inf
    return low, np.minimum.accumulate(high)


def as_intervals(low: Spectrum, high: Spectrum, dt: float | None = None) -> tuple[Interval, ...]:
    def end(value: float) -> float | None:
        return float(value) / (dt or 1) if np.isfinite(value) else None

    return tuple((end(a), end(b)) for a, b in zip(low, high, strict=True))


def ensemble_intervals(
    model: Model,
    recording: Recording,
    dt: float | None,
    seed: int,
    basis: EnsembleBasis | None = None,
) -> tuple[Interval, ...] | None:
    """None unless the model has enough members from `fit`. The basis is by default its own."""
    if len(model.members) + 1 < FEWEST_MODELS or not (own := model.metadata.ensemble):
        return None
    survey = Survey.of(model, recording, seed)
    if len(survey.statuses) < FEWEST_MODELS:
        return None
    return as_intervals(*bounds(survey, basis or own), dt)


def kaplan_yorke(spectrum: Sequence[float] | Spectrum) -> float:
    """Infinite if the sum of the exponents never falls below zero. It rises with each of them."""
    sums = np.r_[0.0, np.cumsum(spectrum)]
    if not (sums < 0).any():
        return np.inf
    whole = int(np.argmax(sums < 0)) - 1
    return float(whole + sums[whole] / -spectrum[whole])


def dimension(
    centre: Spectrum, low: Spectrum, high: Spectrum, period: float | None
) -> tuple[float | None, Interval]:
    """The Kaplan–Yorke dimension and its interval.

    Motion with a `period` has one for each exponent that is zero. The formula would leap with the
    sign of their errors.
    """
    least, usual, most = map(kaplan_yorke, (low, centre, high))
    if period:
        usual = float(np.sum(centre * period > -_NEUTRAL_IN_A_PERIOD))
        least, most = min(usual, 1.0), max(usual, most)
    ends = as_intervals(np.array([least]), np.array([most]))[0]
    return usual if np.isfinite(usual) else None, ends
