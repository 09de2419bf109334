"""An array that is passed for a bare pointer. Its bytes are the buffer, and it keeps its own elements for showing."""

from typing import Any

import numpy as np

from mlirvec.interpreter.core.memory import MemRef, row_major_strides
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.io.slabs import fill
from mlirvec.ir.types import FLOAT_WIDTHS, DialectType, FloatType, IntegerType, MemRefType, Type
from mlirvec.numerics.floats import float_format
from mlirvec.numerics.lanes import Lanes

UNTYPED = (
    "a pointer does not say what it points to, so it takes @file.npy, or elements with their type, as in"
    " 64xf32=0 or dense<0.0> : tensor<64xf32>"
)


def takes_memory(type_: Type) -> bool:
    return isinstance(type_, DialectType) and type_.name == "!llvm.ptr"


def _element(dtype: np.dtype[Any]) -> Type:
    if dtype.kind in "iu":
        return IntegerType(8 * dtype.itemsize, "u" * (dtype.kind == "u"))
    names = (name for name, width in FLOAT_WIDTHS.items() if width <= 64 and name not in ("tf32", "f8E5M3FNU"))
    if name := next(
        (name for name in names if -(-FLOAT_WIDTHS[name] // 8) == dtype.itemsize and float_format(name).dtype == dtype),
        None,
    ):
        return FloatType(name)
    raise ValueError(f"it must hold integers or floats, not {dtype}")


def behind_pointer(site: Site, value: Lanes) -> MemRef:
    """Raises ValueError with the reason."""
    data = np.asarray(value.data)
    if not data.shape or data.dtype.hasobject:
        raise ValueError(UNTYPED)
    data = data.astype(np.uint8 if data.dtype == bool else data.dtype.newbyteorder("="), copy=False)
    _element(data.dtype)
    memory = MemRef(
        site.machine.heap.allocate("argument", data.size, data.dtype), 0, data.shape, row_major_strides(data.shape)
    )
    fill(memory, Lanes(data, value.poison))
    return memory


def held_type(value: Any, type_: Type) -> Type:
    """The type by which a value is shown."""
    is_array = isinstance(value, MemRef) and takes_memory(type_)
    return MemRefType(value.shape, _element(value.buffer.data.dtype)) if is_array else type_
