"""Sixteen numbers as one value in compiled code, so that vector code reads like scalar code.

`lanes(array)[i, j]` loads or stores the LANES adjacent numbers that start at `array[i, j]`; indices
left out at the end are 0, and nothing checks bounds. Arithmetic and comparisons work lane by lane,
and a scalar operand counts for every lane. LLVM maps this to whatever registers the CPU has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
_INDEX = ir.IntType(32)


def whole_lanes(size: int) -> int:
    """The least multiple of LANES that holds `size` numbers."""
    return -(-size // LANES) * LANES


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


class _View(types.Type):
    def __init__(self, array: Any) -> None:
        self.array = array
        super().__init__(f"LanesOf({array})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        scalar = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(scalar, LANES))


register_model(_View)(lambda manager, kind: models.ArrayModel(manager, kind.array))


@intrinsic
def lanes(_context: Any, array: Any) -> Any:
    """A view that owns nothing: use it only in kernels that allocate nothing."""
    return _View(array)(array), lambda _context, _builder, _signature, values: values[0]


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, index = signature.args[:2]
    array = context.make_array(kind.array)(context, builder, values[0])
    several = isinstance(index, types.BaseTuple)
    given = cgutils.unpack_tuple(builder, values[1]) if several else [values[1]]
    indices = [
        context.cast(builder, value, of, types.intp)
        for value, of in zip(given, index if several else [index], strict=True)
    ]
    indices += [context.get_constant(types.intp, 0)] * (kind.array.ndim - len(indices))
    first = cgutils.get_item_pointer(context, builder, kind.array, array, indices)
    return builder.bitcast(first, context.get_value_type(_Vector(kind.array.dtype)).as_pointer())


def _convert(context: Any, builder: Any, value: Any, kind: Any, dtype: Any) -> Any:
    """A scalar or a vector, as a vector of `dtype`."""
    target = context.get_value_type(_Vector(dtype))
    if not isinstance(kind, _Vector):
        scalar = context.cast(builder, value, kind, dtype)
        first = builder.insert_element(target(ir.Undefined), scalar, _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))
    if kind.dtype == dtype:
        return value
    if dtype == types.uint8:
        return builder.trunc(builder.fptosi(value, ir.VectorType(_INDEX, LANES)), target)
    widen = builder.uitofp if kind.dtype == types.uint8 else builder.fpext
    return (builder.fptrunc if dtype.bitwidth < kind.dtype.bitwidth else widen)(value, target)


@type_callable(operator.getitem)
def _type_load(_context: Any) -> Any:
    return lambda view, index: _Vector(view.array.dtype) if isinstance(view, _View) else None


@type_callable(operator.setitem)
def _type_store(_context: Any) -> Any:
    return lambda view, index, value: types.none if isinstance(view, _View) else None


@lower_builtin(operator.getitem, _View, types.Any)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_pointer(context, builder, signature, values), align=1)


@lower_builtin(operator.setitem, _View, types.Any, types.Any)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    view, _, kind = signature.args
    value = _convert(context, builder, values[2], kind, view.array.dtype)
    builder.store(value, _pointer(context, builder, signature, values), align=1)
    return context.get_dummy_value()


def _widest(kinds: Any) -> Any:
    return max((k.dtype for k in kinds if isinstance(k, _Vector)), key=lambda dtype: dtype.bitwidth)


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    pairs = zip(values, kinds, strict=True)
    return [_convert(context, builder, value, kind, _widest(kinds)) for value, kind in pairs]


def _binary(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    def typer(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, _Vector) or isinstance(right, _Vector):
            return _Vector(result or _widest([left, right]))
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_operands(context, builder, signature.args, values))

    type_callable(function)(lambda _context: typer)
    for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(function, *kinds)(lower)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _binary(getattr(operator, _name), _arithmetic(_instruction))
    _binary(getattr(operator, f"i{_name}"), _arithmetic(_instruction))
for _name, _sign in {"lt": "<", "gt": ">", "eq": "=="}.items():
    _binary(getattr(operator, _name), _comparison(_sign), types.boolean)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    suffix = f"v{LANES}{values[-1].type.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
    return builder.call(function, values, fastmath=["reassoc"] if "reduce.f" in name else [])


def _unary(name: str) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return _call(builder, name, values[0].type, values[0])

    return intrinsic(lambda _context, value: (value(value), generate))


root, magnitude, ceiling = _unary("sqrt"), _unary("fabs"), _unary("ceil")


@intrinsic
def total(_context: Any, value: Any) -> Any:
    """The sum over the lanes."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        scalar = values[0].type.element
        return _call(builder, "vector.reduce.fadd", scalar, scalar(-0.0), values[0])

    return value.dtype(value), generate


@intrinsic
def anywhere(_context: Any, condition: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return _call(builder, "vector.reduce.or", ir.IntType(1), values[0])

    return types.boolean(condition), generate


@intrinsic
def where(_context: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """As NumPy's. Two scalars give double precision."""
    vectors = [kind for kind in (chosen, otherwise) if isinstance(kind, _Vector)]
    dtype = _widest(vectors) if vectors else types.float64

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values[1:], signature.args[1:], strict=True)
        return builder.select(values[0], *(_convert(context, builder, *p, dtype) for p in pairs))

    return _Vector(dtype)(condition, chosen, otherwise), generate


@intrinsic
def clip(_context: Any, value: Any, low: Any, high: Any) -> Any:
    """As NumPy's: NaN stays NaN."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x, least, most = _operands(context, builder, signature.args, values)
        x = builder.select(builder.fcmp_ordered("<", x, least), least, x)
        return builder.select(builder.fcmp_ordered(">", x, most), most, x)

    return value(value, low, high), generate


@intrinsic
def zeros(_context: Any) -> Any:
    """Zeros in double precision, to start a sum."""
    kind = _Vector(types.float64)
    return kind(), lambda context, *_: context.get_value_type(kind)(None)


@intrinsic
def keep_rolled(_context: Any) -> Any:
    """Keep LLVM from unrolling the calling function's loops, and from inlining the function.

    Loops over a few states are too short to repay it, and it triples the time to compile.
    """

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        builder.function.attributes.add("optsize")
        builder.function.attributes.add("noinline")
        return context.get_dummy_value()

    return types.void(), generate
