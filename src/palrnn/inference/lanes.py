"""The arrays that the extended filter's kernels work on, and the calls that fill them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from palrnn.inference.joint import joint
from palrnn.kernels.constants import LOST
from palrnn.kernels.extended import TILE_ROWS, LaneState, LaneWeights, Record, filter_steps
from palrnn.kernels.lanes import LANES
from palrnn.kernels.sensitivities import Jumps, Sensitivities, find_jumps, jump
from palrnn.kernels.simd import aligned_zeros
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import AnyArray, Array, Trials, WindowStack
from palrnn.support.errors import InputError

# The filter's record of this many steps stays in the cache until the sensitivities have used it.
_STEPS_AT_ONCE = 64
_LEAST_ROWS = 1024
_GATES_AT_ONCE = 4


@dataclass(frozen=True)
class Group:
    """Up to LANES windows, with their positions among all. NaN fills up the shorter ones."""

    members: Int[Array, " window"]
    lengths: Int[Array, " window"]
    data: Float[Array, "time channel+input lane"]
    counts: Int[Array, " lane"]


def groups(
    factors: Factors, windows: Trials | WindowStack, inputs: Trials | None
) -> Iterator[Group]:
    """Windows of like length go together. Without `inputs`, those are their last columns."""
    N, K = factors.n_channels, factors.n_inputs
    if K and inputs is None and all(window.shape[1:] == (N + K,) for window in windows):
        windows, inputs = [part[:, :N] for part in windows], [part[:, N:] for part in windows]
    lengths = np.array([len(window) for window in windows], dtype=np.int64)
    if any(window.shape[1:] != (N,) for window in windows):
        raise InputError(f"the model has {N} channels, and each window needs a column for each")
    needed = [(length, K) for length in lengths]
    if (K or inputs is not None) and (inputs is None or [u.shape for u in inputs] != needed):
        raise InputError(f"the model has {K} inputs, and needs them for each step of each window")
    order = np.argsort(-lengths, kind="stable")
    for first in range(0, len(order), LANES):
        members = order[first : first + LANES]
        data, counts = np.zeros((lengths[members[0]], N + K, LANES)), np.zeros(LANES, np.int64)
        data[lengths[members[-1]] if len(members) == LANES else 0 :, :N] = np.nan
        for lane, member in enumerate(members):
            data[: lengths[member], :N, lane] = windows[member]
            counts[lane] = np.count_nonzero(~np.isnan(windows[member]))
            if inputs is not None:
                data[: lengths[member], N:, lane] = inputs[member]
        yield Group(members, lengths[members], data, counts)


def pad_to(array: AnyArray, *shape: int, dtype: Any = np.float64) -> AnyArray:
    padded = aligned_zeros(*shape, dtype=dtype)
    padded[tuple(map(slice, array.shape))] = array
    return padded


def _whole_tiles(matrix: Float[Array, "row column"]) -> Float[Array, "padded column"]:
    return pad_to(matrix, -(-len(matrix) // TILE_ROWS) * TILE_ROWS, matrix.shape[1])


class LaneFilter:
    """A filter that records the states, the innovations and the gains of so many steps."""

    def __init__(self, factors: Factors, states: int = 1, values: int = 1, gains: int = 1) -> None:
        both, own, self._disturbance = joint(factors), factors.n_states, factors.disturbance
        d, P, N = both.n_states, both.n_gates, both.n_channels
        sources = factors.U.shape[1] + 1
        bends = np.dstack([both.bends, both.linear[:, :d]]).reshape(d * d, P + 1)
        linear = both.linear[:, np.r_[:own, d : d + sources - own, own:d]]
        matrices = map(_whole_tiles, (factors.inner, np.c_[both.outer, linear], bends))
        noise = map(np.array, (both.Q, both.R, both.init_mean, both.init_cov))
        taps = own + factors.disturbance.taps if factors.disturbance else np.empty((0, 0), int)
        self.weights = weights = LaneWeights._make([*matrices, *noise, taps])
        self.belief = LaneState(
            mean=aligned_zeros(len(weights.outer), LANES),
            cov=aligned_zeros(d, d, LANES),
            cost=aligned_zeros(LANES),
            volume=aligned_zeros(LANES),
            excess=aligned_zeros(2, N, LANES),
            arguments=aligned_zeros(len(weights.inner), LANES),
            features=aligned_zeros(P + sources + d - own, LANES),
            slopes=aligned_zeros(P + 1, LANES),
            half=aligned_zeros(d, d, LANES),
        )
        self.belief.features[P + sources - 1] = self.belief.slopes[-1] = 1
        self.record = Record(
            means=aligned_zeros(states, d, LANES),
            variances=aligned_zeros(states, d, LANES),
            innovations=aligned_zeros(values, N, LANES),
            spreads=aligned_zeros(values, N, LANES),
            weights=aligned_zeros(gains, N, LANES),
            gains=aligned_zeros(gains, N, d, LANES),
            jacobians=aligned_zeros(gains, len(weights.bends), LANES),
            carried=aligned_zeros(gains, LANES),
            features=_single(gains, P + sources, LANES),
            slopes=_single(gains, P, LANES),
        )

    def restart(self, group: Group) -> None:
        d = len(self.weights.Q)
        self.belief.mean[:d] = self.weights.init_mean[:, None]
        if disturbance := self._disturbance:
            means = [disturbance.first_mean(window) for window in np.moveaxis(group.data, 2, 0)]
            self.belief.mean[d - disturbance.n_states : d] = np.transpose(means)
        self.belief.cov[:] = self.weights.init_cov[..., None]
        self.belief.cost[:], self.belief.volume[:], self.belief.excess[:] = 0, 1, 0

    def advance(self, data: Float[Array, "time channel+input lane"]) -> None:
        filter_steps(self.weights, self.belief, data, self.record)

    def is_lost(self) -> Bool[Array, "channel lane"]:
        """Whether a channel has lost the data so far, by the general filter's test."""
        return self.belief.excess[1] > LOST

    def log_evidence(self, group: Group) -> Float[Array, " window"]:
        """Once the filter has seen all of the group's data."""
        with np.errstate(all="ignore"):
            cost = self.belief.cost + np.log(self.belief.volume) + np.log(2 * np.pi) * group.counts
        return np.where(np.isfinite(cost), -cost / 2, -np.inf)[: len(group.members)]


