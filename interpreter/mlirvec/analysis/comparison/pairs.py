"""Two versions side by side: one input goes in, and a difference may come out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from mlirvec.analysis.comparison.differences import Difference, Judge, Tolerance
from mlirvec.analysis.comparison.inputs import Argument, Input
from mlirvec.analysis.comparison.interfaces import match
from mlirvec.analysis.comparison.lanes import nudged
from mlirvec.analysis.comparison.running import Run, Side, Version
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import FloatType, Type
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.floats import FloatFormat
from mlirvec.numerics.formats import format_of, scalar_of
from mlirvec.numerics.lanes import Lanes

MOST_STEPS = RunSettings().max_steps
# Lowering turns one step into many, and one that stands for a thousand multiply-adds into very many.
_STEPS_FOR_ANY, _GROWTH, _GROWTH_OF_WHOLE_OPS = 1_000_000, 100, 30_000
_NEIGHBOURS = 3


@dataclass(frozen=True, slots=True)
class Trial:
    input: Input
    first: Run
    second: Run | None = None
    """None where the first stopped, since the second may then do anything."""
    difference: Difference | None = None

    @property
    def cost(self) -> int:
        return self.first.cost + (self.second.cost if self.second else 0)


def _spacing(type_: Type) -> float:
    try:
        stored = format_of(type_) if isinstance(scalar_of(type_), FloatType) else None
    except CannotRun:
        return 0
    return 2.0**-stored.fraction_bits if isinstance(stored, FloatFormat) else 0


def _rounds(op: Operation) -> bool:
    return op.has_trait(Trait.ELEMENTWISE) and not op.kind.endswith(("select", "bitcast"))


def _giver(value: Value | None) -> Operation | None:
    """The op that computes a value, inside the loops and masks that only pass it on."""
    while value and (op := value.op):
        ends = [block.terminator for region in op.regions for block in region.blocks if block.terminator]
        passed = ends[0].uses() if len(ends) == 1 and ends[0] else []
        inner = passed[op.results.index(value)].value if len(passed) == len(op.results) else None
        if not ends and (only := list(op.children())) and len(only[-1].results) == len(op.results):
            inner = only[-1].results[op.results.index(value)]
        if not inner or not inner.op:
            return op
        value = inner
    return None


class Pair:
    def __init__(self, first: Version, second: Version, max_steps: int | None) -> None:
        """Raises Mismatch. Without a limit on steps, each run gets one that suits it."""
        self.versions, self.interface = (first, second), match(first.entry, second.entry)
        shared = set(first.unknowns.values()) & set(second.unknowns.values())
        self._first, self._second = (
            Side(version, self.interface, convention, shared)
            for version, convention in zip(self.versions, self.interface.conventions, strict=True)
        )
        self._max_steps = max_steps
        self.first_steps = MOST_STEPS
        """The limit for the first version, unless the user gave one."""
        types = {value.type for op in first.ops if _rounds(op) for value in op.results}
        self._epsilon = max(map(_spacing, types), default=0)
        self._nudge = max((_spacing(each.type) for each in self.interface.parameters), default=0)

    def _run_first(self, given: Input, is_traced: bool = False) -> Run:
        limit = self.first_steps if self._max_steps is None else self._max_steps
        return self._first.run(given, limit, is_traced=is_traced)

    def _run_second(self, given: Input, first: Run, is_traced: bool = False) -> Run:
        grown = _STEPS_FOR_ANY + _GROWTH * first.cost + _GROWTH_OF_WHOLE_OPS * first.coverage.spent
        limit = min(grown, MOST_STEPS) if self._max_steps is None else self._max_steps
        return self._second.run(given, limit, first, is_traced)

    def _neighbours(self, given: Input) -> Sequence[Run]:
        generator, types = np.random.default_rng(given.seed), [each.type for each in self.interface.parameters]

        def near(argument: Argument, type_: Type) -> Argument:
            if not isinstance(stored := format_of(type_), FloatFormat):
                return argument
            # Whole steps of the coarsest format, since a finer one would be rounded away.
            reach = max(int(self._epsilon * 2**stored.fraction_bits), 1)
            steps = np.asarray(generator.choice([-reach, reach], argument.value.shape))
            return replace(argument, value=Lanes(nudged(stored, np.asarray(argument.value.data), steps)))

        if not any(map(_spacing, types)):
            return []
        inputs = (replace(given, arguments=tuple(map(near, given.arguments, types))) for _ in range(_NEIGHBOURS))
        return [self._run_first(each) for each in inputs]

    def judge(self, given: Input, first: Run, second: Run, tolerance: Tolerance) -> Difference | None:
        neighbours = cache(lambda: self._neighbours(given))
        return Judge(tolerance, self._epsilon, self._nudge, self.versions, neighbours).difference(first, second)

    def attempt(self, given: Input, tolerance: Tolerance, keeps: bool = False) -> Trial:
        """With `keeps`, the first version will not run on this input again."""
        kept = self.versions[0].runs
        first = replace(kept[given], cost=0) if given in kept else self._run_first(given)
        if first.stop:
            return Trial(given, first)
        if keeps:
            kept.setdefault(given, first)
        is_alone = self.versions[0] is self.versions[1]
        second = replace(first, cost=0) if is_alone else self._run_second(given, kept.get(given, first))
        if isinstance(second.stop, CannotRun):
            return Trial(given, first, second)
        difference = self.judge(given, first, second, tolerance)
        # The pass may have relied on it.
        if difference and first.broken_promise:
            return Trial(given, replace(first, stop=first.broken_promise))
        return Trial(given, first, second, difference)

    def culprits(self, trial: Trial) -> tuple[Operation | None, Operation | None]:
        """The op in each version that gave the first wrong lane or word."""
        difference = trial.difference
        assert difference
        if difference.output is None and difference.printed_at is None:
            return difference.ops
        first = self._run_first(trial.input, is_traced=True)
        runs = first, self._run_second(trial.input, first, is_traced=True)

        def culprit(side: int) -> Operation | None:
            run = runs[side]
            if difference.printed_at:
                return next((op for end, op in run.printers if end > difference.printed_at[side]), None)
            if not (output := run.outputs.get(difference.output or "")):
                return None
            has_lanes = output.memory and run.writers and difference.lanes
            writer = (
                run.writers.last_at(output.memory, difference.lane)
                if has_lanes and run.writers and output.memory
                else None
            )
            return writer or _giver(output.source)

        return culprit(0), culprit(1)
