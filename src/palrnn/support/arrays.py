"""Array types for signatures, which name each axis: `Float[Array, "time channel"]`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from jaxtyping import Bool, Float

if TYPE_CHECKING:
    Array: TypeAlias = np.ndarray[Any, Any]
else:
    Array = np.ndarray

Values: TypeAlias = Float[Array, "time channel"]
"""One stretch of a recording or of a model's output, with NaN for a missing value."""
Trials: TypeAlias = Sequence[Values]
"""Separate stretches, each of its own length."""
WindowStack: TypeAlias = Float[Array, "window time channel"]
GatePaths: TypeAlias = Bool[Array, "window transition gate"]
"""Which gates are open on each of a window's transitions, one fewer than its time steps."""
