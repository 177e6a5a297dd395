"""A matrix product that does the elementwise work around it while each tile is in registers."""

from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from palrnn.kernels.simd import ProductWriter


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


@dataclass
class Cell:
    """One vector of an array. It is loaded once, and what is set is stored by `flush`."""

    builder: Any
    pointer: Any
    held: Vector | None = None
    is_set: bool = False

    def get(self) -> Vector:
        self.held = self.held or Vector(self.builder, self.builder.load(self.pointer, align=4))
        return self.held

    def set(self, vector: Vector) -> None:
        self.held, self.is_set = vector, True

    def flush(self) -> None:
        if self.held and self.is_set:
            self.builder.store(self.held.value, self.pointer, align=4)
        self.held, self.is_set = None, False


Steps = Generator[Vector | None, Vector, None]


def fused(formula: Callable[..., Steps]) -> Any:
    """Turn a formula into `multiply(left, right, arrays)`, for use in compiled code.

    The formula gets a cell of each array. Its one `total = yield start` receives that cell of
    start + left @ right. The arrays are matrices with contiguous rows and one stride, or single
    rows, which count for every row of the product.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right, arrays = arguments
        operands = signature.replace(args=[signature.args[n] for n in (1, 0, 1)])
        writer = _FusedWriter(context, builder, operands, (right, left, right), False)
        writer.formula = formula
        pairs = zip(signature.args[2], cgutils.unpack_tuple(builder, arrays), strict=True)
        writer.arrays = [(context.make_array(k)(context, builder, v), k.ndim) for k, v in pairs]
        writer.write(None)
        return context.get_dummy_value()

    def typer(_context: Any, left: Any, right: Any, arrays: Any) -> Any:
        return types.void(left, right, arrays), generate

    return intrinsic(typer)


class _FusedWriter(ProductWriter):
    formula: Callable[..., Steps]
    arrays: list[tuple[Any, int]]

    def _tile(self, row: Any, height: int, column: Any, vectors: int) -> None:
        build = self.builder
        rows = [build.add(row, row.type(r)) for r in range(height)]
        columns = [build.add(column, row.type(v * self.lanes)) for v in range(vectors)]
        stride = next(build.extract_value(a.shape, 1) for a, ndim in self.arrays if ndim == 2)
        shared = [self._cells(column, v, ndim=1) for v in range(vectors)]
        offsets = [self.opaque(build.add(build.mul(row, stride), column))]
        for _ in rows[1:]:
            offsets.append(self.opaque(build.add(offsets[-1], stride)))
        own = {
            (r, v): self._cells(offset, v, ndim=2)
            for r, offset in enumerate(offsets)
            for v in range(vectors)
        }
        sums = {place: cgutils.alloca_once(build, self.vector) for place in own}
        running = {}

        def flush(*groups: dict[int, Cell]) -> None:
            for cell in (cell for group in groups for cell in group.values()):
                cell.flush()

        for place, cells in own.items():
            both = cells | shared[place[1]]
            running[place] = self.formula(*(both[n] for n in sorted(both)))
            start = next(running[place])
            build.store(start.value if start else self.vector(None), sums[place])
            flush(cells)
        flush(*shared)
        self.add_terms(sums, rows, columns)
        for place, cells in own.items():
            with suppress(StopIteration):
                running[place].send(Vector(build, build.load(sums[place])))
            flush(cells)
        flush(*shared)

    def _cells(self, offset: Any, vector: int, ndim: int) -> dict[int, Cell]:
        build, cells = self.builder, {}
        for number, (array, own) in enumerate(self.arrays):
            if own == ndim:
                first = build.bitcast(build.gep(array.data, [offset]), self.vector.as_pointer())
                cells[number] = Cell(build, build.gep(first, [offset.type(vector)]))
        return cells
