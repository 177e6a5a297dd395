"""The definition of the ITF loss and update in PyTorch, batched over K models, on any device.

The compiled kernels are tested against it. It also trains the sizes that the Triton kernel cannot
hold; on a card, each update is then one replay of a CUDA graph.
"""

from collections.abc import Callable
from functools import lru_cache, partial

import torch
from torch import Tensor
from torch.nn.functional import pad

from palrnn.kernels.itf import BETA1, BETA2, EPSILON
from palrnn.models.model import split_theta
from palrnn.support.arrays import Array
from palrnn.training.itf_state import Problem, TrainState

Update = Callable[..., tuple[Tensor, ...]]


def itf_loss(weights: Tensor, windows: Tensor, taus: Tensor, problem: Problem) -> Tensor:
    """Each model's mean squared error (K,) on its windows (K, batch, steps + 1, N).

    From z[0] = x[0] B, step by z' = A ⊙ z + W φ(z) + h. Before the step from t, if τ divides t,
    the first N units are set to x[t]. A missing value is neither forced nor scored.
    """
    M, N = problem.latent, problem.channels
    A, W, h = split_theta(weights[:, None], M)
    W_transposed, B = W[:, 0].mT, weights[:, -N * M :].reshape(-1, N, M)
    seen = ~windows.isnan()
    x = torch.where(seen, windows, 0)
    due = torch.arange(problem.steps + 1, device=x.device) % taus[:, None] == 0
    forced, teacher = pad(seen & due[:, None, :, None], (0, M - N)), pad(x, (0, M - N))
    gated = torch.arange(M, device=x.device) >= M - problem.gated

    z = x[:, :, 0] @ B
    states = []
    for t in range(problem.steps):
        z = torch.where(forced[:, :, t], teacher[:, :, t], z)
        z = torch.baddbmm(torch.addcmul(h, A, z), torch.where(gated, z.relu(), z), W_transposed)
        states.append(z)
    errors = torch.where(seen[:, :, 1:], torch.stack(states, dim=2)[..., :N] - x[:, :, 1:], 0)
    return errors.square().sum((1, 2, 3)) / seen[:, :, 1:].sum((1, 2, 3)).clamp(min=1)


def update(
    weights: Tensor,
    first_moment: Tensor,
    second_moment: Tensor,
    windows: Tensor,
    taus: Tensor,
    step: Tensor,
    problem: Problem,
) -> tuple[Tensor, ...]:
    """One clipped RAdam step: new weights, new moments and the loss. `step` is a schedule row.

    A model whose loss or gradient is not finite stays as it is, and its loss is NaN.
    """
    with torch.enable_grad():
        leaf = weights.detach().requires_grad_()
        loss = itf_loss(leaf, windows, taus, problem)
        (gradient,) = torch.autograd.grad(loss.sum(), leaf)
    # In float64, so that a huge gradient is clipped and not taken for an overflow.
    norm = gradient.double().norm(dim=1)
    gradient = gradient * (problem.clip / (norm + 1e-6)).clamp(max=1).to(weights.dtype)[:, None]
    mean = BETA1 * first_moment + (1 - BETA1) * gradient
    square = BETA2 * second_moment + (1 - BETA2) * gradient**2
    size, adaptive = step[0], step[1] > 0
    moved = weights - size * mean / torch.where(adaptive, square.sqrt() + EPSILON, 1)
    taken = (loss.detach() + norm).isfinite()
    return (
        torch.where(taken[:, None], moved, weights),
        torch.where(taken[:, None], mean, first_moment),
        torch.where(taken[:, None], square, second_moment),
        torch.where(taken, loss.detach(), torch.nan),
    )


def advance(
    state: TrainState, data: Array, starts: Array, taus: Array, schedule: Array, problem: Problem
) -> tuple[TrainState, Array]:
    """Run on the card if there is one."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    place = partial(torch.as_tensor, device=device)
    take = _graphed(problem, len(taus)) if device == "cuda" else partial(update, problem=problem)
    current = [place(array) for array in vars(state).values()]
    series, first_rows, intervals, steps = map(place, (data, starts, taus, schedule))
    offsets = torch.arange(problem.steps + 1, device=device)
    losses = torch.empty(starts.shape[:2], dtype=torch.float64, device=device)
    for number, step in enumerate(steps):
        windows = series[first_rows[:, number, :, None] + offsets]
        *current, losses[:, number] = take(*current, windows, intervals, step)
    return TrainState(*(tensor.cpu().numpy() for tensor in current)), losses.cpu().numpy()


@lru_cache(maxsize=1)
def _graphed(problem: Problem, models: int) -> Update:
    """`update` as a CUDA graph, which spares thousands of launches. Each call reuses its output."""
    zeros = partial(torch.zeros, device="cuda")
    state = zeros(3, models, problem.latent * (problem.latent + 2 + problem.channels))
    inputs = [
        *(part.clone() for part in state),
        zeros(models, problem.batch, problem.steps + 1, problem.channels),
        zeros(models, dtype=torch.int64) + 1,
        zeros(2),
    ]
    take: Update = partial(update, problem=problem)
    # Libraries set themselves up in their first calls, which a graph must not record.
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            take(*inputs)
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        outputs = take(*inputs)

    def replay(*arguments: Tensor) -> tuple[Tensor, ...]:
        for recorded, argument in zip(inputs, arguments, strict=True):
            recorded.copy_(argument)
        graph.replay()
        return outputs

    return replay
