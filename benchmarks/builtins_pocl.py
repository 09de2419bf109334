"""Compares the OpenCL C built-ins with pocl: integers and conversions bit for bit, floats within OpenCL's bounds.

Needs `pip install pyopencl` and Debian's `pocl-opencl-icd`. OCL_ICD_VENDORS chooses another build of pocl.
"""

import re
import sys
import warnings
from itertools import groupby

import numpy as np
import pyopencl as cl

from mlirvec.base.wording import joined
from mlirvec.dialects.device_functions.mangling import mangle
from mlirvec.dialects.device_functions.matching import mlir_type
from mlirvec.dialects.device_functions.overloads import CType, Overload
from mlirvec.dialects.device_functions.rows import Call
from mlirvec.interpreter import loads
from tests.support.builtin_samples import Tally, chosen_rows, disagreement, dtype, evaluate, operands, sampled

_PER_KERNEL, _FIRST_LINE = 120, 3
_CONSTANTS = {"memory_order": "memory_order_relaxed", "memory_scope": "memory_scope_work_group"}
_BLOCK, _BLOCKS = (64, 2, 1), (2, 1, 2)
_ITEMS = 512
_COPIED = (("local", "tile"), ("global", "a0"), ("global", "a1"))
# Their bounds are absolute, or hold only where nothing overflows on the way.
_TAME = re.compile("native_|fast_|mad$|mix|smoothstep|dot|cross|_group_(reduce|scan).*add")
_EITHER_ZERO = re.compile("f?m(ax|in)|clamp|dot|cross|mix|smoothstep|mad|.*_group_")


def tolerance(call, inputs):
    """In ulp, and absolute. Where OpenCL gives no bound, that of half_ functions or of the plain formula."""
    name, first = call.builtin.name, call.overload.parameters[0] if inputs else CType("int")
    if not first.is_float or call.builtin.ulps is not None:
        return call.builtin.ulps or 0, 0
    epsilon, lanes = np.finfo(dtype(first)).eps, first.lanes
    largest = np.max([np.abs(each.astype(float)).max(axis=1, keepdims=True) for each in inputs], axis=0)
    if name.startswith(("native_", "fast_")):
        return 8192 + lanes, 0
    if "_group_" in name:
        return 0, 10 * _ITEMS * epsilon * name.endswith("add")
    return {
        "cross": (0, 3 * largest**2 * epsilon),
        "dot": (0, (2 * lanes - 1) * largest**2 * epsilon),
        "distance": (2.5 + 2 * lanes, 0),
        "length": (2.75 + lanes / 2, 0),
        "normalize": (2 + lanes, 0),
        "mix": (1, max(1e-3, largest.max() * epsilon) if name == "mix" else 0),
        "smoothstep": (1, max(1e-5, 4 * epsilon)),
        "mad": (1, largest**2 * epsilon),
        "lgamma": (16, 16 * epsilon),
        "lgamma_r": (16, 16 * epsilon),
    }.get(name, (0, 0))


# Lanes in which pocl contradicts the specification: the functions, a test on the operands and both results, and how.
FAULTS = [
    (
        "atanpi|cospi|sinpi|tanpi|fract|tgamma",
        lambda ours, theirs, *operands: (ours == 0) & (theirs == 0),
        "a zero has the wrong sign",
    ),
    (
        "(half_)?(sin|cos|tan)|sincos",
        lambda ours, theirs, x, *_: (np.abs(x) < 2**23) & ~(np.abs(x) < 2**23).all(axis=1, keepdims=True),
        "a lane from 2^23 on spoils the small lanes of its vector",
    ),
    ("lgamma_r", lambda ours, theirs, x, _: (x <= 0) & (x % 1 == 0) & (ours == 0), "the sign at a pole is not 0"),
    ("normalize", lambda ours, theirs, x: np.isnan(x) & (x.shape[1] == 1), "a scalar NaN gives 0"),
    (
        "vstorea_half3.*",
        lambda ours, theirs, data, offset, _: np.arange(ours.shape[1]) == 4 * offset + 3,
        "it writes a fourth element",
    ),
    ("get_enqueued_num_sub_groups", lambda ours, theirs: theirs == 1, "it gives 1 for a work-group of two"),
    (
        "sub_group_scan_exclusive_m(in|ax)",
        lambda ours, theirs, x: (x.itemsize < 4) & (np.arange(len(x))[:, None] % _BLOCK[0] == 0),
        "the first char or short does not get the neutral value",
    ),
]


