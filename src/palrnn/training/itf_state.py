"""What the ITF trainer and its back ends exchange.

A back end is a module with `advance(state, data, starts, taus, schedule, problem)`. It takes K
models through U updates and returns their new `TrainState` and their losses (K, U), leaving its
arguments untouched. `data` is (T, N) float32 with NaN for missing values, `starts` (K, U, batch)
holds the first row of each window, `taus` is (K,), and `schedule` is from `radam_schedule`.
"""

from dataclasses import dataclass

import numpy as np

from palrnn.kernels.itf import BETA1, BETA2
from palrnn.settings.itf import ITFSettings
from palrnn.support.arrays import Array


@dataclass(frozen=True)
class Problem:
    latent: int
    gated: int
    channels: int
    batch: int
    steps: int
    """Predicted steps: a window has one row more."""
    clip: float


@dataclass(frozen=True)
class TrainState:
    """Each array is (K, weights) float32, with the weights in the order A, W, h, B, row by row."""

    weights: Array
    first_moment: Array
    second_moment: Array


def initial_weights(latent: int, channels: int, rng: np.random.Generator) -> Array:
    factor = rng.standard_normal((latent, latent))
    positive = factor.T @ factor / latent + np.eye(latent)
    A = np.diag(positive) / np.linalg.eigvalsh(positive)[-1]
    W = rng.normal(0, 0.01, latent * latent)
    B = rng.uniform(-1, 1, channels * latent) / np.sqrt(channels)
    return np.concatenate([A, W, np.zeros(latent), B]).astype(np.float32)


def radam_schedule(settings: ITFSettings, first: int, stop: int) -> Array:
    """All of RAdam that depends only on the update's number, as rows (size, adaptive).

    The step is size · m / (√v + ε) where adaptive is 1, and size · m in the warm-up.
    """
    number = np.arange(first, stop) + 1.0
    elapsed = (number - 1) / max(settings.updates - 1, 1)
    rate = settings.first_rate * (settings.last_rate / settings.first_rate) ** elapsed
    correction = 1 - BETA2**number
    longest = 2 / (1 - BETA2) - 1
    length = longest - 2 * number * BETA2**number / correction
    adaptive = length > 5
    ratio = (length - 4) * (length - 2) * longest / ((longest - 4) * (longest - 2) * length)
    rectified = np.sqrt(np.where(adaptive, ratio * correction, 1.0))
    return np.stack([rate * rectified / (1 - BETA1**number), adaptive], axis=1).astype(np.float32)
