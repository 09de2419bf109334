"""The functions that a program only declares: those of `mlir-runner`'s support libraries, and built-ins."""

import re
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from mlirvec.dialects.device_functions import declared_call
from mlirvec.interpreter.core.memory import MemRef, readable
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.vector_length import SETTERS, set_vector_length
from mlirvec.interpreter.io.printing import BYTES_PER_PRINTED_LANE, lane_texts
from mlirvec.interpreter.launch.forms import (
    each_alone,
)
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import (
    F32,
    F64,
    I8,
    I32,
    I64,
    INDEX,
    FunctionType,
    IntegerType,
    MemRefType,
    ShapedType,
    Type,
    is_scalar,
)
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.formats import scalar_of
from mlirvec.numerics.lanes import (
    Lanes,
    Shape,
    as_int,
)

_TEXTS = {"printNewline": "\n", "printComma": ", ", "printOpen": "( ", "printClose": " )"}
_SCALAR = re.compile(r"print(F16|BF16|F32|F64|I64|U64)")
_MEMREF = re.compile(r"printMemref(Shape)?(?:[0-4]d)?(F16|BF16|F32|F64|I8|I16|I32|I64|Ind)")
_DEVICE_VIEWS = {"mgpuMemGetDeviceMemRef1dFloat": F32, "mgpuMemGetDeviceMemRef1dInt32": I32}
_CLOCKS: dict[str, tuple[Type, Callable[[], Any]]] = {
    "rtclock": (F64, lambda: np.float64(time.time())),
    "nanoTime": (I64, lambda: np.int64(time.time_ns())),
}


def _rows(texts: list[str], shape: Shape, depth: int = 1) -> str:
    """The runner's layout: a line for each row, and gaps that grow with the depth."""
    if not shape:
        return texts[0]
    each = len(texts) // max(shape[0], 1)
    rows = (_rows(texts[row * each : (row + 1) * each], shape[1:], depth + 1) for row in range(shape[0]))
    return "[" + (", " + "\n" * (len(shape) > 1) + " " * depth).join(rows) + "]"


def _as_character(text: str) -> str:
    """C++ streams show a byte that way."""
    return bytes([int(text) & 0xFF]).decode(errors="surrogateescape") if text.lstrip("-").isdigit() else text


def print_memref(site: Site, value: Any, type_: ShapedType, shape_only: bool) -> None:
    memory: MemRef = readable(value, len(value.shape))
    text = (
        f"{'' if type_.ranked else 'Unranked '}Memref base@ = {memory.buffer.data.ctypes.data:#x} rank ="
        f" {len(memory.shape)}"
        f" offset = {memory.offset} sizes = {list(memory.shape)} strides = {list(memory.strides)}"
    )
    if not shape_only:
        site.machine.heap.check_size(memory.shape, BYTES_PER_PRINTED_LANE)
        site.machine.note_printed(site.op, elements := memory.read_all())
        texts = lane_texts(elements, type_, site.machine.settings.as_hex)
        texts = list(map(_as_character, texts)) if type_.element == I8 else texts
        text += " data = \n" + _rows(texts, memory.shape or (1,))
    site.machine.write(text + "\n")


def _is_named(suffix: str, type_: Type) -> bool:
    if type_ == INDEX and suffix in ("I64", "U64"):
        return True
    return str(scalar_of(type_)) == {"Ind": "index", "U64": "i64"}.get(suffix, suffix.lower())


def _is_device_view(signature: FunctionType, element: Type) -> bool:
    """Whether it takes and gives one 1-D memref. The host and the GPU share their memory here."""
    memref = signature.inputs[0] if len(signature.inputs) == 1 and signature.inputs == signature.results else None
    return isinstance(memref, MemRefType) and (memref.rank, memref.element) == (1, element)


def is_builtin(function: Operation) -> bool:
    return declared_call(function) is not None


def _call_builtin(site: Site, function: Operation, arguments: list[Any]) -> Sequence[Any]:
    name, signature = function["sym_name"], function["function_type"]
    if (call := declared_call(function)) is None:
        raise CannotRun(
            f"@{name} has no body here, and with the type {signature} it is no function of the runner, OpenCL C or GLSL"
        )
    from mlirvec.interpreter.device_functions.calls import call_builtin

    return call_builtin(site, call, arguments, signature.results)


def call_runtime(site: Site, function: Operation, arguments: list[Any]) -> Sequence[Any]:
    """In a launch, for all running threads."""
    if not site.machine.threads:
        return _call(site, function, arguments)
    if is_builtin(function):
        return _call_builtin(site, function, arguments)
    results: Sequence[Any] = each_alone(site, partial(_call, site, function))(arguments)
    return results


def _call(site: Site, function: Operation, arguments: list[Any]) -> Sequence[Any]:
    name: str = function["sym_name"]
    signature: FunctionType = function["function_type"]
    only = signature.inputs[0] if len(signature.inputs) == 1 and not signature.results else None
    if name in _CLOCKS and signature == FunctionType((), (_CLOCKS[name][0],)):
        site.machine.heap.monitor.since_last_change.clear()
        return [Lanes(_CLOCKS[name][1]())]
    if name in _DEVICE_VIEWS and _is_device_view(signature, _DEVICE_VIEWS[name]):
        return arguments
    if name in SETTERS and only == I32:
        set_vector_length(site, as_int(arguments[0], "the vector length"))
    elif name in _TEXTS and signature == FunctionType((), ()):
        site.machine.write(_TEXTS[name])
    elif name == "printFlops" and only == F64:
        print(f"{float(arguments[0].data) / 1e9:f} GFLOPS", file=sys.stderr)
    elif (match := _SCALAR.fullmatch(name)) and only and is_scalar(only) and _is_named(match[1], only):
        shown = {"U64": IntegerType(64, "u"), "I64": I64}.get(match[1], only)
        site.machine.note_printed(site.op, arguments[0])
        site.machine.write(lane_texts(arguments[0], shown, site.machine.settings.as_hex)[0])
    elif (
        (match := _MEMREF.fullmatch(name))
        and isinstance(only, ShapedType)
        and is_scalar(only.element)
        and _is_named(match[2], only)
    ):
        print_memref(site, arguments[0], only, shape_only=bool(match[1]))
    else:
        return _call_builtin(site, function, arguments)
    return []
