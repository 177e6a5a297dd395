"""The states of a trial given all of its values, in bounded memory.

A first pass filters the trial piece by piece, and keeps only the belief at each piece's start. The
second goes through the pieces from the last, and smooths each with what the later ones said.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from palrnn.data.components import Components
from palrnn.data.inputs import Inputs
from palrnn.inference.bridge import Bridge
from palrnn.inference.state_space import Belief, ByGate, Later, StateSpace
from palrnn.kernels.smoother import Rows, Tape, run_backward, run_forward
from palrnn.support.arrays import Array, Values
from palrnn.support.progress import Advance
from palrnn.support.seeds import derive_seed

_MOST_ROWS, _MOST_BYTES = 2_000, 2**26
_LONG_GAP = 10
_WIDE = 0.25  # The variance of a standardised channel, from which a Gaussian is not trusted.
_RUNS, _FEWEST_RUNS, _RUN_VALUES = 2_000, 100, 10**8
_MOST_PASSES, _SETTLED = 10, 0.5


class Stretch(NamedTuple):
    """Smoothed rows from `start` on. `covariances` are those of the observed states.

    `squares` holds the squared errors of prediction over their variances: NaN for a missing value,
    and infinity for one that was left out. `followed` counts the rows that needed a shock.
    """

    start: int
    states: Float[Array, "time state"]
    covariances: Float[Array, "time channel channel"]
    gates: ByGate
    squares: Values
    followed: int = 0


class _Piece(NamedTuple):
    rows: slice
    start: Belief
    bridge: Bridge | None = None


@dataclass(frozen=True, eq=False)
class Smoother:
    """One trial in model units. With `components`, `values` still holds all of the channels."""

    space: StateSpace
    values: Values
    inputs: Inputs
    components: Components | None = None
    seed: int = 0

    def prediction(self) -> Belief:
        """The belief about the row after the last."""
        return deque(self.forward(), maxlen=1)[0][2] if len(self.values) else self.space.first

    def stretches(self, advance: Advance) -> Iterator[Stretch]:
        """From the end of the trial to its start. `advance` is told of each row twice."""
        later, pieces = None, []
        for piece, _, _ in self.forward():
            pieces.append(piece)
            advance(piece.rows.stop - piece.rows.start)
        for piece in reversed(pieces):
            if piece.bridge:
                yield from self._bridged(piece.rows.start, piece.bridge, later)
                later = None
            else:
                stretch, later = self._smoothed(piece, later)
                yield stretch
            advance(piece.rows.stop - piece.rows.start)

    def forward(self) -> Iterator[tuple[_Piece, Tape | None, Belief]]:
        """Each piece, its tape unless runs cross it, and the prediction of the row after it."""
        belief, gaps = self.space.first, self._long_gaps()
        work = sum(stop - start for start, stop in gaps.items()) * sum(
            self.space.system.outer.shape
        )
        runs = int(np.clip(_RUN_VALUES / max(work, 1), _FEWEST_RUNS, _RUNS))
        for start, stop in pairwise(sorted({0, *gaps, *gaps.values(), len(self.values)})):
            if start in gaps and self._spreads_out(start, stop, belief):
                seed = derive_seed(self.seed, start)
                bridge = Bridge(self.space, belief, self.inputs[start:stop], runs, seed)
                yield _Piece(slice(start, stop), belief, bridge), None, (belief := bridge.end)
                continue
            for piece, tape, belief in self._through(start, stop, belief):  # noqa: B020
                yield piece, tape, belief

    def _through(
        self, start: int, stop: int, belief: Belief
    ) -> Iterator[tuple[_Piece, Tape, Belief]]:
        for first in range(start, stop, self._length):
            piece = _Piece(slice(first, min(first + self._length, stop)), belief)
            tape = self._filtered(piece)[1]
            belief = Belief(tape.means[-1].copy(), tape.covariances[-1].copy())
            yield piece, tape, belief

    def _spreads_out(self, start: int, stop: int, belief: Belief) -> bool:
        k = len(self.space.R)
        return not all(
            np.diagonal(tape.covariances, axis1=1, axis2=2)[:, :k].max() < _WIDE
            for _, tape, _ in self._through(start, stop, belief)
        )

    @property
    def _length(self) -> int:
        row = self.space.bytes_per_row + 24 * self.values.shape[1]
        # Pieces any shorter would make the beliefs at their starts the larger part.
        return max(min(_MOST_ROWS, _MOST_BYTES // row), math.isqrt(len(self.values)))

    def _long_gaps(self) -> dict[int, int]:
        """Each one's first row, and the row after it. A linear model is exact in any gap."""
        empty = np.isnan(self.values).all(axis=1) & (not self.space.system.is_linear)
        edges = np.flatnonzero(np.diff(empty, prepend=False, append=False)).reshape(-1, 2)
        return dict(edges[edges[:, 1] - edges[:, 0] >= _LONG_GAP].tolist())

    def _filtered(self, piece: _Piece) -> tuple[Rows, Tape]:
        rows = self.space.rows(self.values[piece.rows], self.inputs[piece.rows], self.components)
        tape = self.space.tape(len(rows.values))
        run_forward(self.space.system, rows, *piece.start, tape, False)
        return rows, tape

    def _smoothed(self, piece: _Piece, later: Later | None) -> tuple[Stretch, Later]:
        """Each pass linearises at the states of the pass before, until they stay where they are."""
        (rows, tape), system, k = self._filtered(piece), self.space.system, len(self.space.R)
        for number in range(_MOST_PASSES):
            if number:
                run_forward(system, rows, *piece.start, tape, True)
            used, end = tape.arguments[:, 0].copy(), Belief(tape.means[-1], tape.covariances[-1])
            nothing = Later(end, np.zeros_like(end.mean), np.zeros_like(end.cov))
            _, score, curvature = later.seen_from(end) if later else nothing
            run_backward(system, rows, tape, score, curvature)
            mean, variance = tape.arguments.swapaxes(0, 1)
            if ((mean - used) ** 2 <= _SETTLED**2 * variance + 1e-12).all():
                break
        left_out = (tape.precisions == 0) & ~np.isnan(tape.errors)
        stretch = Stretch(
            piece.rows.start,
            tape.means[:-1],
            tape.covariances[:-1, :k, :k],
            self.space.openness(mean, variance)[:, : self.space.n_gates],
            np.where(left_out, np.inf, tape.errors**2 * tape.precisions),
            int(np.count_nonzero(tape.shocks)),
        )
        return stretch, Later(piece.start, score, curvature)

    def _bridged(self, start: int, bridge: Bridge, later: Later | None) -> Iterator[Stretch]:
        weights, walk, k = bridge.weights(later), bridge.walk(), len(self.space.R)
        unbiased = weights / (1 - weights @ weights)
        for first in range(0, len(bridge.inputs), self._length):
            moments = []
            for x, openness in islice(walk, min(self._length, len(bridge.inputs) - first)):
                away = x[:, :k] - (mean := weights @ x)[:k]
                moments.append((mean, (away.T * unbiased) @ away, weights @ openness))
            states, covariances, gates = map(np.array, zip(*moments, strict=True))
            yield Stretch(start + first, states, covariances, gates, np.empty((0, k)))
