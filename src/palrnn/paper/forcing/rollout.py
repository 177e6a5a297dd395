"""The teacher-forced rollout of a model, and the baseline noise that it implies."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from palrnn.data.windows import Windows
from palrnn.model.model import Model
from palrnn.support.arrays import Array, ByChannel, Trials, WindowStack, WindowStates

_OBSERVATION_SHARE = 0.9
_JITTER = 1e-4
_LEAST_VARIANCE = 1e-8


def forced_rollout(
    model: Model, windows: WindowStack, tau: int, share: float = 1.0
) -> tuple[WindowStates, Float[Array, "window transition channel"]]:
    """States (B, L, M) after forcing, and errors (B, L − 1, N) before it, NaN where missing."""
    states = np.empty((*windows.shape[:2], model.n_latent))
    windows, inputs = np.split(windows, [model.n_channels], axis=-1)
    errors = np.empty(windows.shape)
    z = np.nan_to_num(windows[:, 0]) @ model.B
    with np.errstate(over="ignore", invalid="ignore"):
        for t, x in enumerate(windows.swapaxes(0, 1)):
            errors[:, t] = model.observe(z) - x
            states[:, t] = z = model.force(z, x, share if t else 1) if t % tau == 0 else z
            z = model.step(z, inputs=inputs[:, t])
    return states, errors[:, 1:]


def residual_variances(
    model: Model, windows: WindowStack, tau: int, share: float = 1.0
) -> ByChannel:
    """The mean squared error of each channel; a channel that is never observed gets 1."""
    observed = ~np.isnan(windows[:, 1:, : model.n_channels])
    errors = np.where(observed, forced_rollout(model, windows, tau, share)[1], 0)
    squares, counts = np.sum(errors**2, axis=(0, 1)), observed.sum(axis=(0, 1))
    return np.where(counts > 0, squares / np.maximum(counts, 1), 1.0)


def with_baseline_noise(
    model: Model, trials: Trials, tau: int, window: int = 201, share: float = 1.0
) -> Model:
    """Split the forced residual into R and Q, and take the first state's law from the rollout."""
    windows = Windows(trials, window).tile(most=512)
    variances = np.maximum(residual_variances(model, windows, tau, share), _LEAST_VARIANCE)
    states = forced_rollout(model, windows, tau, share)[0].reshape(-1, model.n_latent)
    with np.errstate(over="ignore", invalid="ignore"):
        covariance = np.atleast_2d(np.cov(states, rowvar=False))
    jitter = max(_JITTER * np.diag(covariance).mean(), _LEAST_VARIANCE)
    return replace(
        model,
        R=_OBSERVATION_SHARE * variances,
        Q=np.full(model.n_latent, (1 - _OBSERVATION_SHARE) * variances.mean()),
        init_mean=states.mean(axis=0),
        init_cov=covariance + jitter * np.eye(model.n_latent),
    )
