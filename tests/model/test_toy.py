import itertools

import numpy as np
import pytest
import torch
from scipy.stats import norm

from palrnn.paper.toy import run_toy, simulate_toy, toy_information
from palrnn.support.errors import InputError


@pytest.mark.parametrize("gate_noise", [0.03, 0.3, 1.0])
def test_closed_form_equals_the_hessian_of_the_enumerated_likelihood(gate_noise):
    series = simulate_toy(gate_noise, 0, 9, (0.9, 0.6), 0.15)
    x, paths = torch.tensor(series), torch.tensor(list(itertools.product((0, 1), repeat=9)))
    theta = torch.tensor([0.9, 0.6], dtype=torch.float64)

    def log_joint(a):
        prior = torch.special.log_ndtr((2 * paths - 1) * x[:-1] / gate_noise)
        return (prior - (x[1:] - a[paths] * x[:-1]) ** 2 / (2 * 0.15**2)).sum(dim=1)

    weights = log_joint(theta).softmax(0)
    hessian = torch.autograd.functional.hessian
    posterior, path, switch = toy_information(series, gate_noise, (0.9, 0.6), 0.15)
    assert posterior == pytest.approx((weights @ paths.double()).numpy())
    assert path == pytest.approx(-hessian(lambda a: weights @ log_joint(a), theta).numpy() / 9)
    observed = -hessian(lambda a: log_joint(a).logsumexp(0), theta).numpy() / 9
    assert path - switch == pytest.approx(observed)


def test_the_simulator_follows_the_gate_law():
    series = simulate_toy(0.3, 1, 20_000, (0.9, 0.2), 0.15)
    expected = (0.9 - 0.7 * norm.cdf(series[:-1] / 0.3)) * series[:-1]
    for feature in (series[:-1], np.abs(series[:-1])):
        terms = (series[1:] - expected) * feature
        assert abs(terms.mean()) < 4 * terms.std() / np.sqrt(terms.size)


def test_uninformative_gates_have_one_bit_of_entropy():
    assert run_toy(1e9, 0, 100, (0.5, 0.5), 0.15).gate_entropy == pytest.approx(1)


def test_sharp_gates_lose_no_information():
    result = run_toy(1e-9, 0, 500)
    assert result.mir == pytest.approx(0, abs=1e-12)
    assert result.trace_observed == pytest.approx(result.trace_path)


def test_an_explosive_toy_is_refused():
    with pytest.raises(InputError, match="between -1 and 1"):
        run_toy(0.1, 0, 100, (1.5, 0.5))
