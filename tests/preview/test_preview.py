"""What source patterns become, the resources, and the advice."""

import operator
import os
import random
import re
import signal
import threading

import pytest

from mlirvec.amdgpu.targets import TARGETS
from mlirvec.backend.compiler import Compiler
from mlirvec.lowering.module import Options, lower
from mlirvec.preview.addresses import lane_addresses
from mlirvec.preview.build import preview, select_functions
from mlirvec.preview.listing import Listing
from mlirvec.preview.optimised_ir import Module
from mlirvec.preview.resources import register_file, spills, vector_registers
from tests.support import EXAMPLES, read

LDS = "#gpu.address_space<workgroup>"
GLOBAL = "#gpu.address_space<global>"


@pytest.fixture(scope="module")
def compiler():
    with Compiler() as compiler:
        yield compiler


@pytest.fixture
def show(compiler):
    def show(text, target="gfx942", **options):
        program = read(text)
        found = preview(compiler, program, select_functions(program), Options(TARGETS[target], **options))
        assert found.errors == ()
        return found

    return show


def function(type_, body):
    """The body starts at line 2, and defines %r. `T` stands for the type."""
    return re.sub(r"\bT\b", type_, f"func.func @f(%a: T, %b: T, %c: T) -> T {{\n{body}\nreturn %r : T\n}}")


def kernel(body, tile="64x32xf32", block="64, 1, 1"):
    """Copies what the body defines as %v from LDS to memory. The body starts at line 10."""
    type_ = found[-1] if (found := re.findall(r"vector<\w+>", body)) else tile.rpartition("x")[2]
    return f"""gpu.module @m {{
gpu.func @k(%out: memref<1024x{type_}, {GLOBAL}>, %indices: memref<64xindex, {GLOBAL}>, %n: index)
    workgroup(%tile: memref<{tile}, {LDS}>) kernel attributes {{known_block_size = array<i32: {block}>}} {{
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%x = gpu.thread_id x
%y = gpu.thread_id y
%seed = memref.load %out[%x] : memref<1024x{type_}, {GLOBAL}> {"vector" if found else "memref"}.store %seed, %tile[%n, %n] : TILE{f", {type_}" if found else ""}
gpu.barrier
{body}
memref.store %v, %out[%x] : memref<1024x{type_}, {GLOBAL}>
gpu.return
}}
}}""".replace("TILE", f"memref<{tile}, {LDS}>")


def work(found):
    """The vector instructions."""
    return [each for each in found.functions[0].instructions if each.mnemonic.startswith("v_")]


def advice(found, line):
    return {each.code: each.message for each in found.functions[0].advice if line in dict(each.places)}


CLAMPED = """%zero = arith.constant 0.0 : T
%one = arith.constant 1.0 : T
%sum = arith.addf %a, %b : T
%low = arith.maxnumf %sum, %zero : T
%r = arith.minnumf %low, %one : T"""
PATTERNS = [
    ("vector<2xf16>", "%r = vector.fma %a, %b, %c : T", r"v_pk_fma_f16 v0, v0, v1, v2", "packed"),
    (
        "vector<2xf16>",
        "%n = arith.negf %a : T\n%r = vector.fma %n, %b, %c : T",
        r"v_pk_fma_f16 .* neg_lo:\[1,0,0\] neg_hi:\[1,0,0\]",
        "both halves of v0",
    ),
    ("f32", "%n = arith.negf %a : T\n%r = math.fma %n, %b, %c : T", r"v_fma_f32 v0, -v0, v1, v2", "neg: v0"),
    (
        "f32",
        "%n = math.absf %a : T\n%r = arith.mulf %n, %b : T",
        r"v_mul_f32_e64 v0, (\|v0\|, v1|v1, \|v0\|)",
        "abs: the sign of v0",
    ),
    ("f32", CLAMPED, r"v_add_f32_e64 v0, v0, v1 clamp", "[0, 1]"),
    ("i32", "%r = arith.minsi %a, %b : T", r"v_min_i32_e32 .*", "min(v0, v1)"),
    ("i32", "%r = arith.maxui %a, %b : T", r"v_max_u32_e32 .*", "max(v0, v1)"),
    ("i32", "%less = arith.cmpi slt, %a, %b : T\n%r = arith.select %less, %b, %a : T", r"v_max_i32_e32 .*", "max("),
    ("f32", "%r = arith.minnumf %a, %b fastmath<nnan> : T", r"v_min_(num_)?f32_e32 .*", "min(v0, v1)"),
    ("f32", "%r = arith.maxnumf %a, %b fastmath<nnan> : T", r"v_max_(num_)?f32_e32 .*", "max(v0, v1)"),
    (
        "i32",
        "%c31 = arith.constant 31 : T\n%n = arith.andi %b, %c31 : T\n%r = arith.shli %a, %n : T",
        r"v_lshlrev_b32_e32 v0, v1, v0",
        "needs no mask",
    ),
]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("type_", "body", "expected", "phrase"), PATTERNS)
def test_a_pattern_is_one_instruction(show, target, type_, body, expected, phrase):
    instructions = work(show(function(type_, body), target))
    assert re.fullmatch(expected, " / ".join(each.text for each in instructions)) and len(instructions) == 1
    assert phrase in instructions[0].explanation


