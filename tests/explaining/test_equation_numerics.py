"""The filter, the subset search and the integrator, each against an exact answer."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag, expm
from scipy.stats import multivariate_normal

from palrnn.fitting.equations.field import Field
from palrnn.fitting.equations.subsets import Regression
from palrnn.fitting.equations.terms import polynomials, symbols
from palrnn.kernels import regression_filter as kernels

ROWS, OWN, OTHERS, CHANNELS, TERMS = 7, 3, 2, 2, 2
STATES = OWN + OTHERS


def random_system(rng):
    values = rng.normal(size=(ROWS, CHANNELS))
    values[rng.random(values.shape) < 0.2] = np.nan
    root = rng.normal(size=(STATES, STATES))
    return kernels.Linear(
        jacobians=rng.normal(0, 0.6, (ROWS, OWN, OWN)),
        pushes=rng.normal(size=(ROWS, OWN)),
        transition=rng.normal(0, 0.5, (OTHERS, OTHERS)),
        Q=rng.uniform(0.1, 1, STATES),
        values=values,
        slopes=rng.uniform(0.5, 2, (ROWS, CHANNELS)),
        taps=rng.normal(size=(CHANNELS, OTHERS)),
        R=rng.uniform(0.1, 1, CHANNELS),
        is_first=np.isin(np.arange(ROWS), [0, 4]),
        first_means=rng.normal(size=(2, STATES)),
        first_cov=root @ root.T,
    )


def dense(system):
    """The log evidence and the smoothed states, from the joint Gaussian of all rows."""
    steps, drives, noises = np.eye(ROWS * STATES), [], []
    for t in range(ROWS):
        if system.is_first[t]:
            drives.append(system.first_means[system.is_first[:t].sum()])
            noises.append(system.first_cov)
            continue
        own, before = (slice(n * STATES, (n + 1) * STATES) for n in (t, t - 1))
        steps[own, before] = -block_diag(system.jacobians[t - 1], system.transition)
        drives.append(np.pad(system.pushes[t - 1], (0, OTHERS)))
        noises.append(np.diag(system.Q))
    inverse, seen = np.linalg.inv(steps), np.isfinite(system.values.ravel())
    mean, cov = inverse @ np.concatenate(drives), inverse @ block_diag(*noises) @ inverse.T
    reading = block_diag(
        *(np.c_[np.eye(CHANNELS, OWN) * s[:, None], system.taps] for s in system.slopes)
    )[seen]
    spread = reading @ cov @ reading.T + np.diag(np.tile(system.R, ROWS)[seen])
    errors = system.values.ravel()[seen] - reading @ mean
    states = mean + cov @ reading.T @ np.linalg.solve(spread, errors)
    return multivariate_normal(cov=spread).logpdf(errors), states.reshape(ROWS, STATES)


@given(st.integers(0, 1000))
def test_the_filter_and_its_regression_are_those_of_the_dense_gaussian(seed):
    rng = np.random.default_rng(seed)
    system, record = random_system(rng), kernels.empty_record(ROWS, CHANNELS, STATES)
    evidence, states = kernels.run_filter(system, record), np.empty((ROWS, STATES))
    kernels.run_smoother(system, record, states)
    assert evidence == pytest.approx(dense(system)[0])
    np.testing.assert_allclose(states, dense(system)[1], atol=1e-8)

    responses, terms = rng.normal(size=(ROWS, OWN, 2)), rng.normal(size=(ROWS, TERMS))
    shifts, C, delays = (
        rng.normal(size=(ROWS, CHANNELS)),
        rng.normal(size=(2, TERMS)),
        rng.normal(size=CHANNELS),
    )
    effects, rows = (
        np.zeros((STATES, C.size + CHANNELS)),
        np.empty((ROWS, CHANNELS, C.size + CHANNELS)),
    )
    for start, stop in (0, 3), (3, ROWS):
        kernels.run_effects(
            system, record, responses, terms, shifts, start, effects, rows[start:stop]
        )
    errors = record.errors * np.sqrt(record.precisions)
    gain = np.sum(errors**2 - (errors - rows @ np.r_[C.ravel(), delays]) ** 2) / 2
    pushes, values = (
        system.pushes + np.matvec(responses, terms @ C.T),
        system.values - shifts * delays,
    )
    assert evidence + gain == pytest.approx(dense(system._replace(pushes=pushes, values=values))[0])


def test_the_search_finds_the_subset_that_trying_all_would():
    hits, required, allowed = [], np.arange(8) == 0, np.arange(8) != 7
    every = [m for m in map(np.array, product([False, True], repeat=8)) if m[0] and not m[7]]
    for seed in range(20):
        rng = np.random.default_rng(seed)
        design = rng.normal(size=(12, 8)) + 2 * rng.normal(size=(12, 1))
        target = design @ (rng.normal(0, 3, 8) * (rng.random(8) < 0.4)) + rng.normal(size=12)

        def score(mask, design=design, target=target):
            return np.linalg.lstsq(design[:, mask], target)[1][0] / 2 + 3 * mask.sum()

        found = Regression(design, target).best(np.full(8, 3.0), required, allowed, [allowed])
        assert found[0] and not found[7]
        hits.append(score(found) < min(map(score, every)) + 1e-9)
    assert sum(hits) >= 19


def test_a_linear_flow_steps_as_its_matrix_exponential():
    rng, variables = np.random.default_rng(0), symbols("xyz")
    matrix, x, none = rng.normal(size=(3, 3)), rng.normal(size=(3, 50)), np.empty((0, 50))
    field = Field(variables, tuple(polynomials(variables, 1)), np.c_[np.zeros(3), matrix], 0.8)
    following, jacobians, _ = field.fine_enough(x, none).linearised(x, none, np.ones(3))
    np.testing.assert_allclose(following, expm(0.8 * matrix) @ x, atol=1e-3)
    np.testing.assert_allclose(jacobians, [expm(0.8 * matrix)] * 50, atol=1e-3)
