"""Systems whose cycles, basins or exponents are known, and a measured pendulum."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sympy
from scipy.integrate import odeint
from scipy.optimize import brentq

import palrnn
from benchmarks.attractors.scoring import ROWS, RUNS, FreeRuns, make_target, score
from benchmarks.attractors.systems import DEVELOPMENT, LORENZ63, System
from benchmarks.attractors.truth import simulate
from benchmarks.explanations.flows import timed
from benchmarks.measured.recordings import Case
from palrnn.support.arrays import Values
from palrnn.support.seeds import generator

Row = dict[str, Any]
_ROSSLER = System(
    "Rossler", DEVELOPMENT, ("-x1 - x2", "x0 + 0.2 * x1", "0.2 + x2 * (x0 - 5.7)"), (1, 1, 0), 0.08
)
_PENDULUM_DT, _LAST_SWINGS = 0.001, 5


def _noisy(clean: Values, *seed: Any) -> Values:
    return generator("explanation benchmark", *seed).normal(clean, 0.1 * clean.std(axis=0))


def flow(system: System, seed: int) -> Row:
    """The small network's runs are scored against the true system, and not against the model."""
    truth = simulate(system, ROWS)
    fit, fitting = timed(palrnn.fit, _noisy(truth.stretches[0], system.name, seed), dt=system.dt)
    cycles = palrnn.attractors(fit.model).cycles
    small, seconds = timed(palrnn.simplify, fit.model, seed=seed)
    runs = np.array([palrnn.generate(small.model, ROWS, seed=n) for n in range(RUNS)])
    (size,) = (one for one in small.curve if one.gates == small.gates)
    return {
        "period": cycles[0].period if cycles else np.nan,
        "gates": small.gates,
        "kept": small.kept,
        "switches": small.switches,
        "d_stsp": score(FreeRuns(runs, np.empty(0)), make_target(truth, False))["d_stsp"],
        "exponent_ratio": size.lyapunov * system.dt / truth.exponents[0],
        "fit_seconds": fitting,
        "seconds": seconds,
    }


def two_wells(seed: int) -> Row:
    """Twenty decaying trials of x″ = x − x³ − 0.3 x′, which has foci at ±1 and a saddle at 0."""
    rng, times = generator("two wells", seed), 0.1 * np.arange(250)
    clean = [
        odeint(lambda s, _: [s[1], s[0] - s[0] ** 3 - 0.3 * s[1]], start, times)
        for start in rng.uniform(-1.8, 1.8, (20, 2))
    ]
    found = palrnn.attractors(palrnn.fit([rng.normal(one, 0.03) for one in clean], dt=0.1).model)
    points = sorted(found.fixed_points, key=lambda one: one.position[0])
    is_right = [one.kind.split()[0] for one in points] == ["stable", "saddle", "stable"]
    is_right = is_right and np.allclose(
        [one.position for one in points], [[-1, 0], [0, 0], [1, 0]], atol=0.1
    )
    wells = sorted(round(one.mean[0]) for one in found.attractors)
    return {"found": "; ".join(one.kind for one in points), "right": is_right and wells == [-1, 1]}


def conditions(seed: int) -> Row:
    """Lorenz-63 at ρ = 28, and for every second seed at ρ = 35 under the other label."""
    formulas = [text.replace("28", "35" if seed % 2 else "28") for text in LORENZ63.formulas]
    truths = [
        simulate(one, ROWS) for one in (LORENZ63, replace(LORENZ63, formulas=tuple(formulas)))
    ]
    pieces = [
        truth.stretches.reshape(-1, 10_000, 3)[2 * seed + n] for n, truth in enumerate(truths)
    ]
    data = pd.DataFrame(_noisy(np.concatenate(pieces), "conditions", seed), columns=list("xyz"))
    data["condition"] = np.repeat(["a", "b"], len(data) // 2)
    found = palrnn.lyapunov(data, inputs=["condition"], dt=LORENZ63.dt).conditions
    low, high = (found[1].difference_interval if found else None) or (None, None)
    true = (truths[1].exponents[0] - truths[0].exponents[0]) / LORENZ63.dt
    return {"true_difference": true, "low": low, "high": high}


def pendulum(case: Path) -> Row:
    """The data's period is that of the last swings of the test trials, which are the smallest."""
    own = Case.load(case)
    data = replace(own.training, channels=("theta", "omega"), dt=_PENDULUM_DT)
    found = palrnn.equations(palrnn.fit(data).model, data, terms="sin(theta)")
    theta, omega = sympy.symbols("theta omega", real=True)
    field = sympy.Matrix([found.expressions["theta"], found.expressions["omega"]])
    rest = brentq(sympy.lambdify(theta, field[1].subs(omega, 0)), 2.5, 3.8)
    slopes = np.array(field.jacobian([theta, omega]).subs({theta: rest, omega: 0}), float)
    angles = min(own.trials, key=lambda trial: np.ptp(trial[:, 0]))[:, 0]
    crossings = np.flatnonzero(np.diff(np.sign(angles - angles.mean())) > 0)[-_LAST_SWINGS - 1 :]
    return {
        "found": "; ".join(found.text),
        "period": 2 * np.pi / np.abs(np.linalg.eigvals(slopes).imag).max(),
        "true_period": np.diff(crossings).mean() * _PENDULUM_DT,
    }


EXAMPLES = {
    "lorenz": partial(flow, LORENZ63),
    "rossler": partial(flow, _ROSSLER),
    "two-wells": two_wells,
    "conditions": conditions,
}