@pytest.mark.parametrize("target", TARGETS)
def test_wide_accesses(show, target):
    found = show(kernel("%v = vector.load %tile[%x, %c0] {alignment = 16} : TILE, vector<4xf32>", "64x4xf32"), target)
    lines = {each.mnemonic: each.line for each in found.functions[0].instructions}
    names = ("global_load_dwordx4", "ds_read_b128") if TARGETS[target].is_cdna else ("global_load_b128", "ds_load_b128")
    assert [lines.get(name) for name in names] == [8, 10]
    assert advice(found, 10) == {"no-bank-conflict": "no LDS bank conflicts"}
    assert found.functions[0].resources.lds_bytes == 64 * 4 * 4


def test_instructions_name_their_op(show):
    found = show(function("i32", "%s = arith.muli %a, %b : T  %r = arith.minsi %s, %c : T"))
    assert [(each.line, each.column) for each in work(found)] == [(2, 6), (2, 36)]


@pytest.mark.parametrize("target", ["gfx942", "gfx1201"])
def test_a_load_that_is_split_for_its_alignment(show, target):
    text = kernel("%v = vector.load %tile[%x, %n] ALIGNMENT : TILE, vector<4xf32>", "64x36xf32")
    message = advice(show(text.replace("ALIGNMENT", ""), target), 10)["split-access"]
    assert re.search(
        r"load of 16 bytes is split into pieces of 4 \(2 x ds_\w+_b32\).* multiple of 4; .*`\{alignment = 16\}`",
        message,
    )
    assert "split-access" not in advice(show(text.replace("ALIGNMENT", "{alignment = 16}"), target), 10)


def test_the_rows_of_one_load_get_one_remark(show):
    found = show(kernel("%v = vector.load %tile[%x, %n] : TILE, vector<3x4xf32>", "64x36xf32"))
    assert sorted(each.code for each in found.functions[0].advice if each.line == 10) == [
        "bank-conflict",
        "split-access",
    ]


def test_f16_that_does_not_pack(show):
    assert advice(show(function("vector<4xf16>", "%r = arith.addf %a, %b : T")), 2) == {}
    assert "no packed form" in advice(show(function("vector<4xf16>", "%r = math.floor %a : T")), 2)["unpacked-f16"]
    summed = "%s = vector.reduction <add>, %a : T into f16\n%r = vector.broadcast %s : f16 to T"
    assert re.search(
        r"3 x v_add_f16.*needs the one before", advice(show(function("vector<4xf16>", summed)), 2)["unpacked-f16"]
    )
    scalars = "%s = arith.addf %a, %b : T\n%r = arith.mulf %s, %c : T"
    assert advice(show(function("f16", scalars)), 2)["unpacked-f16"].startswith("2 instructions")


