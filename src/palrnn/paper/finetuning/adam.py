"""Adam for NumPy arrays: importing PyTorch would take longer than a calibration."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float

from palrnn.support.arrays import Array

Vector = Float[Array, " parameter"]


@dataclass
class Adam:
    mean: Vector
    square: Vector
    count: int = 0
    beta1: float = 0.9
    beta2: float = 0.99

    @classmethod
    def like(cls, values: Vector) -> Self:
        return cls(np.zeros_like(values), np.zeros_like(values))

    def direction(self, gradient: Vector) -> Vector:
        """Take in a gradient, and return the step for a rate of 1."""
        self.count += 1
        self.mean = self.beta1 * self.mean + (1 - self.beta1) * gradient
        self.square = self.beta2 * self.square + (1 - self.beta2) * gradient**2
        scale = np.sqrt(self.square / (1 - self.beta2**self.count))
        return self.mean / (1 - self.beta1**self.count) / (scale + 1e-8)
