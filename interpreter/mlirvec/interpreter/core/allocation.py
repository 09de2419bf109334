"""Makes the memory for a memref's type."""

import math
from collections.abc import Sequence

from mlirvec.interpreter.core.memory import MemRef, row_major_strides
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.storage import Copies
from mlirvec.ir.affine import AffineMap
from mlirvec.ir.attributes import StridedLayout
from mlirvec.ir.layouts import row_major, strided_layout
from mlirvec.ir.types import MemRefType
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.formats import dtype_of
from mlirvec.numerics.lanes import Shape


def allocate(
    site: Site, kind: str, type_: MemRefType, shape: Shape, symbols: Sequence[int] = (), copies: Copies | None = None
) -> MemRef:
    """The symbols give the layout's dynamic offset and then its dynamic strides."""
    if isinstance(type_.element, MemRefType) or not isinstance(type_.layout, StridedLayout | AffineMap | None):
        raise CannotRun(f"{type_} cannot be evaluated")
    # Only ops that need strides can tell where elements lie, so a layout without strides may as well be row-major.
    layout = strided_layout(type_) or row_major(shape)
    if min(shape, default=0) < 0:
        raise UndefinedBehaviour(f"a size cannot be negative, but the shape is {list(shape)}")
    given = iter(symbols)
    offset = next(given, 0) if layout.offset is None else layout.offset
    pairs = zip(layout.strides, row_major_strides(shape), strict=True)
    strides = tuple(next(given, default) if stride is None else stride for stride, default in pairs)
    last = offset + sum(max(stride, 0) * (size - 1) for stride, size in zip(strides, shape, strict=True))
    element_shape = site.shape(type_.element)
    scalars = (max(last + 1, 0) if all(shape) else 0) * math.prod(element_shape)
    return MemRef(
        site.machine.heap.allocate(kind, scalars, dtype_of(type_), copies), offset, shape, strides, element_shape
    )
