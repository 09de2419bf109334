"""Built-ins and `spirv` ops as LLVM IR: on the host against the interpreter, and on a GPU by their instructions."""

import re

import numpy as np
import pytest

from mlirvec.amdgpu.targets import TARGETS
from mlirvec.backend.compiler import Compiler
from mlirvec.base.wording import joined
from mlirvec.dialects.device_functions import declared_call
from mlirvec.dialects.device_functions.mangling import mangle
from mlirvec.dialects.device_functions.matching import mlir_type, resolve
from mlirvec.dialects.device_functions.rows import Call
from mlirvec.dialects.device_functions.table import BUILTINS
from mlirvec.interpreter.core.registry import BUILDERS
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.entry import find_entries
from mlirvec.interpreter.io.arrays import from_array, to_array
from mlirvec.lowering.core.registry import LOWERINGS
from mlirvec.lowering.module import Options
from mlirvec.numerics.faults import CannotRun
from mlirvec.preview.build import preview, select_functions
from tests.support import EXAMPLES, command, read
from tests.support.builtin_cases import OPS, PROGRAMS, Case, call_program, check_results, op_program
from tests.support.builtin_samples import disagreement, dtype, evaluate, operands, sampled

# These functions of OpenCL C are routines of a device's library, so the native engine refuses them.
ROUTINES = {
    "acospi", "asinpi", "async_work_group_copy", "async_work_group_strided_copy", "atan2pi", "atanpi", "cospi",
    "distance", "half_powr", "length", "lgamma", "lgamma_r", "logb", "native_powr", "nextafter", "normalize", "pown",
    "powr", "remainder", "remquo", "rootn", "sinpi", "tanpi", "tgamma", "wait_group_events",
}  # fmt: skip


def routine_for(call):
    """The name that the native engine is expected to refuse, or None."""
    name = call.builtin.name
    if re.fullmatch(r"convert_(half|float|double)\d*_rt[znp]", name):
        return name if call.overload.parameters[0].scalar in ("long", "ulong") else None
    return name if name in ROUTINES and call.builtin.language == "OpenCL C" else None


def natively(engine, text, arguments, routine):
    """The results, or None after the refusal of that routine."""
    (entry,) = find_entries(read(text), "main")
    site = entry.start(RunSettings(), print)
    values = [from_array(site, each, type_) for each, type_ in zip(arguments, entry.signature.inputs, strict=True)]
    if routine is None:
        return tuple(map(to_array, engine.run(entry, site, values), entry.signature.results))
    with pytest.raises(CannotRun) as refusal:
        engine.run(entry, site, values)
    assert refusal.value.message == f"the native engine has no {routine}"
    return None


def test_every_spirv_op_that_runs_has_a_lowering():
    assert {name for name in BUILDERS if name.startswith("spirv.")} - set(LOWERINGS) == set()


@pytest.mark.parametrize(("case", "program"), PROGRAMS, ids=lambda each: getattr(each, "head", ""))
def test_the_native_engine_gives_the_value_from_the_specification(case, program, native_engine):
    text, routine = program(case), None
    if program is call_program:
        routine = routine_for(declared_call(read(text).chunks[0].definitions[0]))
    if (found := natively(native_engine, text, case.operands, routine)) is not None:
        masked = [
            np.ma.array(each, mask=np.equal(np.array(model, object), None))
            for each, model in zip(found, case.expected, strict=True)
        ]
        check_results(case, tuple(masked))


def symbol_of(call):
    return call.builtin.name if call.builtin.language == "GLSL" else mangle(call.builtin.name, call.overload.parameters)


def declarable():
    """A plain name may mean another overload."""
    calls = sampled([Call(row, overload) for row in BUILTINS for overload in row.overloads])
    return [call for call in calls if resolve(symbol_of(call), mlir_type(call.overload)) == call]


CALLS = declarable()


