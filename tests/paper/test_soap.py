"""SOAP against a statement of it on whole vectors, with the Kronecker product written out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from palrnn.paper.forcing.optimisers import SOAP
from palrnn.paper.forcing.train import Run, train_itf
from palrnn.settings.itf import ITFSettings
from palrnn.support.checkpoint import Checkpoints

CIRCLE = np.column_stack([np.sin(0.2 * np.arange(300)), np.cos(0.2 * np.arange(300))])
SMALL = ITFSettings(latent=6, gated=2, batch=4, steps=20, optimiser="soap", first_rate=1e-2)


def as_matrix(vector, M):
    A, W, h, B = np.split(vector, [M, M + M * M, 2 * M + M * M])
    return np.column_stack([A, W.reshape(M, M), h, B.reshape(-1, M).T])


def plain_soap(gradients, rates):
    """The total move, for gradients (updates, rows, columns)."""
    size = gradients[0].size
    basis, (mean, square, moved) = np.eye(size), np.zeros((3, size))
    left, right, usual = 0, 0, min(np.linalg.norm(gradients[0]), 1)
    for t, (G, rate) in enumerate(zip(gradients, rates, strict=True), start=1):
        G = G * min(1, 3 * usual / np.linalg.norm(G))
        usual = 0.9 * usual + 0.1 * np.linalg.norm(G)
        left, right = 0.99 * left + G @ G.T, 0.99 * right + G.T @ G
        mean = 0.9 * mean + 0.1 * G.ravel()
        square = 0.99 * square + 0.01 * (basis.T @ G.ravel()) ** 2
        scale = np.sqrt(square / (1 - 0.99**t))
        moved -= rate * basis @ (basis.T @ mean / (1 - 0.9**t) / scale)
        if t % 20 == 0:
            old, basis = basis, np.kron(np.linalg.svd(left).U, np.linalg.svd(right).U)
            square = np.diag(basis.T @ old @ np.diag(square) @ old.T @ basis)
    return moved.reshape(G.shape)


def replay(gradients, latent):
    """The state and the losses after these gradients (updates, models, weights)."""
    updates, models, _ = gradients.shape
    optimiser = SOAP(ITFSettings(latent=latent, gated=0, updates=updates, first_rate=0.1))
    given = iter(gradients.astype(np.float32))
    start = optimiser.start(np.zeros(gradients.shape[1:], np.float32))
    starts = np.zeros((models, updates, 1), int)
    found = optimiser.advance(start, lambda *_: (np.ones(models), next(given)), starts, 0)
    assert not start["weights"].any(), "the arguments must stay untouched"
    return found


@given(st.integers(1, 5), st.integers(1, 3), st.integers(0, 1000))
def test_updates_match_the_plain_statement(M, N, seed):
    rng, size = np.random.default_rng(seed), M * (M + 2 + N)
    gradients = rng.normal(size=(70, 2, size)) @ rng.normal(0, 0.3, (size, size))
    gradients[30] *= 1e25
    gradients = gradients.astype(np.float32).astype(float)
    state, _ = replay(gradients, M)
    rates = np.linspace(0.1, 1e-5, 70) * np.minimum(1, np.arange(1, 71) / 50)
    for k in range(2):
        expected = plain_soap([as_matrix(g, M) for g in gradients[:, k]], rates)
        error = as_matrix(state["weights"][k], M) - expected
        assert np.linalg.norm(error) < 1e-3 * np.linalg.norm(expected)


def test_an_overflow_is_skipped_and_leaves_the_neighbour_alone():
    gradients = np.random.default_rng(0).normal(size=(25, 2, 10))
    healthy, _ = replay(gradients, 2)
    gradients[:, 0, 3] = np.inf
    state, losses = replay(gradients, 2)
    assert np.isnan(losses[0]).all() and not state["weights"][0].any()
    np.testing.assert_array_equal(state["weights"][1], healthy["weights"][1])


def test_it_gets_further_than_radam_in_the_same_updates():
    settings = SMALL.model_copy(update={"updates": 1000})
    soap, radam = (
        train_itf([CIRCLE], [Run(10, 0)], settings.model_copy(update={"optimiser": name}))[0].loss
        for name in ("soap", "radam")
    )
    assert soap < radam / 3


def test_an_interrupted_run_resumes_to_the_same_result(tmp_path, monkeypatch):
    def run():
        settings = SMALL.model_copy(update={"updates": 700})
        return train_itf([CIRCLE], [Run(5, 0)], settings, checkpoints=Checkpoints(tmp_path))[0]

    undisturbed, advance, firsts = run(), SOAP.advance, []

    def interrupted(*arguments):
        firsts.append(arguments[-1])
        if len(firsts) == 2:
            raise KeyboardInterrupt
        return advance(*arguments)

    monkeypatch.setattr(SOAP, "advance", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run()
    np.testing.assert_array_equal(run().model.theta, undisturbed.model.theta)
    assert firsts == [0, 500, 500]
