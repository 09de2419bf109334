"""Threads that wait in a loop for others which cannot run, and loops that only look like that."""

import pytest

from mlirvec.interpreter import MlirError, loads
from tests.support import command
from tests.support.large_runs import WAITS, meeting
from tests.support.launching import launch

FLAG = "%m = memref.alloc() : memref<i32> ; memref.store %i0, %m[] : memref<i32>"


def atomic(kind, operand):
    return f"%seen = memref.atomic_rmw {kind} {operand}, %m[] : (i32, memref<i32>) -> i32"


def in_scf(look):
    return f"scf.while : () -> () {{ ; {look} ; scf.condition(%waits) ; }} do {{ ; scf.yield ; }}"


def in_cf(look):
    loop = f"cf.br ^wait ; ^wait: ; {look} ; cf.cond_br %waits, ^wait, ^done ; ^done:"
    return f"scf.execute_region {{ ; {loop} ; scf.yield ; }}"


def carrying(look):
    before = f"{look} ; scf.condition(%waits) %seen : i32"
    return f"%last = scf.while (%a = %id) : (i32) -> i32 {{ ; {before} ; }} do {{ ; ^bb0(%b: i32): ; %c = arith.addi %b, %id : i32 ; scf.yield %c : i32 ; }}"


loops = pytest.mark.parametrize("loop", [in_scf, in_cf, carrying])


@loops
def test_a_wave_that_waits_for_a_later_one_is_stopped(loop):
    wait = loop(f"{atomic('addi', '%i0')} ; %waits = arith.cmpi eq, %seen, %i0 : i32")
    body = f"%first = arith.cmpi ult, %t, %c64 : index ; scf.if %first {{ ; {wait} ; }} else {{ ; {atomic('addi', '%i1')} ; }}"
    with pytest.raises(MlirError, match=r"thread \(0, 0, 0\) of block \(0, 0, 0\) would spin here for ever"):
        loads(launch(body, 128, first=FLAG)).call("main", max_steps=100_000)


@loops
def test_threads_that_wait_for_a_lock_are_stopped(loop):
    lock = loop(f"{atomic('assign', '%i1')} ; %waits = arith.cmpi eq, %seen, %i1 : i32")
    with pytest.raises(MlirError, match=r"thread \(1, 0, 0\) of block \(0, 0, 0\) would spin"):
        loads(launch(f"{lock} ; {atomic('assign', '%i0')}", first=FLAG)).call("main", max_steps=100_000)


@pytest.mark.parametrize("wait", WAITS)
def test_blocks_meet_only_if_they_run_at_once(wait):
    assert command("vector-eval", "-", stdin=meeting(WAITS[wait], 16, 1024)).returncode == 0
    done = command("vector-eval", "-", stdin=meeting(WAITS[wait], 17, 1024))
    assert done.returncode == 1 and "for ever" in done.stderr
    assert "block (16, 0, 0) and those after it do not start" in done.stderr


@loops
def test_a_loop_that_counts_in_memory_goes_on(loop):
    count = loop(f"{atomic('addi', '%i1')} ; %waits = arith.cmpi ult, %seen, %i300 : i32")
    assert (
        command(
            "vector-eval",
            "-",
            stdin=launch(f"{count} ; {atomic('addi', '%i0')} ; vector.print %seen : i32", 1, first=FLAG),
        ).stdout
        == "301\n"
    )


@loops
def test_a_loop_that_is_entered_again_and_again_goes_on(loop):
    once = loop(f"{atomic('addi', '%i0')} ; %waits = arith.cmpi ne, %seen, %i0 : i32")
    text = launch(f"scf.for %n = %c0 to %c300 step %c1 {{ ; {once} ; }} ; vector.print %t : index", 2, first=FLAG)
    assert command("vector-eval", "-", stdin=text).stdout == "0\n1\n"


def test_a_loop_that_counts_in_a_value_goes_on():
    body = """cf.br ^again(%id : i32) ; ^again(%n: i32): ; %next = arith.addi %n, %i1 : i32
    %more = arith.cmpi ult, %next, %i300 : i32 ; cf.cond_br %more, ^again(%next : i32), ^done ; ^done: ; vector.print %next : i32"""
    assert command("vector-eval", "-", stdin=launch(body, 2)).stdout == "300\n300\n"


def test_a_loop_that_waits_for_the_clock_goes_on():
    look = "%now = func.call @nanoTime() : () -> i64 ; %waits = arith.cmpi slt, %now, %end : i64"
    first = "%start = func.call @nanoTime() : () -> i64 ; %span = arith.constant 100000000 : i64 ; %end = arith.addi %start, %span : i64"
    text = launch(
        f"{first} ; {in_scf(look)} ; vector.print %t : index", 1, outside="func.func private @nanoTime() -> i64"
    )
    assert command("vector-eval", "-", stdin=text).stdout == "0\n"
