"""The kernel side of the `gpu` dialect."""

from collections.abc import Sequence

from mlirvec.dialects.shared.checks import check_kind
from mlirvec.dialects.shared.functions import FUNCTION_TYPE, VISIBILITY, returned
from mlirvec.dialects.shared.kernels import address_space, is_kernel
from mlirvec.dialects.shared.properties import COMBINING_KINDS, NEWER_COMBINING_KINDS, SYMBOL_NAME, flag
from mlirvec.dialects.shared.upgrades import newer_words
from mlirvec.ir.checking.regions import check_passed
from mlirvec.ir.diagnostics import Diagnostic, Edit, Violation
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import FUNCTIONAL, Body, Property, Row
from mlirvec.ir.schema.spellings import OpText, newer_attribute, old
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import INDEX, DialectType, FloatType, MemRefType, Type, element_of

_UPPER_BOUND = Property("upper_bound", decoders.integer, None)
_ATTRIBUTIONS = [Property(name, decoders.list_of(decoders.type_), ()) for name in ("workgroup", "private")]
_ATTRIBUTIONS += [Property("workgroup_attributions", decoders.integer, 0)]
_OLD_KINDS = ("min", "max")
_KIND = decoders.enumeration(f"{COMBINING_KINDS} {' '.join(_OLD_KINDS)}", NEWER_COMBINING_KINDS)
_NEWER_KIND = newer_words("op", NEWER_COMBINING_KINDS)
_ADDRESS_SPACE = decoders.enumeration("global workgroup private constant")
_LAUNCH_SIZES = ("grid", "block", "cluster")


def _verify_attributions(op: Operation) -> None:
    for name in ("workgroup", "private"):
        for type_ in op[name]:
            if not isinstance(type_, MemRefType) or address_space(type_) not in (None, name):
                raise Violation("memory-space", f"a {name} buffer is a memref in the {name} space, not {type_}", name)


def async_token(op: Operation) -> list[Type]:
    return op.types.get("token", [DialectType("!gpu.async.token")] * op["async"])


def _verify_function(op: Operation) -> None:
    _verify_attributions(op)
    if is_kernel(op) and returned(op):
        raise Violation("call-signature", "a kernel returns nothing", "function_type")


def _with_buffers(op: Operation, leading: Sequence[Type]) -> list[Type]:
    """In generic form, the block alone declares the workgroup and private buffers."""
    declared = [argument.type for argument in op.regions[0].blocks[0].arguments[len(leading) :]]
    return [*leading, *(declared if op.generic else op["workgroup"] + op["private"])]


def _launch_arguments(op: Operation) -> list[Type]:
    return _with_buffers(op, [INDEX] * (18 if op.has("cluster_x") else 12))


def _order_launch_arguments(op: Operation) -> None:
    """From the order of the text to that of the generic form: block ids, thread ids, grid, block, then the cluster."""
    if op.generic or not op.regions[0].blocks:
        return
    block = op.regions[0].blocks[0]
    cluster = 6 if op.has("cluster_x") else 0
    named: list[Value] = block.arguments[cluster:]
    block.arguments = [*named[:3], *named[6:9], *named[3:6], *named[9:12], *block.arguments[:cluster], *named[12:]]


def _verify_dynamic_shared_memory(op: Operation) -> None:
    result = op.memref("result")
    if address_space(result) != "workgroup" or result.is_static:
        raise Violation("memory-space", "this must be memref<?xi8, #gpu.address_space<workgroup>>", "result")


def _verify_rotate(op: Operation) -> None:
    if op["offset"] >= op["width"]:
        raise Violation("position-range", f"the offset must be below the width, {op['width']}", "offset")


def _verify_broadcast(op: Operation) -> None:
    if op.has("lane") != (op["broadcast_type"] == "specific_lane"):
        raise Violation(
            "operand-count", "specific_lane takes a lane, and first_active_lane takes none", "broadcast_type"
        )


def _check_reduction_kind(op: Operation) -> None:
    if op["op"] not in (None, *_OLD_KINDS):
        check_kind(op, element_of(op.type("value")), "op")


def _verify_subgroup_reduce(op: Operation) -> None:
    _check_reduction_kind(op)
    if op["cluster_stride"] != 1 and op["cluster_size"] is None:
        raise Violation("missing-attribute", "a cluster stride needs a cluster size", "cluster_stride")


