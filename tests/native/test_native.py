"""The lowering, proved by running it on this machine: against MLIR's runner, the interpreter and hand arithmetic."""

import itertools
import json
import os
import random
import re
import resource
import signal
from functools import partial
from subprocess import PIPE

import numpy as np
import pytest

from mlirvec.backend.runner import Runner
from mlirvec.interpreter import loads
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.entry import find_entries
from mlirvec.interpreter.io.arrays import from_array
from mlirvec.native.engine import run_native
from tests.support import EXAMPLES, children_of, command, in_function, printed, read, started, wait_until
from tests.support.cases import PROGRAMS
from tests.support.differential import module
from tests.support.scalar_reference import FLOAT_OPS, FORMATS, float_patterns


def native(*arguments, stdin=""):
    return command("vector-eval", *arguments, "--engine", "native", stdin=stdin)


@pytest.fixture
def compared(both_engines):
    yield
    assert both_engines


@pytest.mark.parametrize("path", [p for p in PROGRAMS if "tensor<" not in p.read_text()], ids=lambda path: path.stem)
def test_prints_what_the_runner_printed(path):
    done = native(path)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.sub("base@ = 0x[0-9a-f]+", "base@ = 0x", done.stdout) == path.with_suffix(".out").read_text()


def test_random_programs(compared):
    printed(module([seed for seed in range(24) if "tensor<" not in module([seed])]))


# Names that the statements do not define are arguments: indices are 1, and the rest count up from 1 in each lane.
WITH_ARGUMENTS = """
%r = vector.extract %v[%i, %j] : vector<2xi32> from vector<2x3x2xi32> => vector<2xi32>
%r = vector.extract %v[0, %j, %i] : i32 from vector<2x3x2xi32> => i32
%r = vector.insert %x, %v[%i, %j] : i32 into vector<3x2xi32> => vector<3x2xi32>
%r = vector.insert %x, %v[%i] : vector<2x2xi8> into vector<3x2x2xi8> => vector<3x2x2xi8>
%r = vector.create_mask %i, %j : vector<2x3xi1> => vector<2x3xi1>
%r = vector.transfer_read %m[%i, %i], %p {permutation_map = affine_map<(a, b) -> (b, 0, a)>} : memref<3x4xi16, strided<[9, 2], offset: 3>>, vector<4x2x3xi16> => vector<4x2x3xi16>
vector.transfer_write %v, %m[%i, %i], %k {permutation_map = affine_map<(a, b) -> (b, a)>} : vector<4x2xi4>, memref<3x4xi4> ; %r = arith.addi %i, %i : index => index
%r = vector.transfer_read %m[%i], %p : memref<3xvector<3xf16>>, vector<4x3xf16> => vector<4x3xf16>
%o = arith.constant dense<[0, 4, -1]> : vector<3xi32> ; %k = arith.constant dense<true> : vector<3xi1> ; %r = vector.gather %m[%i, %i] [%o], %k, %p : memref<3x3xi32, strided<[5, 1]>>, vector<3xi32>, vector<3xi1>, vector<3xi32> into vector<3xi32> => vector<3xi32>
%c = vector.type_cast %m : memref<2x3xi32> to memref<vector<2x3xi32>> ; %r = memref.load %c[] : memref<vector<2x3xi32>> => vector<2x3xi32>
%u = memref.cast %m : memref<2x3xi8> to memref<*xi8> ; %w = memref.cast %n : memref<2x3xi8, strided<[1, 2]>> to memref<*xi8> ; memref.copy %u, %w : memref<*xi8> to memref<*xi8> ; %r = memref.dim %u, %i : memref<*xi8> => index
%o = arith.constant 4 : index ; %w = memref.view %m[%o][] : memref<16xi8> to memref<2xi32> ; %r = memref.load %w[%i] : memref<2xi32> => i32
%r = memref.transpose %m (a, b) -> (b, a) : memref<2x3xi32> to memref<3x2xi32, strided<[1, 3]>> => memref<3x2xi32, strided<[1, 3]>>
%a = memref.alloc() : memref<3xi32> ; memref.copy %m, %a : memref<3xi32> to memref<3xi32> ; %r = memref.realloc %a : memref<3xi32> to memref<2xi32> => memref<2xi32>
%r = memref.atomic_rmw mulf %x, %m[%i] : (f16, memref<2xf16>) -> f16 => f16
%r = memref.generic_atomic_rmw %m[%i] : memref<2xi32> { ; ^bb0(%old: i32): ; %new = arith.muli %old, %old : i32 ; memref.atomic_yield %new : i32 ; } => i32
%n = arith.constant -7 : index ; %r = affine.apply affine_map<(a)[s] -> ((a + s) floordiv 4 + (a + s) mod 5 * 10 + s ceildiv 3 * 100)>(%i)[%n] => index
%k = arith.cmpi eq, %i, %j : index ; %r = arith.select %k, %m, %n : memref<2xi32> => memref<2xi32>
%r = scf.execute_region -> i32 { ; cf.switch %x : i32, [default: ^a(%y : i32), 1: ^b, 2: ^a(%x : i32)] ; ^a(%z: i32): ; scf.yield %z : i32 ; ^b: ; %s = arith.addi %x, %y : i32 ; cf.br ^a(%s : i32) ; } => i32
%r = math.ipowi %a, %a : vector<4xi16> => vector<4xi16>
%r = math.fpowi %a, %n : vector<3xf32>, vector<3xi8> => vector<3xf32>
%r = arith.scaling_extf %a, %s : vector<4xf4E2M1FN>, vector<4xf8E8M0FNU> to vector<4xf32> => vector<4xf32>
linalg.transpose ins(%m : memref<2x3x4xi8>) outs(%r : memref<3x4x2xi8>) permutation = [1, 2, 0] => memref<3x4x2xi8>
linalg.broadcast ins(%m : memref<3xi8>) outs(%r : memref<3x2xi8>) dimensions = [1] => memref<3x2xi8>
linalg.fill ins(%x : f32) outs(%r : memref<3xf32>) => memref<3xf32>
linalg.map { arith.addi } ins(%m, %n : memref<2x3xi32>, memref<2x3xi32>) outs(%r : memref<2x3xi32>) => memref<2x3xi32>
linalg.reduce { arith.addi } ins(%m : memref<2x3xi32>) outs(%r : memref<3xi32>) dimensions = [0] => memref<3xi32>
linalg.generic {indexing_maps = [affine_map<(a) -> (a)>], iterator_types = ["parallel"]} outs(%r : memref<3xindex>) { ; ^bb0(%old: index): ; %at = linalg.index 0 : index ; %new = arith.muli %at, %old : index ; linalg.yield %new : index ; } => memref<3xindex>
"""


