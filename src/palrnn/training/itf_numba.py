"""The CPU back end of teacher forcing."""

import numpy as np

from palrnn.kernels.itf import Workspace, loss_and_gradient, run_updates, workspace
from palrnn.support.arrays import Values
from palrnn.training.itf_state import (
    Evaluated,
    Gradients,
    Losses,
    Problem,
    Schedule,
    Stacked,
    Starts,
    State,
    Taus,
    UpdateStarts,
)


def gradients(data: Values, taus: Taus, problem: Problem) -> Gradients:
    work = _workspace(problem)

    def evaluate(weights: Stacked, starts: UpdateStarts) -> Evaluated:
        nonlocal work
        losses, found = np.empty(len(taus)), np.empty_like(weights)
        for k, tau in enumerate(taus):
            losses[k] = loss_and_gradient(weights[k], data, starts[k], int(tau), work)
            found[k] = work.gradient
            if not np.isfinite(found[k]).all():
                work = _workspace(problem)
        return losses, found

    return evaluate


def radam(
    state: State, data: Values, starts: Starts, taus: Taus, schedule: Schedule, problem: Problem
) -> tuple[State, Losses]:
    new, losses = {key: array.copy() for key, array in state.items()}, np.empty(starts.shape[:2])
    for k, tau in enumerate(taus):
        own = (new[key][k] for key in ("weights", "first_moment", "second_moment"))
        work = _workspace(problem)
        run_updates(*own, data, starts[k], int(tau), schedule, problem.clip, work, losses[k])
    return new, losses


def _workspace(problem: Problem) -> Workspace:
    """After an overflow its padding holds NaN, so it cannot be used again."""
    sizes = problem.latent, problem.gated, problem.channels, problem.batch, problem.steps
    return workspace(*sizes, problem.share, problem.inputs)
