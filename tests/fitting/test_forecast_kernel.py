"""The forecast fit's kernel against its definition, differentiated by autograd."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from palrnn.fitting.forecast import definition
from palrnn.kernels import forecast as kernel

sizes = st.integers(1, 9)


@given(
    st.integers(0, 999),
    sizes,
    st.integers(1, 21),
    st.integers(0, 2),
    st.integers(1, 19),
    st.booleans(),
)
def test_the_loss_and_its_gradient_are_those_of_autograd(
    seed, states, gates, inputs, horizon, escapes
):
    rng = np.random.default_rng(seed)
    N, tie, read = rng.integers(states) + 1, rng.integers(horizon) + 1, rng.integers(5) + 1
    rows, features = rng.normal(size=(60, N + inputs)), rng.normal(size=(60, read))
    rows[:, :N][rng.random((60, N)) < 0.2] = np.nan
    sources = states + inputs + 1
    shapes = (
        (gates, sources),
        (states, gates + sources),
        (gates, read + 1),
        (states, gates + read + 1),
    )
    weights = [rng.normal(0, 0.2 / np.sqrt(shape[1]), shape) for shape in shapes]
    weights[1][0, -1] += 30 * escapes
    starts = rng.integers(60 - horizon, size=kernel.WINDOWS)

    own = [part.astype(np.float32) for part in weights]
    layers = kernel.layer(*own[:2], horizon + 2), kernel.layer(*own[2:], 1)
    data = rows.astype(np.float32), features.astype(np.float32), starts
    work = kernel.room(horizon + 2, N, states)
    for _ in range(2):  # A call must leave nothing behind for the next.
        found = kernel.loss_and_gradient(*layers, work, *data, horizon, tie, 0.1)

    leaves = [torch.tensor(part, requires_grad=True) for part in weights]
    at = starts + np.arange(horizon + 1)[:, None]
    parts = map(torch.tensor, (rows[at, :N], rows[at, N:], features[at]))
    expected = definition.loss(leaves[:2], leaves[2:], *parts, tie, 0.1)
    assert found == pytest.approx(expected.item(), rel=1e-3)
    gradients = [part.sum(axis=-1) for one in layers for part in (one.by_inner, one.by_outer)]
    for gradient, true in zip(gradients, torch.autograd.grad(expected, leaves), strict=True):
        np.testing.assert_allclose(gradient, true, atol=2e-3 * true.abs().max().item() + 1e-7)
