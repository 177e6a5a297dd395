"""AL-RNNs whose dynamics are known exactly."""

from dataclasses import replace

import numpy as np

from palrnn.model.model import Model


def map_model(W, h, gated, A=None, channels=None, noise=1e-6):
    latent = len(h)
    channels = channels or latent
    return Model(
        A=np.zeros(latent) if A is None else A,
        W=W,
        h=h,
        B=np.eye(channels, latent),
        n_gated=gated,
        Q=np.full(latent, noise),
        R=np.full(channels, 1e-4),
        gate_noise=1e-3,
        init_mean=np.zeros(latent),
        init_cov=1e-3 * np.eye(latent),
        data_mean=np.zeros(channels),
        data_scale=np.ones(channels),
    )


def tent(slope):
    """x' = 1 − slope |x|: exponent log(slope), and almost every orbit escapes if slope > 2."""
    return map_model([[-2 * slope]], [1.0], 1, A=[slope])


def lozi(a=1.7, b=0.5):
    """(y, x)' = (b x, 1 − a |x| + y), with |x| = 2 relu(x) − x and a copy of x that is gated."""
    row = [1, a, -2 * a]
    model = map_model([[0, b, 0], row, row], [0.0, 1.0, 1.0], 1, channels=2)
    return replace(model, B=[[1, 0, 0], [0, 1, 1]])


def spiral(radius, angle=0.3):
    cos, sin = np.cos(angle), np.sin(angle)
    return map_model(radius * np.array([[cos, -sin], [sin, cos]]), [0.0, 0.0], 0)