COLUMN = "%v = memref.load %tile[%x, %n] : TILE"
# By hand: 32 banks of 4 bytes, and 32 lanes at a time.
CONFLICTS = [
    (
        "gfx942",
        "64x32xf32",
        COLUMN,
        "32-way: .* takes 64 passes, not 2; lanes 0 and 1 are 128 bytes apart.*take 66 passes, not 4; padding its rows from 32 to 33 elements .* makes that 4$",
    ),
    ("gfx950", "64x32xf32", COLUMN, "32-way: .* takes 64 passes, not 2; lanes 0 and 1 are 128 bytes apart"),
    ("gfx1100", "64x32xf32", COLUMN, "32-way: .* takes 32 passes, not 1"),
    ("gfx942", "64x33xf32", COLUMN, "^no LDS"),
    ("gfx942", "64x2xf32", COLUMN, "2-way: .* takes 4 passes, not 2; lanes 0 and 16"),
    ("gfx942", "64x64xf32", "%v = memref.load %tile[%n, %x] : TILE", "^no LDS"),
    ("gfx942", "64x64xf16", "%v = memref.load %tile[%n, %x] : TILE", "^no LDS"),
    ("gfx942", "64x32xf32", "%v = memref.load %tile[%c1, %n] : TILE", "^no LDS"),
    (
        "gfx942",
        "64x32xf32",
        "%c31 = arith.constant 31 : index %low = arith.andi %x, %c31 : index %s = arith.xori %low, %c1 : index %v = memref.load %tile[%x, %s] : TILE",
        "^no LDS",
    ),
    (
        "gfx942",
        "64x32xf32",
        "%c4 = arith.constant 4 : index %few = arith.cmpi ult, %x, %c4 : index %v = scf.if %few -> f32 { %e = memref.load %tile[%x, %n] : TILE scf.yield %e : f32 } else { scf.yield %seed : f32 }",
        "4-way: .* takes 4 passes, not 1",
    ),
    (
        "gfx942",
        "64x32xf32",
        "%v = scf.for %i = %c0 to %n step %c1 iter_args(%s = %seed) -> f32 { %e = memref.load %tile[%x, %i] : TILE %t = arith.addf %s, %e : f32 scf.yield %t : f32 }",
        "takes 64 passes",
    ),
    (
        "gfx942",
        "64x32xf32",
        f"%i = memref.load %indices[%x] : memref<64xindex, {GLOBAL}> %v = memref.load %tile[%i, %c0] : TILE",
        "cannot be told",
    ),
    ("gfx942", "64x32xf32", "%i = arith.muli %x, %n : index %v = memref.load %tile[%c0, %i] : TILE", "cannot be told"),
]


@pytest.mark.parametrize(("target", "tile", "body", "expected"), CONFLICTS)
def test_bank_conflicts(show, target, tile, body, expected):
    found = advice(show(kernel(body, tile), target), 10)
    (message,) = (message for code, message in found.items() if "bank" in code)
    assert re.search(expected, message)


def test_bank_conflicts_follow_the_shape_of_the_block(show):
    # Each 32 lanes are 8 columns of 4 rows.
    found = show(kernel("%v = memref.load %tile[%y, %x] : TILE", block="8, 8, 1"))
    assert re.search("4-way: .* takes 8 passes, not 2; lanes 0 and 8", advice(found, 10)["bank-conflict"])


INDEX_OPS = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "minsi": min,
    "maxsi": max,
    "floordivsi": operator.floordiv,
    "shrsi": operator.rshift,
    "shli": operator.lshift,
    "remui": lambda a, b: a % 2**64 % b,
    "minui": lambda a, b: min(a, b, key=lambda each: each % 2**64),
}


