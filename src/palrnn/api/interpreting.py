"""Looking inside a model: its linear regions and fixed points, and the report page."""

from dataclasses import dataclass

from palrnn.api.inputs import (
    Data,
    ModelLike,
    PathLike,
    as_model,
    checked,
    model_trials,
    read,
    time_step,
    writable,
)
from palrnn.data.preparation import model_labels
from palrnn.dynamics.regions import EXHAUSTIVE_GATES, fixed_points, visited_regions
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.support.arrays import Array


@dataclass(frozen=True)
class Region:
    """`gates` has a 1 for each open ReLU, and `share` is the share of the time spent here."""

    gates: str
    share: float


@dataclass(frozen=True)
class Transition:
    source: str
    target: str
    count: int


@dataclass(frozen=True, eq=False)
class Equilibrium:
    """A fixed point in its own region. `position` is in the data's units, `state` is latent."""

    gates: str
    kind: str
    stable: bool
    spectral_radius: float
    visited: bool
    position: Array
    state: Array
    eigenvalues: Array


@dataclass(frozen=True)
class Interpretation:
    """`exhaustive` says whether every region was searched for fixed points."""

    regions: tuple[Region, ...]
    transitions: tuple[Transition, ...]
    fixed_points: tuple[Equilibrium, ...]
    exhaustive: bool


def regions(model: ModelLike, *, steps: int | None = None, seed: int = 0) -> Interpretation:
    """The regions that a noise-free run visits, the moves between them, and the fixed points."""
    steps = checked(DynamicsSettings, steps=steps).steps
    model = as_model(model, uses_noise=False)
    found = visited_regions(model, steps, seed)
    names = [_name(pattern) for pattern in found.patterns]
    moves = sorted(found.transitions.tolist(), key=lambda move: -move[2])
    points = [
        Equilibrium(
            gates=_name(point.pattern),
            kind=point.kind,
            stable=point.stable,
            spectral_radius=point.spectral_radius,
            visited=_name(point.pattern) in names,
            position=model.to_data_units(point.state[: model.n_channels]),
            state=point.state,
            eigenvalues=point.eigenvalues,
        )
        for point in fixed_points(model, found.patterns)
    ]
    return Interpretation(
        regions=tuple(map(Region, names, found.occupancy.tolist())),
        transitions=tuple(Transition(names[a], names[b], count) for a, b, count in moves),
        fixed_points=tuple(points),
        exhaustive=model.n_gated <= EXHAUSTIVE_GATES,
    )


def write_report(
    model: ModelLike,
    data: Data,
    out: PathLike,
    *,
    dt: float | None = None,
    title: str = "Model report",
    seed: int = 0,
) -> list[str]:
    """Write one self-contained HTML page on the model and the data, and return its warnings."""
    out = writable(out)
    model, series = as_model(model), read(data, dt=dt)
    dt = time_step(model, series)
    trials = model_trials(model, series, drop_outliers=True)
    meta = {"channels": list(series.channels), **model.meta}
    channels = model_labels(meta, model.n_channels)
    from palrnn.report import page

    return page.write_report(model, trials, out, channels=channels, dt=dt, seed=seed, title=title)


def _name(pattern: Array) -> str:
    return "".join("1" if gate else "0" for gate in pattern)
