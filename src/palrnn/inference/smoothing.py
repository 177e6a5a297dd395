"""Drawing latent states along gate paths, given whole windows."""

import numpy as np
from jaxtyping import Float

from palrnn.inference.batch import Batch
from palrnn.inference.compiled import Beliefs, sweep_beliefs
from palrnn.models.model import Model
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
    return np.array([_sample_backwards(model, *sweep, rng) for sweep in sweeps])


def _sample_backwards(
    model: Model, beliefs: Beliefs, path: GatePath, drive: Draws, rng: np.random.Generator
) -> Float[Array, "time latent"]:
    # Draw z[t] and its successor freely, then regress on the successor that was really drawn.
    # This needs no conditional covariance, which is nearly singular when Q is small.
    F, covariances = model.jacobian(path), beliefs.covariances[:-1]
    states = draw_gaussian(beliefs.means, beliefs.covariances, rng)
    successors = rng.normal(np.matvec(F, states[:-1]) + drive, np.sqrt(model.Q))
    cross = F @ covariances
    predicted = cross @ F.mT + np.diag(model.Q)
    for t in reversed(range(len(path))):
        states[t] += np.linalg.solve(predicted[t], states[t + 1] - successors[t]) @ cross[t]
    return states


def draw_gaussian(
    means: Draws, covariances: Float[Array, "*#draw latent latent"], rng: np.random.Generator
) -> Draws:
    """One draw for each mean. Covariances may be singular."""
    try:
        factors = np.linalg.cholesky(covariances)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(covariances)
        factors = vectors * np.sqrt(np.maximum(values, 0))[..., None, :]
    return means + np.matvec(factors, rng.standard_normal(means.shape))
