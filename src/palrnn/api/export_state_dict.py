"""`palrnn.export_state_dict`: a model's weights as a PyTorch state dict."""

import logging

from palrnn.api.arguments import ModelLike, PathLike, as_model, writable
from palrnn.model.state_dict import save_state_dict
from palrnn.support.written import record_written

logger = logging.getLogger(__name__)


def export_state_dict(model: ModelLike, path: PathLike) -> None:
    """Write A, W, h, B, and any C and O, as float32 tensors. Noise and scaling are left behind.

    Args:
        model: A model, or the path of a model file.
        path: The file to write, usually ending in `.pt`.
    """
    model = as_model(model, uses_noise=False)
    save_state_dict(model, writable(path))
    record_written(path, "state dict")
    if model.factors:
        logger.warning("Start the network at the model's init_mean: x B lacks the gates' biases")
    if model.n_inputs:
        logger.warning("C weighs the inputs as (u − input_mean) / input_scale")
    if model.population:
        logger.warning("The network's first units x give the rates exp(count_bias + O x)")
    elif model.transform:
        logger.warning("The network reads transformed channels: use the model's to_model_units")
    elif model.is_scaled:
        logger.warning("A state dict has no scaling: give the network (x − data_mean) / data_scale")
