"""A register-tiled product for small matrices, and the padded arrays that it works on.

BLAS spends longer on packing and dispatch than on a 30 × 30 product. Here the tile loop is written
as LLVM vector instructions, which LLVM lowers for any CPU.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from palrnn.kernels.jit import CPU_FEATURES
from palrnn.support.arrays import AnyArray

VECTOR_BYTES = 64 if "+avx512f" in CPU_FEATURES else 32
# Heights, and width in vectors, of tiles that fit the registers, by vector and element size.
Tiles = tuple[tuple[int, ...], int]
_TILES: dict[tuple[int, int], Tiles] = {
    (64, 4): ((8, 6, 1), 2),
    (64, 8): ((6, 1), 4),
    (32, 4): ((6, 4, 1), 2),
    (32, 8): ((6, 1), 2),
}


def padded(size: int, dtype: DTypeLike = np.float64) -> int:
    """The least whole number of vectors that holds `size` elements, in elements."""
    lanes = VECTOR_BYTES // np.dtype(dtype).itemsize
    return -(-size // lanes) * lanes


def aligned_zeros(*shape: int, dtype: DTypeLike = np.float64) -> AnyArray:
    """Zeros that start on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    offset = -raw.ctypes.data % 64
    return raw[offset : offset + size].view(dtype).reshape(shape)


def product(accumulate: bool, tiles: Tiles | None = None) -> Any:
    """`multiply(out, left, right)` for compiled code. Small tiles suit few rows."""

    def typer(_context: Any, out: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            ProductWriter(context, builder, signature, arguments, accumulate).write(tiles)
            return context.get_dummy_value()

        return types.void(out, left, right), generate

    return intrinsic(typer)


class ProductWriter:
    """Emits out (+)= left @ right.

    `left` may have any strides and gives the numbers of rows and terms. The rows of `out` and
    `right` are contiguous, and `out` is a whole number of vectors wide.
    """

    def __init__(
        self, context: Any, builder: Any, signature: Any, arguments: Any, accumulate: bool
    ) -> None:
        self.builder, self.accumulate = builder, accumulate
        self.out, self.left, self.right = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        self.itemsize = signature.args[0].dtype.bitwidth // 8
        self.lanes = VECTOR_BYTES // self.itemsize
        self.scalar = context.get_value_type(signature.args[0].dtype)
        self.vector = ir.VectorType(self.scalar, self.lanes)
        self.fused = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(self.vector, [self.vector] * 3),
            f"llvm.fmuladd.v{self.lanes}f{8 * self.itemsize}",
        )

    def write(self, tiles: Tiles | None) -> None:
        heights, vectors = tiles or _TILES[VECTOR_BYTES, self.itemsize]
        n_rows = self.builder.extract_value(self.left.shape, 0)
        n_columns = self.builder.extract_value(self.out.shape, 1)
        for column, width in self.blocks(n_columns, (vectors * self.lanes, self.lanes)):
            for row, height in self.blocks(n_rows, heights):
                self._tile(row, height, column, width // self.lanes)

    def blocks(self, total: Any, sizes: tuple[int, ...]) -> Any:
        """Open one loop for each block size in turn, which together cover `total`."""
        build, start = self.builder, total.type(0)
        for size in sizes:
            step = total.type(size)
            stop = build.sub(total, build.urem(build.sub(total, start), step))
            with cgutils.for_range_slice(build, start, stop, step) as (index, _):
                yield index, size
            start = stop

    def _tile(self, row: Any, height: int, column: Any, vectors: int) -> None:
        build = self.builder
        rows = [build.add(row, row.type(r)) for r in range(height)]
        columns = [build.add(column, row.type(v * self.lanes)) for v in range(vectors)]
        cells = [(r, v) for r in range(height) for v in range(vectors)]
        targets = {(r, v): self._vector_at(self.out, rows[r], columns[v]) for r, v in cells}
        sums = {cell: cgutils.alloca_once(build, self.vector) for cell in cells}
        for cell in cells:
            first = self._load(targets[cell]) if self.accumulate else self.vector(None)
            build.store(first, sums[cell])
        self.add_terms(sums, rows, columns)
        for cell in cells:
            build.store(build.load(sums[cell]), targets[cell], align=self.itemsize)

    def add_terms(self, sums: dict[tuple[int, int], Any], rows: Any, columns: Any) -> None:
        """Add a tile of left @ right to `sums`, which are by place in `rows` and `columns`."""
        build, byte = self.builder, ir.IntType(8)
        firsts = [self.opaque(self.address(self.left, row, row.type(0), byte)) for row in rows]
        with cgutils.for_range(build, build.extract_value(self.left.shape, 1)) as loop:
            terms = [self._load(self._vector_at(self.right, loop.index, c)) for c in columns]
            offset = build.mul(loop.index, build.extract_value(self.left.strides, 1))
            for r, first in enumerate(firsts):
                factor = self._broadcast(build.gep(first, [offset]))
                for v, term in enumerate(terms):
                    total = build.call(self.fused, [factor, term, build.load(sums[r, v])])
                    build.store(total, sums[r, v])

    def opaque(self, value: Any) -> Any:
        """The same value in a register of its own.

        If LLVM knows how rows are spaced, it steps from one to the next in the innermost loop,
        which takes a quarter more instructions.
        """
        kind = ir.FunctionType(value.type, [value.type])
        return self.builder.asm(kind, "", "=r,0", [value], side_effect=False)

    def address(self, array: Any, row: Any, column_bytes: Any, pointee: Any) -> Any:
        build = self.builder
        offset = build.add(build.mul(row, build.extract_value(array.strides, 0)), column_bytes)
        base = build.bitcast(array.data, ir.IntType(8).as_pointer())
        return build.bitcast(build.gep(base, [offset]), pointee.as_pointer())

    def _vector_at(self, array: Any, row: Any, column: Any) -> Any:
        column_bytes = self.builder.mul(column, column.type(self.itemsize))
        return self.address(array, row, column_bytes, self.vector)

    def _load(self, pointer: Any) -> Any:
        return self.builder.load(pointer, align=self.itemsize)

    def _broadcast(self, pointer: Any) -> Any:
        build, index = self.builder, ir.IntType(32)
        value = build.load(build.bitcast(pointer, self.scalar.as_pointer()))
        first = build.insert_element(self.vector(ir.Undefined), value, index(0))
        return build.shuffle_vector(first, first, ir.VectorType(index, self.lanes)(None))


set_product = product(accumulate=False)
add_product = product(accumulate=True)
