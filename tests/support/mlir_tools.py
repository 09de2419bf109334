"""Runs MLIR 22's own tools, under limits of time and memory."""

import platform
import subprocess
from collections.abc import Sequence
from functools import cache

LOWERING = [
    "--one-shot-bufferize=bufferize-function-boundaries", "--convert-linalg-to-loops", "--lower-vector-mask",
    "--lower-vector-multi-reduction", "--convert-vector-to-scf=full-unroll", "--expand-strided-metadata",
    "--lower-affine", "--convert-scf-to-cf", "--arith-expand", "--convert-vector-to-llvm", "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]  # fmt: skip


# The runner compiles for the host's CPU, and with AVX-512 its back end aborts on some valid programs.
WITHOUT_AVX512 = ["--mattr=-avx512f"] if platform.machine() == "x86_64" else []


class Failed(Exception):
    """A tool ended with an error."""


class Crashed(Failed):
    """A tool was ended by a signal."""


def call(command: Sequence[str], text: str = "") -> str:
    limited = ["timeout", "120", "prlimit", "--as=4000000000", "--core=0", *command]
    done = subprocess.run(limited, input=text, capture_output=True, text=True, check=False)
    if done.returncode:
        failure = Crashed if done.returncode < 0 else Failed
        raise failure(f"{command[0]}: {done.stderr.strip().partition(chr(10))[0][:200]}")
    return done.stdout


@cache
def runner() -> list[str]:
    folder = call(["llvm-config-22", "--libdir"]).strip()
    libraries = ",".join(f"{folder}/libmlir_{name}.so" for name in ("runner_utils", "c_runner_utils"))
    return ["mlir-runner-22", "--entry-point-result=void", f"--shared-libs={libraries}"]


def run_with_mlir(text: str) -> str:
    return call([*runner(), *WITHOUT_AVX512], call(["mlir-opt-22", "--mlir-disable-threading", *LOWERING], text))
