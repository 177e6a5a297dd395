"""Names for the array types in signatures."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Trials = Sequence[Array]
"""Separate recordings, each (steps, channels), with NaN for a missing value."""
