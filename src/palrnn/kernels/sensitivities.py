"""The extended filter's sensitivities S = ∂(predicted state)/∂θ, with its gains held fixed.

Stepping S costs d² for each weight, but S is needed only at the steps that enter the Gauss–Newton
matrix. So it jumps over the block of steps between two of them:

    S ← Φ S + Σ_t Ψ_t ∂f/∂θ(t),

where Ψ_t carries a change of step t's prediction to the block's end, and Φ one from its start. As
∂f/∂θ is a Kronecker product, the sum is a few small matrix products. Ψ and Φ have one more row, for
the block's log evidence, so the same products give the score.
"""

from typing import NamedTuple

from jaxtyping import Float, Int

from palrnn.kernels.extended import Record
from palrnn.kernels.jit import hot_loop
from palrnn.kernels.lanes import LANES, clip, lanes, magnitude, root, where, zeros
from palrnn.kernels.simd import product
from palrnn.support.arrays import Array

_set_product = product(accumulate=False, tiles=((4, 1), 2))
_add_product = product(accumulate=True, tiles=((4, 3, 1), 2))
# Anything smaller becomes 0, since products of it would be subnormal and a hundred times slower.
_NEGLIGIBLE = 1e-12


class Jumps(NamedTuple):
    """In single precision: Ψ of each step, Φ of each block, and each step's [x; u; 1].

    Φ's last rows give each channel's prediction at the block's first step, over its spread.
    """

    psi: Float[Array, "time*(state+1) state lane"]
    phi: Float[Array, "block state+1+channel state lane"]
    sources: Float[Array, "time source lane"]


class Sensitivities(NamedTuple):
    """In single precision. A row of S holds [U b]ᵀ and then V, each row padded to whole lanes.

    `moved_inner` and `moved_outer` are those two parts of `moved`. A row of `pieces` says where a
    vector of a padded row starts, and where it goes in a row without padding.
    """

    S: Float[Array, "lane state padded"]
    score: Float[Array, " padded"]
    inner: Float[Array, "source gate"]
    outer: Float[Array, "state gate"]
    pieces: Int[Array, "piece 2"]
    moved: Float[Array, "state+1+channel padded"]
    moved_inner: Float[Array, "state+1+channel source gate"]
    moved_outer: Float[Array, "state+1+channel state feature"]
    features: Float[Array, "time feature"]
    slopes: Float[Array, "time gate"]
    pulls: Float[Array, "time*(state+1) gate"]
    pulls_by_step: Float[Array, "time state+1 gate"]


@hot_loop
def find_jumps(
    record: Record,
    edges: Int[Array, " block+1"],
    room: Float[Array, "2 state+1+channel state lane"],
    jumps: Jumps,
) -> None:
    """Run backwards through each block of the filter's record."""
    N, d = record.gains.shape[1], record.gains.shape[2]
    work, F, gains = lanes(room), lanes(record.jacobians), lanes(record.gains)
    for block in range(len(edges) - 1):
        now = 0
        for i in range(d + 1):
            for j in range(d):
                work[now, i, j] = 1.0 if i == j else 0.0
        for t in range(edges[block + 1] - 1, edges[block] - 1, -1):
            for k in range(record.means.shape[1]):
                lanes(jumps.sources)[t, k] = lanes(record.means)[t, k]
            carried = lanes(record.carried)[t]
            for i in range(d + 1):
                for j in range(d):
                    entry = work[now, i, j] * carried
                    entry = where(magnitude(entry) < _NEGLIGIBLE, 0.0, entry)
                    work[now, i, j] = entry
                    lanes(jumps.psi)[t * (d + 1) + i, j] = entry
                for j in range(d):
                    entry = zeros()
                    for k in range(d):
                        entry += work[now, i, k] * F[t, k * d + j]
                    work[1 - now, i, j] = entry
            now, first = 1 - now, t == edges[block]
            rows = d + 1 + N if first else d + 1
            for i in range(d + 1, rows):
                for j in range(d):
                    work[now, i, j] = 0.0
            for c in range(N - 1, -1, -1):
                for i in range(rows):
                    entry = work[now, i, c]
                    for k in range(d):
                        entry -= work[now, i, k] * gains[t, c, k]
                    work[now, i, c] = entry
                weight = lanes(record.weights)[t, c]
                work[now, d, c] += weight * lanes(record.innovations)[t, c]
                if first:
                    work[now, d + 1 + c, c] = root(weight)
        for i in range(d + 1 + N):
            for j in range(d):
                entry = work[now, i, j]
                lanes(jumps.phi)[block, i, j] = where(magnitude(entry) < _NEGLIGIBLE, 0.0, entry)


@hot_loop
def jump(
    jumps: Jumps,
    edges: Int[Array, " block+1"],
    remaining: Int[Array, " window"],
    n_gates: int,
    carried: Sensitivities,
    rows: Float[Array, "row weight+lane"],
    filled: int,
) -> int:
    """Carry S over the blocks, as far as each window has steps `remaining`, and add to the score.

    The Gauss–Newton rows go into `rows` after the first `filled`. Returns how many it then holds.
    """
    d, width = carried.S.shape[1], carried.S.shape[2]
    moved, features, slopes = lanes(carried.moved), lanes(carried.features), lanes(carried.slopes)
    padded_gates = carried.slopes.shape[1]
    for lane in range(len(remaining)):
        S = carried.S[lane]
        for block in range(len(edges) - 1):
            first, last = edges[block], edges[block + 1]
            if first >= remaining[lane]:
                break
            steps, sources = last - first, jumps.sources[first:last, :, lane]
            psi = jumps.psi[first * (d + 1) : last * (d + 1), :, lane]
            _set_product(carried.slopes, sources, carried.inner)
            for t in range(steps):
                for p in range(0, padded_gates, LANES):
                    argument = slopes[t, p]
                    slope = clip(0.5 * argument + 0.5, 0.0, 1.0)
                    slopes[t, p] = slope
                    features[t, p] = slope * (argument + 1.0 - slope)
                for k in range(sources.shape[1]):
                    carried.features[t, n_gates + k] = sources[t, k]
            _set_product(carried.moved, jumps.phi[block, :, :, lane], S)
            if carried.moved_inner.shape[1]:
                _set_product(carried.pulls, psi, carried.outer)
                for t in range(steps):
                    for p in range(0, padded_gates, LANES):
                        for i in range(d + 1):
                            lanes(carried.pulls_by_step)[t, i, p] *= slopes[t, p]
                for i in range(d + 1):
                    _add_product(carried.moved_inner[i], sources.T, carried.pulls_by_step[:, i])
            for i in range(d + 1):
                _add_product(carried.moved_outer[i], psi[i :: d + 1].T, carried.features)
            for i in range(d):
                for w in range(0, width, LANES):
                    entry = moved[i, w]
                    lanes(S)[i, w] = where(magnitude(entry) < _NEGLIGIBLE, 0.0, entry)
            for w in range(0, width, LANES):
                lanes(carried.score)[w] += moved[d, w]
            for i in range(d + 1, len(carried.moved)):
                for piece in range(len(carried.pieces)):
                    entry = moved[i, carried.pieces[piece, 0]]
                    entry = where(magnitude(entry) < _NEGLIGIBLE, 0.0, entry)
                    lanes(rows)[filled, carried.pieces[piece, 1]] = entry
                filled += 1
    return filled
