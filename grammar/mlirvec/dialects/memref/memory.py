"""The `memref` ops that make, free and access memory."""

from collections.abc import Sequence

from mlirvec.base.wording import count
from mlirvec.dialects.shared.checks import (
    all_of,
    check_dynamic_sizes,
    check_indices,
    check_same_element,
    results_of,
    spread_signature,
)
from mlirvec.dialects.shared.functions import VISIBILITY
from mlirvec.dialects.shared.properties import ALIGNMENT, NONTEMPORAL, OLD_ATOMIC_KINDS, SYMBOL_NAME, atomic_kind, flag
from mlirvec.dialects.shared.upgrades import renamed_words
from mlirvec.ir.affine import AffineMap
from mlirvec.ir.attributes import UNIT, ElementsAttribute, StridedLayout
from mlirvec.ir.diagnostics import Diagnostic, Violation
from mlirvec.ir.layouts import has_identity_layout
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Body, Property, Row
from mlirvec.ir.schema.spellings import OpText, newer, old
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import FloatType, MemRefType, TensorType, Type, shapes_agree

PREFETCH_HINTS = [
    Property("isWrite", decoders.enumeration("read write"), field="access"),
    Property("localityHint", decoders.between(0, 3), field="locality"),
    Property("isDataCache", decoders.enumeration("instr data"), field="cache"),
]


def check_same_space(op: Operation) -> None:
    source, result = op.memref("source"), op.memref("result")
    if source.space != result.space:
        raise Violation("memory-space", f"{result} must be in the memory space of {source}", "result")


def check_identity_layouts(op: Operation) -> None:
    for group in ("source", "result"):
        if not has_identity_layout(op.memref(group)):
            raise Violation(
                "layout", f"{op.name} needs the identity layout, which {op.type(group)} does not have", group
            )


def _verify_allocation(op: Operation) -> None:
    check_dynamic_sizes(op)
    layout, given = op.memref("result").layout, len(op.operands["symbols"])
    if isinstance(layout, StridedLayout):
        needed = [*layout.strides, layout.offset].count(None)
    else:
        needed = layout.symbols if isinstance(layout, AffineMap) else given if layout else 0
    if given != needed:
        message = f"the layout of {op.type('result')} takes {count(needed, 'symbol')} in [ ], not {given}"
        raise Violation("map-operands", message, op.operand_span("symbols"))


def _verify_alloca_scope(op: Operation) -> None:
    if all(ancestor.kind == "builtin.module" for ancestor in op.ancestors()):
        raise Violation("misplaced-op", "memref.alloca needs a function or another scope that frees it")


def _verify_global(op: Operation) -> None:
    type_, value = op["type"], op["initial_value"]
    if not isinstance(type_, MemRefType) or not type_.is_static:
        raise Violation("type-kind", f"a global is a memref with a static shape, not {type_}", "type")
    if isinstance(value, ElementsAttribute):
        if (value.type.shape, value.type.element) != (type_.shape, type_.element):
            raise Violation("literal-shape", f"elements of {value.type} do not fill {type_}", "initial_value")
    elif value not in (None, UNIT):
        raise Violation("attribute-value", "the initial value is elements or `uninitialized`", "initial_value")


def _verify_get_global(op: Operation, target: Operation) -> None:
    if target.kind != "memref.global":
        raise Violation("symbol-kind", f"this names a {target.name}, not a memref.global", "name")
    if target["type"] != op.type("result"):
        raise Violation("inferred-type", f"@{op['name']} is {target['type']}, not {op.type('result')}", "result")


def _verify_copy(op: Operation) -> None:
    check_same_element(op, "source", "destination")
    if not shapes_agree(op.shaped("source"), op.shaped("destination")):
        raise Violation(
            "operand-shape", f"{op.type('source')} and {op.type('destination')} differ in shape", "destination"
        )


def _stored_tensor(op: Operation) -> Type:
    memref = op.memref("destination")
    return TensorType(memref.shape, memref.element, ranked=memref.ranked)


