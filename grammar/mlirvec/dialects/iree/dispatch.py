"""Finds what a file says of one of IREE's dispatches: in the function, and in the ops around it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import Literal

from mlirvec.dialects.iree.attributes import as_memref, layout_counts, numbers, parameter, read_type
from mlirvec.dialects.iree.interface import SUBSPANS, WORKGROUP_QUERIES
from mlirvec.dialects.shared.dispatches import (
    Binding,
    Constant,
    Dispatch,
    GridFormula,
    Stated,
    Swizzle,
    Window,
    bare_kernel,
)
from mlirvec.dialects.shared.kernels import is_lowered_kernel
from mlirvec.dialects.shared.mappings import mapping_of, mixed_numbers, trips_of
from mlirvec.ir.attributes import SymbolAttribute
from mlirvec.ir.operations import Operation, Value, symbol_name
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import I32, INDEX, DialectType, FunctionType, MemRefType, TensorType, Type

_BINDING = DialectType("!stream.binding")
_CONSTANT = "hal.interface.constant.load"
_SWIZZLE = "iree_codegen.swizzle"
_BLOCK_QUERIES = ("gpu.block_id", "gpu.grid_dim", "hal.interface.workgroup.id", "hal.interface.workgroup.count")
_AMONG_THREADS = Trait.THREAD_ID | Trait.CROSS_THREAD | Trait.COLLECTIVE
# What IREE writes for a grid that it cannot bound.
_NO_REAL_BOUND = 2**31 - 1
# IREE adds `readonly`, which LLVM finds by itself.
_PROMISES = "noalias noundef nonnull align 16"

Ops = dict[str, list[Operation]]
"""The sound ops of the function, by their kind."""


def _values(op: Operation, group: str) -> list[Value]:
    return [use.value for use in op.operands[group] if use.value]


def _host_types(chunk: Chunk, function: Operation) -> list[Type]:
    """The tensors that a `flow.dispatch` passes to the function. Wave gives the sizes of its bindings only there."""
    hosts = (op for host in chunk.definitions if host.has_trait(Trait.FUNCTION) for op in host.walk())
    for op in (op for op in hosts if op.name == "flow.dispatch" and not op.generic):
        text = chunk.placed(op).piece.text[op.name_span[0] : op.span[1]]
        found = re.match(rb"[^(]*::@([\w$.]+)\b[^(]*\([^()]*\)\s*:\s*(\([^()]*\))", text)
        if found and found[1].decode() == symbol_name(function):
            signature = read_type(re.sub(r"\{[^{}]*\}", "", found[2].decode(errors="replace")) + " -> ()")
            return (
                [each for each in signature.inputs if isinstance(each, TensorType)]
                if isinstance(signature, FunctionType)
                else []
            )
    return []


def _window(op: Operation, ops: Ops, passed: Type | None = None) -> Window:
    """A 0-D memref that is cast is a pointer, whose size only the host knows."""
    type_, offset = as_memref(op.type("result")), next(iter(_values(op, "offset")), 0)
    assert type_
    if type_.rank or not any(_values(cast, "source") == op.results for cast in ops["memref.reinterpret_cast"]):
        return Window(type_, offset, _values(op, "sizes"))
    if isinstance(passed, TensorType) and passed.is_static and passed.element == type_.element:
        return Window(MemRefType(passed.shape, passed.element), offset, [])
    return Window(type_, offset, [], is_open=True)


def _is_unreadable(op: Operation) -> bool:
    if op.name not in (*SUBSPANS, _CONSTANT):
        return False
    if not op.row or op.broken or None in (op.properties.get("binding", 0), op.properties.get("ordinal", 0)):
        return True
    type_ = as_memref(op.type("result"))
    return op.name in SUBSPANS and (type_ is None or type_.shape.count(None) != len(op.operands["sizes"]))


def _parameters(arguments: Sequence[Value], passed: Sequence[Type], ops: Ops) -> tuple[list[Binding], list[Constant]]:
    subspans, bindings = ops["stream.binding.subspan"], []
    for parameter_, type_ in zip(
        (each for each in arguments if each.type == _BINDING), chain(passed, repeat(None)), strict=False
    ):
        windows = [_window(op, ops, type_) for op in subspans if _values(op, "source") == [parameter_]]
        bindings.append(Binding(windows, parameter_, _PROMISES))
    return bindings, [Constant(each.type, each) for each in arguments if each.type != _BINDING]


def _interface(ops: Ops) -> tuple[list[Binding], list[Constant]]:
    subspans, loads = ops["hal.interface.binding.subspan"], ops[_CONSTANT]
    counts = [layout_counts(op["layout"]) for op in subspans + loads]
    types = {op["ordinal"]: op.type("result") for op in loads}
    bindings = max([*(count for count, _ in counts), *(op["binding"] + 1 for op in subspans)], default=0)
    constants = max([*(min(count, 1024) for _, count in counts), *(ordinal + 1 for ordinal in types)], default=0)
    return (
        [
            Binding([_window(op, ops) for op in subspans if op["binding"] == number], None, _PROMISES)
            for number in range(bindings)
        ],
        [Constant(types.get(ordinal, I32)) for ordinal in range(constants)],
    )


def _runs_per(ops: Ops) -> Literal["grid", "block", "thread"]:
    def is_about_threads(op: Operation) -> bool:
        is_query = op.kind.startswith(("gpu.", "rocdl.", "hal.interface.workgroup.")) and op.has_trait(Trait.PURE)
        return bool(op.row and op.row.traits & _AMONG_THREADS) or (is_query and op.kind not in _BLOCK_QUERIES)

    if any(is_about_threads(op) for same in ops.values() for op in same):
        return "thread"
    loops = [(op, mapping.unit) for op in ops["scf.forall"] if (mapping := mapping_of(op))]
    # A loop that gives a tensor gathers it from all its trips, so one run must see them all.
    if not any(ops[kind] for kind in _BLOCK_QUERIES) and (not loops or any(op.results for op, _ in loops)):
        return "grid"
    return "block" if all(unit == "block" for _, unit in loops) else "thread"


def _holders(chunk: Chunk, function: Operation) -> Iterator[Operation]:
    holder = chunk.parent(function)
    while holder:
        yield holder
        holder = chunk.parent(holder)


def _launchers(chunk: Chunk, function: Operation) -> Iterator[Operation]:
    """The function's `dispatch_config` and its export, the nearest first."""
    name = symbol_name(function) or ""
    for op in (op for holder in _holders(chunk, function) for op in holder.children() if op.row and not op.broken):
        if op.kind == "iree_codegen.dispatch_config":
            named = op["function_ref"]
            if (named.path[0] if isinstance(named, SymbolAttribute) else getattr(named, "value", None)) == name:
                yield op
        elif op.kind in ("hal.executable.export", "stream.executable.export") and op["sym_name"] == name:
            yield op


