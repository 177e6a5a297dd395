"""How fast models circle Lorenz-63's wings, with noise and without.

Run `python benchmarks/core_speed.py [MODEL ...]` on a study's models, or else the published ones.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import palrnn
from palrnn.analysis.spectra import default_smoothing, hellinger_distance, power_spectrum
from palrnn.support.arrays import Array
from palrnn.systems.simulation import simulate

MODELS = Path(__file__).parents[1] / "results/published/models"
STEPS = 50_000
# In cycles a step. Below this lies the slow drift of the oscillation's size.
SLOWEST_CYCLE = 0.005


def frequency(orbit: Array) -> float:
    """The centre of the upper half of the main peak in z's spectrum."""
    frequencies, power = power_spectrum([orbit[:, 2:]], STEPS, default_smoothing(STEPS))
    power = power[:, 0] * (frequencies > SLOWEST_CYCLE)
    return np.average(frequencies, weights=power * (power > power.max() / 2))


def slowed(orbit: Array, factor: float) -> Array:
    times = np.arange(int((STEPS - 1) * min(factor, 1))) / factor
    return np.column_stack([np.interp(times, np.arange(STEPS), axis) for axis in orbit.T])


def measure(model: palrnn.Model) -> dict[str, float]:
    noise = model.meta["process_noise"], model.meta["observation_noise"]
    truth, noisy_truth = (simulate("lorenz63", STEPS, *levels, 0) for levels in ((0, 0), noise))
    core, noisy = (palrnn.generate(model, STEPS, stochastic=on) for on in (False, True))
    speed = frequency(core) / frequency(truth)
    return {
        "core, % too fast": 100 * (speed - 1),
        "noisy, % too fast": 100 * (frequency(noisy) / frequency(noisy_truth) - 1),
        "core D_H": hellinger_distance(truth, core),
        "core D_H at the true speed": hellinger_distance(truth, slowed(core, speed)),
    }


def main() -> None:
    paths = list(map(Path, sys.argv[1:])) or sorted(MODELS.glob("*_guarded.npz"))
    table = pd.DataFrame({path.stem: measure(palrnn.load_model(path)) for path in paths}).T
    print(pd.concat([table, table.agg(["mean", "sem"])]).round(3).to_string())


if __name__ == "__main__":
    main()
