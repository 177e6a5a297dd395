"""The result of `fit`."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from palrnn.analysis.conditions import Condition
from palrnn.analysis.intervals import Interval
from palrnn.analysis.warning import ResultWarning, WarningKind
from palrnn.data.series import Series
from palrnn.model.model import Model
from palrnn.paper.selection import Candidate
from palrnn.results.exponents import Exponents
from palrnn.results.frames import score_frame
from palrnn.results.result import Result
from palrnn.results.sensor import sensor_line
from palrnn.results.summary import Block, Table, beside_floor, counted, number, rate_unit, standings

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_METHODS = {
    "evidence": "the evidence fit",
    "forecast": "the forecast fit",
    "linear": "linear regression",
    "itf": "teacher forcing",
}


@dataclass(frozen=True, repr=False)
class Fit(Result):
    """The result of `fit`.

    Attributes:
        model: The chosen model.
        loss: The CRPS of its held-out forecasts, or for teacher forcing its last training loss.
            Both are in standardised units.
        status: `trained`, or `not calibrated` if its noise could not be fitted.
        tau: Its forcing interval. For a model of the search, the one that suits the data.
        seed: Its seed.
        validation_evidence: Its log evidence per step on the validation part.
        candidates: Every run that was tried, with its scores.
        method: What made the model: `linear`, `evidence`, `forecast` or `itf`.
        quality: `good`, `doubtful` or `poor`. It is that of the `long_runs`, but never `good` if a
            baseline forecasts better.
        warnings: What is wrong, and what to try.
        d_stsp: The state-space divergence of its noisy free runs.
        d_h: The distance between their power spectra and the data's.
        dynamics: What it does in the long run without noise, such as `chaotic`.
        lyapunov: Its leading Lyapunov exponents. The data determine the first ones best.
        lyapunov_unit: `per unit time`, or `per step` if the recording has no `dt`.
        states: Its number of states, or for teacher forcing the number of units that are forced.
        lyapunov_intervals: With an ensemble of four or more, each exponent's 95% interval. An end
            that the data cannot bound is None.
        ensemble: The number of models that `model` holds.
        conditions: The result at each value of the inputs that are constant within each trial.
            The exponents above are then those of the condition with the largest one.
        reason: Why it has that quality, in a sentence.
        d_stsp_floor: What a true model would score for `d_stsp`. It is NaN if the runs diverge,
            and for a recording of transients.
        d_h_floor: The same for `d_h`.
        time_unit: The unit of time in `lyapunov_unit`, such as `s`, or `""` if it is not known.
        long_runs: Whether its free runs are the recording's attractor, in the words of `quality`.
        forecasts: `better`, `level` or `worse`, beside the best baseline on the held-out part. It
            is None if that part is too short to tell, or the model too large to filter quickly.
        forecast_errors: Its squared error there, over that of each baseline.
        recording: The recording that was fitted.
        sensor: What its sensor adds beside white noise, with a phrase for each part.
    """

    model: Model
    loss: float
    status: str
    tau: int
    seed: int
    validation_evidence: float
    candidates: tuple[Candidate, ...]
    method: str = "itf"
    quality: str | None = None
    warnings: tuple[ResultWarning, ...] = ()
    d_stsp: float = math.nan
    d_h: float = math.nan
    dynamics: str | None = None
    lyapunov: tuple[float, ...] = ()
    lyapunov_unit: str = "per step"
    states: int = 0
    lyapunov_intervals: tuple[Interval, ...] | None = None
    ensemble: int = 1
    conditions: tuple[Condition, ...] = ()
    reason: str = ""
    d_stsp_floor: float = math.nan
    d_h_floor: float = math.nan
    time_unit: str = ""
    long_runs: str | None = None
    forecasts: str | None = None
    forecast_errors: Mapping[str, float] = field(default_factory=dict)
    recording: Series | None = field(default=None, compare=False)
    sensor: tuple[str, ...] = ()

    def to_frame(self) -> "pd.DataFrame":
        """Give a row for each score and each exponent."""
        evidence = {"value": self.validation_evidence, "unit": "nats per step"}
        scores = {
            "d_stsp": {"value": self.d_stsp, "floor": self.d_stsp_floor, "unit": "nats"},
            "d_h": {"value": self.d_h, "floor": self.d_h_floor, "unit": ""},
        }
        return score_frame({**scores, "validation_evidence": evidence, **self._exponents.rows()})

    @property
    def _exponents(self) -> Exponents:
        unit = rate_unit(self.lyapunov_unit, self.time_unit)
        return Exponents(self.lyapunov, unit, (), self.lyapunov_intervals, self.conditions)

    def _answer(self) -> Iterator[Block]:
        yield f"Quality: {self.quality}."
        if not self.conditions:
            size = counted(self.model.dynamics.n_states, "state" if self.model.factors else "unit")
            kind = "a linear model of " if self.method == "linear" else ""
            is_mixed = any(one.kind == WarningKind.PARTLY_CHAOTIC for one in self.warnings)
            yield f"Dynamics: {self.dynamics}{' or chaotic' * is_mixed}, with {kind}{size}."
        yield from self._exponents.lines()
        yield from sensor_line(self.sensor)
        yield f"Why: {self.reason}"
        yield from standings(self.long_runs, self.forecasts, self.forecast_errors)
        if math.isfinite(self.d_stsp_floor):
            places = beside_floor("D_stsp", self.d_stsp, self.d_stsp_floor)
            rhythm = beside_floor("D_H", self.d_h, self.d_h_floor)
            yield f"Distance from the data: {places}, {rhythm}."

    def _details(self) -> Iterator[Block]:
        model, method = self.model, _METHODS.get(self.method, self.method)
        yield f"Made by {method} with seed {self.seed}, at a forcing interval of {self.tau}."
        yield (
            f"It has {counted(self.states, 'state')}, and {counted(model.n_latent, 'latent unit')} "
            f"of which {model.n_gated:,} are gated."
        )
        if model.has_refits:
            yield f"It comes with an ensemble, of {self.ensemble} models in all."
        elif model.members:
            yield f"Its forecasts are averaged over {self.ensemble} fits."
        loss = "Last training loss" if self.method == "itf" else "Held-out CRPS"
        yield f"Status: {self.status}. {loss}: {number(self.loss)}."
        yield f"Held-out log evidence: {number(self.validation_evidence, digits=4)} nats per step."
        yield from self._exponents.table()
        yield f"{counted(len(self.candidates), 'run')} in all:"
        names = (
            "method",
            "tau",
            "seed",
            "status",
            "loss",
            "validation_evidence",
            "dynamics",
            "quality",
        )
        yield Table(names, [[getattr(run, name) for name in names] for run in self.candidates])

    def _draw(self, figure: "Figure") -> None:
        from palrnn.results.figures import draw_model

        title = f"Quality: {self.quality}. {self.reason}"
        draw_model(figure, title, self.recording, self.model, self._exponents)
