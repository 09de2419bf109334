"""Where the parts of a value lie in memory, as on a 64-bit machine. A pointer of any address space takes 8 bytes."""

from functools import lru_cache

from mlirvec.dialects.llvm.types import ArrayType, StructType, is_pointer
from mlirvec.ir.types import Type, VectorType, width_of

_POINTER_BITS = 64
_WIDEST_ALIGNMENT = 16
"""Of a scalar. A vector is aligned to its whole size."""


def _rounded(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def stored_bytes(type_: Type, vscale: int = 1) -> int:
    """Those that a store of a scalar or a vector writes. The lanes of a vector have no gaps, even below a byte."""
    if not isinstance(type_, VectorType):
        return -(-(_POINTER_BITS if is_pointer(type_) else width_of(type_)) // 8)
    lanes = type_.lanes * (vscale if type_.is_scalable else 1)
    return -(-lanes * (_POINTER_BITS if is_pointer(type_.element) else width_of(type_.element)) // 8)


def alignment_of(type_: Type) -> int:
    if isinstance(type_, StructType):
        return 1 if type_.is_packed else max(map(alignment_of, type_.held), default=1)
    if isinstance(type_, ArrayType):
        return alignment_of(type_.item)
    whole = 1 << max(stored_bytes(type_) - 1, 0).bit_length()
    return whole if isinstance(type_, VectorType) else min(whole, _WIDEST_ALIGNMENT)


@lru_cache(maxsize=1024)
def member_offsets(struct: StructType, vscale: int) -> tuple[int, ...]:
    """Of each member, and then of the end of the last."""
    offsets, end = [], 0
    for member in struct.held:
        offsets.append(end if struct.is_packed else _rounded(end, alignment_of(member)))
        end = offsets[-1] + size_of(member, vscale)
    return *offsets, end


def size_of(type_: Type, vscale: int) -> int:
    """From one value to the next in an array."""
    if isinstance(type_, ArrayType):
        return type_.length * size_of(type_.item, vscale)
    used = member_offsets(type_, vscale)[-1] if isinstance(type_, StructType) else stored_bytes(type_, vscale)
    return _rounded(used, alignment_of(type_))


def offset_of(type_: Type, index: int, vscale: int) -> int:
    """Of a member of a struct, or of an item of an array."""
    if isinstance(type_, StructType):
        return member_offsets(type_, vscale)[index]
    assert isinstance(type_, ArrayType)
    return index * size_of(type_.item, vscale)
