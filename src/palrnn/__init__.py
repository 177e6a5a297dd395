"""Learn a chaotic system from a noisy recording, and know how far to trust the model.

The names below are the public API. Each is imported on first use, so that the command line and
the Snakefile start at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from palrnn.api.attractors import attractors as attractors
    from palrnn.api.backtest import backtest as backtest
    from palrnn.api.curvature import curvature as curvature
    from palrnn.api.curvature_matrices import curvature_matrices as curvature_matrices
    from palrnn.api.equations import equations as equations
    from palrnn.api.evaluate import evaluate as evaluate
    from palrnn.api.evidence import evidence as evidence
    from palrnn.api.export_state_dict import export_state_dict as export_state_dict
    from palrnn.api.finetune import finetune as finetune
    from palrnn.api.fit import fit as fit
    from palrnn.api.forecast import forecast as forecast
    from palrnn.api.generate import generate as generate
    from palrnn.api.import_state_dict import import_state_dict as import_state_dict
    from palrnn.api.lyapunov import lyapunov as lyapunov
    from palrnn.api.read import read as read
    from palrnn.api.regions import regions as regions
    from palrnn.api.save_model import save_model as save_model
    from palrnn.api.simplify import simplify as simplify
    from palrnn.api.smooth import smooth as smooth
    from palrnn.api.write_report import write_report as write_report
    from palrnn.data.series import Series as Series
    from palrnn.model.file import load_model as load_model
    from palrnn.model.model import Model as Model
    from palrnn.support.errors import Diverged as Diverged
    from palrnn.support.errors import InputError as InputError

_FUNCTIONS = (
    "attractors",
    "backtest",
    "curvature",
    "curvature_matrices",
    "equations",
    "evaluate",
    "evidence",
    "export_state_dict",
    "finetune",
    "fit",
    "forecast",
    "generate",
    "import_state_dict",
    "lyapunov",
    "read",
    "regions",
    "save_model",
    "simplify",
    "smooth",
    "write_report",
)
_HOMES = {
    **{name: f"api.{name}" for name in _FUNCTIONS},
    "Model": "model.model",
    "load_model": "model.file",
    "Series": "data.series",
    "Diverged": "support.errors",
    "InputError": "support.errors",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'palrnn' has no attribute {name!r}")
    return getattr(import_module(f"palrnn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