@pytest.mark.parametrize("call", [call for call in CALLS if call.builtin.reach.endswith(("lane", "lanes"))], ids=str)
def test_the_native_engine_computes_what_the_interpreter_does(call, native_engine):
    signature, symbol, (parameters, results) = mlir_type(call.overload), symbol_of(call), call.overload
    types = [*parameters, *results]
    buffers = {f"%m{n}": f"memref<32x{each.type}>" for n, each in enumerate(types)}
    outputs = [f"%m{len(parameters)}"] * len(results) + [f"%m{n}" for n, each in enumerate(parameters) if each.space]
    lines = []
    for n, each in enumerate(parameters):
        cell = f"memref<1x{each.type}>"
        lines += [
            f"%c{n} = memref.alloca() : {cell}\n%v{n} = memref.cast %c{n} : {cell} to {signature.inputs[n]}"
            if each.space
            else f"%v{n} = affine.load %m{n}[%i] : {buffers[f'%m{n}']}"
        ]
    lines += [
        f"{'%r = ' * len(results)}func.call @{symbol}({joined(f'%v{n}' for n in range(len(parameters)))}) : {signature}"
    ]
    lines += [
        f"%o{n} = affine.load %c{n}[0] : memref<1x{each.type}>" for n, each in enumerate(parameters) if each.space
    ]
    lines += [
        f"affine.store {'%r' if name == f'%m{len(parameters)}' else '%o' + name[2:]}, {name}[%i] : {buffers[name]}"
        for name in outputs
    ]
    returned = joined(buffers[name] for name in outputs)
    body = "\n".join(lines)
    text = f"""func.func private @{symbol}{signature}
    func.func @main({joined(f"{name}: {type_}" for name, type_ in buffers.items())}) -> ({returned}) {{
      affine.for %i = 0 to 32 {{\n{body}\n}}
      return {joined(outputs)} : {returned}
    }}"""
    # Rounded sums of products may cancel, and the interpreter's lengths do not overflow.
    is_geometric = call.builtin.section == "Geometric"
    inputs = operands(call, 32, is_tame=is_geometric)
    arrays = [*inputs, *(np.zeros((32, each.lanes), dtype(each)) for each in results)]
    given = [
        (data != 0 if each.scalar == "bool" else data).reshape((32, each.lanes) if each.lanes > 1 else 32)
        for data, each in zip(arrays, types, strict=True)
    ]
    if (found := natively(native_engine, text, given, routine_for(call))) is not None:
        for ours, theirs in zip(evaluate(call, inputs), found, strict=True):
            theirs = (-theirs.astype(np.int8) if theirs.dtype == bool else np.asarray(theirs).view(ours.dtype)).reshape(
                ours.shape
            )
            ulps = 2 * (
                ours.dtype == float
                and (is_geometric or bool(call.builtin.ulps) or call.builtin.section.startswith("Angles"))
            )
            assert not disagreement(ours, theirs, ulps).any(), inputs


@pytest.fixture(scope="module")
def show():
    with Compiler() as compiler:

        def show(text, target="gfx942"):
            program = read(text)
            return preview(compiler, program, select_functions(program), Options(TARGETS[target]))

        yield show


def calling(call, name):
    signature, symbol = mlir_type(call.overload), symbol_of(call)
    values, results = [f"%v{n}" for n in range(len(signature.inputs))], joined(signature.results)
    return f"""func.func private @{symbol}{signature}
    func.func @{name}({joined(f"{value}: {type_}" for value, type_ in zip(values, signature.inputs, strict=True))}) -> ({results}) {{
      {"%r = " * bool(results)}call @{symbol}({joined(values)}) : {signature}
      return {f"%r : {results}" * bool(results)}
    }}"""


@pytest.mark.parametrize(("first", "target"), list(enumerate(["gfx90a", "gfx950", "gfx1100", "gfx1201"])))
def test_a_sample_of_the_built_ins_compiles_for_a_gpu(show, first, target):
    calls = {symbol_of(call): call for call in CALLS[first::23]}.values()
    texts = [calling(call, f"f{n}") for n, call in enumerate(calls)]
    texts += [op_program(case).replace("@main", f"@g{n}") for n, case in enumerate(OPS[first::4])]
    for start in range(0, len(texts), 100):
        found = show("\n".join(texts[start : start + 100]), target)
        assert (found.errors, len(found.functions)) == ((), len(texts[start : start + 100]))


