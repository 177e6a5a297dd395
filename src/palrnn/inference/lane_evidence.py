"""The 16-lane extended Kalman filter of rounded gates: its evidence, and derivatives of that.

`lane_definition` states the filter. Windows may differ in length, and are in model units with
NaN for a missing value. The kernels take 16 windows at a time, so that fewer cost as much as 16.
`inputs`, if the model has any, holds an array for each window, whose row t drives the step from t.
They may also be the windows' last columns.
A filter that fails has the log evidence −inf.
"""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float, Int

from palrnn.data.inputs import with_inputs
from palrnn.inference.anchors import anchored, with_anchors
from palrnn.inference.beliefs import Belief, Filtered
from palrnn.inference.joint import joint
from palrnn.inference.lanes import Group, LaneFilter, Linearizer, groups
from palrnn.kernels.constants import HUBER
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array, Trials, WindowStack

_GOLDEN = (np.sqrt(5) - 1) / 2
_LEAST_MARKS, _LONGEST_STRIDE = 8, 128
_NOISE_STEP = 1e-5
_STEPS_AT_ONCE = 256


@dataclass(frozen=True)
class Linearization:
    """The log evidence of `count` values is near `log_evidence` + scoreᵀ δ − δᵀ matrix δ / 2.

    If anything overflowed, the log evidence is −inf, and the score and the matrix are 0.
    """

    log_evidence: float
    score: Float[Array, " parameter"]
    matrix: Float[Array, "parameter parameter"]
    count: int


def lane_evidence(
    factors: Factors, windows: Trials | WindowStack, inputs: Trials | None = None
) -> Float[Array, " window"]:
    return evidence_and_losses(factors, windows, inputs)[0]


def evidence_and_losses(
    factors: Factors, windows: Trials | WindowStack, inputs: Trials | None = None
) -> tuple[Float[Array, " window"], Bool[Array, " window"]]:
    """Each window's log evidence, and whether the filter lost the data there."""
    with np.errstate(all="ignore"):
        lanes, evidence = LaneFilter(factors), np.empty(len(windows))
    lost = np.empty(len(windows), bool)
    for group in groups(factors, windows, inputs):
        lanes.restart(group)
        lanes.advance(group.data)
        evidence[group.members] = lanes.log_evidence(group)
        lost[group.members] = lanes.is_lost()[:, : len(group.members)].any(axis=0)
    return evidence, lost | ~np.isfinite(evidence)


