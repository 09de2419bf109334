"""The native engine: compiles a function for this machine, and runs it in a worker."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.interpreter import machine
from mlirvec.interpreter.entry import Entry
from mlirvec.interpreter.faults import CannotRun, Fault, Interrupted, LimitReached
from mlirvec.interpreter.registry import BUILDERS
from mlirvec.ir.operations import Operation
from mlirvec.lowering.code import Code, Reg, global_name, struct_of
from mlirvec.lowering.exchange import Exchange
from mlirvec.lowering.host_worker import START, Worker, WorkerEnded
from mlirvec.lowering.module import define_all
from mlirvec.lowering.output import Output
from mlirvec.lowering.requests import read_buffer, slot_bytes, write_buffer
from mlirvec.lowering.values import Options


def _starter(output: Output, entry: Entry) -> str:
    code, buffer, slots = Code(), Reg("ptr", 0, "%buffer"), output.types.slots(entry.signature.results)
    arguments = read_buffer(code, buffer, output.types.slots(entry.signature.inputs))
    returned = code.call(global_name(output.symbol(entry.function)), struct_of(slots), *arguments)
    write_buffer(code, buffer, code.members(returned, slots))
    code.do("ret void")
    return f"define void @{START}({buffer}) {{\n{code.text()}\n}}"


def _answer(site: machine.Site, exchange: Exchange, buffer: int) -> None:
    """The interpreter prints, and words the failures, so that both engines say the same."""
    op = site.op
    if op.kind in ("memref.alloc", "memref.realloc"):
        raise LimitReached("the machine has no room for this memory")
    values = exchange.read(buffer, [use.type for use in op.uses()])
    assert op.row
    arguments = [values] if op.row.operands[0].arity == "*" else values or [None]
    results = BUILDERS[op.kind](site)(*arguments)
    exchange.write(buffer, results or (), [value.type for value in op.results])


def _run_loaded(
    entry: Entry, site: machine.Site, output: Output, worker: Worker, arguments: Sequence[Any]
) -> list[Any]:
    exchange, signature = Exchange(output.types, worker), entry.signature

    def answer(request: int, buffer: int) -> None:
        op: Operation = output.requests[request]
        try:
            _answer(machine.Site(op, site.machine), exchange, buffer)
        except Fault as fault:
            fault.op = op
            raise

    buffer = exchange.reserve(sum(map(slot_bytes, output.types.slots(signature.inputs + signature.results))))
    exchange.write(buffer, arguments, signature.inputs)
    worker.run(buffer, answer)
    exchange.copy_back()
    return exchange.read(buffer, signature.results)


def run_native(worker: Worker, entry: Entry, site: machine.Site, arguments: Sequence[Any]) -> Sequence[Any]:
    """As `interpreter.entry.run`. The site's machine only prints."""
    settings = site.machine.settings
    output = Output(entry.program, entry.chunk, Options(None, settings.vscale, False, settings.row_major_matrices))
    definitions, refusals = define_all(output, [entry.function])
    if refusals:
        refusal = CannotRun(refusals[0].message)
        refusal.op = refusals[0].op
        raise refusal
    failure = "LLVM could not compile this ({})"
    try:
        worker.load(output.text({**definitions, START: _starter(output, entry)}))
        failure = "the compiled code crashed ({}); without --engine native, undefined behaviour is named at its line"
        with np.errstate(all="ignore"):
            return _run_loaded(entry, site, output, worker, arguments)
    except WorkerEnded as cause:
        raise CannotRun(failure.format(cause)) from None
    except KeyboardInterrupt:
        raise Interrupted("interrupted while this was running") from None
