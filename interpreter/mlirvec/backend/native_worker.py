"""The native engine's worker: compiles LLVM IR, runs it, and lends out its memory. It is run as a script.

Commands come on standard input and answers go to standard output, through `marshal`. A string says why it gives up.
Descriptor 3 closes when the parent ends. The arguments are folders to import from.
"""

import ctypes
import gc
import marshal
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

_LIFELINE = 3
_ALIGNMENT = 64
_STACK_BYTES = 1 << 30
_libc = ctypes.CDLL(None)
_libc.aligned_alloc.restype, _libc.aligned_alloc.argtypes = ctypes.c_void_p, [ctypes.c_size_t] * 2


def _send(answer: bytes | int | str | tuple[int, int, bytes] | None) -> None:
    marshal.dump(answer, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _or_give_up(work: Callable[[], None]) -> None:
    """No exception may reach compiled code either, since ctypes would let that run on."""
    try:
        work()
    except Exception as error:
        with suppress(OSError):
            _send(str(error) or type(error).__name__)
        os._exit(1)


def _call_on_large_stack(function: Callable[[], None]) -> None:
    threading.stack_size(_STACK_BYTES)
    try:
        (thread := threading.Thread(target=function)).start()
    except RuntimeError:
        function()
    else:
        thread.join()


class _Runner:
    def __init__(self) -> None:
        self._llvm = llvm = import_module("llvmlite.binding")
        # Unrolling a loop in part lengthens the compilation, and gains little on today's processors.
        for option in ("-unroll-allow-partial=false", "-unroll-runtime=false"):
            llvm.set_option("", option)
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        self._engines: list[Any] = []
        self._requests: list[tuple[int, bool]] = []
        self._callback = ctypes.CFUNCTYPE(None, ctypes.c_int32, ctypes.c_void_p)(self._call_back)
        # The parent is still reading, and LLVM's first compilation is its slowest.
        self._compile("define void @nothing() { ret void }")

    def _compile(self, text: str) -> None:
        llvm = self._llvm
        target = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), jit=True
        )
        if "i128" in text or "i256" in text:
            # LLVM leaves the division and conversion of wide integers to the C compiler's library.
            with suppress(RuntimeError):
                llvm.load_library_permanently("libgcc_s.so.1")
        module = llvm.parse_assembly(text)
        module.triple, module.data_layout = target.triple, str(target.target_data)
        module.verify()
        passes = llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options(speed_level=2))
        passes.getModulePassManager().run(module, passes)
        self._engines.append(llvm.create_mcjit_compiler(module, target))
        self._engines[-1].finalize_object()

    def _start(self, name: str, buffer: int) -> None:
        start = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self._engines[-1].get_function_address(name))
        _call_on_large_stack(lambda: start(buffer))

    def _call_back(self, number: int, buffer: int) -> None:
        size, waits = self._requests[number]
        _or_give_up(lambda: _send((number, buffer, ctypes.string_at(buffer, size))))
        if waits:
            _or_give_up(self.obey)

    def obey(self) -> None:
        """Until compiled code is to go on."""
        while True:
            match marshal.load(sys.stdin.buffer):
                case "compile", text, callback_name:
                    self._llvm.add_symbol(callback_name, ctypes.cast(self._callback, ctypes.c_void_p).value)
                    self._compile(text)
                    _send(None)
                case "reserve", size:
                    _send(_libc.aligned_alloc(_ALIGNMENT, size + _ALIGNMENT & -_ALIGNMENT))
                case "read", address, size:
                    _send(ctypes.string_at(address, size))
                case "write", address, raw:
                    ctypes.memmove(address, raw, len(raw))
                case "start", name, buffer, requests:
                    self._requests = requests
                    self._start(name, buffer)
                    _send(None)
                case _:
                    return


def _end_with_parent() -> None:
    os.read(_LIFELINE, 1)
    os._exit(1)


if __name__ == "__main__":
    gc.disable()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    sys.path += sys.argv[1:]
    _or_give_up(lambda: _Runner().obey())
