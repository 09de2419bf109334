"""Lowerings of the `llvm` ops that make pointers and go through them."""

import re
from collections.abc import Iterator
from typing import Any

from mlirvec.dialects.llvm.layout import alignment_of
from mlirvec.dialects.llvm.memory import is_atomic
from mlirvec.dialects.llvm.rows import modifiers_of
from mlirvec.dialects.llvm.types import ArrayType, StructType, part_of, parts_of, space_of
from mlirvec.ir.types import IntegerType, Type, element_of
from mlirvec.lowering.core.allocation import in_space
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import FLAT, PRIVATE, CannotLower, Rows
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg, constant, i32, pointer_type, quoted, struct_of
from mlirvec.lowering.ops.llvm.values import from_slots

_SCOPES = re.compile(r"(singlethread|wavefront|workgroup|agent)?-?(one-as)?")


def type_text(site: CodeSite, type_: Type) -> str:
    if isinstance(type_, ArrayType):
        return f"[{type_.length} x {type_text(site, type_.item)}]"
    if isinstance(type_, StructType):
        members = "{ " + ", ".join(type_text(site, member) for member in type_.held) + " }"
        return f"<{members}>" if type_.is_packed else members
    return site.types.poison(type_).reg.type


def _on_stack(site: CodeSite, pointer: Reg) -> Reg:
    """A GPU has its stack in one address space, whatever the op says."""
    return in_space(site, pointer, FLAT if site.on_host else space_of(site.op.type("result")))


def _stack_pointer(site: CodeSite) -> Reg:
    return Reg(pointer_type(FLAT if site.on_host else PRIVATE), 0)


@lowers("llvm.alloca")
def _alloca(site: CodeSite, number: Rows) -> Reg:
    like, alignment = _stack_pointer(site), _alignment(site)
    text = f"alloca {type_text(site, site['elem_type'])}, {number.reg}" + f", align {alignment}" * bool(alignment)
    return _on_stack(site, site.code.emit(like, f"{text}, addrspace({FLAT if site.on_host else PRIVATE})"))


@lowers("llvm.intr.stacksave")
def _save_stack(site: CodeSite) -> Reg:
    return _on_stack(site, site.code.call("@llvm.stacksave", _stack_pointer(site)))


@lowers("llvm.intr.stackrestore")
def _restore_stack(site: CodeSite, pointer: Rows) -> None:
    site.code.call("@llvm.stackrestore", None, in_space(site, pointer.reg, FLAT if site.on_host else PRIVATE))


@lowers("llvm.getelementptr")
def _element_pointer(site: CodeSite, base: Rows, indices: list[Rows]) -> Reg:
    remaining, words = iter(indices), [*modifiers_of(site.op), *site["noWrapFlags"]]
    flags = "".join(f"{word} " for word in ("inbounds", "nusw", "nuw") if word in words and not site.on_host)
    listed = "".join(
        f", {next(remaining).reg if index is None else i32(index)}" for index in site.op.constants("indices")
    )
    return site.code.emit(
        site.poison().reg, f"getelementptr {flags}{type_text(site, site['elem_type'])}, {base.reg}{listed}"
    )


def _alignment(site: CodeSite) -> int | None:
    alignment: int | None = site.op.properties.get("alignment")
    if alignment and (alignment < 0 or alignment.bit_count() != 1 or alignment >> 33):
        raise CannotLower(f"an alignment is a power of two up to 2^32, not {alignment}")
    return alignment


def _ordering(site: CodeSite, *names: str) -> str:
    scope = "" if site.on_host else site["syncscope"] or ""
    if not _SCOPES.fullmatch(scope):
        raise CannotLower(f"{site.target.name} has no scope '{scope}'")
    return f" syncscope({quoted(scope)})" * bool(scope) + "".join(f" {site[name]}" for name in names)


