"""A model's fixed points, and which of them the other members of its ensemble have too."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Complex, Float

from palrnn.analysis.runs import Starts, run_orbit, start_in_basin
from palrnn.model.dynamics import Square, State, StateSpace
from palrnn.model.model import Model
from palrnn.support.arrays import Array, ByChannel
from palrnn.support.seeds import generator

_STEPS, _VISITED_STARTS, _OTHER_STARTS = 5_000, 500, 128
# These are in standard deviations of the data. The saddle of Lorenz-63, which its orbits come close
# to, lies 3 to 4 out. The focus that a flat cycle goes round may lie a little off its plane.
_FARTHEST, _LEAST_SPREAD, _AT_REST = 6.0, 0.3, 0.01
_SAME_PLACE = 0.5


@dataclass(frozen=True, eq=False)
class FixedPoint:
    """A fixed point of the noise-free model, with its Jacobian's eigenvalues by falling modulus."""

    state: State
    pattern: Bool[Array, " gate"]
    eigenvalues: Complex[Array, " eigenvalue"]

    @property
    def spectral_radius(self) -> float:
        return float(np.abs(self.eigenvalues[0]))

    @property
    def unstable_directions(self) -> int:
        return int((np.abs(self.eigenvalues) > 1).sum())

    @property
    def stable(self) -> bool:
        return self.spectral_radius < 1

    @property
    def kind(self) -> str:
        """Its stability, and "focus" if the dominant motion around it spirals."""
        spirals = abs(self.eigenvalues[0].imag) > 1e-9
        if 0 < self.unstable_directions < len(self.eigenvalues):
            return "saddle focus" if spirals else "saddle"
        return f"{'stable' if self.stable else 'unstable'} {'focus' if spirals else 'node'}"


class Agreement(NamedTuple):
    """`spread` is the standard deviation of the place, in the data's units. One model has none."""

    support: float
    spread: ByChannel


def fixed_points(
    model: StateSpace, oversampling: float = 1.0, more_starts: Starts | None = None
) -> list[FixedPoint]:
    """Those among the data or the model's own runs, with any inputs at their mean.

    Farther out, a model only extrapolates. The law of a window's first state is that of the states
    along the training data. The search starts from states on and around the attractor.
    """
    dynamics, rng, steps = model.dynamics, generator("fixed points"), round(oversampling * _STEPS)
    laws = [(dynamics.init_mean, dynamics.init_cov)]
    starts = rng.multivariate_normal(
        laws[0][0], 4 * laws[0][1], _OTHER_STARTS, check_valid="ignore"
    )
    run = run_orbit(model, start_in_basin(model, 0), 2 * steps, keep_states=True)
    if run.states is not None and not run.diverged:
        late = run.states[steps:]
        laws.append((late.mean(axis=0), np.atleast_2d(np.cov(late.T))))
        starts = np.r_[rng.choice(late, _VISITED_STARTS), starts]
    if more_starts is not None:
        starts = np.r_[more_starts, starts]
    found, k = [], dynamics.dimension
    for x in dynamics.fixed_states(starts):
        if any(_is_near(x[:k] - mean[:k], cov[:k, :k]) for mean, cov in laws):
            region = dynamics.regions(x, np.zeros(dynamics.n_inputs))
            values = np.linalg.eigvals(dynamics.region_jacobian(region)).astype(complex)
            found.append(
                FixedPoint(x, dynamics.open_gates(region), values[np.argsort(-abs(values))])
            )
    return found


def _is_near(away: State, cov: Square) -> bool:
    cov = cov + _LEAST_SPREAD**2 * np.diag(np.diag(cov) + _AT_REST**2)
    return bool(away @ np.linalg.solve(cov, away) < _FARTHEST**2)


def agreements(model: Model, points: Sequence[FixedPoint]) -> list[Agreement]:
    """Members are compared by their channels, since their hidden states mean different things."""

    def places(found: Sequence[FixedPoint]) -> Float[Array, "point channel"]:
        return np.reshape([model.observe(point.state) for point in found], (-1, model.n_channels))

    others = [places(fixed_points(one, model.metadata.oversampling)) for one in model.members]
    found = []
    for place in places(points):
        matches = [place]
        for own in others:
            distances = np.abs(own - place).max(axis=1)
            if distances.min(initial=np.inf) < _SAME_PLACE:
                matches.append(own[distances.argmin()])
        spread = np.std(matches, axis=0, ddof=1) if matches[1:] else np.full_like(place, np.nan)
        found.append(Agreement(len(matches) / (len(others) + 1), spread * model.scale_at(place)))
    return found
