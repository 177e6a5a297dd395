"""From what an ensemble does to a verdict on the recording, with the reason in words."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from palrnn.analysis import checks
from palrnn.analysis.intervals import FEWEST_MODELS, MAJORITY, Survey
from palrnn.analysis.judge import Judge
from palrnn.analysis.quality import Verdict
from palrnn.analysis.transients import dies_down
from palrnn.analysis.warning import FEW_ROWS
from palrnn.data.time_scale import FEWEST_PERIODS, TimeScale
from palrnn.model.metadata import EnsembleBasis

Kind = Literal["chaotic", "periodic", "fixed point", "noise", "undecided"]

FEWEST_ROWS = 300
_FEWEST_LYAPUNOV_TIMES, _ADVISED = 10, 3
# The process noise of one period or Lyapunov time, in standard deviations of the data.
_NOISE_IN_A_PERIOD, _NOISE_IN_A_LYAPUNOV_TIME = 0.3, 0.6
_GROWTH_IN_A_PERIOD, _MOSTLY = 0.5, 0.75
_FAILED_FIT, _SLIGHT_GAIN = -0.5, 0.05  # Nats per value, against a linear model.
_MORE_DATA = "A longer or less noisy recording, or more channels, would help."


class Answer(NamedTuple):
    """Unless it `has_intervals`, the ensemble says nothing about the system's exponents."""

    kind: Kind
    reason: str
    has_intervals: bool = False


def too_short(rows: int, needed: float, why: str) -> Answer:
    needed = max(needed, FEW_ROWS, 2 * rows)
    rounded = round(needed, 1 - int(math.log10(needed)))
    return Answer("undecided", f"{why} Record at least {rounded:,.0f} rows at this sampling rate.")


def from_length(rows: int, scale: TimeScale | None = None) -> Answer | None:
    """What is known before any fit."""
    if rows < FEWEST_ROWS:
        return too_short(rows, 0, f"The recording has only {rows:,} rows with a value.")
    if scale and (periods := rows / scale.period) < FEWEST_PERIODS:
        return too_short(
            rows,
            _ADVISED * FEWEST_PERIODS * scale.period,
            f"The recording holds only about {periods:.0f} of its periods. It is too short, or it "
            "drifts as a trend or a random walk does: then try --sensor drift.",
        )
    return None


@dataclass(frozen=True)
class Inquiry:
    """`judged` is the verdict on the first model. `survey` is None if no ensemble was fitted."""

    judge: Judge
    judged: Verdict
    basis: EnsembleBasis
    survey: Survey | None

    def answer(self) -> Answer:
        survey, found = self.survey, self.judged.findings
        may_be_chaotic = survey and survey.share("chaotic") > 1 - MAJORITY
        if not may_be_chaotic and dies_down(self.judge.whole):
            reason = "The recording's motion dies down, and the fitted models are not chaotic."
            return Answer("fixed point", reason, self._is_at_rest)
        if found.is_linear and not may_be_chaotic:
            if found.gain_per_value < _FAILED_FIT:
                return Answer(
                    "undecided",
                    "No fit predicts as well as a linear model. The recording may be filtered "
                    f"noise. Otherwise, {_MORE_DATA.lower()}",
                )
            return self._without_attractor(
                "An autoregression predicts as well as any fitted model."
            )
        if not survey or (count := len(survey.statuses)) < max(FEWEST_MODELS, survey.lost):
            remedy = _MORE_DATA if not survey or survey.lost else "Raise --budget."
            return Answer("undecided", f"Too few refits on parts of the data succeed. {remedy}")
        chaotic = survey.statuses.count("chaotic")
        if survey.is_chaotic:
            return self._chaos(survey, f"{chaotic} of {count} fitted models are chaotic")
        if may_be_chaotic:
            reason = f"The fits disagree: {chaotic} of {count} are chaotic. {_MORE_DATA}"
            return Answer("undecided", reason)
        return self._order(survey, count)

    def _chaos(self, survey: Survey, vote: str) -> Answer:
        rows, largest = self.basis.rows, float(survey.exponents[0])
        if self.judged.quality == "poor":
            return Answer("undecided", f"{vote}, but they miss the data's attractor. {_MORE_DATA}")
        if (times := largest * rows) < _FEWEST_LYAPUNOV_TIMES:
            why = f"{vote}, but the recording spans only about {times:.0f} Lyapunov times."
            return too_short(rows, _ADVISED * _FEWEST_LYAPUNOV_TIMES / largest, why)
        if self.basis.tracked is not None and self.basis.tracked <= 0:
            return Answer("undecided", f"{vote}, but not where the data lie. {_MORE_DATA}")
        if math.sqrt(survey.drift / largest) > _NOISE_IN_A_LYAPUNOV_TIME:
            return Answer("undecided", f"{vote}, but noise explains as much. {_MORE_DATA}")
        reason = f"{vote}, and small errors grow along the recording too, which spans about"
        return Answer("chaotic", f"{reason} {times:,.0f} Lyapunov times.", True)

    def _order(self, survey: Survey, count: int) -> Answer:
        period = self.judge.scale.period
        is_noisy = math.sqrt(survey.drift * period) > _NOISE_IN_A_PERIOD
        if self.judge.whole.is_driven and self.judged.quality != "poor":
            reason = "The fitted models follow their inputs, and forget where they began."
            return Answer("fixed point", reason, True)
        if survey.share("fixed point") >= MAJORITY:
            resting = survey.statuses.count("fixed point")
            return self._without_attractor(f"{resting} of {count} fitted models come to rest.")
        if (self.basis.tracked or 0) * period > _GROWTH_IN_A_PERIOD:
            reason = "No fitted model stays chaotic, yet small errors grow along the recording."
            return Answer("undecided", f"{reason} {_MORE_DATA}")
        gain = self.judged.findings.gain_per_value
        if is_noisy or (gain < _SLIGHT_GAIN and not self.judge.scale.is_periodic):
            return self._without_attractor("The fitted models need noise to move as the data do.")
        if survey.share("periodic") < _MOSTLY or not self.judged.is_sound:
            return Answer("undecided", f"No fit is chaotic, but none suits the data. {_MORE_DATA}")
        regular = survey.statuses.count("periodic")
        reason = f"{regular} of {count} fitted models repeat themselves, on a cycle or a torus,"
        return Answer("periodic", f"{reason} and small errors do not grow.", True)

    def _without_attractor(self, finding: str) -> Answer:
        if self.judge.scale.is_periodic and not checks.drifts(self.judge.whole.values):
            if self.judge.is_steady:
                return self._noisy_cycle()
            reason = "The data oscillate as a damped system does that noise keeps in motion."
            return Answer("fixed point", f"{finding} {reason}", self._is_at_rest)
        reason = "The data look like noise. Chaos of many dimensions or too coarse a sampling would"
        return Answer("noise", f"{finding} {reason} look the same.")

    def _noisy_cycle(self) -> Answer:
        reason = (
            "The data oscillate with a steady amplitude, which noise cannot give a damped system, "
            "and no chaos was found. They are a cycle under noise."
        )
        survey = self.survey
        is_fitted = survey and len(survey.statuses) >= FEWEST_MODELS
        return Answer(
            "periodic", reason, bool(is_fitted and survey and survey.share("periodic") >= _MOSTLY)
        )

    @property
    def _is_at_rest(self) -> bool:
        survey = self.survey
        return bool(
            survey
            and len(survey.statuses) >= FEWEST_MODELS
            and survey.share("fixed point") >= MAJORITY
        )
