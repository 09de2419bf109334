"""The types of the arrays that a dispatch takes as its bindings."""

import math
from collections.abc import Sequence
from typing import Any

from mlirvec.dialects.shared.dispatches import Binding, Dispatch, Window
from mlirvec.interpreter.core.memory import row_major_strides
from mlirvec.interpreter.dispatch.numbers import Numbers
from mlirvec.interpreter.io.bindings import BindingType
from mlirvec.interpreter.io.pointers import takes_memory
from mlirvec.ir.attributes import StridedLayout
from mlirvec.ir.operations import Value
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import I8, Size, Type, VectorType, width_of
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.formats import scalar_of


def _extent(window: Window, numbers: Numbers) -> tuple[Size, tuple[Size, ...]]:
    """Its offset in scalars and its shape, with that of a vector element."""
    dynamic, element = (numbers.of(size) for size in window.sizes), window.type.element
    shape = tuple(next(dynamic) if size is None else size for size in window.type.shape)
    offset, bits = numbers.of(window.offset), width_of(scalar_of(element)) or 8
    first = None if offset is None or offset < 0 or offset * 8 % bits else offset * 8 // bits
    return first, shape + (element.shape if isinstance(element, VectorType) else ())


def _type_of(binding: Binding, numbers: Numbers) -> Type:
    """That of its view, if all of them cover the same elements. Otherwise any array is the whole buffer."""
    if binding.parameter and takes_memory(binding.parameter.type):
        return binding.parameter.type
    scalars = {scalar_of(window.type) for window in binding.windows}
    if len(scalars) != 1:
        if narrow := [scalar for scalar in scalars if width_of(scalar) % 8]:
            raise CannotRun(f"elements of type {narrow[0]} cannot be evaluated in a binding that holds others too")
        return BindingType((), I8, ranked=False, is_raw=True)
    scalar, extents = scalars.pop(), [_extent(window, numbers) for window in binding.windows]
    offset, shape = extents[0]
    spans = {(first, sizes if None in sizes else math.prod(size or 0 for size in sizes)) for first, sizes in extents}
    if offset is None or len(spans) > 1 or any(each.is_open for each in binding.windows) or (offset and None in shape):
        return BindingType((), scalar, ranked=False)
    # An offset that the host chooses is one into a buffer that other dispatches use too.
    written = binding.windows[0].offset
    is_part = offset or not (isinstance(written, int) or (written.op and written.op.has_trait(Trait.CONSTANT)))
    layout = (
        StridedLayout(row_major_strides([size or 0 for size in shape]), offset)
        if is_part and None not in shape
        else None
    )
    return BindingType(shape, scalar, layout)


def interface_of(chunk: Chunk, dispatch: Dispatch, constants: Sequence[Any]) -> list[Value]:
    """The bindings in the order of their numbers, and then the push constants."""
    numbers, span = Numbers(chunk, dispatch, (), constants), dispatch.function.name_span
    return [
        *(Value(f"binding{place}", span, _type_of(each, numbers)) for place, each in enumerate(dispatch.bindings)),
        *(Value(f"constant{place}", span, each.type) for place, each in enumerate(dispatch.constants)),
    ]