def _upgrade_tensor_store(op: Operation, text: OpText) -> Diagnostic:
    name = "bufferization.materialize_in_destination"
    types = f"({op.type('source')}, {text.type('destination')}) -> ()"
    fix = text.rewrite(f"{name} {text.operand('source')} in writable {text.operand('destination')} : {types}")
    return old(18, op.name, f"use {name}", op.name_span, [fix])


def check_atomic_kind(kind: str, type_: Type, at: str) -> None:
    if kind != "assign" and kind.endswith("f") != isinstance(type_, FloatType):
        raise Violation(
            "combining-kind", f"'{kind}' combines {'floats' if kind.endswith('f') else 'integers'}, not {type_}", at
        )


def _verify_atomic_body(op: Operation) -> None:
    for inner in op.regions[0].blocks[0].ops:
        if inner.row and not (inner.has_trait(Trait.PURE) or inner.row.terminator or inner.regions):
            raise Violation(
                "misplaced-op", f"{inner.name} may touch memory, which this region must not", inner.name_span
            )


def verify_dma_strides(op: Operation) -> None:
    if len(op.operands["strides"]) not in (0, 2):
        message = "a strided transfer takes both a stride and a number of elements for each stride"
        raise Violation("operand-count", message, op.operand_span("strides"))


def _verify_dma(op: Operation) -> None:
    for group in ("source", "destination", "tag"):
        if group in op.operands:
            check_indices(op, group, f"{group}_indices")


def _split_dma(op: Operation, types: Sequence[Type]) -> list[int]:
    """The operands are one flat list, in which each memref is followed by its indices."""
    starts = [position for position, type_ in enumerate(types) if isinstance(type_, MemRefType)]
    if len(starts) != 3 or not isinstance(tag := types[starts[2]], MemRefType):
        return []
    return [1, starts[1] - 1, 1, starts[2] - starts[1] - 2, 1, 1, tag.rank, len(types) - starts[2] - 1 - tag.rank]


def _allocation(name: str, doc: str, traits: Trait) -> Row:
    return Row(
        f"memref.{name}", doc, "sizes*: index, symbols*: index -> result: memref", "result", [ALIGNMENT],
        verify=_verify_allocation, verify_in_context=_verify_alloca_scope if name == "alloca" else None,
        traits=traits,
    )  # fmt: skip


def _inline_alignment(op: Operation, text: OpText) -> Diagnostic | None:
    if op.generic or op["alignment"] is None:
        return None
    before = text.at((op.name_span[1], (span := op.locate("alignment"))[0]))
    return newer("'alignment' outside the dictionary", span) if before.count("{") == before.count("}") else None


def _element(op: Operation) -> list[Type]:
    return [op.type("result")]


