"""Compiles LLVM IR for this machine, runs it, and lends out its memory."""

import ctypes
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import llvmlite.binding as llvm

from mlirvec.base.processes import Parent, give_up

_ALIGNMENT = 64
_STACK_BYTES = 1 << 30


def _call_on_large_stack(function: Callable[[], None]) -> None:
    threading.stack_size(_STACK_BYTES)
    try:
        (thread := threading.Thread(target=function)).start()
    except RuntimeError:
        function()
    else:
        thread.join()


class _Host:
    def __init__(self, parent: Parent) -> None:
        self._parent = parent
        self._libc = ctypes.CDLL(None)
        self._libc.aligned_alloc.restype, self._libc.aligned_alloc.argtypes = ctypes.c_void_p, [ctypes.c_size_t] * 2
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
        try:
            self._parent.send((number, buffer, ctypes.string_at(buffer, size)))
            if waits:
                self.obey()
        except Exception as error:
            # ctypes would drop the exception, and let the compiled code run on.
            give_up(error)

    def _load(self, text: str, callback_name: str) -> str | None:
        """Gives LLVM's reason if it rejects the text."""
        llvm.add_symbol(callback_name, ctypes.cast(self._callback, ctypes.c_void_p).value)
        try:
            self._compile(text)
        except RuntimeError as error:
            return str(error)
        return None

    def obey(self) -> None:
        """Carries out commands, until one says that the compiled code is to go on."""
        while True:
            match self._parent.receive():
                case "compile", text, callback_name:
                    self._parent.send(self._load(text, callback_name))
                case "reserve", size:
                    self._parent.send(self._libc.aligned_alloc(_ALIGNMENT, size + _ALIGNMENT & -_ALIGNMENT))
                case "read", address, size:
                    self._parent.send(ctypes.string_at(address, size))
                case "write", address, raw:
                    ctypes.memmove(address, raw, len(raw))
                case "start", name, buffer, requests:
                    self._requests = requests
                    self._start(name, buffer)
                    self._parent.send(None)
                case _:
                    return


def serve(parent: Parent) -> None:
    _Host(parent).obey()
