"""More gates where the evidence asks for them."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from palrnn.fitting.evidence.ascent import Point, cholesky, stride_for
from palrnn.fitting.evidence.start import random_gates
from palrnn.inference.lane_evidence import linearize
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array, Trials

_POOL = 64
_WORTHWHILE = 10.0


def with_gates(
    factors: Factors,
    U: Float[Array, "gate source"],
    b: Float[Array, " gate"],
    outer: Float[Array, "state gate"] | None = None,
) -> Factors:
    """Add gates, which change nothing unless they have `outer` weights."""
    outer = np.zeros((factors.n_states, len(b))) if outer is None else outer
    V = np.c_[factors.outer, outer, factors.V[:, factors.n_gates :]]
    return replace(factors, U=np.r_[factors.U, U], b=np.r_[factors.b, b], V=V)


def grown(point: Point, windows: Trials, most: int, rng: np.random.Generator) -> Point | None:
    """The point with the best of some random gates, or None if they promise too little."""
    factors, x = point.factors, point.states
    # What the gates miss lies mostly far out, where the data are sparse.
    far = 1 + np.sum(((x - x.mean(axis=0)) / (x.std(axis=0) + 1e-9)) ** 2, axis=1)
    sites = rng.choice(x, _POOL, p=far / far.sum())
    U, b = random_gates(sites, _POOL, 2 * point.prior.sharpness, rng)
    wide = with_gates(factors, U, b)
    stride = stride_for(wide.V.size, sum(int(np.isfinite(part).sum()) for part in windows))
    local = linearize(wide, windows, stride=stride, only_V=True)
    precisions = point.prior.precisions(wide)[-wide.V.size :]
    places = np.arange(wide.V.size).reshape(wide.V.shape)
    new = places[:, factors.n_gates : wide.n_gates].T.ravel()
    order = np.r_[np.setdiff1d(places, new), new]
    upper = cholesky(local.matrix[np.ix_(order, order)], precisions[order])
    whitened = np.linalg.solve(upper.T, (local.score - precisions * wide.V.ravel())[order])
    # The last block of the factor is what remains once the old weights have adjusted.
    rest, widths = upper[-len(new) :, -len(new) :], precisions[new] ** -0.5
    kept, gain = _best_blocks(
        (rest * widths).T @ (rest * widths), widths * (whitened[-len(new) :] @ rest), most
    )
    if gain < _WORTHWHILE:
        return None
    return replace(point, factors=with_gates(factors, U[kept], b[kept]), precision=None)


def _best_blocks(
    matrix: Float[Array, "weight weight"], slope: Float[Array, " weight"], most: int
) -> tuple[list[int], float]:
    """Forward selection of gates by Akaike's criterion."""
    blocks, kept, total = np.arange(len(slope)).reshape(_POOL, -1), list[int](), 0.0
    for _ in range(min(most, _POOL)):
        own = matrix[blocks[:, :, None], blocks[:, None]] + 1e-9 * np.eye(blocks.shape[1])
        own[kept] = np.eye(blocks.shape[1])
        steps = np.linalg.solve(own, slope[blocks][..., None])[..., 0]
        gains = np.sum(steps * slope[blocks], axis=1) / 2 - blocks.shape[1]
        gains[kept] = -np.inf
        # The best of many gates gains this much by chance.
        if not gains[best := int(np.argmax(gains))] > np.log(_POOL):
            break
        shares = np.linalg.solve(own[best], matrix[blocks[best]]).T
        matrix, slope = matrix - shares @ matrix[blocks[best]], slope - shares @ slope[blocks[best]]
        kept.append(best)
        total += gains[best]
    return kept, total
