"""Weak-form pysindy at its best: of all its settings, the one that is nearest to the true law."""

from itertools import product
from math import comb
from typing import Any

import numpy as np
import pysindy

from benchmarks.attractors.sindy import sparse_fit, weak_forms
from benchmarks.explanations.laws import MOST_DEGREE, Law, compared, monomial
from palrnn.support.arrays import Values

THRESHOLDS = np.geomspace(0.002, 0.7, 16)


def scored(values: Values, dt: float, true: Law) -> dict[str, Any]:
    # Centring would fill in a sparse model, so the channels are only scaled.
    scale, size, rows = values.std(axis=0), values.shape[1], []
    library = pysindy.PolynomialLibrary(degree=MOST_DEGREE).fit(values)
    names = [monomial(powers) for powers in library.powers_]
    units = np.outer(scale / dt, 1 / np.prod(scale**library.powers_, axis=1))
    for _, features, targets in weak_forms(library, values / scale):
        triangle = np.asarray(np.linalg.qr(np.hstack([features, targets]), mode="r"))
        for degree, threshold in product((2, MOST_DEGREE), THRESHOLDS):
            terms = comb(size + degree, size)
            found = (
                sparse_fit(triangle[:, :terms], triangle[:, -size:], threshold) * units[:, :terms]
            )
            law = [{names[n]: own[n] for n in np.flatnonzero(own)} for own in found]
            rows.append(compared(law, true))
    return min(rows, key=lambda row: (row["missed"] + row["extra"], row["median_error"]))
