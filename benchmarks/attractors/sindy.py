"""Sparse polynomial regression with pysindy: on smoothed derivatives, or in weak form."""

import warnings
from collections.abc import Iterator
from functools import partial
from itertools import product
from math import comb
from typing import Any

import numba
import numpy as np
import pysindy
from jaxtyping import Float, Int
from scipy.signal import savgol_filter

from benchmarks.attractors import integration
from benchmarks.attractors.scoring import delay_coordinates, delay_lag
from benchmarks.attractors.tuning import Candidate, Origins, Recording, Runs, Starts
from palrnn.support.arrays import Array, ByWeight, Values

DEGREES = (2, 3, 5)
THRESHOLDS = (0.0, 0.01, 0.03, 0.1, 0.3)
WINDOWS = (5, 11, 25)
HALF_WIDTHS = (6, 15, 40)
_MOST_TERMS = 150
_TOLERANCE, _MOST_STEPS = 1e-5, 50

Regression = tuple[str, Float[Array, "equation term"], Float[Array, "equation axis"]]


def candidates(recording: Recording, weak: bool) -> Iterator[Candidate]:
    """One channel is fitted in delay coordinates. Time is counted in rows."""
    values, channels = recording.values, recording.values.shape[1]
    is_embedded = channels == 1 and not recording.is_map
    lag = delay_lag(values[:, 0]) if is_embedded else 0
    # Centring would fill in a sparse model, so the channels are only scaled.
    scale = values.std(axis=0)
    states = delay_coordinates(values / scale, lag)
    train, size = states[: recording.split - 2 * lag], states.shape[1]
    smooth = states if recording.is_map else savgol_filter(states, 11, 3, axis=0)
    starts = smooth[recording.origins - 2 * lag]
    degrees = [degree for degree in DEGREES if comb(size + degree, size) <= _MOST_TERMS]
    library = pysindy.PolynomialLibrary(degree=max(degrees)).fit(train)

    def run(weights: ByWeight, origins: Origins, rows: int, tangent: bool) -> Runs:
        dt = 0.0 if recording.is_map else 1.0
        orbits, growth = _run_all(_polynomial, weights, starts[origins].copy(), dt, rows, tangent)
        return orbits[..., -channels:] * scale, growth

    regressions = _next_states if recording.is_map else weak_forms if weak else _derivatives
    for label, features, targets in regressions(library, np.ascontiguousarray(train)):
        # The same least-squares problems in as few rows as there are columns.
        triangle = np.asarray(np.linalg.qr(np.hstack([features, targets]), mode="r"))
        for degree, threshold in product(degrees, THRESHOLDS):
            terms = comb(size + degree, size)
            coefficients = sparse_fit(triangle[:, :terms], triangle[:, -size:], threshold)
            weights = _pack(library.powers_[:terms], coefficients)
            settings = f"{label}degree {degree}, threshold {threshold:g}"
            yield Candidate(settings, partial(run, weights))


def _next_states(library: pysindy.PolynomialLibrary, train: Values) -> Iterator[Regression]:
    yield "", np.asarray(library.transform(train[:-1])), train[1:]


def _derivatives(library: pysindy.PolynomialLibrary, train: Values) -> Iterator[Regression]:
    for window in WINDOWS:
        method = pysindy.SmoothedFiniteDifference(order=4, smoother_kws={"window_length": window})
        slopes = np.asarray(method(train, 1.0))
        yield f"window {window}, ", np.asarray(library.transform(method.smoothed_x_)), slopes


def weak_forms(library: pysindy.PolynomialLibrary, train: Values) -> Iterator[Regression]:
    """On an even grid, one test function's weights serve at every position.

    So they are applied as a sliding sum, which is far quicker than pysindy's loop over positions.
    """
    features = np.asarray(library.transform(train))
    for half_width in HALF_WIDTHS:
        np.random.seed(0)  # noqa: NPY002 (pysindy places its test functions with this)
        grid = np.arange(4.0 * half_width)
        weak = pysindy.WeakPDELibrary(library, spatiotemporal_grid=grid, K=1, H_xt=half_width)
        integral, slope = np.asarray(weak.fullweights0[0]), -np.asarray(weak.fulltweights[0])
        left, right = (
            np.lib.stride_tricks.sliding_window_view(part, len(weights), axis=0)[:: half_width // 3]
            @ weights
            for part, weights in ((features, integral), (train, slope))
        )
        yield f"half-width {half_width}, ", left, right


def sparse_fit(
    features: Float[Array, "equation term"],
    targets: Float[Array, "equation axis"],
    threshold: float,
) -> Float[Array, "axis term"]:
    """With unit columns and targets, the threshold is a term's size relative to its equation."""
    sizes = np.linalg.norm(targets, axis=0)
    optimizer = pysindy.STLSQ(threshold=threshold, alpha=1e-6, normalize_columns=True)
    with warnings.catch_warnings(action="ignore"):  # Some thresholds remove every term.
        return optimizer.fit(features, targets / sizes).coef_ * sizes[:, None]


def _pack(powers: Int[Array, "term axis"], coefficients: Float[Array, "axis term"]) -> ByWeight:
    """Each term that is used: its powers, and then its coefficient in each equation."""
    return np.hstack([powers, coefficients.T])[coefficients.any(axis=0)].ravel()


@numba.njit(cache=True)
def _run_all(
    field: Any, weights: ByWeight, starts: Starts, dt: float, rows: int, tangent: bool
) -> Runs:
    count, size = starts.shape
    orbits, growth = np.empty((count, rows, size)), np.zeros((count, rows))
    for k in range(count):
        orbit, logs = integration.run(
            field,
            weights,
            starts[k],
            np.ones(size),
            dt,
            rows,
            int(tangent),
            _TOLERANCE,
            _MOST_STEPS,
        )
        orbits[k] = orbit
        if tangent:
            growth[k] = logs[:, 0]
    return orbits, growth


@numba.cfunc(integration.FIELD, cache=True)
def _polynomial(x: Float[Array, " axis"], weights: ByWeight, out: Float[Array, " axis"]) -> None:
    for i in range(x.size):
        out[i] = 0.0
    for first in range(0, weights.size, 2 * x.size):
        term = 1.0
        for i in range(x.size):
            for _ in range(int(weights[first + i])):
                term *= x[i]
        for i in range(x.size):
            out[i] += weights[first + x.size + i] * term
