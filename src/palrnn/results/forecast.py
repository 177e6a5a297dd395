"""The result of `forecast`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jaxtyping import Float

from palrnn.analysis.warning import ResultWarning
from palrnn.data.series import Series
from palrnn.results.frames import extent, preview, series_frame, span
from palrnn.results.result import Result
from palrnn.results.summary import Block
from palrnn.support.arrays import Array, Values

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Result):
    """The result of `forecast`, in the data's units.

    The members include observation noise, so the interval is for a future measurement.

    Attributes:
        mean: The mean of the members.
        lower: The lower end of the central interval.
        upper: Its upper end.
        level: The share of the members that lies within the interval.
        channels: The channels' names.
        ensemble: The members, without any that diverged.
        covers: What the interval takes into account, in words.
        diverged: The number of members that diverged. They are left out of the mean, and count as
            lying outside the interval.
        series: The mean as a Series, with the times that follow the recording's.
        recording: The model's channels of the recording.
        warnings: What is wrong, and what to try.
    """

    mean: Values
    lower: Values
    upper: Values
    level: float
    channels: tuple[str, ...]
    ensemble: Float[Array, "member time channel"]
    covers: str
    diverged: int
    series: Series
    recording: Series
    warnings: tuple[ResultWarning, ...] = ()

    @property
    def arrays(self) -> dict[str, Values]:
        """`mean`, `lower` and `upper` by name, as they are written to a file."""
        return {"mean": self.mean, "lower": self.lower, "upper": self.upper}

    def to_frame(self) -> "pd.DataFrame":
        """Give each channel's mean and interval, at the times that follow the recording's."""
        return series_frame(self.series, self.arrays)

    def _answer(self) -> Iterator[Block]:
        yield f"Forecast: {extent(self.series)}{span(self.series)}."
        yield f"It gives the mean of {len(self.ensemble):,} runs, and their {self._band}."
        yield f"The interval covers {self.covers}."

    @property
    def _band(self) -> str:
        return f"{100 * self.level:g}% interval"

    def _details(self) -> Iterator[Block]:
        return preview(self.series, self.arrays)

    def _draw(self, figure: "Figure") -> None:
        from palrnn.results.figures import channel_panels
        from palrnn.support.plot_style import BLUE, INK, key, legend

        shown = slice(-max(len(self.mean), 30), None)
        before, past = self.recording.times_of(-1)[shown], self.recording.trials[-1][shown]
        times, marker = self.series.times_of(0), "." * (len(self.mean) < 30)
        for n, axes in enumerate(channel_panels(figure, self.recording, "Forecast")):
            axes.plot(before, past[:, n], ".-", color=INK, ms=2.5, mew=0, linewidth=0.4)
            band = self.lower[:, n], self.upper[:, n]
            axes.fill_between(times, *band, color=BLUE, alpha=0.22, linewidth=0.5)
            axes.plot(times, self.mean[:, n], color=BLUE, marker=marker)
        legend(figure, [key("data", marker="."), key(f"mean and {self._band}", BLUE, line="-")])
