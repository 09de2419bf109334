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
    """What these threads have of the values that are live there."""


def _live_values(region: Region) -> dict[Block, set[Value]]:
    """For each block, the values of other blocks of the region that it or a later one uses."""
    predecessors: dict[Block | None, list[Block]] = {}
    homes: dict[Value | None, Block] = {}
    for block in region.blocks:
        homes.update(dict.fromkeys([*block.arguments, *(result for op in block.ops for result in op.results)], block))
        for successor in block.ops[-1].successors if block.ops else ():
            predecessors.setdefault(successor.block, []).append(block)
    live: dict[Block, set[Value]] = {block: set() for block in region.blocks}
    uses = ((block, use) for block in region.blocks for op in block.ops for inner in op.walk() for use in inner.uses())
    pending = [(block, use.value) for block, use in uses if use.value and use.value in homes]
    while pending:
        block, value = pending.pop()
        if block is not homes[value] and value not in live[block]:
            live[block].add(value)
            pending += ((before, value) for before in predecessors.get(block, ()))
    return live


@lru_cache(maxsize=16)
def _plan(region: Region) -> tuple[LoopNest, dict[Block, set[Value]]]:
    return LoopNest(region), _live_values(region)


def _joined(everyone: Threads, paths: list[_Path]) -> _Path:
    if len(paths) == 1:
        return paths[0]
    numbers = np.sort(np.concatenate([path.threads.numbers for path in paths]))
    threads = everyone.part(np.searchsorted(everyone.numbers, numbers), paths[0].threads.parted_at)
    values = {
        value: merged(threads, [(path.threads, path.values[value]) for path in paths]) for value in paths[0].values
    }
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
        everyone, (nest, live) = machine.threads, _plan(self.block.region)
        assert everyone
        waiting: dict[int, list[_Path]] = {}
        done: list[Part] = []

        def go_on(threads: Threads, source: Block, outcome: Any) -> None:
            if not isinstance(outcome, Jump):
                done.append((threads, list(outcome or ())))
                return
            for part, jump in outcome.ways if isinstance(outcome, Fork) else [(threads, outcome)]:
                values: Frame = {value: frame[value] for value in live[jump.block]}
                waiting.setdefault(nest.place(source, jump.block), []).append(_Path(part, jump, values))

        go_on(everyone, self.block, self)
        while waiting:
            path = _joined(everyone, waiting.pop(min(waiting)))
            frame.update(path.values)
            if path.threads is everyone:
                return path.jump
            block = path.jump.block
            with path.threads.running():
                outcome = path.jump.follow(machine, frame)
            go_on(path.threads, block, outcome)
        return merged(everyone, done)
