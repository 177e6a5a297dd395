"""Drawing latent states along gate paths, given whole windows."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from palrnn.inference.beliefs import draw_gaussian
from palrnn.model.model import Model
from palrnn.paper.filters import compiled
from palrnn.paper.filters.batch import Batch, Filtered
from palrnn.paper.filters.compiled import sweep_beliefs
from palrnn.support.arrays import Array, GatePath, GatePaths, WindowStack, WindowStates

Draws = Float[Array, "*draw latent"]


def sample_states(
    model: Model, windows: WindowStack, paths: GatePaths, rng: np.random.Generator
) -> WindowStates:
    """States (windows, L, M), drawn backwards from the moments after gate conditioning.

    Exact for P = 0, and otherwise as approximate as the moment matching.
    """
    beliefs, inputs = (
        sweep_beliefs(Batch.over(model, windows), paths),
        windows[..., model.n_channels :],
    )
    sweeps = zip(beliefs, paths, map(model.drive, inputs[:, :-1]), strict=True)
    return np.array(
        [_sample_backwards(model, b.means, b.covariances, c, u, rng) for b, c, u in sweeps]
    )


def sample_exactly(
    model: Model,
    windows: WindowStack,
    particles: int,
    seeds: Sequence[int],
    rng: np.random.Generator,
) -> tuple[Filtered, WindowStates]:
    """A run of the utility filter on each window, and states that go with its `path`.

    Given the gates' utilities, the model is linear and Gaussian, so no moments are matched.
    Weighted by their filters' evidence, the draws are from the posterior for any `particles`.
    """
    batch = Batch.over(model, windows)
    filtered, draws = compiled.filter_with_draws(batch, particles, seeds, utility=True)
    drives = model.drive(windows[:, :-1, model.n_channels :])
    drives = np.broadcast_to(drives, (*draws.shape[:2], model.n_latent))
    beliefs = _beliefs_given_utilities(model, batch.windows, filtered.path, draws, drives)
    sweeps = zip(*beliefs, filtered.path, drives, strict=True)
    return filtered, np.array([_sample_backwards(model, *sweep, rng) for sweep in sweeps])


def _beliefs_given_utilities(
    model: Model,
    windows: WindowStack,
    paths: GatePaths,
    draws: Float[Array, "window transition gate"],
    drives: WindowStates,
) -> tuple[WindowStates, Float[Array, "window time latent latent"]]:
    """Replay the chosen particles. Each of `draws` is a utility's standardised innovation."""
    (count, length, N), M, P = windows.shape, model.n_latent, model.n_gated
    means, covariances = np.empty((count, length, M)), np.empty((count, length, M, M))
    mean, cov = np.tile(model.init_mean, (count, 1)), np.tile(model.init_cov, (count, 1, 1))
    for t in range(length):
        for n in range(N):
            errors, column = windows[:, t, n] - mean[:, n], cov[:, n]
            gain = column * (~np.isnan(errors) / (column[:, n] + model.R[n]))[:, None]
            mean = mean + gain * np.nan_to_num(errors)[:, None]
            cov = cov - gain[:, :, None] * column[:, None]
        if t == length - 1:
            break
        spread = cov[:, M - P :, M - P :] + model.gate_noise**2 * np.eye(P)
        whitened = np.linalg.solve(np.linalg.cholesky(spread), cov[:, M - P :])
        means[:, t] = mean + np.vecmat(draws[:, t], whitened)
        covariances[:, t] = cov - whitened.mT @ whitened
        F = model.jacobian(paths[:, t])
        mean, cov = np.matvec(F, means[:, t]) + drives[:, t], F @ covariances[:, t] @ F.mT
        cov = (cov + cov.mT) / 2 + np.diag(model.Q)
    means[:, -1], covariances[:, -1] = mean, cov
    return means, covariances


def _sample_backwards(
    model: Model,
    means: Float[Array, "time latent"],
    covariances: Float[Array, "time latent latent"],
    path: GatePath,
    drive: Draws,
    rng: np.random.Generator,
) -> Float[Array, "time latent"]:
    # Draw z[t] and its successor freely, then regress on the successor that was really drawn.
    # This needs no conditional covariance, which is nearly singular when Q is small.
    F, states = model.jacobian(path), draw_gaussian(means, covariances, rng)
    successors = rng.normal(np.matvec(F, states[:-1]) + drive, np.sqrt(model.Q))
    cross = F @ covariances[:-1]
    predicted = cross @ F.mT + np.diag(model.Q)
    for t in reversed(range(len(path))):
        states[t] += np.linalg.solve(predicted[t], states[t + 1] - successors[t]) @ cross[t]
    return states