def _passed_indices(function: Operation, ops: Ops) -> list[Value]:
    """The indices that the host passes: as parameters, or in push constants, of which a wide one takes two."""

    def is_unpacked(value: Value, depth: int = 4) -> bool:
        op = value.op
        if op is None or not depth or op.kind not in ("arith.index_castui", "arith.ori", "arith.extui"):
            return op is not None and op.kind == _CONSTANT
        return any(use.value and is_unpacked(use.value, depth - 1) for use in op.uses())

    assumed = [result for op in ops["util.assume.int"] if op.parent is function for result in op.results]
    unpacked = [op.results[0] for op in ops["arith.index_castui"] if is_unpacked(op.results[0])]
    return [each for each in assumed or unpacked or function.regions[0].blocks[0].arguments if each.type == INDEX]


def _counted_grid(launcher: Operation, function: Operation, ops: Ops) -> Iterator[Stated[GridFormula]]:
    """The workload is marked in the function until late. Then it is the last of the indices that the host passes."""
    region = launcher.region("body")
    last = region.blocks[0].terminator if region else None
    if not region or not last or last.broken:
        return
    workload = [argument for argument in region.blocks[0].arguments if argument.type == INDEX]
    source = f"from {launcher.kind.removeprefix('iree_codegen.')}"
    marked = {op["ordinal"]: op.results[0] for op in ops["iree_tensor_ext.dispatch.workload.ordinal"]}
    inputs = {argument: marked[ordinal] for ordinal, argument in enumerate(workload) if ordinal in marked}
    yield Stated(GridFormula.of(_values(last, "operands"), inputs), source)
    passed = _passed_indices(function, ops)
    if workload and not marked and len(passed) >= len(workload):
        inputs = dict(zip(workload, passed[-len(workload) :], strict=True))
        guess = ", ".join(value.name for argument, value in inputs.items() if argument.uses)
        yield Stated(GridFormula.of(_values(last, "operands"), inputs), f"{source}, assuming that it counts by {guess}")


def _bounds(queries: Sequence[Operation]) -> tuple[int, ...] | None:
    """IREE and Wave bound each id by the very size, where that is fixed."""
    sizes = [1, 1, 1]
    for op in queries:
        if op["dimension"] is None or not 0 < (op["upper_bound"] or 0) < _NO_REAL_BOUND:
            return None
        sizes[op["dimension"] if op.kind in WORKGROUP_QUERIES else "xyz".index(op["dimension"])] = op["upper_bound"]
    return tuple(sizes)


def _grids(kernel: Dispatch, launchers: Sequence[Operation], ops: Ops) -> Iterator[Stated[GridFormula]]:
    loops = [(op, mapping) for op in ops["scf.forall"] if (mapping := mapping_of(op)) and mapping.unit == "block"]
    for loop, mapping in loops[:1]:
        trips = trips_of(loop)
        yield Stated(GridFormula([[trips[each] for each in axis] for axis in mapping.axes]), "from scf.forall")
    for launcher in launchers:
        yield from _counted_grid(launcher, kernel.function, ops)
    for hint in (op for op in ops["iree_codegen.workgroup_count_hint"] if op["static_sizes"] is not None):
        yield Stated(GridFormula.of(mixed_numbers(hint, "static_sizes", "sizes")), "from workgroup_count_hint")
    yield from kernel.grids
    ids = ops["hal.interface.workgroup.id"] + ops["gpu.block_id"]
    asks_otherwise = any(ops[kind] for kind in ("gpu.global_id", *(f"rocdl.workgroup.id.{axis}" for axis in "xyz")))
    if not ids and not asks_otherwise and not loops:
        yield Stated(GridFormula.of([1]), "since no block asks for its id")
    elif ids and not kernel.constants and (bounds := _bounds(ids)):
        yield Stated(GridFormula.of(bounds), "assumed from upper_bound")


