"""The public functions, with their default effort, on the models with known answers."""

from dataclasses import replace

import numpy as np
import pytest
from tiny_cases import tiny_case

import palrnn


@pytest.mark.parametrize("case", [0, 1])
def test_evidence_in_the_datas_units(case):
    model, window, _, expected = tiny_case(case)
    scaled = replace(model, data_scale=10 * model.data_scale)
    found = palrnn.evidence(scaled, 10 * window, window=len(window))
    exact = expected["log_evidence_per_step"] - model.n_channels * np.log(10)
    assert abs(found.log_evidence_per_step - exact) < 4 * found.standard_error < 0.005


def test_whole_matrices_have_the_known_traces():
    model, window, tau, expected = tiny_case(1)
    found = palrnn.curvature_matrices(model, window, window=len(window), tau=tau, paths=2000)
    assert np.trace(found["itf_residual"]) == pytest.approx(expected["trace_itf"]["residual"])
    assert np.trace(found["observed"]) == pytest.approx(expected["trace_observed"], rel=0.03)
