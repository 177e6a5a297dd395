"""A default fit of one flow, and then its equations and attractors."""

import time
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numpy as np
import pandas as pd

import palrnn
from benchmarks.explanations.laws import Law, compared
from palrnn.support.arrays import Values
from palrnn.systems.simulation import simulate

Result = TypeVar("Result")


@cache
def _warm_up() -> None:
    """So that no timing holds an import or the loading of a kernel."""
    data = simulate("lorenz63", 3_000, 0.0, 0.1, 0)
    model = palrnn.fit(data, budget=1).model
    palrnn.equations(model, data)
    palrnn.attractors(model)


def timed(function: Callable[..., Result], *arguments: Any, **options: Any) -> tuple[Result, float]:
    _warm_up()
    started = time.process_time()
    return function(*arguments, **options), time.process_time() - started


def scored(values: Values, dt: float, true: Law) -> dict[str, Any]:
    """`held` counts the true coefficients that lie within the 95% intervals of those found."""
    data = pd.DataFrame(values).add_prefix("x")
    try:
        fit, fitting = timed(palrnn.fit, data, dt=dt)
        found, seconds = timed(palrnn.equations, fit.model, data, dt=dt)
        row = {"attractor_seconds": timed(palrnn.attractors, fit.model)[1]}
    except palrnn.InputError as error:
        return compared([{}] * len(true), true) | {"verdict": f"failed: {error}", "held": 0}
    laws, errors = (
        [own.get(x, {}) for x in data] for own in (found.equations, found.standard_errors)
    )
    held = [
        abs(own[term] - c) <= 1.96 * se[term]
        for own, se, law in zip(laws, errors, true, strict=True)
        for term, c in law.items()
        if term in own
    ]
    row |= {"fit_seconds": fitting, "seconds": seconds}
    return compared(laws, true) | {"verdict": found.verdict, "held": np.sum(held, dtype=int)} | row
