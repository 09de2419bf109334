"""What makes a function a kernel: its block size, and the buffers that come with it."""

import math
from collections.abc import Sequence

from mlirvec.amdgpu.targets import MOST_THREADS
from mlirvec.dialects.shared import kernels
from mlirvec.dialects.shared.constants import constant_integer
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.types import MemRefType
from mlirvec.lowering.core.allocation import allocate
from mlirvec.lowering.core.output import Output
from mlirvec.lowering.core.representation import PRIVATE, WORKGROUP, CannotLower, View
from mlirvec.lowering.core.site import CodeSite

# As MLIR does for a kernel. LLVM would plan for 1,024 threads, which leaves each only 128 registers.
ASSUMED_BLOCK = 256


def is_kernel(output: Output, function: Operation) -> bool:
    is_dispatch = output.dispatch(function) is not None and not function["function_type"].results
    return function.kind == "gpu.launch" or kernels.is_kernel(function) or is_dispatch


def known_block_size(output: Output, function: Operation) -> Sequence[int] | None:
    """The threads of a block along x, y and z, where the text fixes them."""
    sizes: Sequence[int | None] = kernels.known_size(function, "block") or ()
    if function.kind == "gpu.launch":
        sizes = [constant_integer(function.operands[f"block_{axis}"][0]) for axis in "xyz"]
    elif (dispatch := output.dispatch(function)) and dispatch.block:
        sizes = dispatch.block.value
    known = [size for size in sizes if size and size > 0]
    return known if len(known) == len(sizes) == 3 and math.prod(known) <= MOST_THREADS else None


def assumed_threads(output: Output, function: Operation) -> int:
    """The most in one block that the code is made for."""
    return math.prod(known_block_size(output, function) or [ASSUMED_BLOCK])


def attributed_buffers(site: CodeSite, arguments: Sequence[Value]) -> list[View]:
    """The workgroup and private memory of a kernel or launch."""
    buffers, shared = [], kernels.workgroup_buffers(site.op) if arguments else 0
    for place, argument in enumerate(arguments):
        if not isinstance(argument.type, MemRefType) or not argument.type.is_static:
            raise CannotLower(f"the buffer {argument.name} needs a static shape")
        buffers.append(allocate(site, argument.type, home=WORKGROUP if place < shared else PRIVATE))
    return buffers
