"""What attributes and types say of GPU code: kernels, their sizes and memory spaces."""

from mlirvec.base.compilers import ADDRESS_SPACES
from mlirvec.ir.attributes import NumberAttribute, OpaqueAttribute
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.schema import decoders
from mlirvec.ir.types import DialectType, MemRefType

_KERNEL_MARKS = frozenset(("gpu.kernel", "rocdl.kernel"))


def address_space(memref: MemRefType) -> str | None:
    """The name in `#gpu.address_space<…>`, if that is the memref's space."""
    space = memref.space
    if not isinstance(space, OpaqueAttribute):
        return None
    return space.word if space.name == "#gpu.address_space" else ADDRESS_SPACES.get(space.name)


def is_workgroup(memref: MemRefType) -> bool:
    """LLVM's number for that space is 3."""
    space = memref.space
    return space.value == 3 if isinstance(space, NumberAttribute) else address_space(memref) == "workgroup"


def is_kernel(function: Operation) -> bool:
    return bool(function.properties.get("kernel")) or not _KERNEL_MARKS.isdisjoint(function.attributes)


def is_lowered_kernel(function: Operation) -> bool:
    """Whether it is a kernel of the `llvm` dialect. Some compilers mark one only by the size of its blocks."""
    is_lowered = function.kind == "llvm.func" and not function.broken and function.region("body") is not None
    return is_lowered and (is_kernel(function) or known_size(function, "block") is not None)


def bare_pointers(function: Operation) -> list[Value]:
    """Those among the parameters of a lowered kernel."""
    parameters = function.regions[0].blocks[0].arguments if is_lowered_kernel(function) else []
    return [each for each in parameters if isinstance(each.type, DialectType) and each.type.name == "!llvm.ptr"]


def known_size(kernel: Operation, of: str) -> tuple[int, ...] | None:
    """The size of the `block` or of the `grid` that every launch of the kernel promises."""
    written = kernel.attributes.get(f"known_{of}_size") or kernel.attributes.get(f"gpu.known_{of}_size")
    try:
        return decoders.integers(written.value) if written else None
    except ValueError:
        return None


def workgroup_buffers(op: Operation) -> int:
    """Of a kernel or a launch: how many of the buffers after its arguments the threads share. The rest are private."""
    return int(op["workgroup_attributions"]) if op.generic else len(op["workgroup"])
