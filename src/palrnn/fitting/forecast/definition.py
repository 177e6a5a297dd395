"""The loss of the forecast fit in plain PyTorch, written to be read.

`kernels.forecast` computes the same with its gradient, and is tested against this by autograd.
"""

import torch
from jaxtyping import Float
from torch import Tensor

from palrnn.kernels.forecast import FARTHEST, LEAST_VARIANCE, TIE_SOFTNESS, TIE_WEIGHT

Weights = tuple[Float[Tensor, "gate source"], Float[Tensor, "state gate+source"]]


def layer(weights: Weights, *parts: Float[Tensor, "window part"]) -> Float[Tensor, "window state"]:
    """outer [g(inner s); s], for the sources s = [parts; 1]."""
    sources = torch.cat([*parts, torch.ones(len(parts[0]), 1)], dim=1)
    arguments = sources @ weights[0].T
    slopes = ((arguments + 1) / 2).clamp(0, 1)
    return torch.cat([slopes * (arguments + 1 - slopes), sources], dim=1) @ weights[1].T


def loss(
    step: Weights,
    encoder: Weights,
    values: Float[Tensor, "time window channel"],
    inputs: Float[Tensor, "time window input"],
    features: Float[Tensor, "time window feature"],
    tie: int,
    softness: float,
) -> Float[Tensor, ""]:
    """The error of a free run from the encoder's state, and how far the two part at the row `tie`.

    Both are means of √(e² + softness²), which is a square for small errors and linear for large.
    """
    run = [layer(encoder, features[0])]
    for u in inputs[:-1]:
        run.append((run[-1] + layer(step, run[-1], u)).clamp(-FARTHEST, FARTHEST))
    seen = ~values.isnan()
    errors = torch.stack(run)[..., : values.shape[-1]][seen] - values[seen]
    read = layer(encoder, features[tie])
    apart = (run[tie] - read) / (read.var(dim=0, correction=0) + LEAST_VARIANCE).sqrt()
    return _soft(errors, softness) + TIE_WEIGHT * _soft(apart, TIE_SOFTNESS)


def _soft(errors: Float[Tensor, "..."], softness: float) -> Float[Tensor, ""]:
    return (errors**2 + softness**2).sqrt().mean()
