"""Gradient ascent on the moment filter's evidence, in the weights and the noise together."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from jaxtyping import Float

from palrnn.model.equations import split_theta
from palrnn.model.model import Model
from palrnn.paper.filters import compiled
from palrnn.paper.filters.batch import Batch
from palrnn.paper.finetuning.adam import Adam
from palrnn.paper.finetuning.kronecker import KroneckerAdam
from palrnn.paper.finetuning.traps import trap_gradient
from palrnn.settings.finetuning import GuardedSettings
from palrnn.support.arrays import AnyArray, Array, WindowStack

_WARM_UP = 20
# The running mean spans about this share of the steps so far.
_AVERAGED_SHARE = 1 / 8
# A window on which the filter lost track can have a gradient a thousand times the others'.
_LARGEST_NORM_OVER_MEDIAN = 5.0
_GATED_A_RATE = 1e-4
_STEPS_BETWEEN_TRAP_SEARCHES = 40
# The hidden units' noise falls over this share of the steps, but never faster than the weights
# can follow.
_ANNEALED_SHARE, _FEWEST_ANNEALING_STEPS = 0.4, 100
Packed = Float[Array, " weight+latent+channel"]


def pack(model: Model) -> Packed:
    """What the ascent moves, as one vector: θ, log Q, log R."""
    return np.concatenate([model.theta, np.log(model.Q), np.log(model.R)])


def unpack(model: Model, vector: Packed) -> Model:
    theta, log_Q, log_R = np.split(vector, np.cumsum([len(model.theta), model.n_latent]))
    A, W, h = split_theta(theta, model.n_latent)
    return replace(model, A=A, W=W, h=h, Q=np.exp(log_Q), R=np.exp(log_R))


def annealing_steps(settings: GuardedSettings) -> int:
    """The step at which the hidden units' noise is down to `settings.hidden_noise`."""
    return max(round(_ANNEALED_SHARE * settings.steps), _FEWEST_ANNEALING_STEPS)


@dataclass(frozen=True)
class Ascent:
    """The state after `step` steps. `position` and `average` are packed models.

    `traps` is the latest `trap_gradient`.
    """

    step: int
    position: Packed
    average: Packed
    traps: Float[Array, "latent latent"]
    matrix: KroneckerAdam
    diagonal: Adam

    @classmethod
    def start(cls, model: Model) -> Self:
        M, diagonal = model.n_latent, np.zeros(2 * model.n_latent + model.n_channels)
        return cls(
            0,
            pack(model),
            pack(model),
            np.zeros((M, M)),
            KroneckerAdam.start(M, M + 1),
            Adam.like(diagonal),
        )

    def advanced(self, model: Model, windows: WindowStack, settings: GuardedSettings) -> Self:
        """One step on these windows. `model` gives all that the ascent does not move."""
        step, M, current = self.step + 1, model.n_latent, unpack(model, self.position)
        gradients = _gradients(current, windows)
        if not len(gradients):
            return replace(self, step=step, position=self.average)
        d_A, d_W, d_h = split_theta(gradients, M)
        is_due = settings.trap_penalty > 0 and self.step % _STEPS_BETWEEN_TRAP_SEARCHES == 0
        traps = trap_gradient(current) if is_due else self.traps
        push = settings.trap_penalty * windows.shape[1] * np.column_stack([traps, np.zeros(M)])
        matrix = self.matrix.updated(np.dstack([d_W, d_h]), step, settings.precondition, push)
        diagonal = replace(self.diagonal)
        others = diagonal.direction(np.hstack([d_A, gradients[:, M * (M + 2) :]]).mean(axis=0))
        pace = min(1, step / _WARM_UP) * (1 + np.cos(np.pi * self.step / settings.steps)) / 2
        move = matrix.move(
            step, pace * settings.rate, len(gradients), settings.trust * windows.shape[1]
        )
        # On a linear unit, A_i would only repeat W_ii.
        is_gated = np.arange(M) >= M - model.n_gated
        position = self.position + np.concatenate(
            [
                pace * _GATED_A_RATE * others[:M] * is_gated,
                move[:, :M].ravel(),
                move[:, M],
                pace * settings.noise_rate * others[M : 2 * M],
                pace * settings.noise_rate / 3 * others[2 * M :],
            ]
        )
        position[M * (M + 2) :] = np.maximum(position[M * (M + 2) :], np.log(settings.floor))
        share = 1 / (1 + _AVERAGED_SHARE * step) if settings.average else 1.0
        average = self.average + share * (position - self.average)
        if settings.hidden_noise:
            # Noise that passes a ReLU shifts its mean. The weights would allow for that shift,
            # and without noise the model would then run at the wrong pace.
            hidden = slice(M * (M + 2) + model.n_channels, M * (M + 3))
            done = min(1, step / annealing_steps(settings))
            first, last = np.log(model.Q[model.n_channels :]), np.log(settings.hidden_noise)
            position[hidden] = average[hidden] = first + done * np.minimum(last - first, 0)
        return type(self)(step, position, average, traps, matrix, diagonal)

    def to_arrays(self) -> dict[str, AnyArray]:
        own = {
            "step": np.array(self.step),
            "position": self.position,
            "average": self.average,
            "traps": self.traps,
        }
        diagonal = {f"diagonal_{name}": value for name, value in vars(self.diagonal).items()}
        return own | vars(self.matrix) | diagonal

    @classmethod
    def from_arrays(cls, saved: Mapping[str, AnyArray]) -> Self:
        matrix = KroneckerAdam(*(saved[field.name] for field in fields(KroneckerAdam)))
        diagonal = Adam(
            saved["diagonal_mean"], saved["diagonal_square"], int(saved["diagonal_count"])
        )
        return cls(
            int(saved["step"]),
            saved["position"],
            saved["average"],
            saved["traps"],
            matrix,
            diagonal,
        )


def _gradients(model: Model, windows: WindowStack) -> Float[Array, "usable weight+latent+channel"]:
    """The packed gradient on each window, with outliers shortened and overflows left out."""
    score = compiled.score(Batch.over(model, windows))
    with np.errstate(over="ignore", invalid="ignore"):
        gradients = np.hstack([score.theta, score.Q * model.Q, score.R * model.R])
        norms = np.linalg.norm(gradients, axis=1)
    usable = np.isfinite(norms) & (norms > 0)
    if not usable.any():
        return gradients[usable]
    largest = _LARGEST_NORM_OVER_MEDIAN * np.median(norms[usable])
    return gradients[usable] * np.minimum(1, largest / norms[usable])[:, None]
