"""The CPU back end of the ITF trainer."""

import numpy as np

from palrnn.kernels.itf import run_updates, workspace
from palrnn.support.arrays import Array
from palrnn.training.itf_state import Problem, TrainState


def advance(
    state: TrainState, data: Array, starts: Array, taus: Array, schedule: Array, problem: Problem
) -> tuple[TrainState, Array]:
    new = TrainState(state.weights.copy(), state.first_moment.copy(), state.second_moment.copy())
    losses = np.empty(starts.shape[:2])
    for k, tau in enumerate(taus):
        # Fresh for each model: after an overflow, the padding holds NaN.
        work = workspace(
            problem.latent, problem.gated, problem.channels, problem.batch, problem.steps
        )
        run_updates(
            new.weights[k],
            new.first_moment[k],
            new.second_moment[k],
            data,
            starts[k],
            int(tau),
            schedule,
            problem.clip,
            work,
            losses[k],
        )
    return new, losses
