"""What a model ends up doing, judged at the end of rollouts since transients can be long."""

from collections.abc import Iterable

import numpy as np
from jaxtyping import Float

from palrnn.analysis.exponents import stretches
from palrnn.analysis.runs import Orbit, region_jacobian, run_orbit
from palrnn.data.inputs import Inputs
from palrnn.model.model import Model
from palrnn.support.arrays import Array, ByTime

STATUSES = ("diverged", "fixed point", "periodic", "driven", "chaotic")
"""From worst to best. Under varying inputs, a run that is not chaotic is `driven`."""

END_SHARE = 0.1
STILL_RANGE = 1e-4
CHAOTIC_GROWTH = 3.0
_NEUTRAL = 1e-9


def orbit_status(model: Model, orbit: Orbit, leading_stretch: ByTime) -> str:
    """One of STATUSES. "periodic" includes quasi-periodic motion.

    An orbit is chaotic if perturbations grow by CHAOTIC_GROWTH nats in each of its last two
    tenths. That needs no time unit, and is more than a cycle's changes of speed can give twice.
    """
    if orbit.diverged:
        return "diverged"
    end = max(2, int(END_SHARE * len(orbit.values)))
    if orbit.is_driven:  # Inputs may allow chaos in any part of the run.
        tenths = np.add.reduceat(leading_stretch, np.arange(0, len(leading_stretch), end))
        is_chaotic = (np.minimum(tenths[1:], tenths[:-1]) > CHAOTIC_GROWTH).any()
        return "chaotic" if is_chaotic else "driven"
    if np.ptp(orbit.values[-end:], axis=0).max() < STILL_RANGE:
        return "fixed point"
    if (orbit.gates[-2 * end :] == orbit.gates[-1]).all():
        # Within one region the map is affine, so its eigenvalues tell where a slow orbit is going.
        radius = np.abs(np.linalg.eigvals(region_jacobian(model, orbit.gates[-1]))).max()
        if abs(radius - 1) > _NEUTRAL:
            return "fixed point" if radius < 1 else "diverged"
    growth = min(leading_stretch[-end:].sum(), leading_stretch[-2 * end : -end].sum())
    return "chaotic" if growth > CHAOTIC_GROWTH else "periodic"


def worst_status(statuses: Iterable[str]) -> str:
    """A model is chaotic only if every start stays so: one collapse shows that it can collapse."""
    return min(statuses, key=STATUSES.index)


def core_statuses(
    model: Model, starts: Float[Array, "start latent"], steps: int, inputs: Inputs | None = None
) -> list[str]:
    """The status of the noise-free orbit from each of `starts` (count, M)."""
    orbits = (run_orbit(model, start, steps, inputs=inputs) for start in starts)
    return [orbit_status(model, orbit, stretches(model, orbit, 1)[:, 0]) for orbit in orbits]
