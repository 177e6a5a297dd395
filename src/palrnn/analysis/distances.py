"""D_stsp: KL(reference ‖ generated) between the places that two series visit, in nats.

It uses the steps at which every channel is observed. The grid's 30 bins and its pseudo-count are
the public settings of the group behind the paper. Two finite samples of one system do not score 0,
and benchmarks/floors.py prints what they do score, beside Gaussian noise.
"""

from typing import Literal

import numpy as np
from jaxtyping import Float, Int

from palrnn.support.arrays import Array, Values
from palrnn.support.errors import InputError
from palrnn.support.seeds import generator

Estimator = Literal["auto", "grid", "mixture"]

PSEUDO_COUNT = 1e-5
MIN_ROWS = 10
GRID_MIN_ROWS = {1: 100, 2: 2_000, 3: 10_000}
MIXTURE_CENTRES = 5_000
MIXTURE_SAMPLES = 1_000
MIN_BANDWIDTH = 0.1
Points = Float[Array, "_point channel"]
Cells = Int[Array, " time"]
"""The cell of a grid in which each step of a series lies."""


def state_space_divergence(
    reference: Values, generated: Values, *, estimator: Estimator = "auto", bins: int = 30
) -> float:
    """Both are (steps, N). NaN means missing in `reference`, and diverged in `generated`.

    Values that both series lack at the same place are missing in both.
    """
    if reference.ndim != 2 or generated.shape[1:] != reference.shape[1:] or not len(generated):
        raise InputError(f"cannot compare shapes {reference.shape} and {generated.shape}")
    if np.array_equal(np.isnan(reference), np.isnan(generated)):
        generated = complete_rows(generated)
    return reference_density(reference, len(generated), estimator, bins).divergence(generated)


def complete_rows(values: Values) -> Points:
    return values[np.isfinite(values).all(axis=1)]


def reference_density(
    reference: Values, generated_rows: int, estimator: Estimator, bins: int
) -> "Grid | Mixture":
    """The reference, prepared once for many comparisons."""
    reference = complete_rows(reference)
    rows, channels = min(len(reference), generated_rows), reference.shape[1]
    if rows < MIN_ROWS:
        raise InputError(
            f"D_stsp needs {MIN_ROWS} steps with every channel observed on each side, not {rows}"
        )
    if estimator == "grid" or (estimator == "auto" and rows >= GRID_MIN_ROWS.get(channels, np.inf)):
        return Grid(reference, bins)
    return Mixture(reference)


class Grid:
    """A histogram over the reference's range, with one more cell for all that lies outside.

    With a `rim`, outliers do not stretch the grid: it spans all but that share at either end of
    each axis, and a rim of cells takes what lies beyond.
    """

    name = "grid"

    def __init__(self, reference: Points, bins: int, rim: float = 0.0) -> None:
        self._bins, self._rim, axes = bins, rim, reference.shape[1]
        self._size = (bins + 2) ** axes if rim else bins**axes + 1
        if self._size > 30_000_000:
            raise InputError(f"a grid of {bins}^{axes} cells is too large: use mixture")
        self._low, self._high = np.quantile(reference, [rim, 1 - rim], axis=0)
        self.reference = self.cells(reference)
        self._shares = self.shares(self.reference)

    def cells(self, values: Values) -> Cells:
        span, axes = self._high - self._low, np.arange(len(self._low))
        if self._rim:
            places = (values.T - self._low[:, None]) * (self._bins / np.maximum(span, 1e-9))[
                :, None
            ]
            places = np.floor(np.clip(places, -1, self._bins, out=places), out=places) + 1
            return ((self._bins + 2.0) ** axes @ places).astype(np.intp)
        inside = ((values >= self._low) & (values <= self._high)).all(axis=1)
        width, cells = (
            np.where(span > 0, span, 1.0) / self._bins,
            np.full(len(values), self._size - 1),
        )
        index = ((values[inside] - self._low) / width).astype(np.intp)
        cells[inside] = np.ravel_multi_index(tuple(index.T), (self._bins,) * len(axes), mode="clip")
        return cells

    def shares(self, cells: Cells) -> Float[Array, " cell"]:
        counts = np.bincount(cells, minlength=self._size) + PSEUDO_COUNT
        return counts / counts.sum()

    def between(self, other: Cells, reference: Cells | None = None) -> float:
        """The divergence of two series' cells. The reference is the grid's own by default."""
        shares = self._shares if reference is None else self.shares(reference)
        return float(shares @ np.log(shares / self.shares(other)))

    def divergence(self, generated: Values) -> float:
        return self.between(self.cells(generated))

    def farthest(self) -> float:
        """The divergence of a series as long as the reference that visits none of its cells."""
        return float(self._shares @ np.log(self._shares * len(self.reference) / PSEUDO_COUNT))


class Mixture:
    """Gaussians around points of each series, compared on fixed samples of the reference's.

    The bandwidth is the distance at which the reference comes back to itself, per axis: any
    wider and the attractor blurs into a cloud of the same covariance.
    """

    name = "mixture"

    def __init__(self, reference: Points, bandwidth: float | None = None) -> None:
        self._mean, spread = reference.mean(axis=0), reference.std(axis=0)
        self._scale = np.where(spread > 0, spread, 1.0)
        centres = self._centres(reference)
        first, second = np.array_split(centres, 2)
        nearest = _square_distances(_thin(first, MIXTURE_SAMPLES), second).min(axis=1)
        usual = max(np.sqrt(np.median(nearest) / centres.shape[1]), MIN_BANDWIDTH)
        self.bandwidth = bandwidth or usual
        rng = generator("mixture")
        self._samples = centres[np.arange(MIXTURE_SAMPLES) * len(centres) // MIXTURE_SAMPLES]
        self._samples += self.bandwidth * rng.standard_normal(self._samples.shape)
        self._log_reference = self._log_density(centres)
        # Like the grid's pseudo-count, this keeps a missed region from costing without bound.
        self._ceiling = max(16.0, 2.0 * centres.shape[1])

    def _centres(self, values: Values) -> Points:
        return (_thin(values, MIXTURE_CENTRES) - self._mean) / self._scale

    def _log_density(self, centres: Points) -> Float[Array, " sample"]:
        finite = complete_rows(centres)
        if not len(finite):
            return np.full(len(self._samples), -np.inf)
        exponent = _square_distances(self._samples, finite)
        exponent /= -2 * self.bandwidth**2
        peak = exponent.max(axis=1)
        exponent -= peak[:, None]
        # Faster than SciPy's logsumexp: float32, and no terms that underflow.
        terms = np.exp(np.maximum(exponent, -50, out=exponent), dtype=np.float32)
        return peak + np.log(terms.sum(axis=1, dtype=np.float64) / len(centres))

    def divergence(self, generated: Values) -> float:
        log_ratio = self._log_reference - self._log_density(self._centres(generated))
        return max(0.0, float(np.minimum(log_ratio, self._ceiling).mean()))


def _thin(values: Values, most: int) -> Points:
    count = min(most, len(values))
    return values[np.arange(count) * len(values) // count]


def _square_distances(left: Points, right: Points) -> Float[Array, "left right"]:
    squares = left @ (-2 * right.T)
    squares += (left**2).sum(axis=1)[:, None]
    squares += (right**2).sum(axis=1)
    return np.maximum(squares, 0, out=squares)
