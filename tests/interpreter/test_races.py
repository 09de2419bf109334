"""Data races. What races follows from the definition in docs/races.md."""

import json
import re

import numpy as np
import pytest

from mlirvec.interpreter import MlirError, loads
from mlirvec.interpreter.launch import running
from mlirvec.interpreter.races import check
from tests.support import EXAMPLES, command, printed
from tests.support.launching import launch
from tests.support.random_kernels import Kernel

LDS, GLOBAL = "memref<128xi32, #gpu.address_space<workgroup>>", "memref<128xi32>"
GET = f"%m = memref.get_global @m : {GLOBAL}"
OUTSIDE = f"""memref.global @m : {GLOBAL} = dense<0>
func.func private @barrier(i32)
func.func private @_Z10atomic_addPU3AS1Vii({GLOBAL}, i32) -> i32
func.func @peek(%m: {GLOBAL}, %i: index) {{
%x = memref.load %m[%i] : {GLOBAL}
return
}}"""


def kernel(body, threads=128, blocks=1):
    return launch(f"{GET} ; {body}", threads, blocks, clauses=f"workgroup(%lds : {LDS})", outside=OUTSIDE)


def exchange(memory, between, distance=64):
    """Each thread writes its own element, and then reads that of another."""
    type_ = LDS if memory == "lds" else GLOBAL
    return f"memref.store %id, %{memory}[%t] : {type_} ; {between} ; %u = arith.xori %t, %c{distance} : index ; %x = memref.load %{memory}[%u] : {type_}"


def race_in(text, **options):
    with pytest.raises(MlirError) as stop:
        printed(text, **options)
    assert stop.value.code == "data-race"
    return [stop.value.message, *(re.sub(r"\(line (\d+)\)", lambda m: f"[{text.splitlines()[int(m[1]) - 1].split(' :')[0]}]", note) for note in stop.value.__notes__)]  # fmt: skip


ORDERED = {
    "barrier": kernel(exchange("lds", "gpu.barrier")),
    "barrier, global": kernel(exchange("m", "gpu.barrier")),
    "LDS barrier": kernel(exchange("lds", "amdgpu.lds_barrier")),
    "OpenCL's local fence": kernel(exchange("lds", "func.call @barrier(%i1) : (i32) -> ()")),
    "OpenCL's global fence": kernel(exchange("m", "func.call @barrier(%i2) : (i32) -> ()")),
    "one wave": kernel(exchange("lds", "", 63)),
    "each block's own LDS": kernel(f"%b = arith.index_cast %bx : index to i32 ; memref.store %b, %lds[%t] : {LDS}", blocks=3),
    "the same value": kernel(f"memref.store %i7, %m[%c0] : {GLOBAL}", blocks=3),
    "atomics": kernel(f"%x = memref.atomic_rmw addi %id, %m[%c0] : (i32, {GLOBAL}) -> i32", blocks=3),
    "OpenCL's atomics": kernel(f"%x = func.call @_Z10atomic_addPU3AS1Vii(%m, %id) : ({GLOBAL}, i32) -> i32", blocks=2),
    "a launch after a launch": kernel(f"memref.store %id, %m[%t] : {GLOBAL} ; gpu.terminator ; }} ; gpu.launch blocks(%a, %b, %c) in (%d = %c1, %e = %c1, %f = %c1) threads(%g, %h, %j) in (%k = %c128, %l = %c1, %n = %c1) {{ ; {GET} ; %x = memref.load %m[%c0] : {GLOBAL}"),
}  # fmt: skip


@pytest.mark.parametrize("text", ORDERED.values(), ids=ORDERED)
def test_no_race(text):
    assert printed(text) == ""


def test_the_size_of_a_wave_decides():
    text = kernel(exchange("lds", "", 32))
    assert printed(text, target="gfx942") == ""
    assert "thread 0 reads %lds[32] while thread 32 may still be writing it" in race_in(text, target="gfx1100")[0]


