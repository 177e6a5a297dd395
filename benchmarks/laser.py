"""Held-out scores on the Santa Fe laser, beside their floors and two baselines.

    python benchmarks/laser.py MODEL... [--part validation|test]

The models come from the commands in docs/tutorial.md. Every method learns from the first 6,400
samples, and the baselines' settings are chosen on the next 1,600. The last 2,093 are the test part.

D_H is on the scalar series and D_stsp on delays, for noisy runs as long as the test part. Their
floor is the same for earlier stretches of the recording. The errors leave out the spread over
training seeds. The echo-state network adds noise only to its output, so its intervals do not widen.
"""

import argparse
import itertools
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from reservoirpy.datasets import santafe_laser
from reservoirpy.nodes import Reservoir, Ridge

import palrnn
from palrnn.analysis.distances import state_space_divergence
from palrnn.analysis.spectra import hellinger_distance
from palrnn.inference.forecast import ensemble_crps, forecast_band
from palrnn.model.embedding import Embedding
from palrnn.support.progress import progress

LASER = santafe_laser()[:, 0].astype(float)
TRAIN = LASER[:6400]
PARTS = {"validation": (6400, 8000), "test": (8000, len(LASER))}
# All methods are compared in this one space, whatever they use inside.
SCORING_SPACE = Embedding(delays=3, lag=2)
ROLLOUTS, BURN_IN, HORIZON, MEMBERS = 8, 1000, 50, 40


class Palrnn:
    def __init__(self, path):
        self.model, self.name = palrnn.load_model(path), Path(path).name

    def rollouts(self, steps):
        runs = np.full((ROLLOUTS, steps), np.nan)
        for seed in range(ROLLOUTS):
            with suppress(palrnn.Diverged):
                runs[seed] = palrnn.generate(self.model, steps, stochastic=True, seed=seed)[:, 0]
        return runs

    def forecast(self, origin):
        try:
            found = palrnn.forecast(
                self.model, LASER[:origin], horizon=HORIZON, members=MEMBERS, seed=origin
            )
        except palrnn.Diverged:
            return np.full((MEMBERS, HORIZON), np.nan)
        return found.ensemble[..., 0]


class Baseline:
    """A one-step predictor of the z-scored series, run on its own output, with Gaussian noise."""

    series = (LASER - TRAIN.mean()) / TRAIN.std()
    feeds_back_noise = True

    def run(self, origin, members, steps):
        rng = np.random.default_rng(origin)
        state = np.tile(self.state_before(origin), (members, 1))
        outputs = np.empty((members, steps))
        for t in range(steps):
            mean = state @ self.weights + self.bias
            outputs[:, t] = mean + self.residual * rng.standard_normal(members)
            state = self.advance(state, outputs[:, t] if self.feeds_back_noise else mean)
        return outputs * TRAIN.std() + TRAIN.mean()

    def rollouts(self, steps):
        return self.run(len(TRAIN), ROLLOUTS, BURN_IN + steps)[:, BURN_IN:]

    def forecast(self, origin):
        return self.run(origin, MEMBERS, HORIZON)


class Autoregression(Baseline):
    def __init__(self, order):
        self.order, self.name = order, f"autoregression (order {order})"
        rows = np.lib.stride_tricks.sliding_window_view(self.series[: len(TRAIN)], order + 1)
        design = np.c_[rows[:, :-1], np.ones(len(rows))]
        solution = np.linalg.lstsq(design, rows[:, -1])[0]
        self.weights, self.bias = solution[:-1], solution[-1]
        self.residual = np.std(rows[:, -1] - design @ solution)

    def state_before(self, origin):
        return self.series[origin - self.order : origin]

    def advance(self, state, value):
        return np.c_[state[:, 1:], value]


