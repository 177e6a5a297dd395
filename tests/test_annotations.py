"""An annotation of an array names its axes: see palrnn/support/arrays.py."""

import ast
import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src"
WITH_SHAPE = re.compile(r"\b(Bool|Complex|Float|Shaped|U?Int)\d*\[[\w.]+, '[^']*'\]")
ARRAY = re.compile(r"\b(Array|NDArray|ndarray|Tensor)\b")


def lines_with_bare_arrays(code):
    return [
        annotation.lineno
        for node in ast.walk(ast.parse(code))
        for annotation in (getattr(node, "annotation", None), getattr(node, "returns", None))
        if annotation and ARRAY.search(WITH_SHAPE.sub("", ast.unparse(annotation)))
    ]


@pytest.mark.parametrize(
    "code",
    [
        "def f(x: Array | None): ...",
        "def f() -> tuple[Float[Array, ' time'], torch.Tensor]: ...",
        "class C: x: 'list[np.ndarray]'",
    ],
)
def test_a_bare_array_is_found(code):
    assert lines_with_bare_arrays(code) == [1]


def test_every_array_in_a_signature_or_field_has_a_shape():
    bare = [
        f"{path.relative_to(SOURCE)}:{line}"
        for path in sorted(SOURCE.rglob("*.py"))
        for line in lines_with_bare_arrays(path.read_text(encoding="utf-8"))
    ]
    assert not bare, "Name the axes, or say `AnyArray` where any shape will do"
