"""Compares two functions, and pairs those of two whole files."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mlirvec.analysis.comparison.interfaces import Mismatch
from mlirvec.analysis.comparison.pairs import Pair
from mlirvec.analysis.comparison.running import Version
from mlirvec.analysis.comparison.search import Plan, Search
from mlirvec.analysis.comparison.verdicts import Verdict, verdict_of
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.entry import Entry
from mlirvec.ir.program.program import Program
from mlirvec.ir.schema.traits import Trait


def compare(
    first: Entry, second: Entry, settings: RunSettings, plan: Plan, on_trial: Callable[[], object] = lambda: None
) -> Verdict:
    """Raises ValueError if an argument that the plan gives does not suit its parameter."""
    try:
        search = Search(Pair(Version(first, settings), Version(second, settings), plan.max_steps), plan, on_trial)
    except Mismatch as mismatch:
        return Verdict(first.name, "unknown", str(mismatch))
    return verdict_of(search, search.run())


@dataclass(frozen=True, slots=True)
class Namesakes:
    first: Entry
    second: Entry | None


def functions_of(program: Program) -> Iterator[Entry]:
    for chunk in program.chunks:
        yield from (
            Entry(program, chunk, op) for op in chunk.definitions if op.has_trait(Trait.FUNCTION) and op.region("body")
        )


def namesakes(first: Program, second: Program) -> list[Namesakes]:
    """Chunk by chunk, if both have as many. Functions of one name are paired in their order, if both have as many."""
    by_chunk = len(first.chunks) == len(second.chunks)

    def keyed(program: Program) -> dict[tuple[int, str, int, int], Entry]:
        numbers = {chunk: number * by_chunk for number, chunk in enumerate(program.chunks)}
        entries = [((numbers[each.chunk], each.name), each) for each in functions_of(program)]
        totals, seen, found = Counter(key for key, _ in entries), Counter[tuple[int, str]](), {}
        for key, entry in entries:
            found[*key, totals[key], seen[key]] = entry
            seen[key] += 1
        return found

    others = keyed(second)
    return [Namesakes(entry, others.get(key)) for key, entry in keyed(first).items()]
