"""The model's equations, stated once for NumPy arrays and PyTorch tensors alike:

    z' = A ⊙ z + W φ(z) + h + C u        x = O z

φ passes the first units as they are and multiplies each of the last `n_gated` by its gate. Without
gate noise a gate is open where its unit is positive, which makes φ a ReLU. The only other
statements of the step are the compiled twins in `kernels`, which are tested against this one.
"""

import sys
from dataclasses import dataclass
from typing import Any

from jaxtyping import Float, Shaped

States = Float[Any, "... latent"]
Gates = Shaped[Any, "... gate"]
Outputs = Float[Any, "... channel"]
Inputs = Float[Any, "... input"]


class Equations:
    """What follows from the weights. Without `C` there are no inputs. `O` reads as many of the
    first units as it has columns, and without it the first `n_channels` are observed as they are.
    Weights may have leading axes, one entry for each model."""

    A: Float[Any, "... latent"]
    W: Float[Any, "... latent latent"]
    h: Float[Any, "... latent"]
    n_gated: int
    C: Float[Any, "latent input"] | None = None
    O: Float[Any, "channel observed"] | None = None  # noqa: E741

    @property
    def n_channels(self) -> int:
        raise NotImplementedError

    @property
    def n_latent(self) -> int:
        return self.A.shape[-1]

    def gated(self, z: States) -> Gates:
        return z[..., self.n_latent - self.n_gated :]

    def slopes(self, gates: Gates) -> States:
        """The derivative of φ: 1 on a linear unit, and its gate on a gated one."""
        xp, shape = _library(self.A), (*gates.shape[:-1], self.n_latent - self.n_gated)
        return xp.concat([xp.ones(shape, dtype=self.A.dtype, device=self.A.device), gates], axis=-1)

    def activation(self, z: States, gates: Gates | None = None) -> States:
        """φ(z), with the given gates or else with those that z opens."""
        return z * self.slopes(self.gated(z) > 0 if gates is None else gates)

    def drive(self, inputs: Inputs | None = None) -> States:
        """h + C u: all of a step that does not depend on the state. By default u is 0."""
        return self.h if self.C is None or inputs is None else self.h + inputs @ self.C.mT

    def mix(self, z: States, activation: States, inputs: Inputs | None = None) -> States:
        """The next state for any value of φ(z), such as its mean under uncertain gates."""
        return self.A * z + activation @ self.W.mT + self.drive(inputs)

    def step(self, z: States, gates: Gates | None = None, inputs: Inputs | None = None) -> States:
        return self.mix(z, self.activation(z, gates), inputs)

    def jacobian(self, gates: Gates) -> Float[Any, "... latent latent"]:
        """F(c) = diag(A) + W diag(1, …, 1, c)."""
        identity = _library(self.A).eye(self.n_latent, dtype=self.A.dtype, device=self.A.device)
        W = self.W if self.W.ndim == 2 else self.W[..., None, :, :]
        return self.A[..., None] * identity + W * self.slopes(gates)[..., None, :]

    def observe(self, z: States) -> Outputs:
        if self.O is None:
            return z[..., : self.n_channels]
        return z[..., : self.O.shape[-1]] @ self.O.mT

    def observed_variance(self, variances: States) -> Outputs:
        """Each channel's variance, if the units vary independently."""
        if self.O is None:
            return self.observe(variances)
        return variances[..., : self.O.shape[-1]] @ (self.O**2).mT

    def force(self, z: States, x: Outputs, share: float = 1.0) -> States:
        """Move z by `share` of the way to the teacher state, which explains x. NaN forces nothing.

        Identity teacher forcing takes the whole way every τ steps, and generalized teacher forcing
        a smaller share at every step.
        """
        xp, predicted = _library(z), self.observe(z)
        target = xp.where(xp.isnan(x), predicted, x)
        if share != 1:
            target = predicted + share * (target - predicted)
        if self.O is not None:
            target = z[..., : self.O.shape[-1]] + (target - predicted) @ xp.linalg.pinv(self.O).mT
        return xp.concat([target, z[..., target.shape[-1] :]], axis=-1)


@dataclass(frozen=True, eq=False)
class Weights(Equations):
    """Bare weights. For K models, A and h are (K, 1, latent), so states are (K, any, latent)."""

    A: Any
    W: Any
    h: Any
    n_gated: int
    channels: int
    C: Any = None
    O: Any = None  # noqa: E741

    @classmethod
    def of(cls, theta: Float[Any, "model weight"], M: int, gated: int, channels: int) -> "Weights":
        A, W, h = split_theta(theta, M)
        return cls(A[:, None], W, h[:, None], gated, channels)

    @property
    def n_channels(self) -> int:
        return self.channels


def split_theta(theta: Float[Any, "... weight"], n_latent: int) -> tuple[Any, Any, Any]:
    """Views of A, W and h, which lie in that order along the last axis."""
    end = n_latent * (n_latent + 1)
    W = theta[..., n_latent:end].reshape(*theta.shape[:-1], n_latent, n_latent)
    return theta[..., :n_latent], W, theta[..., end : end + n_latent]


def _library(array: Any) -> Any:
    """NumPy or PyTorch, whose functions used here have the same names and arguments."""
    return sys.modules[type(array).__module__.partition(".")[0]]
