"""The result of `equations`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import sympy
from jaxtyping import Float

from palrnn.analysis.warning import ResultWarning
from palrnn.data.series import Series
from palrnn.fitting.equations.search import Verdict
from palrnn.results.result import Result
from palrnn.results.summary import Block, Table, beside_floor, counted, first_few, number, rate_unit
from palrnn.support.arrays import Array

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

ByTerm = dict[str, dict[str, float]]


@dataclass(frozen=True, repr=False)
class Equations(Result):
    """The result of `equations`.

    Attributes:
        verdict: `fits` if the equations are short and predict the recording as well as the model.
            `approximate` if they are short and their runs follow it, though the model predicts
            better. Otherwise `hidden states` or `no short law`, and they are only the best found.
        reason: The verdict in words.
        kind: `flow` for differential equations, or `map` for the next row.
        equations: For each state, the coefficient of each of its terms, such as `"x*z"`.
        standard_errors: The same for the standard errors, which take the terms as given.
        text: Each equation as a line of text.
        latex: All of them as a LaTeX `aligned` environment.
        hidden: The states that were not recorded: the channels' derivatives, or a map's lags.
        units: The unit of each channel that has one.
        delays: For a channel that seems to be recorded later than the first, by how much time.
        time_unit: The unit of t, such as `s`. It is `step` without a `dt`, and `""` if not known.
        evidence_shortfall: The model's log evidence less that of the equations, for each value.
        horizon: The model's steps in a short run, which is up to one period.
        run_error: Their mean squared distance from the denoised data, as a share of its variance.
        model_run_error: The same for the model's own runs.
        dynamics: What long runs of the equations do, such as `chaotic` or `diverged`.
        lyapunov: Their largest Lyapunov exponent, per unit of t, or NaN if there are conditions.
        lyapunov_se: Its standard error over the runs.
        d_stsp: Their state-space divergence from the denoised data, or NaN if they do not last.
        d_stsp_floor: That between the two halves of the data.
        warnings: What is wrong, and what to try.
        expressions: Each state's right-hand side, as a SymPy expression in real symbols.
        denoised: The model's estimate of the channels.
        runs: The long runs, as (run, time, channel).
    """

    verdict: Verdict
    reason: str
    kind: str
    equations: ByTerm
    standard_errors: ByTerm
    text: tuple[str, ...]
    latex: str
    hidden: tuple[str, ...]
    units: dict[str, str]
    delays: dict[str, float]
    time_unit: str
    evidence_shortfall: float
    horizon: int
    run_error: float
    model_run_error: float
    dynamics: str
    lyapunov: float
    lyapunov_se: float
    d_stsp: float
    d_stsp_floor: float
    warnings: tuple[ResultWarning, ...]
    expressions: dict[str, sympy.Expr] = field(compare=False)
    denoised: Series = field(compare=False)
    runs: Float[Array, "run time channel"] = field(compare=False)

    def to_frame(self) -> "pd.DataFrame":
        """Give a row for each term of each equation, with its coefficient and standard error."""
        import pandas as pd

        columns = ["equation", "term", "coefficient", "standard_error"]
        return pd.DataFrame(self._rows(), columns=columns).set_index(columns[:2])

    def _rows(self) -> list[list[Any]]:
        return [
            [state, term, value, self.standard_errors[state][term]]
            for state, terms in self.equations.items()
            for term, value in terms.items()
        ]

    def _answer(self) -> Iterator[Block]:
        yield self.reason
        yield from (f"  {line}" for line in self.text)
        unit = {"": "units of time", "step": "steps"}.get(self.time_unit, self.time_unit)
        timed = {"t": unit} if self.kind == "flow" and self.time_unit else {}
        if units := timed | self.units:
            yield f"Units: {first_few(map('{} in {}'.format, units, units.values()))}."
        for name, delay in self.delays.items():
            when = f"{number(abs(delay), digits=2)} {unit} {'late' if delay > 0 else 'early'}"
            yield f"The channel {name} seems to be recorded {when}, which is allowed for."
        known = [abs(error / value) for _, _, value, error in self._rows() if error and value]
        if known and self.verdict in ("fits", "approximate"):
            low, high = (f"{number(100 * end(known), digits=2)}%" for end in (min, max))
            yield f"Standard errors: {low}{f' to {high}' * (low != high)} of the coefficients."
        # The model's own runs set out from its own estimate, so a small error says nothing of it.
        beside = f", and the model's {_share(self.model_run_error)}" * (self.run_error > 0.01)
        yield (
            f"Over {counted(self.horizon, 'step')}, their runs miss {_share(self.run_error)} "
            f"of the denoised data's variance{beside}."
        )
        if self.dynamics == "diverged":
            yield "Their long runs diverge."
            return
        unit = rate_unit("per unit time", self.time_unit)
        line = f"Their long runs: {self.dynamics}"
        if self.dynamics == "chaotic" and math.isfinite(self.lyapunov):
            line += f", with lambda_1 = {number(self.lyapunov, self.lyapunov_se)} {unit}"
        if math.isfinite(self.d_stsp):
            line += f"; {beside_floor('D_stsp', self.d_stsp, self.d_stsp_floor)}"
        yield f"{line}."

    def _details(self) -> Iterator[Block]:
        rows = [[*row[:3], number(row[3], digits=2)] for row in self._rows()]
        yield Table(["equation", "term", "coefficient", "standard error"], rows)
        yield f"The model's log evidence less theirs: {number(self.evidence_shortfall)} a value."

    def _draw(self, figure: "Figure") -> None:
        from palrnn.results.figures import draw_beside
        from palrnn.support.plot_style import WIDTH

        runs = {
            "The denoised data": self.denoised.trials,
            "Long runs of the equations": list(self.runs),
        }
        figure.set_size_inches(WIDTH, 3)
        is_map = self.kind == "map"
        draw_beside(figure, self.denoised, runs, is_map, max(1, self.horizon // 6))


def _share(value: float) -> str:
    return f"{number(100 * value, digits=2)}%"
