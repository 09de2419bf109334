"""Lowerings of the `memref` ops that make, free and access memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from mlirvec.ir.layouts import has_identity_layout
from mlirvec.ir.types import MemRefType
from mlirvec.lowering.core.access import address, element_bytes, first_address, holds_vectors, load, store, to_memory
from mlirvec.lowering.core.allocation import allocate, global_view, release
from mlirvec.lowering.core.flow import over
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import FLAT, PRIVATE, CannotLower, Rows, View, regs, scalar, stored_as
from mlirvec.lowering.core.scalars import combine
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg, i32, i64, pointer_type
from mlirvec.lowering.llvm.indices import product, times
from mlirvec.lowering.ops.shared.control import yield_all, yield_each
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.scalar_functions import op_name

_ATOMICS = {
    "addi": "add", "andi": "and", "ori": "or", "xori": "xor", "maxsi": "max", "minsi": "min", "maxui": "umax",
    "minui": "umin", "assign": "xchg", "addf": "fadd", "maxnumf": "fmax", "minnumf": "fmin", "maximumf": "fmaximum",
    "minimumf": "fminimum",
}  # fmt: skip


@lowers("memref.alloc", "memref.alloca")
def _alloc(site: CodeSite, sizes: list[Rows], symbols: list[Rows]) -> View:
    home = PRIVATE if site.op.kind == "memref.alloca" else FLAT
    return allocate(site, site.op.memref("result"), regs(sizes), regs(symbols), home)


@lowers("memref.dealloc")
def _dealloc(site: CodeSite, source: View) -> None:
    release(site, source)


def _copy_elements(site: CodeSite, source: Reg, destination: Reg, count: Reg, like: View) -> None:
    size = times(site.code, count, i64(element_bytes(site, like)))
    aligned = [
        f"{each.type} align {min(site.types.stored(like.element).width // 8, 8)} {each.name}"
        for each in (destination, source)
    ]
    site.code.call("@llvm.memmove" if site.on_host else "@llvm.memcpy", None, *aligned, size, "i1 false")


@lowers("memref.realloc")
def _realloc(site: CodeSite, source: View, size: Rows | None) -> View:
    result = allocate(site, site.op.memref("result"), [size.reg] if size else [])
    kept = site.code.intrinsic("umin", source.sizes[0], result.sizes[0])
    _copy_elements(site, first_address(site, source), result.pointer, kept, source)
    release(site, source)
    return result


@lowers("memref.alloca_scope")
def _alloca_scope(site: CodeSite) -> Sequence[Any]:
    top = site.code.call("@llvm.stacksave", Reg(pointer_type(FLAT if site.on_host else PRIVATE), 0))
    results = site.inline()
    site.code.call("@llvm.stackrestore", None, top)
    return results


@lowers("memref.get_global")
def _get_global(site: CodeSite) -> View:
    definition = site.output.chunk.lookup(site.op, site["name"])
    if definition is None or definition.broken or definition.properties.get("type") != site.op.type("result"):
        raise CannotLower(f"@{site['name']} is no memref.global of this type")
    return global_view(site, definition)


@lowers("memref.load")
def _load(site: CodeSite, base: View, indices: list[Rows]) -> Rows:
    return load(site, base, regs(indices))


@lowers("memref.store")
def _store(site: CodeSite, value: Rows, base: View, indices: list[Rows]) -> None:
    store(site, value, base, regs(indices))


@lowers("memref.copy")
def _copy(site: CodeSite, source: View, destination: View) -> None:
    copy_view(site, source, destination, site.op.memref("source"), site.op.memref("destination"))


def copy_view(site: CodeSite, source: View, destination: View, *types: MemRefType) -> None:
    if all(type_.ranked and has_identity_layout(type_) for type_ in types):
        _copy_elements(
            site,
            first_address(site, source),
            first_address(site, destination),
            product(site.code, source.sizes),
            source,
        )
        return
    # The spare dimensions of an unranked memref have size 1.
    rank = min(len(source.sizes), len(destination.sizes))
    source, destination = (replace(each, strides=each.strides[:rank]) for each in (source, destination))
    over(site, source.sizes[:rank], lambda point: store(site, load(site, source, point), destination, point))


def _atomic_place(site: CodeSite, base: View, indices: list[Rows]) -> tuple[Reg, Reg]:
    """The address, and the type of what it holds."""
    if holds_vectors(base) or len(indices) != len(base.sizes) or site.poison().reg.width > 64:
        raise CannotLower(f"{site.op.name} can be lowered only for one scalar of up to 64 bits")
    return address(site, base, regs(indices)), site.poison().reg


def _update_atomically(site: CodeSite, pointer: Reg, like: Reg, update: Callable[[Reg], Reg]) -> Reg:
    """Tries again until no other thread has come between. Gives the old value."""
    code, bits = site.code, stored_as(like.of(f"i{like.width}"))
    attempt = code.label([bits])
    code.jump(attempt, [code.load(bits, pointer, bits.width // 8)])
    (seen,) = code.begin(attempt)
    old = code.bitcast(code.resize(seen, f"i{like.width}"), like)
    new = code.bitcast(to_memory(code, update(old)), bits)
    outcome = code.emit(Reg(f"{{ {bits.type}, i1 }}", 0), f"cmpxchg {pointer}, {seen}, {new} acq_rel monotonic")
    done, again = code.branch(code.member(outcome, 1, Reg("i1", 0)))
    code.begin(again)
    code.jump(attempt, [code.member(outcome, 0, bits)])
    code.begin(done)
    return old


@lowers("memref.atomic_rmw")
def _atomic_rmw(site: CodeSite, value: Rows, base: View, indices: list[Rows]) -> Reg:
    (pointer, like), type_ = _atomic_place(site, base, indices), site.op.type("result")
    name = op_name(site["kind"], format_of(type_))
    if name in _ATOMICS and like == stored_as(like) and (name.endswith("f") <= like.is_float) and not site.on_host:
        return site.code.emit(like, f"atomicrmw {_ATOMICS[name]} {pointer}, {value.reg} acq_rel")
    return _update_atomically(site, pointer, like, lambda old: combine(site, name, type_, old, value.reg))


@lowers("memref.generic_atomic_rmw")
def _generic_atomic_rmw(site: CodeSite, base: View, indices: list[Rows]) -> Reg:
    return _update_atomically(
        site, *_atomic_place(site, base, indices), lambda old: site.inline("body", [scalar(old)])[0].reg
    )


def prefetch(site: CodeSite, base: View, indices: Sequence[Reg]) -> None:
    hints = map(i32, (site["isWrite"] == "write", site["localityHint"], site["isDataCache"] == "data"))
    if site.on_host or site.target.family == "RDNA4":
        site.code.call("@llvm.prefetch", None, address(site, base, indices), *hints)


@lowers("memref.prefetch")
def _prefetch(site: CodeSite, base: View, indices: list[Rows]) -> None:
    prefetch(site, base, regs(indices))


@lowers("memref.dma_wait")
def dma_wait(site: CodeSite, *operands: object) -> None:
    """A background copy is done as soon as it starts."""


def copy_run(
    site: CodeSite, source: View, first: Sequence[Reg], destination: View, target: Sequence[Reg], count: Rows,
    strides: list[Rows],
) -> None:  # fmt: skip
    if strides or source.element != destination.element:
        raise CannotLower("only a DMA without strides, between equal element types, can be lowered")
    _copy_elements(site, address(site, source, first), address(site, destination, target), count.reg, source)


@lowers("memref.dma_start")
def _dma_start(site: CodeSite, *operands: Any) -> None:
    source, source_indices, destination, destination_indices, count, _tag, _tag_indices, strides = operands
    copy_run(site, source, regs(source_indices), destination, regs(destination_indices), count, strides)


lowers("memref.alloca_scope.return")(yield_all)
lowers("memref.atomic_yield")(yield_each)
