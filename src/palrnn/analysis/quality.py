"""From what free runs showed to a quality, with the reasons in words and what to try."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from palrnn.analysis import warning
from palrnn.analysis.exponents import worst_status
from palrnn.analysis.skill import Comparison
from palrnn.analysis.warning import ResultWarning, WarningKind
from palrnn.data.time_scale import FEWEST_PERIODS

Quality = Literal["good", "doubtful", "poor"]
QUALITIES: tuple[Quality, ...] = ("good", "doubtful", "poor")

# D_stsp over its floor: no search goes on below the first, and the others divide the qualities.
_SETTLED, _GOOD, _POOR = 1.4, 2.0, 8.0
_NOISY_RUNS_FIT, _RESTING_RUNS_FIT = 2.0, 3.0
# D_H less its floor.
_GOOD_RHYTHM, _POOR_RHYTHM = 0.15, 0.35
# The distance of runs from the transients that they began on.
_GOOD_TRANSIENT, _POOR_TRANSIENT = 0.3, 1.0
_OFF_ZERO, _BEYOND_LINEAR = 0.2, 0.8
# Growth along the recording over that of free runs: as a ratio, and in nats for each period.
_TRACKED, _TRACKED_IN_A_PERIOD = 1.7, 0.1
_MOST_MISSES, _OF_FAULTS = 15.0, {"doubtful": 0.4, "poor": 1.0}
_FEWEST_ROWS, _FAR_OFF_PACE = 300, 0.25
_CLEAR_GAIN, _CLEAR_GAIN_PER_VALUE = 5.0, 0.005


@dataclass(frozen=True)
class Findings:
    """What a judge measured.

    Attributes:
        statuses: What each noise-free run ends up doing.
        attractor: Their D_stsp over its floor, against the denoised recording if there is one.
        recording: The same for runs with noise, against the recording as it is.
        d_stsp: D_stsp itself, of those runs.
        rhythm: D_H of those runs.
        rhythm_floor: D_H between the recording's halves.
        evidence: The held-out log evidence per step, in model units. NaN if unknown.
        gain_per_value: The same for each value, less that of a linear model.
        held_out_values: The number of values in that comparison.
        looks_gaussian: Whether a Gaussian is as near to the recording as its halves, or the runs,
            and the recording is no oscillation with a steady amplitude.
        rows: The number of rows that were compared.
        periods: How many of the recording's periods those hold.
        floor: D_stsp between the recording's halves.
        shows_attractor: Whether the recording is more than a transient.
        has_gates: Whether the model is nonlinear at all.
        transient: For a recording that settles or starts up, how far runs from its starts miss it.
        dies_down: Whether the recording settles.
        exponents: The runs' leading exponents per step, and NaN if a run diverged.
        off_zero: For a chaotic flow, the exponent that should be zero, over the largest.
        pace: If the data have a period, a noise-free run's frequency over theirs, or 0 without one.
        tracked: The largest exponent along the recording, if the model's filter can tell.
        comparisons: Its held-out forecasts beside those of baselines, if it has any.
    """

    statuses: tuple[str, ...]
    attractor: float
    recording: float
    d_stsp: float
    rhythm: float
    rhythm_floor: float
    evidence: float
    gain_per_value: float
    held_out_values: int
    looks_gaussian: bool
    rows: int
    periods: float
    floor: float = 0.0
    shows_attractor: bool = True
    has_gates: bool = True
    transient: float | None = None
    dies_down: bool = False
    exponents: tuple[float, ...] = ()
    off_zero: float = 0.0
    pace: float = 1.0
    tracked: float | None = None
    comparisons: tuple[Comparison, ...] = ()

    @property
    def status(self) -> str:
        return worst_status(self.statuses)

    @property
    def d_stsp_floor(self) -> float:
        """What `d_stsp` would be for a true model. Transients have no such floor."""
        has_floor = self.transient is None and 0 < self.recording < np.inf
        return self.d_stsp / self.recording if has_floor else np.nan

    @property
    def excess(self) -> float:
        return max(self.attractor, self.recording)

    @property
    def is_linear(self) -> bool:
        """A sine is predicted well by a linear model too, but it is no Gaussian and never rests."""
        needed = max(_CLEAR_GAIN_PER_VALUE, _CLEAR_GAIN / self.held_out_values)
        is_plain = self.looks_gaussian or self.status == "fixed point"
        beats = any(one.is_linear and one.ratio < _BEYOND_LINEAR for one in self.comparisons)
        gains = self.has_gates and (beats or not self.gain_per_value <= needed)
        is_free = self.transient is None and self.status != "driven"
        return is_plain and is_free and not (gains or self.analogues_know_more)

    @property
    def analogues_know_more(self) -> bool:
        """Than this model and a linear one. That shows nonlinear dynamics, whatever was fitted."""
        if len(self.comparisons) < 2 or (best := self.comparisons[0]).is_linear:
            return False
        return best.standing == "worse" and _BEYOND_LINEAR * best.ratio > self.comparisons[1].ratio


@dataclass(frozen=True)
class Verdict:
    """`quality` is that of the `long_runs`, or lower if a baseline forecasts better."""

    quality: Quality
    long_runs: Quality
    warnings: tuple[ResultWarning, ...]
    findings: Findings

    @property
    def exponents(self) -> tuple[float, ...]:
        return self.findings.exponents

    @property
    def forecasts(self) -> Comparison | None:
        """Beside the baseline that does best."""
        return next(iter(self.findings.comparisons), None)

    @property
    def is_sound(self) -> bool:
        """Whether the model is good, or would be if the recording were long enough to tell."""
        return not (any(_faults(self.findings)) or self.findings.is_linear)

    @property
    def is_settled(self) -> bool:
        """Whether the recording could not show that another model is better."""
        found = self.findings
        if found.transient is not None:
            return self.is_sound
        return self.is_sound and found.attractor < _SETTLED and found.recording < _NOISY_RUNS_FIT

    @property
    def about_runs(self) -> tuple[ResultWarning, ...]:
        """The warnings, without those about the recording."""
        of_data = WarningKind.TOO_LITTLE_DATA, WarningKind.HIGH_FLOOR
        return tuple(one for one in self.warnings if one.kind not in of_data)

    @property
    def reason(self) -> str:
        """Why it has its quality, in one sentence."""
        found = self.findings
        if self.quality == "good" and found.transient is not None:
            return "Runs from the trials' own starts go where the trials go."
        if self.quality == "good":
            return "The model's free runs go where the data go, and at their rhythm."
        if found.status == "diverged":
            return "The model's free runs grow without bound."
        if self.long_runs == "good" and self.forecasts:
            return f"The model's free runs suit the data, but {self.forecasts.baseline} did better."
        if found.is_linear:
            return "A linear model predicts the data as well."
        if any(one.kind == WarningKind.LOST_VARIANCE for one in self.warnings) and self.is_sound:
            return "The model's free runs suit its components, which miss a part of the data."
        if self.is_sound and not any(quality != "good" for quality, _ in _doubts(found)):
            return "The model's free runs suit the data, but its noise makes them diverge."
        if self.is_sound:
            return "The model's free runs suit the data, but these are too few to be sure."
        faults = sorted(_faults(found), key=lambda fault: -QUALITIES.index(fault[0]))
        return faults[0][1].headline

    @property
    def answers(self) -> dict[str, Any]:
        """As the attributes of a result."""
        return {
            "quality": self.quality,
            "reason": self.reason,
            "long_runs": self.long_runs,
            "forecasts": self.forecasts and self.forecasts.standing,
            "forecast_errors": {one.baseline: one.ratio for one in self.findings.comparisons},
        }

    def with_lost_runs(self, lost: int, runs: int, steps: int) -> Self:
        """A model is not good if its own noise makes most of its runs diverge."""
        noted = self.noting(warning.diverges_with_noise(lost, runs, steps))
        return noted.doubted() if 2 * lost > runs else noted

    def doubted(self) -> Self:
        return replace(self, quality=_doubted(self.quality), long_runs=_doubted(self.long_runs))

    def noting(self, *more: ResultWarning) -> Self:
        return replace(self, warnings=(*self.warnings, *more))

    @property
    def mismatch(self) -> float:
        """How wrong the long runs are, from 0.

        Gaussian data that a linear model explains have no attractor to miss.
        """
        found = self.findings
        if found.status == "diverged":
            return math.log1p(_MOST_MISSES) + 2 * _OF_FAULTS["poor"]
        if found.is_linear and found.looks_gaussian:
            return 0.0
        rhythm = found.rhythm / (found.rhythm_floor + 0.05)
        ratios = [found.attractor, found.recording, rhythm**2]
        if found.transient is not None:
            ratios = [found.transient / _GOOD_TRANSIENT]
        misses = min(float(np.log(np.maximum(ratios, 1)).sum()), _MOST_MISSES)
        worst = max((_OF_FAULTS[quality] for quality, _ in _faults(found)), default=0.0)
        # Among models that all miss, one that keeps the data's time by itself is the most use.
        off_pace = min(abs(found.pace - 1) / _FAR_OFF_PACE, 1) * bool(worst)
        return math.log1p(misses + min(found.off_zero, 1)) + worst + off_pace


def verdict(found: Findings) -> Verdict:
    notes = [*_doubts(found), *_faults(found)]
    if found.is_linear and found.status != "diverged":
        notes = [note for note in notes if note not in _faults(found)]
    notes.sort(key=lambda note: -QUALITIES.index(note[0]))
    quality = long_runs = notes[0][0] if notes else "good"
    warnings = [text for _, text in notes]
    if worse := [one for one in found.comparisons if one.standing == "worse"]:
        quality = _doubted(quality)
        warnings.append(warning.forecasts_worse(worse[0].baseline, worse[0].ratio))
    return Verdict(quality, long_runs, tuple(warnings), found)


def _doubted(quality: Quality) -> Quality:
    return "doubtful" if quality == "good" else quality


def _doubts(found: Findings) -> Iterator[tuple[Quality, ResultWarning]]:
    """What no other fit would change."""
    if found.is_linear:
        yield "poor", warning.only_linear()
    if found.periods < FEWEST_PERIODS or found.rows < _FEWEST_ROWS:
        yield "doubtful", warning.too_little_data(found.rows, found.periods)
    elif not found.shows_attractor and found.transient is None:
        yield "doubtful", warning.high_floor("recording", found.floor)


def _faults(found: Findings) -> Iterator[tuple[Quality, ResultWarning]]:
    share = found.statuses.count(found.status), len(found.statuses)
    if found.status == "diverged":
        yield "poor", warning.diverges(*share)
        return
    if found.transient is not None:
        if found.transient > _GOOD_TRANSIENT:
            is_far = found.transient > _POOR_TRANSIENT
            yield "poor" if is_far else "doubtful", warning.misses_transients(found.transient)
        if found.dies_down and found.status != "fixed point":
            yield "doubtful", warning.never_settles()
        return
    if found.status == "fixed point":
        may_rest = found.recording < _RESTING_RUNS_FIT and not found.analogues_know_more
        yield "doubtful" if may_rest else "poor", warning.comes_to_rest(*share)
    elif found.excess > _GOOD:
        yield (
            "poor" if min(found.excess, 2 * found.recording) > _POOR else "doubtful",
            warning.misses_places(
                found.excess, found.attractor > found.recording, found.recording < _NOISY_RUNS_FIT
            ),
        )
    if (over := found.rhythm - found.rhythm_floor) > _GOOD_RHYTHM:
        quality: Quality = "poor" if over > _POOR_RHYTHM else "doubtful"
        yield quality, warning.other_rhythm(found.rhythm, found.rhythm_floor)
    if found.status == "periodic" and "chaotic" in found.statuses:
        yield "doubtful", warning.partly_chaotic()
    if found.off_zero > _OFF_ZERO:
        yield "doubtful", warning.no_zero_exponent(found.off_zero)
    if found.tracked is not None and found.status != "fixed point":
        free, period = found.exponents[0], found.rows / found.periods
        if found.tracked > max(_TRACKED * free, free + _TRACKED_IN_A_PERIOD / period):
            yield "doubtful", warning.other_growth(found.tracked, free)