def matrix_steps(length: int, stride: int) -> Int[Array, " mark"]:
    """One step of every `stride`, at places that no period of the data or of its gaps can match."""
    blocks = np.arange(-(-length // stride))
    return blocks * stride + (stride * ((blocks + 1) * _GOLDEN % 1)).astype(np.int64)


def linearize(
    factors: Factors,
    windows: Trials | WindowStack,
    inputs: Trials | None = None,
    *,
    stride: int = 8,
    only_V: bool = False,
    precise: bool = False,
) -> Linearization:
    """The score and the Gauss–Newton matrix of theta, or of V alone, with the gains held fixed.

    The score takes in every step. The matrix is estimated from one step in `stride`, or from more
    in short windows. Its products are rounded to single precision unless it is to be `precise`, so
    a solver must add about 1e-6 of its diagonal.
    """
    lengths = [len(window) for window in windows]
    stride = max(1, min(stride, int(np.median(lengths)) // _LEAST_MARKS, _LONGEST_STRIDE))
    marks, evidence, count = matrix_steps(max(lengths), stride), 0.0, 0
    with np.errstate(all="ignore"):
        linearizer = Linearizer(factors, stride, only_V, precise)
        for group in groups(factors, windows, inputs):
            evidence += linearizer.add(group, marks).sum()
            count += group.counts.sum()
        score, matrix = linearizer.sums()
        matrix *= stride
    return _checked(evidence, score, matrix, count)


def information_diagonal(factors: Factors, windows: WindowStack) -> Float[Array, " weight"]:
    """The diagonal of the Gauss–Newton matrix from every step, or NaN if the filter fails."""
    with np.errstate(all="ignore"):
        linearizer, marks = Linearizer(factors, 1, diagonal=True), np.arange(windows.shape[1])
        evidence = sum(linearizer.add(part, marks).sum() for part in groups(factors, windows, None))
        return linearizer.sums()[1] * (1 if np.isfinite(evidence) else np.nan)


def linearize_noise(
    factors: Factors, windows: Trials | WindowStack, inputs: Trials | None = None
) -> Linearization:
    """The score and the Fisher matrix of `noise_logs`, with nothing held fixed.

    They come from differences between filters that run side by side, one for each variance.
    """
    size = len(noise_logs(factors))
    shifts = _NOISE_STEP * np.eye(size + 1, size, -1)
    evidence, matrix, count = np.zeros(size + 1), np.zeros((size, size)), 0
    with np.errstate(all="ignore"):
        filters = [LaneFilter(scale_noise(factors, s), values=_STEPS_AT_ONCE) for s in shifts]
        for group in groups(factors, windows, inputs):
            matrix += _noise_fisher(filters, group)
            evidence += [lanes.log_evidence(group).sum() for lanes in filters]
            count += group.counts.sum()
        return _checked(evidence[0], (evidence[1:] - evidence[0]) / _NOISE_STEP, matrix, count)


def noise_logs(factors: Factors) -> Float[Array, " noise"]:
    """log Q, log R, and the logarithms of any disturbance's parameters."""
    more = factors.disturbance.logs if factors.disturbance else np.empty(0)
    return np.r_[np.log(factors.Q), np.log(factors.R), more]


def scale_noise(factors: Factors, step: Float[Array, " noise"]) -> Factors:
    """The factors after a step in `noise_logs`."""
    by_Q, by_R, rest = np.split(step, np.cumsum([factors.n_states, factors.n_channels]))
    own = factors.disturbance and factors.disturbance.with_logs(factors.disturbance.logs + rest)
    return replace(factors, Q=factors.Q * np.exp(by_Q), R=factors.R * np.exp(by_R), disturbance=own)


def _noise_fisher(filters: list[LaneFilter], group: Group) -> Float[Array, "noise noise"]:
    """Σ ∇e ∇eᵀ / s + ∇s ∇sᵀ / 2s² over innovations e with variances s, with Huber's weights."""
    matrix, (base, *others) = np.zeros((len(filters) - 1,) * 2), (f.record for f in filters)
    for lanes in filters:
        lanes.restart(group)
    for start in range(0, len(group.data), _STEPS_AT_ONCE):
        data = group.data[start : start + _STEPS_AT_ONCE]
        for lanes in filters:
            lanes.advance(data)
        errors, spreads = base.innovations[: len(data)], base.spreads[: len(data)]
        seen = ~np.isnan(data[:, : errors.shape[1]])
        trust = HUBER / np.maximum(np.abs(errors) / np.sqrt(spreads), HUBER)
        rows = np.empty((len(others), 2, *errors.shape))
        for row, other in zip(rows, others, strict=True):
            np.subtract(other.innovations[: len(data)], errors, out=row[0])
            np.subtract(other.spreads[: len(data)], spreads, out=row[1])
        rows *= np.where(seen, [np.sqrt(trust / spreads), np.sqrt(0.5) / spreads], 0)
        rows = rows.reshape(len(others), -1)
        matrix += rows @ rows.T
    return matrix / _NOISE_STEP**2


def _checked(
    evidence: float,
    score: Float[Array, " parameter"],
    matrix: Float[Array, "parameter parameter"],
    count: int,
) -> Linearization:
    if np.isfinite(evidence) and np.isfinite(score).all() and np.isfinite(np.trace(matrix)):
        return Linearization(float(evidence), score, matrix, int(count))
    return Linearization(-np.inf, np.zeros_like(score), np.zeros_like(matrix), int(count))


def filter_in_lanes(
    factors: Factors, windows: Trials | WindowStack, inputs: Trials | None = None
) -> list[Filtered]:
    """The filter's fast path. It does not find the data again once it has lost them."""
    d, N = joint(factors).n_states, factors.n_channels
    if factors.encoder:
        rows = with_anchors(
            factors, windows if inputs is None else with_inputs(list(windows), inputs)
        )
        return [found.of_channels(N) for found in filter_in_lanes(anchored(factors), rows)]
    lanes, results = LaneFilter(factors, _STEPS_AT_ONCE, _STEPS_AT_ONCE), {}
    for group in groups(factors, windows, inputs):
        lanes.restart(group)
        record, size = lanes.record, len(group.members)
        recorded = record.means, record.variances, record.innovations, record.spreads
        kept = [np.empty((size, len(group.data), width)) for width in (d, d, N, N)]
        start = 0
        for stop in np.union1d(group.lengths, np.arange(0, len(group.data), _STEPS_AT_ONCE)):
            lanes.advance(group.data[start:stop])
            for whole, part in zip(kept, recorded, strict=True):
                whole[:, start:stop] = part[: stop - start, :, :size].transpose(2, 0, 1)
            for lane in np.flatnonzero(group.lengths == stop):
                member, lower = group.members[lane], np.tril(lanes.belief.cov[..., lane])
                means, variances, errors, spreads = (whole[lane, :stop] for whole in kept)
                errors[np.isnan(windows[member][:, :N])] = np.nan
                ahead = lanes.belief.mean[:d, lane].copy(), lower + np.tril(lower, -1).T
                lost = lanes.is_lost()[:, lane] | ~np.isfinite(ahead[0] + ahead[1]).all()
                results[member] = Filtered(means, variances, errors, spreads, Belief(*ahead), lost)
            start = stop
    return [results[member].of_states(factors.n_states) for member in range(len(windows))]
