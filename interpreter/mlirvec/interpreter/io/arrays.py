"""Between ordinary NumPy arrays and a function's arguments and results."""

from typing import Any

import numpy as np

from mlirvec.interpreter.core.allocation import allocate
from mlirvec.interpreter.core.memory import MemRef, contents
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.io.bindings import BindingType, as_stored, memory_type
from mlirvec.interpreter.io.pointers import behind_pointer, held_type, takes_memory
from mlirvec.interpreter.io.printing import show
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import I1, IntegerType, MemRefType, ShapedType, Size, Type, VectorType, show_size, sizes_agree
from mlirvec.numerics.floats import FloatFormat, widened
from mlirvec.numerics.formats import format_of, scalar_of
from mlirvec.numerics.lanes import Array, Lanes, Shape, Struct, move


def expected_shape(site: Site, type_: Type) -> tuple[Size, ...] | None:
    """With the dimensions of vector elements last. None if it is unranked."""
    if isinstance(type_, VectorType) or not isinstance(type_, ShapedType):
        return site.shape(type_)
    return type_.shape + site.shape(type_.element) if type_.ranked else None


def _stored(array: Array, type_: Type) -> Array:
    stored = format_of(type_)
    if array.dtype == stored.dtype and isinstance(stored, FloatFormat) and stored.name != "tf32":
        return array.copy()
    if array.dtype.kind in "USc" or (array.dtype == object and not all(isinstance(x, int | float) for x in array.flat)):
        raise ValueError("it must hold numbers, in rows of equal length")
    is_integer = array.dtype.kind in "biu" or (array.dtype == object and all(isinstance(x, int) for x in array.flat))
    if isinstance(stored, FloatFormat):
        return stored.from_exact(array) if is_integer and array.dtype != bool else stored.round(widened(array))
    if not is_integer and array.size:
        raise ValueError(f"{scalar_of(type_)} takes integers")
    for extreme in (int(array.min()), int(array.max())) if array.size else ():
        if not stored.lowest <= extreme <= stored.mask:
            raise ValueError(f"{extreme} does not fit in {scalar_of(type_)}")
    return stored.wrap(array.astype(np.uint8) if array.dtype == bool else array)


def from_array(site: Site, given: Any, type_: Type) -> Lanes | MemRef:
    """A single number fills a static shape. Masked entries are poison. Raises ValueError with the reason."""
    if not isinstance(given, np.ndarray | np.generic):
        # NumPy would turn a list with an integer above 2^63 into floats.
        given = np.array(given, object)
    if takes_memory(type_):
        return behind_pointer(
            site, Lanes(np.ma.getdata(given), np.ma.getmaskarray(given)) if hasattr(given, "mask") else Lanes(given)
        )
    if isinstance(type_, BindingType):
        given = as_stored(np.asanyarray(given), type_)
    with np.errstate(all="ignore"):
        value = Lanes(_stored(np.asarray(given), type_), np.ma.getmaskarray(given) if hasattr(given, "mask") else None)
    return as_argument(site, value, type_)


def as_argument(site: Site, value: Lanes, type_: Type) -> Lanes | MemRef:
    expected = expected_shape(site, type_)
    if expected is not None and not value.shape and None not in expected:
        full: Shape = site.machine.heap.check_size([size or 0 for size in expected])
        value = move(lambda data: np.broadcast_to(data, full), value)
    if isinstance(type_, BindingType):
        type_, expected = memory_type(type_, value.shape), None
    if expected is not None and (len(expected) != len(value.shape) or not all(map(sizes_agree, expected, value.shape))):
        raise ValueError(f"its shape is {list(value.shape)}, but {type_} needs [{', '.join(map(show_size, expected))}]")
    if not isinstance(type_, MemRefType):
        return value
    shape = value.shape[: len(value.shape) - len(site.shape(type_.element))]
    memory = allocate(site, "argument", type_ if type_.ranked else MemRefType(shape, type_.element), shape)
    memory.write_all(value)
    memory.buffer.allocation.is_written = False
    return memory


def to_array(value: Any, type_: Type) -> Any:
    """`i1` is bool, `ui8` unsigned and any other integer signed. With poison it is a masked array."""
    if isinstance(value, Operation):
        return value["sym_name"]
    if isinstance(value, Struct):
        return show(value, type_)
    type_ = held_type(value, type_)
    lanes, stored, scalar = contents(value), format_of(type_), scalar_of(type_)
    data = np.array(lanes.data)
    if scalar == I1:
        data = np.asarray(data != 0)
    elif isinstance(scalar, IntegerType) and scalar.sign == "u" and not isinstance(stored, FloatFormat):
        data = np.asarray(stored.unsigned(data))
    return data if lanes.poison is None else np.ma.masked_array(data, np.array(lanes.poison))
