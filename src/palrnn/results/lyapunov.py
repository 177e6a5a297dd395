"""The result of `lyapunov`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from palrnn.analysis.chaos import Kind
from palrnn.analysis.conditions import Condition
from palrnn.analysis.intervals import Interval
from palrnn.analysis.warning import ResultWarning
from palrnn.data.series import Series
from palrnn.model.model import Model
from palrnn.results.exponents import Exponents
from palrnn.results.frames import score_frame
from palrnn.results.result import Result
from palrnn.results.sensor import sensor_line
from palrnn.results.summary import Block, Table, interval, number, rate_unit

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Lyapunov(Result):
    """The result of `lyapunov`.

    Attributes:
        verdict: `chaotic`, `periodic` (quasi-periodic too), `fixed point`, `noise` or `undecided`.
        reason: Why, and for `undecided` what would be needed.
        exponents: The Lyapunov exponents, from the largest down. There are none if no model could
            be fitted. One whose interval has no ends is only the fitted model's.
        intervals: Each exponent's 95% interval, which covers the data, the fit and the model's
            size. An end that the data cannot bound is None.
        unit: `per unit time`, or `per step` if the recording has no `dt`.
        kaplan_yorke: The Kaplan–Yorke dimension, or None if the exponents do not give it.
        kaplan_yorke_interval: Its interval, from those of the exponents.
        warnings: What is wrong, and what to try.
        model: The fitted model with its ensemble, or None.
        members: Each model's exponents.
        conditions: The result at each value of the inputs that are constant within each trial.
            All of the above is then that of the condition with the largest exponent.
        time_unit: The unit of time in `unit`, such as `s`, or `""` if it is not known.
        lost: The number of further fits that diverged, or predicted clearly worse than the others.
        recording: The recording that was examined.
        sensor: What the model's sensor adds beside white noise, with a phrase for each part.
    """

    verdict: Kind
    reason: str
    exponents: tuple[float, ...] = ()
    intervals: tuple[Interval, ...] = ()
    unit: str = "per step"
    kaplan_yorke: float | None = None
    kaplan_yorke_interval: Interval = (None, None)
    warnings: tuple[ResultWarning, ...] = ()
    model: Model | None = None
    members: tuple[tuple[float, ...], ...] = ()
    conditions: tuple[Condition, ...] = ()
    time_unit: str = ""
    recording: Series | None = field(default=None, compare=False)
    lost: int = 0
    sensor: tuple[str, ...] = ()

    def to_frame(self) -> "pd.DataFrame":
        """Give a row for each exponent, with the ends of its interval. An open end is infinite."""
        return score_frame(self._exponents.rows())

    @property
    def _exponents(self) -> Exponents:
        unit = rate_unit(self.unit, self.time_unit)
        return Exponents(self.exponents, unit, (), self.intervals, self.conditions)

    @property
    def _verdict(self) -> str:
        return " or ".join(dict.fromkeys(one.dynamics for one in self.conditions)) or self.verdict

    def _answer(self) -> Iterator[Block]:
        yield f"Verdict: {self._verdict}{', by condition' * bool(self.conditions)}."
        yield from self._exponents.lines()
        if self.kaplan_yorke is not None and not self.conditions:
            ends = interval(self.kaplan_yorke_interval)
            yield f"Kaplan-Yorke dimension: {number(self.kaplan_yorke)} ({ends})."
        yield from sensor_line(self.sensor)
        yield f"Why: {self.reason}"

    def _details(self) -> Iterator[Block]:
        yield from self._exponents.table()
        if self.members and not self.conditions:
            yield "The exponents of each fitted model:"
            header = ["model", *(f"lambda_{n + 1}" for n in range(len(self.members[0])))]
            yield Table(header, [[n, *own] for n, own in enumerate(self.members, 1)])

    def _draw(self, figure: "Figure") -> None:
        from palrnn.results.figures import draw_model

        title = f"{self._verdict.capitalize()}. {self.reason}"
        draw_model(figure, title, self.recording, self.model, self._exponents, self.members)
