"""The extended filter's sensitivities S = ∂(predicted state)/∂θ, with its gains held fixed.

Stepping S costs d² for each weight, but S is needed only at the steps that enter the Gauss–Newton
matrix. So it jumps over the block of steps between two of them:

    S ← Φ S + Σ_t Ψ_t ∂f/∂θ(t),

where Ψ_t carries a change of step t's prediction to the block's end, and Φ one from its start. As
∂f/∂θ is a Kronecker product, the sum is a few small matrix products. S, Ψ and Φ have one more row,
for the log evidence so far, so the same products give the score. Each lane holds a window.
"""

from typing import NamedTuple

from jaxtyping import Float, Int

from palrnn.kernels.extended import Record
from palrnn.kernels.jit import hot_loop
from palrnn.kernels.lane_product import NEGLIGIBLE, by_row, multiply
from palrnn.kernels.lanes import keep_rolled, lanes, magnitude, root, where, zeros
from palrnn.support.arrays import Array


class Jumps(NamedTuple):
    """In single precision: the transposed Ψ of each step, and Φ of each block.

    Φ's last rows give each channel's prediction at the block's first step, over its spread.
    """

    psi: Float[Array, "state time*(state+1) lane"]
    phi: Float[Array, "block state+1+channel state+1 lane"]


class Sensitivities(NamedTuple):
    """In single precision: S before and after a jump, the gates' part of V, and room to work.

    The weights are [U b] row by row and then V. Without rows in `outer`, they are V alone.
    """

    S: Float[Array, "2 state+1 weight lane"]
    outer: Float[Array, "gate state lane"]
    pulls: Float[Array, "few_gates time*(state+1) lane"]
    sloped: Float[Array, "time source lane"]


@hot_loop
def find_jumps(
    record: Record,
    taps: Int[Array, "channel part"],
    edges: Int[Array, " block+1"],
    room: Float[Array, "2 state+1+channel state lane"],
    jumps: Jumps,
) -> None:
    """Run backwards through each block of the filter's record."""
    keep_rolled()
    N, d = record.gains.shape[1], record.gains.shape[2]
    work, F, gains = lanes(room), lanes(record.jacobians), lanes(record.gains)
    for block in range(len(edges) - 1):
        now = 0
        for i in range(d + 1):
            for j in range(d):
                work[now, i, j] = 1.0 if i == j else 0.0
        for t in range(edges[block + 1] - 1, edges[block] - 1, -1):
            carried = lanes(record.carried)[t]
            for i in range(d + 1):
                for j in range(d):
                    entry = work[now, i, j] * carried
                    entry = where(magnitude(entry) < NEGLIGIBLE, 0.0, entry)
                    work[now, i, j] = entry
                    lanes(jumps.psi)[j, t * (d + 1) + i] = entry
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
                weight, parts = lanes(record.weights)[t, c], taps.shape[1] * (c < len(taps))
                for i in range(rows):
                    entry = before = work[now, i, c]
                    for k in range(d):
                        entry -= work[now, i, k] * gains[t, c, k]
                    if i == d:
                        entry += weight * lanes(record.innovations)[t, c]
                    elif i == d + 1 + c:
                        entry = root(weight)
                    work[now, i, c] = entry
                    for part in range(parts):
                        work[now, i, taps[c, part]] += entry - before
        lanes(jumps.phi)[block, d, d] = 1.0
        for i in range(d + 1 + N):
            for j in range(d):
                entry = work[now, i, j]
                lanes(jumps.phi)[block, i, j] = where(magnitude(entry) < NEGLIGIBLE, 0.0, entry)


@hot_loop
def jump(
    record: Record,
    edges: Int[Array, " block+1"],
    jumps: Jumps,
    carried: Sensitivities,
    now: int,
    rows: Float[Array, "block*channel weight lane"],
) -> int:
    """Carry `S[now]` over the blocks, fill in their Gauss–Newton rows, and return S's new place."""
    keep_rolled()
    N, d, P = record.gains.shape[1], record.gains.shape[2], record.slopes.shape[1]
    width, sources, few = record.features.shape[1], carried.sloped.shape[1], len(carried.pulls)
    gates, own = carried.outer.shape[:2]
    for block in range(len(edges) - 1):
        first, last = edges[block], edges[block + 1]
        before, after, phi = carried.S[now], carried.S[1 - now], jumps.phi[block]
        psi = jumps.psi[:own, first * (d + 1) : last * (d + 1)]
        multiply(rows[block * N : (block + 1) * N], phi[d + 1 :, :d], before, False)
        multiply(after, phi, before, False)
        for p in range(gates):
            if p % few == 0:
                outer = carried.outer[p : p + few]
                multiply(carried.pulls[: len(outer), : psi.shape[1]], outer, psi, False)
            for t in range(first, last):
                slope = lanes(record.slopes)[t, p]
                for k in range(sources):
                    lanes(carried.sloped)[t - first, k] = slope * lanes(record.features)[t, P + k]
            pulls = by_row(carried.pulls[p % few], d + 1, last - first)
            multiply(after[:, p * sources : (p + 1) * sources], pulls, carried.sloped, True)
        for j in range(own):
            start, pulls = gates * sources + j * width, by_row(psi[j], d + 1, last - first)
            multiply(after[:, start : start + width], pulls, record.features[first:last], True)
        now = 1 - now
    return now