def test_a_missing_barrier_before_lds_is_used_again():
    assert race_in(kernel(f"scf.for %k = %c0 to %c2 step %c1 {{ ; {exchange('lds', 'gpu.barrier')} ; }}")) == [
        "data race: thread 0 overwrites %lds[0] while thread 64 may still be reading it, in block (0, 0, 0)",
        "the read by thread 64 is here, in trip 1 of the loop over %k [%x = memref.load %lds[%u]]",
        "this write by thread 0 is in trip 2 of the loop over %k",
        "a barrier after that read, where all threads of the block pass, would order them",
    ]


def test_trips_of_a_loop_of_branches():
    body = f"cf.br ^again(%c0 : index) ; ^again(%k: index): ; {exchange('lds', 'gpu.barrier')} ; %n = arith.addi %k, %c1 : index ; %more = arith.cmpi ult, %n, %c2 : index ; cf.cond_br %more, ^again(%n : index), ^done ; ^done:"
    assert race_in(kernel(body))[1:3] == [
        "the read by thread 64 is here, in trip 1 of the loop at ^again [%x = memref.load %lds[%u]]",
        "this write by thread 0 is in trip 2 of the loop at ^again",
    ]


@pytest.mark.parametrize(
    "barrier",
    [
        "amdgpu.lds_barrier",
        "gpu.barrier memfence [#gpu.address_space<workgroup>]",
        "func.call @barrier(%i1) : (i32) -> ()",
    ],
)
def test_a_barrier_that_fences_only_lds(barrier):
    assert "lies between them, but does not fence global memory" in race_in(kernel(exchange("m", barrier)))[-1]


def test_blocks_are_never_ordered():
    body = f"%x = memref.load %m[%c5] : {GLOBAL} ; gpu.barrier ; %y = arith.addi %x, %i1 : i32 ; memref.store %y, %m[%c5] : {GLOBAL}"
    message, _, remedy = race_in(kernel(body, 1, (1, 2)))
    assert message == (
        "data race: thread 0 of block (0, 0, 0) overwrites %m[5] while thread 0 of block (0, 1, 0) may still be reading it"
    )
    assert remedy.startswith("no barrier orders two blocks")


def test_threads_of_a_wave_that_write_different_values_in_one_op():
    message, _, remedy = race_in(kernel(f"memref.store %id, %lds[%ty] : {LDS}", (2, 2)))
    assert "thread (1, 0, 0) overwrites %lds[0] while thread (0, 0, 0) may still be writing another value" in message
    assert remedy.startswith("no barrier can order threads within one op")


def test_an_atomic_races_with_a_plain_access_in_a_callee():
    body = f"func.call @peek(%m, %c3) : ({GLOBAL}, index) -> () ; %x = memref.atomic_rmw addi %id, %m[%c3] : (i32, {GLOBAL}) -> i32"
    message, other, _ = race_in(kernel(body))
    assert "thread 0 updates %m[3] while thread 127 may still be reading it" in message
    assert "in a call of @peek [%x = memref.load %m[%i]]" in other


def test_one_by_one_and_all_at_once_find_the_same():
    """A DMA has no form for all threads."""
    body = f"memref.store %id, %m[%t] : {GLOBAL} ; %own = memref.alloca() : {GLOBAL} ; memref.dma_start %m[%c64], %own[%c0], %c1, %own[%c1] : {GLOBAL}, {GLOBAL}, {GLOBAL}"
    assert "thread 0 reads %m[64] while thread 64 may still be writing it" in race_in(kernel(body))[0]


@pytest.mark.parametrize("blocks_at_once", [1, 3])
def test_random_kernels_race_just_where_the_definition_says(monkeypatch, blocks_at_once):
    monkeypatch.setattr(running, "_MOST_THREADS", 1 if blocks_at_once == 1 else 1024)
    monkeypatch.setattr(check, "_EVENTS_ALWAYS_KEPT", 0)
    racy = 0
    for seed in range(blocks_at_once * 100, blocks_at_once * 100 + 80):
        each = Kernel(seed)
        try:
            loads(each.text).call("main", np.zeros(1024, np.int8), target="gfx1100")
            assert not each.racing_lines(), seed
        except MlirError as error:
            assert (error.line, int(re.search(r"line (\d+)", error.__notes__[0])[1])) in each.racing_lines(), seed
            racy += 1
    assert 20 < racy < 60


