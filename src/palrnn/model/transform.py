"""Powers of channels that cannot be negative, under which their noise is more even."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Bool, Float

from palrnn.support.arrays import Array, ByChannel

Rows = Float[Array, "*step channel"]
_LARGEST_LOG = 300.0


@dataclass(frozen=True, eq=False)
class Transform:
    """Box and Cox's, of 1 + value / offset, where the power 0 is the logarithm.

    A channel is then never below 0, on the way in or out. The offset 0 leaves it as it is.
    """

    power: ByChannel
    offset: ByChannel

    @classmethod
    def none(cls, channels: int) -> Self:
        return cls(np.ones(channels), np.zeros(channels))

    @property
    def applies(self) -> Bool[Array, " channel"]:
        return self.offset > 0

    def __bool__(self) -> bool:
        return bool(self.applies.any())

    def __call__(self, values: Rows) -> Rows:
        if not self:
            return values
        from scipy.special import boxcox1p  # Opening a model needs no SciPy.

        return np.where(self.applies, boxcox1p(self._ratio(values), self.power), values)

    def undone(self, values: Rows) -> Rows:
        if not self:
            return values
        from scipy.special import inv_boxcox1p

        own = np.clip(values, 0, np.where(self.power < 0.1, _LARGEST_LOG, np.inf))
        return np.where(self.applies, self.offset * inv_boxcox1p(own, self.power), values)

    def slopes(self, values: Rows) -> Rows:
        """Its derivative at these values of the data."""
        own = (1 + self._ratio(values)) ** (self.power - 1) / self._unit
        return np.where(np.isnan(values), np.nan, np.where(self.applies, own, 1))

    def log_jacobian(self, values: Rows) -> Float[Array, "*step"]:
        """What turns each row's log density into one over the data. Missing values add nothing."""
        return np.nansum(np.log(self.slopes(values)), axis=-1)

    @property
    def _unit(self) -> ByChannel:
        return np.where(self.applies, self.offset, 1)

    def _ratio(self, values: Rows) -> Rows:
        return np.maximum(values, 0) / self._unit