def _verify_all_reduce(op: Operation) -> None:
    _check_reduction_kind(op)
    if (op["op"] is None) != any(region.blocks for region in op.regions):
        raise Violation("region-count", "gpu.all_reduce takes either a kind or a body")


def _verify_reduction_body(op: Operation) -> None:
    type_ = op.type("result")
    for block in op.regions[0].blocks:
        if block is op.regions[0].blocks[0] and op["op"] is None and [a.type for a in block.arguments] != [type_] * 2:
            raise Violation("region-arguments", f"this region takes two arguments of type {type_}", block.span)
        if (last := block.terminator) and last.kind == "gpu.yield" and not last.broken:
            check_passed(last.uses(), [type_], "yield-mismatch", "the enclosing gpu.all_reduce", last.name_span)


def reduction_kind(op: Operation) -> str:
    """The op's combining kind, as MLIR 22 names it."""
    suffix = "numf" if isinstance(element_of(op.type("value")), FloatType) else "si"
    return f"{op['op']}{suffix if op['op'] in _OLD_KINDS else ''}"


def _old_kind(op: Operation, text: OpText) -> Diagnostic | None:
    if op["op"] not in _OLD_KINDS:
        return None
    now, span = reduction_kind(op), op.locate("op")
    return old(18, f"the kind '{op['op']}'", f"it is '{now}' now", span, text.substitute(span, rf"\b{op['op']}\b", now))


def _printf_comma(op: Operation, text: OpText) -> Diagnostic | None:
    if op.generic or not op.has("operands") or "separator" in op.attributes:
        return None
    start = op.operand_span("operands")[0]
    end = start - (len(before := text.at((op.name_span[1], start))) - len(before.rstrip()))
    return old(20, "gpu.printf without a comma before its values", "add one", op.name_span, [Edit((end, end), ",")])


def _module_end(op: Operation, text: OpText) -> Diagnostic:
    return old(20, op.name, "leave it out", op.name_span, [Edit(text.whole_lines(op.span), "")])


def _dimension(name: str, doc: str, traits: Trait) -> Row:
    properties = [Property("dimension", decoders.enumeration("x y z")), _UPPER_BOUND]
    return Row(f"gpu.{name}", doc, "-> result: index", "", properties, traits=Trait.PURE | traits)


def _query(name: str, doc: str, written: str = "result", *, traits: Trait) -> Row:
    return Row(f"gpu.{name}", doc, "-> result: index", written, [_UPPER_BOUND], traits=Trait.PURE | traits)


def launch_sizes(constraint: str) -> str:
    """The operands for the grid, the block and the cluster, as a row's signature lists them."""
    groups = (f"{name}_{axis}@{name}{'?' * (name == 'cluster')}" for name in _LAUNCH_SIZES for axis in "xyz")
    return ", ".join(f"{group}: {constraint}" for group in groups)