@pytest.mark.parametrize(
    ("head", "target", "expected"),
    [
        ("add_sat(i32, i32) -> i32", "gfx942", ["v_add_i32 .* clamp"]),
        ("sub_sat(2xui16, 2xui16) -> 2xui16", "gfx1100", ["v_pk_sub_u16 .* clamp"]),
        ("mul24(i32, i32) -> i32", "gfx942", ["v_mul_i32_i24"]),
        ("mad24(ui32, ui32, ui32) -> ui32", "gfx942", ["v_mad_u32_u24"]),
        ("mul_hi(i32, i32) -> i32", "gfx942", ["v_mul_hi_i32"]),
        ("bitselect(f32, f32, f32) -> f32", "gfx942", ["v_bfi_b32"]),
        ("packUnorm2x16(2xf32) -> i32", "gfx942", ["v_cvt_pknorm_u16_f32"]),
        ("packSnorm2x16(2xf32) -> i32", "gfx1201", ["v_cvt_pk_norm_i16_f32"]),
        ("packDouble2x32(2xi32) -> f64", "gfx942", []),
        ("dot_4x8packed_uu_uint(i32, i32) -> i32", "gfx90a", ["v_dot4_u32_u8"]),
        ("dot_acc_sat_4x8packed_ss_int(i32, i32, i32) -> i32", "gfx942", ["v_dot4_i32_i8 .* clamp"]),
        ("dot_4x8packed_su_int(i32, i32) -> i32", "gfx1100", [r"v_dot4_i32_iu8 .* neg_lo:\[1,0,0\]"]),
        ("dot(2xf32, 2xf32) -> f32", "gfx1100", ["v_(dual_)?mul_f32.*", "v_(add|fmac)_f32"]),
        ("native_exp2(f32) -> f32", "gfx942", ["v_exp_f32"]),
        ("native_recip(f32) -> f32", "gfx942", ["v_rcp_f32"]),
        ("inversesqrt(f32) -> f32", "gfx942", ["v_rsq_f32"]),
    ],
)
def test_a_short_sequence(show, head, target, expected):
    (function,) = show(call_program(Case(head, (), ())), target).functions
    texts = [each.text for each in function.instructions if each.text.startswith("v_")]
    assert len(texts) == len(expected) and all(map(re.match, expected, texts)), texts


@pytest.mark.parametrize("head", ["sub_group_reduce_min(ui8) -> ui8", "work_group_reduce_max(f16) -> f16"])
def test_a_narrow_reduction_compiles_where_registers_have_halves(show, head):
    assert show(call_program(Case(head, (), ())), "gfx1100").errors == ()


def test_a_long_one_is_a_call_with_a_note():
    done = command("vector-lower", "-", stdin=call_program(Case("_Z6lengthDv3_f(3xf32) -> f32", (), ())))
    assert "_Z6lengthDv3_f@" in done.stdout
    assert "length is a call to the device library" in done.stdout + done.stderr


def test_an_image_function_is_refused_by_name():
    done = command("vector-lower", "-", stdin=call_program(Case("get_image_width(i64) -> i32", (), ())))
    assert (done.returncode, "get_image_width is an image function" in done.stderr) == (1, True)


@pytest.mark.parametrize("name", ["glsl_shader", "opencl_kernel"])
def test_the_examples_lower(show, name):
    assert show((EXAMPLES / f"{name}.mlir").read_text()).errors == ()


def test_a_spirv_function_with_branches_runs_natively():
    line = [EXAMPLES.parent / "tests/data/ops/spirv.mlir", "--entry", "magnitude", "--arg=-2", "--arg=true"]
    assert command("vector-eval", *line, "--engine", "native").stdout == "2\n"
