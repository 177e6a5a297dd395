"""The parts of an ensemble's intervals, without any fit."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palrnn.analysis.intervals import Survey, bounds, kaplan_yorke, standard_errors
from palrnn.fitting.ensembles import successes
from palrnn.fitting.resampling import FOLDS, resampled
from palrnn.model.metadata import EnsembleBasis

QUICK = settings(max_examples=50, derandomize=True, deadline=None)
BASIS = EnsembleBasis(rows=20_000, is_flow=True, tracked=0.01)


def survey(centre=(0.01, 0.0, -0.15), spread=1e-4, drift=0.0, hidden=False, seed=0):
    spectra = -np.sort(-np.random.default_rng(seed).normal(centre, spread, (10, len(centre))))
    return Survey(spectra, ("chaotic",) * 10, drift, hidden)


def width(*arguments):
    low, high = bounds(*arguments)
    return high[0] - low[0]


@pytest.mark.parametrize(
    ("spectrum", "dimension"),
    [([-1, -2], 0), ([0, -1], 1), ([1, 0, -4], 2.25), ([1, -np.inf], 1), ([1, 0], np.inf)],
)
def test_kaplan_yorke(spectrum, dimension):
    assert kaplan_yorke(spectrum) == dimension


@QUICK
@given(st.integers(0, 999), st.floats(1e-6, 2e-3), st.floats(0, 1e-3), st.booleans())
def test_each_interval_holds_its_estimate_and_a_flow_keeps_its_zero(seed, spread, drift, hidden):
    own = survey((0.01, -0.002, -0.15), spread, drift, hidden, seed)
    low, high = bounds(own, BASIS)
    assert (low <= own.exponents).all() and (own.exponents <= high).all()
    assert low[0] > 0 and low[1] <= 0 <= high[1]


def test_every_sign_of_error_widens_the_interval():
    usual = width(survey(), BASIS)
    for own in (survey(spread=1e-3), survey((0.01, -0.002, -0.15)), survey(drift=1e-4)):
        assert width(own, BASIS) > 1.5 * usual


def test_the_standard_error_of_a_mean_is_the_textbook_one():
    """Each member is here the mean of two thirds of a sample."""
    sample = np.random.default_rng(0).normal(1, 0.5, (12_000, 1))
    errors = []
    for seed in range(60):
        own = np.random.default_rng(seed).permutation(sample)
        means = [np.concatenate(resampled([own], n, seed)).mean(axis=0) for n in range(6)]
        members = Survey(np.array(means), ("chaotic",) * 6, 0.0, False)
        errors.append(standard_errors(members, BASIS)[0])
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(0.5 / np.sqrt(12_000), rel=0.25)


def test_hidden_states_leave_a_negative_exponent_without_a_lower_end():
    assert np.isfinite(bounds(survey(), BASIS)).all()
    low, high = bounds(survey(hidden=True), BASIS)
    assert np.isfinite(low).tolist() == [True, True, False] and high[2] < 0


def test_refits_that_failed_or_stuck_are_left_out():
    scored = [("a", 1.0), (None, -np.inf), ("b", 0.99), ("stuck", 0.8), ("lost", -np.inf)]
    assert successes(scored) == ["a", "b"]


@QUICK
@given(st.lists(st.integers(100, 900), min_size=1, max_size=15), st.integers(0, 99))
def test_three_members_use_each_row_twice_and_never_join_distant_rows(lengths, seed):
    trials = [
        1000 * n + np.arange(length, dtype=float)[:, None] for n, length in enumerate(lengths)
    ]
    pieces = [piece for member in range(FOLDS) for piece in resampled(trials, member, seed)]
    rows, counts = np.unique(np.concatenate(pieces), return_counts=True)
    assert len(rows) == sum(lengths) and set(counts) == {FOLDS - 1}
    assert all((np.diff(piece[:, 0]) == 1).all() for piece in pieces)
