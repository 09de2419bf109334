"""Lowerings of calls, branches and globals."""

from collections.abc import Sequence
from typing import Any

from mlirvec.dialects.llvm.layout import alignment_of, size_of
from mlirvec.dialects.llvm.library import RUNNER_MEMREFS, library_op, runtime_name
from mlirvec.dialects.llvm.stand_ins import as_op
from mlirvec.dialects.llvm.types import ArrayType, StructType, is_pointer
from mlirvec.dialects.rocdl import called_intrinsic
from mlirvec.interpreter.core.registry import BUILDERS
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import I8, FunctionType, MemRefType, Type, element_of
from mlirvec.lowering.core.allocation import reach_lds
from mlirvec.lowering.core.flow import over
from mlirvec.lowering.core.registry import LOWERINGS, lowers
from mlirvec.lowering.core.representation import CONSTANT, FLAT, GLOBAL, WORKGROUP, CannotLower, Rows, View
from mlirvec.lowering.core.requests import call_back
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.gpu.threads import coordinate
from mlirvec.lowering.llvm.code import Reg, constant, i64, quoted
from mlirvec.lowering.llvm.indices import weighted_sum
from mlirvec.lowering.ops.func import call, call_by_name, function_address
from mlirvec.lowering.ops.llvm.descriptors import read_unranked
from mlirvec.lowering.ops.shared.control import yield_all

_POINTER, _WORD = Reg("ptr", 0), Reg("i64", 0)
_LAUNCH_SIZES = {"__ockl_get_local_size": "block_dim", "__ockl_get_num_groups": "grid_dim"}
_MOST_LISTED_BYTES = 1 << 26

lowers("llvm.return")(yield_all)


def _as(site: CodeSite, op: Operation, *operands: Any) -> Any:
    return LOWERINGS[op.kind](CodeSite(op, site.scope), *operands)


@lowers("llvm.br", "llvm.cond_br", "llvm.switch")
def _branch(site: CodeSite, *operands: Any) -> None:
    _as(site, as_op(site.op, site.op.kind.replace("llvm", "cf")), *operands)


lowers("llvm.unreachable")(lambda site: _as(site, as_op(site.op, "ub.unreachable")))


@lowers("llvm.intr.trap")
def _trap(site: CodeSite) -> None:
    if site.on_host:
        call_back(site, [], [], [])
    else:
        site.code.call("@llvm.trap", None)


def _through(site: CodeSite, pair: Reg, element: Type) -> View:
    """From the address of a rank and a descriptor's address."""
    code = site.code
    return read_unranked(
        site, code.load(_WORD, pair, 8), code.load(_POINTER, code.advance(pair, "i64", i64(1)), 8), element
    )


def _copy_memref(site: CodeSite, size: Reg, *pairs: Reg) -> None:
    code, views = site.code, [_through(site, pair, I8) for pair in pairs]

    def copy(point: list[Reg]) -> None:
        source, destination = (
            code.advance(
                view.pointer, "i8", code.binary("mul", size, weighted_sum(code, view.offset, point, view.strides))
            )
            for view in views
        )
        code.call("@llvm.memmove", None, destination, source, size, constant("i1", 0))

    over(site, views[0].sizes, copy)


def _call_on_host(site: CodeSite, name: str, arguments: list[Rows]) -> Sequence[Any]:
    """What prints hands its memory to the interpreter as a memref."""
    code, given, results = site.code, [each.reg for each in arguments], site.result_types
    if name in ("malloc", "aligned_alloc", "free"):
        result = _POINTER if results else None
        return [code.call(site.output.declare(name, result, given), result, *given)][: len(results)]
    if name == "memrefCopy":
        _copy_memref(site, *given)
        return []
    if name in ("printString", "puts"):
        length = code.call(site.output.declare("strlen", _WORD, given), _WORD, *given)
        return call_back(site, [View(given[0], i64(0), [length], [i64(1)], I8)], [MemRefType((None,), I8)], results)
    if name == "printMemref":
        element = RUNNER_MEMREFS[site["callee"].partition("Memref")[2].removeprefix("Shape")]
        view = read_unranked(site, given[0], given[1], element) if given[1:] else _through(site, given[0], element)
        return call_back(site, [view], [MemRefType((), element, ranked=False)], [])
    return call_back(site, arguments, site.op.types["operands"], results)


