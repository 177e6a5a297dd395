"""The result of `curvature`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from palrnn.analysis.warning import ResultWarning
from palrnn.paper.curvature import traces
from palrnn.results.frames import score_frame
from palrnn.results.result import Result
from palrnn.results.summary import Block, Table, number

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Curvature(Result, traces.Curvature):
    """The result of `curvature`: that of teacher forcing, that of the evidence, and their gap.

    Attributes:
        warnings: What is wrong, and what to try.
    """

    warnings: tuple[ResultWarning, ...] = ()

    def to_frame(self) -> "pd.DataFrame":
        """Give a row for each figure, and for each weighting where it has several."""
        return score_frame(self._rows())

    def _rows(self) -> dict[str, dict[str, Any]]:
        rows = {}
        for name, value in vars(self).items():
            if name not in ("status", "standard_errors", "warnings"):
                error = self.standard_errors.get(name, math.nan)
                for part, own in value.items() if isinstance(value, dict) else [("", value)]:
                    rows[f"{name}_{part}".rstrip("_")] = {"value": own, "standard_error": error}
        return rows

    def _answer(self) -> Iterator[Block]:
        errors = self.standard_errors
        if self.status == "ok":
            gaps = (f"{number(gap, errors['gap'])} ({name})" for name, gap in self.gap.items())
            yield f"Curvature gap in decades, by the weighting of the loss: {', '.join(gaps)}."
            yield (
                "Where it is positive, teacher forcing takes the weights to be better determined "
                "than they are."
            )
        else:
            yield f"There is no curvature gap: {self.status}."
        yield (
            f"Missing-information ratio: {number(self.mir, errors['mir'])}. "
            f"Gate entropy: {number(self.gate_entropy, errors['gate_entropy'])} bits."
        )

    def _details(self) -> Iterator[Block]:
        rows = [[name, *row.values()] for name, row in self._rows().items()]
        yield Table(["figure", "value", "Monte Carlo error"], rows)

    def _draw(self, figure: "Figure") -> None:
        from palrnn.results.figures import draw_scores
        from palrnn.support.plot_style import WIDTH, rule

        figure.set_size_inches(WIDTH, 1.9)
        panels, error = figure.subplots(1, 2, sharex=True), self.standard_errors["gap"]
        gaps = {name: (gap, error) for name, gap in self.gap.items()}
        draw_scores(panels[0], "Curvature gap in decades, by weighting", gaps)
        known = {name: (gap, math.nan) for name, gap in self.conditional_gap.items()}
        draw_scores(panels[1], "The gap that known gates would leave", known)
        for axes in panels:
            rule(axes, 0, "x")
