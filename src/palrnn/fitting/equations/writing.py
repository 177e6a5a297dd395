"""Equations as text and as LaTeX, with as many digits as their standard errors allow."""

import math
import re
from collections.abc import Callable, Iterator

import sympy
from sympy.printing.latex import latex_escape

from palrnn.fitting.equations.selection import Law
from palrnn.fitting.equations.terms import Term, text_of

Summand = tuple[Term, float, float]
_DIGITS = (2, 6)


def summands(law: Law) -> dict[str, list[Summand]]:
    """For each state, its terms with their coefficients and standard errors."""
    rows = zip(law.layout.states, law.field.coefficients.tolist(), law.errors.tolist(), strict=True)
    return {
        state: [one for one in zip(law.field.terms, values, errors, strict=True) if one[1]]
        for state, values, errors in rows
    }


def as_lines(law: Law) -> Iterator[str]:
    for state, own in summands(law).items():
        left = f"d{state}/dt" if law.layout.dt else f"next {state}"
        if law.layout.dt and not state.isidentifier():
            left = f"d({state})/dt"
        yield f"{left} = {_sum(own, text_of, str, '*')}"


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
    rows = zip(states, summands(law).values(), strict=True)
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
    own: list[Summand], term_as: Callable[[Term], str], value_as: Callable[[str], str], times: str
) -> str:
    text = ""
    for term, value, error in own:
        body = f"({term_as(term)})" if term.is_Add else term_as(term)
        factors = [value_as(_rounded(abs(value), error))] * bool(error) + [body] * (term != 1)
        text += f" {'-' if value < 0 else '+'} {times.join(factors)}"
    return re.sub(r"^ - ", "-", text.removeprefix(" + ")) or "0"


def _rounded(value: float, error: float) -> str:
    """Down to the first digit of the error."""
    if not error:
        return ""
    digits = math.floor(math.log10(value)) - math.floor(math.log10(error)) + 1
    text = f"{value:#.{min(max(digits, _DIGITS[0]), _DIGITS[1])}g}"
    return text.removesuffix(".")
