"""The result of `evaluate`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from palrnn.analysis import evaluation
from palrnn.results.exponents import Exponents
from palrnn.results.frames import score_frame
from palrnn.results.result import Result
from palrnn.results.summary import Block, Table, beside_floor, counted, number, rate_unit, standings

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Evaluation(Result, evaluation.Evaluation):
    """The result of `evaluate`: a model's long-run scores beside their floors and baselines.

    Attributes:
        time_unit: The unit of time in `lyapunov_unit`, such as `s`, or `""` if it is not known.
    """

    time_unit: str = ""

    def to_frame(self) -> "pd.DataFrame":
        """Give a row for each score and each exponent."""
        rows = {}
        for name, unit in (("d_stsp", "nats"), ("d_h", "")):
            for suffix in ("", "_noise_free", "_surrogates"):
                scores = getattr(self, suffix[1:], self)
                rows[name + suffix] = {
                    "value": getattr(scores, name),
                    "standard_error": getattr(scores, f"{name}_se"),
                    "floor": getattr(self, f"{name}_floor"),
                    "unit": unit,
                }
        for name, (value, error) in self._errors.items():
            row = {"value": value, "standard_error": error, "unit": "training variances"}
            rows[f"prediction_{name}"] = row
        return score_frame(rows | self._exponents.rows())

    @property
    def _exponents(self) -> Exponents:
        unit, errors = rate_unit(self.lyapunov_unit, self.time_unit), self.lyapunov_se
        return Exponents(self.lyapunov, unit, errors, self.lyapunov_intervals, self.conditions)

    @property
    def _errors(self) -> dict[str, tuple[float, float]]:
        own = vars(self.prediction)
        return {name: (own[name], own[f"{name}_se"]) for name in ("model", "linear", "persistence")}

    def _distances(self, name: str) -> dict[str, tuple[float, float]]:
        runs = {"with noise": self.noisy, "without noise": self.noise_free}
        return {
            label: (getattr(scores, name), getattr(scores, f"{name}_se"))
            for label, scores in (runs | {"linear surrogates": self.surrogates}).items()
        }

    def _answer(self) -> Iterator[Block]:
        places = beside_floor("D_stsp", self.d_stsp, self.d_stsp_floor, self.d_stsp_se)
        rhythm = beside_floor("D_H", self.d_h, self.d_h_floor, self.d_h_se)
        ahead = self.prediction
        yield f"Quality: {self.quality}. {self.reason}"
        yield from standings(self.long_runs, self.forecasts, self.forecast_errors)
        if not self.conditions:
            status = self.status
            if status == "periodic" and self.chaotic_share:
                status = f"periodic or, in {self.chaotic_share:.0%} of the runs, chaotic"
            yield f"Dynamics: {status} without noise, and {self.noisy.status} with it."
        yield from self._exponents.lines()
        yield f"Distance from the data: {places}, {rhythm}."
        yield (
            f"Squared error {counted(ahead.horizon, 'step')} ahead: {number(ahead.model)} of the "
            f"data's variance, against {number(ahead.linear)} for a linear model."
        )

    def _details(self) -> Iterator[Block]:
        places, rhythms = self._distances("d_stsp"), self._distances("d_h")
        rows = [[label, number(*places[label]), number(*rhythms[label])] for label in places]
        floor = ["floor", number(self.d_stsp_floor), number(self.d_h_floor)]
        yield Table(["runs", "D_stsp", "D_H"], [*rows, floor])
        yield f"D_stsp is by the {self.estimator} estimator, on {self.compared_steps:,} steps."
        for label, runs in (("Without", self.noise_free), ("With", self.noisy)):
            endings = ", ".join(f"{count} {ending}" for ending, count in runs.endings.items())
            yield f"{label} noise, runs of {runs.steps:,} steps end as follows: {endings}."
        yield from self._exponents.table()
        errors = [[name, number(*score)] for name, score in self._errors.items()]
        yield Table(["prediction", "squared error"], errors)
        yield self.covers

    def _draw(self, figure: "Figure") -> None:
        from palrnn.results.figures import draw_exponents, draw_scores
        from palrnn.support.plot_style import WIDTH

        figure.set_size_inches(WIDTH, 3.8)
        places, rhythms, errors, exponents = figure.subplots(2, 2).ravel()
        draw_scores(places, r"$D_\mathrm{stsp}$", self._distances("d_stsp"), self.d_stsp_floor)
        draw_scores(rhythms, r"$D_\mathrm{H}$", self._distances("d_h"), self.d_h_floor)
        title = f"Squared error {counted(self.prediction.horizon, 'step')} ahead, in variances"
        draw_scores(errors, title, self._errors)
        draw_exponents(exponents, self._exponents)
