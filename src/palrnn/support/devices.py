"""Choosing between the CPU and a CUDA GPU."""

import ctypes
import logging
import sys
from functools import cache

from palrnn.support.errors import InputError

logger = logging.getLogger(__name__)


# A GPU gives each model one of its many slow processors.
_FEWEST_MODELS = 16


def device_for(requested: str, trainings: int = 0) -> str:
    """`auto` takes a GPU only for many trainings. Filters launch too many small kernels."""
    if requested == "auto" and trainings < _FEWEST_MODELS:
        return "cpu"
    return resolve_device(requested)


@cache
def resolve_device(requested: str) -> str:
    """Turn `auto`, `cpu` or `cuda` into `cpu` or `cuda`."""
    if requested not in ("auto", "cpu", "cuda"):
        raise InputError(f"device must be auto, cpu or cuda, not {requested!r}")
    if requested == "cpu":
        return "cpu"
    if _has_gpu():
        return "cuda"
    if requested == "cuda":
        raise InputError(
            "device is cuda, but PyTorch sees no CUDA GPU here that it can use. "
            "Use device auto or cpu, or install a CUDA build of PyTorch on a machine with a GPU."
        )
    logger.info("device auto: no CUDA GPU found, falling back to the CPU")
    return "cpu"


def _has_gpu() -> bool:
    # Importing torch takes seconds, which a Linux machine without the driver can save.
    if sys.platform == "linux":
        try:
            ctypes.CDLL("libcuda.so.1")
        except OSError:
            return False
    import torch

    try:  # The driver may be too old for this PyTorch, or the GPU.
        return torch.cuda.is_available() and bool(torch.ones(2, device="cuda").sum() == 2)
    except RuntimeError as error:
        logger.warning("PyTorch cannot use the GPU: %s", str(error).partition("\n")[0])
        return False
