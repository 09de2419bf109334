"""Compiles programs with IREE, and runs its dumps of their dispatches as its own host code would."""

import operator
import os
import re
import subprocess
from dataclasses import dataclass

import numpy as np

from mlirvec.interpreter import loads
from mlirvec.interpreter.dispatch.arguments import parameters_of
from mlirvec.interpreter.entry import find_entries
from mlirvec.ir.types import product
from mlirvec.numerics.formats import dtype_of
from mlirvec.numerics.lanes import Lanes
from tests.support import read

STAGES = {
    "dispatch": "After MaterializeInterfacesPass",
    "vectorized": "After GenericVectorizationPass",
    "bufferized": "After IREEComprehensiveBufferizePass",
    "distributed": "After LLVM[GC]PULowerExecutableTargetPass",
    "final": "Before ConvertTo(?:ROCDL|LLVM)Pass",
}
_PRINTING = [
    "--mlir-print-ir-after=iree-hal-materialize-interfaces,iree-codegen-generic-vectorization,"
    "iree-codegen-iree-comprehensive-bufferize,iree-llvmgpu-lower-executable-target,"
    "iree-llvmcpu-lower-executable-target",
    "--mlir-print-ir-before=iree-convert-to-rocdl,iree-convert-to-llvm",
]
_CPU = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=x86-64-v3",
]
_HOST_OPS = {
    "arith.addi": operator.add, "arith.muli": operator.mul, "arith.shrui": operator.rshift, "arith.maxui": max,
    "arith.index_castui": int, "arith.trunci": lambda number: number % 2**32,
    "util.align": lambda size, unit: -(-size // unit) * unit,
}  # fmt: skip


def compile_to_dumps(source, target):
    """Each dump, with its header. The target is a GPU, or `cpu`."""
    device = _CPU if target == "cpu" else ["--iree-hal-target-device=hip", f"--iree-rocm-target={target}"]
    line = ["iree-compile", "-", *device, "--mlir-disable-threading", *_PRINTING, "--compile-to=executable-targets"]
    done = subprocess.run([*line, "-o", os.devnull], input=source, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-2000:]
    return re.split(r"(?m)^(?=// -----// IR Dump)", done.stderr)[1:]


def dump_of(dumps, stage, name):
    """The last one of that stage with the function. None if the function's pipeline lacks the pass."""
    found = (each for each in reversed(dumps) if re.match(f"// -----// IR Dump {STAGES[stage]}", each))
    return next((each for each in found if f"func.func @{name}(" in each), None)


@dataclass(frozen=True, slots=True)
class Launch:
    name: str
    buffers: list
    """The bytes of each binding."""
    constants: list


def launches(module, arrays):
    """What the module's @main launches for these arguments, and the bytes that it then returns."""
    header, body = re.search(r"(?s)util.func public @main\(([^\n]*)\n(.*?)util.return", module).groups()
    values, found, result = dict(zip(re.findall(r"(%\w+): !hal", header), arrays, strict=True)), [], None
    for line in body.splitlines():
        name, op = re.match(r"\s*(?:(%\w+)[^=]* = )?([\w.]*)", line).groups()
        operands = re.findall(r"%\w+", line.partition(op or "\n")[2])
        if op == "arith.constant":
            values[name] = int(re.search(r"constant (-?\d+)", line)[1])
        elif op in _HOST_OPS:
            values[name] = _HOST_OPS[op](*(values[each] for each in operands))
        elif op == "hal.buffer_view.dim":
            values[name] = values[operands[0]].shape[int(re.search(r"\[(\d+)\]", line)[1])]
        elif op == "stream.tensor.import":
            values[name] = np.frombuffer(bytearray(values[operands[0]].tobytes()), np.uint8)
        elif op == "stream.resource.alloca":
            values[name] = np.full(values[operands[-1]], 0xA5, np.uint8)
        elif op == "stream.cmd.execute":
            values |= {inner: values[outer] for outer, inner in re.findall(r"(%\w+) as (%\w+)", line)}
        elif op == "stream.cmd.dispatch":
            function, constants = re.search(r"::@(\w+)(?:\[[^]]*\])?(\(.*\))? \{", line).groups()
            found.append(Launch(function, [], [values[each] for each in re.findall(r"%\w+", constants or "")]))
        elif op in ("ro", "wo", "rw"):
            whole, first, length = (values[each] for each in operands[:3])
            found[-1].buffers.append(whole[first : first + length])
        elif op == "stream.timepoint.await":
            result = values[operands[1]]
    return found, result


def run_launch(text, launch, target):
    """Each binding gets its bytes as the elements that the dump takes them for."""
    entry, arguments = find_entries(read(text), launch.name)[0], []
    scalars = entry.parameters[len(launch.buffers) :]
    constants = [
        Lanes(np.array(each).astype(dtype_of(p.type))) for each, p in zip(launch.constants, scalars, strict=True)
    ]
    parameters = parameters_of(entry.chunk, entry.function, constants)
    for buffer, parameter in zip(launch.buffers, parameters, strict=False):
        type_ = parameter.type
        array = buffer.view(dtype_of(type_))
        arguments.append(array[: product(type_.shape)] if type_.is_static and not type_.layout else array)
    loads(text).call(launch.name, *arguments, *launch.constants, target=None if target == "cpu" else target)


def result_at(dumps, stage, target, arrays):
    """The bytes that the program returns, if each dispatch runs as it is at that stage, or else at the one before."""
    found, result = launches(dumps[0], arrays)
    stages = list(STAGES)[list(STAGES).index(stage) :: -1]
    for launch in found:
        run_launch(next(filter(None, (dump_of(dumps, each, launch.name) for each in stages))), launch, target)
    return result
