"""The definition of the teacher-forced loss in PyTorch, batched over models, on any device.

The compiled kernels are tested against it. On a GPU it also trains whatever the Triton kernel
cannot, and each gradient is then one replay of a CUDA graph.
"""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from jaxtyping import Float, Int
from torch import Tensor

from palrnn.model.equations import Weights
from palrnn.paper.forcing.state import Evaluated, Gradients, Problem, Stacked, Taus, UpdateStarts
from palrnn.support.arrays import Values

_Input = Float[Tensor, "model ..."]
_Found = tuple[Float[Tensor, " model"], Float[Tensor, "model weight"]]


def loss_and_gradient(
    weights: Float[Tensor, "model weight"],
    windows: Float[Tensor, "model window time channel"],
    taus: Int[Tensor, " model"],
    problem: Problem,
) -> _Found:
    """Each model's mean squared error of prediction, and its gradient.

    A window starts from z[0] = x[0] B, and the state is forced before the step from t if τ
    divides t: the whole way at t = 0, and by `problem.share` later. A missing value is neither
    forced nor scored.
    """
    M, N, weights = problem.latent, problem.channels, weights.detach().requires_grad_()
    model = Weights.of(weights, M, problem.gated, N)
    due = torch.arange(problem.steps + 1, device=windows.device) % taus[:, None] == 0
    teacher = torch.where(due[:, None, :, None], windows, torch.nan)
    z = windows[:, :, 0].nan_to_num() @ weights[:, -N * M :].reshape(-1, N, M)
    predictions = []
    for t in range(problem.steps):
        z = model.step(model.force(z, teacher[:, :, t], problem.share if t else 1))
        predictions.append(model.observe(z))
    seen = ~windows[:, :, 1:].isnan()
    errors = torch.where(seen, torch.stack(predictions, dim=2) - windows[:, :, 1:], 0)
    loss = errors.square().sum((1, 2, 3)) / seen.sum((1, 2, 3)).clamp(min=1)
    return loss.detach(), torch.autograd.grad(loss.sum(), weights)[0]


def gradients(data: Values, taus: Taus, problem: Problem) -> Gradients:
    """On the GPU if there is one."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    place = partial(torch.as_tensor, device=device)
    series, offsets = place(data), torch.arange(problem.steps + 1, device=device)
    plain = partial(loss_and_gradient, taus=place(taus), problem=problem)
    take: Callable[..., _Found] = plain

    def evaluate(weights: Stacked, starts: UpdateStarts) -> Evaluated:
        nonlocal take
        inputs = place(weights), series[place(starts)[..., None] + offsets]
        if device == "cuda" and take is plain:
            take = _graphed(plain, inputs)
        loss, gradient = take(*inputs)
        return loss.cpu().numpy(), gradient.cpu().numpy()

    return evaluate


def _graphed(function: Callable[..., _Found], inputs: Sequence[_Input]) -> Callable[..., _Found]:
    """`function` as a CUDA graph, which spares thousands of launches. Calls reuse its output."""
    # Libraries set themselves up in their first calls, which a graph must not record.
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            function(*inputs)
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        outputs = function(*inputs)

    def replay(*arguments: _Input) -> _Found:
        for recorded, argument in zip(inputs, arguments, strict=True):
            recorded.copy_(argument)
        graph.replay()
        return outputs

    return replay
