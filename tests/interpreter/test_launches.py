"""Launches, and the `gpu` and `amdgpu` ops of a kernel. Expected values are worked out from the ops' definitions."""

import ctypes
import threading

import numpy as np
import pytest

from mlirvec.interpreter import MlirError, loads
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.core.steps import Listener
from mlirvec.interpreter.entry import find_entries, run
from tests.support import command, printed, read
from tests.support.launching import below, by_thread, launch

LDS = "memref<64xi32, #gpu.address_space<workgroup>>"
FAT = "memref<4xi32, #amdgpu.address_space<fat_raw_buffer>>"
FOUR = "memref.global @four : memref<4xi32> = dense<[10, 11, 12, 13]>"
GET_FOUR = "%m = memref.get_global @four : memref<4xi32>"


def query(op):
    return f"%q = {op} ; %r = arith.index_cast %q : index to i32"


def shuffle(mode, offset, width):
    return f"%r, %ok = gpu.shuffle {mode} %id, %i{offset}, %i{width} : i32"


def dpp(kind, attributes=""):
    return f"%r = amdgpu.dpp %i99 %id {kind} {{{attributes}}} : i32"


def reversal(allocation, barrier="gpu.barrier"):
    return f"{allocation} ; memref.store %id, %lds[%t] : {LDS} ; {barrier} ; %u = arith.subi %c63, %t : index ; %r = memref.load %lds[%u] : {LDS}"


