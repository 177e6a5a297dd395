"""Short names for values, by their content."""

import hashlib
import json

import numpy as np


def value_hash(*values: object) -> str:
    """Hash arrays by content, and anything else as JSON. Stored files are named by this."""
    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray):
            digest.update(f"{value.dtype}{value.shape}".encode())
            digest.update(value.tobytes())
        else:
            digest.update(json.dumps(value, sort_keys=True).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:16]
