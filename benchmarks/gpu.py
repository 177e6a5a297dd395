"""Every GPU check and benchmark, without Snakemake. Exits with 1 if a check fails.

A missed speed target is reported, and is not a failure. With --tiny it needs no GPU: the same
code runs at toy sizes on the CPU and in Triton's interpreter, and its timings mean nothing.

The speed targets are for an H100. If `update_speed` finds a faster launch setting, put it in
`default_launch`. The interpreter cannot show races between threads, which `kernel_repeats` can.
"""

import argparse
import json
import logging
import math
import os
import sys
import time
import traceback
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib import import_module
from itertools import product

import numpy as np
import torch
from scipy.stats import mannwhitneyu

from palrnn.analysis.scores import score_dynamics
from palrnn.paper.forcing import torch_backend
from palrnn.paper.forcing.optimisers import RAdam
from palrnn.paper.forcing.state import Problem, initial_weights
from palrnn.paper.forcing.train import Run, train_itf
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.settings.itf import ITFSettings
from palrnn.support.files import write_text
from palrnn.support.provenance import versions
from palrnn.systems.simulation import SYSTEMS, simulate

PAPER_TRAININGS = 900
SCORED_TAU = 16


@dataclass(frozen=True)
class Sizes:
    """One regime of the paper's grid. `compared` models are also made on the CPU."""

    steps: int = 80_000
    taus: tuple[int, ...] = (4, 8, 16, 32, 64)
    seeds: int = 20
    compared: int = 5
    checked_updates: int = 8
    timed_updates: int = 200
    launches: tuple[tuple[str, int], ...] = tuple(product(("ieee", "tf32x3"), (2, 4, 8)))
    itf: ITFSettings = field(default_factory=ITFSettings)
    dynamics: DynamicsSettings = field(default_factory=DynamicsSettings)


TINY = Sizes(
    steps=800,
    taus=(SCORED_TAU,),
    seeds=2,
    compared=2,
    checked_updates=2,
    timed_updates=1,
    launches=(("tf32x3", 4),),
    itf=ITFSettings(latent=5, gated=2, updates=2, batch=2, steps=3),
    dynamics=DynamicsSettings(steps=200, burn_in=10, starts=2),
)


def timed(function, *arguments, **options):
    """All timed functions return NumPy values, so they have waited for the GPU."""
    started = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - started


def relative_error(actual, expected):
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