def _tags(site: CodeSite) -> str:
    """The metadata that changes the code: a hint not to cache, and the memory that a fence is for."""
    if site.on_host:
        return ""
    metadata, written = site.output.metadata, site.op.attributes.get("llvm.mmra")
    tags = [
        metadata(f"!{{!{key}, !{value}}}")
        for key, value in re.findall(r'("[\w-]*")\s*:\s*("[\w-]*")', str(written.value) if written else "")
    ]
    text = f", !nontemporal {metadata('!{i32 1}')}" if site.op.properties.get("nontemporal") else ""
    return text + (f", !mmra {tags[0] if len(tags) == 1 else metadata('!{' + ', '.join(tags) + '}')}" if tags else "")


def _access(site: CodeSite, verb: str, what: str, pointer: Reg, is_part: bool) -> str:
    """The host takes no promise of alignment, so that a wrong one cannot crash it."""
    atomic, alignment = is_atomic(site.op), _alignment(site)
    alignment = alignment if atomic else 1 if site.on_host or (is_part and alignment) else alignment
    head = verb + " atomic" * atomic + " volatile" * site["volatile_"]
    return (
        f"{head} {what}, {pointer}{_ordering(site, 'ordering') if atomic else ''}"
        + f", align {alignment}" * bool(alignment)
        + _tags(site)
    )


def _places(site: CodeSite, pointer: Reg, type_: Type) -> Iterator[Reg]:
    """The address of each slot of a value."""
    if not isinstance(type_, ArrayType | StructType):
        yield pointer
        return
    for index in range(parts_of(type_)):
        part = site.code.emit(pointer, f"getelementptr {type_text(site, type_)}, {pointer}, i32 0, i32 {index}")
        yield from _places(site, part, part_of(type_, index))


@lowers("llvm.load")
def _load(site: CodeSite, pointer: Rows) -> Any:
    pairs = zip(site.types.slots(site.result_types), _places(site, pointer.reg, site.op.type("result")), strict=True)
    return from_slots(
        site, [site.code.emit(slot, _access(site, "load", slot.type, at, at != pointer.reg)) for slot, at in pairs]
    )


@lowers("llvm.store")
def _store(site: CodeSite, value: Any, pointer: Rows) -> None:
    type_ = site.op.type("value")
    for each, at in zip(site.types.flatten([value], [type_]), _places(site, pointer.reg, type_), strict=True):
        site.code.do(_access(site, "store", str(each), at, at != pointer.reg))


def _atomic_tail(site: CodeSite, *orderings: str) -> str:
    alignment = _alignment(site)
    return _ordering(site, *orderings) + f", align {alignment}" * bool(alignment) + _tags(site)


@lowers("llvm.atomicrmw")
def _atomic(site: CodeSite, pointer: Rows, value: Rows) -> Reg:
    kind = site["bin_op"].lstrip("_")
    if (kind.startswith("f") and not value.reg.is_float) or kind.endswith("mumnum"):
        raise CannotLower(f"an atomic '{kind}' of {site.op.type('value')} cannot be lowered here")
    head = "atomicrmw" + " volatile" * site["volatile_"]
    return site.code.emit(value.reg, f"{head} {kind} {pointer.reg}, {value.reg}{_atomic_tail(site, 'ordering')}")


@lowers("llvm.cmpxchg")
def _compare_and_exchange(site: CodeSite, pointer: Rows, expected: Rows, value: Rows) -> Any:
    slots, head = (
        site.types.slots(site.result_types),
        "cmpxchg" + " weak" * site["weak"] + " volatile" * site["volatile_"],
    )
    pair = struct_of(slots)
    assert pair
    text = (
        f"{head} {pointer.reg}, {expected.reg}, {value.reg}{_atomic_tail(site, 'success_ordering', 'failure_ordering')}"
    )
    return from_slots(site, site.code.members(site.code.emit(pair, text), slots))


@lowers("llvm.fence")
def _fence(site: CodeSite) -> None:
    site.code.do(f"fence{_ordering(site, 'ordering')}{_tags(site)}")


def _aligned(site: CodeSite, pointer: Rows, vector: str) -> str:
    promised = 1 if site.on_host else _alignment(site) or alignment_of(element_of(site.op.type(vector)))
    return f"{pointer.reg.type} align {promised} {pointer.reg.name}"


