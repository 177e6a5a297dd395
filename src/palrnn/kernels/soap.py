"""One step of SOAP (Vyas et al., 2024): Adam in the eigenbases of two Kronecker factors.

For the gradient G of a matrix of weights, such as [A W h Bᵀ] in teacher forcing, the factors
are running sums of G Gᵀ and Gᵀ G. The loss is far more curved along some mixtures of rows and
columns than along others, and in the factors' eigenbases Adam gives each mixture its own rate.
"""

import math
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from palrnn.kernels.jit import kernel
from palrnn.support.arrays import Array

MOMENTUM, MEMORY, EPSILON = 0.9, 0.99, 1e-8
# One window that runs away must not fill the moments.
LARGEST_NORM_OVER_USUAL = 3.0
# A dead unit's entries would decay into denormals, which are very slow.
_NEGLIGIBLE = 1e-30
Matrices = Float[Array, "model row column"]
Stacked = Float[Array, "model weight"]
Matrix = Float[Array, "row column"]


def first_state(weights: Stacked, rows: int, columns: int) -> dict[str, Any]:
    """The arguments of `soap_step` that it keeps from one step to the next."""
    models, sides = len(weights), {"row": rows, "column": columns}
    shapes = dict.fromkeys(("mean", "square"), (rows, columns))
    shapes |= {f"{side}_factor": (size, size) for side, size in sides.items()}
    state = {name: np.zeros((models, *shape), np.float32) for name, shape in shapes.items()}
    for side, size in sides.items():
        state[f"{side}_basis"] = np.tile(np.eye(size, dtype=np.float32), (models, 1, 1))
    return state | {"weights": weights, "usual_norm": np.zeros(models)}


def renew_bases(state: dict[str, Any]) -> None:
    """The second moment is carried over as if its entries were uncorrelated."""
    rows, columns = (np.linalg.eigh(state[f"{side}_factor"])[1] for side in ("row", "column"))
    left, right = rows.mT @ state["row_basis"], state["column_basis"].mT @ columns
    state["mean"] = left @ state["mean"] @ right
    state["square"] = left**2 @ state["square"] @ right**2
    state["row_basis"], state["column_basis"] = rows, columns


def correction(number: int) -> float:
    """Adam's correction of its moments' bias, at the update `number`."""
    return float((1 - MEMORY**number) ** 0.5 / (1 - MOMENTUM**number))


@kernel
def soap_step(
    weights: Stacked,
    usual_norm: Float[Array, " model"],
    mean: Matrices,
    square: Matrices,
    row_factor: Float[Array, "model row row"],
    column_factor: Float[Array, "model column column"],
    row_basis: Float[Array, "model row row"],
    column_basis: Float[Array, "model column column"],
    gradient: Stacked,
    places: Int[Array, "row column"],
    size: float,
    losses: Float[Array, " model"],
) -> None:
    """Update each model in place, or set its loss to NaN if that or its gradient is not finite.

    `places` says where each entry of the matrix lies among the weights. Adam's moments, `mean`
    and `square`, are held in the bases. `size` is the rate with Adam's corrections of bias.
    """
    G = np.empty(places.shape, np.float32)
    for k in range(len(weights)):
        squares = 0.0
        for i in range(gradient.shape[1]):
            squares += np.float64(gradient[k, i]) ** 2
        if not math.isfinite(losses[k] + squares):
            losses[k] = np.nan
            continue
        norm = math.sqrt(squares)
        usual = usual_norm[k] if usual_norm[k] > 0 else min(norm, 1.0)
        allowed = min(norm, LARGEST_NORM_OVER_USUAL * usual)
        usual_norm[k] = MOMENTUM * usual + (1 - MOMENTUM) * allowed
        shrink = allowed / norm if allowed < norm else 1.0
        for i in range(len(G)):
            for j in range(places.shape[1]):
                G[i, j] = shrink * gradient[k, places[i, j]]
        _accumulate(row_factor[k], G @ G.T)
        _accumulate(column_factor[k], G.T @ G)
        turned = row_basis[k].T @ G @ column_basis[k]
        _adam(mean[k], square[k], turned)
        move = row_basis[k] @ turned @ column_basis[k].T
        for i in range(len(G)):
            for j in range(places.shape[1]):
                weights[k, places[i, j]] -= size * move[i, j]


@kernel
def _accumulate(total: Matrix, term: Matrix) -> None:
    for i in range(total.shape[0]):
        for j in range(total.shape[1]):
            value = np.float32(MEMORY) * total[i, j] + term[i, j]
            total[i, j] = value if abs(value) > np.float32(_NEGLIGIBLE) else np.float32(0)


@kernel
def _adam(mean: Matrix, square: Matrix, gradient: Matrix) -> None:
    """Take in the gradient, and overwrite it with Adam's direction."""
    zero, negligible = np.float32(0), np.float32(_NEGLIGIBLE)
    for i in range(mean.shape[0]):
        for j in range(mean.shape[1]):
            g = gradient[i, j]
            first = np.float32(MOMENTUM) * mean[i, j] + np.float32(1 - MOMENTUM) * g
            second = np.float32(MEMORY) * square[i, j] + np.float32(1 - MEMORY) * g * g
            mean[i, j] = first if abs(first) > negligible else zero
            square[i, j] = second if second > negligible else zero
            gradient[i, j] = first / (np.sqrt(second) + np.float32(EPSILON))