def _block(kernel: Dispatch, stated: Sequence[Stated[tuple[int, ...]]], ops: Ops) -> Stated[tuple[int, ...]] | None:
    for each in stated:
        if 0 < len(each.value) <= 3:
            return Stated((*each.value, 1, 1)[:3], each.source)
    bounds = _bounds(ops["gpu.thread_id"]) if ops["gpu.thread_id"] else None
    return kernel.block or (Stated(bounds, "assumed from upper_bound") if bounds else None)


def _with_aliases(chunk: Chunk, attribute: object) -> str:
    """The attribute's text, with that of each alias in its body."""
    meanings = chunk.skeleton.unit.aliases.meanings
    return " ".join(str(meanings.get(name, "")) for name in set(re.findall(r"#[\w$]+", str(attribute)))) + str(
        attribute
    )


def _target(chunk: Chunk, function: Operation) -> str | None:
    stated = [holder["target"] for holder in _holders(chunk, function) if "target" in holder.properties]
    if written := function.attributes.get("hal.executable.target"):
        stated.insert(0, written.value)
    return parameter(_with_aliases(chunk, stated[0]), "arch") if stated else None


def _swizzle(allocation: Operation) -> Swizzle | None:
    written = str(allocation.attributes[_SWIZZLE].value)
    sizes = [int(each) for each in re.findall(r"\d{1,9}", written)]
    if "xor_shuffle" not in written or "=" in written or not 2 <= len(sizes) <= 4:
        return None
    row, run, stride, phase = [*sizes, 0, 0][:4]
    return Swizzle(row, run, (stride or row) * (phase or 1)) if 0 < run <= row else None


def _with_swizzles(kernel: Dispatch, ops: Ops) -> Dispatch:
    """One pass swizzles what a copy to LDS writes, and only a later one what the other ops read."""
    copies = ops["amdgpu.gather_to_lds"]
    swizzles: dict[Operation, Swizzle] = {}
    marked = [*ops["iree_codegen.swizzle_hint"], *(op for op in ops["memref.alloc"] if _SWIZZLE in op.attributes)]
    for op in marked if copies else ():
        direct = [copy for copy in copies if _values(copy, "destination") == list(op.results)]
        if not direct or op.kind != "memref.alloc" or not (swizzle := _swizzle(op)):
            reason = "this swizzle may be applied to amdgpu.gather_to_lds but not yet to the reads; take a later dump"
            return replace(kernel, obstacle=(op, reason))
        swizzles |= dict.fromkeys(direct, swizzle)
    return replace(kernel, swizzles=swizzles)


def describe(chunk: Chunk, function: Operation) -> Dispatch | None:
    """None if the function is no dispatch."""
    arguments, inside = function.regions[0].blocks[0].arguments, list(function.walk())
    translation = function.attributes.get("translation_info")
    has_parameters = any(argument.type == _BINDING for argument in arguments)
    is_lowered = is_lowered_kernel(function)
    if not (translation or has_parameters or is_lowered or any(op.name.startswith("hal.interface.") for op in inside)):
        return None
    if unreadable := next(filter(_is_unreadable, inside), None):
        return Dispatch(function, obstacle=(unreadable, f"{unreadable.name} cannot be evaluated as it is written"))
    ops: Ops = defaultdict(list)
    for op in (op for op in inside if op.row and not op.broken):
        ops[op.kind].append(op)
    bindings, constants = (
        _parameters(arguments, _host_types(chunk, function), ops) if has_parameters else _interface(ops)
    )
    kernel = replace(bare_kernel(function), bindings=bindings, constants=constants, runs_per=_runs_per(ops))
    if is_lowered:
        kernel = bare_kernel(function)
    elif (bindings or constants) and not has_parameters:
        # IREE's own tests give a dispatch ordinary parameters, which no launch could.
        kernel = replace(kernel, constants=[*constants, *(Constant(each.type, each) for each in arguments)])
    launchers, info = list(_launchers(chunk, function)), translation and translation.value
    blocks = [Stated(numbers(info, "workgroup_size"), "from translation_info")]
    blocks += (
        Stated(op.properties.get("workgroup_size") or (), f"from {op.kind.removeprefix('iree_codegen.')}")
        for op in launchers
    )
    wave_sizes = [*numbers(info, "subgroup_size"), *(op.properties.get("subgroup_size") for op in launchers)]
    return replace(
        _with_swizzles(kernel, ops),
        grids=list(_grids(kernel, launchers, ops)),
        block=_block(kernel, blocks, ops),
        wave_size=next(filter(None, wave_sizes), None),
        target=_target(chunk, function),
    )
