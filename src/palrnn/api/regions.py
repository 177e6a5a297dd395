"""`palrnn.regions`: a model's linear regions and fixed points."""

from itertools import cycle

from jaxtyping import Bool

from palrnn.analysis.fixed_points import agreements, fixed_points
from palrnn.analysis.regions import visited_regions
from palrnn.analysis.warning import announced, inputs_held
from palrnn.api.arguments import ModelLike, as_model, checked
from palrnn.data.names import with_unit
from palrnn.data.preparation import model_labels
from palrnn.results.interpretation import Equilibrium, Interpretation, Region, Transition
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.support.arrays import Array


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
    settings = settings.oversampled(model.metadata.oversampling)
    notes = []
    if model.input_mean is not None:
        means = dict(zip(model.input_names.names, model.input_mean.tolist(), strict=True))
        notes.append(inputs_held({**means}, "Model.at_inputs"))
    model = model.at_inputs()
    found = visited_regions(model, settings.steps, seed, burn_in=settings.burn_in)
    names = [_name(pattern) for pattern in found.patterns]
    moves = sorted(found.transitions.tolist(), key=lambda move: -move[2])
    solved = fixed_points(model, model.metadata.oversampling)
    agreed = agreements(model, solved) if model.has_refits else [(None, None)] * len(solved)
    points = [
        Equilibrium(
            gates=_name(point.pattern),
            kind=point.kind,
            stable=point.stable,
            spectral_radius=point.spectral_radius,
            visited=_name(point.pattern) in names,
            position=model.to_data_units(model.observe(point.state)),
            state=model.dynamics.latent(point.state),
            eigenvalues=point.eigenvalues,
            support=support,
            position_sd=spread,
        )
        for point, (support, spread) in zip(solved, agreed, strict=True)
    ]
    units = cycle(model.metadata.units or [""])  # Delayed copies have their channels' units.
    return Interpretation(
        regions=tuple(map(Region, names, found.occupancy.tolist())),
        transitions=tuple(Transition(names[a], names[b], count) for a, b, count in moves),
        fixed_points=tuple(points),
        exhaustive=model.dynamics.finds_every_fixed_point,
        channels=tuple(map(with_unit, model_labels(model.metadata, model.n_channels), units)),
        warnings=announced(notes),
    )


def _name(pattern: Bool[Array, " gate"]) -> str:
    return "".join("1" if gate else "0" for gate in pattern.tolist())
