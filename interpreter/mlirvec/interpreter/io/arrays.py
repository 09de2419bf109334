"""Between ordinary NumPy arrays and a function's arguments and results."""

from contextlib import suppress
from typing import Any

import numpy as np

from mlirvec.interpreter.core.allocation import allocate
from mlirvec.interpreter.core.memory import MemRef, contents
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.io.bindings import BindingType, as_stored, memory_type
from mlirvec.interpreter.io.lists import read_list
from mlirvec.interpreter.io.pointers import behind_pointer, held_type, takes_memory
from mlirvec.interpreter.io.printing import show
from mlirvec.interpreter.io.slabs import checked_shape, fill, flat_part, in_slabs
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import I1, I8, IntegerType, MemRefType, ShapedType, Size, Type, VectorType, show_size, sizes_agree
from mlirvec.numerics.floats import FloatFormat, float_format, widened
from mlirvec.numerics.formats import format_of, scalar_of
from mlirvec.numerics.lanes import Array, Lanes, Shape, Struct, move, reshaped


def expected_shape(site: Site, type_: Type) -> tuple[Size, ...] | None:
    """With the dimensions of vector elements last. None if it is unranked."""
    if isinstance(type_, VectorType) or not isinstance(type_, ShapedType):
        return site.shape(type_)
    return type_.shape + site.shape(type_.element) if type_.ranked else None


def _with_known_elements(array: Array, type_: Type) -> Array:
    """NumPy saves the types of ml_dtypes as bare bytes, and `--save` wide integers as text."""
    if array.dtype.kind == "U" and not takes_memory(type_) and format_of(type_).dtype.hasobject:
        with suppress(ValueError):
            numbers = array.astype(object)
            numbers.flat[:] = [int(text) for text in np.asarray(array).flat]
            return numbers
    if array.dtype.type is not np.void:
        return array
    if array.itemsize == 2:
        return array.view(float_format("bf16").dtype)
    if array.itemsize == 1 and (takes_memory(type_) or (isinstance(type_, BindingType) and type_.element == I8)):
        return array.view(np.int8)
    if array.itemsize == 1 and isinstance(stored := format_of(type_), FloatFormat) and stored.dtype.itemsize == 1:
        return array.view(stored.dtype)
    raise ValueError(f"its elements are bare bytes, which do not say what they are as {scalar_of(type_)}")


def _converted(array: Array, type_: Type) -> Array:
    stored = format_of(type_)
    if array.dtype.kind in "USMmc" or (array.dtype == object and not all(isinstance(x, int | float) for x in array)):
        raise ValueError("it must hold numbers, in rows of equal length")
    is_integer = array.dtype.kind in "biu" or (array.dtype == object and all(isinstance(x, int) for x in array))
    if isinstance(stored, FloatFormat):
        is_exact = not is_integer or array.dtype == bool or -(2**53) < array.min() <= array.max() < 2**53
        return stored.round(widened(array)) if is_exact else stored.from_exact(array)
    if not is_integer:
        raise ValueError(f"{scalar_of(type_)} takes integers")
    for extreme in int(array.min()), int(array.max()):
        if not stored.lowest <= extreme <= stored.mask:
            raise ValueError(f"{extreme} does not fit in {scalar_of(type_)}")
    return stored.wrap(array.astype(np.uint8) if array.dtype == bool else array)


def _stored(site: Site, array: Array, type_: Type) -> Array:
    stored = format_of(type_)
    checked_shape(site, array.shape, stored)
    if array.dtype == stored.dtype and isinstance(stored, FloatFormat) and stored.name != "tf32":
        return array.copy()
    return in_slabs(array.shape, stored.dtype, lambda start, end: _converted(flat_part(array, start, end), type_))


def _from_text(site: Site, text: str, type_: Type) -> Lanes:
    shape, lanes = read_list(text, type_)
    if (expected := expected_shape(site, type_)) == () and shape == (1,) and isinstance(type_, ShapedType):
        # That is how a value without dimensions is printed.
        shape = ()
    elif expected and 0 in shape:
        shape += tuple(size or 0 for size in expected[len(shape) :])
    return reshaped(lanes, site.machine.heap.check_size(shape))


def from_array(site: Site, given: Any, type_: Type) -> Lanes | MemRef:
    """A single number fills a static shape. Masked entries are poison, and a string is read as printed numbers.

    Raises ValueError with the reason.
    """
    if isinstance(given, str) and not takes_memory(type_):
        with np.errstate(all="ignore"):
            return as_argument(site, _from_text(site, given, type_), type_)
    if not isinstance(given, np.ndarray | np.generic):
        # NumPy would turn a list with an integer above 2^63 into floats.
        given = np.array(given, object)
    given = _with_known_elements(np.asanyarray(given), type_)
    if isinstance(type_, BindingType):
        given = as_stored(given, type_)
    poison = np.ma.getmaskarray(given) if hasattr(given, "mask") else None
    if takes_memory(type_):
        return behind_pointer(site, Lanes(np.asarray(given), poison))
    with np.errstate(all="ignore"):
        return as_argument(site, Lanes(_stored(site, np.asarray(given), type_), poison), type_)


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
    fill(memory, value)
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