def _intrinsic(site: CodeSite) -> str:
    return site.op.kind.replace("llvm.intr", "@llvm")


@lowers("llvm.intr.masked.load", "llvm.intr.masked.gather", "llvm.intr.masked.expandload")
def _masked_load(site: CodeSite, pointer: Rows, mask: Rows, pass_thru: Rows | None) -> Reg:
    otherwise = (pass_thru or site.poison()).reg
    return site.code.call(_intrinsic(site), otherwise, _aligned(site, pointer, "result"), mask.reg, otherwise)


@lowers("llvm.intr.masked.store", "llvm.intr.masked.scatter", "llvm.intr.masked.compressstore")
def _masked_store(site: CodeSite, value: Rows, pointer: Rows, mask: Rows) -> None:
    site.code.call(_intrinsic(site), None, value.reg, _aligned(site, pointer, "value"), mask.reg)


def _columns(site: CodeSite, pointer: Rows, stride: Rows, like: Reg) -> Iterator[tuple[Reg, range]]:
    """The address of each, and its lanes. A back end takes no matrix intrinsic as it is."""
    code, rows = site.code, site["rows"]
    for column in range(site["columns"]):
        yield (
            code.advance(pointer.reg, like.element, code.binary("mul", code.resize(stride.reg, "i64"), column)),
            range(column * rows, (column + 1) * rows),
        )


@lowers("llvm.intr.matrix.column.major.load")
def _load_matrix(site: CodeSite, pointer: Rows, stride: Rows) -> Reg:
    code, like = site.code, site.poison().reg
    columns = [
        code.load(Reg(like.element, len(lanes)), at, max(like.width // 8, 1))
        for at, lanes in _columns(site, pointer, stride, like)
    ]
    return code.gather_lanes([code.extract(column, row) for column in columns for row in range(column.lanes)])


@lowers("llvm.intr.matrix.column.major.store")
def _store_matrix(site: CodeSite, value: Rows, pointer: Rows, stride: Rows) -> None:
    for at, lanes in _columns(site, pointer, stride, value.reg):
        site.code.store(site.code.shuffle(value.reg, None, lanes), at, max(value.reg.width // 8, 1))


@lowers("llvm.intr.memcpy", "llvm.intr.memmove", "llvm.intr.memset")
def _move_bytes(site: CodeSite, *operands: Rows) -> None:
    site.code.call(_intrinsic(site), None, *(each.reg for each in operands), constant("i1", site["isVolatile"]))


@lowers("llvm.intr.prefetch")
def _prefetch(site: CodeSite, pointer: Rows) -> None:
    site.code.call(
        "@llvm.prefetch", None, pointer.reg, i32(site["rw"] & 1), i32(site["hint"] & 3), i32(site["cache"] & 1)
    )


@lowers("llvm.intr.lifetime.start", "llvm.intr.lifetime.end")
def _lifetime(site: CodeSite, pointer: Rows) -> None:
    """LLVM takes these only on an alloca itself."""
    source = site.op.uses()[0].value
    if source and source.op and source.op.kind == "llvm.alloca" and pointer.reg.type == _stack_pointer(site).type:
        site.code.call(_intrinsic(site), None, pointer.reg)


@lowers("llvm.intr.assume")
def _assume(site: CodeSite, condition: Rows, bundles: list[Rows]) -> None:
    """Of the bundles, only a lone promise of alignment is passed on."""
    if not site.on_host:
        tags = site.op.attributes.get("op_bundle_tags")
        is_alignment = tags and str(tags.value) == '["align"]' and len(bundles) == 2
        site.code.do(f"call void @llvm.assume({condition.reg})")
        if (
            is_alignment
            and str(bundles[0].reg.type).startswith("ptr")
            and isinstance(site.op.uses()[2].type, IntegerType)
        ):
            # LLVM takes a bundle only with a condition that is plainly true.
            site.code.do(f'call void @llvm.assume(i1 true) ["align"({bundles[0].reg}, {bundles[1].reg})]')
