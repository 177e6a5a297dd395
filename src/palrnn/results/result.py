"""What all results have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from palrnn.analysis.warning import ResultWarning
from palrnn.results.summary import Block, Summary, as_text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Result(ABC):
    """A result says the same on a terminal, in its `repr` and in a notebook.

    Each one has `warnings`, texts that say what is wrong and what to try, each with a `kind`.
    """

    warnings: tuple[ResultWarning, ...]

    def summary(self, verbose: bool = False) -> Summary:
        """Give the answer in a few lines of text, and then the warnings.

        Args:
            verbose: Whether to add the details, as a command does with `--verbose`.
        """
        return Summary(self._answer(), self._details(), self.warnings, verbose)

    def plot(self) -> "Figure":
        """Draw the result in a new pyplot figure, and return that."""
        from matplotlib import pyplot

        return self.drawn(pyplot.figure())

    def save_plot(self, path: str | Path) -> None:
        """Write the figure of `plot` to a file, without opening a window.

        Args:
            path: The file to write, ending in `.png` or `.pdf`.
        """
        from matplotlib.figure import Figure

        from palrnn.support.plot_style import save

        save(self.drawn(Figure()), path)

    def drawn(self, figure: "Figure") -> "Figure":
        """Draw the result in an empty figure, and return that.

        Args:
            figure: The figure to draw in.
        """
        from palrnn.support.plot_style import styled

        @styled
        def draw() -> None:
            figure.set(layout_engine="constrained", dpi=130)
            self._draw(figure)
            figure.draw_without_rendering()  # Ticks take their style when they are first drawn.

        draw()
        return figure

    @abstractmethod
    def to_frame(self) -> "pd.DataFrame":
        """Give the result's numbers as a table."""

    @abstractmethod
    def _answer(self) -> Iterable[Block]: ...

    @abstractmethod
    def _details(self) -> Iterable[Block]: ...

    @abstractmethod
    def _draw(self, figure: "Figure") -> None: ...

    def __repr__(self) -> str:
        headlines = [f"warning: {one.headline}" for one in self.warnings]
        return as_text([f"<{type(self).__name__}>", *self._answer(), *headlines])

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
