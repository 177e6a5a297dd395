"""The optimisers of teacher forcing, for many models at once. A new one is an entry here."""

from dataclasses import dataclass

import numpy as np

from palrnn.kernels import soap
from palrnn.kernels.constants import BETA1, BETA2, EPSILON
from palrnn.paper.forcing.state import Gradients, Losses, Schedule, Stacked, Starts, State
from palrnn.settings.itf import ITFSettings
from palrnn.support.errors import InputError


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


class SOAP(Optimiser):
    """Adam in the eigenbases of the gradient's Kronecker factors, as `kernels.soap` explains.

    The rate rises over the first updates, and falls linearly from the first rate to the last.
    """

    WARM_UP, UPDATES_BETWEEN_BASES = 50, 20

    def start(self, weights: Stacked) -> State:
        M = self.settings.latent
        return soap.first_state(weights, M, weights.shape[1] // M)

    def advance(
        self, state: State, gradients: Gradients, starts: Starts, first: int
    ) -> tuple[State, Losses]:
        new, losses = {key: array.copy() for key, array in state.items()}, []
        rows = np.arange(new["weights"].shape[1]).reshape(-1, M := self.settings.latent)
        places = np.ascontiguousarray(np.hstack([rows[:1].T, rows[1 : M + 1], rows[M + 1 :].T]))
        for number, own in enumerate(starts.swapaxes(0, 1), start=first + 1):
            loss, gradient = gradients(new["weights"], own)
            losses.append(loss.astype(float))
            size = self._size(number)
            soap.soap_step(**new, gradient=gradient, places=places, size=size, losses=losses[-1])
            if number % self.UPDATES_BETWEEN_BASES == 0:
                soap.renew_bases(new)
        return new, np.transpose(losses)

    def _size(self, number: int) -> float:
        first, last = self.settings.first_rate, self.settings.last_rate
        rate = first + (last - first) * (number - 1) / max(self.settings.updates - 1, 1)
        return rate * min(1, number / self.WARM_UP) * soap.correction(number)


OPTIMISERS: dict[str, type[Optimiser]] = {"radam": RAdam, "soap": SOAP}


def optimiser_for(settings: ITFSettings) -> Optimiser:
    if (name := settings.optimiser) not in OPTIMISERS:
        raise InputError(f"optimiser must be one of {', '.join(OPTIMISERS)}, not {name!r}")
    return OPTIMISERS[name](settings)


def _clipped(gradient: Stacked, largest: float) -> Stacked:
    # In float64, so that a huge gradient is clipped and not taken for an overflow.
    norm = np.linalg.norm(gradient.astype(float), axis=1, keepdims=True)
    return (gradient * np.minimum(1, largest / (norm + 1e-6))).astype(gradient.dtype)
