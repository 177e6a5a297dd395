"""From what free runs showed to a quality, with the reasons in words and what to try."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from jaxtyping import Float

from palrnn.analysis import warning
from palrnn.analysis.exponents import worst_status
from palrnn.analysis.warning import ResultWarning, WarningKind
from palrnn.data.time_scale import FEWEST_PERIODS
from palrnn.support.arrays import Array

Quality = Literal["good", "doubtful", "poor"]
QUALITIES: tuple[Quality, ...] = ("good", "doubtful", "poor")

# D_stsp over its floor: no search goes on below the first, and the others divide the qualities.
_SETTLED, _GOOD, _POOR = 1.4, 3.0, 8.0
_NOISY_RUNS_FIT = 2.0
# D_H less its floor.
_GOOD_RHYTHM, _POOR_RHYTHM = 0.15, 0.35
_FEWEST_ROWS = 300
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
        looks_gaussian: Whether a Gaussian is as near to the recording as its halves, or the runs.
        rows: The number of rows that were compared.
        periods: How many of the recording's periods those hold.
        floor: D_stsp between the recording's halves.
        shows_attractor: Whether the recording is more than a transient.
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

    @property
    def status(self) -> str:
        return worst_status(self.statuses)

    @property
    def d_stsp_floor(self) -> float:
        """What `d_stsp` would be for a true model."""
        return self.d_stsp / self.recording if 0 < self.recording < np.inf else np.nan

    @property
    def excess(self) -> float:
        return max(self.attractor, self.recording)

    @property
    def is_linear(self) -> bool:
        """A sine is predicted well by a linear model too, but it is no Gaussian and never rests."""
        needed = max(_CLEAR_GAIN_PER_VALUE, _CLEAR_GAIN / self.held_out_values)
        is_plain = self.looks_gaussian or self.status == "fixed point"
        return is_plain and self.gain_per_value <= needed


@dataclass(frozen=True)
class Verdict:
    """`exponents` are per step, and NaN if a run diverged."""

    quality: Quality
    warnings: tuple[ResultWarning, ...]
    exponents: tuple[float, ...]
    findings: Findings

    @property
    def is_sound(self) -> bool:
        """Whether the model is good, or would be if the recording were long enough to tell."""
        return not (any(_faults(self.findings)) or self.findings.is_linear)

    @property
    def is_settled(self) -> bool:
        """Whether the recording could not show that another model is better."""
        found = self.findings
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
        if self.quality == "good":
            return "The model's free runs go where the data go, and at their rhythm."
        if found.status == "diverged":
            return "The model's free runs grow without bound."
        if found.is_linear:
            return "A linear model predicts the data as well."
        if any(one.kind == WarningKind.LOST_VARIANCE for one in self.warnings) and self.is_sound:
            return "The model's free runs suit its components, which miss a part of the data."
        if self.is_sound and not any(quality != "good" for quality, _ in _doubts(found)):
            return "The model's free runs suit the data, but its noise makes them diverge."
        if self.is_sound:
            return "The model's free runs suit the data, but these are too few to be sure."
        if found.status == "fixed point":
            return "The model's free runs come to rest."
        return "The model's free runs can be told from the data."

    def doubted(self) -> Self:
        return replace(self, quality="doubtful") if self.quality == "good" else self

    def noting(self, *more: ResultWarning) -> Self:
        return replace(self, warnings=(*self.warnings, *more))

    @property
    def rank(self) -> tuple[int, int, float, float]:
        """The least is the best. Among settled models the held-out evidence decides."""
        found = self.findings
        ratios = found.attractor, found.recording, found.rhythm / (found.rhythm_floor + 0.05)
        mismatch = 0.0 if self.is_settled else float(np.log(np.maximum(ratios, 1)) @ [1, 1, 2])
        lifeless = ("diverged", "fixed point").count(found.status)
        lifeless += found.status == "diverged"
        gain = float(np.nan_to_num(found.gain_per_value, nan=-np.inf))
        return QUALITIES.index(self.quality), lifeless, mismatch, -gain


def verdict(found: Findings, exponents: Float[Array, " exponent"]) -> Verdict:
    notes = [*_doubts(found), *_faults(found)]
    if found.is_linear and found.status != "diverged":
        notes = [note for note in notes if note not in _faults(found)]
    notes.sort(key=lambda note: -QUALITIES.index(note[0]))
    quality = notes[0][0] if notes else "good"
    return Verdict(quality, tuple(text for _, text in notes), tuple(exponents.tolist()), found)


def _doubts(found: Findings) -> Iterator[tuple[Quality, ResultWarning]]:
    """What no other fit would change."""
    if found.is_linear:
        yield "poor", warning.only_linear()
    if found.periods < FEWEST_PERIODS or found.rows < _FEWEST_ROWS:
        yield "doubtful", warning.too_little_data(found.rows, found.periods)
    elif not found.shows_attractor:
        yield "doubtful", warning.high_floor("recording", found.floor)
    if found.status == "periodic" and "chaotic" in found.statuses:
        yield "good", warning.partly_chaotic()


def _faults(found: Findings) -> Iterator[tuple[Quality, ResultWarning]]:
    share = found.statuses.count(found.status), len(found.statuses)
    if found.status == "diverged":
        yield "poor", warning.diverges(*share)
        return
    if found.status == "fixed point":
        yield "doubtful" if found.recording < _GOOD else "poor", warning.comes_to_rest(*share)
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
