"""From a model's states to what was measured, in standardised units.

A sensor reads the first few states, the *observed* ones. All that a row of channels says about
them is in its *summary*, an estimate of those states with white noise of its own. Fits and free
runs work on summaries, so that their cost does not grow with the channels.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from jaxtyping import Float

from palrnn.model.disturbance import Disturbance
from palrnn.support.arrays import Array, ByChannel, Values

Rows = Float[Array, "*step channel"]
Summaries = Float[Array, "*step observed"]
Covariances = Float[Array, "*step observed observed"]
Loadings = Float[Array, "#time observed observed"]


class Sensor(Protocol):
    @property
    def n_channels(self) -> int: ...

    @property
    def n_observed(self) -> int: ...

    @property
    def noise(self) -> Float[Array, " observed"]:
        """The variances of a whole row's summary around the observed states."""

    @property
    def disturbance(self) -> Disturbance | None:
        """What it adds to the summary beside that white noise."""

    def summarise(self, rows: Rows) -> Summaries:
        """NaN where a row says too little."""

    def rest_evidence(self, rows: Rows) -> Float[Array, "*step"]:
        """log p(row) − log p(its summary), which does not depend on the dynamics."""

    def expand(self, summaries: Summaries, rng: np.random.Generator | None = None) -> Rows:
        """The channels. With `rng` they get that part of their noise which summaries leave out."""

    def variances(self, covariances: Covariances) -> Rows:
        """Those of the channels without their noise, from the observed states' covariances."""

    def whitened(self, rows: Values, about: Values | None = None) -> tuple[Summaries, Loadings]:
        """y and H such that each row says as much as y = H x + N(0, I) does, for the filter.

        Where that cannot hold for all x, it holds `about` the given states.
        """


@dataclass(frozen=True, eq=False)
class DirectSensor:
    """Each channel is one state plus noise, and a row is its own summary."""

    noise: ByChannel
    disturbance: Disturbance | None = None

    @property
    def n_channels(self) -> int:
        return len(self.noise)

    @property
    def n_observed(self) -> int:
        return len(self.noise)

    def summarise(self, rows: Rows) -> Summaries:
        return rows

    def rest_evidence(self, rows: Rows) -> Float[Array, "*step"]:
        return np.zeros(rows.shape[:-1])

    def expand(self, summaries: Summaries, rng: np.random.Generator | None = None) -> Rows:
        return summaries

    def variances(self, covariances: Covariances) -> Rows:
        return np.diagonal(covariances, axis1=-2, axis2=-1)

    def whitened(self, rows: Values, about: Values | None = None) -> tuple[Summaries, Loadings]:
        sd = np.sqrt(self.noise)
        return np.ascontiguousarray(rows / sd), np.diag(1 / sd)[None]


def of_summaries(sensor: Sensor) -> DirectSensor:
    """The sensor whose channels are this one's summaries."""
    return DirectSensor(sensor.noise, sensor.disturbance)
