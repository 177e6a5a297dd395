"""Fitting the outside peers, in the benchmark's own environment."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.attractors import reservoir, sindy, tuning
from benchmarks.attractors.cases import Case
from benchmarks.attractors.scoring import ROWS, RUNS, FreeRuns
from palrnn.support.arrays import Values
from palrnn.support.seeds import generator

PEERS: dict[str, Callable[[tuning.Recording], Iterator[tuning.Candidate]]] = {
    "sindy": partial(sindy.candidates, weak=False),
    "weak-sindy": partial(sindy.candidates, weak=True),
    "reservoir": reservoir.candidates,
}


def fit_peer(method: str, case: Case, recording: Path, out: Path) -> dict[str, Any]:
    """Writes the free runs to `out`. The CPU time covers every candidate and the choice."""
    values = np.load(recording)
    if method == "cloud":
        _cloud(values).save(out)
        return {}
    began = time.process_time()
    given = tuning.Recording(values, case.noise, case.is_map)
    try:
        chosen = tuning.choose(PEERS[method](given), given)
    except (ValueError, np.linalg.LinAlgError) as error:
        return {"error": str(error)}
    seconds = time.process_time() - began
    tuning.free_runs(chosen).save(out)
    return {"cpu_seconds": seconds, "settings": chosen.settings}


def _cloud(values: Values) -> FreeRuns:
    """A control with no dynamics: independent points with the recording's mean and covariance."""
    mean, covariance = values.mean(axis=0), np.atleast_2d(np.cov(values.T))
    points = generator("cloud").multivariate_normal(mean, covariance, (RUNS, ROWS))
    return FreeRuns(points, np.empty(0))