def host(body):
    constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(5))
    return (
        f"{OUTSIDE}\nfunc.func @main() {{\n{constants}%one = arith.constant 1 : i32\n{GET}\n{body}\nreturn\n}}".replace(
            " ; ", "\n"
        )
    )


LOOPS = ["scf.parallel (%i) = (%c0) to (%c4) step (%c1)", "scf.forall (%i) in (4)", "affine.parallel (%i) = (0) to (4)"]


def adding(index):
    return f"%x = memref.load %m[{index}] : {GLOBAL} ; %y = arith.addi %x, %one : i32 ; memref.store %y, %m[{index}] : {GLOBAL}"


@pytest.mark.parametrize("loop", LOOPS)
def test_iterations_of_a_parallel_loop(loop):
    message, other, _, remedy = race_in(host(f"{loop} {{ ; {adding('%c2')} ; }}"))
    assert message == "data race: iteration 1 reads %m[2] while iteration 0 may be writing it"
    assert other == "the write is here, in iteration 0 of the loop over %i [memref.store %y, %m[%c2]]"
    assert remedy.startswith(f"the iterations of this {loop.split()[0]} must not depend on each other")
    for body in (
        f"scf.for %k = %c0 to %c2 step %c1 {{ ; {adding('%i')} ; }}",
        f"memref.store %one, %m[%c0] : {GLOBAL}",
        f"%x = memref.atomic_rmw addi %one, %m[%c0] : (i32, {GLOBAL}) -> i32",
        "%own = memref.alloca() : memref<index> ; memref.store %i, %own[] : memref<index>",
    ):
        assert printed(host(f"{loop} {{ ; {body} ; }} ; {loop} {{ ; {adding('%i')} ; }}")) == ""


def test_nested_parallel_loops_blame_the_one_whose_iterations_meet():
    def nest(index):
        return host(f"scf.forall (%i) in (2) {{ ; affine.parallel (%j) = (0) to (2) {{ ; {adding(index)} ; }} ; }}")

    assert "this affine.parallel must" in race_in(nest("%i"))[-1]
    assert "this scf.forall must" in race_in(nest("%j"))[-1]


def test_a_value_that_an_iteration_overwrites_itself_still_races():
    first = f"%is = arith.cmpi eq, %i, %c0 : index ; scf.if %is {{ ; %two = arith.constant 2 : i32 ; memref.store %two, %m[%c0] : {GLOBAL} ; }}"
    _, other, *_ = race_in(host(f"scf.forall (%i) in (2) {{ ; {first} ; memref.store %one, %m[%c0] : {GLOBAL} ; }}"))
    assert other.endswith("[memref.store %two, %m[%c0]]")


def test_slices_of_a_shared_tensor_that_overlap():
    def text(size):
        part = f"tensor<{size}xindex>"
        return host(
            f"%e = tensor.empty() : tensor<4xindex> ; %r = scf.forall (%i) in (3) shared_outs(%o = %e) -> tensor<4xindex> {{ ; %s = tensor.splat %i : {part} ;"
            f" scf.forall.in_parallel {{ ; tensor.parallel_insert_slice %s into %o[%i] [{size}] [1] : {part} into tensor<4xindex> ; }} ; }}"
        )

    assert printed(text(1)) == ""
    assert (
        race_in(text(2))[0]
        == "data race: iteration 1 overwrites %o[1] while iteration 0 may be writing another value to it"
    )


def test_the_command_reports_the_example_and_can_be_told_not_to_look():
    path = EXAMPLES / "kernels/racy_matmul.mlir"
    lines = path.read_text().splitlines()
    done = command("vector-eval", path, "--json")
    (error,) = json.loads(done.stdout)["errors"]
    assert (done.returncode, error["code"]) == (1, "data-race")
    assert "memref.store %from_b" in lines[error["line"] - 1]
    assert "memref.load %right" in lines[error["notes"][0]["line"] - 1]
    assert command("vector-eval", path, "--no-race-check").stdout == "192\n"
    mended = path.read_text().replace("// gpu.barrier", "gpu.barrier")
    assert command("vector-eval", "-", stdin=mended).stdout == "192\n"


def test_the_api_can_be_told_not_to_look():
    assert printed(kernel(exchange("lds", "")), check_races=False) == ""
