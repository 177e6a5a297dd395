"""The extended Kalman filter of a factored model, on LANES windows at once.

One window's filter is a chain of tiny dependent operations, which no CPU runs well. So each lane of
a vector holds a window. Every array's last axis is the lane, apart from the weights.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from palrnn.kernels.constants import HUBER, LOST_VARIANCE, OUTLYING, TOLERATED
from palrnn.kernels.jit import hot_loop
from palrnn.kernels.lanes import LANES, anywhere, clip, keep_rolled, lanes, root, where, zeros
from palrnn.kernels.simd import product
from palrnn.support.arrays import Array

TILE_ROWS = 4
_multiply = product(accumulate=False, tiles=((TILE_ROWS,), 2))
_FAR = 1e100


class LaneWeights(NamedTuple):
    """With z = [x; u; 1]: the gates' arguments are `inner` z, the next state is `outer` [g; z], and
    the Jacobian's entries are `bends` [g'; 1]. Zeros pad their rows to a multiple of TILE_ROWS.

    The states of a disturbance come last, both among the states and after z. A channel reads its
    own state, and those that are its `taps`.
    """

    inner: Float[Array, "gate source"]
    outer: Float[Array, "state feature"]
    bends: Float[Array, "state*state gate+1"]
    Q: Float[Array, " state"]
    R: Float[Array, " channel"]
    init_mean: Float[Array, " state"]
    init_cov: Float[Array, "state state"]
    taps: Int[Array, "channel part"]


class LaneState(NamedTuple):
    """The prediction for the next step, the cost so far, and room to work.

    The cost is −2 log evidence, less log 2π for each value, and less the log of `volume`: a running
    product of variances, which saves a logarithm for each value. `excess` holds the running sum
    that tells when the data are lost, and its peak.
    """

    mean: Float[Array, "state lane"]
    cov: Float[Array, "state state lane"]
    cost: Float[Array, " lane"]
    volume: Float[Array, " lane"]
    excess: Float[Array, "2 channel lane"]
    arguments: Float[Array, "gate lane"]
    features: Float[Array, "feature lane"]
    slopes: Float[Array, "gate+1 lane"]
    half: Float[Array, "state state lane"]


class Record(NamedTuple):
    """What each step did. An array with one time step keeps the last step only.

    `weights` is Huber's weight over the innovation's variance, and 0 for a missing value. `carried`
    is 0 where the filter starts afresh after this step, and otherwise 1. The features and slopes
    are in single precision, and are kept only along with the gains of several steps.
    """

    means: Float[Array, "#time state lane"]
    variances: Float[Array, "#time state lane"]
    innovations: Float[Array, "#time channel lane"]
    spreads: Float[Array, "#time channel lane"]
    weights: Float[Array, "#time channel lane"]
    gains: Float[Array, "#time channel state lane"]
    jacobians: Float[Array, "#time state*state lane"]
    carried: Float[Array, "#time lane"]
    features: Float[Array, "#time feature lane"]
    slopes: Float[Array, "#time gate lane"]


@hot_loop
def filter_steps(
    model: LaneWeights,
    belief: LaneState,
    data: Float[Array, "time channel+input lane"],
    record: Record,
) -> None:
    """Observe each row of `data`, and predict the next."""
    keep_rolled()
    d, N, P = len(model.Q), len(model.R), len(belief.slopes) - 1
    sources = belief.features[P : P + model.inner.shape[1]]
    inputs = data.shape[1] - N
    own = len(sources) - inputs - 1  # The states of the dynamics.
    y, x, cov, half = lanes(data), lanes(belief.mean), lanes(belief.cov), lanes(belief.half)
    cost, volume, excess = lanes(belief.cost), lanes(belief.volume), lanes(belief.excess)
    features, gains, F = lanes(belief.features), lanes(record.gains), lanes(record.jacobians)
    for t in range(len(data)):
        at_state, at_value = min(t, len(record.means) - 1), min(t, len(record.spreads) - 1)
        at = min(t, len(record.gains) - 1)
        in_gap = zeros() + 1.0
        for c in range(N):
            seen = y[t, c] == y[t, c]
            in_gap = where(seen, 0.0, in_gap)
            # Only the lower triangle is kept up to date, until the last channel is in.
            for i in range(d):
                half[0, i] = cov[max(i, c), min(i, c)]
            error, parts = y[t, c] - x[c], model.taps.shape[1] * (c < len(model.taps))
            for part in range(parts):
                k = model.taps[c, part]
                error -= x[k]
                for i in range(d):
                    half[0, i] += cov[max(i, k), min(i, k)]
            prior = half[0, c]
            for part in range(parts):
                prior += half[0, model.taps[c, part]]
            error, prior = where(seen, error, 0.0), clip(prior, 0.0, np.inf)
            spread = prior + model.R[c]
            weight = share = where(seen, 1.0 / spread, 0.0)
            square = error * error * weight
            beyond = where(seen, clip(square, 0.0, OUTLYING) - TOLERATED, 0.0)
            excess[0, c] = clip(excess[0, c] + beyond, 0.0, np.inf)
            excess[1, c] = where(excess[0, c] > excess[1, c], excess[0, c], excess[1, c])
            if anywhere(square > HUBER**2):
                size = root(square)
                trust = clip(HUBER / size, 0.0, 1.0)
                square = where(square > HUBER**2, 2 * HUBER * size - HUBER**2, square)
                share = where(seen, trust / (trust * prior + model.R[c]), 0.0)
                weight = weight * trust
            cost[0] += square
            volume[0] *= where(seen, spread, 1.0)
            if anywhere(volume[0] < 1 / _FAR) or anywhere(volume[0] > _FAR):
                for lane in range(LANES):
                    belief.cost[lane] += np.log(belief.volume[lane])
                volume[0] = 1.0
            lanes(record.innovations)[at_value, c] = error
            lanes(record.spreads)[at_value, c] = spread
            lanes(record.weights)[at, c] = weight
            for i in range(d):
                gain = half[0, i] * share
                gains[at, c, i] = gain
                x[i] += gain * error
                for j in range(i + 1):
                    cov[i, j] -= gain * half[0, j]
        for i in range(d):
            features[P + i + (inputs + 1) * (i >= own)] = x[i]
            lanes(record.means)[at_state, i] = x[i]
            lanes(record.variances)[at_state, i] = cov[i, i]
            for j in range(i):
                cov[j, i] = cov[i, j]
        for k in range(inputs):
            features[P + own + k] = y[t, N + k]

        _multiply(belief.arguments, model.inner, sources)
        for p in range(P):
            argument = lanes(belief.arguments)[p]
            slope = clip(0.5 * argument + 0.5, 0.0, 1.0)
            lanes(belief.slopes)[p] = slope
            features[p] = slope * (argument + 1.0 - slope)
        if len(record.gains) > 1:
            for k in range(record.features.shape[1]):
                lanes(record.features)[at, k] = features[k]
            for p in range(P):
                lanes(record.slopes)[at, p] = lanes(belief.slopes)[p]
        _multiply(belief.mean, model.outer, belief.features)
        _multiply(record.jacobians[at], model.bends, belief.slopes)
        for i in range(d):
            for j in range(d):
                entry = zeros()
                for k in range(d):
                    entry += F[at, i * d + k] * cov[j, k]
                half[i, j] = entry
        for i in range(d):
            for j in range(i + 1):
                entry = zeros()
                for k in range(d):
                    entry += half[i, k] * F[at, j * d + k]
                cov[i, j] = entry
            cov[i, i] += model.Q[i]

        lost = zeros()
        if anywhere(in_gap > 0.0):
            for c in range(N):
                lost = where(cov[c, c] < LOST_VARIANCE, lost, in_gap)
            for i in range(d):
                if i < own:
                    x[i] = where(lost > 0.0, model.init_mean[i], x[i])
                for j in range(min(i + 1, own)):
                    cov[i, j] = where(lost > 0.0, model.init_cov[i, j], cov[i, j])
        lanes(record.carried)[at] = 1.0 - lost
