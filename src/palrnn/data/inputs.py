"""Preparing known inputs, such as a stimulus or a control parameter."""

import logging
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from palrnn.data.recording import Inputs
from palrnn.support.arrays import Array, Trials, Values
from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)
ByInput = Float[Array, " input"]
_MOST_DEVIATIONS = 4
_CLEARLY_BETTER = 0.05
_FEWEST_ROWS = 50


def with_inputs(trials: Trials, inputs: Sequence[Inputs]) -> list[Values]:
    """`trials` may have lost rows at their starts, as in a delay embedding, and short ones all."""
    if not inputs or not inputs[0].shape[1]:
        return list(trials)
    lost = max(map(len, inputs)) - max(map(len, trials), default=0)
    kept = [own[lost:] for own in inputs if len(own) > lost]
    return [np.c_[trial, own] for trial, own in zip(trials, kept, strict=True)]


def input_scaling(inputs: Sequence[Inputs], names: Sequence[str]) -> tuple[ByInput, ByInput]:
    """Rare pulses get a scale above their standard deviation, which would make them huge."""
    joined = np.concatenate(inputs)
    for name, column in zip(names, joined.T, strict=True):
        if np.ptp(column) <= 4 * np.spacing(np.abs(column).max()):
            raise InputError(
                f"the input {name!r} is {column[0]:g} throughout the training part of the data, so "
                "its effect cannot be learned. Give recordings at several of its values."
            )
    mean = joined.mean(axis=0)
    size = np.abs(joined - mean).max(axis=0)
    return mean, size * np.maximum(np.std((joined - mean) / size, axis=0), 1 / _MOST_DEVIATIONS)


def led(inputs: Inputs, lead: int) -> Inputs:
    """With a lead of 1, each row gets the inputs of the next, and the last keeps its own."""
    return np.r_[inputs[lead:], inputs[len(inputs) - lead :]]


def input_lead(trials: Trials, inputs: Sequence[Inputs]) -> int:
    """1 if an input shows in its own row already, and 0 if it shows from the next row on.

    People write it down either way. Where a regression cannot tell, it matters little.
    """
    pairs = [(x, u) for x, u in zip(trials, inputs, strict=True) if len(x) > 2]
    if not pairs:
        return 0
    rows = np.concatenate([np.c_[x[2:], x[1:-1], x[:-2], u[1:-1], u[2:]] for x, u in pairs])
    rows, N = rows[np.isfinite(rows).all(axis=1)], trials[0].shape[1]
    if len(rows) < _FEWEST_ROWS + 3 * rows.shape[1]:
        return 0
    present, past = rows[:, :N], np.c_[rows[:, N : 3 * N], np.ones(len(rows))]
    misfits = []
    for own in np.split(rows[:, 3 * N :], 2, axis=1):
        known = np.c_[past, own]
        left = present - known @ np.linalg.lstsq(known, present)[0]
        misfits.append(np.log(left.var(axis=0) + 1e-12).sum())
    if misfits[0] - misfits[1] < _CLEARLY_BETTER + 20 / len(rows):
        return 0
    logger.info("The inputs show in their own row already, so the model lets them act at once")
    return 1
