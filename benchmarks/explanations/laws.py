"""The true terms of a polynomial flow, and how found ones compare with them."""

from typing import Any

import numpy as np
import sympy

from benchmarks.attractors.systems import System

Law = list[dict[str, float]]
"""For each equation, the coefficient of each term in x0, x1, …"""
MOST_DEGREE = 3


def polynomial_law(system: System) -> Law | None:
    if any(" if " in text for text in system.formulas):
        return None
    states = sympy.symbols(f"x0:{len(system.formulas)}")
    formulas = [sympy.sympify(text.replace("math.", "")) for text in system.formulas]
    if not all(one.is_polynomial(*states) for one in formulas):
        return None
    polynomials = [sympy.Poly(one, *states) for one in formulas]
    if max(one.total_degree() for one in polynomials) > MOST_DEGREE:
        return None
    return [{monomial(powers): float(c) for powers, c in one.terms() if c} for one in polynomials]


def monomial(powers: tuple[int, ...]) -> str:
    return str(sympy.Mul(*(sympy.Symbol(f"x{n}") ** int(power) for n, power in enumerate(powers))))


def compared(found: Law, true: Law) -> dict[str, Any]:
    """A true term that was not found has the error 1."""
    pairs = list(zip(found, true, strict=True))
    errors = [abs(own.get(term, 0) / c - 1) for own, law in pairs for term, c in law.items()]
    return {
        "true_terms": len(errors),
        "missed": sum(len(law.keys() - own.keys()) for own, law in pairs),
        "extra": sum(len(own.keys() - law.keys()) for own, law in pairs),
        "median_error": np.median(errors),
    }
