"""Where a memref's elements lie, as far as its type tells."""

from collections.abc import Sequence

from mlirvec.ir.affine import AffineMap, Binary, Expression, Variable, is_symbolic
from mlirvec.ir.attributes import StridedLayout
from mlirvec.ir.diagnostics import Unreadable
from mlirvec.ir.types import MemRefType, Size, product


def add(a: Size, b: Size) -> Size:
    return None if a is None or b is None else a + b


def row_major(shape: Sequence[Size]) -> StridedLayout:
    return StridedLayout(tuple(product(shape[axis + 1 :]) for axis in range(len(shape))))


def has_identity_layout(memref: MemRefType) -> bool:
    """MLIR also counts the strided layouts that equal `(d0) -> (d0)`."""
    return memref.layout in (None, StridedLayout((1,)))


def strided_layout(memref: MemRefType) -> StridedLayout | None:
    """The memref's offset and strides, or None if its layout has none, as a tiled one."""
    layout = memref.layout
    if layout is None:
        return row_major(memref.shape)
    if isinstance(layout, StridedLayout):
        return layout
    if not isinstance(layout, AffineMap):
        raise Unreadable
    if len(layout.results) != 1:
        return None
    # The last entry is the offset.
    sums: list[Size] = [0] * (memref.rank + 1)

    def gather(expression: Expression, factor: Size) -> bool:
        if is_symbolic(expression):
            sums[-1] = add(sums[-1], product([factor, expression if isinstance(expression, int) else None]))
            return True
        if isinstance(expression, Variable):
            sums[expression.position] = add(sums[expression.position], factor)
            return True
        assert isinstance(expression, Binary)
        if expression.operator == "+":
            return gather(expression.lhs, factor) and gather(expression.rhs, factor)
        inner, scale = sorted((expression.lhs, expression.rhs), key=is_symbolic)
        return expression.operator == "*" and gather(
            inner, product([factor, scale if isinstance(scale, int) else None])
        )

    return StridedLayout(tuple(sums[:-1]), sums[-1]) if gather(layout.results[0], 1) else None