class Checks:
    """Each public method returns its figures, with `passed` if it checks a result."""

    def __init__(self, sizes):
        self.sizes, itf = sizes, sizes.itf
        # Imported late, since Triton reads TRITON_INTERPRET on import.
        self._fused = import_module("palrnn.paper.forcing.triton_backend")
        self._problem = Problem(itf.latent, itf.gated, 3, itf.batch, itf.steps, itf.clip)
        self._radam = RAdam(itf)
        self._runs = [Run(tau, seed) for tau in sizes.taus for seed in range(sizes.seeds)]
        raw = [
            simulate("lorenz63", sizes.steps, noise, noise, seed)
            for seed, noise in enumerate([0.1, 0.1, 0.1, 0.0, 0.0])
        ]
        scaled = [[(part - raw[0].mean(axis=0)) / raw[0].std(axis=0)] for part in raw]
        self._train, self._validation, self._test, self._truth, self._floor = scaled

    def _arguments(self, runs, updates, missing=0.0):
        rng, problem = np.random.default_rng(0), self._problem
        weights = np.stack([initial_weights(problem.latent, 3, rng) for _ in runs])
        data = self._train[0].astype(np.float32)
        data[rng.random(data.shape) < missing] = np.nan
        return (
            self._radam.start(weights),
            data,
            rng.integers(0, len(data) - problem.steps, (len(runs), updates, problem.batch)),
            np.array([run.tau for run in runs]),
            self._radam.schedule(0, updates),
            problem,
        )

    def _batched(self, state, data, starts, taus, _, problem):
        return self._radam.advance(state, torch_backend.gradients(data, taus, problem), starts, 0)

    def _backends(self):
        yield "torch", self._batched
        yield "triton", self._fused.radam
        for precision, warps in self.sizes.launches:
            launch = self._fused.Launch(precision, warps)
            yield f"triton {precision} {warps} warps", partial(self._fused.radam, launch=launch)

    def kernel_against_definition(self):
        """Against float64 on the CPU, with a tenth of the values missing."""
        runs = self._runs[:: self.sizes.seeds]
        arguments = self._arguments(runs, self.sizes.checked_updates, missing=0.1)
        state, data, starts, taus, _, problem = arguments

        def gradients(weights, firsts):
            windows = data[firsts[..., None] + np.arange(problem.steps + 1)].astype(float)
            found = torch_backend.loss_and_gradient(
                *map(torch.tensor, (weights, windows, taus)), problem
            )
            return [tensor.numpy() for tensor in found]

        start = self._radam.start(state["weights"].astype(float))
        exact, _ = self._radam.advance(start, gradients, starts, 0)
        errors = {}
        for name, advance in self._backends():
            new, _ = advance(*arguments)
            moved = (new["weights"] - state["weights"], exact["weights"] - state["weights"])
            means = (new["first_moment"], exact["first_moment"])
            errors[name] = {"step": relative_error(*moved), "mean": relative_error(*means)}
        # A step is so small that rounding the float32 weights dominates its error.
        passed = all(error["step"] < 1e-2 and error["mean"] < 1e-3 for error in errors.values())
        return {"relative_errors": errors, "passed": passed}

    def kernel_repeats(self):
        """A race between threads would show as a difference between runs."""
        arguments = self._arguments(self._runs, self.sizes.timed_updates)
        state, data, starts, taus, *rest = arguments
        first, second = (self._fused.radam(*arguments)[0]["weights"] for _ in range(2))
        last = {key: array[-1:] for key, array in state.items()}
        alone = self._fused.radam(last, data, starts[-1:], taus[-1:], *rest)[0]["weights"]
        return {"passed": np.array_equal(first, second) and np.array_equal(first[-1:], alone)}

    def update_speed(self):
        """One update of a whole regime: the median of three calls, after one that compiles."""
        updates, milliseconds = self.sizes.timed_updates, {}
        arguments = self._arguments(self._runs, updates)
        for name, advance in self._backends():
            seconds = [timed(advance, *arguments)[1] for _ in range(4)]
            milliseconds[name] = 1e3 * float(np.median(seconds[1:])) / updates
        speed_up = milliseconds["torch"] / milliseconds["triton"]
        return {"ms_an_update": milliseconds, "speed_up": speed_up, "target_speed_up": 10}

    @cached_property
    def _trained(self):
        return timed(train_itf, self._train, self._runs, self.sizes.itf, device="cuda")

    def _to_paper_minutes(self, seconds, models):
        return seconds / 60 * PAPER_TRAININGS / models

    def training_speed(self):
        trained, seconds = self._trained
        return {
            "backend": trained[0].backend,
            "models": len(trained),
            "diverged": sum(run.model is None for run in trained),
            "seconds": seconds,
            "projected_minutes_for_900": self._to_paper_minutes(seconds, len(trained)),
            "target_minutes": 10,
        }

    def _scores(self, run):
        if run.model is None:
            return {"loss": np.inf, "d_stsp": np.inf, "lambda_1": -np.inf}
        dt, settings = SYSTEMS["lorenz63"].dt, self.sizes.dynamics
        scores = score_dynamics(
            run.model, self._truth, self._floor, settings, rollout="core", dt=dt, seed=0
        )
        exponent = float(np.nan_to_num(scores.lyapunov[0], nan=-np.inf))
        return {"loss": run.loss, "d_stsp": scores.d_stsp, "lambda_1": exponent}

    def trained_models_against_cpu(self):
        """Training is chaotic, so only the distributions can agree: a rank test on each score."""
        pairs = zip(self._runs, self._trained[0], strict=True)
        gpu = [self._scores(trained) for run, trained in pairs if run.tau == SCORED_TAU]
        runs = [Run(SCORED_TAU, seed) for seed in range(self.sizes.compared)]
        cpu = [self._scores(trained) for trained in train_itf(self._train, runs, self.sizes.itf)]
        found = {}
        for name in cpu[0]:
            samples = [[scores[name] for scores in side] for side in (gpu, cpu)]
            medians = dict(zip(("gpu", "cpu"), map(np.median, samples), strict=True))
            found[name] = {"medians": medians, "p": mannwhitneyu(*samples, method="exact").pvalue}
        # Few models cannot reach a small p, and then only a complete separation fails.
        least = max(0.003, 2.001 / math.comb(len(gpu) + len(cpu), len(cpu)))
        passed = all(score["p"] > least for score in found.values())
        return {**found, "fails_at_p": least} | ({"passed": passed} if least < 0.05 else {})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    names = [name for name in vars(Checks) if not name.startswith("_")]
    parser.add_argument("--tiny", action="store_true", help="toy sizes; needs no GPU")
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="CHECK")
    parser.add_argument("--seeds", type=int, choices=range(1, 101), metavar="N", help="default 20")
    parser.add_argument("--minutes", type=float, default=7, help="begin no part after this long")
    parser.add_argument("--out", default="results/gpu-check.json")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else None
    if gpu is None:
        if not options.tiny:
            parser.error("PyTorch sees no GPU here. --tiny tries this script without one.")
        os.environ["TRITON_INTERPRET"] = "1"

    sizes = TINY if options.tiny else Sizes()
    checks, results = Checks(replace(sizes, seeds=options.seeds or sizes.seeds)), {}
    report = {"gpu": gpu, "tiny": options.tiny, "versions": versions(), "checks": results}
    dump = partial(json.dumps, indent=2, default=lambda scalar: scalar.item())
    deadline = time.monotonic() + 60 * options.minutes
    for name in options.only:
        if time.monotonic() > deadline:
            report.setdefault("not_run", []).append(name)
            write_text(options.out, dump(report))
            continue
        try:
            results[name] = getattr(checks, name)()
        except Exception as error:  # Time on a GPU is dear: let the other checks run.
            traceback.print_exc()
            results[name] = {"error": repr(error), "passed": False}
        print(name, dump(results[name]), flush=True)
        write_text(options.out, dump(report))
    failed = [name for name, result in results.items() if not result.get("passed", True)]
    if left := report.get("not_run"):
        print("Out of time. Go on with: --only", *left)
    print(f"Failed: {', '.join(failed)}" if failed else "No check failed", f"({options.out})")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
