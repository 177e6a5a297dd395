"""What each command costs on a model from the evidence fit, beside a teacher-forced one.

Run `python benchmarks/commands.py [COMMAND ...]`. The teacher-forced model has the default size,
M = 30 and P = 10. Times are CPU seconds of one call with its defaults, from reading the model's
file on. They leave out imports and compilation, which a smaller call does first.
"""

from timing import best_seconds  # isort: skip

import logging
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import palrnn
from palrnn.settings.methods import METHODS
from palrnn.systems.simulation import simulate

FORCED = Path(__file__).parents[1] / "results/published/models/p0.1_o0.1_tau16_seed0_calibrated.npz"


def calls(model: Path, data: np.ndarray, folder: Path) -> dict[str, tuple[Callable, dict]]:
    """Each call, and the arguments that make it small."""
    weights, few = folder / f"{model.stem}.pt", {"window": 5, "windows": 1, "paths": 3}
    palrnn.export_state_dict(model, weights)
    gated = palrnn.load_model(model).n_gated
    return {
        "evidence": (partial(palrnn.evidence, model, data), {"windows": 1, "particles": 2}),
        "curvature": (partial(palrnn.curvature, model, data), few),
        "matrices": (partial(palrnn.curvature_matrices, model, data, windows=1, paths=4), few),
        "evaluate": (partial(palrnn.evaluate, model, data), {"steps": 1000}),
        "forecast": (partial(palrnn.forecast, model, data), {"members": 10}),
        "generate": (partial(palrnn.generate, model, steps=1_000_000), {"steps": 10}),
        "regions": (partial(palrnn.regions, model), {"steps": 1000}),
        "report": (partial(palrnn.write_report, model, data, folder / "report.html"), {}),
        "export": (partial(palrnn.export_state_dict, model, weights), {}),
        "import": (
            partial(palrnn.import_state_dict, weights, gated=gated, data=data, standardize=True),
            {"data": data[:1000]},
        ),
        **{m: (partial(palrnn.finetune, model, data, method=m), {"steps": 1}) for m in METHODS},
    }


def seconds(call: Callable, small: dict) -> float:
    if not small:
        return best_seconds(call, repeats=1)
    call(**small)
    started = time.process_time()
    call()
    return time.process_time() - started


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    recording = simulate("lorenz63", 20_000, 0.1, 0.1, seed=0)
    fitted = palrnn.fit(recording, method="evidence").model
    print(f"{fitted.factors} in {fitted}\n{'':12}{'evidence fit':>14}{'forced':>8}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as name:
        palrnn.save_model(fitted, factored := Path(name, "fitted.npz"))
        own, forced = (calls(model, recording, Path(name)) for model in (factored, FORCED))
        for command in sys.argv[1:] or own:
            new, old = seconds(*own[command]), seconds(*forced[command])
            print(f"{command:12}{new:14.2f}{old:8.2f}{new / old:7.2f}", flush=True)
