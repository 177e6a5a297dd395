"""The result of `regions`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Complex, Float

from palrnn.analysis.warning import ResultWarning
from palrnn.results.result import Result
from palrnn.results.summary import Block, Table, complex_number, counted, first_few, number
from palrnn.support.arrays import Array

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

# A model can have hundreds of regions and moves, and the rare ones say little.
_LISTED = 20


@dataclass(frozen=True)
class Region:
    """A part of the latent space in which the model is linear.

    A model from the evidence fit has rounded gates, which open gradually. Its regions say which
    are more than half open, and it bends within a region too.

    Attributes:
        gates: A 1 for each open gate, and a 0 for each closed one.
        share: The share of the time that the run spends here.
    """

    gates: str
    share: float


@dataclass(frozen=True)
class Transition:
    """A move between two regions.

    Attributes:
        source: The gates of the region that is left.
        target: The gates of the region that is entered.
        count: How often the run makes this move.
    """

    source: str
    target: str
    count: int


@dataclass(frozen=True, eq=False)
class Equilibrium:
    """A fixed point of the noise-free model.

    Attributes:
        gates: The gates of its region.
        kind: Its type, such as a saddle or a focus.
        stable: Whether it attracts the states around it.
        spectral_radius: The largest modulus of the Jacobian's eigenvalues.
        visited: Whether the run enters its region.
        position: Where it lies, in the data's units.
        state: Its latent state.
        eigenvalues: Those of the Jacobian there: for a model from the evidence fit, one for each
            of its states.
        support: For a model with an ensemble, the share of its members that have a fixed point
            within half a standard deviation of the data. One that few have is an artefact.
        position_sd: The standard deviation of the position among those members.
    """

    gates: str
    kind: str
    stable: bool
    spectral_radius: float
    visited: bool
    position: Float[Array, " channel"]
    state: Float[Array, " latent"]
    eigenvalues: Complex[Array, " eigenvalue"]
    support: float | None = None
    position_sd: Float[Array, " channel"] | None = None


@dataclass(frozen=True, repr=False)
class Interpretation(Result):
    """The result of `regions`.

    Attributes:
        regions: The regions that the run visits.
        transitions: Its moves between them, the most frequent first.
        fixed_points: The fixed points that were found.
        exhaustive: Whether every region was searched for fixed points.
        channels: The name of each entry of a position, with its unit.
        warnings: What is wrong, and what to try.
    """

    regions: tuple[Region, ...]
    transitions: tuple[Transition, ...]
    fixed_points: tuple[Equilibrium, ...]
    exhaustive: bool
    channels: tuple[str, ...]
    warnings: tuple[ResultWarning, ...] = ()

    def to_frame(self) -> "pd.DataFrame":
        """Give a row for each fixed point, with its position in the data's units."""
        import pandas as pd

        names = ["kind", "stable", "spectral_radius", "visited", "support", "gates", "eigenvalues"]
        rows: list[list[Any]] = [
            [*point.position, *(getattr(point, name) for name in names)]
            for point in self.fixed_points
        ]
        index = pd.Index([f"F{n + 1}" for n in range(len(rows))], name="fixed point")
        return pd.DataFrame(rows, index, [*self.channels, *names])

    def _answer(self) -> Iterator[Block]:
        points, stable = self.fixed_points, sum(point.stable for point in self.fixed_points)
        missed = "" if self.exhaustive else " The search may have missed some."
        yield f"Fixed points: {len(points)}, of which {stable or 'none'} stable.{missed}"
        if points:
            yield self._points(6, 4)
        if self.regions:
            yield (
                f"A run without noise visits {counted(len(self.regions), 'region')}, and spends "
                f"{self.regions[0].share:.0%} of its time in the first."
            )

    def _points(self, most_points: int, most_values: int) -> Table:
        rows = [
            [
                f"F{n}",
                point.kind,
                first_few(map(number, point.position), most_values),
                first_few(map(complex_number, point.eigenvalues), most_values),
                *([] if point.support is None else [f"{point.support:.0%}"]),
            ]
            for n, point in enumerate(self.fixed_points[:most_points], 1)
        ]
        header = ["point", "kind", first_few(self.channels, most_values), "eigenvalues per step"]
        return Table([*header, "members that have it"][: len(rows[0])], rows)

    def _details(self) -> Iterator[Block]:
        if len(self.fixed_points) > 6 or any(len(p.eigenvalues) > 4 for p in self.fixed_points):
            yield self._points(len(self.fixed_points), _LISTED)
        numbers = {region.gates: n for n, region in enumerate(self.regions, 1)}
        regions = [[numbers[r.gates], f"{r.share:.1%}", r.gates] for r in self.regions[:_LISTED]]
        yield f"The {len(regions)} most visited of {counted(len(self.regions), 'region')}:"
        yield Table(["region", "share", "open gates"], regions)
        moves = [
            [numbers[m.source], numbers[m.target], m.count] for m in self.transitions[:_LISTED]
        ]
        if moves:
            yield f"The {len(moves)} most frequent of {counted(len(self.transitions), 'move')}:"
            yield Table(["from", "to", "count"], moves)

    def _draw(self, figure: "Figure") -> None:
        from palrnn.support.plot_style import BLUE, GREY, WIDTH

        figure.set_size_inches(WIDTH, 2.8)
        shares, plane = figure.subplots(1, 2)
        own = [100 * region.share for region in self.regions[:_LISTED]]
        shares.bar(range(1, len(own) + 1), own, color=BLUE)
        shares.locator_params(axis="x", integer=True, min_n_ticks=1)
        title = f"The {len(own)} most visited of {counted(len(self.regions), 'region')}"
        shares.set(xlabel="region", ylabel="share of the time (%)", title=title)
        for n, (point, marker) in enumerate(zip(self.fixed_points, "os^vDx", strict=False), 1):
            values, label = point.eigenvalues, f"F{n}: {point.kind}"
            plane.plot(values.real, values.imag, marker, fillstyle="none", ms=5, label=label)
        if self.fixed_points:  # The view stays on the eigenvalues, which may all lie near 1.
            plane.set(xlim=plane.get_xlim(), ylim=plane.get_ylim())
            plane.legend(loc="center left", bbox_to_anchor=(1, 0.5))
        circle = np.exp(1j * np.linspace(0, 2 * np.pi, 721))
        plane.plot(circle.real, circle.imag, color=GREY, linewidth=0.6)
        title = "Eigenvalues at the fixed points, and the unit circle"
        plane.set(xlabel="real part", ylabel="imaginary part", title=title)
