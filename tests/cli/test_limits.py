"""The commands, on texts that are very large, very deep or damaged."""

import random

import numpy as np
import pytest

from tests.support import command, extremes, in_function, mutant_stages
from tests.support.large_runs import LARGE_RUNS
from tests.support.mutants import Mutator, groups_of
from tests.support.wire import Wire


def test_large_weights_run_natively_and_stay_out_of_the_assembly():
    numbers = np.arange(7, 300_007, dtype="<i4")
    text = extremes.with_weights(f'dense<"0x{numbers.tobytes().hex()}">', "300000xi32")
    assert command("vector-eval", "-", "--engine", "native", stdin=text).stdout == "8\n"
    shown = command(
        "vector-lower", "-", stdin=text.replace("@main()", "@main() -> i32").replace("return", "return %x : i32")
    ).stdout
    assert "1,200,000 bytes are left out" in shown and "w@rel32" in shown and len(shown) < 20_000


def test_the_deepest_regions_work_everywhere():
    text = extremes.DEEP["ifs"](195)
    assert command("vector-eval", "-", stdin=text).stdout == "191\n"
    assert command("vector-lower", "-", stdin=text.replace("vector.print %a : index", "")).returncode == 0
    with Wire().start() as server:
        for each in (
            text,
            extremes.DEEP["modules"](195),
            extremes.DEEP["tuples"](20_000),
            extremes.DEEP["dimensions"](70),
        ):
            server.open(each)
            assert server.failures([(2, 3), (200, 8)]) == []


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        (extremes.DEEP["dimensions"](70), [], "24 dimensions at most, not 70"),
        (in_function(f"%m = memref.alloc() : memref<{'1x' * 70}i8>"), [], "24 dimensions at most"),
        (extremes.LARGE["huge matmul"](), ["--max-steps", "5000"], "5,000 steps"),
        (in_function("%m = memref.alloc() : memref<memref<?xi8>>"), [], "cannot be evaluated"),
        (extremes.LARGE["huge vector"](), [], "--max-memory raises it"),
        (extremes.LARGE["huge integer"](), [], "1 to 8192 bits"),
    ],
    ids=range(6),
)
def test_a_run_stops_at_a_limit(text, flags, words):
    done = command("vector-eval", "-", *flags, stdin=text)
    assert done.returncode == 1 and words in done.stderr


def test_a_file_that_is_too_large_is_not_read(tmp_path):
    with (tmp_path / "large.mlir").open("wb") as file:
        file.truncate(2**30 + 1)
    done = command("vector-check", tmp_path)
    assert done.returncode == 2 and "1 GiB at most" in done.stderr


@pytest.fixture(scope="module")
def mutator():
    return Mutator(groups_of([], longest=1500))


@pytest.mark.parametrize("stage", ["evaluate", "compile_for_gpu", "trace", "compare", "bisect", "debug"])
def test_mutants_raise_nothing(stage, mutator, tmp_path):
    chance, taken = random.Random(stage), 0
    for _ in range(500):
        original, text = mutator.mutant(chance)
        program = mutant_stages.check(text)
        if subject := program and mutant_stages.subject_of(original, program, chance, tmp_path):
            taken += getattr(mutant_stages, stage)(subject) not in ("refused", "unknown")
        if taken == 5:
            break
    assert taken == 5


@pytest.mark.parametrize("name", ["blocks that spin", "huge vectors of threads", "too many structs", "huge generic"])
def test_a_large_run_is_refused_with_its_limit(name):
    case = LARGE_RUNS[name]
    done = command("vector-eval", "-", *case.flags.split(), stdin=case.text)
    assert done.returncode == 1 and case.words in done.stderr


@pytest.mark.parametrize(
    ("name", "text", "flags", "words"),
    [
        (
            "vector-eval",
            """func.func @f(%a: memref<1x1x8xi8>, %b: memref<2xi8>, %c: memref<1x1x3xi8>) {
              linalg.pooling_ncw_sum {strides = dense<0xFFFFFFFFFFFFFFFE> : tensor<1xi64>}
                ins(%a, %b : memref<1x1x8xi8>, memref<2xi8>) outs(%c : memref<1x1x3xi8>)
              return
            }""",
            ["--arg=0"] * 3,
            "of 32 bits at most",
        ),
        (
            "vector-lower",
            """llvm.func @f(%a: vector<4xbf16>, %c: vector<4xf32>) -> vector<4xf32> {
              %z = llvm.mlir.constant(0 : i32) : i32
              %r = rocdl.mfma.f32.16x16x16f16 %a, %a, %c, %z, %z, %z
                : (vector<4xbf16>, vector<4xbf16>, vector<4xf32>, i32, i32, i32) -> vector<4xf32>
              llvm.return %r : vector<4xf32>
            }""",
            [],
            "takes f16 in the lhs, not bf16",
        ),
    ],
    ids=["stride", "elements"],
)
def test_what_the_verifier_lets_pass_is_refused_by_its_cause(name, text, flags, words):
    done = command(name, "-", *flags, stdin=text)
    assert done.returncode == 1 and words in done.stderr
