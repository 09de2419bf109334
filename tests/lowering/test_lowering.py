"""The lowering for GPUs: that LLVM takes it, and that it asks of the hardware what MLIR's own lowering does."""

import re
import subprocess

import pytest

from mlirvec.amdgpu.targets import TARGETS
from mlirvec.dialects import ROWS
from mlirvec.interpreter.core.registry import BUILDERS
from mlirvec.ir.schema.traits import Trait
from mlirvec.lowering.core.registry import LOWERINGS
from mlirvec.lowering.module import Options, lower, lowerable_functions
from tests.support import DATA, command, in_function, read
from tests.support.cases import OP_FILES
from tests.support.marks import needs_mlir


def lowered(text, target="gfx942", **options):
    program = read(text)
    return lower(
        program, program.chunks[0], lowerable_functions(program.chunks[0]), Options(TARGETS[target], **options)
    )


def tool(*line, stdin):
    done = subprocess.run(line, input=stdin, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr[:2000]
    return done.stdout


def test_every_op_that_runs_on_vectors_scalars_and_memrefs_has_a_lowering():
    on_tensors = {
        name for name in BUILDERS if re.search("tensor|to_buffer|materialize|linalg.(softmax|(un)?pack)", name)
    }
    # IREE itself rewrites these before it comes to LLVM.
    on_tensors |= {
        name for name in BUILDERS if re.match("iree_(gpu|linalg_ext)|iree_codegen.*(buffer|tiled|fusion)", name)
    }
    clusters = {name for name in BUILDERS if name.startswith("gpu.cluster")}
    missing = (
        set(BUILDERS)
        - set(LOWERINGS)
        - on_tensors
        - clusters
        - {name for name in BUILDERS if Trait.HOST in ROWS[name].traits}
    )
    assert {name for name in missing if not re.match(r"spirv|amdgpu.*(mfma|wmma)", name)} == set()


def one_function_for_each_op(path):
    """So that an op that is refused hides no other."""
    text = path.read_text()
    program, functions = read(text), []
    for chunk, placed in program.units():
        for op in placed.unit.root.walk():
            if op.parent and op.parent.kind in ("func.func", "gpu.func") and not op.row.terminator:
                inside = {value for each in op.walk() for value in each.defined_values()}
                uses = [use for each in op.walk() for use in each.uses() if use.value not in inside]
                written = text.encode()[slice(*chunk.locate(op, op.span))].decode()
                if not any(use.number for use in uses) and not re.search("@|affine", written):
                    parameters = ", ".join(dict.fromkeys(f"{use.name}: {use.type}" for use in uses))
                    results = [value for value in op.results if value.name]
                    names, types = ", ".join(v.name for v in results), ", ".join(str(v.type) for v in results)
                    ending = f"return {names} : {types}" if results else "return"
                    functions.append(
                        f"func.func @{op.kind}_{len(functions)}({parameters}) -> ({types}) {{\n{written}\n{ending}\n}}"
                    )
    return "\n".join([*re.findall(r"(?m)^[!#].*", text), *functions])


@needs_mlir
@pytest.mark.parametrize("target", ["gfx90a", "gfx950", "gfx1201"])
def test_each_op_assembles_or_its_refusal_is_listed(target, snapshot):
    refusals = []
    for path in (path for path in OP_FILES if path.stem not in ("spirv", "llvm", "rocdl")):
        text = one_function_for_each_op(path)
        done = command("vector-lower", "-", "--target", target, "--brief", stdin=text)
        assert "s_setpc_b64" in done.stdout
        tool("llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={target}", "-filetype=null", stdin=done.stdout)
        errors = re.findall(r"(?m)^-:(\d+):\d+: error: (.*)", done.stderr)
        assert len(errors) == done.stderr.count("error: ") and done.returncode == bool(errors)
        for line, message in errors:
            before = "\n".join(text.splitlines()[: int(line)])
            op = re.findall(r"func.func @([\w.]+)_\d+\(", before)[-1]
            refusals.append(f"{op}: {message}\n")
    snapshot(DATA / f"refusals/{target}.txt", "".join(sorted(refusals)))


@pytest.mark.parametrize(("lanes", "width"), [(2, 4), (8, 4), (16, 2), (32, 6), (3, 7)])
def test_lanes_below_a_byte_compile(lanes, width):
    wide, narrow, memory = f"vector<{lanes}xi8>", f"vector<{lanes}xi{width}>", f"memref<64xi{width}>"
    body = f"""%t = arith.trunci %a : {wide} to {narrow}
    %l = vector.load %m[%i] : {memory}, {narrow}
    %r = arith.muli %t, %l : {narrow}
    vector.store %r, %m[%i] : {memory}, {narrow}
    return %t : {narrow}"""
    done = command("vector-lower", "-", stdin=in_function(body, f"-> {narrow}"))
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("target", TARGETS)
def test_narrow_reductions_across_a_wave_compile(target):
    cases = [(kind, "i8") for kind in ("minui", "maxsi", "add", "xor")] + [
        ("maxnumf", "f16"),
        ("add", "vector<3xbf16>"),
    ]
    bodies = ((f"%r = gpu.subgroup_reduce {kind} %x : ({t}) -> {t}\nreturn %r : {t}", f"-> {t}") for kind, t in cases)
    text = "".join(in_function(*body).replace("@main", f"@f{number}") for number, body in enumerate(bodies))
    done = command("vector-lower", "-", "--target", target, stdin=text)
    assert (done.returncode, done.stderr) == (0, "")


INTRINSICS = """
* %r = amdgpu.raw_buffer_load {boundsCheck = false} %m[%n, %n] sgprOffset %n : memref<64x8xf32>, i32, i32 -> f32
* amdgpu.raw_buffer_atomic_umin %n -> %m[%n] : i32 -> memref<6xi32>, i32
* %r = amdgpu.fat_raw_buffer_cast %m : memref<64xf16> to memref<64xf16, #amdgpu.address_space<fat_raw_buffer>>
* amdgpu.memory_counter_wait load(17) store(2) ds(1) exp(3)
* amdgpu.memory_counter_wait ds(40)
* amdgpu.sched_barrier allow = <valu|salu|ds_write|transcendental>
* %r = amdgpu.swizzle_bitmode %x 30 1 2 : f32
* %r = amdgpu.dpp %x %y quad_perm([1 : i32, 0 : i32, 3 : i32, 3 : i32]) {row_mask = 10 : i32} : i32
* %r = amdgpu.dpp %x %y row_ror(3 : i32) {bank_mask = 5 : i32, bound_ctrl = true} : i32
gfx942 %r = amdgpu.dpp %x %y row_shl(1 : i32) : i32 ; %s = amdgpu.dpp %x %y row_shr(15 : i32) : i32
gfx942 %r = amdgpu.dpp %x %y row_mirror : i32 ; %s = amdgpu.dpp %x %y row_half_mirror : i32
gfx942 %r = amdgpu.dpp %x %y wave_shl : i32 ; %s = amdgpu.dpp %x %y wave_shr : i32 ; %t = amdgpu.dpp %x %y wave_rol : i32
gfx942 %r = amdgpu.dpp %x %y wave_ror : i32 ; %s = amdgpu.dpp %x %y row_bcast_15 : i32 ; %t = amdgpu.dpp %x %y row_bcast_31 : i32
gfx942 amdgpu.gather_to_lds %g[%i], %l[%i] : vector<2xf16>, memref<64xf16>, memref<64xf16, 3>
gfx942 %r = amdgpu.ext_packed_fp8 %b[3] : vector<4xf8E5M2FNUZ> to f32
gfx942 %r = amdgpu.packed_trunc_2xfp8 %x, %x into %b[word 1] : f32 to vector<4xf8E4M3FNUZ> into vector<4xf8E4M3FNUZ>
gfx950 %r = amdgpu.ext_packed_fp8 %b[1] : vector<4xf8E4M3FN> to vector<2xf32>
gfx950 %r = amdgpu.packed_stoch_round_fp8 %x + %n into %b[2] : f32 to vector<4xf8E5M2> into vector<4xf8E5M2>
gfx950 %r = amdgpu.scaled_ext_packed %b[2], %x : vector<8xf4E2M1FN> to vector<2xbf16>
gfx950 %r = amdgpu.packed_scaled_trunc %p into %b[1], %x : vector<2xf32> to vector<4xf8E4M3FN> into vector<4xf8E4M3FN>
gfx950 %r = amdgpu.permlane_swap %x 32 {fetch_inactive = true} : f32
gfx950 %r = amdgpu.transpose_load %l[%i] : memref<64xi8, 3> -> vector<8xi8>
"""
CASES = [
    (target, statements)
    for targets, statements in (line.split(" ", 1) for line in INTRINSICS.strip().splitlines())
    for target in (["gfx942", "gfx1100", "gfx1201"] if targets == "*" else [targets])
]


def intrinsic_calls(llvm):
    """Each with its constant operands. LLVM adds the type suffixes to both sides."""
    calls = re.findall(r"call .*@(llvm\.amdgcn\.[\w.]+)\((.*)\)", tool("opt-22", "-S", stdin=llvm))
    return [(name, re.findall(r"i\d+ (-?\d+|true|false)", operands)) for name, operands in calls]


@needs_mlir
@pytest.mark.parametrize(("target", "statements"), CASES)
def test_amdgpu_ops_become_the_intrinsics_that_mlir_picks(target, statements):
    text = in_function(statements.replace(" ; ", "\n"))
    passes = [f"--convert-amdgpu-to-rocdl=chipset={target}", "--convert-to-llvm", "--reconcile-unrealized-casts"]
    theirs = intrinsic_calls(
        tool("mlir-translate-22", "--mlir-to-llvmir", stdin=tool("mlir-opt-22", *passes, stdin=text))
    )
    ours = intrinsic_calls(lowered(text, target).llvm)
    # A buffer is read as words here, whatever their type.
    assert theirs and [(name.replace("load.f32", "load.i32"), numbers) for name, numbers in theirs] == ours


@pytest.mark.parametrize(("space", "number"), [("global", 1), ("workgroup", 3), ("private", 5)])
def test_memory_keeps_its_address_space_and_alignment(space, number):
    type_ = f"memref<4x6xf32, #gpu.address_space<{space}>>"
    llvm = lowered(in_function(f"%r = vector.load %m[%i, %i] {{alignment = 32}} : {type_}, vector<2x4xf32>")).llvm
    # The second row starts 24 bytes on.
    assert re.findall(r"load <4 x float>, ptr addrspace\((\d)\) %\w+, align (\d+)", llvm) == [
        (str(number), "32"),
        (str(number), "8"),
    ]


def test_a_launch_becomes_a_kernel_that_takes_what_it_uses():
    text = """func.func @host(%m: memref<?xf32>, %unused: i32) {
      %one = arith.constant 1 : index
      %n = arith.constant 64 : index
      %x = arith.constant 2.0 : f32
      gpu.launch blocks(%a, %b, %c) in (%d = %one, %e = %one, %f = %one) threads(%i, %j, %k) in (%p = %n, %q = %one, %s = %one) {
        memref.store %x, %m[%i] : memref<?xf32>
        gpu.terminator
      }
      return
    }"""
    result = lowered(text)
    assert [(function.symbol, function.is_kernel) for function in result.functions] == [("host_kernel", True)]
    assert re.search(r'amdgpu_kernel void @host_kernel\(ptr %\w+, i64 %\w+\).*"64,64"', result.llvm)


def test_a_refused_callee_stays_a_call():
    text = 'func.func @f() {\n"my.op"() : () -> ()\nreturn\n}\nfunc.func @g() {\ncall @f() : () -> ()\nreturn\n}'
    result = lowered(text)
    assert [function.symbol for function in result.functions] == ["g"]
    assert [refusal.op.name for refusal in result.refusals] == ["my.op"] and "declare void @f()" in result.llvm


def test_a_constant_without_memory_is_refused():
    body = "%m = arith.constant dense<1> : memref<i32>\n%r = memref.load %m[] : memref<i32>"
    assert [refusal.op.name for refusal in lowered(in_function(body)).refusals] == ["arith.constant"]


def test_a_constant_that_overflows_is_infinite_without_a_warning():
    text = in_function("%r = arith.constant 1.0e30 : f16\nreturn %r : f16", "-> f16")
    assert re.search(r"ret half (0x7FF0{13}|0xH7C00)", lowered(text).llvm)


def test_scalable_vectors_take_the_vscale():
    assert "fadd <12 x float>" in lowered(in_function("%r = arith.addf %a, %a : vector<[4]xf32>"), vscale=3).llvm


def test_code_of_no_sensible_size_is_refused_at_its_op():
    maps = ", ".join(f"affine_map<(m, n, k) -> ({each})>" for each in ("m, k", "k, n", "m, n"))
    traits = f'{{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel", "reduction"]}}'
    t = "vector<256x256xf32>"
    (refusal,) = lowered(in_function(f"%r = vector.contract {traits} %a, %a, %a : {t}, {t} into {t}")).refusals
    assert refusal.op.name == "vector.contract" and "200,000" in refusal.message
