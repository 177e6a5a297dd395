"""Array types for signatures, which name each axis: `Float[Array, "time channel"]`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from palrnn.support.errors import InputError

if TYPE_CHECKING:
    Array: TypeAlias = np.ndarray[Any, Any]
else:
    Array = np.ndarray

Values: TypeAlias = Float[Array, "time channel"]
"""One stretch of a recording or of a model's output, with NaN for a missing value."""
Trials: TypeAlias = Sequence[Values]
"""Separate stretches, each of its own length."""
WindowStack: TypeAlias = Float[Array, "window time channel"]
WindowStates: TypeAlias = Float[Array, "window time latent"]
GatePath: TypeAlias = Bool[Array, "transition gate"]
GatePaths: TypeAlias = Bool[Array, "window transition gate"]
"""Which gates are open on each of a window's transitions, one fewer than its time steps."""
JobPaths: TypeAlias = Bool[Array, "job transition gate"]
"""The same for filtering jobs, each of which is one model on one window."""

ByChannel: TypeAlias = Float[Array, " channel"]
ByJob: TypeAlias = Float[Array, " job"]
ByLatent: TypeAlias = Float[Array, " latent"]
ByTime: TypeAlias = Float[Array, " time"]
ByWeight: TypeAlias = Float[Array, " weight"]
TimeMask: TypeAlias = Bool[Array, " time"]
RowNumbers: TypeAlias = Int[Array, " time"]

AnyArray: TypeAlias = Shaped[Array, "..."]
"""For plumbing that takes any shape, and for input whose shape is not checked yet."""


def finite_copy(name: str, value: Any) -> AnyArray:
    if np.asarray(value).dtype.kind not in "fiu":
        raise InputError(f"{name} must hold real numbers")
    array = np.array(value, dtype=np.float64, order="C")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity")
    return array
