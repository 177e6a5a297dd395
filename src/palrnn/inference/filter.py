"""The filter of users' models, which finds the data again once it has lost them."""

from itertools import islice

import numpy as np
from jaxtyping import Float

from palrnn.inference import lane_evidence
from palrnn.inference.lane_evidence import Filtered
from palrnn.inference.smoother import Smoother
from palrnn.inference.state_space import StateSpace
from palrnn.kernels.smoother import LOST, OUTLYING, TOLERATED
from palrnn.model.model import Model
from palrnn.model.rounded_gates import Factors
from palrnn.support.arrays import Array, Trials, Values, WindowStack


def filter_windows(model: Model | Factors, windows: Trials | WindowStack) -> list[Filtered]:
    """The 16-lane kernel goes first, and the general one takes the windows that it loses."""
    factors = model if isinstance(model, Factors) else model.factors
    quick = lane_evidence.filter_windows(factors, windows) if factors else [None] * len(windows)
    return [
        found if found and not _is_lost(found) else _filtered(model, window)
        for found, window in zip(quick, windows, strict=True)
    ]


def log_evidence(model: Model | Factors, windows: Trials | WindowStack) -> Float[Array, " window"]:
    return np.array([found.increments.sum() for found in filter_windows(model, windows)])


def _is_lost(found: Filtered) -> bool:
    """By the general kernel's test: a running sum of squared errors, beyond what is tolerated."""
    if not np.isfinite(found.covariance + found.prediction).all():
        return True
    squares = np.minimum(found.innovations**2 / found.innovation_variances, OUTLYING)
    sums = np.nancumsum(squares - TOLERATED, axis=0)
    return bool((sums - np.minimum.accumulate(np.minimum(sums, 0)) > LOST).any())


def _filtered(model: Model | Factors, window: Values) -> Filtered:
    space, N, parts = StateSpace.of(model), model.n_channels, []
    for piece, tape, end in Smoother(space, window[:, :N], window[:, N:]).forward():  # noqa: B007
        if tape:
            variances = np.diagonal(tape.covariances[:-1], axis1=1, axis2=2).copy()
            errors, spreads = tape.innovations.swapaxes(0, 1)
            parts.append((tape.means[:-1], variances, errors * np.sqrt(space.R), spreads * space.R))
        else:
            assert piece.bridge
            runs = islice(piece.bridge.walk(), len(piece.bridge.inputs))
            means, variances = np.array([(x.mean(0), x.var(0)) for x, _ in runs]).swapaxes(0, 1)
            spreads = variances[:, :N] + space.R
            parts.append((means, variances, np.full_like(spreads, np.nan), spreads))
    means, variances, errors, spreads = map(np.concatenate, zip(*parts, strict=True))
    return Filtered(means, variances, errors, spreads, *end)
