"""A short run imports only what it needs."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from tests.support import EXAMPLES, command, in_function


def python(code, *arguments):
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout


def imported_by(module, *arguments):
    report = "import atexit, os, sys; os._exit = sys.exit; atexit.register(lambda: print(*sys.modules))"
    return set(python(f"{report}; from mlirvec.cli.{module}.main import main; main()", *arguments).split())


@pytest.mark.parametrize("engine", ["numpy", "native"])
def test_a_run_leaves_out_what_is_slow_to_import(engine):
    imported = imported_by("evaluate", EXAMPLES / "matmul.mlir", "--engine", engine)
    assert {"numpy", "mlirvec.dialects.vector.compute"} <= imported
    slow = "llvmlite pygls tqdm ml_dtypes multiprocessing numpy.ma numpy.random"
    unused = "mlirvec.dialects.linalg mlirvec.dialects.lints.checks mlirvec.dialects.device_functions.table mlirvec.interpreter.ops.tensor"
    assert imported & {*slow.split(), *unused.split()} == set()


@pytest.mark.parametrize(
    ("file", "absent"), [("glsl_shader.mlir", "numpy"), ("matmul.mlir", "mlirvec.dialects.device_functions.table")]
)
def test_a_check_pays_only_for_what_the_file_uses(file, absent):
    imported = imported_by("check", EXAMPLES / file)
    assert "mlirvec.dialects.table" in imported and absent not in imported


def test_the_server_answers_initialize_without_numpy():
    request = '{"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"capabilities": {}}}'
    line = f"Content-Length: {len(request)}\r\n\r\n{request}"
    done = command("vector-lsp", stdin=line, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {each.rpartition("|")[2].strip() for each in done.stderr.splitlines()}
    assert "hoverProvider" in done.stdout and "mlirvec.ide.facade" in imported and "numpy" not in imported


@pytest.mark.parametrize(
    "table",
    ["dialects import ROWS", "interpreter.core.registry import BUILDERS", "lowering.core.registry import LOWERINGS"],
)
def test_each_op_is_found_through_its_own_dialect(table):
    """In a process where no other op has had its module imported, and against every module of the package."""
    code = f"""
import importlib, json, os, pkgutil, sys
from mlirvec.{table} as table
def load_all():
    package = importlib.import_module("mlirvec.{table.split()[0].partition(".")[0]}")
    modules = [importlib.import_module(each.name) for each in pkgutil.walk_packages(package.__path__, package.__name__ + ".")]
    return {{*table._entries, *(name for each in modules if isinstance(vars(each).get("ROWS"), list) for name in table._entries_of(each))}}
def apart(work):
    reading, writing = os.pipe()
    if not os.fork():
        with os.fdopen(writing, "w") as pipe:
            json.dump(work(), pipe)
        os._exit(0)
    os.close(writing)
    return json.load(os.fdopen(reading))
names = apart(lambda: sorted(load_all()))
dialects = {{name.partition(".")[0] for name in names}}
missing = [apart(lambda: [name for name in names if name.partition(".")[0] == each and name not in table]) for each in dialects]
print(json.dumps([len(names), sum(missing, [])]))
"""
    count, missing = json.loads(python(f"import os; os.environ['OPENBLAS_NUM_THREADS'] = '1'{code}"))
    assert count > 400 and missing == []


def test_bf16_arguments_and_results_in_files(tmp_path):
    text = in_function("%r = arith.addf %a, %a : vector<2xbf16>\nreturn %r : vector<2xbf16>", "-> vector<2xbf16>")
    np.save(tmp_path / "a.npy", np.array([1.5, 2]))
    done = command("vector-eval", "-", "--arg", "@a.npy", "--save", "r.npz", stdin=text, cwd=tmp_path)
    assert done.stdout == "( 3, 4 )\n" and np.load(tmp_path / "r.npz")["result0"].tolist() == [3, 4]