LANE_CASES = [
    (shuffle("xor", 5, 64), lambda k: k ^ 5),
    (shuffle("down", 3, 64), lambda k: k + 3 if k < 61 else k),
    # MLIR's lowering holds a source only against the end of the lane's segment, and the hardware wraps it round.
    (shuffle("up", 3, 32), lambda k: (k - 3) % 64),
    (shuffle("xor", 4, 13), lambda k: k ^ 4 if k < 13 and k ^ 4 < 13 else None),
    (shuffle("xor", 3, 8), lambda k: k ^ 3),
    (shuffle("down", 2, 16), lambda k: k + 2 if k % 16 < 14 else k),
    (shuffle("idx", 20, 16), lambda k: 20 if k >= 16 else k),
    (shuffle("idx", 7, 64), lambda k: 7),
    ("%v, %ok = gpu.shuffle down %id, %i1, %i8 : i32 ; %r = arith.extui %ok : i1 to i32", lambda k: int(k % 8 < 7)),
    ("%r, %ok = gpu.rotate %id, 3, 16 : i32", lambda k: (k + 3) % 16 if k < 16 else None),
    ("%r = gpu.subgroup_broadcast %id, specific_lane %i9 : i32", lambda k: 9),
    ("%r = gpu.subgroup_broadcast %id, specific_lane %id : i32", lambda k: None),
    ("%r = gpu.subgroup_reduce add %id : (i32) -> i32", lambda k: 2016),
    ("%r = gpu.subgroup_reduce maxui %id cluster(size = 4, stride = 2) : (i32) -> i32", lambda k: k // 8 * 8 + 6 + k % 2),
    (below(5, "%v = gpu.subgroup_reduce add %id : (i32) -> i32"), lambda k: 10 if k < 5 else -1),
    (dpp("quad_perm([1 : i32, 1 : i32, 3 : i32, 0 : i32])"), lambda k: k // 4 * 4 + (1, 1, 3, 0)[k % 4]),
    (dpp("row_shl(2 : i32)"), lambda k: k + 2 if k % 16 < 14 else 99),
    (dpp("row_shr(2 : i32)", "bound_ctrl = true"), lambda k: k - 2 if k % 16 > 1 else 0),
    (dpp("row_ror(1 : i32)"), lambda k: k - 1 if k % 16 else k + 15),
    (dpp("row_mirror", "row_mask = 2 : i32, bank_mask = 1 : i32"), lambda k: 47 - k if 16 <= k < 20 else 99),
    (dpp("row_half_mirror"), lambda k: k // 8 * 8 + 7 - k % 8),
    (dpp("wave_shl"), lambda k: k + 1 if k < 63 else 99),
    (dpp("wave_shr"), lambda k: k - 1 if k else 99),
    (dpp("wave_rol"), lambda k: k + 1 if k < 63 else 0),
    (dpp("wave_ror"), lambda k: k - 1 if k else 63),
    (dpp("row_bcast_15", "row_mask = 10 : i32"), lambda k: (99, 15, 99, 47)[k // 16]),
    (dpp("row_bcast_31", "row_mask = 12 : i32"), lambda k: 31 if k > 31 else 99),
    ("%r = amdgpu.swizzle_bitmode %id 28 1 2 : i32", lambda k: k // 4 * 4 + 3),
    (below(3, "%v = amdgpu.swizzle_bitmode %id 31 0 1 : i32"), lambda k: (1, 0, 0)[k] if k < 3 else -1),
    ("%r = amdgpu.permlane_swap %id 16 : i32", lambda k: k - 16 if k % 32 > 15 else k + 16),
    (f"{GET_FOUR} ; %r = amdgpu.raw_buffer_load {{indexOffset = -2 : i32}} %m[%id] : memref<4xi32>, i32 -> i32", lambda k: k + 8 if 2 <= k < 6 else 0),
    (f"{GET_FOUR} ; %v = amdgpu.raw_buffer_load %m[%id] : memref<4xi32>, i32 -> vector<2xi32> ; %r = vector.extract %v[0] : i32 from vector<2xi32>", lambda k: (10, 11, 12, 13)[k] if k < 4 else 0),
    (f"{GET_FOUR} ; amdgpu.raw_buffer_store %id -> %m[%id] : i32 -> memref<4xi32>, i32 ; gpu.barrier ; %r = memref.load %m[%c3] : memref<4xi32>", lambda k: 3),
    (f"{GET_FOUR} ; amdgpu.raw_buffer_atomic_smax %id -> %m[%i1] : i32 -> memref<4xi32>, i32 ; gpu.barrier ; %r = memref.load %m[%c1] : memref<4xi32>", lambda k: 63),
    (f"{GET_FOUR} ; %r = amdgpu.raw_buffer_atomic_cmpswap %i7, %i10 -> %m[%i0] : i32 -> memref<4xi32>, i32", lambda k: 7 if k else 10),
    (f"{GET_FOUR} ; %fat = amdgpu.fat_raw_buffer_cast %m : memref<4xi32> to {FAT} ; memref.store %id, %fat[%c9] : {FAT} ; %r = memref.load %fat[%t] : {FAT}", lambda k: k + 10 if k < 4 else 0),
    (f"{GET_FOUR} ; %n = arith.constant 8 : i64 ; %fat = amdgpu.fat_raw_buffer_cast %m validBytes(%n) : memref<4xi32> to {FAT} ; %v = vector.load %fat[%t] : {FAT}, vector<2xi32> ; %r = vector.reduction <add>, %v : vector<2xi32> into i32", lambda k: (21, 11)[k] if k < 2 else 0),
    (f"{GET_FOUR} ; %lds = memref.get_global @lds : {LDS} ; %u = arith.remui %t, %c3 : index ; amdgpu.gather_to_lds %m[%u], %lds[%c0] : i32, memref<4xi32>, {LDS} ; amdgpu.lds_barrier ; %r = memref.load %lds[%t] : {LDS}", lambda k: 10 + k % 3),
    (reversal(f"%lds = memref.get_global @lds : {LDS}", "amdgpu.lds_barrier"), lambda k: 63 - k),
    (reversal(f"%lds = memref.alloc() : {LDS}"), lambda k: 63 - k),
    (reversal(f"%lds = memref.get_global @lds : {LDS}", "amdgpu.sched_barrier allow = <none>"), lambda k: 63 - k),
]  # fmt: skip


@pytest.mark.parametrize(("body", "expected"), LANE_CASES, ids=[case[0][-70:] for case in LANE_CASES])
def test_what_each_lane_gets(body, expected):
    outside = f'{FOUR}\nmemref.global "private" @lds : {LDS}'
    assert by_thread(body, target="gfx950", outside=outside) == list(map(expected, range(64)))


@pytest.mark.parametrize(("target", "size"), [("gfx942", 64), ("gfx1100", 32)])
def test_the_target_decides_the_waves(target, size):
    def of(body):
        return by_thread(body, 100, target)

    assert of(query("gpu.lane_id")) == [t % size for t in range(100)]
    assert of(query("gpu.subgroup_id : index")) == [t // size for t in range(100)]
    assert of(query("gpu.num_subgroups : index")) == [{64: 2, 32: 4}[size]] * 100
    assert of("%r = gpu.subgroup_reduce minsi %id uniform : (i32) -> i32") == [t // size * size for t in range(100)]
    assert of("%r = gpu.all_reduce add %id {} : (i32) -> i32") == [4950] * 100


def test_threads_run_with_x_fastest():
    body = '%g = gpu.global_id y ; %n = gpu.grid_dim y ; %lane = gpu.lane_id ; gpu.printf "%ld%ld%ld%ld%ld%ld ", %by, %ty, %t, %g, %n, %lane : index, index, index, index, index, index'
    assert printed(launch(body, (2, 2), (1, 2))) == "000020 001021 010122 011123 100220 101221 110322 111323 "


def test_clusters():
    text = launch(
        '%q = gpu.cluster_block_id x ; gpu.printf "%ld%ld%ld ", %kx, %nx, %q : index, index, index',
        1,
        4,
        first="%two = arith.addi %c1, %c1 : index",
    )
    assert (
        printed(
            text.replace("launch blocks", "launch clusters(%kx, %ky, %kz) in (%nx = %two, %ny = %c1, %nz = %c1) blocks")
        )
        == "020 021 120 121 "
    )


def test_all_reduce_with_a_body_goes_from_the_first_thread_to_the_last():
    body = "%r = gpu.all_reduce %id { ; ^bb0(%a: i32, %b: i32): ; %ten = arith.constant 10 : i32 ; %p = arith.muli %a, %ten : i32 ; %s = arith.addi %p, %b : i32 ; gpu.yield %s : i32 ; } : (i32) -> i32"
    assert by_thread(body, 5) == [1234] * 5


def test_lanes_that_diverge_join_again():
    inner = below(4, "%v = gpu.subgroup_reduce add %id : (i32) -> i32").replace("%r", "%part")
    assert by_thread(f"{inner} ; %r = gpu.subgroup_reduce add %part : (i32) -> i32", 8) == [4 * 6 - 4] * 8


def test_lanes_meet_only_in_the_same_iteration():
    body = """%r = scf.for %step = %c0 to %c2 step %c1 iter_args(%x = %i0) -> i32 {
      %parity = arith.remui %t, %c2 : index
      %mine = arith.cmpi eq, %parity, %step : index
      %next = scf.if %mine -> i32 { ; %s = gpu.subgroup_reduce add %id : (i32) -> i32 ; scf.yield %s : i32 ; } else { ; scf.yield %x : i32 ; }
      scf.yield %next : i32
    }"""
    assert by_thread(body, 4) == [2, 4, 2, 4]


def test_private_memory_is_a_threads_own_and_workgroup_memory_a_blocks():
    private = "memref<i32, #gpu.address_space<private>>"
    body = f'%old = memref.load %lds[%t] : {LDS} ; memref.store %id, %lds[%t] : {LDS} ; memref.store %id, %own[] : {private} ; gpu.barrier ; %x = memref.load %own[] : {private} ; gpu.printf "%d:%d ", %old, %x : i32, i32'
    assert (
        printed(launch(body, 2, 2, clauses=f"workgroup(%lds : {LDS}) private(%own : {private})"))
        == "poison:0 poison:1 " * 2
    )


def test_dynamic_shared_memory():
    bytes_ = "memref<?xi8, #gpu.address_space<workgroup>>"
    body = reversal(
        f"%bytes = gpu.dynamic_shared_memory : {bytes_} ; %lds = memref.view %bytes[%c16][] : {bytes_} to {LDS}"
    )
    assert by_thread(body, clauses="dynamic_shared_memory_size %i272") == list(range(63, -1, -1))


def test_a_warp_region_sees_whole_vectors():
    body = """%own = vector.broadcast %id : i32 to vector<1x2xi32>
    %lane = arith.remui %t, %c4 : index
    %share = gpu.warp_execute_on_lane_0(%lane)[4] args(%own : vector<1x2xi32>) -> (vector<2x1xi32>) {
    ^bb0(%whole: vector<2x4xi32>):
      %turned = vector.transpose %whole, [1, 0] : vector<2x4xi32> to vector<4x2xi32>
      gpu.yield %turned : vector<4x2xi32>
    }
    %r = vector.extract %share[1, 0] : i32 from vector<2x1xi32>"""
    assert by_thread(body, 8) == [0, 2, 1, 3, 4, 6, 5, 7]


def test_transpose_load():
    lds = "memref<16x16xi16, #gpu.address_space<workgroup>>"
    body = f"""%row = arith.divui %t, %c4 : index ; %column = affine.apply affine_map<(t) -> (t mod 4 * 4)>(%t)
    %four = arith.muli %id, %i4 : i32 ; %short = arith.trunci %four : i32 to i16 ; %first = vector.broadcast %short : i16 to vector<4xi16>
    %steps = arith.constant dense<[0, 1, 2, 3]> : vector<4xi16> ; %numbers = arith.addi %first, %steps : vector<4xi16>
    vector.store %numbers, %lds[%row, %column] : {lds}, vector<4xi16> ; gpu.barrier
    %r = amdgpu.transpose_load %lds[%row, %column] : {lds} -> vector<4xi16>"""
    expected = np.arange(256).reshape(4, 4, 16).swapaxes(1, 2).reshape(64, 4)
    assert (
        by_thread(body, target="gfx950", type_="vector<4xi16>", clauses=f"workgroup(%lds : {lds})") == expected.tolist()
    )


E4M3, E2M1 = "vector<4xf8E4M3FN>", "vector<8xf4E2M1FN>"
PACKED = f"%p = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : {E4M3} ; %x = arith.constant 1.0625 : f32"


@pytest.mark.parametrize(
    ("statements", "type_", "expected"),
    [
        (f"%r = amdgpu.ext_packed_fp8 %p[2] : {E4M3} to f32", "f32", 3),
        (f"%r = amdgpu.ext_packed_fp8 %p[1] : {E4M3} to vector<2xf32>", "vector<2xf32>", [3, 4]),
        (f"%r = amdgpu.scaled_ext_packed %p[0], %f12 : {E4M3} to vector<2xf16>", "vector<2xf16>", [8, 16]),
        (f"%r = amdgpu.packed_trunc_2xfp8 %x, %f19 into %p[word 1] : f32 to {E4M3} into {E4M3}", E4M3, [1, 2, 1, 20]),
        (f"%r = amdgpu.packed_trunc_2xfp8 %f5, undef into undef[word 0] : f32 to {E4M3}", E4M3, [5, None, None, None]),
        (f"%v = vector.from_elements %f6, %f12 : vector<2xf32> ; %r = amdgpu.packed_scaled_trunc %v into undef[2], %f4 : vector<2xf32> to {E2M1}", E2M1, [None] * 4 + [1.5, 3, None, None]),
        (f"%r = amdgpu.packed_stoch_round_fp8 %x + %i2147483647 into %p[3] : f32 to {E4M3} into {E4M3}", E4M3, [1, 2, 3, 1]),
        (f"%r = amdgpu.packed_stoch_round_fp8 %x + %i2147483648 into %p[3] : f32 to {E4M3} into {E4M3}", E4M3, [1, 2, 3, 1.125]),
    ],
)  # fmt: skip
def test_packing(statements, type_, expected):
    assert by_thread(f"{PACKED} ; {statements}", 1, "gfx950", type_) == [expected]


@pytest.mark.parametrize("number", [0, 7, -300])
def test_printf_prints_as_the_c_library_does(number):
    integers = ["%d", "%5i|", "%-5d|", "%+05d", "% .4d", "%.0d", "%u", "%#x", "%#06X", "%#o", "%hhd", "%hu", "%08.3d"]
    floats = ["%f", "%+.2e", "%g", "%#G", "%-9.1f|", "%09.2f", "%.0f"]
    format_, buffer = " ".join(integers + floats) + " %*d %c%%", ctypes.create_string_buffer(512)
    values = [number] * len(integers) + [ctypes.c_double(number / 8)] * len(floats) + [6, number, 65]
    ctypes.CDLL(None).snprintf(buffer, ctypes.c_size_t(512), format_.encode(), *values)
    names = ["%n"] * len(integers) + ["%x"] * len(floats) + ["%i6", "%n", "%i65"]
    types = ", ".join("f32" if name == "%x" else "i32" for name in names)
    body = f'%n = arith.constant {number} : i32 ; %x = arith.constant {number / 8} : f32 ; gpu.printf "{format_}", {", ".join(names)} : {types}'
    assert printed(launch(body, 1)) == buffer.value.decode()


HOST = """module attributes {gpu.container_module} {
  gpu.module @device {
    func.func @twice(%x: i32) -> i32 {
      gpu.barrier
      %y = arith.addi %x, %x : i32
      return %y : i32
    }
    gpu.func @kernel(%m: memref<?xi32>) kernel attributes {known_block_size = array<i32: 2, 1, 1>} {
      %t = gpu.thread_id x
      %x = memref.load %m[%t] : memref<?xi32>
      %y = func.call @twice(%x) : (i32) -> i32
      memref.store %y, %m[%t] : memref<?xi32>
      gpu.return
    }
  }
  func.func @main(%out: memref<?xi32>, %size: index, %threads: i32) {
    %one = arith.constant 1 : i32
    %start = gpu.wait async
    %m, %made = gpu.alloc async [%start] (%size) : memref<?xi32>
    %filled = gpu.memset async [%made] %m, %one : memref<?xi32>, i32
    %ran = gpu.launch_func async [%filled] @device::@kernel blocks in (%one, %one, %one) threads in (%threads, %one, %one) : i32 args(%m : memref<?xi32>)
    gpu.wait [%ran]
    gpu.memcpy %out, %m : memref<?xi32>, memref<?xi32>
    gpu.dealloc %m : memref<?xi32>
    return
  }
}"""


def test_the_host_side():
    loads(HOST).call("main", out := np.zeros(3, np.int32), 3, 2)
    assert out.tolist() == [2, 2, 1]
    with pytest.raises(
        MlirError,
        match=r"21:12: error: the block size is \(3, 1, 1\), but the kernel's known_block_size is \(2, 1, 1\)",
    ):
        loads(HOST).call("main", out, 3, 3)


def test_a_fault_names_its_thread_and_the_launch():
    done = command("vector-eval", "-", "--arg", "[0]", "--arg", "1", "--arg", "2", "--trace", stdin=HOST)
    assert (
        "10:12: error: this reads index 1 of dimension 0, but the size is 1, in thread (1, 0, 0) of block (0, 0, 0)"
        in done.stderr
    )
    assert "note: called from here (-:21:12)" in done.stderr
    assert "| %t = 1 in thread (1, 0, 0) of block (0, 0, 0)\n" in done.stderr


def first(limit, statements):
    return f"%in = arith.cmpi ult, %t, %c{limit} : index ; scf.if %in {{ ; {statements} ; }}"


UNDEFINED, CANNOT = "undefined-behaviour", "cannot-run"
FAULTS = [
    (first(3, "HERE gpu.barrier"), {}, UNDEFINED, "all 64 threads must reach this gpu.barrier together, but threads 3-63 went another way, in block (0, 0, 0)"),
    (first(63, "HERE gpu.barrier") + " ; gpu.barrier", {}, UNDEFINED, "but thread 63 went another way"),
    ("scf.for %k = %c0 to %c2 step %c1 { ; %is = arith.cmpi eq, %k, %t : index ; scf.if %is { ; HERE gpu.barrier ; } ; }", {"threads": 2}, UNDEFINED, "thread 1 went another way"),
    (first(1, "func.call @wait() : () -> ()") + " else { ; func.call @wait() : () -> () ; }", {"outside": "func.func @wait() {\nHERE gpu.barrier\nreturn }"}, UNDEFINED, "threads 1-63 went another way"),
    (first(9, "HERE %s = gpu.subgroup_reduce add %id uniform : (i32) -> i32"), {}, UNDEFINED, "lanes 9-63 went another way, in wave 0 of block"),
    (first(30, "HERE " + shuffle("xor", 1, 32)), {}, UNDEFINED, "the first 32 lanes must take part, but this runs without lanes 30-31"),
    ("HERE " + shuffle("xor", 1, 128), {}, UNDEFINED, "the width is 128, but a wave has 64 lanes on gfx942"),
    ("HERE %r, %ok = gpu.shuffle up %id, %i1, %id : i32", {}, UNDEFINED, "the width must be the same in all lanes"),
    ("HERE %x = gpu.thread_id x upper_bound 32", {}, UNDEFINED, "is 32, which its upper_bound of 32 rules out, in thread (32, 0, 0)"),
    ("", {"threads": (64, 32)}, UNDEFINED, "a block has 1 to 1024 threads, but its size is (64, 32, 1)"),
    ("", {"clauses": "dynamic_shared_memory_size %i70000"}, UNDEFINED, "65,536 bytes of LDS on gfx942, but this takes 70,000"),
    ('HERE gpu.printf "%f", %id : i32', {}, UNDEFINED, "%f takes a float, not i32"),
    ('HERE gpu.printf "%d"', {}, UNDEFINED, "there is no value for %d"),
    ('HERE gpu.printf "%n", %id : i32', {}, CANNOT, "the conversion '%n' cannot be evaluated"),
    ("HERE %r = amdgpu.permlane_swap %id 32 : i32", {}, CANNOT, "gfx942 has no instruction for amdgpu.permlane_swap; it is on gfx950"),
    (f"{GET_FOUR} ; HERE %r = amdgpu.raw_buffer_load %m[%i1] sgprOffset %i3 : memref<4xi32>, i32 -> i32", {"outside": FOUR}, UNDEFINED, "sgprOffset moves this across the end"),
    ("%z = vector.broadcast %f0 : f32 to vector<4xf32> ; HERE %d = amdgpu.mfma 16x16x4 %f1 * %f1 + %z blgp = none : f32, f32, vector<4xf32>", {"threads": 32}, UNDEFINED, "v_mfma_f32_16x16x4_f32 takes 64 lanes, but the wave has 32"),
]  # fmt: skip


@pytest.mark.parametrize(("body", "options", "code", "message"), FAULTS, ids=[case[3][:50] for case in FAULTS])
def test_fault_is_reported_at_the_marked_line(body, options, code, message):
    text = launch(body, **options)
    with pytest.raises(MlirError) as stop:
        printed(text.replace("HERE ", ""))
    assert (stop.value.code, stop.value.line) == (
        code,
        text[: text.index("HERE" if body else "gpu.launch")].count("\n") + 1,
    )
    assert message in stop.value.message


def test_only_rdna_can_turn_the_bounds_check_off():
    body = f"{GET_FOUR} ; %r = amdgpu.raw_buffer_load {{boundsCheck = false}} %m[%i4] : memref<4xi32>, i32 -> i32"
    assert by_thread(body, 1, outside=FOUR) == [0]
    with pytest.raises(MlirError, match="this reads outside its buffer, and boundsCheck is false"):
        by_thread(body, 1, "gfx1100", outside=FOUR)


ENDLESS = launch(
    "%true = arith.constant true ; scf.while (%n = %c0) : (index) -> index { ; gpu.barrier ; scf.condition(%true) %n : index ; } do { ; ^bb0(%m: index): ; %next = arith.addi %m, %c1 : index ; scf.yield %next : index ; }"
)


@pytest.mark.parametrize("text", [ENDLESS, launch("", 1, (2**40, 2**40))], ids=["loop", "grid"])
def test_the_step_budget_ends_a_launch(text):
    with pytest.raises(MlirError, match="taken 2,000 steps"):
        printed(text, max_steps=2000)


@pytest.mark.parametrize(("raised", "seen"), [(KeyboardInterrupt, "Interrupted"), (LookupError, "LookupError")])
def test_an_interruption_in_a_background_thread_leaves_nothing_behind(raised, seen):
    class Stopping(Listener):
        blocks = 0

        def wrap_step(self, op, step):
            def counted(frame):
                self.blocks += 1
                if self.blocks == 1000:
                    raise raised
                return step(frame)

            return counted

    def work():
        try:
            run(site, [])
        except Exception as error:
            outcome.extend([type(error).__name__, site.machine.threads, site.machine.depth])

    site, outcome = find_entries(read(ENDLESS), None)[0].start(RunSettings(), print, [Stopping()]), []
    worker = threading.Thread(target=work)
    worker.start()
    worker.join()
    assert outcome == [seen, None, 0]