ROWS = [
    _allocation("alloc", "Allocates uninitialised memory on the heap.", traits=Trait.ALLOCATES),
    _allocation(
        "alloca", "Allocates uninitialised memory that ends with the enclosing scope.", traits=Trait.WAVE_UNIFORM,
    ),
    Row(
        "memref.realloc", "Moves a 1-D buffer into one of another size, and frees the old one.",
        "source: flat_memref, sizes?: index -> result: flat_memref", "source result", [ALIGNMENT],
        verify=all_of(
            check_identity_layouts, check_same_space, lambda op: check_same_element(op, "source", "result"),
            check_dynamic_sizes,
        ),
        traits=Trait.ALLOCATES,
    ),
    Row(
        "memref.dealloc", "Frees what memref.alloc gave.", "source: any_memref ->", "source",
        traits=Trait.FREES | Trait.UNIFORM,
    ),
    Row(
        "memref.alloca_scope", "Runs its region, and then ends the memory that alloca gave there.", "-> results*: any",
        "results",
        bodies=[Body(terminators=("memref.alloca_scope.return",), yields=results_of, implicit_terminator=True)],
        traits=Trait.SCOPE,
    ),
    Row(
        "memref.alloca_scope.return", "Ends an alloca scope, and passes on its results.", "results*: any ->", "results",
        terminator=True, parents=("memref.alloca_scope",),
    ),
    Row(
        "memref.global", "Defines or declares a buffer that lasts for the whole program.",
        properties=[
            SYMBOL_NAME, VISIBILITY, Property("type", decoders.type_),
            Property("initial_value", decoders.anything, None, "value"), flag("constant"), ALIGNMENT,
        ],
        verify=_verify_global, spellings=[_inline_alignment],
    ),
    Row(
        "memref.get_global", "The buffer of a global.", "-> result: static_memref", "result",
        [Property("name", decoders.symbol, field="symbol")], symbol="name", verify_symbol=_verify_get_global,
        traits=Trait.PURE | Trait.WAVE_UNIFORM,
    ),
    Row(
        "memref.load", "Reads one element.", "base: memref, indices*: index -> result: element(base)", "base",
        [ALIGNMENT, NONTEMPORAL, Property("invariant", decoders.boolean, False)], verify=check_indices,
        traits=Trait.LOAD | Trait.ELEMENT_ACCESS,
    ),
    Row(
        "memref.store", "Writes one element.", "value: element(base), base: memref, indices*: index ->", "base",
        [ALIGNMENT, NONTEMPORAL], verify=check_indices,
        traits=Trait.STORE | Trait.ELEMENT_ACCESS,
    ),
    Row(
        "memref.copy", "Copies all elements to a memref of the same shape.", "source: any_memref, destination:"
        " any_memref ->",
        "source destination", verify=_verify_copy, traits=Trait.LOAD | Trait.STORE,
    ),
    Row(
        "memref.tensor_store", "Writes a tensor to a memref of the same shape.", "source: any, destination:"
        " any_memref ->",
        "destination", derive={"source": _stored_tensor}, spellings=[_upgrade_tensor_store], versions="up to 17",
        traits=Trait.STORE,
    ),
    Row(
        "memref.atomic_rmw", "Combines a value into an element in one step, and gives the old element.",
        "value: element(base), base: bits_memref, indices*: index -> result: =value", "value base result",
        [Property("kind", atomic_kind)], prepare=lambda op: spread_signature(op, 2),
        verify=all_of(check_indices, lambda op: check_atomic_kind(op["kind"], op.type("value"), "kind")),
        spellings=[renamed_words(18, "kind", OLD_ATOMIC_KINDS)], traits=Trait.ATOMIC | Trait.ELEMENT_ACCESS,
    ),
    Row(
        "memref.generic_atomic_rmw", "Replaces an element by what the region makes of it, and gives the old element.",
        "base: bits_memref, indices*: index -> result: element(base)", "base", verify_in_context=_verify_atomic_body,
        bodies=[Body(arguments=_element, terminators=("memref.atomic_yield",), yields=_element)], traits=Trait.ATOMIC,
    ),
    Row(
        "memref.atomic_yield", "Gives the new element of a generic atomic update.", "result@results: any ->", "result",
        terminator=True, parents=("memref.generic_atomic_rmw",),
    ),
    Row(
        "memref.prefetch", "Hints that an element is needed soon.", "base: memref, indices*: index ->", "base",
        PREFETCH_HINTS, verify=check_indices, traits=Trait.UNIFORM,
    ),
    Row(
        "memref.dma_start", "Starts a copy that runs in the background.",
        "source: memref, source_indices*: index, destination: memref, destination_indices*: index, count: index,"
        " tag: memref, tag_indices*: index, strides*: index ->", "source destination tag",
        split=_split_dma, verify=all_of(_verify_dma, verify_dma_strides), traits=Trait.UNIFORM,
    ),
    Row(
        "memref.dma_wait", "Waits for a background copy.", "tag: memref, tag_indices*: index, count: index ->", "tag",
        verify=_verify_dma, traits=Trait.UNIFORM,
    ),
]  # fmt: skip
