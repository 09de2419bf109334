"""The memory spaces of a GPU, as a memref's type names them."""

from mlirvec.ir.attributes import NumberAttribute, OpaqueAttribute
from mlirvec.ir.types import MemRefType


def address_space(memref: MemRefType) -> str | None:
    """The name in `#gpu.address_space<…>`, if that is the memref's space."""
    space = memref.space
    return space.word if isinstance(space, OpaqueAttribute) and space.name == "#gpu.address_space" else None


def is_workgroup(memref: MemRefType) -> bool:
    """LLVM's number for that space is 3."""
    space = memref.space
    return space.value == 3 if isinstance(space, NumberAttribute) else address_space(memref) == "workgroup"
