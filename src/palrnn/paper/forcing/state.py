"""What the teacher-forcing trainer, its optimisers and its back ends exchange.

A back end is a module. Its `gradients(data, taus, problem)` returns a `Gradients` function, which
serves any optimiser. One that fuses RAdam into its loop has `radam(state, data, starts, taus,
schedule, problem)`, which returns the new state and the losses, and leaves its arguments untouched.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from palrnn.support.arrays import Array

Stacked = Float[Array, "model weight"]
"""Each model's A, W, h and B in that order, row by row, in float32."""
State = dict[str, Float[Array, "model ..."]]
"""`weights`, and whatever the optimiser remembers."""
Starts = Int[Array, "model update window"]
"""The first row of each window in the data."""
Taus = Int[Array, " model"]
Losses = Float[Array, "model update"]
Schedule = Float[Array, "update 2"]
UpdateStarts = Int[Array, "model window"]
Evaluated = tuple[Float[Array, " model"], Stacked]
Gradients = Callable[[Stacked, UpdateStarts], Evaluated]
"""From the weights and the starts of one update to the losses and their gradients."""


@dataclass(frozen=True)
class Problem:
    latent: int
    gated: int
    channels: int
    batch: int
    steps: int
    """Predicted steps: a window has one row more."""
    clip: float
    share: float = 1.0
    inputs: int = 0
    """Each has one of the `latent` units, ahead of the observed ones."""


def initial_weights(
    latent: int, channels: int, rng: np.random.Generator
) -> Float[Array, " weight"]:
    factor = rng.standard_normal((latent, latent))
    positive = factor.T @ factor / latent + np.eye(latent)
    A = np.diag(positive) / np.linalg.eigvalsh(positive)[-1]
    W = rng.normal(0, 0.01, latent * latent)
    B = rng.uniform(-1, 1, channels * latent) / np.sqrt(channels)
    return np.concatenate([A, W, np.zeros(latent), B]).astype(np.float32)
