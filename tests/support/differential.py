"""Holds `vector-eval` against MLIR's runner on random programs."""

from collections.abc import Sequence

from tests.support.mlir_tools import Failed, call, run_with_mlir
from tests.support.random_programs import Program

SEPARATOR = "----\n"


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
