"""`palrnn.save_model`."""

from pathlib import Path

from palrnn.model import file
from palrnn.model.model import Model
from palrnn.support.written import record_written


def save_model(model: Model, path: str | Path) -> None:
    """Write a model file, which is then either whole or absent.

    Args:
        model: The model.
        path: The file to write, usually ending in `.npz`.
    """
    file.save_model(model, path)
    record_written(path, "model")
