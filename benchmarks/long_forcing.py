"""Whether teacher forcing at τ = 64 fails by its objective or by its optimiser.

Run `python benchmarks/long_forcing.py NOISE [SEEDS]`, for Lorenz-63 with that much noise of both
kinds. Every model is scored by the loss at τ = 64 on fresh data. If a chaotic model has the least,
then the optimiser is at fault. Errors are standard errors over seeds.
"""

from palrnn.data.recording import Recording

import timing  # noqa: F401  # isort: skip

import sys

import numpy as np
import pandas as pd

from palrnn.analysis.distances import state_space_divergence
from palrnn.analysis.exponents import core_statuses, worst_status
from palrnn.analysis.runs import draw_starts, free_values
from palrnn.paper.forcing.rollout import residual_variances
from palrnn.paper.forcing.train import Run, train_itf
from palrnn.settings.itf import ITFSettings
from palrnn.systems.simulation import simulate

LONG, SHORT, STEPS, STARTS = 64, 16, 50_000, 4
SOAP = ITFSettings(optimiser="soap", first_rate=3e-3, updates=20_000)
TRAININGS = [(LONG, ITFSettings()), (LONG, SOAP), (SHORT, SOAP)]


def main(noise: float, seeds: int) -> None:
    raw = simulate("lorenz63", 80_000, noise, noise, 0)
    others = simulate("lorenz63", 80_400, noise, noise, 1), simulate("lorenz63", STEPS, 0, 0, 2)
    train, test, truth = ((part - raw.mean(axis=0)) / raw.std(axis=0) for part in (raw, *others))

    def measure(tau: int, settings: ITFSettings, seed: int) -> dict[str, float | str]:
        row: dict[str, float | str] = {"tau": tau, "optimiser": settings.optimiser, "chaotic": 0}
        if model := train_itf([train], [Run(tau, seed)], settings)[0].model:
            statuses = core_statuses(
                model, draw_starts(model, STARTS, 0, Recording([train])), STEPS
            )
            runs = (
                free_values(model, STEPS, n, recording=Recording([train])) for n in range(STARTS)
            )
            row["chaotic"] = worst_status(statuses) == "chaotic"
            row["loss at 64"] = residual_variances(model, test.reshape(-1, 201, 3), LONG).mean()
            row["D_stsp"] = np.mean([state_space_divergence(truth, run) for run in runs])
        return row

    rows = pd.DataFrame(measure(*training, seed) for seed in range(seeds) for training in TRAININGS)
    print(rows.groupby(["tau", "optimiser"]).agg(["mean", "sem"]).round(4).to_string())


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 5)
