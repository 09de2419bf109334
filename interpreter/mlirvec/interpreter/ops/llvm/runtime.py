"""The functions that lowered code only declares: those of C, of `mlir-runner` and of AMD's device library."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from mlirvec.dialects.llvm.library import RUNNER_MEMREFS, library_op, runtime_name
from mlirvec.dialects.llvm.types import PointerType, StructType
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.registry import BUILDERS, Evaluator
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.io.printing import lane_texts
from mlirvec.interpreter.launch.binding import thread_form
from mlirvec.interpreter.launch.forms import each_alone, once_for_each_value
from mlirvec.interpreter.launch.threads import running_threads
from mlirvec.interpreter.ops.func.runtime import call_runtime, print_memref
from mlirvec.interpreter.ops.llvm.descriptors import read_unranked
from mlirvec.interpreter.ops.llvm.pointers import BYTE, Access, addresses, pointer_to
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import I8, I64, FloatType, MemRefType, Type
from mlirvec.numerics.faults import AssertionFailed, CannotRun, UndefinedBehaviour
from mlirvec.numerics.formats import dtype_of, format_of, from_pattern
from mlirvec.numerics.lanes import Lanes, as_int, defined, index_value

_UNRANKED = StructType((I64, PointerType()))
_PRINTS_MEMREF = re.compile(r"(_mlir_ciface_)?printMemref(Shape)?(\w+)")


def _malloc(site: Site, *operands: Lanes) -> list[Lanes]:
    """The size is the last operand. All memory is aligned to any size."""
    return [pointer_to(site, site.machine.heap.allocate("alloc", as_int(operands[-1], "the size") % 2**64, BYTE))]


def _free(site: Site, pointer: Lanes) -> None:
    if address := int(addresses(pointer)):
        pointee = site.machine.heap.addresses.pointee(address)
        allocation = pointee.allocation
        if allocation.kind not in ("alloc", "argument"):
            raise UndefinedBehaviour("this frees memory that does not come from malloc")
        if allocation.ended:
            raise UndefinedBehaviour("this memory has already been freed")
        if address != pointee.base:
            raise UndefinedBehaviour(f"this frees byte {address - pointee.base} of an allocation, and not its start")
        site.machine.heap.release(allocation)


def _copy_memref(site: Site, size: Lanes, source: Lanes, destination: Lanes) -> None:
    if (width := as_int(size, "the size of an element")) < 1:
        raise UndefinedBehaviour(f"an element cannot have {width} bytes")
    site.machine.heap.check_size([width])
    read, written = (
        read_unranked(site, rank, pointer, BYTE, (width,))
        for rank, pointer in (Access(site, _UNRANKED).load(addresses(each)).parts for each in (source, destination))
    )
    if read.shape != written.shape:
        raise UndefinedBehaviour(f"this copies the shape {list(read.shape)} to the shape {list(written.shape)}")
    site.machine.heap.check_size((*read.shape, width))
    written.write_all(read.read_all())


def _text(site: Site, pointer: Lanes | MemRef) -> str:
    """Native code hands over the characters themselves."""
    if isinstance(pointer, MemRef):
        return pointer.read_all().data.tobytes().decode(errors="surrogateescape")
    access, address, octets = Access(site, I8), addresses(pointer), bytearray()
    while octet := int(defined(access.load(np.asarray(address + len(octets))), "a character")):
        octets.append(octet & 0xFF)
    return octets.decode(errors="surrogateescape")


def _print_string(site: Site, pointer: Lanes) -> None:
    site.machine.write(_text(site, pointer))


def _puts(site: Site, pointer: Lanes) -> list[Lanes]:
    site.machine.write(_text(site, pointer) + "\n")
    return [Lanes(np.zeros((), dtype_of(value.type))) for value in site.op.results]


def _abort(site: Site) -> None:
    raise AssertionFailed("the program called abort")


def _print_bits(type_: Type, site: Site, bits: Lanes) -> None:
    site.machine.note_printed(site.op, bits)
    value = Lanes(from_pattern(bits.data, format_of(type_))).spoiled_by(bits)
    site.machine.write(lane_texts(value, type_, site.machine.settings.as_hex)[0])


def _print_memref(site: Site, *operands: Any) -> None:
    """Takes the rank and the descriptor's address, or the address of both. Native code hands over the memref."""
    match = _PRINTS_MEMREF.fullmatch(site["callee"])
    assert match
    element = RUNNER_MEMREFS[match[3]]
    if not isinstance(memory := operands[0], MemRef):
        rank, pointer = Access(site, _UNRANKED).load(addresses(operands[0])).parts if match[1] else operands
        memory = read_unranked(site, rank, pointer, dtype_of(element))
    print_memref(site, memory, MemRefType((), element, ranked=False), shape_only=bool(match[2]))


def _launch_size(of: str, site: Site, axis: Lanes) -> list[Lanes]:
    sizes, place = getattr(running_threads(site, f"@{site['callee']}").grid, of), as_int(axis)
    return [index_value(sizes[place] if 0 <= place < len(sizes) else 1)]


_FUNCTIONS: dict[str, Callable[..., Sequence[Any] | None]] = {
    "malloc": _malloc, "aligned_alloc": _malloc, "free": _free, "memrefCopy": _copy_memref, "abort": _abort,
    "printString": _print_string, "puts": _puts, "printMemref": _print_memref,
    "printF16": partial(_print_bits, FloatType("f16")), "printBF16": partial(_print_bits, FloatType("bf16")),
    "__ockl_get_local_size": partial(_launch_size, "threads"), "__ockl_get_num_groups": partial(_launch_size, "blocks"),
}  # fmt: skip


def declared_function(site: Site, function: Operation) -> Evaluator:
    """Takes the list of arguments, of all running threads in a launch."""
    if op := library_op(site.op, function):
        inner = Site(op, site.machine)
        evaluate = BUILDERS[op.kind](inner)
        evaluate = thread_form(inner, evaluate) if site.machine.threads else evaluate
        return lambda arguments: [evaluate(*arguments)]
    if (name := runtime_name(function)) is None:
        return partial(call_runtime, site, function)
    if site["callee"] is None and name not in ("malloc", "free"):
        raise CannotRun(f"a call of @{function['sym_name']} through a pointer cannot be evaluated")

    def call(arguments: list[Any]) -> Sequence[Any]:
        return _FUNCTIONS[name](site, *arguments) or []

    is_uniform = name.startswith("__ockl")
    return (once_for_each_value if is_uniform else each_alone)(site, call) if site.machine.threads else call