@pytest.mark.parametrize("line", WITH_ARGUMENTS.strip().splitlines())
def test_values_that_are_known_only_at_run_time(line, compared):
    statements, type_ = line.split(" => ")
    text = in_function(statements.replace(" ; ", "\n") + f"\nreturn %r : {type_}", f"-> {type_}")
    arguments = []
    for written in re.split(r"%\w+: ", text.partition(") ->")[0])[1:]:
        shape = [int(size) for size in re.findall(r"(\d+)x", written)]
        counted = np.arange(1, 1 + np.prod(shape, dtype=int)).reshape(shape)
        arguments.append(counted % 2 if "i1>" in written else counted % 16 if "i4>" in written else counted)
    loads(text).call("main", *arguments)


@pytest.mark.parametrize("name", [*(name for name in FORMATS if FORMATS[name].width <= 8), "f8E8M0FNU"])
def test_every_small_float_widens_and_each_tie_rounds(name, compared):
    width = int(name[1])
    bits, small, wide = (f"vector<{1 << width}x{element}>" for element in (f"i{width}", name, "f32"))
    body = f"%s = arith.bitcast %a : {bits} to {small}\n%r = arith.extf %s : {small} to {wide}\nreturn %r : {wide}"
    numbers = loads(in_function(body, f"-> {wide}")).call("main", np.arange(1 << width))
    finite = np.unique(numbers[np.isfinite(numbers)]).astype(np.float64)
    ties = [(a + b) / 2 for a, b in itertools.pairwise(finite)] + [finite[-1] * 1.04, finite[-1] * 1.99]
    buffers = f"memref<{len(ties)}xf32>", f"memref<{len(ties)}x{name}>"
    body = f"linalg.copy ins(%a : {buffers[0]}) outs(%r : {buffers[1]})"
    loads(in_function(body)).call("main", np.array(ties), np.zeros(len(ties)) + 1)


@pytest.mark.parametrize("name", FORMATS)
def test_float_ops_on_edge_values(name, compared):
    numbers, generator = [FORMATS[name].decode(pattern) for pattern in float_patterns(FORMATS[name])], random.Random(0)
    triples = np.array([(a, b, generator.choice([*numbers, -a * b])) for a, b in itertools.product(numbers, repeat=2)])
    ops = [op for op in FLOAT_OPS if FORMATS[name].specials != "none" or not re.search("div|rem|sqrt", op)]
    ops = [op.replace("vector.fma", "math.fma") for op in ops]
    inputs, results = f"memref<{len(triples)}x3x{name}>", f"memref<{len(triples)}x{len(ops)}x{name}>"
    body = [f"%{each} = affine.load %in[%i, {place}] : {inputs}" for place, each in enumerate("abc")]
    body += (f"%r{n} = {op} : {name}\naffine.store %r{n}, %out[%i, {n}] : {results}" for n, op in enumerate(ops))
    loop = "\n".join([f"affine.for %i = 0 to {len(triples)} {{", *body, "}"])
    loads(in_function(loop)).call("main", triples, np.zeros((len(triples), len(ops))))


