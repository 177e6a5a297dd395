"""The flows of dysts (Gilpin 2021) as formulas. Runs in the benchmark's own environment."""

import json
import math
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numba
import numpy as np
import sympy

from benchmarks.attractors.systems import DEVELOPMENT, HELD_OUT, System

ROWS_PER_PERIOD = 100

# What the flows use of NumPy, for symbols.
_SYMBOLIC = SimpleNamespace(
    **{
        name: np.frompyfunc(getattr(sympy, name), 1, 1)
        for name in ("sin", "cos", "exp", "tanh", "cosh", "sqrt", "sign")
    },
    abs=sympy.Abs,
    heaviside=lambda x, _: sympy.Piecewise((1, x > 0), (0, True)),
    matmul=np.matmul,
    zeros_like=np.zeros_like,
)


def dysts_flows() -> list[System]:
    """Every flow of 3 or 4 dimensions. The eligible ones alternate, by name, between the halves."""
    # Without compilation, the right-hand sides accept symbols.
    with patch.object(numba, "njit", lambda function: function):
        from dysts import base, flows

    entries = json.loads(Path(base.DATAPATH_CONTINUOUS).read_text(encoding="utf-8"))
    eligible: list[System] = []
    excluded = []
    for name, entry in sorted(entries.items()):
        if entry["delay"] or len(entry["initial_conditions"]) not in (3, 4):
            continue
        if entry["nonautonomous"] or entry["unbounded_indices"]:
            reason = "not autonomous" if entry["nonautonomous"] else "has an unbounded coordinate"
            excluded.append(System(name, "", excluded=reason))
            continue
        flow = getattr(flows, name)()
        formulas = _formulas(flows, flow)
        if formulas is None:
            excluded.append(System(name, "", excluded="not autonomous"))
            continue
        half = (DEVELOPMENT, HELD_OUT)[len(eligible) % 2]
        start, dt = tuple(flow.ic.tolist()), flow.period / ROWS_PER_PERIOD
        eligible.append(System(name, half, formulas, start, dt))
    return eligible + excluded


def _formulas(flows: Any, flow: Any) -> tuple[str, ...] | None:
    """The right-hand side as Python text, or None if it depends on time."""
    state, time = sympy.symbols(f"x:{len(flow.ic)}", real=True), sympy.Symbol("t")
    with patch.multiple(flows, np=_SYMBOLIC, max=sympy.Max, create=True):
        velocity = sympy.Matrix(list(flow.rhs(np.array(state), time)))
    if velocity.has(time):
        return None
    formulas = tuple(map(sympy.pycode, velocity))
    names = {"math": math, **dict(zip(map(str, state), flow.ic, strict=True))}
    np.testing.assert_allclose(
        [eval(formula, names) for formula in formulas], flow.rhs(flow.ic, 0.0), 1e-8, 1e-12
    )
    return formulas
