"""Equations as text and as LaTeX."""

import math
import re
from collections.abc import Callable, Iterator

import numpy as np
import sympy
from sympy.printing.latex import latex_escape

from palrnn.fitting.equations.field import term_values
from palrnn.fitting.equations.selection import Law
from palrnn.fitting.equations.terms import Term, text_of

Summand = tuple[Term, float, float]
Written = tuple[Term, str, bool]
"""A term, the size of its coefficient as text, and whether that is negative."""
_FEWEST_DIGITS, _MOST_DIGITS, _MOST_FOR_THE_ERROR = 3, 15, 6


def summands(law: Law) -> dict[str, list[Summand]]:
    """For each state, its terms with their coefficients and standard errors."""
    rows = zip(law.layout.states, law.field.coefficients.tolist(), law.errors.tolist(), strict=True)
    return {
        state: [one for one in zip(law.field.terms, values, errors, strict=True) if one[1]]
        for state, values, errors in rows
    }


def as_lines(law: Law) -> Iterator[str]:
    shown = {one: sympy.Symbol(_enclosed(one.name), real=True) for one in law.field.variables}

    def term(one: Term) -> str:
        return text_of(one.xreplace(shown))

    for state, own in _rounded(law).items():
        left = f"d{_enclosed(state)}/dt" if law.layout.dt else f"next {state}"
        yield f"{left} = {_sum(own, term, str, '*')}"


def _enclosed(name: str) -> str:
    """A name such as lynx/km2 must not read as a formula."""
    return name if re.fullmatch(r"\w+|\w*\[.*\]", name) else f"({name})"


def as_latex(law: Law) -> str:
    layout, N = law.layout, len(law.layout.channels)
    plain = list(map(_name, (*layout.channels, *layout.inputs)))
    marks = ("{}", r"\dot{{{}}}", r"\ddot{{{}}}") if layout.dt else ("{}", "{}[n-1]", "{}[n-2]")
    states = [mark.format(name) for mark in marks[: layout.order] for name in plain[:N]]
    names = dict(zip(layout.variables, [*states, *plain[N:]], strict=True))

    def term(one: Term) -> str:
        return str(sympy.latex(one, symbol_names=names, mul_symbol=r"\,"))

    def value(text: str) -> str:
        return re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", text)

    left = r"\frac{{d{}}}{{dt}}" if layout.dt else "{{{}}}'"
    rows = zip(states, _rounded(law).values(), strict=True)
    lines = (left.format(name) + " &= " + _sum(own, term, value, r"\,") for name, own in rows)
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"


def _name(name: str) -> str:
    """A user's name stays text, unless it is a letter or a Greek letter's name, with any digits."""
    if (parts := re.fullmatch(r"([A-Za-z]+)_?(\d*)", name)) and (
        len(parts[1]) == 1 or sympy.latex(sympy.Symbol(parts[1])) == f"\\{parts[1]}"
    ):
        return (
            f"{{{sympy.latex(sympy.Symbol(name))}}}"
            if parts[2]
            else sympy.latex(sympy.Symbol(name))
        )
    return rf"\text{{{latex_escape(name)}}}"


def _sum(
    own: list[Written], term_as: Callable[[Term], str], value_as: Callable[[str], str], times: str
) -> str:
    text = ""
    for term, value, is_negative in own:
        body = f"({term_as(term)})" if term.is_Add else term_as(term)
        factors = [value_as(value)] * bool(value) + [body] * (term != 1)
        text += f" {'-' if is_negative else '+'} {times.join(factors)}"
    return re.sub(r"^ - ", "-", text.removeprefix(" + ")) or "0"


def _rounded(law: Law) -> dict[str, list[Written]]:
    """Down to the first digit of the error, and further where terms nearly cancel.

    They do for a channel far from 0, and the equations must still hold as they are printed.
    """
    path, inputs, written = law.tracking.path, law.tracking.data.inputs, {}
    for (state, own), whole in zip(summands(law).items(), law.field(path, inputs), strict=True):
        values = term_values(tuple(one[0] for one in own), law.field.variables, path, inputs)
        shares = np.sqrt(np.mean(values**2, axis=1)) / (whole.std() + 1e-300)
        written[state] = [
            (term, _digits(abs(value), error, share) if error else "", value < 0)
            for (term, value, error), share in zip(own, shares, strict=True)
        ]
    return written


def _digits(value: float, error: float, share: float) -> str:
    for_error = math.floor(math.log10(value)) - math.floor(math.log10(error)) + 1
    for_sum = _FEWEST_DIGITS + math.log10(np.clip(np.nan_to_num(value * share), 1, 1e99))
    digits = min(max(min(for_error, _MOST_FOR_THE_ERROR), round(for_sum)), _MOST_DIGITS)
    return f"{value:#.{digits}g}".removesuffix(".")
