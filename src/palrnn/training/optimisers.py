"""The optimisers of teacher forcing, for many models at once. A new one is an entry here."""

from dataclasses import dataclass

import numpy as np

from palrnn.kernels.constants import BETA1, BETA2, EPSILON
from palrnn.settings.itf import ITFSettings
from palrnn.support.errors import InputError
from palrnn.training.itf_state import Gradients, Losses, Schedule, Stacked, Starts, State


@dataclass(frozen=True)
class Optimiser:
    settings: ITFSettings

    def start(self, weights: Stacked) -> State:
        raise NotImplementedError

    def update(self, state: State, gradient: Stacked, number: int) -> State:
        """The state after update `number`, counted from 0."""
        raise NotImplementedError

    def advance(
        self, state: State, gradients: Gradients, starts: Starts, first: int
    ) -> tuple[State, Losses]:
        """Take the updates from `first` on. One that overflows is skipped, and its loss is NaN."""
        losses = np.empty(starts.shape[:2])
        for offset in range(starts.shape[1]):
            loss, gradient = gradients(state["weights"], starts[:, offset])
            taken = np.isfinite(loss) & np.isfinite(gradient).all(axis=1)
            new = self.update(state, np.where(taken[:, None], gradient, 0), first + offset)
            if not taken.all():
                new = {key: np.where(taken, new[key].T, old.T).T for key, old in state.items()}
            state, losses[:, offset] = new, np.where(taken, loss, np.nan)
        return state, losses


class RAdam(Optimiser):
    """Rectified Adam on clipped gradients, with a rate that decays exponentially."""

    def start(self, weights: Stacked) -> State:
        return {"weights": weights, "first_moment": 0 * weights, "second_moment": 0 * weights}

    def update(self, state: State, gradient: Stacked, number: int) -> State:
        size, adaptive = self.schedule(number, number + 1)[0]
        gradient = _clipped(gradient, self.settings.clip)
        mean = BETA1 * state["first_moment"] + (1 - BETA1) * gradient
        square = BETA2 * state["second_moment"] + (1 - BETA2) * gradient**2
        weights = state["weights"] - size * mean / (np.sqrt(square) + EPSILON if adaptive else 1)
        return {"weights": weights, "first_moment": mean, "second_moment": square}

    def schedule(self, first: int, stop: int) -> Schedule:
        """All that depends only on the update's number, as rows (size, adaptive).

        The step is size · m / (√v + ε) where adaptive is 1, and size · m in the warm-up.
        """
        number, settings = np.arange(first, stop) + 1.0, self.settings
        elapsed = (number - 1) / max(settings.updates - 1, 1)
        rate = settings.first_rate * (settings.last_rate / settings.first_rate) ** elapsed
        correction = 1 - BETA2**number
        longest = 2 / (1 - BETA2) - 1
        length = longest - 2 * number * BETA2**number / correction
        adaptive = length > 5
        ratio = (length - 4) * (length - 2) * longest / ((longest - 4) * (longest - 2) * length)
        size = rate * np.sqrt(np.where(adaptive, ratio * correction, 1.0)) / (1 - BETA1**number)
        return np.stack([size, adaptive], axis=1).astype(np.float32)


OPTIMISERS: dict[str, type[Optimiser]] = {"radam": RAdam}


def optimiser_for(settings: ITFSettings) -> Optimiser:
    if (name := settings.optimiser) not in OPTIMISERS:
        raise InputError(f"optimiser must be one of {', '.join(OPTIMISERS)}, not {name!r}")
    return OPTIMISERS[name](settings)


def _clipped(gradient: Stacked, largest: float) -> Stacked:
    # In float64, so that a huge gradient is clipped and not taken for an overflow.
    norm = np.linalg.norm(gradient.astype(float), axis=1, keepdims=True)
    return (gradient * np.minimum(1, largest / (norm + 1e-6))).astype(gradient.dtype)
