"""Random streams derived from a run's identity, so that job order and batching do not matter."""

import hashlib

import numpy as np


def derive_seed(*identity: int | float | str) -> int:
    """A 63-bit seed that depends on nothing but its arguments."""
    digest = hashlib.sha256("\0".join(map(str, identity)).encode()).digest()
    return int.from_bytes(digest[:8], "little") >> 1


def generator(*identity: int | float | str) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*identity))
