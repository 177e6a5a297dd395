"""The compiled filters on one core, on a trained full-size model.

Run `python benchmarks/filters.py [speed] [tasks] [scaling]`; with no word it runs all three.
"""

from functools import partial

import torch

from timing import best_seconds, product_rate  # isort: skip

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from palrnn.data.windows import Windows
from palrnn.paper.curvature.traces import estimate_curvature
from palrnn.paper.filters import compiled, definitions
from palrnn.paper.filters.batch import Batch
from palrnn.paper.finetuning.calibration import calibrate
from palrnn.paper.forcing.train import Run, train_itf
from palrnn.settings.curvature import CurvatureSettings
from palrnn.settings.finetuning import CalibrationSettings
from palrnn.settings.itf import ITFSettings
from palrnn.systems.simulation import simulate

PARTICLE_STEP_FLOP, TAU = 1e5, 16


def speed(model, test) -> None:
    """Each kernel beside the batched PyTorch definition, on the CPU."""
    few, many = (Batch.over(model, Windows(test, 200).tile(count)) for count in (4, 32))
    paths, rate = compiled.particle_filter(many, 4, range(32)).path, product_rate("float64")
    print(f"float64 product: {rate / 1e9:.0f} GFLOP/s")
    noise = zip(*(compiled.filter_noise(n, 200, 64, model.n_gated) for n in range(4)), strict=True)
    normals, uniforms = (torch.tensor(np.array(kind)) for kind in noise)
    works = {
        "particle step": (
            4 * 200 * 64,
            partial(compiled.particle_filter, few, 64, range(4)),
            partial(definitions.particle_filter, few.map(torch.tensor), normals, uniforms),
        ),
        "path likelihood with gradient": (
            32 * 200,
            partial(compiled.score, many, paths),
            partial(definitions.score, many, paths),
        ),
        "moment filter with gradient": (
            32 * 200,
            partial(compiled.score, many),
            partial(definitions.score, many),
        ),
    }
    for name, (steps, kernel, definition) in works.items():
        ours, plain = best_seconds(kernel) / steps, best_seconds(definition, repeats=1) / steps
        print(f"{name}: {ours * 1e6:.1f} µs a step; PyTorch takes {plain / ours:.1f} times as long")
        if name == "particle step":
            print(f"  {PARTICLE_STEP_FLOP / ours / rate:.0%} of the product rate")


def tasks(model, test) -> None:
    started, seeds = time.process_time(), range(5)
    found = estimate_curvature([model] * 5, test, [TAU] * 5, CurvatureSettings(), seeds=seeds)
    traces = np.array([one.trace_observed for one in found])
    error = np.mean([one.standard_errors["trace_observed"] for one in found])
    print(f"curvature: {(time.process_time() - started) / 5:.1f} s; tr I_obs {traces.round()}")
    print(f"  spread {traces.std(ddof=1) / traces.mean():.1%}, stated {error / traces.mean():.1%}")


def measure_curvature(model, test, settings) -> tuple[float, float]:
    estimate_curvature([model], test, [TAU], CurvatureSettings(windows=1, paths=3), seeds=[0])
    started = time.process_time()
    estimate_curvature([model], test, [TAU], settings, seeds=[0])
    return time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def scaling(model, test) -> None:
    """Ten times the usual window, windows and particles, each in a process of its own.

    Windows run one after another, so the cases that do not vary their number use a single one.
    """
    cases = [{}, {"window": 2000}, {"particles": 160}, {"windows": 16}, {"windows": 160}]
    for case in cases:
        settings = CurvatureSettings(**{"windows": 1, **case})
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            seconds, megabytes = pool.submit(measure_curvature, model, test, settings).result()
        print(f"curvature with {settings}: {seconds:.2f} s, {megabytes:.0f} MB")


def main() -> None:
    raw = [
        simulate("lorenz63", n, 0.3, 0.3, seed) for seed, n in enumerate([80_000, 20_000, 32_000])
    ]
    train, validation, test = ([(x - raw[0].mean(axis=0)) / raw[0].std(axis=0)] for x in raw)
    model = train_itf(train, [Run(TAU, 0)], ITFSettings())[0].model

    def calibrated():
        return calibrate([model], train, validation, CalibrationSettings(), seeds=[0])[0].model

    print(f"noise calibration: {best_seconds(calibrated, repeats=1):.1f} s")
    parts, start = {"scaling": scaling, "speed": speed, "tasks": tasks}, calibrated()
    for name in sys.argv[1:] or parts:
        parts[name](start, test)


if __name__ == "__main__":
    main()
