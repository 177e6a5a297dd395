"""The result of `evidence`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from palrnn.paper import data_evidence
from palrnn.results.frames import score_frame
from palrnn.results.result import Result
from palrnn.results.summary import Block, counted, number

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class DataEvidence(Result, data_evidence.DataEvidence):
    """The result of `evidence`: the log evidence of a recording, beside a linear model's."""

    def to_frame(self) -> "pd.DataFrame":
        """Give a row for the model, and one for the linear model."""
        own = {"value": self.log_evidence_per_step, "standard_error": self.standard_error}
        rows = {
            "log_evidence_per_step": own | {"window_standard_error": self.window_standard_error},
            "linear_evidence_per_step": {"value": self.linear_evidence_per_step},
        }
        return score_frame({name: {**row, "unit": "nats per step"} for name, row in rows.items()})

    def _answer(self) -> Iterator[Block]:
        own = number(self.log_evidence_per_step, self.window_standard_error, 4)
        windows = f"{counted(self.windows, 'window')} of {counted(self.window, 'step')}"
        yield f"Log evidence: {own} nats per step, over {windows}. Higher is better."
        if math.isfinite(linear := self.linear_evidence_per_step):
            gain = self.log_evidence_per_step - linear
            yield (
                f"That is {number(abs(gain))} {'more' if gain > 0 else 'less'} than a linear "
                f"model's {number(linear, digits=4)}."
            )

    def _details(self) -> Iterator[Block]:
        yield f"It scores {self.values:,} values, in the data's own units."
        if self.particles:
            yield (
                f"The Monte Carlo error is {number(self.standard_error)}, with "
                f"{counted(self.repeats, 'filter')} of {counted(self.particles, 'particle')}."
            )
        else:
            yield "The filter draws nothing, so there is no Monte Carlo error."

    def _draw(self, figure: "Figure") -> None:
        from palrnn.results.figures import draw_scores
        from palrnn.support.plot_style import WIDTH

        figure.set_size_inches(0.7 * WIDTH, 1.6)
        scores = {
            "model": (self.log_evidence_per_step, self.window_standard_error),
            "linear model": (self.linear_evidence_per_step, math.nan),
        }
        draw_scores(figure.subplots(), "Log evidence in nats per step (higher is better)", scores)
