"""Runs random programs through `vector-eval` and through MLIR 22's runner, and compares every bit that they print.

Needs `mlir-opt-22`, `mlir-runner-22` and `llvm-config-22` on PATH.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from tests.support.random_programs import Program

BATCH = 25
SEPARATOR = "----\n"
LOWERING = [
    "--one-shot-bufferize=bufferize-function-boundaries", "--convert-linalg-to-loops", "--lower-vector-mask",
    "--lower-vector-multi-reduction", "--convert-vector-to-scf=full-unroll", "--expand-strided-metadata",
    "--lower-affine", "--convert-scf-to-cf", "--arith-expand", "--convert-vector-to-llvm", "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]  # fmt: skip


class Failed(Exception):
    pass


def call(command: Sequence[str], text: str = "") -> str:
    limited = ["timeout", "120", "prlimit", "--as=4000000000", "--core=0", *command]
    done = subprocess.run(limited, input=text, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Failed(f"{command[0]}: {done.stderr.strip().partition(chr(10))[0][:200]}")
    return done.stdout


@cache
def runner() -> list[str]:
    folder = call(["llvm-config-22", "--libdir"]).strip()
    libraries = ",".join(f"{folder}/libmlir_{name}.so" for name in ("runner_utils", "c_runner_utils"))
    return ["mlir-runner-22", "--entry-point-result=void", f"--shared-libs={libraries}"]


def run_with_mlir(text: str) -> str:
    return call(runner(), call(["mlir-opt-22", "--mlir-disable-threading", *LOWERING], text))


def module(seeds: Sequence[int]) -> str:
    programs = [Program(seed) for seed in seeds]
    calls = "".join(f'  call @{each.name}() : () -> ()\n  vector.print str "----\\n"\n' for each in programs)
    return "".join(each.text() for each in programs) + f"func.func @main() {{\n{calls}  return\n}}\n"


def differences(seeds: Sequence[int]) -> dict[int, str]:
    """By seed. A tool's failure is narrowed down to the programs that cause it."""
    text = module(seeds)
    try:
        outputs = call(["vector-eval", "-"], text), run_with_mlir(text)
    except Failed as failure:
        if len(seeds) == 1:
            return {seeds[0]: str(failure)}
        return differences(seeds[: len(seeds) // 2]) | differences(seeds[len(seeds) // 2 :])
    found = {}
    for seed, ours, theirs in zip(seeds, *(output.split(SEPARATOR)[:-1] for output in outputs), strict=True):
        for number, (a, b) in enumerate(zip(ours.splitlines(), theirs.splitlines(), strict=True), 1):
            if a != b:
                found.setdefault(seed, f"print {number}: vector-eval {a[:150]}, mlir-runner {b[:150]}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=5000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--show", type=int, metavar="SEED", help="print that program, and stop")
    options = parser.parse_args()
    if options.show is not None:
        print(module([options.show]))
        return 0
    seeds = range(options.first_seed, options.first_seed + options.programs)
    differing = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for found in pool.map(differences, (seeds[start : start + BATCH] for start in range(0, len(seeds), BATCH))):
            differing += len(found)
            for seed, reason in found.items():
                print(f"seed {seed}: {reason}", flush=True)
    print(f"{len(seeds)} programs, {differing} differ")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
