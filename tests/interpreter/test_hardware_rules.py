"""Rules that come from AMD's chips and differ between them. docs/gpu.md states each."""

import numpy as np
import pytest

from mlirvec.interpreter import MlirError
from tests.support import printed
from tests.support.launching import across_wave, by_thread, launch

HALVES = "memref.global @h : memref<3xf16> = dense<[1.0, 2.0, 3.0]>"
FAT = "memref<3xf16, #amdgpu.address_space<fat_raw_buffer>>"
CAST = f"%h = memref.get_global @h : memref<3xf16> ; %fat = amdgpu.fat_raw_buffer_cast %h : memref<3xf16> to {FAT}"


@pytest.mark.parametrize(
    ("target", "expected"), [("gfx942", [[1, 2, 0, 0], [2, 3, 0, 0]]), ("gfx1100", [[1, 2, 3, 0], [2, 3, 0, 0]])]
)
def test_cdna_checks_bounds_by_dwords(target, expected):
    body = f"{CAST} ; %r = vector.load %fat[%t] : {FAT}, vector<4xf16>"
    assert by_thread(body, 2, target, "vector<4xf16>", outside=HALVES) == expected


def test_a_narrow_or_masked_access_reaches_the_last_element():
    assert by_thread(f"{CAST} ; %r = memref.load %fat[%t] : {FAT}", 4, type_="f16", outside=HALVES) == [1, 2, 3, 0]
    masked = f"{CAST} ; %k = vector.constant_mask [4] : vector<5xi1> ; %p = arith.constant dense<9.0> : vector<5xf16> ; %r = vector.maskedload %fat[%t], %k, %p : {FAT}, vector<5xi1>, vector<5xf16> into vector<5xf16>"
    assert by_thread(masked, 2, type_="vector<5xf16>", outside=HALVES) == [[1, 2, 3, 0, 9], [2, 3, 0, 0, 9]]


def test_a_byte_offset_wraps_at_32_bits():
    body = f"{CAST} ; %far = arith.addi %t, %c{2**31} : index ; %r = memref.load %fat[%far] : {FAT}"
    assert by_thread(body, 4, type_="f16", outside=HALVES) == [1, 2, 3, 0]


def test_lds_from_allocs_and_globals_counts():
    half = "memref<8192xf32, #gpu.address_space<workgroup>>"
    body = f"%a = memref.alloc() : {half} ; %b = memref.get_global @b : {half}"
    outside = f'memref.global "private" @b : {half}'
    assert printed(launch(body, 2, 2, outside=outside)) == ""
    too_much = launch(body, outside=outside, clauses="dynamic_shared_memory_size %i4")
    with pytest.raises(MlirError, match="65,536 bytes of LDS on gfx942, but this takes 65,540 with the other buffers"):
        printed(too_much)
    assert printed(too_much, target="gfx950") == ""


def mfma(a, target, blgp="none"):
    types = ["vector<4xf16>", "vector<4xf16>", "vector<4xf32>"]
    fragments = [np.full((64, 4), a, np.float16), np.full((64, 4), 1024, np.float16), np.zeros((64, 4), np.float32)]
    op = f"amdgpu.mfma 16x16x16 %a * %b + %acc blgp = {blgp} : {', '.join(types)}"
    return across_wave(op, types, fragments, target)[0, 0]


def test_only_gfx90a_flushes_subnormal_factors():
    assert [mfma(2**-15, target) for target in ("gfx90a", "gfx942")] == [0, 16 * 2**-15 * 1024]
    assert mfma(2**-14, "gfx90a") == 1


def test_blgp_left_this_instruction_with_cdna3():
    assert mfma(1, "gfx90a", "bcast_first_16") == 16 * 1024
    with pytest.raises(MlirError, match="v_mfma_f32_16x16x16_f16 takes no blgp on gfx942"):
        mfma(1, "gfx942", "bcast_first_16")


@pytest.mark.parametrize(("type_", "targets"), [("f8E4M3FNUZ", ["gfx942"]), ("f8E4M3FN", ["gfx950", "gfx1201"])])
def test_each_target_converts_only_its_own_fp8(type_, targets):
    body = f"%p = arith.constant dense<1.5> : vector<4x{type_}> ; %r = amdgpu.ext_packed_fp8 %p[0] : vector<4x{type_}> to f32"
    for target in ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"):
        if target in targets:
            assert by_thread(body, 1, target, "f32") == [1.5]
        else:
            with pytest.raises(MlirError, match=f"{target} has no instruction for converting {type_}"):
                by_thread(body, 1, target, "f32")


COUNTERS, ONE = "memref<200xi32>", "memref<1xi32, strided<[1], offset: ?>>"
ADDING = [
    f"%r = memref.atomic_rmw addi %id, %m[%i] : (i32, {COUNTERS}) -> i32",
    f"%r = memref.generic_atomic_rmw %m[%i] : {COUNTERS} {{ ; ^bb0(%old: i32): ; %new = arith.addi %old, %id : i32 ; memref.atomic_yield %new : i32 ; }}",
    f"%p = memref.subview %m[%i] [1] [1] : {COUNTERS} to {ONE} ; %r = func.call @atomic_add(%p, %id) : ({ONE}, i32) -> i32",
]


def with_counters(statements, cells):
    body = f"%m = memref.get_global @m : {COUNTERS} ; %i = arith.remui %t, %c{cells} : index ; {statements}"
    outside = f"memref.global @m : {COUNTERS} = dense<5>\nfunc.func private @atomic_add({ONE}, i32) -> i32"
    return by_thread(body, 200, outside=outside)


@pytest.mark.parametrize("cells", [1, 3, 70, 200])
@pytest.mark.parametrize("statements", ADDING, ids=["atomic_rmw", "generic", "OpenCL"])
def test_atomics_take_turns_in_the_order_of_the_threads(statements, cells):
    assert with_counters(statements, cells) == [5 + sum(range(t % cells, t, cells)) for t in range(200)]


def test_only_the_first_thread_at_an_element_wins_a_compare_and_swap():
    swap = f"%k = arith.index_cast %i : index to i32 ; %r = amdgpu.raw_buffer_atomic_cmpswap %id, %i5 -> %m[%k] : i32 -> {COUNTERS}, i32"
    assert with_counters(swap, 3) == [5 if t < 3 else t % 3 for t in range(200)]


def test_vector_loads_of_opencl_by_all_threads():
    outside = f"memref.global @m : {COUNTERS} = dense<{list(range(200))}>\nfunc.func private @vload4(i64, {COUNTERS}) -> vector<4xi32>"
    body = f"%m = memref.get_global @m : {COUNTERS} ; %k = arith.index_cast %t : index to i64 ; %r = func.call @vload4(%k, %m) : (i64, {COUNTERS}) -> vector<4xi32>"
    assert by_thread(body, 50, type_="vector<4xi32>", outside=outside) == np.arange(200).reshape(50, 4).tolist()
    with pytest.raises(MlirError, match=r"reads elements 200 to 203, but the memref has 200, in thread \(50, 0, 0\)"):
        by_thread(body, 64, type_="vector<4xi32>", outside=outside)
