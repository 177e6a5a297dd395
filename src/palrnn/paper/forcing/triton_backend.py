"""The GPU back end of the ITF trainer. With TRITON_INTERPRET=1 it runs, slowly, on the CPU."""

import logging
from dataclasses import dataclass

import numpy as np
import torch
import triton
from jaxtyping import Shaped

from palrnn.kernels.triton_itf import ROWS, run_updates
from palrnn.paper.forcing.state import (
    Losses,
    Problem,
    Schedule,
    Starts,
    State,
    Taus,
    initial_weights,
)
from palrnn.support.arrays import Array, Values

logger = logging.getLogger(__name__)
# W and its gradient live in registers, which wider tiles overflow.
MOST_LATENT = 64


@dataclass(frozen=True)
class Launch:
    """`precision` is that of tl.dot: its own default, TF32, would keep only 10 bits."""

    precision: str
    warps: int


def fits(problem: Problem) -> bool:
    return problem.latent <= MOST_LATENT


def compiles(problem: Problem) -> bool:
    """Triton needs a C compiler, Python's headers and a recent GPU, and fails in many ways."""
    weights = initial_weights(problem.latent, problem.channels, np.random.default_rng(0))[None]
    state = dict.fromkeys(("weights", "first_moment", "second_moment"), weights)
    data = np.zeros((problem.steps + 1, problem.channels), np.float32)
    starts, schedule = np.zeros((1, 1, problem.batch), np.int64), np.zeros((1, 2), np.float32)
    try:
        radam(state, data, starts, np.ones(1, np.int64), schedule, problem)
    except Exception as error:
        logger.warning("Triton failed: %s", str(error).partition("\n")[0])
        return False
    return True


def default_launch(problem: Problem) -> Launch:
    # With these warps, the loops over steps spill no registers on an H100.
    return Launch("ieee", warps=4 if problem.latent <= 32 else 8)


def constants(problem: Problem, launch: Launch) -> dict[str, float | str]:
    """What the kernel is compiled for."""
    return {
        "BATCH": problem.batch,
        "M": problem.latent,
        "P": problem.gated,
        "N": problem.channels,
        "WIDTH": _padded(problem.latent),
        "INPUTS": _padded(problem.channels),
        "PRECISION": launch.precision,
        "SHARE": problem.share,
    }


def radam(
    state: State,
    data: Values,
    starts: Starts,
    taus: Taus,
    schedule: Schedule,
    problem: Problem,
    launch: Launch | None = None,
) -> tuple[State, Losses]:
    launch = launch or default_launch(problem)
    device = "cuda" if torch.cuda.is_available() else "cpu"

    def copy(array: Shaped[Array, "*shape"]) -> Shaped[torch.Tensor, "*shape"]:
        return torch.tensor(array, device=device).contiguous()

    models, updates = starts.shape[:2]
    new = {key: copy(state[key]) for key in ("weights", "first_moment", "second_moment")}
    scratch = (models, problem.steps, ROWS.value, _padded(problem.latent))
    losses = torch.empty(models, updates, dtype=torch.float64, device=device)
    run_updates[(models,)](
        *new.values(),
        *map(copy, (data, starts, taus, schedule)),
        torch.empty(scratch, dtype=torch.float32, device=device),
        losses,
        updates,
        problem.steps,
        float(problem.clip),
        **constants(problem, launch),
        num_warps=launch.warps,
        # The kernel loads ahead by hand.
        num_stages=1,
    )
    return {key: tensor.cpu().numpy() for key, tensor in new.items()}, losses.cpu().numpy()


def _padded(size: int) -> int:
    return max(ROWS.value, triton.next_power_of_2(size))
