"""An order of the columns that follows from their values, so that the file's changes no fit."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from jaxtyping import Int

from palrnn.data.recording import Recording
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array, Trials

if TYPE_CHECKING:
    from palrnn.data.preparation import Prepared


def by_roughness(trials: Trials) -> Int[Array, " column"]:
    """The columns from the smoothest to the roughest, and then by their first values."""
    rows = np.concatenate(trials)
    roughness = np.ma.masked_invalid(np.abs(np.diff(rows, axis=0))).mean(axis=0).filled(np.inf)
    return np.lexsort((np.nan_to_num(rows[0]).round(9), roughness.round(9)))


@dataclass(frozen=True, eq=False)
class ColumnOrder:
    """`columns` lists the channels in their new order, and then the inputs."""

    columns: Int[Array, " column"]
    n_channels: int

    @classmethod
    def of(cls, recording: Recording) -> Self:
        N = recording.n_channels
        return cls(np.r_[by_roughness(recording.values), N + by_roughness(recording.inputs)], N)

    @property
    def inverse(self) -> Self:
        return replace(self, columns=np.argsort(self.columns))

    def recording(self, recording: Recording) -> Recording:
        return recording.with_rows(self._sorted(recording.rows))

    def prepared(self, data: "Prepared") -> "Prepared":
        """Its `meta` keeps the file's order."""
        channels = self.columns[: self.n_channels]
        data = replace(data, mean=data.mean[channels], scale=data.scale[channels], test=[])
        return replace(
            data, train=self._sorted(data.train), validation=self._sorted(data.validation)
        )

    def restored(self, factors: Factors) -> Factors:
        """A model of the sorted columns as one of the file's."""
        N, d, P, back = self.n_channels, factors.n_states, factors.n_gates, np.argsort(self.columns)
        states = np.r_[back[:N], N:d]
        read = np.r_[states, back[N:] + d - N]
        if encoder := factors.encoder:
            blocks = np.arange(encoder.axes.shape[1] - 1).reshape(-1, len(back))[:, back]
            axes, outer = encoder.axes[:, np.r_[blocks.ravel(), -1]], encoder.outer[states]
            encoder = replace(encoder, axes=axes, outer=outer, error=encoder.error[states])
        return replace(
            factors,
            U=factors.U[:, read],
            V=factors.V[states][:, np.r_[:P, P + read, -1]],
            Q=factors.Q[states],
            R=factors.R[back[:N]],
            init_mean=factors.init_mean[states],
            init_cov=factors.init_cov[np.ix_(states, states)],
            starts=factors.starts[:, states],
            encoder=encoder,
            disturbance=factors.disturbance and factors.disturbance.of_channels(back[:N]),
        )

    def _sorted(self, trials: Trials) -> Trials:
        return [np.ascontiguousarray(trial[:, self.columns]) for trial in trials]
