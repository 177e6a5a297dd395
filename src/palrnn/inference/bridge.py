"""Crossing a long gap with runs of the model, weighted by how well they meet the data after it.

No Gaussian can follow a chaotic state for long, and its linearised smoother would claim to know the
middle of any gap from the two ends.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float

from palrnn.data.recording import Inputs
from palrnn.inference.beliefs import Belief, Later
from palrnn.model.dynamics import Dynamics
from palrnn.support.arrays import Array
from palrnn.support.seeds import generator

States = Float[Array, "run state"]
Openness = Float[Array, "run gate"]
_FEWEST_COUNTING = 20
_BLURS = np.geomspace(1e-4, 1e3, 22)
_FARTHEST = 30.0  # Standard deviations.


@dataclass(frozen=True, eq=False)
class Bridge:
    """The runs are never stored: the seed makes the same ones again."""

    dynamics: Dynamics
    start: Belief
    inputs: Inputs
    runs: int
    seed: int

    def walk(self) -> Iterator[tuple[States, Openness]]:
        """Each row of the gap, and then the row after it.

        A run that leaves for good starts afresh, which says that nothing is known of it.
        """
        own, rng = self.dynamics, generator("bridge", self.seed)
        x, fresh = (
            rng.multivariate_normal(*belief, self.runs, method="eigh", check_valid="ignore")
            for belief in (self.start, Belief(own.init_mean, own.init_cov))
        )
        reach = _FARTHEST * np.sqrt(1 + np.diag(own.init_cov))
        for u in self.inputs:
            following, openness = own.noisy_step(x, np.broadcast_to(u, (self.runs, len(u))), rng)
            yield x, openness
            far = (np.abs(following - own.init_mean) > reach).any(axis=1, keepdims=True)
            x = np.where(far, fresh, following) if far.any() else following
        yield x, openness

    @cached_property
    def ends(self) -> States:
        for x, _ in self.walk():  # noqa: B007
            pass
        return x

    @property
    def end(self) -> Belief:
        """The prediction for the row after the gap."""
        cov = np.atleast_2d(np.cov(self.ends.T)) + np.diag(self.dynamics.Q)
        return Belief(self.ends.mean(axis=0), cov)

    def weights(self, later: Later | None) -> Float[Array, " run"]:
        """The likelihood of each run's end, blurred until enough runs count."""
        weights, (mean, cov) = np.ones(self.runs), self.end
        for blur in _BLURS if later else ():
            assert later
            _, score, curvature = later.seen_from(Belief(mean, blur * cov))
            away = self.ends - mean
            logs = away @ score - np.vecdot(away @ curvature, away) / 2
            weights = np.exp(logs - logs.max())
            if weights.sum() ** 2 >= _FEWEST_COUNTING * np.sum(weights**2):
                break
        return weights / weights.sum()
