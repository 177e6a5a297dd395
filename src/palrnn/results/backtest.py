"""The result of `backtest`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np

from palrnn.analysis.warning import ResultWarning
from palrnn.data.series import Series
from palrnn.inference.forecast import ByHorizon, Scores, mean_over_origins
from palrnn.inference.origins import Origins
from palrnn.results.result import Result
from palrnn.results.summary import Block, Table, counted, first_few, number
from palrnn.support.arrays import ByChannel

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

LEVEL = 0.9
# In the order of `Scores`.
_SCORES = ("crps", "coverage", "error")
_TITLES = {"error": "error", "crps": "CRPS", "coverage": f"coverage of the {LEVEL:.0%} band"}
_LEADS_SHOWN = 6


@dataclass(frozen=True, eq=False)
class Skill:
    """One method's scores at each lead from 1 to the horizon, averaged over origins and channels.

    Each channel is in units of its standard deviation before the test part. The standard errors
    are over origins, and allow for futures that overlap.

    Attributes:
        error: The mean squared error of the forecast's mean. Predicting a constant scores about 1.
        error_se: Its standard error.
        crps: The continuous ranked probability score, an absolute error for whole distributions.
        crps_se: Its standard error.
        coverage: The share of values within the central 90% band.
        coverage_se: Its standard error.
        overall: The same six by name, for the mean over all leads.
        settings: For a baseline, the settings that were chosen.
    """

    error: ByHorizon
    error_se: ByHorizon
    crps: ByHorizon
    crps_se: ByHorizon
    coverage: ByHorizon
    coverage_se: ByHorizon
    overall: dict[str, float]
    settings: str

    @classmethod
    def of(cls, scores: Sequence[Scores], origins: Origins, settings: str = "") -> Self:
        stacked = np.ma.stack(scores)
        # The masked mean would drop an infinite score.
        by_origin = stacked.filled(0).sum(axis=-1) / stacked.count(axis=-1)
        by_lead = {}
        overall: dict[str, float] = {}
        for n, name in enumerate(_SCORES):
            by_lead[name], by_lead[f"{name}_se"] = mean_over_origins(
                stacked[:, n], origins.dependence
            )
            mean, error = mean_over_origins(by_origin[:, n], origins.dependence)
            overall |= {name: float(mean), f"{name}_se": float(error)}
        return cls(**by_lead, overall=overall, settings=settings)

    def _cells(self, lead: int | None = None) -> list[str]:
        found = self.overall
        if lead:
            found = {name: getattr(self, name)[lead - 1] for name in found}
        return [_shown(found[name], found[f"{name}_se"]) for name in _TITLES]


@dataclass(frozen=True, eq=False)
class FreeRun:
    """A run without noise over the test part, which is told nothing but the inputs.

    Attributes:
        error: Its mean squared error, in the units of `Skill.error`. It is infinite if the run
            diverged.
        error_se: Its standard error, over 20 stretches of the run.
        rmse: Each channel's root mean squared error, in the data's units.
        settings: For the linear model, the settings that were chosen.
    """

    error: float
    error_se: float
    rmse: ByChannel
    settings: str


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Result):
    """The result of `backtest`.

    Attributes:
        methods: The scores of `model`, `persistence`, `linear` and `analogues`.
        horizon: The number of steps in each forecast.
        origins: The trial and the first predicted row of each forecast, both counted from 0.
        test_starts: The first row of the test part in each trial, counted from 0.
        test_rows: The number of rows in the test part.
        learning_rows: The number of other rows, from which the baselines learned.
        fitted_share: About how much of the test part the model was fitted to, or None if its file
            does not say.
        diverged: The number of forecasts that diverged. From the lead at which one did, the
            model's errors are infinite and that forecast's band holds nothing.
        free_runs: For a model with inputs, the free runs of `model` and `linear`.
        recording: The model's channels of the recording.
        warnings: What is wrong, and what to try.
    """

    methods: dict[str, Skill]
    horizon: int
    origins: tuple[tuple[int, int], ...]
    test_starts: tuple[int, ...]
    test_rows: int
    learning_rows: int
    fitted_share: float | None
    diverged: int
    free_runs: dict[str, FreeRun]
    recording: Series = field(repr=False)
    warnings: tuple[ResultWarning, ...] = ()

    def to_frame(self) -> "pd.DataFrame":
        """Give the scores and their standard errors, with a row for each method and lead."""
        import pandas as pd

        leads = pd.RangeIndex(1, self.horizon + 1)
        names = [name + ending for name in _TITLES for ending in ("", "_se")]
        tables = {
            method: pd.DataFrame({name: getattr(skill, name) for name in names}, leads)
            for method, skill in self.methods.items()
        }
        return pd.concat(tables, names=["method", "lead"])

    def _answer(self) -> Iterator[Block]:
        errors = {name: skill.overall["error"] for name, skill in self.methods.items()}
        own, best = errors.pop("model"), min(errors, key=errors.__getitem__)
        reach = f"Up to {counted(self.horizon, 'step')} ahead"
        if self.diverged:
            yield f"{reach}, the model's forecasts diverge. The best baseline is {best}."
        else:
            ratio = number(own / errors[best] if errors[best] else math.inf, digits=2)
            yield f"{reach}, the model's error is {ratio} times that of the best baseline, {best}."
        rows = [[name, *skill._cells()] for name, skill in self.methods.items()]
        yield Table(["", *_TITLES.values()], rows)
        if self.free_runs:
            model, simple = (_shown(run.error, run.error_se) for run in self.free_runs.values())
            yield f"Error of a free run on the inputs alone: {model}, and {simple} if linear."
        yield (
            f"The {len(self.origins)} origins lie in {self._part}. The baselines learned from the "
            f"other {self.learning_rows:,}."
        )
        if self.fitted_share is None:
            yield "If the model was fitted to the tested rows, these scores flatter it."
        elif self.fitted_share:
            yield "The model was fitted to tested rows, which flatters it."
        else:
            yield "The model was not fitted to the tested rows, but may have been chosen on them."

    @property
    def _part(self) -> str:
        pairs = zip(self.recording.trials, self.test_starts, strict=True)
        is_cut = [0 < start < len(trial) for trial, start in pairs]
        tested = np.array(self.test_starts) < [len(trial) for trial in self.recording.trials]
        if sum(is_cut) > 1 or not tested[tested.argmax() :].all():
            return f"{self.test_rows:,} rows at the ends of {counted(int(tested.sum()), 'trial')}"
        return f"the last {self.test_rows:,} rows"

    def _details(self) -> Iterator[Block]:
        yield "The error is a mean square, over each channel's variance before the test part."
        leads = np.unique(np.geomspace(1, self.horizon, _LEADS_SHOWN).round().astype(int))
        rows = [
            [lead, name, *skill._cells(lead)]
            for lead in leads.tolist()
            for name, skill in self.methods.items()
        ]
        yield Table(["lead", "", *_TITLES.values()], rows)
        for name, skill in self.methods.items():
            if skill.settings:
                yield f"Settings of {name}: {skill.settings}."
        units = self.recording.units or [""] * self.recording.n_channels
        for name, run in self.free_runs.items():
            each = zip(self.recording.labels, run.rmse, units, strict=True)
            texts = (f"{label} {_shown(rmse)} {unit}".strip() for label, rmse, unit in each)
            title = f"{name} ({run.settings})" if run.settings else name
            yield f"RMSE of the free run, {title}: {first_few(texts)}."

    def _draw(self, figure: "Figure") -> None:
        from matplotlib.ticker import MaxNLocator

        from palrnn.support import plot_style as style

        figure.set_size_inches(style.WIDTH, 2.7)
        colours = dict(
            zip(self.methods, (style.BLUE, style.GREY, style.ORANGE, style.GREEN), strict=True)
        )
        leads, marker = np.arange(1, self.horizon + 1), "." * (self.horizon < 30)
        panels = dict(zip(_TITLES, figure.subplots(1, 3, sharex=True), strict=True))
        for score, axes in panels.items():
            for name, skill in reversed(self.methods.items()):
                mean, error = (np.ma.masked_invalid(getattr(skill, score + e)) for e in ("", "_se"))
                axes.plot(leads, mean, color=colours[name], marker=marker)
                band = mean - error, mean + error
                axes.fill_between(leads, *band, color=colours[name], alpha=0.2, linewidth=0)
            axes.set(xlabel="lead (steps)", title=_TITLES[score])
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        for score, unit in (("error", "variances"), ("crps", "standard deviations")):
            panels[score].set_ylabel(unit)
            style.log_scale(panels[score], "y", [getattr(s, score) for s in self.methods.values()])
        panels["coverage"].set_ylim(top=1.02)
        style.rule(panels["coverage"], LEVEL)
        title = f"{len(self.origins)} forecasts in {self._part}, ± one standard error"
        title += f". Of the model's, {self.diverged} diverged" * bool(self.diverged)
        figure.suptitle(title + ". The model was fitted to tested rows" * bool(self.fitted_share))
        style.legend(
            figure, [style.key(name, colour, line="-") for name, colour in colours.items()]
        )


def _shown(value: float, error: float | None = None) -> str:
    return "diverged" if math.isinf(value) else number(value, error)
