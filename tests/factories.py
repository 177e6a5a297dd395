"""Small random models, and data drawn from them."""

import numpy as np

from palrnn.model.model import Model
from palrnn.model.rounded_gates import Factors


def random_model(seed, latent=4, gated=2, channels=2, gate_noise=0.3):
    rng = np.random.default_rng(seed)
    factor = rng.normal(size=(latent, latent)) / np.sqrt(latent)
    return Model(
        A=rng.uniform(0.3, 0.6, latent),
        W=rng.normal(0, 0.35 / np.sqrt(latent), (latent, latent)),
        h=rng.normal(0, 0.05, latent),
        B=rng.normal(0, 0.5, (channels, latent)),
        n_gated=gated,
        Q=rng.uniform(0.03, 0.06, latent),
        R=rng.uniform(0.04, 0.07, channels),
        gate_noise=gate_noise,
        init_mean=rng.normal(0, 0.3, latent),
        init_cov=0.2 * (np.eye(latent) + factor @ factor.T),
        data_mean=np.zeros(channels),
        data_scale=np.ones(channels),
    )


def simulate(model, steps, seed):
    """Observations (steps, channels) of the generative model, in model units."""
    rng = np.random.default_rng(seed)
    z = rng.multivariate_normal(model.init_mean, model.init_cov)
    observations = []
    for _ in range(steps):
        observations.append(rng.normal(z[: model.n_channels], np.sqrt(model.R)))
        gates = rng.normal(z[model.n_latent - model.n_gated :], model.gate_noise) > 0
        z = rng.normal(model.jacobian(gates) @ z + model.h, np.sqrt(model.Q))
    return np.array(observations)


def random_factors(seed, states=3, gates=5, channels=2, inputs=0, pieces=8):
    """Stable, with gates that are shut, rounded and open in turn."""
    rng = np.random.default_rng(seed)
    V = rng.normal(0, 0.3 / np.sqrt(gates + states), (states, gates + states + inputs + 1))
    V[:, gates : gates + states] -= 0.6 * np.eye(states)
    root = rng.normal(size=(states, states)) / np.sqrt(states)
    return Factors(
        U=rng.normal(0, 1.2 / np.sqrt(states), (gates, states + inputs)),
        b=rng.normal(0, 0.7, gates),
        V=V,
        Q=rng.uniform(0.05, 0.2, states),
        R=rng.uniform(0.04, 0.1, channels),
        init_mean=rng.normal(0, 0.3, states),
        init_cov=0.2 * (np.eye(states) + root @ root.T),
        pieces=pieces,
    )


def simulate_factors(factors, steps, seed, inputs=None):
    rng = np.random.default_rng(seed)
    x, observations = rng.multivariate_normal(factors.init_mean, factors.init_cov), []
    for t in range(steps):
        observations.append(rng.normal(x[: factors.n_channels], np.sqrt(factors.R)))
        x = rng.normal(factors.step(x, None if inputs is None else inputs[t]), np.sqrt(factors.Q))
    return np.array(observations)
