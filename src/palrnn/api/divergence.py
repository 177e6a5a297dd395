"""Telling when a run has left the data for good."""

import numpy as np
from jaxtyping import Bool, Float

from palrnn.api.runs import as_recorded
from palrnn.model.model import Model
from palrnn.support.arrays import AnyArray, Array

# In standard deviations of the training data. The tallest spikes of real recordings reach about 30.
_FAR = 50.0


def has_diverged(
    model: Model, summaries: Float[Array, "*run time observed"], *given: AnyArray
) -> Bool[Array, "*run time"]:
    """True from the first row on that is NaN or far outside the data.

    `given` are what a run starts from and what drives it, standardised. It may follow them beyond
    the training data, as far as ten times their size.
    """
    if model.population:  # A rate is exponential in the states, and may rightly be far off.
        model, runs = model.reduced(), summaries
    else:
        runs = as_recorded(model, summaries, None)
    sizes = [np.fmax.reduce(np.abs(values), axis=None, initial=0) for values in given]
    limit = max(_FAR * _spread(model), 10 * max(sizes, default=0))
    N = runs.shape[-1]
    within = np.abs(model.transform(runs) - model.data_mean[:N]) <= limit * model.data_scale[:N]
    return np.logical_or.accumulate(~within.all(axis=-1), axis=-1)


def _spread(model: Model) -> float:
    """The size of the standardised data, which is 1 unless the model was made without scaling."""
    if model.is_scaled:
        return 1.0
    if model.metadata.noise == "placeholder":  # It has seen no data, which may be in any unit.
        return 200.0
    k = model.n_observed
    return max(1.0, np.sqrt(model.init_mean[:k] ** 2 + np.diag(model.init_cov)[:k]).max())
