"""The terms that equations are sums of: read from text, listed, and evaluated on arrays.

A user's text is only parsed, and its tree is copied node by node. Nothing is ever run as code.
"""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from functools import cache, reduce
from itertools import combinations_with_replacement
from typing import Any, TypeAlias

import numpy as np
import sympy

from palrnn.data.series import listed
from palrnn.support.errors import InputError

Term: TypeAlias = sympy.Expr
Variables = tuple[sympy.Symbol, ...]
Evaluator = Callable[[Sequence[Any]], Any]
"""Takes an array for each variable."""

FUNCTIONS = {
    "sin": (sympy.sin, np.sin),
    "cos": (sympy.cos, np.cos),
    "tan": (sympy.tan, np.tan),
    "tanh": (sympy.tanh, np.tanh),
    "exp": (sympy.exp, np.exp),
    "log": (sympy.log, np.log),
    "sqrt": (sympy.sqrt, np.sqrt),
    "abs": (sympy.Abs, np.abs),
    "sign": (sympy.sign, np.sign),
}
_ON_ARRAYS = dict(FUNCTIONS.values())
_OPERATORS: dict[type, Callable[..., Term]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_LONGEST, _HIGHEST_POWER, _LARGEST = 500, 20, 1e30
_TYPOGRAPHY = str.maketrans({"−": "-", "×": "*", "·": "*", "^": "**", "²": "**2", "³": "**3"})


def symbols(names: Sequence[str]) -> Variables:
    return tuple(sympy.Symbol(name, real=True) for name in names)


def polynomials(variables: Variables, degree: int) -> list[Term]:
    """From the lowest degree up."""
    sets = (combinations_with_replacement(variables, size) for size in range(degree + 1))
    return [sympy.Mul(*factors) for own in sets for factors in own]


def degree_of(term: Term) -> int:
    """1 for a term that is no monomial."""
    powers = term.as_powers_dict().items()
    is_monomial = all(base.is_Atom and power.is_Integer and power > 0 for base, power in powers)
    return int(sum(power for base, power in powers if base.is_Symbol)) if is_monomial else 1


def text_of(term: Term) -> str:
    return str(term).replace("Abs(", "abs(")


def parsed(text: str, variables: Variables) -> list[Term]:
    """The terms of `text`, which has commas between them, less any constant factors."""
    if len(text) > _LONGEST:
        raise InputError(f"terms may have {_LONGEST} characters, and {text[:30]!r}… has more")
    # A channel's name need not be one that Python allows, and may be that of a function.
    places = {variable.name: f"_{n}_" for n, variable in enumerate(variables)}
    names = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    calls = "|".join(FUNCTIONS)
    source = re.sub(
        rf"(?<![\w.])(?!(?:{calls})\s*\()({names})(?![^\W²³])", lambda m: places[m[1]], text
    )
    known = dict(zip(places.values(), variables, strict=True)) | {"pi": sympy.pi}
    try:
        tree = ast.parse(source.translate(_TYPOGRAPHY).strip(), mode="eval").body
        parts = tree.elts if isinstance(tree, ast.Tuple) else [tree]
        return [_without_factor(_copied(part, known)) for part in parts]
    except InputError as error:
        problem = str(error)
    except (SyntaxError, ValueError, RecursionError):
        problem = "it is no formula. Write every product with *, as in x*sin(2*y)"
    raise InputError(
        f"cannot read the term {text!r}: {problem}. The variables are {listed(list(places))}, "
        f"and the functions {', '.join(FUNCTIONS)}."
    )


def _copied(node: ast.expr, known: dict[str, Term]) -> Term:
    match node:
        case ast.Name(name):
            if name not in known:
                raise InputError(f"there is no variable {name!r}")
            return known[name]
        case ast.Constant(int() | float() as value) if abs(value) < _LARGEST:
            return sympy.Integer(int(value)) if value % 1 == 0 else sympy.Float(value)
        case ast.Call(ast.Name(name), [argument], []) if name in FUNCTIONS:
            return _bounded(FUNCTIONS[name][0](_copied(argument, known)))
        case ast.UnaryOp(sign, inner) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_copied(inner, known))
        case ast.BinOp(left, kind, right) if type(kind) in _OPERATORS:
            first, second = _copied(left, known), _copied(right, known)
            is_small = second.is_number and abs(second) <= _HIGHEST_POWER
            if isinstance(kind, ast.Pow) and not is_small:
                raise InputError(f"a power must be a number up to {_HIGHEST_POWER}")
            return _bounded(_OPERATORS[type(kind)](first, second))
    raise InputError("it may hold only numbers, variables, + - * / ** and functions of one value")


def _bounded(term: Term) -> Term:
    """Nested powers would otherwise make whole numbers of any length."""
    numbers = [part for part in sympy.postorder_traversal(term) if part.is_number]
    if not all(n.is_real and abs(n) < _LARGEST and getattr(n, "q", 1) < _LARGEST for n in numbers):
        raise InputError("it holds a number that is too large, or not real")
    return term


def _without_factor(term: Term) -> Term:
    if not term.free_symbols:
        return sympy.S.One
    return term.as_independent(*term.free_symbols, as_Add=False)[1]


@cache
def evaluator(term: Term, variables: Variables) -> Evaluator:
    if term.is_number:
        value = float(term)
        return lambda columns: value
    if term.is_Symbol:
        return operator.itemgetter(variables.index(term))
    if term.is_Pow and term.exp.is_Integer and 1 < term.exp <= 4:  # Far quicker than a power.
        parts = [evaluator(term.base, variables)] * int(term.exp)
    else:
        parts = [evaluator(part, variables) for part in term.args]
    if len(parts) == 1:
        function, (inner,) = _ON_ARRAYS.get(term.func), parts
        if function is None:
            raise InputError(f"the term {text_of(term)} cannot be computed")
        return lambda columns: function(inner(columns))
    is_product = term.is_Mul or parts[0] is parts[-1]
    join = operator.add if term.is_Add else operator.mul if is_product else np.power
    return lambda columns: reduce(join, [part(columns) for part in parts])
