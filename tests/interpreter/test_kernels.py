"""The kernels of examples/kernels: what they compute, and that MLIR and its assembler take them."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from mlirvec.amdgpu.targets import TARGETS, TRIPLE
from mlirvec.interpreter import load
from tests.support import EXAMPLES, command, findings, printed

KERNELS = [path for path in sorted((EXAMPLES / "kernels").glob("*.mlir")) if not path.name.startswith("racy")]
ONLY_ON = {"mfma_matmul": ["gfx942", "gfx90a", "gfx950"], "wmma_matmul": ["gfx1201"]}
each_kernel = pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.stem)
both_wave_sizes = pytest.mark.parametrize("target", ["gfx942", "gfx1100"])


def random(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def launch(name, *arguments, **options):
    return load(EXAMPLES / "kernels" / f"{name}.mlir").call("launch", *arguments, **options)


@each_kernel
def test_main_prints_what_its_comment_says(path):
    text = path.read_text()
    assert findings(text) == []
    promised = re.search(r"[Pp]rints .*: (.*)\n  func.func @main", text)[1]
    assert printed(text, target=ONLY_ON.get(path.stem, list(TARGETS))[0]) == promised + "\n"


@each_kernel
@pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="needs MLIR 22")
def test_mlir_accepts(path):
    done = subprocess.run(["mlir-opt-22", path], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.skipif(not shutil.which("llvm-mc-22"), reason="needs LLVM 22")
def test_the_isa_assembles(target):
    paths = [path for path in KERNELS if target in ONLY_ON.get(path.stem, TARGETS)]
    done = command(
        "vector-lower", "-", "--target", target, "--wave", stdin="// -----\n".join(map(Path.read_text, paths))
    )
    assert (done.returncode, done.stdout.count(".amdhsa_kernel ")) == (0, len(paths)), done.stderr
    line = ["llvm-mc-22", f"-triple={TRIPLE}", f"-mcpu={target}", "-filetype=null"]
    assembled = subprocess.run(line, input=done.stdout, capture_output=True, text=True, timeout=60)
    assert (assembled.returncode, assembled.stderr) == (0, "")


@pytest.mark.parametrize("size", [0, 3, 256, 515])
def test_saxpy(size):
    x, y = random(size), random(size, 1)[:, 0]
    expected = (2.5 * x.astype(np.float64) + y).astype(np.float32)
    launch("saxpy", 2.5, x, y)
    np.testing.assert_array_equal(y, expected)


def test_transpose():
    matrix, out = random(64, 96), np.zeros((96, 64), np.float32)
    launch("transpose", matrix, out)
    np.testing.assert_array_equal(out, matrix.T)


@both_wave_sizes
def test_reduction(target):
    numbers = np.round(random(1024) * 100)
    assert launch("reduction", numbers, target=target) == numbers.sum()


@both_wave_sizes
def test_softmax(target):
    rows = random(3, 512) * 4 + 100
    powers = np.exp(rows.astype(np.float64))
    launch("softmax", rows, target=target)
    np.testing.assert_allclose(rows, powers / powers.sum(1, keepdims=True), rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "target"), [("wave_matmul", "gfx942"), *((name, target) for name in ONLY_ON for target in ONLY_ON[name])]
)
def test_matmul(name, target):
    a, b, c = random(32, 64, dtype=np.float16), random(64, 32, dtype=np.float16), np.zeros((32, 32), np.float32)
    launch(name, a, b, c, target=target)
    np.testing.assert_allclose(c, a.astype(np.float64) @ b.astype(np.float64), atol=2e-5)


def test_the_command_takes_a_target():
    path = EXAMPLES / "kernels" / "wmma_matmul.mlir"
    assert command("vector-eval", path, "--target", "gfx1201").stdout.endswith("( 128, 256, 384 ) )\n")
    assert "this op is for gfx1201" in command("vector-eval", path).stderr
