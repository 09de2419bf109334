"""Evaluators of calls, branches and globals."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from mlirvec.dialects.llvm.stand_ins import as_op
from mlirvec.dialects.rocdl import called_intrinsic
from mlirvec.interpreter.core.binding import getter
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.registry import BUILDERS, Evaluator, builds, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.storage import Copies
from mlirvec.interpreter.launch.binding import thread_form
from mlirvec.interpreter.launch.forms import as_it_is, decided_by
from mlirvec.interpreter.ops.llvm.memory import bytes_of
from mlirvec.interpreter.ops.llvm.pointers import BYTE, Access, addresses, pointer_to
from mlirvec.interpreter.ops.llvm.runtime import declared_function
from mlirvec.interpreter.ops.llvm.values import constant_value
from mlirvec.interpreter.ops.shared.control import yield_all
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.traits import Trait
from mlirvec.numerics.faults import AssertionFailed, CannotRun, Fault, UndefinedBehaviour
from mlirvec.numerics.lanes import Lanes, index_value

_LDS = 3

evaluates("llvm.return")(yield_all)


@builds("llvm.br", "llvm.cond_br", "llvm.switch")
def _branch(site: Site) -> Evaluator:
    op = as_op(site.op, site.op.kind.replace("llvm", "cf"))
    return BUILDERS[op.kind](Site(op, site.machine))


@evaluates("llvm.unreachable")
def _unreachable(site: Site) -> None:
    raise UndefinedBehaviour("the run reached llvm.unreachable")


@evaluates("llvm.intr.trap")
def _trap(site: Site) -> None:
    raise AssertionFailed("the run reached llvm.intr.trap")


def _caller_of(site: Site, function: Operation, skipped: int) -> Evaluator:
    """Takes the arguments, which start after so many of the op's operands."""
    signature, passed = function["function_type"], site.op.types["operands"][skipped:]
    if function.properties.get("is_variadic"):
        passed = passed[: len(signature.inputs)]
    if (list(signature.inputs), list(signature.results)) != (passed, site.op.types["results"]):
        raise (UndefinedBehaviour if skipped else CannotRun)(f"this call does not fit @{function['sym_name']}")
    if not function.region("body"):
        return declared_function(site, function)

    def call(arguments: list[Any]) -> Sequence[Any]:
        try:
            return site.machine.call(function, arguments[: len(passed)])
        except Fault as fault:
            fault.callers += [site.op] if fault.op else []
            raise

    return call


def _call_through(site: Site, pointer: Lanes, arguments: list[Any]) -> Sequence[Any]:
    pointee = site.machine.heap.addresses.pointee(address := int(addresses(pointer)))
    if not isinstance(pointee.owner, Operation) or address != pointee.base:
        raise UndefinedBehaviour("this calls through a pointer that is not that of a function")
    results: Sequence[Any] = _caller_of(site, pointee.owner, 1)(arguments)
    return results


def _named(site: Site, name: str) -> Operation:
    found = site.machine.chunk.lookup(site.op, name)
    if found is None or found.broken or found.kind not in ("llvm.func", "llvm.mlir.global"):
        raise CannotRun(f"@{name} is no llvm.func or llvm.mlir.global of this file that can be evaluated")
    return found


@builds("llvm.call", threads=as_it_is)
def _call(site: Site) -> Evaluator:
    if site["callee"] is None:
        call: Evaluator = partial(_call_through, site)
        through = decided_by(0)(site, call) if site.machine.threads else call
        return lambda operands, bundles: through(operands[0], operands[1:])
    if not (function := _named(site, site["callee"])).has_trait(Trait.FUNCTION):
        raise CannotRun(f"@{site['callee']} is no function")
    call = _caller_of(site, function, 0)
    return lambda operands, bundles=(): call(operands)


@builds("llvm.call_intrinsic", threads=as_it_is)
def _call_intrinsic(site: Site) -> Evaluator:
    try:
        inner = Site(called_intrinsic(site.op), site.machine)
    except ValueError as error:
        raise CannotRun(str(error)) from None
    row, evaluate = inner.op.row, BUILDERS[inner.op.kind](inner)
    assert row
    evaluate = thread_form(inner, evaluate) if site.machine.threads else evaluate
    getters = [getter(inner.op.operands[group.name], group.arity) for group in row.operands]

    def call(operands: list[Any], bundles: list[Any]) -> Sequence[Any]:
        frame = {use.value: value for use, value in zip(site.op.operands["operands"], operands, strict=True)}
        outcome = evaluate(*(get(frame) for get in getters))
        return [outcome] if row.has_one_result else outcome or ()

    return call


def _allocate(site: Site, definition: Operation, kind: str, copies: Copies | None = None) -> MemRef:
    size = bytes_of(site, definition["global_type"])
    return MemRef(site.machine.heap.allocate(kind, size, BYTE, copies), 0, (size,), (1,))


def _initialise(site: Site, definition: Operation, memory: MemRef) -> None:
    machine, type_, body = site.machine, definition["global_type"], definition.region("body")
    if body and body.blocks[0].ops:
        (value,) = machine.run_region(body, {})
    elif definition["value"] is not None:
        value = constant_value(site, definition["value"], type_)
    elif definition["linkage"] in ("external", "extern_weak") and definition["addr_space"] != _LDS:
        raise CannotRun(f"the contents of @{definition['sym_name']} are not in this file")
    else:
        return
    with machine.heap.monitor.unobserved():
        Access(site, type_).store(addresses(pointer_to(site, memory.buffer)), value)
    memory.buffer.allocation.is_constant = definition["constant"]


@evaluates("llvm.mlir.addressof", threads=as_it_is)
def _address(site: Site) -> Lanes:
    machine, definition = site.machine, _named(site, site["global_name"])
    if definition.has_trait(Trait.FUNCTION):
        return index_value(machine.heap.addresses.of(definition))
    if machine.threads and definition["addr_space"] == _LDS:
        # One without a size stands for the part whose size the launch gives.
        key = definition if bytes_of(site, definition["global_type"]) else None
        return pointer_to(
            site, machine.threads.batch.shared(key, partial(_allocate, site, definition, "workgroup")).buffer
        )
    if definition not in machine.globals:
        # Its value may hold its own address.
        machine.globals[definition] = _allocate(site, definition, "global")
        try:
            _initialise(site, definition, machine.globals[definition])
        except Fault:
            del machine.globals[definition]
            raise
    return pointer_to(site, machine.globals[definition].buffer)