@lowers("llvm.call")
def _call(site: CodeSite, operands: list[Any], bundles: list[Any]) -> Sequence[Any]:
    types = site.op.types["operands"]
    if site["callee"] is None:
        return call(site, operands[0].reg, FunctionType(tuple(types[1:]), tuple(site.result_types)), operands[1:])
    function = site.output.chunk.lookup(site.op, site["callee"])
    if function is None or function.kind != "llvm.func" or function.broken or function["is_variadic"]:
        raise CannotLower(f"@{site['callee']} is no llvm.func of this file with a fixed list of parameters")
    if not function.region("body") and function["function_type"] == FunctionType(
        tuple(types), tuple(site.result_types)
    ):
        if op := library_op(site.op, function):
            return [_as(site, op, *operands)]
        name = runtime_name(function)
        if name in _LAUNCH_SIZES and (axis := operands[0].reg.number) in range(3):
            return [coordinate(site, _LAUNCH_SIZES[name], axis)]
        if name and site.on_host:
            return _call_on_host(site, name, operands)
    return call_by_name(site, operands)


@lowers("llvm.call_intrinsic")
def _call_intrinsic(site: CodeSite, *_: Any) -> Sequence[Any]:
    try:
        op = called_intrinsic(site.op)
    except ValueError as error:
        raise CannotLower(str(error)) from None
    outcome = _as(site, op)
    return outcome if isinstance(outcome, list) else [outcome][: len(op.results)]


def _holds_pointers(type_: Type) -> bool:
    return (
        any(map(_holds_pointers, type_.held))
        if isinstance(type_, ArrayType | StructType)
        else is_pointer(element_of(type_))
    )


def _contents(site: CodeSite, definition: Operation, size: int) -> str:
    """The interpreter works the bytes out."""
    body = definition.region("body")
    if definition["value"] is None and not (body and body.blocks[0].ops):
        return "undef" if definition["linkage"] not in ("external", "extern_weak") else ""
    if _holds_pointers(definition["global_type"]) or definition["addr_space"] == WORKGROUP or size > _MOST_LISTED_BYTES:
        raise CannotLower(
            f"the value of @{definition['sym_name']} cannot be lowered: it holds pointers, is in LDS or is too large"
        )
    BUILDERS[site.op.kind](site.interpreted)()
    return "c" + quoted(site.output.machine.globals[definition].buffer.data[:size].tobytes())


def _variable(site: CodeSite, definition: Operation) -> Reg:
    type_, space = definition["global_type"], FLAT if site.on_host else definition["addr_space"]
    if space not in (FLAT, GLOBAL, WORKGROUP, CONSTANT):
        raise CannotLower(f"a GPU cannot have a global in address space {space}")
    size = size_of(type_, site.output.options.vscale)
    contents = _contents(site, definition, size) or ("undef" if size and space == WORKGROUP else "")
    if not contents and site.on_host:
        raise CannotLower(f"the contents of @{definition['sym_name']} are not in this file")
    is_shared = definition["linkage"] == "external" and space != WORKGROUP and not site.on_host
    linkage = "external" if not contents else "protected" if is_shared else "internal"
    text = f"{'constant' if definition['constant'] else 'global'} [{size} x i8] {contents}".strip()
    alignment = definition["alignment"] if (definition["alignment"] or 0).bit_count() == 1 else alignment_of(type_)
    return site.output.variable(definition["sym_name"], linkage, space, text, alignment)


@lowers("llvm.mlir.addressof")
def _address(site: CodeSite) -> Reg:
    output, like = site.output, site.poison().reg
    definition = output.chunk.lookup(site.op, site["global_name"])
    if definition is None or definition.broken or definition.kind not in ("llvm.func", "llvm.mlir.global"):
        raise CannotLower(f"@{site['global_name']} is no llvm.func or llvm.mlir.global of this file")
    if definition.has_trait(Trait.FUNCTION):
        return site.code.cast("addrspacecast", function_address(site, definition), like.element)
    if definition not in output.variables:
        output.variables[definition] = _variable(site, definition)
    pointer = reach_lds(site, output.variables[definition], alignment_of(definition["global_type"]))
    return site.code.cast("addrspacecast", pointer, like.element)
