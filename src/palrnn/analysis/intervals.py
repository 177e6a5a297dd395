"""Lyapunov exponents with 95% intervals, from an ensemble. docs/lyapunov.md gives the method.

All members share some errors, so their spread alone is too narrow. Three things betray those: a
flow's exponent that should be zero, the process noise that the fit needed, and a difference between
the growth of errors along free runs and along the recording. Everything here is per step.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from jaxtyping import Float

from palrnn.analysis.exponents import exponents, stretches
from palrnn.analysis.factored import log_stretches
from palrnn.analysis.runs import bounded_starts, draw_starts, inputs_for, run_orbit
from palrnn.analysis.status import orbit_status
from palrnn.data.inputs import constant_inputs, is_driven
from palrnn.data.time_scale import TimeScale
from palrnn.fitting.evidence.finish import tracks
from palrnn.inference.filter import filter_windows
from palrnn.inference.windowing import windows_of
from palrnn.model.model import Model, oversampling
from palrnn.model.twin import lift
from palrnn.support.arrays import Array, Trials

Spectrum = Float[Array, " exponent"]
Interval = tuple[float | None, float | None]

FEWEST_MODELS, MAJORITY = 4, 2 / 3
_RUNS, _STEPS, _BURN_IN, _TRACKED_ROWS = 2, 50_000, 1_000, 20_000
_MOST_EXPONENTS, _NEUTRAL_IN_A_PERIOD = 20, 0.05

# The weights of the sources of error, set on the development half of the chaos benchmark.
_MAD, _DEVIATION, _USUAL_MODELS = 2.5, 0.6, 10
_RELATIVE, _RELATIVE_IF_LATER, _SAMPLING, _TRACK = 0.04, 0.06, 0.5, 0.45
_ZERO, _WANDER = (2.2, 0.5), (0.4, 1.5)  # Below and above.
# Beyond this error, as a share of the exponent, the data give it no end away from zero.
_OPEN_ABOVE, _OPEN_BELOW = 1.5, 0.3


@dataclass(frozen=True)
class Basis:
    """What the intervals need to know of the recording that an ensemble was fitted to.

    `tracked` is the largest exponent along the filtered recording, if the models have a filter.
    """

    rows: int
    is_flow: bool
    tracked: float | None

    @classmethod
    def of(cls, model: Model, trials: Trials, scale: TimeScale) -> Self:
        windows, found = windows_of(trials, scale.period, scale.rows(_TRACKED_ROWS)), []
        for factors in (one.factors for one in model.ensemble()):
            if factors and (states := tracks(factors, windows)):
                levels = factors.slopes(np.concatenate(states), twin=True) * factors.pieces
                found.append(log_stretches(factors, np.rint(levels).astype(np.uint8), 1).mean())
        rows = sum(int(np.isfinite(one[:, : model.n_channels]).any(axis=1).sum()) for one in trials)
        is_flow = (not scale.is_map or scale.is_coarse_flow) and not is_driven(
            trials, model.n_channels
        )
        return cls(rows, is_flow, float(np.median(found)) if found else None)

    def noted_in(self, model: Model) -> Model:
        return model.with_meta(ensemble=asdict(self))


@dataclass(frozen=True)
class Survey:
    """What each model of an ensemble does without noise. Models that diverge are left out.

    `drift` is the usual variance that process noise adds to a channel in one step.
    """

    spectra: Float[Array, "model exponent"]
    statuses: tuple[str, ...]
    drift: float
    has_hidden_states: bool

    @classmethod
    def of(cls, model: Model, trials: Trials, seed: int) -> Self:
        """`model` is reduced. `trials` give starts and inputs."""
        count = min(model.factors.n_states, _MOST_EXPONENTS) if model.factors else None
        burn_in, steps = (round(oversampling(model) * usual) for usual in (_BURN_IN, _STEPS))
        spectra, statuses, drifts = [], [], []
        for one in model.ensemble():
            inputs = inputs_for(one, trials, burn_in, steps)
            starts = starts_under(one, trials, _RUNS, seed)
            orbits = [run_orbit(one, start, burn_in + steps, inputs=inputs) for start in starts]
            runs = [(run, stretches(one, run, count)) for run in orbits if not run.diverged]
            ends = [orbit_status(one, run, growth[:, 0]) for run, growth in runs]
            if ends and ends[0] != "diverged":
                alike = [run[1] for run, end in zip(runs, ends, strict=True) if end == ends[0]]
                spectra.append(np.mean([exponents(own[burn_in:], None) for own in alike], axis=0))
                statuses.append(ends[0])
            drifts.append(one.Q[: one.n_channels].mean())
        is_hidden = not model.factors or model.factors.n_states > model.n_channels
        return cls(np.array(spectra), tuple(statuses), float(np.median(drifts)), is_hidden)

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


def starts_under(
    model: Model, trials: Trials, count: int, seed: int
) -> Float[Array, "start latent"]:
    """Starts that suit any constant inputs of `trials`. A model's own may be those of others."""
    if not constant_inputs(trials, model.n_channels).any():
        return draw_starts(model, count, seed, trials)
    windows = windows_of(trials, 0, round(oversampling(model) * _BURN_IN))
    ends = np.array([found.prediction for found in filter_windows(model, windows)])
    ends = lift(model.factors, ends) if model.factors else ends
    return bounded_starts(model, ends, count, inputs_for(model, trials, 0, _BURN_IN))


def bounds(survey: Survey, basis: Basis) -> tuple[Spectrum, Spectrum]:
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
    model: Model, trials: Trials, dt: float | None, seed: int, basis: Basis | None = None
) -> tuple[Interval, ...] | None:
    """None unless `model`, which is reduced, has enough members from `fit`."""
    noted: Any = model.meta.get("ensemble")
    if len(model.members) + 1 < FEWEST_MODELS or not noted:
        return None
    survey = Survey.of(model, trials, seed)
    if len(survey.statuses) < FEWEST_MODELS:
        return None
    return as_intervals(*bounds(survey, basis or Basis(**noted)), dt)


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
