"""Between a memref and the struct that stands for it, and the other casts of half-lowered code."""

from collections.abc import Sequence
from typing import Any

from mlirvec.dialects.llvm.casts import cast_kind
from mlirvec.ir.types import MemRefType, Type, element_of, width_of
from mlirvec.lowering.core.representation import FLAT, MOST_DIMENSIONS, PRIVATE, CannotLower, View
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg, i64, pointer_type

_WORD = Reg("i64", 0)
# In words, from the start of a descriptor.
_ALIGNED, _OFFSET, _SIZES = 1, 2, 3


def read_unranked(site: CodeSite, rank: Reg, descriptor: Reg, element: Type) -> View:
    """From the address of a descriptor whose rank is known only as the code runs."""
    code = site.code

    def word(place: Reg, like: Reg = _WORD) -> Reg:
        return code.load(like, code.advance(descriptor, "i64", place), 8)

    def listed(first: Reg) -> list[Reg]:
        present = [code.compare("sgt", rank, axis) for axis in range(MOST_DIMENSIONS)]
        places = [code.select(has, code.binary("add", first, axis), _OFFSET) for axis, has in enumerate(present)]
        return [code.select(has, word(place), 1) for has, place in zip(present, places, strict=True)]

    sizes, strides = listed(i64(_SIZES)), listed(code.binary("add", rank, _SIZES))
    return View(word(i64(_ALIGNED), Reg("ptr", 0)), word(i64(_OFFSET)), sizes, strides, element, rank)


def _write_unranked(site: CodeSite, view: View) -> list[Reg]:
    code = site.code
    assert view.rank
    descriptor = code.stack_slot(f"[{_SIZES + 2 * MOST_DIMENSIONS} x i64]", 8, FLAT if site.on_host else PRIVATE)
    flat = code.cast("addrspacecast", view.pointer, "ptr")
    # The strides come last, since they overwrite the sizes that this rank does not have.
    for place, value in enumerate([flat, flat, view.offset, *view.sizes]):
        code.store(value, code.advance(descriptor, "i64", i64(place)), 8)
    for axis, stride in enumerate(view.strides):
        code.store(stride, code.advance(descriptor, "i64", code.binary("add", view.rank, _SIZES + axis)), 8)
    return [view.rank, code.cast("addrspacecast", descriptor, "ptr")]


def _view(site: CodeSite, type_: MemRefType, slots: Sequence[Reg], is_bare: bool) -> View:
    code, space = site.code, pointer_type(site.types.space(type_))
    if is_bare:
        bare: View = site.types.assemble(code, [code.cast("addrspacecast", slots[0], space)], [type_])[0]
        return bare
    if type_.ranked:
        sizes, strides = slots[_SIZES : _SIZES + type_.rank], slots[_SIZES + type_.rank :]
        view = View(slots[_ALIGNED], slots[_OFFSET], sizes, strides, type_.element)
    else:
        view = read_unranked(site, slots[0], slots[1], type_.element)
    return View(
        code.cast("addrspacecast", view.pointer, space), view.offset, view.sizes, view.strides, view.element, view.rank
    )


def _lanes_as(site: CodeSite, value: Reg, like: Reg) -> Reg:
    if value.width != like.width:
        value = site.code.resize(value, like.element, signed=True)
    return site.code.bitcast(value, like)


def conversion(site: CodeSite, sources: list[Any]) -> list[Any]:
    op, code, types, kind = site.op, site.code, site.types, cast_kind(site.op)
    memref = next((each for each in (*op.types["sources"], *site.result_types) if isinstance(each, MemRefType)), None)
    lanes = types.shape(memref.element) if memref else ()
    if memref and lanes and (lanes[-1].bit_count() != 1 or width_of(element_of(memref.element)) < 8):
        raise CannotLower(
            f"LLVM pads or packs each {memref.element} in memory, so a pointer to those cannot be lowered"
        )
    slots = types.slots(site.result_types)
    if kind in ("to_descriptor", "to_pointer"):
        view: View = sources[0]
        if view.rank:
            return types.assemble(code, _write_unranked(site, view), site.result_types)
        pointer = code.cast("addrspacecast", view.pointer, slots[0].element)
        return types.assemble(code, [pointer, pointer, view.offset, *view.sizes, *view.strides], site.result_types)
    given = types.flatten(sources, op.types["sources"])
    if kind and memref:
        return [_view(site, memref, given, kind == "from_pointer")]
    if kind is None or len(given) != len(slots):
        raise CannotLower(
            f"{op.name} has no meaning of its own, and no lowering to `llvm` leaves this one, so it cannot be lowered"
        )
    return types.assemble(code, [_lanes_as(site, *pair) for pair in zip(given, slots, strict=True)], site.result_types)