def test_arguments_and_scalable_vectors():
    done = native(EXAMPLES / "saxpy.mlir", "--arg", "2", "--arg", "iota:6", "--arg", "[1,1,1,1,1,1]", "--vscale", "3")
    assert done.stdout == "%x = ( 0, 1, 2, 3, 4, 5 )\n%y = ( 1, 3, 5, 7, 9, 11 )\n"


def test_a_function_may_have_the_name_of_one_of_the_c_library():
    text = "func.func @sin(%x: f64) -> f64 {\n%r = math.sin %x : f64\nreturn %r : f64\n}"
    assert native("-", "--arg", "1", stdin=text).stdout == "0.841471\n"


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("%t = tensor.empty() : tensor<2xf32>", "-:2:6: error: tensor<2xf32> has no place in memory yet"),
        ("gpu.barrier", "-:2:1: error: gpu.barrier needs a GPU"),
        ('"my.op"() : () -> ()', "-:2:1: error: my.op cannot be lowered"),
        ('%no = arith.constant false\ncf.assert %no, "never"', "-:3:1: error: assertion failed: never"),
    ],
)
def test_it_stops_at_the_line_and_never_falls_back(statement, message):
    done = native("-", stdin=in_function(statement))
    assert (done.returncode, done.stdout) == (1, "") and done.stderr.startswith(message)


def test_a_crash_costs_one_message_and_no_output():
    body = 'vector.print str "before\\n"\n%r = memref.load %m[%i] : memref<2xf32>\nreturn %r : f32'
    done = native("-", "--arg", "0", "--arg", str(1 << 58), stdin=in_function(body, "-> f32"))
    assert (done.returncode, done.stdout) == (1, "before\n")
    assert done.stderr.startswith("-:1:1: error: the compiled code crashed (seg") and done.stderr.count("error") == 1


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_an_endless_loop_ends_with_the_command(tmp_path, sent, status):
    path = tmp_path / "forever.mlir"
    path.write_text('func.func @main() {\nvector.print str "go\\n"\ncf.br ^a\n^a:\ncf.br ^a\n}')
    with started("vector-eval", path, "--engine", "native", stdout=PIPE, stderr=PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "go\n"
            process.send_signal(sent)
            # The pipes close only once no process is left that holds them.
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == status and "Traceback" not in errors


def test_a_killed_worker_costs_one_message():
    line = ["vector-eval", "-", "--engine", "native", "--json"]
    with started(*line, stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True) as process:
        wait_until(lambda: children_of(process.pid))
        os.kill(children_of(process.pid)[0], signal.SIGKILL)
        output, errors = process.communicate(in_function(""), timeout=60)
    assert process.returncode == 1 and errors.startswith("-:1:1: error: this could not be compiled (killed")
    assert len(json.loads(output)["errors"]) == 1


def test_memory_larger_than_one_message_goes_there_and_back():
    last, type_ = 5_000_000 - 1, "memref<5000000xi32>"
    body = f"%i = arith.constant {last} : index\n%x = memref.load %m[%i] : {type_}\n%y = arith.addi %x, %x : i32\nmemref.store %y, %m[%i] : {type_}"
    given = np.arange(last + 1, dtype=np.int32)
    program = read(in_function(body))
    entry = find_entries(program, None)[0]
    site = entry.start(RunSettings(), print)
    memory = from_array(site, given, entry.signature.inputs[0])
    with Runner() as runner:
        run_native(runner, entry, site, [memory])
    assert np.array_equal(memory.read_all().data, [*given[:-1].tolist(), 2 * last])


def test_the_worker_imports_nothing_from_the_folder_of_the_file(tmp_path):
    for name in ("ctypes", "llvmlite", "sitecustomize"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('outside code ran')")
    done = command("vector-eval", EXAMPLES / "matmul.mlir", "--engine", "native", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "( ( 14, 32 ), ( 32, 77 ) )\n")


def test_a_worker_that_cannot_start_costs_one_message():
    few_files = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (8, 8))
    done = command("vector-eval", "-", "--engine=native", stdin=in_function(""), preexec_fn=few_files)
    assert done.returncode == 1 and "(no process could be started: too many open files)" in done.stderr
