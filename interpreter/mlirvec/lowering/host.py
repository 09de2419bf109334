"""The native engine: compiles a function for this machine, and runs it.

Compiled code checks nothing, so a wrong program can end the process. The caller should run it in one of its own.
"""

import ctypes
import queue
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import llvmlite.binding as llvm

from mlirvec.interpreter import machine
from mlirvec.interpreter.entry import Entry
from mlirvec.interpreter.faults import CannotRun, Fault, Interrupted, LimitReached
from mlirvec.interpreter.registry import BUILDERS
from mlirvec.ir.operations import Operation
from mlirvec.lowering.code import Code, Reg, global_name, struct_of
from mlirvec.lowering.exchange import Exchange
from mlirvec.lowering.module import define_all
from mlirvec.lowering.output import Output
from mlirvec.lowering.requests import CALLBACK, read_buffer, slot_bytes, write_buffer
from mlirvec.lowering.values import Options

_START = "vector_start"
_STACK_BYTES = 1 << 30
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int32, ctypes.c_void_p)


def _starter(output: Output, entry: Entry) -> str:
    """Takes the arguments from a buffer, and leaves the results there."""
    code, buffer, slots = Code(), Reg("ptr", 0, "%buffer"), output.types.slots(entry.signature.results)
    arguments = read_buffer(code, buffer, output.types.slots(entry.signature.inputs))
    returned = code.call(global_name(output.symbol(entry.function)), struct_of(slots), *arguments)
    write_buffer(code, buffer, code.members(returned, slots))
    code.do("ret void")
    return f"define void @{_START}({buffer}) {{\n{code.text()}\n}}"


def _compile(text: str) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    if "i128" in text or "i256" in text:
        # LLVM leaves the division and conversion of wide integers to the C compiler's library.
        with suppress(RuntimeError):
            llvm.load_library_permanently("libgcc_s.so.1")
    target = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), jit=True
    )
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = target.triple, str(target.target_data)
    module.verify()
    passes = llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(module, passes)
    engine = llvm.create_mcjit_compiler(module, target)
    engine.finalize_object()
    return engine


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


def _call_on_large_stack(function: Callable[[], None], outcome: "queue.SimpleQueue[BaseException | None]") -> None:
    """In a thread, which also leaves this one free to notice Ctrl-C."""

    def work() -> None:
        function()
        outcome.put(None)

    before = threading.stack_size(_STACK_BYTES)
    try:
        threading.Thread(target=work, daemon=True).start()
    except RuntimeError:
        threading.stack_size(before)
        threading.Thread(target=work, daemon=True).start()
    threading.stack_size(before)
    try:
        failure = outcome.get()
    except KeyboardInterrupt:
        raise Interrupted("interrupted while this was running") from None
    if failure:
        raise failure


_ENGINES: list[Any] = []
"""Never freed: code that was interrupted runs on, and results may point into its globals."""


def run_native(entry: Entry, site: machine.Site, arguments: Sequence[Any]) -> Sequence[Any]:
    """As `interpreter.entry.run`. The site's machine only prints."""
    settings, signature = site.machine.settings, entry.signature
    output = Output(entry.program, entry.chunk, Options(None, settings.vscale, False, settings.row_major_matrices))
    definitions, refusals = define_all(output, [entry.function])
    if refusals:
        refusal = CannotRun(refusals[0].message)
        refusal.op = refusals[0].op
        raise refusal
    exchange = Exchange(output.types)
    outcome: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def answer(request: int, buffer: int) -> None:
        op: Operation = output.requests[request]
        try:
            _answer(machine.Site(op, site.machine), exchange, buffer)
        except BaseException as error:
            if isinstance(error, Fault):
                error.op = op
            # Compiled code cannot be unwound, so its thread stays here.
            outcome.put(error)
            threading.Event().wait()

    callback = _Callback(answer)
    llvm.add_symbol(CALLBACK, ctypes.cast(callback, ctypes.c_void_p).value)
    engine = _compile(output.text({**definitions, _START: _starter(output, entry)}))
    _ENGINES.append((engine, callback, exchange))
    start = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.get_function_address(_START))
    buffer = exchange.reserve(sum(map(slot_bytes, output.types.slots(signature.inputs + signature.results))))
    exchange.write(buffer, arguments, signature.inputs)
    _call_on_large_stack(lambda: start(buffer), outcome)
    exchange.copy_back()
    return exchange.read(buffer, signature.results)
