"""From fitted weights to a model that runs freely: its twin's pieces, and states to start from.

The twin gets the fewest pieces that keep its error small, since a coarser twin moves weakly chaotic
systems into periodic windows and out of them.
"""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from palrnn.data.recording import Recording
from palrnn.inference.lane_evidence import filter_in_lanes
from palrnn.model.rounded_gates import MAX_PIECES, Factors
from palrnn.support.arrays import Array, Trials

States = Float[Array, "time state"]
"""With the inputs of each step after its states, if the model has any."""

STARTS = 4
_PIECES = (8, 16, 24, 32, 48, 64, 96)
_LARGEST_TWIN = 2_600
_TWIN_ERROR = 2.5e-4
_MARGIN = 0.1
_TRIAL_STEPS = 2_000


def tracks(factors: Factors, windows: Trials) -> list[States]:
    """The filtered states of each window, from where the filter has found them."""
    return [
        np.c_[part.means, window[:, factors.n_channels :]][min(len(window) // 8, 200) :]
        for part, window in zip(filter_in_lanes(factors, windows), windows, strict=True)
        if np.abs(part.means).max() < 1e3
    ]


def thinned(states: States, most: int) -> States:
    return states[np.linspace(0, len(states) - 1, min(most, len(states))).astype(int)]


def with_first_state(factors: Factors, states: States) -> Factors:
    states = states[:, : factors.n_states]
    cov = np.atleast_2d(np.cov(states.T, bias=True)) + 1e-4 * np.eye(factors.n_states)
    return replace(factors, init_mean=states.mean(axis=0), init_cov=cov)


def ready_to_run(factors: Factors, states: States) -> Factors:
    return with_starts(as_twin(factors, states), states)


def narrowed(factors: Factors, states: States) -> Factors:
    """The same map on `states`, with no thresholds far beyond them, where they are wasted."""
    arguments = factors.arguments(thinned(states, 10_000))
    margin = _MARGIN * np.ptp(arguments, axis=0) + 0.01
    low = np.clip(arguments.min(axis=0) - margin, -1, 0.98)
    high = np.clip(arguments.max(axis=0) + margin, -0.98, 1)
    middle, half = (high + low) / 2, (high - low) / 2
    inner = factors.inner / half[:, None]
    inner[:, -1] -= middle / half
    # With a = middle + half t: g(a) = half² g(t) + (low + 1) half (t + 1) / 2 + (low + 1)² / 4.
    affine = ((low + 1) * half / 2)[:, None] * inner
    affine[:, -1] += (low + 1) * half / 2 + (low + 1) ** 2 / 4
    V = np.c_[factors.outer * half**2, factors.V[:, factors.n_gates :] + factors.outer @ affine]
    return replace(factors, U=inner[:, :-1], b=inner[:, -1], V=V)


def as_twin(factors: Factors, states: States, pieces: int | None = None) -> Factors:
    """By default with the fewest pieces that make the twin's step that of the rounded gates."""
    factors, x = narrowed(factors, states), thinned(states, 2_000)
    smooth = factors.step(x)
    speed = np.sqrt(np.mean((smooth - x[:, : factors.n_states]) ** 2, axis=0))
    # A twin need be no truer than the model.
    allowed = np.maximum(_TWIN_ERROR * speed, 0.03 * np.sqrt(factors.Q.min()))
    choices = [n for n in _PIECES if n * factors.n_gates <= _LARGEST_TWIN] or _PIECES[:1]
    for count in [pieces] if pieces else choices:
        factors = replace(factors, pieces=count)
        error = smooth - factors.step(x, twin=True)
        if (error.std(axis=0) <= allowed).all():
            break
    # The pieces are tangents, so each lies below its gate.
    V = factors.V.copy()
    V[:, factors.n_gates :] += np.linalg.lstsq(factors.sources(x), error, rcond=1e-3)[0].T
    return replace(factors, V=V)


def finest_pieces(factors: Factors) -> int:
    return max(factors.pieces, min(MAX_PIECES, _LARGEST_TWIN // factors.n_gates))


def with_starts(factors: Factors, states: States) -> Factors:
    """Filtered states, but not those that the filter's error has put outside the basin."""
    d, kept, reach = factors.n_states, [], 2 * np.abs(states).max()
    rows = thinned(np.arange(len(states)), 4 * STARTS)
    for row in rows[np.argsort((np.arange(len(rows)) + 2) % 4, kind="stable")]:
        inputs = Recording([states], factors.n_inputs).driving(_TRIAL_STEPS, row)
        if np.abs(factors.run(states[row, :d], inputs, d, None)[0]).max() < reach:
            kept.append(states[row, :d])
        if len(kept) == STARTS:
            break
    return replace(factors, starts=np.array(kept) if kept else thinned(states[:, :d], STARTS))


def with_typical_start(factors: Factors) -> Factors:
    """Move the mean of the first state onto the attractor, and widen its covariance to match."""
    shift = factors.starts - factors.init_mean
    nearest = shift[np.argmin(np.sum(shift**2, axis=1))]
    cov = factors.init_cov + np.outer(nearest, nearest)
    return replace(factors, init_mean=factors.init_mean + nearest, init_cov=cov)
