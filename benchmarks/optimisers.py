"""The CPU time in which SOAP reaches the loss and the D_stsp of the paper's RAdam recipe.

Run `python benchmarks/optimisers.py [SEEDS [RADAM_UPDATES]]`. Both train the paper's model with
τ = 16 on Lorenz-63 at noise (0.1, 0.1). The loss is that of fresh data, and D_stsp is the mean over
free runs. Errors are standard errors over seeds.
"""

from palrnn.data.recording import Recording

import timing  # noqa: F401  # isort: skip

import sys
import time

import numpy as np
import pandas as pd

from palrnn.analysis.distances import state_space_divergence
from palrnn.analysis.runs import free_values
from palrnn.paper.forcing.rollout import residual_variances
from palrnn.paper.forcing.train import Run, train_itf
from palrnn.settings.itf import ITFSettings
from palrnn.systems.simulation import simulate

TAU, FREE_RUNS = 16, 4
RAW = simulate("lorenz63", 80_000, 0.1, 0.1, 0)
TRAIN, TEST, TRUTH = (
    (values - RAW.mean(axis=0)) / RAW.std(axis=0)
    for values in (
        RAW,
        simulate("lorenz63", 20_100, 0.1, 0.1, 1),
        simulate("lorenz63", 50_000, 0, 0, 2),
    )
)
SOAP = [ITFSettings(optimiser="soap", first_rate=3e-3, updates=n) for n in (2000, 4000)]


def measure(settings: ITFSettings, seed: int) -> dict[str, float | str]:
    started = time.process_time()
    (trained,) = train_itf([TRAIN], [Run(TAU, seed)], settings)
    row = {"optimiser": settings.optimiser, "updates": settings.updates}
    row["seconds"] = time.process_time() - started
    if model := trained.model:
        runs = (
            free_values(model, len(TRUTH), n, recording=Recording([TRAIN]))
            for n in range(FREE_RUNS)
        )
        row["loss"] = residual_variances(model, TEST.reshape(-1, 201, 3), TAU).mean()
        row["D_stsp"] = np.mean([state_space_divergence(TRUTH, run) for run in runs])
    return row


def main(seeds: int = 3, radam_updates: int = ITFSettings().updates) -> None:
    for name in ("radam", "soap"):  # Loads the kernels.
        train_itf([TRAIN[:1000]], [Run(TAU, 0)], ITFSettings(optimiser=name, updates=1))
    every = [ITFSettings(updates=radam_updates), *SOAP]
    rows = pd.DataFrame(measure(settings, seed) for seed in range(seeds) for settings in every)
    radam = rows.query("optimiser == 'radam'")["seconds"].mean()
    rows["time over RAdam's"] = rows["seconds"] / radam
    rows["the same for one update"] = rows["time over RAdam's"] * radam_updates / rows["updates"]
    print(rows.groupby(["optimiser", "updates"]).agg(["mean", "sem"]).round(5).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
