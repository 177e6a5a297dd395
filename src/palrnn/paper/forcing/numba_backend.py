"""The CPU back end of teacher forcing."""

import numpy as np

from palrnn.kernels.itf import Flat, Workspace, run_updates, workspace
from palrnn.paper.forcing.state import (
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
from palrnn.support.arrays import Values


def gradients(data: Values, taus: Taus, problem: Problem) -> Gradients:
    work, flat, no_steps = _workspace(problem), _flat(data), np.empty((0, 2), np.float32)

    def evaluate(weights: Stacked, starts: UpdateStarts) -> Evaluated:
        losses, found = np.empty((len(taus), 1)), np.empty_like(weights)
        for k, tau in enumerate(taus):
            own, firsts = [weights[k]] * 3, np.ascontiguousarray(starts[k : k + 1])
            run_updates(*own, flat, firsts, int(tau), no_steps, 1.0, work, losses[k])
            found[k] = work.gradient
        return losses[:, 0], found

    return evaluate


def radam(
    state: State, data: Values, starts: Starts, taus: Taus, schedule: Schedule, problem: Problem
) -> tuple[State, Losses]:
    new, losses = {key: array.copy() for key, array in state.items()}, np.empty(starts.shape[:2])
    work, flat = _workspace(problem), _flat(data)
    for k, tau in enumerate(taus):
        own = (new[key][k] for key in ("weights", "first_moment", "second_moment"))
        run_updates(*own, flat, starts[k], int(tau), schedule, problem.clip, work, losses[k])
    return new, losses


def _flat(data: Values) -> Flat:
    return np.ascontiguousarray(data, np.float32).ravel()


def _workspace(problem: Problem) -> Workspace:
    sizes = problem.latent, problem.gated, problem.channels, problem.batch, problem.steps
    return workspace(*sizes, problem.share, problem.inputs)
