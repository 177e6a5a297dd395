"""The free runs of a palrnn model, from the starts that `generate` would use."""

from pathlib import Path

import numpy as np

from benchmarks.attractors.scoring import BURN_IN, ROWS, RUNS, FreeRuns
from palrnn.analysis.exponents import free_run
from palrnn.analysis.runs import draw_starts
from palrnn.model.file import load_model
from palrnn.settings.dynamics import DynamicsSettings


def free_runs(path: Path) -> FreeRuns:
    model = load_model(path)
    settings = DynamicsSettings(steps=ROWS, burn_in=BURN_IN, exponents=2)
    runs = [free_run(model, start, settings) for start in draw_starts(model, RUNS, 0)]
    values = [model.to_data_units(model.sensor.expand(run.values)) for run in runs]
    return FreeRuns(np.array(values), np.mean([run.exponents for run in runs], axis=0))