class Linearizer:
    """Sums the score and the Gauss–Newton matrix, or its diagonal, in bounded memory."""

    def __init__(
        self,
        factors: Factors,
        stride: int,
        only_V: bool = False,
        precise: bool = False,
        diagonal: bool = False,
    ) -> None:
        N, sources = factors.n_channels, factors.U.shape[1] + 1
        gates = 0 if only_V else factors.n_gates
        n, inner = gates * sources + factors.V.size, np.arange(gates * sources).reshape(-1, sources)
        self._order = np.r_[inner[:, :-1].ravel(), inner[:, -1], inner.size : n]
        self._channels, self._blocks = N, max(1, _STEPS_AT_ONCE // stride)
        steps, longest = (self._blocks + 1) * stride, 2 * stride
        self._filter = LaneFilter(factors, 1, steps, steps)
        d = len(self._filter.weights.Q)
        self._room = aligned_zeros(2, d + 1 + N, d, LANES)
        self._jumps = Jumps(
            psi=_single(d, _odd(steps * (d + 1)), LANES),
            phi=_single(self._blocks, d + 1 + N, d + 1, LANES),
        )
        self._carried = Sensitivities(
            S=_single(2, d + 1, _odd(n), LANES),
            outer=_single(gates, factors.n_states, LANES),
            pulls=_single(_GATES_AT_ONCE, _odd(longest * (d + 1)), LANES),
            sloped=_single(longest, sources, LANES),
        )
        self._carried.outer[:] = factors.outer.T[:gates, :, None]
        self._score, self._matrix = np.zeros((n, LANES)), np.zeros(n if diagonal else (n, n))
        self._square = np.empty_like(self._matrix, np.float64 if precise else np.float32)
        self._enough, self._filled = max(_LEAST_ROWS, 2 * n) // LANES, 0
        self._rows = _single(n, _odd(self._enough + self._blocks * N), LANES)
        self._in_window = np.zeros(self._rows.shape[1:], bool)

    def add(self, group: Group, marks: Int[Array, " mark"]) -> Float[Array, " window"]:
        """Take in a group, with the matrix from the steps `marks`, and return its log evidence."""
        self._filter.restart(group)
        S, record, now, N = self._carried.S, self._filter.record, 0, self._channels
        S[now] = 0
        # S is 0 at the first step, so a block that starts there adds nothing to the matrix.
        edges = np.unique(np.r_[0, marks[marks < len(group.data)], len(group.data)])
        in_window = np.repeat(edges[:-1], N)[:, None] < pad_to(group.lengths, LANES)
        for first in range(0, len(edges) - 1, self._blocks):
            start, part = edges[first], edges[first : first + self._blocks + 1] - edges[first]
            self._filter.advance(group.data[start : start + part[-1]])
            find_jumps(record, self._filter.weights.taps, part, self._room, self._jumps)
            new = slice(self._filled, self._filled + (len(part) - 1) * N)
            now = jump(
                record, part, self._jumps, self._carried, now, self._rows[:, new].swapaxes(0, 1)
            )
            self._in_window[new], self._filled = (
                in_window[first * N :][: self._blocks * N],
                new.stop,
            )
            self._score += S[now, -1, : len(self._score)]
            S[now, -1] = 0
            if self._filled >= self._enough:
                self._square_rows()
        return self._filter.log_evidence(group)

    def _square_rows(self) -> None:
        used = self._in_window[: self._filled].ravel()
        rows = self._rows.reshape(len(self._rows), -1)[:, : len(used)]
        if used.sum() < 0.7 * len(used):  # The others are 0, and now enough to repay a copy.
            rows = rows.compress(used, axis=1)
        rows = rows.astype(self._square.dtype, copy=False)
        whole = self._matrix.ndim == 2
        self._matrix += (
            np.matmul(rows, rows.T, out=self._square) if whole else np.vecdot(rows, rows)
        )
        self._filled = 0

    def sums(self) -> tuple[Float[Array, " weight"], Float[Array, "*weight weight"]]:
        """The score and the matrix, in the order of theta."""
        self._square_rows()
        matrix = self._matrix
        for axis in range(matrix.ndim):
            matrix = matrix.take(self._order, axis)
        return self._score.sum(axis=1)[self._order], matrix


def _single(*shape: int) -> AnyArray:
    return aligned_zeros(*shape, dtype=np.float32)


def _odd(vectors: int) -> int:
    """Rows of an odd number of vectors spread over all of the cache's sets."""
    return vectors | 1
