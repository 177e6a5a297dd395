"""The states of a trial given all of its values, in bounded memory.

The filter's pass keeps only the belief at each piece's start. A second pass goes through the pieces
from the last, and smooths each with what the later ones said.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import ndtr

from palrnn.data.recording import Recording
from palrnn.inference.beliefs import Belief, Later
from palrnn.inference.bridge import Bridge
from palrnn.inference.filter import Filter, Piece
from palrnn.kernels.smoother import run_backward, run_forward
from palrnn.model.dynamics import ByGate, StateSpace
from palrnn.support.arrays import Array, Values
from palrnn.support.progress import Advance

# Passes end once no gate's argument moves by more than this many standard deviations.
_MOST_PASSES, _SETTLED = 10, 0.5


class Stretch(NamedTuple):
    """Smoothed rows from `start` on. `covariances` are those of the observed states.

    `squares` holds the squared errors of prediction over their variances: NaN for a missing value,
    and infinity for one that was left out. `followed` counts the rows that needed a shock.
    """

    start: int
    states: Float[Array, "time state"]
    covariances: Float[Array, "time observed observed"]
    gates: ByGate
    squares: Values
    followed: int = 0


def smoothed(trial: Filter, advance: Advance) -> Iterator[Stretch]:
    """From the end of the trial to its start. `advance` is told of each row twice."""
    later, pieces = None, []
    for piece, _ in trial.pieces():
        pieces.append(piece)
        advance(piece.rows.stop - piece.rows.start)
    for piece in reversed(pieces):
        if piece.bridge:
            yield from _bridged(trial, piece.rows.start, piece.bridge, later)
            later = None
        else:
            stretch, later = _iterated(trial, piece, later)
            yield stretch
        advance(piece.rows.stop - piece.rows.start)


def smoothed_states(
    model: StateSpace, recording: Recording
) -> tuple[Float[Array, "time state"], Float[Array, "time observed observed"]]:
    """With their covariances, for all trials end to end. Any disturbance's states come last."""
    parts: list[Stretch] = []
    for values, inputs in zip(recording.values, recording.inputs, strict=True):
        trial = Filter(model.dynamics, model.sensor, values, inputs)
        parts += reversed(list(smoothed(trial, lambda _: None)))
    states, covariances = zip(*((part.states, part.covariances) for part in parts), strict=True)
    return np.concatenate(states), np.concatenate(covariances)


def about_its_states(trial: Filter, advance: Advance) -> Filter:
    """With its sensor expanded about the smoothed states: a step of Fisher's scoring."""
    states = np.empty((len(trial.values), trial.sensor.n_observed))
    for part in smoothed(trial, advance):
        states[part.start : part.start + len(part.states)] = part.states @ trial.reading.T
    return replace(trial, about=states)


def _iterated(trial: Filter, piece: Piece, later: Later | None) -> tuple[Stretch, Later]:
    """Each pass linearises at the states of the pass before, until they stay where they are."""
    (rows, tape), system = trial.taped(piece.rows, piece.start), trial.system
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
    left_out, k = (tape.precisions == 0) & ~np.isnan(tape.errors), trial.sensor.n_observed
    stretch = Stretch(
        piece.rows.start,
        tape.means[:-1],
        tape.covariances[:-1, :k, :k],
        _openness(mean, variance, system.gate_variance)[:, : trial.dynamics.n_gates],
        np.where(left_out, np.inf, tape.errors**2 * tape.precisions)[:, :k],
        int(np.count_nonzero(tape.shocks)),
    )
    return stretch, Later(piece.start, score, curvature)


def _bridged(trial: Filter, start: int, bridge: Bridge, later: Later | None) -> Iterator[Stretch]:
    weights, walk, k = bridge.weights(later), bridge.walk(), trial.sensor.n_observed
    unbiased, length = weights / (1 - weights @ weights), trial.piece_length
    for first in range(0, len(bridge.inputs), length):
        moments = []
        for x, openness in islice(walk, min(length, len(bridge.inputs) - first)):
            away = x[:, :k] - (mean := weights @ x)[:k]
            moments.append((mean, (away.T * unbiased) @ away, weights @ openness))
        states, covariances, gates = map(np.array, zip(*moments, strict=True))
        yield Stretch(start + first, states, covariances, gates, np.empty((0, k)))


def _openness(mean: ByGate, variance: ByGate, gate_variance: float) -> ByGate:
    """The probability that a Gaussian argument lies above its gate's threshold."""
    if gate_variance:
        return ndtr(mean / np.sqrt(variance + gate_variance))
    # A rounded gate's slope is half of ReLU(a + 1) − ReLU(a − 1).
    sd = np.sqrt(variance + 1e-24)
    ends = np.array([mean + 1, mean - 1]) / sd
    upper, lower = sd * (ends * ndtr(ends) + np.exp(-(ends**2) / 2) / np.sqrt(2 * np.pi))
    return np.clip((upper - lower) / 2, 0, 1)