def test_the_addresses_of_random_index_arithmetic(compiler):
    unknown = 0
    for seed in range(60):
        chance, target = random.Random(seed), TARGETS["gfx942" if seed % 2 else "gfx1100"]
        lanes, lines = range(target.wave_size), []
        values = {"%x": [lane % 12 for lane in lanes], "%y": [lane // 12 for lane in lanes]}
        for number in range(6):
            name, constant, lhs = chance.choice(list(INDEX_OPS)), chance.randint(1, 5), list(values)[-1]
            rhs = (
                f"%k{number}" if name in ("floordivsi", "shrsi", "shli", "remui") else chance.choice(list(values)[:-1])
            )
            lines.append(
                f"%k{number} = arith.constant {constant} : index %i{number} = arith.{name} {lhs}, {rhs} : index"
            )
            values[f"%i{number}"] = list(map(INDEX_OPS[name], values[lhs], values.get(rhs, [constant] * len(lanes))))
        body = (
            " ".join(lines)
            + " %last = arith.constant 1023 : index %i = arith.andi %i5, %last : index %v = memref.load %tile[%n, %i] : TILE"
        )
        program = read(kernel(body, "4x1024xf32", "12, 8, 1"))
        lowered = lower(program, program.chunks[0], [op for _, op in select_functions(program)], Options(target))
        definition = Module(compiler.compile([lowered.llvm], target).llvm).definitions["k"]
        (found,) = (
            each
            for access, each in zip(
                definition.accesses, lane_addresses(definition, definition.accesses, len(lanes), True), strict=True
            )
            if access.place[0] == 10
        )
        unknown += not found
        assert not found or len({found[lane] - 4 * (values["%i5"][lane] & 1023) for lane in lanes}) == 1, body
    # The optimiser may mix the unknown row into bitwise arithmetic.
    assert unknown <= 6


def holding(lanes, block=1024, head="attributes {gpu.kernel, gpu.known_block_size = array<i32: BLOCK, 1, 1>}"):
    """Keeps a vector in registers across a barrier."""
    memref = f"memref<1024xvector<{lanes // 4}x4xf32>, {GLOBAL}>"
    return f"""func.func @k(%in: {memref}, %out: {memref}) {head.replace("BLOCK", str(block))} {{
%x = gpu.thread_id x
%v = memref.load %in[%x] : {memref}
gpu.barrier
memref.store %v, %out[%x] : {memref}
return
}}"""


@pytest.mark.parametrize(("target", "lanes"), [("gfx90a", 160), ("gfx942", 160), ("gfx1100", 300), ("gfx1201", 300)])
def test_spills(show, target, lanes):
    found = show(holding(lanes), target)
    resources = found.functions[0].resources
    assert resources.vgpr_spills >= lanes - resources.vgprs - resources.agprs > 0
    assert re.search(
        f"spills {resources.vgpr_spills} VGPRs.* {resources.scratch_bytes} bytes", advice(found, 1)["spill"]
    )
    # Counting the instructions, as must be done for a device function, gives the figure of the kernel's metadata.
    assert sum(number for _, _, number in spills(Listing(found.assembly).routines["k"], True)) == resources.vgpr_spills


def test_a_device_function_spills_but_saving_registers_is_no_spill(show):
    assert show(holding(300, head=""), "gfx1100").functions[0].resources.vgpr_spills >= 300 - 256
    roomy = show(holding(200, head=""), "gfx1100").functions[0].resources
    assert (roomy.vgpr_spills, roomy.sgpr_spills) == (0, 0) and roomy.scratch_bytes > 0


@pytest.mark.parametrize("target", TARGETS)
def test_occupancy_from_registers_is_that_of_llvm(show, target):
    seen = set()
    for lanes in (60, 100, 140, 220):
        found = show(holding(lanes, block=64), target)
        resources = found.functions[0].resources
        assert (
            register_file(TARGETS[target]).occupancy(vector_registers(resources.vgprs, resources.agprs))
            == resources.occupancy
        )
        assert ("occupancy" in advice(found, 1)) == (resources.occupancy < resources.max_occupancy)
        seen.add(resources.occupancy)
    assert len(seen) > 2


@pytest.mark.parametrize("head", ["", "attributes {gpu.kernel}"])
def test_a_call_of_the_device_library(show, head):
    found = show(
        f"func.func @f(%m: memref<f32>, %x: f32) {head} {{\n%y = math.tanh %x : f32\nmemref.store %y, %m[] : memref<f32>\nreturn\n}}"
    )
    resources = found.functions[0].resources
    assert "__ocml_tanh_f32" in advice(found, 2)["lowering"]
    assert not resources.complete and (resources.vgpr_spills, resources.sgpr_spills) == (0, 0)
    highest = max(
        int(number)
        for each in found.functions[0].instructions
        for number in re.findall(r"\bv(?:\[\d+:)?(\d+)", each.text)
    )
    assert resources.vgprs == highest + 1


def contraction(m):
    types = f"vector<{m}x4xf32>, vector<4x16xf32>"
    return f"""func.func @f(%a: vector<{m}x4xf32>, %b: vector<4x16xf32>, %c: vector<{m}x16xf32>) -> vector<{m}x16xf32> {{
%r = vector.contract {{indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
  iterator_types = ["parallel", "parallel", "reduction"]}} %a, %b, %c : {types} into vector<{m}x16xf32>
return %r : vector<{m}x16xf32>
}}"""


def test_matrix_advice(show):
    found = show(contraction(16))
    assert found.model == "thread"
    assert re.search("each thread .* 1 x v_mfma_f32_16x16x4_f32", advice(found, 2)["matrix-fit"])
    assert "M = 3 is no multiple" in advice(show(contraction(3)), 2)["matrix-misfit"]


def test_the_whole_wave_model(show):
    found = show((EXAMPLES / "kernels/wave_matmul.mlir").read_text(), wave=True)
    (kernel,) = found.functions
    assert found.model == "wave" and any(
        "whole wave computes this as 1 x v_mfma" in each.message for each in kernel.advice
    )
    assert {each.name for each in kernel.values if not each.uniform} == {"%sums", "%acc", "%lhs", "%rhs", "%next"}


def test_the_fragments_of_a_wave_have_their_bank_conflicts(show):
    text = (EXAMPLES / "kernels/wave_matmul.mlir").read_text().replace("memref<32x64xf16>", f"memref<32x64xf16, {LDS}>")
    found = show(text[: text.index("  func.func @launch")] + "}", wave=True)
    # Lanes 0 to 15 each read a row of A, and rows are 128 bytes apart.
    (conflict,) = (each.message for each in found.functions[0].advice if each.code == "bank-conflict")
    assert "16-way" in conflict and "lanes 0 and 1 are 128 bytes apart" in conflict


THREE = "\n".join(
    function("i32", f"%r = arith.{name} %a, %b : T").replace("@f", f"@{name}") for name in ("addi", "muli", "xori")
)


class Faulty(Compiler):
    """Its worker stops whenever it is to compile @muli, and is then killed or left to hang."""

    def __init__(self, kills):
        super().__init__()
        self.kills = kills

    def compile(self, modules, *rest):
        if "@muli" in modules[0]:
            os.kill(pid := self.start(), signal.SIGSTOP)
            if self.kills:
                threading.Timer(0.1, os.kill, (pid, signal.SIGKILL)).start()
            else:
                self.timeout = 0.1
        try:
            return super().compile(modules, *rest)
        finally:
            self.timeout = 60


@pytest.mark.parametrize(("kills", "words"), [(True, "crashed (Killed)"), (False, "gave no answer in 0.1 s")])
def test_a_failure_of_the_back_end_costs_one_message(kills, words):
    program = read(THREE)
    with Faulty(kills) as compiler:
        found = preview(compiler, program, select_functions(program), Options(TARGETS["gfx942"]))
    assert [each.name for each in found.functions] == ["addi", "xori"]
    assert [(each.line, each.message.partition("back end ")[2]) for each in found.errors] == [(5, words)]


def test_the_search_for_the_functions_at_fault_ends():
    class Hanging(Compiler):
        def compile(self, *arguments):
            os.kill(self.start(), signal.SIGSTOP)
            return super().compile(*arguments)

    program = read(THREE)
    with Hanging(timeout=0.01) as compiler:
        found = preview(compiler, program, select_functions(program), Options(TARGETS["gfx942"]))
    assert len(found.errors) == 2 and "2 functions got no turn" in found.errors[1].message


def test_a_function_is_chosen_by_name_or_offset():
    program = read(THREE)
    assert (
        select_functions(program, "@muli")
        == select_functions(program, offset=THREE.index("arith.muli"))
        == select_functions(program)[1:2]
    )
