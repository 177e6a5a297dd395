"""Slow, exact answers that share no code with the compiled filters."""

from dataclasses import replace

import numpy as np
import torch
from scipy.stats import multivariate_normal

from palrnn.paper.curvature.checks import all_paths
from palrnn.paper.filters import definitions
from palrnn.paper.filters.batch import Batch
from palrnn.paper.forcing.rollout import forced_rollout


def itf_loss(model, windows, tau):
    return np.nanmean(forced_rollout(model, windows, tau)[1] ** 2)


def joint_gaussian(model, length):
    """Mean and covariance of all states of a model without gates, stacked over time."""
    M, F = model.n_latent, np.diag(model.A) + model.W
    means, loadings = [model.init_mean], [np.eye(M, length * M)]
    for t in range(1, length):
        means.append(F @ means[-1] + model.h)
        loadings.append(F @ loadings[-1] + np.eye(M, length * M, t * M))
    shocks = np.diag(np.tile(model.Q, length))
    shocks[:M, :M] = model.init_cov
    return np.concatenate(means), np.vstack(loadings) @ shocks @ np.vstack(loadings).T


def dense_posterior(model, window):
    """Log evidence, and the mean and covariance of all states given the window."""
    mean, cov = joint_gaussian(model, len(window))
    t, n = np.nonzero(~np.isnan(window))
    seen = t * model.n_latent + n
    data_cov = cov[np.ix_(seen, seen)] + np.diag(model.R[n])
    gain = np.linalg.solve(data_cov, cov[seen]).T
    evidence = multivariate_normal(mean[seen], data_cov).logpdf(window[t, n])
    return evidence, mean + gain @ (window[t, n] - mean[seen]), cov - gain @ cov[seen]


class Enumeration:
    """The posterior over all gate paths of one window, from the PyTorch definition."""

    def __init__(self, model, window):
        self.paths = all_paths(len(window), model.n_gated)
        self._batch = Batch.over(model, window[None]).repeat(len(self.paths)).map(torch.tensor)
        self._theta = torch.tensor(model.theta)
        joint = self._joint(self._theta)
        self.log_evidence = joint.logsumexp(0).item()
        self.posterior = joint.softmax(0).numpy()
        self.marginals = np.tensordot(self.posterior, self.paths, 1)

    def _joint(self, theta):
        batch = replace(self._batch, theta=theta.expand(len(self.paths), -1))
        return definitions.likelihood(batch, torch.tensor(self.paths))

    def negative_hessian(self):
        hessian = torch.autograd.functional.hessian(
            lambda x: self._joint(x).logsumexp(0), self._theta
        )
        return -hessian.numpy()


def bootstrap_log_evidence(model, window, particles, seed):
    """A plain particle filter of the generative model."""
    rng, total = np.random.default_rng(seed), 0.0
    z = rng.multivariate_normal(model.init_mean, model.init_cov, particles)
    for x in window:
        weights = multivariate_normal(x, np.diag(model.R)).pdf(z[:, : model.n_channels])
        total += np.log(weights.mean())
        z = z[rng.choice(particles, particles, p=weights / weights.sum())]
        activation, gated = z.copy(), slice(model.n_latent - model.n_gated, None)
        activation[:, gated] *= rng.normal(z[:, gated], model.gate_noise) > 0
        z = rng.normal(model.A * z + activation @ model.W.T + model.h, np.sqrt(model.Q))
    return total
