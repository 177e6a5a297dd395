"""The compiled filters against their PyTorch definitions, and both against the dense Gaussian."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from factories import random_model, simulate
from hypothesis import given
from hypothesis import strategies as st
from oracles import dense_posterior

from palrnn.kernels.particles import resample
from palrnn.paper.filters import compiled, definitions
from palrnn.paper.filters.batch import Batch, Filtered
from palrnn.paper.filters.compiled import filter_noise, sweep_beliefs
from palrnn.support.errors import InputError


class Defined:
    """The PyTorch definitions behind the compiled filters' interface."""

    @staticmethod
    def particle_filter(batch, particles, seeds, utility=False):
        noise = (filter_noise(seed, batch.length, particles, batch.n_gated) for seed in seeds)
        normals, uniforms = (torch.tensor(np.array(kind)) for kind in zip(*noise, strict=True))
        fields = definitions.particle_filter(batch.map(torch.tensor), normals, uniforms, utility)
        return Filtered(*(field.numpy() for field in fields))

    @staticmethod
    def likelihood(batch, paths=None):
        return definitions.score(batch, paths).value


@st.composite
def problems(draw):
    seed, latent = draw(st.integers(0, 999)), draw(st.sampled_from([1, 2, 5, 8, 13, 33]))
    gated, channels = draw(st.integers(0, min(latent, 8))), draw(st.integers(1, min(latent, 4)))
    noise = draw(st.sampled_from([0.01, 0.3]))
    models = [random_model(seed + i, latent, gated, channels, noise) for i in range(2)]
    windows = np.array([simulate(model, 8, seed) for model in models])
    windows[np.random.default_rng(seed).random(windows.shape) < 0.2] = np.nan
    return Batch.of(models, windows)


@given(problems(), st.booleans())
def test_likelihoods_and_adjoints_match_autograd(batch, averaged):
    shape = (len(batch), batch.length - 1, batch.n_gated)
    paths = None if averaged else np.random.default_rng(0).random(shape) < 0.5
    fast, plain = compiled.score(batch, paths), definitions.score(batch, paths)
    for name in ("value", "theta", "Q", "R"):
        np.testing.assert_allclose(getattr(fast, name), getattr(plain, name), 1e-7, 1e-8)
    np.testing.assert_allclose(compiled.likelihood(batch, paths), plain.value, 1e-9)


@given(problems(), st.booleans())
def test_particle_filter_matches_its_definition_on_the_same_noise(batch, utility):
    fast = compiled.particle_filter(batch, 9, [1, 2], utility)
    plain = Defined.particle_filter(batch, 9, [1, 2], utility)
    for found, expected in zip(vars(fast).values(), vars(plain).values(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-9)


def test_full_size_filters_match_through_resampling_and_certain_gates():
    model = random_model(0, 30, 10, 3, gate_noise=0.05)
    model = replace(model, h=10 * model.h, R=model.R / 100)
    batch = Batch.over(model, 3 * simulate(model, 30, 0)[None])
    fast = compiled.particle_filter(batch, 8, [0])
    noise = (torch.tensor(kind[None]) for kind in filter_noise(0, 30, 8, 10))
    plain = definitions.particle_filter(batch.map(torch.tensor), *noise)
    assert (fast.ess < 4).any()
    np.testing.assert_allclose(fast.increments, plain[0], 1e-9)
    assert np.array_equal(fast.path, plain[-1])
    expected = definitions.score(batch, fast.path).theta
    np.testing.assert_allclose(compiled.score(batch, fast.path).theta, expected, 1e-6, 1e-6)


@pytest.mark.parametrize("engine", [compiled, Defined], ids=["compiled", "defined"])
@pytest.mark.parametrize("missing", ["none", "a tenth", "a gap", "the first rows"])
def test_without_gates_every_filter_is_the_dense_gaussian(engine, missing):
    model = random_model(3, latent=4, gated=0)
    window = simulate(model, 40, 0)
    scattered = np.random.default_rng(0).random(window.shape) < 0.1
    holes = {"none": [], "a tenth": scattered, "a gap": slice(9, 29), "the first rows": slice(3)}
    window[holes[missing]] = np.nan
    batch, (exact, mean, cov) = Batch.over(model, window[None]), dense_posterior(model, window)
    filtered = engine.particle_filter(batch, 3, [0])
    found = [
        filtered.log_evidence,
        engine.particle_filter(batch, 3, [0], utility=True).log_evidence,
        engine.likelihood(batch),
        engine.likelihood(batch, filtered.path),
    ]
    np.testing.assert_allclose(found, exact, 1e-10)
    np.testing.assert_allclose(filtered.mean[0, -1], mean[-4:-2])
    np.testing.assert_allclose(filtered.variance[0, -1], np.diag(cov)[-4:-2])


@pytest.mark.parametrize("averaged", [True, False])
def test_covariances_stay_positive_under_unstable_dynamics_and_exact_observations(averaged):
    model = random_model(1, latent=6, gated=2, channels=3)
    scale = 1.5 / np.abs(np.linalg.eigvals(model.jacobian(np.ones(2)))).max()
    model = replace(model, A=scale * model.A, W=scale * model.W, R=np.full(3, 1e-8))
    batch = Batch.over(model, np.random.default_rng(0).normal(size=(1, 2000, 3)))
    filtered = compiled.particle_filter(batch, 8, [0])
    covariances = next(sweep_beliefs(batch, None if averaged else filtered.path)).covariances
    assert np.isfinite(filtered.log_evidence).all()
    np.testing.assert_allclose(covariances, covariances.mT, atol=1e-13)
    assert np.linalg.eigvalsh(covariances).min() > 0


def test_a_huge_outlier_leaves_everything_finite():
    model = random_model(0)
    window = simulate(model, 30, 0)
    window[10, 0] = 1e6
    batch = Batch.over(model, window[None])
    filtered = compiled.particle_filter(batch, 16, [0])
    assert -np.inf < filtered.log_evidence[0] < -1e11
    assert np.isfinite(compiled.score(batch, filtered.path).theta).all()
    assert np.isfinite(compiled.score(batch).theta).all()


@given(st.integers(1, 50), st.sampled_from([0.0, 0.5, 1 - 1e-16]))
def test_resampling_is_proportional_and_in_range_when_weights_fall_short(count, uniform):
    weights = np.random.default_rng(count).dirichlet(np.ones(count)) * (1 - 1e-7)
    parents = np.empty(count, np.int32)
    resample(weights, uniform, parents)
    assert 0 <= parents.min() <= parents.max() < count
    assert np.abs(np.bincount(parents, minlength=count) - count * weights).max() < 1.001


def test_too_many_particles_are_refused_with_the_limit():
    batch = Batch.over(random_model(0, 30, 10, 3), np.zeros((1, 200, 3)))
    with pytest.raises(InputError, match="the limit is"):
        compiled.particle_filter(batch, 100_000, [0])
