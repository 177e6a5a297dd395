"""Looking inside a model: its linear regions and fixed points, and the report page."""

import logging
from dataclasses import dataclass
from typing import Any

from jaxtyping import Bool, Complex, Float

from palrnn.api.inputs import (
    Data,
    ModelLike,
    PathLike,
    as_model,
    checked,
    writable,
)
from palrnn.api.matching import paired, read_for
from palrnn.dynamics.agreement import agreements
from palrnn.dynamics.regions import fixed_points, searches_every_region, visited_regions
from palrnn.models.model import oversampling
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.support.arrays import Array
from palrnn.support.written import record_written

logger = logging.getLogger(__name__)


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


@dataclass(frozen=True)
class Interpretation:
    """The result of `regions`.

    Attributes:
        regions: The regions that the run visits.
        transitions: Its moves between them, the most frequent first.
        fixed_points: The fixed points that were found.
        exhaustive: Whether every region was searched for fixed points.
    """

    regions: tuple[Region, ...]
    transitions: tuple[Transition, ...]
    fixed_points: tuple[Equilibrium, ...]
    exhaustive: bool


def regions(model: ModelLike, *, steps: int | None = None, seed: int = 0) -> Interpretation:
    """Find the linear regions that a noise-free run visits, and the model's fixed points.

    Args:
        model: A model, or the path of a model file.
        steps: The number of steps in the run. The default is 50,000.
        seed: The seed of its start.

    Returns:
        The regions, the moves between them, and the fixed points.
    """
    settings, model = checked(DynamicsSettings, steps=steps), as_model(model, uses_noise=False)
    settings = settings.oversampled(oversampling(model))
    if model.input_mean is not None:
        held = ", ".join(f"{value:.4g}" for value in model.input_mean)
        logger.warning("The inputs are held at their training mean, %s: see Model.at_inputs", held)
    model = model.at_inputs()
    found = visited_regions(model.reduced(), settings.steps, seed, burn_in=settings.burn_in)
    names = [_name(pattern) for pattern in found.patterns]
    moves = sorted(found.transitions.tolist(), key=lambda move: -move[2])
    solved = fixed_points(model.reduced(), found.patterns)
    agreed = agreements(model, solved) if model.members else [(None, None)] * len(solved)
    points = [
        Equilibrium(
            gates=_name(point.pattern),
            kind=point.kind,
            stable=point.stable,
            spectral_radius=point.spectral_radius,
            visited=_name(point.pattern) in names,
            position=model.to_data_units(model.observe(point.state)),
            state=point.state,
            eigenvalues=point.eigenvalues.astype(complex),
            support=support,
            position_sd=spread,
        )
        for point, (support, spread) in zip(solved, agreed, strict=True)
    ]
    return Interpretation(
        regions=tuple(map(Region, names, found.occupancy.tolist())),
        transitions=tuple(Transition(names[a], names[b], count) for a, b, count in moves),
        fixed_points=tuple(points),
        exhaustive=searches_every_region(model),
    )


def write_report(
    model: ModelLike,
    data: Data,
    out: PathLike,
    *,
    dt: float | None = None,
    title: str = "Model report",
    seed: int = 0,
    **reading: Any,
) -> list[str]:
    """Write one self-contained HTML page on a model and a recording.

    Args:
        model: A model, or the path of a model file.
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        out: The file to write.
        dt: The time between rows, if neither the data nor the model gives it.
        title: The page's title.
        seed: The seed of all random draws.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The warnings that the page shows.
    """
    out = writable(out)
    model = as_model(model)
    series = read_for(model, data, dt=dt, **reading)
    pair = paired(model, series)
    from palrnn.report import page

    warnings = page.write_report(pair, out, seed=seed, title=title)
    record_written(out, "page")
    return warnings


def _name(pattern: Bool[Array, " gate"]) -> str:
    return "".join("1" if gate else "0" for gate in pattern.tolist())