class Device:
    def __init__(self):
        platform = next(each for each in cl.get_platforms() if "Portable" in each.name)
        self.device = platform.get_devices()[0]
        self.queue = cl.CommandQueue(cl.Context([self.device]))
        self.has_half = "cl_khr_fp16" in self.device.extensions
        print(platform.version)

    def run(self, statements, arrays, sizes):
        """The arrays are `a0`, `a1` and so on, and come back changed. Raises cl.Error if it does not compile."""
        starts = np.cumsum([0, *(-(-each.nbytes // 128) * 128 for each in arrays)])
        memory = np.zeros(starts[-1] + 128, np.uint8)
        for start, array in zip(starts, arrays, strict=False):
            memory[start : start + array.nbytes] = array.ravel().view(np.uint8)
        body = re.sub(r"\ba(\d+)\b", lambda match: f"(memory + {starts[int(match[1])]})", "\n".join(statements))
        source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable" * self.has_half + (
            "\nkernel void compare(global uchar *memory) { local long16 tile[32]; event_t event; size_t i ="
            " get_global_id(0) + get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2));\n"
            f"{body}\n}}"
        )
        program = cl.Program(self.queue.context, source).build(["-cl-std=CL3.0", "-w"], cache_dir=False)
        buffer = cl.Buffer(self.queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=memory)
        cl.Kernel(program, "compare")(self.queue, *sizes, buffer)
        cl.enqueue_copy(self.queue, memory, buffer)
        pairs = zip(starts, arrays, strict=False)
        return [memory[start : start + each.nbytes].view(each.dtype).reshape(each.shape) for start, each in pairs]


def spelled(type_):
    return CType({"size_t": "ulong", "bool": "char"}.get(type_.scalar, type_.scalar), type_.lanes).show("OpenCL C")


def padded(array, type_):
    """A vector of three takes the room of four."""
    return np.pad(array, ((0, 0), (0, 1))) if type_.lanes == 3 else array


def statement(call, inputs, arrays):
    """Appends the call's arrays. Gives its text, and the place and lanes of each output."""
    arguments, outputs, around, count = [], [], "{}", len(inputs[0]) if inputs else _ITEMS
    for type_, data in zip(call.overload.parameters, inputs, strict=True):
        cast = f"((global {spelled(type_)} *)a{len(arrays)})"
        if type_.space:
            outputs.append((len(arrays), data.shape[1]))
        pointer = f"{cast} + i * {data.shape[1] // type_.lanes}"
        if type_.space == "private":
            pointer, around = "&own", f"{{{{ {spelled(type_)} own = {cast}[i]; {{}} {cast}[i] = own; }}}}"
        arguments.append(_CONSTANTS.get(type_.scalar) or (pointer if type_.space else f"{cast}[i]"))
        arrays.append(padded(data, type_))
    text = f"{call.builtin.name}({joined(arguments)});"
    for type_ in call.overload.results:
        text = f"((global {spelled(type_)} *)a{len(arrays)})[i] = {'-' * (type_.scalar == 'bool')}{text}"
        outputs.insert(0, (len(arrays), type_.lanes))
        arrays.append(padded(np.zeros((count, type_.lanes), dtype(type_)), type_))
    return text if call.builtin.reach == "launch" else f"if (i < {count}) {around.format(text)}", outputs


def launched(call, inputs):
    """Our results, from a gpu.launch of the same sizes."""
    signature, symbol = mlir_type(call.overload), mangle(call.builtin.name, call.overload.parameters)
    buffers = [f"memref<{_ITEMS}x{type_}>" for type_ in signature.inputs + signature.results]
    sizes = "({} = %c{}, {} = %c{}, {} = %c{})"
    numbers = range(len(inputs))
    text = f"""func.func private @{symbol}{signature}
    func.func @main({joined(f"%m{n}: {type_}" for n, type_ in enumerate(buffers))}) {{
      {" ".join(f"%c{n} = arith.constant {n} : index" for n in {*_BLOCK, *_BLOCKS})}
      gpu.launch blocks(%bx, %by, %bz) in {sizes.format("%gx", _BLOCKS[0], "%gy", _BLOCKS[1], "%gz", _BLOCKS[2])}
          threads(%tx, %ty, %tz) in {sizes.format("%sx", _BLOCK[0], "%sy", _BLOCK[1], "%sz", _BLOCK[2])} {{
        %i = affine.linearize_index [%bz, %tz, %by, %ty, %bx, %tx]
          by ({joined(size for pair in zip(_BLOCKS[::-1], _BLOCK[::-1], strict=True) for size in pair)}) : index
        {" ".join(f"%v{n} = memref.load %m{n}[%i] : {buffers[n]}" for n in numbers)}
        %r = func.call @{symbol}({joined(f"%v{n}" for n in numbers)}) : {signature}
        memref.store %r, %m{len(inputs)}[%i] : {buffers[-1]}
        gpu.terminator
      }}
      return
    }}"""
    (result,) = call.overload.results
    signed = [
        each.view(each.dtype.str.replace("u", "i"))
        for each in (*inputs, np.zeros((_ITEMS, result.lanes), dtype(result)))
    ]
    loads(text).call("main", *(each[:, 0] if each.shape[1] == 1 else each for each in signed))
    return [np.ma.array(signed[-1].view(dtype(result)))]


def inputs_of(call, lanes):
    name, parameters = call.builtin.name, call.overload.parameters
    is_tame = bool(_TAME.search(name))
    if call.builtin.reach != "launch":
        widest = max(each.lanes for each in parameters + call.overload.results)
        return operands(call, max(lanes // widest, 32), is_tame, 48 if name.startswith(("vload", "vstore")) else 1)
    inputs = operands(call, _ITEMS, is_tame=True)
    if name.startswith("get_"):
        return [each % 3 for each in inputs]
    if name.endswith(("all", "any")):
        inputs[0][: _ITEMS // 2] = name.endswith("all")
    return inputs[:1] + [np.full_like(each, size - 1) for each, size in zip(inputs[1:], _BLOCK, strict=False)]


def compare(device, calls, lanes, tally):
    inputs, arrays = [inputs_of(call, lanes) for call in calls], []
    texts, places = zip(*(statement(*pair, arrays) for pair in zip(calls, inputs, strict=True)), strict=True)
    is_launch = calls[0].builtin.reach == "launch"
    sizes = (tuple(np.multiply(_BLOCK, _BLOCKS).tolist()), _BLOCK) if is_launch else ((max(lanes, 32),), (1,))
    try:
        results = device.run(texts, arrays, sizes)
    except cl.Error as error:
        # The log names the lines that do not compile, or else the functions that do not link.
        lines = {int(number) - _FIRST_LINE for number in re.findall(r"error: \S+:(\d+):\d+", str(error))}
        absent = {
            name.removeprefix("_cl_")
            for n, rest in re.findall(r"_Z(\d+)(\w+)", str(error))
            for name in [rest[: int(n)]]
        }
        rest = [call for line, call in enumerate(calls) if line not in lines and call.builtin.name not in absent]
        if len(rest) == len(calls):
            raise
        if rest:
            compare(device, rest, lanes, tally)
        return
    for call, given, outputs in zip(calls, inputs, places, strict=True):
        ours = launched(call, given) if is_launch else evaluate(call, given)
        theirs = [results[place][:, :width] for place, width in outputs]
        differing = []
        for output, (mine, other) in enumerate(zip(ours, theirs, strict=True)):
            with np.errstate(all="ignore"):
                where = disagreement(mine, other, *tolerance(call, given), not _EITHER_ZERO.match(call.builtin.name))
            where &= ~unspecified(call, given, output, mine.data, other)
            differing.append(tally.without_faults(FAULTS, call, given, mine, other, where))
        tally.add(call, given, ours, theirs, differing)


def unspecified(call, inputs, output, ours, theirs):
    """Lanes in which OpenCL allows several results."""
    name = call.builtin.name
    if name.endswith(("_group_all", "_group_any")):
        return (ours != 0) & (theirs != 0)
    if name == "ilogb":
        return (inputs[0] == 0) | np.isnan(inputs[0])
    if name == "lgamma_r" and output == 1:
        return ~np.isfinite(inputs[0])
    return np.False_


def copied(call, target, source, stride):
    """What the target holds once we have copied ten elements."""
    sizes = [np.array([[number]], np.uint64) for number in (10, *stride, 0)]
    parameters = (*call.overload.parameters[:-1], CType("ulong"))
    inputs = [target.reshape(1, -1), source.reshape(1, -1), *sizes]
    return evaluate(Call(call.builtin, Overload(parameters, ())), inputs)[0].reshape(target.shape)


def compare_copies(device, row, tally):
    """Into local memory and back, with a stride of 2 and then 3 where the function takes one."""
    strides = ([2], [3]) if "strided" in row.name else ([], [])
    inwards, outwards = (
        [Call(row, each) for each in row.overloads if each[0][0].space == to] for to in ("local", "global")
    )
    # Each takes a kernel of its own, so only some are compared.
    for inward, outward in list(zip(inwards, outwards, strict=True))[::13]:
        type_ = inward.overload.parameters[0]
        if type_.scalar == "half" and not device.has_half:
            continue
        source, target = (padded(each, type_) for each in operands(Call(row, Overload((type_, type_), ())), 32))
        tile, a0, a1 = (f"({space} {spelled(type_)} *){name}" for space, name in _COPIED)
        texts = [
            f"event = {row.name}({joined([*pointers, 10, *stride, 0])}); wait_group_events(1, &event);"
            for pointers, stride in zip([(tile, a0), (a1, tile)], strides, strict=True)
        ]
        theirs = device.run(texts, [source, target], ((4,), (4,)))[1][:, : type_.lanes]
        middle = copied(inward, np.zeros_like(source), source, strides[0]).data
        ours = copied(outward, target, middle, strides[1])[:, : type_.lanes]
        tally.add(inward, [source], [ours], [theirs], [disagreement(ours, theirs)])


def is_comparable(device, call):
    """Pointers to global memory stand for all others. A function with no output has nothing to compare."""
    parameters, results = call.overload
    has_half = any(
        each.scalar.endswith("half") and not (each.space and "_half" in call.builtin.name)
        for each in parameters + results
    )
    spaces = {each.space for each in parameters} - {""}
    # pocl takes the expected value of a compare-exchange only from private memory.
    if call.builtin.name.startswith("atomic_compare"):
        return [each.space for each in parameters[:2]] == ["global", "private"]
    has_output = results or (spaces and call.builtin.section != "Copies")
    return bool(has_output) and spaces <= {"global"} and (device.has_half or not has_half)


def main():
    warnings.simplefilter("ignore", cl.CompilerWarning)
    rows, lanes = chosen_rows("OpenCL C", __doc__)
    device, tally = Device(), Tally(rows)
    calls = [Call(row, each) for row in rows for each in row.overloads if is_comparable(device, Call(row, each))]
    for is_launch, group in groupby(sampled(calls), lambda call: call.builtin.reach == "launch"):
        # Each meeting of a group makes the kernel much harder to compile.
        batch, size = list(group), 8 if is_launch else _PER_KERNEL
        for first in range(0, len(batch), size):
            compare(device, batch[first : first + size], lanes, tally)
    for row in rows:
        if row.name.startswith("async"):
            compare_copies(device, row, tally)
    return tally.report()


if __name__ == "__main__":
    sys.exit(main())
