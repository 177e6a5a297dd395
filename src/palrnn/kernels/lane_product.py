"""A matrix product in single precision whose every entry is a vector: LANES products at once."""

from itertools import product
from typing import Any

from jaxtyping import Float
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from palrnn.kernels.jit import inner
from palrnn.kernels.lanes import LANES, keep_rolled
from palrnn.kernels.simd import VECTOR_BYTES, ProductWriter
from palrnn.support.arrays import Array

NEGLIGIBLE = 1e-12
"""Anything smaller becomes 0: its products would be subnormal, and a hundred times slower."""

_HEIGHTS, _WIDTHS = ((4, 3, 1), (4, 1)) if VECTOR_BYTES == 64 else ((2, 1), (2, 1))
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LaneProductWriter(ProductWriter):
    def write_lanes(self) -> None:
        n_rows, n_columns, _ = cgutils.unpack_tuple(self.builder, self.out.shape)
        for column, width in self.blocks(n_columns, _WIDTHS):
            for row, height in self.blocks(n_rows, _HEIGHTS):
                self._lane_tile(self._span(row, height), self._span(column, width))

    def _span(self, first: Any, size: int) -> list[Any]:
        return [self.builder.add(first, first.type(offset)) for offset in range(size)]

    def _entry(self, array: Any, row: Any, column: Any) -> Any:
        column_bytes = self.builder.mul(column, self.builder.extract_value(array.strides, 1))
        return self.address(array, row, column_bytes, _VECTOR)

    def _lane_tile(self, rows: list[Any], columns: list[Any]) -> None:
        build = self.builder
        targets = [self._entry(self.out, *cell) for cell in product(rows, columns)]
        sums = [cgutils.alloca_once_value(build, _VECTOR(None)) for _ in targets]
        with build.if_then(self.accumulate):
            for total, target in zip(sums, targets, strict=True):
                build.store(build.load(target, align=4), total)
        with cgutils.for_range(build, build.extract_value(self.left.shape, 1)) as loop:
            left = [build.load(self._entry(self.left, r, loop.index), align=4) for r in rows]
            right = [build.load(self._entry(self.right, loop.index, c), align=4) for c in columns]
            for total, factors in zip(sums, product(left, right), strict=True):
                term = build.fmul(*factors, flags=["contract"])
                build.store(build.fadd(build.load(total), term, flags=["contract"]), total)
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        magnitude = cgutils.get_or_insert_function(build.module, kind, f"llvm.fabs.v{LANES}f32")
        for total, target in zip(sums, targets, strict=True):
            value = build.load(total)
            small = build.fcmp_ordered("<", build.call(magnitude, [value]), _VECTOR(NEGLIGIBLE))
            build.store(build.select(small, _VECTOR(None), value), target, align=4)


@intrinsic
def _write_product(_context: Any, out: Any, left: Any, right: Any, accumulate: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arrays = signature.replace(args=signature.args[:3])
        _LaneProductWriter(context, builder, arrays, values[:3], values[3]).write_lanes()
        return context.get_dummy_value()

    return types.void(out, left, right, accumulate), generate


@inner
def _multiply(
    out: Float[Array, "row column lane"],
    left: Float[Array, "row term lane"],
    right: Float[Array, "term column lane"],
    accumulate: bool,
) -> None:
    keep_rolled()
    _write_product(out, left, right, accumulate)


@intrinsic
def multiply(_context: Any, _out: Any, _left: Any, _right: Any, _accumulate: Any) -> Any:
    """`multiply(out, left, right, accumulate)` is out (+)= left @ right in each lane.

    Only the lanes need to be adjacent in memory. All callers share one copy of the code.
    """
    signature = types.void(*[types.Array(types.float32, 3, "A")] * 3, types.boolean)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        code = _multiply.get_compile_result(signature)
        context.add_linking_libs([code.library])
        return context.call_internal(builder, code.fndesc, signature, values)

    return signature, generate


@intrinsic
def by_row(_context: Any, entries: Any, _rows: Any, _terms: Any) -> Any:
    """`by_row(entries, rows, terms)` views a matrix that is stored one term after another."""
    kind = types.Array(types.float32, 3, "A")

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        source = context.make_array(entries)(context, builder, values[0])
        view, (rows, terms) = context.make_array(kind)(context, builder), values[1:]
        step, size = builder.extract_value(source.strides, 0), source.itemsize
        shape, strides = [rows, terms, rows.type(LANES)], [step, builder.mul(step, rows), size]
        layout = {"shape": shape, "strides": strides, "itemsize": size}
        context.populate_array(view, data=source.data, meminfo=None, **layout)
        return view._getvalue()

    return kind(entries, types.intp, types.intp), generate
