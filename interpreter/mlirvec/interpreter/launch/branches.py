"""Threads that take different branches between blocks, until they join again."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from mlirvec.interpreter.core.loop_nest import LoopNest
from mlirvec.interpreter.core.machine import Machine
from mlirvec.interpreter.core.steps import Frame, Jump
from mlirvec.interpreter.launch.threads import Threads
from mlirvec.interpreter.launch.varying import Part, merged
from mlirvec.ir.operations import Block, Operation, Region, Value


@dataclass(eq=False, slots=True)
class _Path:
    threads: Threads
    jump: Jump
    values: Frame
    """What these threads have of the values that outlive their block."""


@lru_cache(maxsize=16)
def _plan(region: Region) -> tuple[LoopNest, dict[Block, list[Value]]]:
    """Also gives, for each block, those of its values that other blocks use."""
    used_in: dict[Value | None, set[Block]] = {}
    for block in region.blocks:
        for use in (use for op in block.ops for inner in op.walk() for use in inner.uses()):
            used_in.setdefault(use.value, set()).add(block)
    return LoopNest(region), {
        block: [
            value
            for value in (*block.arguments, *(result for op in block.ops for result in op.results))
            if used_in.get(value, set()) - {block}
        ]
        for block in region.blocks
    }


def _joined(everyone: Threads, paths: list[_Path]) -> _Path:
    if len(paths) == 1:
        return paths[0]
    numbers = np.sort(np.concatenate([path.threads.numbers for path in paths]))
    threads = everyone.part(np.searchsorted(everyone.numbers, numbers), paths[0].threads.parted_at)
    # A value that some path lacks does not dominate this block, so nothing will use it.
    common = [value for value in paths[0].values if all(value in path.values for path in paths)]
    values = {value: merged(threads, [(path.threads, path.values[value]) for path in paths]) for value in common}
    arguments = merged(threads, [(path.threads, list(path.jump.arguments)) for path in paths])
    return _Path(threads, Jump(paths[0].jump.block, arguments), values)


@dataclass(eq=False, slots=True)
class Fork(Jump):
    """What a branch gives if its threads disagree. Its own block is the one that they leave."""

    ways: Sequence[Part]

    @staticmethod
    def of(branch: Operation, ways: Sequence[Part]) -> "Fork":
        assert branch.block
        return Fork(branch.block, (), ways)

    def follow(self, machine: Machine, frame: Frame) -> Any:
        """Those that are furthest behind go first, so all that can join at a block do."""
        everyone, (nest, lasting) = machine.threads, _plan(self.block.region)
        assert everyone
        waiting: dict[int, list[_Path]] = {}
        done: list[Part] = []

        def go_on(threads: Threads, source: Block, outcome: Any, values: Frame) -> None:
            if not isinstance(outcome, Jump):
                done.append((threads, list(outcome or ())))
                return
            for part, jump in outcome.ways if isinstance(outcome, Fork) else [(threads, outcome)]:
                waiting.setdefault(nest.place(source, jump.block), []).append(_Path(part, jump, values))

        defined: Frame = {value: frame[value] for values in lasting.values() for value in values if value in frame}
        go_on(everyone, self.block, self, defined)
        while waiting:
            path = _joined(everyone, waiting.pop(min(waiting)))
            frame.update(path.values)
            if path.threads is everyone:
                return path.jump
            block = path.jump.block
            with path.threads.running():
                outcome = path.jump.follow(machine, frame)
            go_on(path.threads, block, outcome, path.values | {value: frame[value] for value in lasting[block]})
        return merged(everyone, done)
