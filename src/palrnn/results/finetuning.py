"""The result of `finetune`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from palrnn.analysis.scores import DynamicsScores
from palrnn.analysis.warning import ResultWarning
from palrnn.model.model import Model
from palrnn.results.evidence import DataEvidence
from palrnn.results.result import Result
from palrnn.results.summary import Block, Table, number, rate_unit

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Scores:
    """A model's scores on the validation part.

    Attributes:
        evidence: Its log evidence.
        dynamics: Its long-run scores, or None if the part is too short to have any.
    """

    evidence: DataEvidence
    dynamics: DynamicsScores | None


@dataclass(frozen=True, repr=False)
class Finetuning(Result):
    """The result of `finetune`.

    Attributes:
        model: The tuned model.
        method: The method that tuned it.
        status: How the method ended, such as `tuned` or `kept the start`.
        before: The scores of the given model.
        after: The scores of the tuned model.
        warnings: What is wrong, such as a score that got worse, and what to try.
        time_unit: The unit of time of the exponents, such as `s`, or `""` if it is not known.
    """

    model: Model
    method: str
    status: str
    before: Scores
    after: Scores
    warnings: tuple[ResultWarning, ...] = ()
    time_unit: str = ""

    def to_frame(self) -> "pd.DataFrame":
        """Give a row for each score, with its values before and after."""
        import pandas as pd

        header, rows = self._table
        return pd.DataFrame(rows, columns=header).set_index("score")

    @property
    def _table(self) -> Table:
        first, last = self.before.evidence, self.after.evidence
        header = ["score", "before", "before_se", "after", "after_se", "floor", "unit"]
        rows: list[list[object]] = []
        evidence = [
            x for one in (first, last) for x in (one.log_evidence_per_step, one.standard_error)
        ]
        rows.append(["log_evidence_per_step", *evidence, math.nan, "nats per step"])
        old, new = self.before.dynamics, self.after.dynamics
        if old and new:
            for name, unit in (("d_stsp", "nats"), ("d_h", "")):
                own = [getattr(one, key) for one in (old, new) for key in (name, f"{name}_se")]
                rows.append([name, *own, getattr(new, f"{name}_floor"), unit])
            unit = rate_unit(new.lyapunov_unit, self.time_unit)
            columns = zip(old.lyapunov, old.lyapunov_se, new.lyapunov, new.lyapunov_se, strict=True)
            rows += [[f"lambda_{n}", *own, math.nan, unit] for n, own in enumerate(columns, 1)]
        return Table(header, rows)

    def _answer(self) -> Iterator[Block]:
        first, last = (one.evidence.log_evidence_per_step for one in (self.before, self.after))
        yield f"Outcome: {self.status}, by the method {self.method}."
        yield (
            f"Held-out log evidence: {number(first, digits=4)} before and "
            f"{number(last, digits=4)} after, in nats per step."
        )
        old, new = self.before.dynamics, self.after.dynamics
        if old and new:
            yield f"Dynamics: {old.status} before and {new.status} after."
            yield (
                f"D_stsp: {number(old.d_stsp)} before and {number(new.d_stsp)} after "
                f"(floor {number(new.d_stsp_floor)})."
            )

    def _details(self) -> Iterator[Block]:
        yield self._table

    def _draw(self, figure: "Figure") -> None:
        from palrnn.results.figures import draw_scores, text
        from palrnn.support.plot_style import WIDTH

        figure.set_size_inches(WIDTH, 1.9)
        titles = ("Log evidence per step", r"$D_\mathrm{stsp}$", r"$D_\mathrm{H}$", r"$\lambda_1$")
        rows = self._table.rows[: len(titles)]
        panels = figure.subplots(1, len(rows), sharey=True, squeeze=False)[0]
        for axes, title, (name, *own, floor, unit) in zip(panels, titles, rows, strict=False):
            title += f" {text(unit, '')}" * (name == "lambda_1")
            draw_scores(axes, title, {"before": (own[0], own[1]), "after": (own[2], own[3])}, floor)
