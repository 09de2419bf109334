"""Calls out of compiled code, to print or to stop. The values pass through a buffer on the stack."""

from collections.abc import Sequence
from typing import Any

from mlirvec.backend.runner import CALLBACK
from mlirvec.ir.types import Type
from mlirvec.lowering.core.access import to_memory
from mlirvec.lowering.core.representation import FLAT, PRIVATE, stored_as
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Code, Reg, i32, i64


def slot_bytes(slot: Reg) -> int:
    return (slot.lanes or 1) * stored_as(slot).width // 8


def _places(code: Code, buffer: Reg, slots: Sequence[Reg]) -> list[Reg]:
    places, at = [], 0
    for slot in slots:
        places.append(code.advance(buffer, "i8", i64(at)))
        at += slot_bytes(slot)
    return places


def write_buffer(code: Code, buffer: Reg, values: Sequence[Reg]) -> None:
    """One after the other, with no padding."""
    for value, place in zip(values, _places(code, buffer, values), strict=True):
        code.store(to_memory(code, value), place, 1)


def read_buffer(code: Code, buffer: Reg, slots: Sequence[Reg]) -> list[Reg]:
    pairs = zip(slots, _places(code, buffer, slots), strict=True)
    return [code.cast("trunc", code.load(stored_as(slot), place, 1), slot.element) for slot, place in pairs]


def call_back(site: CodeSite, values: Sequence[Any], inputs: Sequence[Type], results: Sequence[Type]) -> list[Any]:
    """The results come back in the same buffer."""
    code, flat, slots = site.code, site.types.flatten(values, inputs), site.types.slots(results)
    size = max(sum(map(slot_bytes, flat)), sum(map(slot_bytes, slots)))
    buffer = code.stack_slot(f"[{size} x i8]", 16, FLAT if site.on_host else PRIVATE)
    write_buffer(code, buffer, flat)
    arguments = [i32(len(site.output.requests)), code.cast("addrspacecast", buffer, "ptr")]
    site.output.requests.append((site.op, inputs))
    code.call(site.output.declare(CALLBACK, None, arguments), None, *arguments)
    return site.types.assemble(code, read_buffer(code, buffer, slots), results)
