"""Learn a chaotic system from a noisy recording, and know how far to trust the model.

The names below are the public API. Each is imported on first use, so that the command line and
the Snakefile start at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from palrnn.api.chaos import lyapunov as lyapunov
    from palrnn.api.exchange import export_state_dict as export_state_dict
    from palrnn.api.exchange import import_state_dict as import_state_dict
    from palrnn.api.finetuning import finetune as finetune
    from palrnn.api.fitting import fit as fit
    from palrnn.api.inputs import read as read
    from palrnn.api.interpreting import regions as regions
    from palrnn.api.interpreting import write_report as write_report
    from palrnn.api.measuring import curvature as curvature
    from palrnn.api.measuring import curvature_matrices as curvature_matrices
    from palrnn.api.measuring import evaluate as evaluate
    from palrnn.api.measuring import evidence as evidence
    from palrnn.api.predicting import forecast as forecast
    from palrnn.api.predicting import generate as generate
    from palrnn.api.save_model import save_model as save_model
    from palrnn.api.smoothing import smooth as smooth
    from palrnn.data.series import Series as Series
    from palrnn.models.model import Model as Model
    from palrnn.models.model_file import load_model as load_model
    from palrnn.support.errors import Diverged as Diverged
    from palrnn.support.errors import InputError as InputError

_NAMES = {
    "api.chaos": ("lyapunov",),
    "api.exchange": ("export_state_dict", "import_state_dict"),
    "api.finetuning": ("finetune",),
    "api.fitting": ("fit",),
    "api.inputs": ("read",),
    "api.interpreting": ("regions", "write_report"),
    "api.measuring": ("curvature", "curvature_matrices", "evaluate", "evidence"),
    "api.predicting": ("forecast", "generate"),
    "api.save_model": ("save_model",),
    "api.smoothing": ("smooth",),
    "models.model": ("Model",),
    "models.model_file": ("load_model",),
    "data.series": ("Series",),
    "support.errors": ("Diverged", "InputError"),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'palrnn' has no attribute {name!r}")
    return getattr(import_module(f"palrnn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