ROWS = [
    Row(
        "gpu.module", "A scope for kernels that are compiled together.", properties=[SYMBOL_NAME, VISIBILITY],
        bodies=[Body()], isolated=True, symbol_table=True,
    ),
    Row("gpu.module_end", "Ended a gpu.module.", terminator=True, spellings=[_module_end], versions="up to 19"),
    Row(
        "gpu.func", "Defines a kernel, or a function that kernels call.",
        properties=[SYMBOL_NAME, FUNCTION_TYPE, flag("kernel"), *_ATTRIBUTIONS], verify=_verify_function, isolated=True,
        parents=("gpu.module",),
        bodies=[
            Body("body", lambda op: _with_buffers(op, op["function_type"].inputs), None, returned, single_block=False)
        ], traits=Trait.FUNCTION | Trait.DEVICE_CODE,
    ),
    Row(
        "gpu.return", "Leaves a gpu.func.", "results*: any ->", "results", terminator=True, parents=("gpu.func",),
        traits=Trait.RETURN,
    ),
    Row(
        "gpu.launch", "Runs its region on every thread of a grid of blocks.",
        f"dependencies*: token, {launch_sizes('index')}, shared_memory?: i32, stream?: any -> token?: token", "",
        [flag("async"), *_ATTRIBUTIONS],
        {"token": async_token},
        prepare=_order_launch_arguments, verify=_verify_attributions,
        bodies=[Body("body", _launch_arguments, None, single_block=False)], spellings=[newer_attribute("cooperative")],
        traits=Trait.HOST | Trait.DEVICE_CODE,
    ),
    Row("gpu.terminator", "Ends a thread of gpu.launch.", terminator=True, parents=("gpu.launch",)),
    Row(
        "gpu.yield", "Ends the region of a gpu op, and passes on its values.", "results*: any ->", "results",
        terminator=True,
    ),
    _dimension("thread_id", "The thread's place in its block.", traits=Trait.THREAD_ID),
    _dimension("block_id", "The block's place in the grid.", traits=Trait.WAVE_UNIFORM),
    _dimension("block_dim", "The number of threads in a block.", traits=Trait.UNIFORM),
    _dimension("grid_dim", "The number of blocks in the grid.", traits=Trait.UNIFORM),
    _dimension("global_id", "The thread's place in the grid.", traits=Trait.THREAD_ID),
    _dimension("cluster_id", "The cluster's place in the grid.", traits=Trait.WAVE_UNIFORM),
    _dimension("cluster_dim", "The number of clusters in the grid.", traits=Trait.UNIFORM),
    _dimension("cluster_block_id", "The block's place in its cluster.", traits=Trait.WAVE_UNIFORM),
    _dimension("cluster_dim_blocks", "The number of blocks in a cluster.", traits=Trait.UNIFORM),
    _query("lane_id", "The thread's place in its subgroup.", "", traits=Trait.THREAD_ID),
    _query("subgroup_id", "The subgroup's place in its block.", traits=Trait.WAVE_UNIFORM),
    _query("num_subgroups", "The number of subgroups in a block.", traits=Trait.UNIFORM),
    _query("subgroup_size", "The number of threads in a subgroup.", traits=Trait.UNIFORM),
    Row(
        "gpu.dynamic_shared_memory", "The workgroup memory whose size the launch gives.", "-> result: bytes", "result",
        verify=_verify_dynamic_shared_memory, traits=Trait.PURE | Trait.WAVE_UNIFORM,
    ),
    Row(
        "gpu.barrier", "Waits for all threads of the block, or of its `scope`; `memfence` lists the memory it orders.",
        "barrier?: any ->", "",
        [
            Property("address_spaces", decoders.list_of(_ADDRESS_SPACE), None, "memfence"),
            Property("scope", decoders.enumeration("subgroup workgroup cluster"), "workgroup"),
        ],
        spellings=[newer_attribute("address_spaces", "scope")],
    ),
    Row(
        "gpu.shuffle", "The value of another lane, and whether that lane takes part.",
        "value: lane_value, offset: i32, width: i32 -> result: =value, valid: i1", "value",
        [Property("mode", decoders.enumeration("xor up down idx"))], traits=Trait.CROSS_THREAD,
    ),
    Row(
        "gpu.rotate", "The value of the lane a constant number further on, round the subgroup.",
        "value: lane_value -> result: =value, valid: i1", "value",
        [Property("offset", decoders.between(0, 2**31 - 1)), Property("width", decoders.power_of_two)],
        verify=_verify_rotate, traits=Trait.CROSS_THREAD,
    ),
    Row(
        "gpu.subgroup_broadcast", "One lane's value, in all lanes.",
        "value: =result, lane?: i32 -> result: any", "result",
        [Property("broadcast_type", decoders.enumeration("first_active_lane specific_lane"), field="mode")],
        verify=_verify_broadcast, traits=Trait.COLLECTIVE,
    ),
    Row(
        "gpu.subgroup_reduce", "Combines a value over the lanes of a subgroup, or of each cluster in it.",
        "value: lane_value -> result: =value", FUNCTIONAL,
        [
            Property("op", _KIND, field="kind"), Property("cluster_size", decoders.power_of_two, None, "size"),
            Property("cluster_stride", decoders.power_of_two, 1, "stride"), flag("uniform"),
        ],
        verify=_verify_subgroup_reduce, spellings=[_old_kind, _NEWER_KIND], traits=Trait.COLLECTIVE,
    ),
    Row(
        "gpu.all_reduce", "Combines a value over the threads of a block.", "value: bits -> result: =value",
        FUNCTIONAL, [Property("op", _KIND, None, "kind")], verify=_verify_all_reduce,
        verify_in_context=_verify_reduction_body, bodies=[Body(arguments=None, single_block=False)], isolated=True,
        spellings=[_old_kind, _NEWER_KIND], traits=Trait.COLLECTIVE,
    ),
    Row(
        "gpu.printf", "Prints by a C format string.", "operands*: scalar ->", "operands",
        [Property("format", decoders.string)], spellings=[_printf_comma],
    ),
]  # fmt: skip
