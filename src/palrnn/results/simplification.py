"""The result of `simplify`."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

from palrnn.analysis.warning import ResultWarning
from palrnn.data.series import Series
from palrnn.model.model import Model
from palrnn.results.result import Result
from palrnn.results.summary import Block, Table, counted, number, rate_unit

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

# A gate that follows the motion opens and shuts about once in a turn.
_FLICKERING = 6


@dataclass(frozen=True)
class Size:
    """The best network that was found with one number of ReLUs, against the original model.

    Attributes:
        gates: The number of ReLUs.
        kept: Whether it keeps the attractor and the largest exponent.
        dynamics: The worst ending of four noise-free runs.
        d_stsp: Their state-space divergence from the original's runs.
        d_stsp_se: Its standard error over the runs.
        lyapunov: Their largest Lyapunov exponent.
        lyapunov_se: Its standard error over the runs.
    """

    gates: int
    kept: bool
    dynamics: str
    d_stsp: float
    d_stsp_se: float
    lyapunov: float
    lyapunov_se: float


@dataclass(frozen=True, repr=False)
class Simplification(Result):
    """The result of `simplify`.

    Attributes:
        model: The almost-linear RNN with the fewest ReLUs that is `kept`, or else the closest.
        gates: Its number of ReLUs.
        kept: Whether D_stsp is within its bound, and the largest exponent within 10%.
        curve: The quality at each number of ReLUs that was tried.
        d_stsp_bound: 0.5, or twice the floor if that is more.
        d_stsp_floor: D_stsp between runs of the original.
        dynamics: What the original does, such as `chaotic`.
        lyapunov: The original's largest exponent.
        lyapunov_se: Its standard error over the runs.
        lyapunov_tolerance: 10% of it, or for one near 0, a growth of 1% in a turn.
        time_unit: That of the exponents. It is `step` without a `dt`, or `""` if not known.
        switches: How often one of the network's gates opens or shuts in a turn of the motion.
        warnings: What is wrong, and what to try.
        original_run: A noise-free run of the original.
    """

    model: Model
    gates: int
    kept: bool
    curve: tuple[Size, ...]
    d_stsp_bound: float
    d_stsp_floor: float
    dynamics: str
    lyapunov: float
    lyapunov_se: float
    lyapunov_tolerance: float
    time_unit: str
    switches: float
    warnings: tuple[ResultWarning, ...]
    original_run: Series = field(compare=False)

    def to_frame(self) -> "pd.DataFrame":
        """Give a row for each number of ReLUs that was tried."""
        import pandas as pd

        return pd.DataFrame(map(asdict, self.curve)).set_index("gates")

    def _answer(self) -> Iterator[Block]:
        size = f"{counted(self.gates, 'ReLU')} among {self.model.n_latent} units"
        if self.kept:
            yield f"A network with {size} keeps the attractor and its largest exponent."
        else:
            yield f"No network that was tried keeps both. The closest has {size}."
        unit = rate_unit("per unit time", self.time_unit)
        rows = [
            [
                one.gates,
                one.dynamics,
                number(one.d_stsp, one.d_stsp_se),
                number(one.lyapunov, one.lyapunov_se),
            ]
            for one in self.curve
        ]
        own = f"{number(self.d_stsp_floor)} (floor)", number(self.lyapunov, self.lyapunov_se)
        header = ["ReLUs", "dynamics", "D_stsp", f"lambda_1 {unit}"]
        yield Table(header, [*rows, ["the original", self.dynamics, *own]])
        if self.switches > _FLICKERING:
            yield (
                f"Its gates flicker, {self.switches:.0f} times a turn, which stands in for a "
                "smooth bend. So a region holds for only a few rows on end."
            )

    def _details(self) -> Iterator[Block]:
        yield (
            f"D_stsp must be under {number(self.d_stsp_bound)}, "
            f"and lambda_1 within {number(self.lyapunov_tolerance)}."
        )

    def _draw(self, figure: "Figure") -> None:
        from palrnn.results.simplification_figures import draw_simplification

        draw_simplification(figure, self)
