"""Where new memory comes from: the stack, the heap or a variable of the module."""

from collections.abc import Sequence
from dataclasses import replace

from mlirvec.ir.attributes import ElementsAttribute, StridedLayout
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import MemRefType
from mlirvec.lowering.core.access import element_bytes, holds_vectors, natural_alignment
from mlirvec.lowering.core.constants import to_bytes
from mlirvec.lowering.core.representation import (
    CONSTANT,
    FAT_BUFFER,
    FLAT,
    GLOBAL,
    PRIVATE,
    WORKGROUP,
    CannotLower,
    View,
    layout_of,
)
from mlirvec.lowering.core.requests import call_back
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg, i64, pointer_type, quoted
from mlirvec.lowering.llvm.indices import plus, product, row_major, times, weighted_sum
from mlirvec.numerics.literals import literal_value

_HOST_ALIGNMENT = 64
_POINTER = Reg("ptr", 0)
# The back end writes a global's data out as text, at a megabyte a second.
_MOST_LISTED_BYTES = 1 << 20
_MOST_STATIC_BYTES = 1 << 31
_SPACE_NAMES = {
    GLOBAL: "global",
    WORKGROUP: "workgroup",
    CONSTANT: "constant",
    PRIVATE: "private",
    FAT_BUFFER: "buffer",
}


def _laid_out(site: CodeSite, type_: MemRefType, dynamic: Sequence[Reg], symbols: Sequence[Reg]) -> tuple[View, Reg]:
    """A view without its pointer, and the bytes that it spans. The symbols give the offset, then the strides."""
    code, layout, remaining, given = site.code, layout_of(type_), iter(dynamic), iter(symbols)
    if symbols and not isinstance(type_.layout, StridedLayout):
        raise CannotLower("an allocation whose affine layout has symbols cannot be lowered")
    sizes = [next(remaining) if size is None else i64(size) for size in type_.shape]
    offset = next(given, i64(0)) if layout.offset is None else i64(layout.offset)
    pairs = zip(layout.strides, row_major(code, sizes), strict=True)
    strides = [next(given, default) if stride is None else i64(stride) for stride, default in pairs]
    view = View(_POINTER, offset, sizes, strides, type_.element)
    count = product(code, sizes)
    if type_.layout and count.number != 0:
        reaches = [plus(code, size, i64(-1)) for size in sizes]
        forwards = [i64(max(each.number, 0)) if each.number is not None else each for each in strides]
        count = plus(code, weighted_sum(code, offset, reaches, forwards), i64(1))
        count = count if count.number is not None else code.intrinsic("smax", count, 0)
    return view, times(code, count, i64(element_bytes(site, view)))


def in_space(site: CodeSite, pointer: Reg, space: int) -> Reg:
    """Flat addresses reach every space, and global ones reach constants."""
    source = next((each for each in _SPACE_NAMES if pointer.element == pointer_type(each)), FLAT)
    pair = {source, space}
    if len(pair) > 1 and (FAT_BUFFER in pair or (FLAT not in pair and pair != {GLOBAL, CONSTANT})):
        names = [_SPACE_NAMES.get(each, "flat") for each in (source, space)]
        raise CannotLower(f"{names[0]} memory cannot be reached through a {names[1]} address")
    return site.code.cast("addrspacecast", pointer, pointer_type(space))


def _bytes_type(size: Reg) -> str:
    if size.number is None or not 0 <= size.number < _MOST_STATIC_BYTES:
        raise CannotLower("this memory needs a static size below 2 GiB")
    return f"[{size.number} x i8]"


def _may_outlive_its_turn(op: Operation) -> bool:
    """Whether a loop may pass this turn's memory on to the next, so that they cannot share it."""
    regions = [each.block.region for each in [op, *op.ancestors()] if each.block]
    loops = [
        region
        for region in regions
        if len(region.blocks) > 1 or not (region.op.has_trait(Trait.FUNCTION) or region.op.has_trait(Trait.DEVICE_CODE))
    ]
    return any(
        isinstance(value.type, MemRefType) for each in loops for block in each.blocks for value in block.arguments
    )


def _on_stack(site: CodeSite, size: Reg, bytes_: int) -> Reg:
    space = FLAT if site.on_host else PRIVATE
    if size.number is not None and not (site.op.kind == "memref.alloca" and _may_outlive_its_turn(site.op)):
        return site.code.stack_slot(_bytes_type(size), bytes_, space)
    return site.code.emit(Reg(pointer_type(space), 0), f"alloca i8, {size}, align {bytes_}, addrspace({space})")


def _on_heap(site: CodeSite, size: Reg, bytes_: int) -> Reg:
    code = site.code
    if not site.on_host:
        site.note(f"{site.op.name} is a call to malloc of the device library, whose instructions are not shown")
        return code.call(site.output.declare("malloc", _POINTER, [size]), _POINTER, size)
    whole = code.binary("and", code.binary("add", size, bytes_), -bytes_)
    pointer = code.call(site.output.declare("aligned_alloc", _POINTER, [size, size]), _POINTER, i64(bytes_), whole)
    with code.only_if(code.compare("eq", pointer, Reg("ptr", 0, "null"))):
        call_back(site, [], [], [])
    return pointer


