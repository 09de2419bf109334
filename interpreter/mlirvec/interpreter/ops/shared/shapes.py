"""The run-time rules of slices, reshapes and casts, which memrefs and tensors have alike."""

import math
from collections.abc import Sequence
from typing import Any

from mlirvec.interpreter.core.memory import out_of_bounds
from mlirvec.interpreter.core.site import Site
from mlirvec.ir.types import ShapedType, product
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.lanes import Lanes, Shape, as_int, index_value, merged


def outer_shape(site: Site, value: Any, group: str = "source") -> Shape:
    """Without the dimensions of a tensor's vector elements."""
    shape: Shape = value.shape
    return shape[: len(shape) - len(site.element_shape(group))] if isinstance(value, Lanes) else shape


def check_fits(shape: Sequence[int], type_: ShapedType) -> Shape:
    known = zip(type_.shape, shape, strict=False)
    if type_.ranked and (len(shape) != type_.rank or any(size not in (None, actual) for size, actual in known)):
        raise UndefinedBehaviour(f"the shape is {list(shape)} at run time, which does not fit {type_}")
    return tuple(shape)


def slice_lists(site: Site, *operands: list[Lanes]) -> list[list[int]]:
    """The offsets, sizes and strides."""
    names = ("offsets", "sizes", "strides")
    lists = [merged(site.op.constants(f"static_{name}"), values) for name, values in zip(names, operands, strict=True)]
    if any(size < 0 for size in lists[1]):
        raise UndefinedBehaviour(f"a size cannot be negative, but the sizes are {lists[1]}")
    return lists


def check_slice(shape: Shape, offsets: list[int], sizes: list[int], strides: list[int]) -> None:
    """An empty slice touches nothing, so it may lie anywhere."""
    for axis, (limit, offset, size, stride) in enumerate(zip(shape, offsets, sizes, strides, strict=False)):
        for index in (offset, offset + (size - 1) * stride) if all(sizes) else ():
            if not 0 <= index < limit:
                raise out_of_bounds("slice reaches", index, axis, limit)


def collapsed_shape(site: Site, shape: Shape) -> Shape:
    if not site["reassociation"] and math.prod(shape) != 1:
        raise UndefinedBehaviour(f"the shape {list(shape)} does not collapse to one element")
    return tuple(math.prod(shape[axis] for axis in group) for group in site["reassociation"])


def expanded_shape(site: Site, shape: Shape, sizes: list[Lanes]) -> Shape:
    result, groups = site.op.shaped("result"), site["reassociation"]
    if site["static_output_shape"] is not None:
        expanded = merged(site.op.constants("static_output_shape"), sizes, "a size")
    else:
        expanded = []
        for size, group in zip(shape, groups, strict=True):
            known = [result.shape[axis] for axis in group]
            rest = product(each for each in known if each is not None) or 1
            expanded += [size // rest if each is None else each for each in known]
        expanded = expanded or [1] * result.rank
    for size, group in zip(shape or (1,), groups or [range(result.rank)], strict=True):
        parts = [expanded[axis] for axis in group]
        if math.prod(parts) != size or min(parts, default=0) < 0:
            raise UndefinedBehaviour(f"a dimension of size {size} cannot be split into {parts}")
    return check_fits(expanded, result)


def requested_shape(site: Site, shape: Shape, request: Lanes) -> Shape:
    """Of a reshape by a list of sizes."""
    if request.poison is not None:
        raise UndefinedBehaviour("a size of the new shape is poison")
    sizes = [int(size) for size in request.data]
    if math.prod(sizes) != math.prod(shape) or min(sizes, default=0) < 0:
        raise UndefinedBehaviour(f"the {math.prod(shape)} elements of {list(shape)} cannot take the shape {sizes}")
    return check_fits(sizes, site.op.shaped("result"))


def dimension_size(site: Site, source: Any, index: Lanes) -> Lanes:
    shape, axis = outer_shape(site, source), as_int(index)
    if not 0 <= axis < len(shape):
        raise UndefinedBehaviour(f"there is no dimension {axis}: the rank is {len(shape)}")
    return index_value(shape[axis])


def rank(site: Site, source: Any) -> Lanes:
    return index_value(len(outer_shape(site, source)))
