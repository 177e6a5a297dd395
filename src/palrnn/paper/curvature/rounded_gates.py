"""Both curvatures of a factored model, over its own weights θ = (U, b, V), for each time step.

Its gates are smooth functions of the state, so no sequence of gates is missing from the data:
I_switch is 0, and I_obs = I_path is the extended filter's Gauss–Newton matrix. Nothing is sampled.
"""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float
from scipy.special import entr

from palrnn.inference.anchors import anchored, with_anchors
from palrnn.inference.lane_evidence import filter_in_lanes, information_diagonal, linearize
from palrnn.model.rounded_gates import Factors
from palrnn.paper.curvature.louis import WindowTraces
from palrnn.support.arrays import Array, ByChannel, WindowStack
from palrnn.support.errors import InputError

_SENSITIVITY_VALUES = 2**20
_MOST_SENSITIVITIES = 2**21
Square = Float[Array, "weight weight"]


def filter_traces(factors: Factors, windows: WindowStack) -> WindowTraces:
    """A gate's entropy is that of a ReLU with a uniform threshold, at the filtered states."""
    if (size := factors.n_states * factors.theta.size) > _MOST_SENSITIVITIES:
        raise InputError(
            f"the model is too large for its curvature: states times weights is {size:,}, and the "
            f"limit is {_MOST_SENSITIVITIES:,}"
        )
    trace = information_diagonal(*_started(factors, windows)).sum() / windows[..., 0].size
    runs = zip(filter_in_lanes(factors, windows), windows[..., factors.n_channels :], strict=True)
    shares = (factors.slopes(run.means, inputs)[:-1] for run, inputs in runs)
    nats = np.mean([np.sum(entr(p) + entr(1 - p)) / max(p.size, 1) for p in shares])
    return WindowTraces(np.array([trace, 0.0, nats / np.log(2)]), np.zeros((3, 3)), 1.0)


def forced_traces(factors: Factors, windows: WindowStack, tau: int) -> dict[str, float]:
    squares = sum(np.einsum("wcn,wcn->c", J, J) for J in _jacobians(factors, windows, tau))
    weightings = _precisions(factors, windows, tau).items()
    return {name: float(p @ squares) / windows[..., 0].size for name, p in weightings}


def whole_matrices(factors: Factors, windows: WindowStack, tau: int) -> dict[str, Square]:
    steps, size = windows[..., 0].size, factors.theta.size
    rows, matrices = np.concatenate(list(_jacobians(factors, windows, tau))), {}
    for name, precision in _precisions(factors, windows, tau).items():
        root = (rows * np.sqrt(precision / steps)[:, None]).reshape(-1, size)
        matrices[f"itf_{name}"] = root.T @ root
    local = linearize(*_started(factors, windows), stride=1, precise=True)
    path = local.matrix / (steps if np.isfinite(local.log_evidence) else np.nan)
    return {**matrices, "path": path, "switch": np.zeros_like(path), "observed": path.copy()}


def _started(factors: Factors, windows: WindowStack) -> tuple[Factors, WindowStack]:
    """Anchors are no data, so those of an encoder may only start the filter."""
    return anchored(factors), np.array(with_anchors(factors, windows, only_at_start=True))


def _forced_states(
    factors: Factors, windows: WindowStack, tau: int
) -> Iterator[Float[Array, "window state+input"]]:
    """The forced state and inputs at each step but the last. Hidden states start at their mean."""
    x, N = np.tile(factors.init_mean, (len(windows), 1)), factors.n_channels
    for t, rows in enumerate(windows.swapaxes(0, 1)[:-1]):
        if t % tau == 0:
            x[:, :N] = np.where(np.isnan(rows[:, :N]), x[:, :N], rows[:, :N])
        x = np.c_[x, rows[:, N:]]
        yield x
        x = factors.step(x)


def _precisions(factors: Factors, windows: WindowStack, tau: int) -> dict[str, ByChannel]:
    N = factors.n_channels
    seen = ~np.isnan(windows[:, 1:, :N])
    predicted = np.stack([factors.step(x) for x in _forced_states(factors, windows, tau)], axis=1)
    squares = np.sum(np.where(seen, predicted[..., :N] - windows[:, 1:, :N], 0) ** 2, axis=(0, 1))
    residual = np.divide(seen.sum(axis=(0, 1)), squares, out=np.ones(N), where=squares != 0)
    return {"process": 1 / factors.Q[:N], "observation": 1 / factors.R, "residual": residual}


def _jacobians(
    factors: Factors, windows: WindowStack, tau: int
) -> Iterator[Float[Array, "window channel weight"]]:
    """∂(forced prediction)/∂θ for each group of windows and each t ≥ 1; 0 for a missing value."""
    N, shape = factors.n_channels, (factors.n_states, factors.theta.size)
    size = max(1, _SENSITIVITY_VALUES // (shape[0] * shape[1]))
    for group in np.split(windows, range(size, len(windows), size)):
        S, seen = np.zeros((len(group), *shape)), ~np.isnan(group[..., :N])
        for t, x in enumerate(_forced_states(factors, group, tau)):
            if t % tau == 0:  # The data do not depend on the weights.
                S[:, :N][seen[:, t]] = 0
            S = factors.jacobian(x) @ S + factors.weight_jacobian(x)
            yield S[:, :N] * seen[:, t + 1, :, None]
