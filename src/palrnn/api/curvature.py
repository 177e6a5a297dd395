"""`palrnn.curvature`: the curvature of teacher forcing against that of the evidence."""

import logging
from typing import TYPE_CHECKING, Any

from palrnn.api import sample_sizes
from palrnn.api.alignment import read_for
from palrnn.api.arguments import Data, ModelLike, as_model, checked, forcing_interval
from palrnn.data.pairing import Pairing
from palrnn.data.windows import Windows
from palrnn.settings.curvature import CurvatureSettings
from palrnn.support.devices import device_for

if TYPE_CHECKING:
    from palrnn.results.curvature import Curvature


logger = logging.getLogger(__name__)


def curvature(
    model: ModelLike,
    data: Data,
    *,
    window: int | None = None,
    windows: int | None = None,
    tau: int | None = None,
    paths: int | None = None,
    particles: int | None = None,
    probes: int | None = None,
    seed: int = 0,
    device: str = "auto",
    **reading: Any,
) -> "Curvature":
    """Compare the curvature of the teacher-forcing loss with that of the evidence.

    By Louis' identity the observed information is I_obs = I_path − I_switch. The gap is
    log10(tr I_ITF / tr I_obs), and the missing-information ratio is tr I_switch / tr I_path. All
    are over the weights as stored, so they do not depend on the data's units.

    For a model from the evidence fit, the weights are its U, b and V. Its gates are smooth, so
    I_switch is 0, I_obs is the extended filter's Gauss–Newton matrix, and nothing is sampled.

    Args:
        model: A model, or the path of a model file.
        data: The recording: a file, array, tensor or DataFrame, or a list of them as trials.
        window: The number of steps in a window. The default is 200.
        windows: The most windows. The default follows the problem's size, as do the sizes below.
        tau: The forcing interval of the ITF curvature. The default is the model's.
        paths: The number of gate paths sampled in each window.
        particles: The number of particles in the filter behind each path.
        probes: The number of random probes of each path's Hessian.
        seed: The seed of all random draws.
        device: `auto`, `cpu` or `cuda`. Only teacher forcing uses a GPU, so this runs on the CPU.
        **reading: How to read the data: any option of [`read`][palrnn.read].

    Returns:
        The traces per time step, the gap and the gates' entropy, with Monte Carlo errors.
    """
    from palrnn.paper.curvature.traces import estimate_curvature
    from palrnn.results.curvature import Curvature

    sizes = {"paths": paths, "particles": particles, "probes": probes}
    asked = checked(CurvatureSettings, window=window, windows=windows, **sizes)
    model = as_model(model)
    device_for(device)
    tau = forcing_interval(model, tau)
    cut = Windows(
        Pairing.of(model, read_for(model, data, **reading), drop_outliers=False).recording.rows,
        asked.window,
    )
    model = model.reduced()
    tiles = cut.tile(windows or sample_sizes.curvature_windows(model, cut.length))
    settings = sample_sizes.curvature_settings(model, cut.length, len(tiles), **sizes)
    logger.info("Curvature at tau = %d with %s", tau, "no sampling" if model.factors else settings)
    found = estimate_curvature([model], list(tiles), [tau], settings, seeds=[seed])
    return Curvature(**vars(found[0]))
