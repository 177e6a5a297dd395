"""The result of `smooth`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Float

from palrnn.analysis.warning import ResultWarning
from palrnn.data.names import with_unit
from palrnn.data.series import Series
from palrnn.results.frames import extent, preview, series_frame
from palrnn.results.result import Result
from palrnn.results.summary import Block, counted, first_few, number
from palrnn.support.arrays import Array, Values

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

# More rows than this would run together at the width of a figure.
_ROWS_DRAWN = 1_000


@dataclass(frozen=True, eq=False, repr=False)
class Smoothed(Result):
    """The result of `smooth`. It has a row for each row of the recording, trial after trial.

    Attributes:
        mean: The channels without their noise and baseline, in the data's units. Gaps are filled.
        sd: The standard deviation of that estimate. It covers the noise in the recording and in
            the dynamics, and for the evidence fit the usual error of the weights too.
        states: The mean of each latent state, in the model's own units.
        gates: The probability that each gate is open.
        channels: The channels' names.
        lengths: The number of rows in each trial.
        series: The mean as a Series, with the recording's times and trial labels.
        recording: The model's channels of the recording.
        warnings: What is wrong, and what to try.
        baseline: The drift and hum that the sensor adds to `mean`, or None if it adds neither.
    """

    mean: Values
    sd: Values
    states: Float[Array, "time state"]
    gates: Float[Array, "time gate"]
    channels: tuple[str, ...]
    lengths: tuple[int, ...]
    series: Series
    recording: Series
    warnings: tuple[ResultWarning, ...] = ()
    baseline: Values | None = None

    @property
    def arrays(self) -> dict[str, Values]:
        """`mean`, `sd` and any `baseline` by name, as they are written to a file."""
        more = {} if self.baseline is None else {"baseline": self.baseline}
        return {"mean": self.mean, "sd": self.sd, **more}

    def to_frame(self) -> "pd.DataFrame":
        """Give each channel's mean and sd, the states and the gates, by trial and time."""
        return series_frame(self.series, self.arrays, {"states": self.states, "gates": self.gates})

    def _answer(self) -> Iterator[Block]:
        recorded = np.concatenate(self.recording.trials)
        gaps = int(np.isnan(recorded).sum())
        filled = f", and filled in {counted(gaps, 'missing value')}" * bool(gaps)
        yield f"Smoothed {extent(self.series)}{filled}."
        if self.baseline is not None:
            yield f"Removed as baseline (sd): {self._by_channel(self.baseline.std(axis=0))}."
            recorded = recorded - self.baseline
        removed = np.ma.masked_invalid(recorded - self.mean).std(axis=0).filled(np.nan)
        yield f"Removed as noise (sd): {self._by_channel(removed)}."
        yield f"Uncertainty left (median sd): {self._by_channel(np.median(self.sd, axis=0))}."

    def _by_channel(self, values: Float[Array, " channel"]) -> str:
        units = self.series.units or [""] * len(values)
        own = zip(self.channels, values, units, strict=True)
        return first_few(f"{number(value)} in {with_unit(name, unit)}" for name, value, unit in own)

    def _details(self) -> Iterator[Block]:
        states, gates = counted(self.states.shape[1], "state"), counted(self.gates.shape[1], "gate")
        yield f"Each row also has the model's {states} and {gates}."
        yield from preview(self.series, self.arrays)

    def _draw(self, figure: "Figure") -> None:
        from palrnn.results.figures import channel_panels
        from palrnn.support.plot_style import BLUE, GREY, RED, key, legend

        rows = min(self.lengths[-1], _ROWS_DRAWN)
        times, recorded = self.series.times_of(-1)[-rows:], self.recording.trials[-1][-rows:]
        mean, reach = self.mean[-rows:], 1.96 * self.sd[-rows:]
        title = "Smoothed" + f", the last {rows:,} rows" * (rows < self.lengths[-1])
        for n, axes in enumerate(channel_panels(figure, self.series, title)):
            axes.plot(times, recorded[:, n], ".", color=GREY, ms=2.5, mew=0)
            band = (mean - reach)[:, n], (mean + reach)[:, n]
            axes.fill_between(times, *band, color=BLUE, alpha=0.25, linewidth=0)
            axes.plot(times, mean[:, n], color=BLUE, linewidth=0.7)
            if self.baseline is not None:
                level = self.baseline[-rows:, n] + self.mean[:, n].mean()
                axes.plot(times, level, color=RED, linewidth=0.7)
        keys = [key("data", GREY, "."), key("mean and 95% interval", BLUE, line="-")]
        more = [] if self.baseline is None else [key("baseline, about the mean", RED, line="-")]
        legend(figure, keys + more)
