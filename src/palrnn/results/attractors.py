"""The result of `attractors`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from jaxtyping import Complex, Float, Int

from palrnn.analysis.conditions import Condition
from palrnn.analysis.warning import ResultWarning
from palrnn.model.labels import Setting, setting_words
from palrnn.results.exponents import difference_line
from palrnn.results.result import Result
from palrnn.results.summary import (
    Block,
    Table,
    complex_number,
    counted,
    first_few,
    number,
    rate_unit,
)
from palrnn.support.arrays import Array, ByChannel, Values

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Plane = Float[Array, "point 2"]
_LISTED = 8


@dataclass(frozen=True, eq=False)
class Attractor:
    """A set that noise-free runs settle on.

    Attributes:
        inputs: The condition at which it exists, if the model has any.
        kind: `fixed point`, `periodic` or `chaotic`.
        share: The share of the starts that lead to it.
        lyapunov: Its leading Lyapunov exponents.
        lyapunov_se: Their standard errors along the run, which leave out the error of the fit.
        period: That of a periodic attractor, or None if it does not close within a few turns.
        mean: The mean of each channel on it.
        low: The least value of each channel.
        high: The greatest.
        distance: From the recorded states, in their standard deviations. Beyond 1 the data do not
            support it.
        members: With an ensemble, how many of its models have it.
        orbit: A run on it, in the data's units.
    """

    inputs: Setting
    kind: str
    share: float
    lyapunov: tuple[float, ...]
    lyapunov_se: tuple[float, ...]
    period: float | None
    mean: ByChannel
    low: ByChannel
    high: ByChannel
    distance: float
    members: int | None
    orbit: Values


@dataclass(frozen=True, eq=False)
class FixedPoint:
    """A fixed point near the recorded states.

    Attributes:
        inputs: The condition at which it exists.
        kind: Its type, such as `saddle` or `stable focus`.
        stable: Whether it attracts the states around it. It is None if the model says so, but no
            recorded state leads there.
        position: Where it lies, in the data's units.
        eigenvalues: Those of the flow there, per unit of time, or those of a map's Jacobian.
        distance: From the recorded states, in their standard deviations.
        members: With an ensemble, how many of its models have it.
    """

    inputs: Setting
    kind: str
    stable: bool | None
    position: ByChannel
    eigenvalues: Complex[Array, " eigenvalue"]
    distance: float
    members: int | None


@dataclass(frozen=True, eq=False)
class Cycle:
    """An unstable periodic orbit within a chaotic attractor.

    Attributes:
        inputs: The condition at which it exists.
        period: The time of one turn.
        multipliers: Its Floquet multipliers, by falling modulus, without a flow's trivial one.
        mean: The mean of each channel over a turn.
        members: With an ensemble, how many of its models have it.
        orbit: One turn, in the data's units.
    """

    inputs: Setting
    period: float
    multipliers: Complex[Array, " multiplier"]
    mean: ByChannel
    members: int | None
    orbit: Values


@dataclass(frozen=True, eq=False)
class SweptRun:
    """One run of a bifurcation diagram.

    Attributes:
        inputs: The swept input's value, and any label.
        dynamics: What the run settles on.
        lyapunov: Its largest Lyapunov exponent.
        points: The first channel at a flow's peaks, at each step of a map, or at rest.
    """

    inputs: Setting
    dynamics: str
    lyapunov: float
    points: Float[Array, " point"]


@dataclass(frozen=True, eq=False)
class Picture:
    """One condition, as points in the plane that `plot` draws.

    Attributes:
        inputs: The condition.
        axes: The names of the plane's axes.
        is_map: Whether the model is a map, and no flow.
        recorded: The recorded states.
        starts: Those that were run.
        ends: The number of each start's attractor from 0, or a negative one if it reached none.
        attractors: A run on each attractor.
        fixed_points: The fixed points.
        cycles: One turn of each cycle.
    """

    inputs: Setting
    axes: tuple[str, str]
    is_map: bool
    recorded: Plane
    starts: Plane
    ends: Int[Array, " start"]
    attractors: list[Plane]
    fixed_points: Plane
    cycles: list[Plane]


@dataclass(frozen=True, repr=False)
class Attractors(Result):
    """The result of `attractors`.

    Attributes:
        attractors: For each condition, from the most reached one down.
        fixed_points: The stable and unstable ones that the data support.
        cycles: The shortest unstable cycles that were found.
        starts: How many recorded states were run, over all conditions.
        conditions: Each condition's exponents on its first attractor, and how they differ.
        swept: The name of the swept input, or None.
        swept_values: The values at which it was recorded, or else its range.
        sweep: The runs of the bifurcation diagram.
        channels: The name of each entry of a position, with its unit.
        time_unit: That of periods and exponents. It is `step` without a `dt`, or `""` if not known.
        has_hidden_states: Whether the model has more states than the recording shows.
        ensemble: The number of models that `members` counts among.
        warnings: What is wrong, and what to try.
        pictures: What `plot` draws.
    """

    attractors: tuple[Attractor, ...]
    fixed_points: tuple[FixedPoint, ...]
    cycles: tuple[Cycle, ...]
    starts: int
    conditions: tuple[Condition, ...]
    swept: str | None
    swept_values: tuple[float, ...]
    sweep: tuple[SweptRun, ...]
    channels: tuple[str, ...]
    time_unit: str
    has_hidden_states: bool
    ensemble: int
    warnings: tuple[ResultWarning, ...]
    pictures: tuple[Picture, ...] = field(compare=False)

    def to_frame(self) -> "pd.DataFrame":
        """Give a row for each attractor, fixed point and cycle, with its mean position."""
        import pandas as pd

        def row(name: str, one: Any, place: ByChannel, **own: Any) -> dict[str, Any]:
            position = dict(zip(self.channels, place, strict=True))
            return one.inputs | position | {"object": name, **own, "members": one.members}

        rows = [
            row("attractor", a, a.mean, kind=a.kind, share=a.share, period=a.period)
            | {"lambda_1": a.lyapunov[0]}
            for a in self.attractors
        ]
        rows += [row("fixed point", one, one.position, kind=one.kind) for one in self.fixed_points]
        rows += [
            row("cycle", one, one.mean, kind="unstable", period=one.period)
            | {"multiplier": abs(one.multipliers[0])}
            for one in self.cycles
        ]
        return pd.DataFrame(rows)

    @property
    def rate_unit(self) -> str:
        return rate_unit("per unit time", self.time_unit)

    def _answer(self) -> Iterator[Block]:
        for place, picture in enumerate(self.pictures):
            if picture.inputs:
                yield f"At {setting_words(picture.inputs)}:"
            yield from self._tables(picture, _LISTED, 4)
            if self.conditions:
                yield from difference_line(self.conditions[place], self.conditions[0])
        if self.swept:
            yield from self._sweep_lines()

    def _details(self) -> Iterator[Block]:
        if len(self.channels) > 4 or max(len(self.attractors), len(self.fixed_points)) > _LISTED:
            for picture in self.pictures:
                yield f"All of it{f' at {setting_words(picture.inputs)}' * bool(picture.inputs)}:"
                yield from self._tables(picture, 10 * _LISTED, 20)

    def _tables(self, picture: Picture, most: int, width: int) -> Iterator[Block]:
        groups: list[Sequence[Any]] = [self.attractors, self.fixed_points, self.cycles]
        found, points, cycles = ([x for x in own if x.inputs == picture.inputs] for own in groups)
        period = f"period ({self.time_unit}{'s' * (self.time_unit == 'step')})".removesuffix(" ()")
        places = first_few(self.channels, width)

        def values(own: Sequence[float] | ByChannel) -> str:
            return first_few(map(number, own), width)

        def table(mark: str, group: list[Any], columns: dict[str, Any]) -> Iterator[Table]:
            if self.ensemble > 1:
                columns |= {"models": lambda one: f"{one.members} of {self.ensemble}"}
            rows = [
                [f"{mark}{n}", *(cell(one) for cell in columns.values())]
                for n, one in enumerate(group[:most], 1)
            ]
            yield from [Table(["", *columns], rows)] * bool(rows)

        yield f"{len(picture.starts)} recorded states lead to {counted(len(found), 'attractor')}."
        columns: dict[str, Any] = {
            "kind": lambda one: one.kind,
            "share": lambda one: f"{one.share:.0%}",
            f"exponents {self.rate_unit}": lambda one: values(one.lyapunov),
            f"mean of {places}": lambda one: values(one.mean),
        }
        if any(one.period for one in found):
            columns[period] = lambda one: number(one.period, digits=5)
        yield from table("A", found, columns)
        yield f"Fixed points near the data: {len(points) or 'none'}."
        eigenvalues = "eigenvalues" + ("" if picture.is_map else f" {self.rate_unit}")
        columns = {"kind": lambda one: one.kind, places: lambda one: values(one.position)}
        columns[eigenvalues] = lambda one: first_few(map(complex_number, one.eigenvalues), width)
        columns["distance in sd"] = lambda one: f"{one.distance:.2f}"
        yield from table("F", points, columns)
        if self.has_hidden_states and self.ensemble == 1 and any(not one.stable for one in points):
            yield "With hidden states, a saddle may be only the model's. An ensemble would tell."
        if any(one.kind == "chaotic" for one in found):
            yield f"The shortest unstable cycles that were found{':' if cycles else ': none.'}"
        columns = {period: lambda one: number(one.period, digits=5)}
        columns["largest multiplier"] = lambda one: complex_number(one.multipliers[0])
        columns[f"mean of {places}"] = lambda one: values(one.mean)
        yield from table("C", cycles, columns)

    def _sweep_lines(self) -> Iterator[Block]:
        """The stretches of the input over which the runs end alike."""
        kinds: dict[str, dict[float, set[str]]] = {}
        for run in self.sweep:
            others = {name: value for name, value in run.inputs.items() if name != self.swept}
            own = kinds.setdefault(setting_words(others), {})
            own.setdefault(float(run.inputs[str(self.swept)]), set()).add(run.dynamics)
        for setting, own in kinds.items():
            rows: list[list[str]] = []
            for value, ends in own.items():
                words = " or ".join(sorted(ends))
                if not rows or rows[-1][2] != words:
                    rows.append([number(value), "", words])
                rows[-1][1] = number(value)
            yield f"The sweep of {self.swept}{f', at {setting}' * bool(setting)}:"
            yield Table(["from", "to", "dynamics"], rows)

    def _draw(self, figure: "Figure") -> None:
        from palrnn.results.attractor_figures import draw_attractors

        draw_attractors(figure, self)
