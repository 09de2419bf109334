"""A binding is a buffer, so an array suits it by its number of elements, whatever its shape."""

import math
from dataclasses import dataclass, field

import numpy as np

from mlirvec.base.wording import count
from mlirvec.interpreter.core.memory import row_major_strides
from mlirvec.ir.attributes import StridedLayout
from mlirvec.ir.types import IntegerType, MemRefType, product
from mlirvec.numerics.lanes import Array, Shape


@dataclass(frozen=True, slots=True)
class BindingType(MemRefType):
    """The view that a dispatch takes of a binding. It is unranked if there are several, or if no size is stated."""

    is_raw: bool = field(default=False, kw_only=True)
    """Whether the views have different elements, so that an array gives its bytes."""


def as_stored(array: Array, type_: BindingType) -> Array:
    """The array's bits, where the dispatch has integers in place of its elements."""
    if array.dtype.hasobject or not isinstance(type_.element, IntegerType):
        return array
    if type_.is_raw:
        return np.ascontiguousarray(array).reshape(-1).view(np.int8)
    has_same_width = array.dtype.kind in "fV" and array.itemsize * 8 == type_.element.width
    return array.view(f"i{array.itemsize}") if has_same_width else array


def memory_type(type_: BindingType, shape: Shape) -> MemRefType:
    """The memref that holds an array of this shape as the binding. Raises ValueError with the reason."""
    if not type_.is_static:
        if not shape:
            raise ValueError("the file does not give its size, so it takes an array, or a shape as in iota:64x32")
        return MemRefType(shape, type_.element)
    given, needed = math.prod(shape), product(type_.shape) or 0
    offset = (type_.layout.offset or 0) if isinstance(type_.layout, StridedLayout) else 0
    if given == needed:
        return MemRefType(shape, type_.element, StridedLayout(row_major_strides(shape), offset))
    if type_.layout and given >= offset + needed:
        return MemRefType(shape, type_.element)
    whole = f", or at least {offset + needed:,} with those before its offset" if offset else ""
    raise ValueError(f"it has {count(given, 'element')}, but {type_} needs {needed:,}{whole}")
