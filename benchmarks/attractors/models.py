"""The free runs of a palrnn model, from the starts that `generate` would use."""

from pathlib import Path

import numpy as np

from benchmarks.attractors.scoring import BURN_IN, ROWS, RUNS, FreeRuns
from palrnn.analysis.exponents import exponents, stretches
from palrnn.analysis.runs import draw_starts, run_orbit
from palrnn.model.file import load_model


def free_runs(path: Path) -> FreeRuns:
    model = load_model(path)
    orbits = [run_orbit(model, start, BURN_IN + ROWS) for start in draw_starts(model, RUNS, 0)]
    spectra = [exponents(stretches(model, orbit, 2)[BURN_IN:], None) for orbit in orbits]
    values = [model.to_data_units(orbit.values[BURN_IN:]) for orbit in orbits]
    return FreeRuns(np.array(values), np.mean(spectra, axis=0))
