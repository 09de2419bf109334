"""Lowers functions, and all that they call, into one LLVM module."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mlirvec.dialects.shared.compilers import drives_dispatches
from mlirvec.ir.operations import Operation
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.ir.schema.traits import Trait
from mlirvec.lowering.core.output import Output, Remark
from mlirvec.lowering.core.representation import Options
from mlirvec.lowering.core.signatures import declare
from mlirvec.lowering.functions import define
from mlirvec.lowering.gpu.kernels import is_kernel, known_block_size
from mlirvec.numerics.faults import Fault

__all__ = ["Function", "Lowered", "Options", "Remark", "lower", "lowerable_functions"]


@dataclass(frozen=True, slots=True)
class Function:
    op: Operation
    """A function, or a `gpu.launch`."""
    symbol: str
    is_kernel: bool
    block: Sequence[int] | None = None
    """The size that a kernel is compiled for."""


@dataclass(frozen=True, slots=True)
class Lowered:
    llvm: str
    """The module's text, not yet optimised."""
    functions: list[Function]
    """The functions that were asked for and could be lowered. What they call is in the text too, with internal
    linkage."""
    refusals: list[Remark]
    """For each function that is left out, the first op that could not be lowered."""
    notes: list[Remark]
    ops: dict[tuple[int, int], Operation]
    """The ops, by the line and column of their debug locations, from 1."""


def lowerable_functions(chunk: Chunk) -> list[Operation]:
    return [op for op in chunk.definitions if op.has_trait(Trait.FUNCTION) and op.region("body")]


def _host_code(chunk: Chunk, function: Operation, without: set[Operation]) -> list[Operation]:
    """The host's gpu ops in a function and in all that it calls. `without` gathers the functions that reach none."""
    found, reached, seen = [], [function], {function}
    for each in reached:
        for op in each.walk():
            callee = chunk.lookup(op, op["callee"]) if op.kind == "func.call" and not op.broken else None
            if callee and callee not in seen and callee not in without:
                seen.add(callee)
                reached.append(callee)
            found += [op] if op.has_trait(Trait.HOST) and op is not function else []
    without.update(() if found else seen)
    return found


def _device_code(output: Output, function: Operation, without_host_code: set[Operation]) -> list[Operation]:
    """A function that drives a GPU runs on the host, so the GPU gets only the kernels that it launches."""
    host_ops = [] if is_kernel(output, function) else _host_code(output.chunk, function, without_host_code)
    if not host_ops:
        return [function]
    output.notes.append(Remark(function, "this drives a GPU, so it is host code; only its kernels are lowered"))
    kernels = []
    for op in (op for op in host_ops if not op.broken):
        if op.kind == "gpu.launch":
            kernels.append(op)
        elif op.kind == "gpu.launch_func" and (module := output.chunk.lookup(op, op["kernel"][0])):
            kernel = output.chunk.member(module, op["kernel"][1])
            kernels += [kernel] if kernel and kernel.has_trait(Trait.FUNCTION) and kernel.region("body") else []
    return kernels


@np.errstate(all="ignore")
def define_all(output: Output, wanted: Sequence[Operation]) -> tuple[dict[str, str], list[Remark]]:
    """The text of each function by its symbol, and the refusals. A refused function stays as a declaration."""
    definitions: dict[str, str] = {}
    refusals: list[Remark] = []
    done: set[Operation] = set()
    for function in wanted:
        output.symbol(function)
    for output.is_under_kernel in (True, False):
        output.called = [function for function in wanted if is_kernel(output, function) == output.is_under_kernel]
        for function in (function for function in output.called if function not in done):
            done.add(function)
            notes, called = len(output.notes), len(output.called)
            try:
                definitions[output.symbol(function)] = define(output, function, is_exported=function in wanted)
            except Fault as fault:
                # The checks that are shared with the interpreter speak of evaluating.
                refusals.append(Remark(fault.op or function, fault.message.replace("be evaluated", "be lowered")))
                del output.notes[notes:], output.called[called:]
                declare(output, function)
    in_order = [symbol for symbol in map(output.symbol, wanted) if symbol in definitions]
    return {symbol: definitions[symbol] for symbol in [*in_order, *definitions]}, refusals


def _function(output: Output, op: Operation) -> Function:
    kernel = is_kernel(output, op)
    return Function(op, output.symbol(op), kernel, known_block_size(output, op) if kernel else None)


def lower(program: Program, chunk: Chunk, functions: Sequence[Operation], options: Options) -> Lowered:
    """Lowers the functions, and all that they call, for a GPU."""
    output, without_host_code = Output(program, chunk, options), set[Operation]()
    if any(map(output.dispatch, functions)):
        hosts = [each for each in functions if not output.dispatch(each) and drives_dispatches(each)]
        output.notes += (
            Remark(each, "this launches dispatches, so it is host code, and is left out") for each in hosts
        )
        functions = [each for each in functions if each not in hosts]
    wanted = list(dict.fromkeys(op for each in functions for op in _device_code(output, each, without_host_code)))
    definitions, refusals = define_all(output, wanted)
    lowered = [_function(output, op) for op in wanted if output.symbol(op) in definitions]
    return Lowered(output.text(definitions), lowered, refusals, output.notes, output.ops)
