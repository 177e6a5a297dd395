"""Lyapunov exponents with 95% intervals, from an ensemble.

All members share some errors, so their spread alone is too narrow. Three things betray those: a
flow's exponent that should be zero, the process noise that the fit needed, and a difference between
the growth of errors along free runs and along the recording. Everything here is per step.

A half-width is the root of the sum of these squares, where λ is the largest exponent:

- the spread of the members, both robust and ordinary, and more if they are fewer than ten;
- a share of λ that all models get wrong, and for a later exponent also a share of itself;
- the recording's length: λ over the root of the number of Lyapunov times, and one over the rows;
- the difference between λ on free runs and on the filtered recording;
- the value of a flow's exponent that should be zero;
- √(λ Q), for process noise that stands in for dynamics.

The interval of a positive λ is taken on a logarithmic scale, and later exponents get the wider side
on both sides. The weights are empirical: narrower intervals held far less often than they claimed.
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

# The weights of the sources of error, set on the development half of the chaos benchmark.
_MAD, _DEVIATION, _USUAL_MODELS = 2.5, 0.6, 10
_RELATIVE, _RELATIVE_IF_LATER, _SAMPLING, _TRACK = 0.04, 0.06, 0.5, 0.45
_ZERO, _WANDER = (2.2, 0.5), (0.4, 1.5)  # Below and above.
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


def bounds(survey: Survey, basis: EnsembleBasis) -> tuple[Spectrum, Spectrum]:
    """The lower and the upper ends, which are infinite where the data give none."""
    spectra, centre = survey.typical, survey.exponents
    largest = max(centre[0], 0.0)
    spread = (_MAD * 1.4826 * np.median(np.abs(spectra - centre), axis=0)) ** 2
    spread += _DEVIATION**2 * spectra.var(axis=0, ddof=1)
    common = spread * _USUAL_MODELS / len(spectra) + (_RELATIVE * largest) ** 2
    common[1:] += (_RELATIVE_IF_LATER * centre[1:]) ** 2
    common += _SAMPLING**2 * largest / basis.rows + basis.rows**-2.0
    if basis.tracked is not None:
        common += (_TRACK * (basis.tracked - centre[0])) ** 2
    neutral, off_zero = 0, 0.0
    if basis.is_flow and len(centre) > 1 and survey.share("fixed point") < MAJORITY:
        first = int(survey.is_chaotic)
        neutral = first + int(np.abs(centre[first:]).argmin())
        off_zero = centre[neutral]
    wander = np.sqrt(survey.drift * np.maximum(largest, np.abs(centre)))
    below, above = (
        np.sqrt(common + (zero * off_zero) ** 2 + (share * wander) ** 2)
        for zero, share in zip(_ZERO, _WANDER, strict=True)
    )
    width = np.maximum(below, above)
    low, high = centre - width, centre + width
    if survey.is_chaotic:
        low[0] = largest * np.exp(-below[0] / largest)
        high[0] = largest * np.exp(r) if (r := above[0] / largest) < _OPEN_ABOVE else np.inf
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
