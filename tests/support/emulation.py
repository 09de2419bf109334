"""Runs the LLVM IR that was made for a GPU on this processor, with a thread for each lane of one wave.

Only the intrinsics that involve other lanes are replaced. The matrix instruction goes by the layouts in the table, so
what is put to the test is everything around it: which lane loads and stores what, and in which order.
"""

import ctypes
import re
import threading

import llvmlite.binding as llvm
import ml_dtypes
import numpy as np

from mlirvec.amdgpu.matrix.instructions import SMALL_FLOATS, instructions

DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "i8": np.int8,
    "i32": np.int32,
    "f6E2M3FN": ml_dtypes.float6_e2m3fn,
    "f4E2M1FN": ml_dtypes.float4_e2m1fn,
}
TYPE = r"<\d+ x \w+>|\w+"
CALL = re.compile(rf"call (?:range\([^)]*\) )?({TYPE}) @llvm\.amdgcn\.([\w.]+)\((.*)\)")
ARGUMENT = re.compile(rf"({TYPE}) (?:splat \([^)]*\)|<[^>]*>|[^,]+)")
SLOT = 256
CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p)


def with_callbacks(text):
    """Each intrinsic becomes a function that hands its arguments to Python, in slots of a buffer."""
    names, shims = [], []

    def replace(call):
        result, types = call[1], ARGUMENT.findall(call[3])
        names.append(call[2])
        stores = "".join(
            f"%p{n} = getelementptr i8, ptr %slots, i64 {SLOT * n}\nstore {type_} %a{n}, ptr %p{n}, align 1\n"
            for n, type_ in enumerate(types)
        )
        end = "ret void" if result == "void" else f"%r = load {result}, ptr %slots, align 1\nret {result} %r"
        parameters = ", ".join(f"{type_} %a{n}" for n, type_ in enumerate(types))
        shims.append(
            f"define {result} @shim{len(names)}({parameters}) {{\n%slots = alloca [{10 * SLOT} x i8]\n{stores}call void @emulate(i32 {len(names) - 1}, ptr %slots)\n{end}\n}}"
        )
        return f"call {result} @shim{len(names)}({call[3]})"

    text = re.sub(
        r'(?m)^target .*|amdgpu_kernel |,? addrspace\(\d\)|"target-cpu"="\w+"|^ *fence .*', "", CALL.sub(replace, text)
    )
    return "\n".join([text, "declare void @emulate(i32, ptr)", *shims]), names


def unpacked(raw, layout):
    """Each lane's elements, with whole bytes for each."""
    bits = np.unpackbits(raw, axis=1, count=layout.length * layout.bits, bitorder="little")
    return np.packbits(bits.reshape(layout.lanes, layout.length, -1), axis=2, bitorder="little").reshape(
        layout.lanes, -1
    )


class Wave:
    def __init__(self, target):
        self.target, self.own = target, threading.local()
        self.barrier = threading.Barrier(target.wave_size, timeout=60)
        self.offers = [None] * target.wave_size

    def exchange(self, slots):
        """What all lanes pass, as bytes by lane and argument."""
        self.offers[self.own.lane] = slots.copy()
        self.barrier.wait()
        offers = np.array(self.offers)
        self.barrier.wait()
        return offers

    def multiply(self, name, offers):
        each = next(each for each in instructions(self.target) if each.intrinsic == f"llvm.amdgcn.{name}")
        if each.has_scales:
            formats = [SMALL_FLOATS[number] for number in offers[0, 3:5, 0]]
            each = next(
                other
                for other in instructions(self.target)
                if [other.name, other.lhs, other.rhs] == [each.name, *formats]
            )
        has_signs = each.is_wmma and each.acc == "i32"
        matrices = []
        for position, element, layout in zip(
            (1, 3, 4) if has_signs else (0, 1, 2), (each.lhs, each.rhs, each.acc), each.layouts.values(), strict=True
        ):
            dtype = (
                np.uint8 if has_signs and element == "i8" and not offers[0, position - 1, 0] & 1 else DTYPES[element]
            )
            matrices.append(np.zeros(layout.shape))
            places = layout.element(np.arange(layout.lanes)[:, None], np.arange(layout.slots))
            matrices[-1][places] = unpacked(offers[:, position], layout).view(dtype)[:, :: layout.spacing]
        a, b, c = matrices
        return (a @ b + c)[places][self.own.lane].astype(DTYPES[each.acc]).repeat(each.d.spacing)

    def emulate(self, name, slots):
        if name.startswith(("mbcnt", "workitem.id.x")):
            return np.int32([self.own.lane])
        if name.startswith(("workgroup.id", "workitem.id")):
            return np.int32([0])
        offers = self.exchange(slots)
        if name == "readlane":
            return offers[slots[1, 0], 0]
        return slots[0] if name.endswith("barrier") else self.multiply(name, offers)

    def run(self, text, symbol, arrays):
        """The function takes memrefs of static shape."""
        text, names = with_callbacks(text)

        def callback(number, address):
            slots = np.ctypeslib.as_array(ctypes.cast(address, ctypes.POINTER(ctypes.c_uint8)), (10, SLOT))
            answer = self.emulate(names[number], slots).view(np.uint8)
            slots[0, : len(answer)] = answer

        def lane(number):
            self.own.lane = number
            function(*(array.ctypes.data for array in arrays))

        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        kept = CALLBACK(callback)
        llvm.add_symbol("emulate", ctypes.cast(kept, ctypes.c_void_p).value)
        machine = llvm.Target.from_default_triple().create_target_machine(
            features=llvm.get_host_cpu_features().flatten(), opt=0
        )
        module = llvm.parse_assembly(text)
        module.verify()
        with llvm.create_mcjit_compiler(module, machine) as engine:
            engine.finalize_object()
            function = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(arrays))(engine.get_function_address(symbol))
            threads = [threading.Thread(target=lane, args=[number]) for number in range(self.target.wave_size)]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