class EchoState(Baseline):
    """reservoirpy builds and trains it. The closed loop is written out, to run members at once."""

    def __init__(self, radius, scaling, ridge, feeds_back_noise, units=300, warmup=100):
        self.name = f"ESN (radius {radius}, input {scaling}, ridge {ridge}, {feeds_back_noise=})"
        self.feeds_back_noise = feeds_back_noise
        self.reservoir = Reservoir(
            units,
            sr=radius,
            input_scaling=scaling,
            input_connectivity=1.0,
            bias=np.random.default_rng(0).uniform(-1, 1, units),
            seed=0,
        )
        self.states = self.reservoir.run(self.series[:, None])
        inputs, targets = self.states[warmup : len(TRAIN) - 1], self.series[warmup + 1 : len(TRAIN)]
        readout = Ridge(ridge).fit(inputs, targets[:, None])
        self.weights, self.bias = readout.Wout[:, 0], readout.bias.item()
        self.residual = np.std(targets - inputs @ self.weights - self.bias)

    def state_before(self, origin):
        return self.states[origin - 1]

    def advance(self, state, value):
        node = self.reservoir
        return np.tanh((node.W @ state.T + node.Win @ value[None]).T + node.bias)


def mean_and_error(name, values):
    return {name: np.mean(values), f"{name}_se": np.std(values, ddof=1) / np.sqrt(len(values))}


def long_run_scores(truth, runs):
    truth, *runs = (values[:, None] for values in (truth, *runs))
    embedded_truth, *embedded = SCORING_SPACE.apply([truth, *runs])
    d_h = [hellinger_distance(truth, run) for run in runs]
    d_stsp = [state_space_divergence(embedded_truth, run) for run in embedded]
    return mean_and_error("d_h", d_h) | mean_and_error("d_stsp", d_stsp)


def scores(method, part):
    start, stop = PARTS[part]
    origins = range(start, stop - HORIZON + 1, HORIZON)
    ensembles = np.stack([method.forecast(origin) for origin in origins], axis=1)
    truth = np.array([LASER[origin : origin + HORIZON] for origin in origins])
    crps = ensemble_crps(ensembles, truth)
    low, _, high = forecast_band(ensembles, 0.9)
    return {
        "method": method.name,
        **long_run_scores(LASER[start:stop], method.rollouts(stop - start)),
        **mean_and_error("crps_10", crps[:, :10].mean(axis=1)),
        **mean_and_error("crps_50", crps.mean(axis=1)),
        **mean_and_error("coverage", ((low <= truth) & (truth <= high)).mean(axis=1)),
    }


def floor(part):
    """Earlier stretches of the recording itself, each as long as the part."""
    start, stop = PARTS[part]
    length = stop - start
    earlier = LASER[start % length : start].reshape(-1, length)
    return {"method": "floor", **long_run_scores(LASER[start:stop], earlier)}


def best_on_validation(kind, grid):
    """The settings with the least sum of ranks in D_H, D_stsp and CRPS."""
    rows = []
    with progress(f"Tuning {kind.__name__}", len(grid)) as advance:
        for settings in grid:
            rows.append(scores(kind(*settings), "validation"))
            advance(1)
    ranks = pd.DataFrame(rows)[["d_h", "d_stsp", "crps_50"]].rank(na_option="bottom")
    return kind(*grid[ranks.sum(axis=1).idxmin()])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*")
    parser.add_argument("--part", choices=PARTS, default="test")
    arguments = parser.parse_args()
    reservoirs = itertools.product((0.6, 0.9), (0.3, 1.0), (1e-4, 1e-2, 1.0), (False, True))
    methods = [
        *map(Palrnn, arguments.models),
        best_on_validation(Autoregression, [(order,) for order in (4, 8, 16, 32, 64, 128)]),
        best_on_validation(EchoState, list(reservoirs)),
    ]
    rows = [floor(arguments.part), *(scores(method, arguments.part) for method in methods)]
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3f}".format, na_rep=""))


if __name__ == "__main__":
    main()
