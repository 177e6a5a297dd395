"""Users' terms are read as formulas, and never run."""

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from palrnn.fitting.equations.terms import (
    degree_of,
    evaluator,
    parsed,
    polynomials,
    symbols,
    text_of,
)
from palrnn.support.errors import InputError

VARIABLES = x, y, rate = symbols(["x", "y", "heart rate"])


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("sin(x)", [sympy.sin(x)]),
        (" x^2*y , 1", [x**2 * y, 1]),
        ("−3·x²", [x**2]),
        ("x/(1 + heart rate), abs(y)", [x / (1 + rate), abs(y)]),
        ("cos(2*pi*x),", [sympy.cos(2 * sympy.pi * x)]),
    ],
)
def test_terms_as_people_type_them(text, terms):
    assert parsed(text, VARIABLES) == terms


def test_a_channel_may_have_the_name_of_a_function_or_a_keyword():
    own = exp, keyword, imaginary = symbols(["exp", "lambda", "I"])
    assert parsed("exp(exp)*lambda*I", own) == [sympy.exp(exp) * keyword * imaginary]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sin(z)", "no variable 'z'"),
        ("2x", "no formula"),
        ("", "no formula"),
        ("x**y", "a power must be a number"),
        ("9**9**9", "a power must be a number"),
        ("((((9*x)**9)**9)**9)**9", "too large"),
        ("x/0", "not real"),
        ("x.real", "may hold only"),
        ("'x'", "may hold only"),
        ("x" + "+x" * 300, "500 characters"),
    ],
)
def test_what_is_no_term_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parsed(text, VARIABLES)


def test_text_is_never_run(tmp_path):
    with pytest.raises(InputError):
        parsed(f"__import__('pathlib').Path({str(tmp_path / 'ran')!r}).touch()", VARIABLES)
    assert not list(tmp_path.iterdir())


FORMULAS = st.recursive(
    st.sampled_from(["x", "y", "(x + 2)", "(0.5 * y)"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+*/"), inner)
        | st.builds("{}({})".format, st.sampled_from(["sin", "tanh", "abs", "sqrt"]), inner)
        | st.builds("{}**{}".format, inner.map("({})".format), st.sampled_from([2, 3, 5, -1]))
    ),
    max_leaves=4,
)


@given(FORMULAS)
def test_a_term_has_the_value_that_sympy_gives_it(text):
    (term,), place = parsed(text, VARIABLES), [0.3, 0.4, 1.0]
    exact = float(sympy.sympify(term).subs(dict(zip(VARIABLES, place, strict=True))))
    assert evaluator(term, VARIABLES)(np.array(place)) == pytest.approx(exact, rel=1e-9)


def test_polynomials_have_their_usual_names():
    terms = polynomials((x, y), 2)
    assert list(map(text_of, terms)) == ["1", "x", "y", "x**2", "x*y", "y**2"]
    assert list(map(degree_of, [*terms, sympy.sin(x), 1 / x])) == [0, 1, 1, 2, 2, 2, 1, 1]
