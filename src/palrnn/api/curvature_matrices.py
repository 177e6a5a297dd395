"""`palrnn.curvature_matrices`: the curvatures as whole matrices."""

from typing import Any

from jaxtyping import Float

from palrnn.api.alignment import read_for
from palrnn.api.arguments import Data, ModelLike, as_model, checked, forcing_interval
from palrnn.data.pairing import Pairing
from palrnn.settings.curvature import MatrixSettings
from palrnn.support.arrays import Array
from palrnn.support.errors import InputError

_MOST_LATENT_FOR_MATRICES = 64


def curvature_matrices(
    model: ModelLike,
    data: Data,
    *,
    window: int | None = None,
    windows: int | None = None,
    tau: int | None = None,
    paths: int | None = None,
    particles: int | None = None,
    seed: int = 0,
    **reading: Any,
) -> dict[str, Float[Array, "weight weight"]]:
    """Estimate the curvatures as whole matrices, for up to 64 latent units or 4,224 weights.

    Args:
        model: A model, or the path of a model file.
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        window: The number of steps in a window. The default is 200.
        windows: The most windows. The default is 4.
        tau: The forcing interval of the ITF curvature. The default is the model's.
        paths: The number of gate paths sampled in each window. The default is 16.
        particles: The number of particles in the filter behind each path. The default is 16.
        seed: The seed of all random draws.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The matrices `itf_process`, `itf_observation`, `itf_residual`, `path`, `switch` and
            `observed`, over the weights in `Model.theta`. No eigenvalue is clipped.
    """
    from palrnn.paper.curvature.matrices import complete_matrices

    sizes = {"window": window, "windows": windows, "paths": paths, "particles": particles}
    settings, model = checked(MatrixSettings, **sizes), as_model(model)
    if model.theta.size > (most := _MOST_LATENT_FOR_MATRICES * (_MOST_LATENT_FOR_MATRICES + 2)):
        limit = (
            f"{most:,} weights" if model.factors else f"{_MOST_LATENT_FOR_MATRICES} latent units"
        )
        raise InputError(f"whole matrices are limited to {limit}")
    pair = Pairing.of(model, read_for(model, data, **reading), drop_outliers=False)
    trials, tau = pair.recording.rows, forcing_interval(model, tau)
    return complete_matrices(model.reduced(), trials, tau, settings, seed=seed)
