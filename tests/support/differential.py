"""Holds `vector-eval` against MLIR's runner on random programs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tests.support import SCRIPTS
from tests.support.mlir_tools import Crashed, Failed, call, run_with_mlir
from tests.support.random_programs import Program

SEPARATOR = "----\n"


def module(seeds: Sequence[int]) -> str:
    programs = [Program(seed) for seed in seeds]
    calls = "".join(f'  call @{each.name}() : () -> ()\n  vector.print str "----\\n"\n' for each in programs)
    return "".join(each.text() for each in programs) + f"func.func @main() {{\n{calls}  return\n}}\n"


@dataclass(slots=True)
class Outcome:
    """Each seed is in one of the three."""

    agreeing: list[int] = field(default_factory=list)
    differing: dict[int, str] = field(default_factory=dict)
    oracle_crashes: dict[int, str] = field(default_factory=dict)

    def __add__(self, other: "Outcome") -> "Outcome":
        return Outcome(
            self.agreeing + other.agreeing, self.differing | other.differing, self.oracle_crashes | other.oracle_crashes
        )

    @property
    def has_compared_enough(self) -> bool:
        """Whether the oracle has crashed on at most one program in ten."""
        return len(self.agreeing) + len(self.differing) >= max(1, 9 * len(self.oracle_crashes))


def compare(seeds: Sequence[int], oracle: Callable[[str], str] = run_with_mlir) -> Outcome:
    """Runs the programs as one. A tool's failure is narrowed down to the programs that cause it."""
    text, ours = module(seeds), None
    try:
        ours = call([str(SCRIPTS / "vector-eval"), "-"], text)
        theirs = oracle(text)
    except Failed as failure:
        if len(seeds) > 1:
            return compare(seeds[: len(seeds) // 2], oracle) + compare(seeds[len(seeds) // 2 :], oracle)
        reason = {seeds[0]: str(failure)}
        is_theirs = ours is not None and isinstance(failure, Crashed)
        return Outcome(oracle_crashes=reason) if is_theirs else Outcome(differing=reason)
    differing = {}
    for seed, *outputs in zip(seeds, ours.split(SEPARATOR)[:-1], theirs.split(SEPARATOR)[:-1], strict=True):
        for number, (a, b) in enumerate(zip(*map(str.splitlines, outputs), strict=True), 1):
            if a != b:
                differing.setdefault(seed, f"print {number}: vector-eval {a[:150]}, mlir-runner {b[:150]}")
    return Outcome([seed for seed in seeds if seed not in differing], differing)
