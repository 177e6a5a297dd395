"""The rounded gate g, and the ReLUs that stand in for it in a twin.

g is the mean of a ReLU whose threshold is uniform on [−1, 1]: 0 below −1, (a + 1)² / 4 inside, and
a above 1.
"""

import numpy as np
from jaxtyping import Float

from palrnn.model.dynamics import ByGate
from palrnn.support.arrays import Array


def gate_slopes(arguments: ByGate, pieces: int | None = None) -> ByGate:
    """g': the share of a gate's thresholds below its argument. With `pieces`, the twin's."""
    share = (arguments + 1) / 2
    return np.clip(np.ceil(pieces * share - 0.5) / pieces if pieces else share, 0, 1)


def thresholds(pieces: int) -> Float[Array, " piece"]:
    """Those of the ReLUs that stand in for a gate in the twin."""
    return (2 * np.arange(pieces) + 1) / pieces - 1


def gate_values(arguments: ByGate, pieces: int | None = None) -> ByGate:
    """g. The thresholds below the argument have the mean g' − 1, for the twin too."""
    slopes = gate_slopes(arguments, pieces)
    return slopes * (arguments + 1 - slopes)
