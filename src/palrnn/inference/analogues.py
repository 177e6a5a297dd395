"""Forecasts by analogues: the mean of what followed the most similar stretches of the past."""

import numpy as np
from jaxtyping import Float, Int

from palrnn.data.gaps import bridged
from palrnn.data.recording import Recording
from palrnn.inference.origins import ComingInputs, Futures, Origins, last_rows
from palrnn.support.arrays import Array, Trials, Values

# A stretch is compared by this many block means at most, which also averages its noise.
_BLOCKS = 16
# These bound the time and memory of one search.
_MOST_STRETCHES, _ORIGINS_AT_ONCE = 30_000, 100


class Analogues:
    """Stretches are alike if their last `window` rows are, and the inputs that follow them."""

    def __init__(self, recording: Recording, horizon: int, window: int, neighbours: int) -> None:
        self.window, self.neighbours, self._channels = window, neighbours, recording.n_channels
        lengths = [len(trial) for trial in recording.rows]
        known = Origins.after(recording, [window] * len(lengths), horizon, _MOST_STRETCHES)
        self._rows = np.concatenate([bridged(trial) for trial in recording.rows])
        self._origins = np.cumsum([0, *lengths])[known.trials] + known.rows
        past = _block_means(self._rows, self._origins - window, window)
        coming = _block_means(self._rows[:, self._channels :], self._origins, horizon)
        self._keys = np.c_[past, coming]

    def __len__(self) -> int:
        """The number of stretches to choose from."""
        return len(self._origins)

    def __call__(self, pasts: Trials, inputs: ComingInputs) -> Futures:
        count, horizon = inputs.shape[:2]
        parts = [list(last_rows(pasts, self.window)), list(inputs)]
        keys = np.hstack(
            [_block_means(np.vstack(p), np.arange(count) * len(p[0]), len(p[0])) for p in parts]
        )
        batches = np.array_split(keys, -(-count // _ORIGINS_AT_ONCE))
        nearest = np.concatenate([self._nearest(batch) for batch in batches])
        total = np.zeros((count, horizon, self._channels))
        for origins in nearest.T:
            total += self._rows[origins[:, None] + np.arange(horizon), : self._channels]
        return total / nearest.shape[1]

    def _nearest(self, keys: Float[Array, "origin feature"]) -> Int[Array, "origin neighbour"]:
        distances = np.vecdot(self._keys, self._keys) - 2 * keys @ self._keys.T
        count = min(self.neighbours, len(self))
        return self._origins[np.argpartition(distances, count - 1, axis=1)[:, :count]]


def _block_means(
    rows: Values, starts: Int[Array, " stretch"], length: int
) -> Float[Array, "stretch feature"]:
    edges = np.linspace(0, length, min(length, _BLOCKS) + 1).round().astype(int)
    sums = np.r_[np.zeros((1, rows.shape[1])), np.cumsum(rows, axis=0)]
    means = np.diff(sums[starts[:, None] + edges], axis=1) / np.diff(edges)[:, None]
    return means.reshape(len(starts), means.shape[1] * means.shape[2])
