"""Asks the compiler whose dialects a function uses what that function is. No layer is imported for any other."""

from importlib import import_module
from typing import TYPE_CHECKING

from mlirvec.base.compilers import HOST_DIALECTS, LAYERS
from mlirvec.dialects.shared.kernels import is_lowered_kernel
from mlirvec.ir.attributes import OpaqueAttribute
from mlirvec.ir.operations import Operation
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import DialectType

if TYPE_CHECKING:
    from mlirvec.dialects.shared.dispatches import Dispatch


def _dialects_in(function: Operation) -> set[str]:
    """Those of its ops, and of the types and attributes in its header."""
    if function.broken or not function.has_trait(Trait.FUNCTION) or not function.region("body"):
        return set()
    header = [*function["function_type"].inputs, *(written.value for written in function.attributes.values())]
    names = {each.name[1:] for each in header if isinstance(each, DialectType | OpaqueAttribute)}
    return {name.partition(".")[0] for name in names | {op.name for op in function.walk()}}


def drives_dispatches(function: Operation) -> bool:
    """Whether a function that is no dispatch is a compiler's code for the host."""
    return not _dialects_in(function).isdisjoint(HOST_DIALECTS)


def dispatch_of(chunk: Chunk, function: Operation) -> "Dispatch | None":
    """How the function is launched, if a compiler has made it a kernel."""
    known: dict[Operation, Dispatch | None] = chunk.dispatches
    if function not in known:
        known[function] = _described(chunk, function)
    return known[function]


def _described(chunk: Chunk, function: Operation) -> "Dispatch | None":
    dialects, is_lowered = _dialects_in(function), is_lowered_kernel(function)
    # Once it is lowered, only the ops around it are the compiler's own.
    holder = chunk.parent(function) if is_lowered else None
    while holder:
        dialects |= {op.name.partition(".")[0] for op in holder.children()}
        holder = chunk.parent(holder)
    for layer in sorted({LAYERS[dialect] for dialect in dialects & LAYERS.keys()}):
        found: Dispatch | None = import_module(f"mlirvec.dialects.{layer}.dispatch").describe(chunk, function)
        if found:
            return found
    if not is_lowered:
        return None
    from mlirvec.dialects.shared.dispatches import bare_kernel  # Most runs never need it.

    return bare_kernel(function)
