"""The native engine: compiles a function for this machine, and runs it in a worker."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from mlirvec.backend.client import Rejected, WorkerEnded
from mlirvec.backend.runner import START, Runner
from mlirvec.interpreter.core import site as interpreter
from mlirvec.interpreter.core.registry import BUILDERS
from mlirvec.interpreter.entry import Entry
from mlirvec.ir.types import Type
from mlirvec.lowering.core.output import Output
from mlirvec.lowering.core.representation import Options
from mlirvec.lowering.core.requests import read_buffer, write_buffer
from mlirvec.lowering.llvm.code import Code, Reg, global_name, struct_of
from mlirvec.lowering.module import define_all
from mlirvec.native.exchange import Exchange
from mlirvec.numerics.faults import CannotRun, Fault, Interrupted, LimitReached


def _starter(output: Output, entry: Entry) -> str:
    code, buffer, slots = Code(), Reg("ptr", 0, "%buffer"), output.types.slots(entry.signature.results)
    arguments = read_buffer(code, buffer, output.types.slots(entry.signature.inputs))
    returned = code.call(global_name(output.symbol(entry.function)), struct_of(slots), *arguments)
    write_buffer(code, buffer, code.members(returned, slots))
    code.do("ret void")
    return f"define void @{START}({buffer}) {{\n{code.text()}\n}}"


def _answerer(site: interpreter.Site, passed: Sequence[Type], exchange: Exchange) -> Callable[[int, bytes], None]:
    """The interpreter prints, and words the failures, so that both engines say the same."""
    op = site.op
    if op.kind in ("memref.alloc", "memref.realloc"):
        raise LimitReached("the machine has no room for this memory")
    assert op.row
    read, evaluate, arities = (
        exchange.reader(passed),
        BUILDERS[op.kind](site),
        [group.arity for group in op.row.operands[:1]],
    )

    def answer(buffer: int, raw: bytes) -> None:
        values = read(raw)
        if results := evaluate(*([values] if arities == ["*"] else values or [None] * len(arities))):
            exchange.write(buffer, results, [value.type for value in op.results])

    return answer


def _run_loaded(
    entry: Entry, site: interpreter.Site, output: Output, runner: Runner, arguments: Sequence[Any]
) -> list[Any]:
    exchange, signature, requests = Exchange(output.types, runner), entry.signature, output.requests

    @cache
    def answerer(number: int) -> Callable[[int, bytes], None]:
        op, passed = requests[number]
        return _answerer(interpreter.Site(op, site.machine), passed, exchange)

    def answer(number: int, buffer: int, raw: bytes) -> None:
        try:
            answerer(number)(buffer, raw)
        except Fault as fault:
            fault.op = requests[number][0]
            raise

    buffer = exchange.reserve(exchange.size(signature.inputs + signature.results))
    exchange.write(buffer, arguments, signature.inputs)
    # A print needs only a copy of its value, so the code runs on while that is formatted.
    runner.run(buffer, [(exchange.size(passed), op.kind != "vector.print") for op, passed in requests], answer)
    exchange.copy_back()
    return exchange.reader(signature.results)(runner.read(buffer, exchange.size(signature.results)))


def run_native(runner: Runner, entry: Entry, site: interpreter.Site, arguments: Sequence[Any]) -> Sequence[Any]:
    """Runs the function as `interpreter.entry.run` does, but compiled. The site's machine only prints."""
    settings = site.machine.settings
    output = Output(entry.program, entry.chunk, Options(None, settings.vscale, False, settings.row_major_matrices))
    definitions, refusals = define_all(output, [entry.function])
    if refusals:
        refusal = CannotRun(refusals[0].message)
        refusal.op = refusals[0].op
        raise refusal
    failure = "this could not be compiled ({})"
    try:
        runner.load(output.text({**definitions, START: _starter(output, entry)}))
        failure = "the compiled code crashed ({}); without --engine native, undefined behaviour is named at its line"
        with np.errstate(all="ignore"):
            return _run_loaded(entry, site, output, runner, arguments)
    except (Rejected, WorkerEnded) as cause:
        raise CannotRun(failure.format(str(cause).partition("\n")[0])) from None
    except KeyboardInterrupt:
        raise Interrupted("interrupted while this was running") from None