def allocate(
    site: CodeSite, type_: MemRefType, dynamic: Sequence[Reg] = (), symbols: Sequence[Reg] = (), home: int = FLAT
) -> View:
    """`home` is where memory of no particular space lies; FLAT is the heap."""
    view, size = _laid_out(site, type_, dynamic, symbols)
    space = site.types.space(type_)
    home = space if space in (WORKGROUP, PRIVATE) else home
    bytes_ = max(site.op.properties.get("alignment") or 1, natural_alignment(site, view))
    if site.on_host:
        pointer = (_on_heap if home == FLAT else _on_stack)(site, size, max(bytes_, _HOST_ALIGNMENT))
    elif home == WORKGROUP:
        name, bytes_ = f"{site.output.symbol(site.scope.function)}.lds", lds_alignment(bytes_, size)
        variable = site.output.variable(name, "internal", WORKGROUP, f"global {_bytes_type(size)} poison", bytes_)
        pointer = reach_lds(site, variable, bytes_)
    elif home == PRIVATE:
        # MLIR lets an alloca name any space, but a GPU has only one stack.
        pointer = in_space(site, _on_stack(site, size, bytes_), space if space == PRIVATE else FLAT)
    else:
        pointer = _on_heap(site, size, bytes_)
    return replace(view, pointer=in_space(site, pointer, space))


def reach_lds(site: CodeSite, variable: Reg, bytes_: int) -> Reg:
    """Only a kernel lays out LDS. Without one LLVM would trap, so the address is read from a table that one fills."""
    if site.output.is_under_kernel or variable.element != pointer_type(WORKGROUP):
        return variable
    site.note("no kernel here calls this function, so its LDS has no fixed place; the address is read from a table")
    entry = site.output.variable("lds.address", "external", CONSTANT, f"constant {variable.element}", 4)
    return site.code.load(variable, entry, 4, ", !align " + site.output.metadata(f"!{{i64 {bytes_}}}"))


def lds_alignment(promised: int, size: Reg) -> int:
    """The back end aligns LDS variables like this anyway; said early, the optimiser can widen their accesses."""
    return max(promised, min(16, 1 << max((size.number or 0) - 1, 0).bit_length()))


def release(site: CodeSite, view: View) -> None:
    if view.pointer.element in map(pointer_type, (FLAT, GLOBAL, CONSTANT)):
        site.code.call(site.output.declare("free", None, [_POINTER]), None, in_space(site, view.pointer, FLAT))


def global_view(site: CodeSite, definition: Operation) -> View:
    type_, output = definition["type"], site.output
    view, size = _laid_out(site, type_, (), ())
    space, value = site.types.space(type_), definition["initial_value"]
    if definition not in output.variables:
        is_foreign = value is None and definition["sym_visibility"] != "private"
        if is_foreign and site.on_host:
            raise CannotLower(f"the contents of @{definition['sym_name']} are not in this file")
        if space in (PRIVATE, FAT_BUFFER) or (space == WORKGROUP and isinstance(value, ElementsAttribute)):
            raise CannotLower(f"a GPU cannot have this global in {_SPACE_NAMES[space]} memory")
        is_left_out = (
            isinstance(value, ElementsAttribute) and (size.number or 0) > _MOST_LISTED_BYTES and not site.on_host
        )
        if is_left_out:
            site.note(f"this global's {size.number:,} bytes are left out: the code takes it as an external symbol")
        contents = "" if is_foreign or is_left_out else "poison" if space == WORKGROUP else "zeroinitializer"
        if isinstance(value, ElementsAttribute) and not is_left_out:
            if holds_vectors(view) or type_.layout:
                raise CannotLower("the initial value of a global of vectors, or with a layout, cannot be lowered")
            lanes = literal_value(
                value, output.machine.heap.check_size(type_.shape), output.chunk.owner(site.op).skeleton.unit.resources
            )
            contents = "c" + quoted(to_bytes(site.types, lanes, type_))
        bytes_ = max(definition["alignment"] or 1, _HOST_ALIGNMENT if site.on_host else natural_alignment(site, view))
        if is_foreign:
            linkage = "external"
        elif is_left_out:
            linkage = "external protected"
        else:
            linkage = "internal" if site.on_host or space == WORKGROUP or definition["constant"] else "protected"
        output.variables[definition] = output.variable(
            definition["sym_name"],
            linkage,
            space or (FLAT if site.on_host else GLOBAL),
            f"{'constant' if definition['constant'] else 'global'} {_bytes_type(size)} {contents}".strip(),
            lds_alignment(bytes_, size) if space == WORKGROUP else bytes_,
        )
    pointer = reach_lds(site, output.variables[definition], lds_alignment(definition["alignment"] or 1, size))
    return replace(view, pointer=in_space(site, pointer, space))
