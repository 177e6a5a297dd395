"""Elementwise loops in whole vectors, where LLVM's own vectoriser gives up or halves the width."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from palrnn.kernels.simd import VECTOR_BYTES


@dataclass(frozen=True)
class Vector:
    """A vector register while code is being written: arithmetic on it emits instructions."""

    builder: Any
    value: Any

    def __add__(self, other: "Vector") -> "Vector":
        return Vector(self.builder, self.builder.fadd(self.value, other.value, flags=["contract"]))

    def __mul__(self, other: "Vector") -> "Vector":
        return Vector(self.builder, self.builder.fmul(self.value, other.value, flags=["contract"]))

    def at_least(self, floor: "Vector") -> "Vector":
        below = self.builder.fcmp_ordered("<", self.value, floor.value)
        return Vector(self.builder, self.builder.select(below, floor.value, self.value))

    def where_above(self, left: "Vector", right: "Vector") -> "Vector":
        """This where left > right, and 0 elsewhere."""
        above = self.builder.fcmp_ordered(">", left.value, right.value)
        return Vector(self.builder, self.builder.select(above, self.value, self.value.type(None)))


def elementwise(formula: Callable[..., tuple[Vector, ...]]) -> Any:
    """Turn a formula into `loop(outputs, inputs)`, for use in compiled code.

    Both arguments are tuples of contiguous arrays of one size, a whole number of vectors.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        outputs, inputs = (
            [
                context.make_array(kind)(context, builder, value)
                for kind, value in zip(kinds, cgutils.unpack_tuple(builder, values), strict=True)
            ]
            for kinds, values in zip(signature.args, arguments, strict=True)
        )
        dtype = signature.args[0][0].dtype
        itemsize = dtype.bitwidth // 8
        lanes = VECTOR_BYTES // itemsize
        pointer = ir.VectorType(context.get_value_type(dtype), lanes).as_pointer()
        size = outputs[0].nitems
        with cgutils.for_range(builder, builder.udiv(size, size.type(lanes))) as loop:

            def address(array: Any) -> Any:
                return builder.gep(builder.bitcast(array.data, pointer), [loop.index])

            loaded = (Vector(builder, builder.load(address(a), align=itemsize)) for a in inputs)
            for array, result in zip(outputs, formula(*loaded), strict=True):
                builder.store(result.value, address(array), align=itemsize)
        return context.get_dummy_value()

    def typer(_context: Any, outputs: Any, inputs: Any) -> Any:
        return types.void(outputs, inputs), generate

    return intrinsic(typer)
